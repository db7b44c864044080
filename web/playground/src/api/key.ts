// The sign-in key is in this origin's own storage. A cookie would also go to every other server on localhost.

const NAME = 'onebrowser.key';
const changes = new EventTarget();

export const readKey = (): string | null => localStorage.getItem(NAME);

export function writeKey(key: string | null): void {
  if (key) localStorage.setItem(NAME, key);
  else localStorage.removeItem(NAME);
  changes.dispatchEvent(new Event('change'));
}

/** Also when another tab signs in or out. */
export function onKeyChange(listener: () => void): void {
  changes.addEventListener('change', listener);
  addEventListener('storage', event => (event.key === NAME || event.key === null) && listener());
}
