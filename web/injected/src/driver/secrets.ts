// Keeps what password fields hold out of snapshots.

export const MASK = '••••••';
/** Shorter values would match ordinary text. */
const SHORTEST_SEARCHED = 4;

/** A field stays secret after "show password" has changed its type. */
const secretFields = new Set<HTMLInputElement>();

export function isSecret(element: Element): boolean {
  if (!(element instanceof HTMLInputElement)) return false;
  const isDotted =
    getComputedStyle(element).getPropertyValue('-webkit-text-security') !== 'none' && element.isConnected;
  if (element.type === 'password' || isDotted || /\b(current|new)-password\b/.test(element.autocomplete))
    secretFields.add(element);
  return secretFields.has(element);
}

/** Notes the document's password fields ahead of a walk, since a name may quote a field that comes later. */
export function findSecrets(): void {
  for (const field of secretFields) if (!field.isConnected) secretFields.delete(field);
  for (const field of document.querySelectorAll('input[type=password]')) isSecret(field);
}

const reported = new WeakMap<HTMLInputElement, string>();

/** What the password fields have come to hold, however it got there. Rust masks it wherever it turns up next. */
export function newSecrets(): string[] {
  const changed = [...secretFields].filter(field => field.value && reported.get(field) !== field.value);
  for (const field of changed) reported.set(field, field.value);
  return changed.map(field => field.value);
}

export function hideSecrets(text: string): string {
  for (const { value } of secretFields) if (value.length >= SHORTEST_SEARCHED) text = text.replaceAll(value, MASK);
  return text;
}
