// Types what the vault gives, and keeps it off the screen and the clipboard from then on.
import type { Attempt } from './aim';
import { allRoots, focusedElement, isVisible } from './dom';
import { controlOf, obstacleTo, unsuited } from './forms';
import { describe, type Described, elementFor } from './identity';
import { nextFrame } from './motion';
import { isSecret } from './secrets';

const TYPED = /^(text|email|number|password|tel)$/;
const DOTS = '-webkit-text-security';
const HIGHLIGHT = 'onebrowser-secret';
/** A shorter one is covered only where it stands as a whole word. */
const SHORTEST_INSIDE_WORDS = 8;

const concealed = new Map<string, RegExp>();
const dotted = new Set<HTMLElement>();
let cover: CSSStyleSheet | undefined;
let watcher: MutationObserver | undefined;

function fieldsIn(root: Document | ShadowRoot): (HTMLInputElement | HTMLTextAreaElement)[] {
  return [...root.querySelectorAll<HTMLInputElement | HTMLTextAreaElement>('input, textarea')];
}

const matchesIn = (text: string): RegExpExecArray[] => [...concealed.values()].flatMap(one => [...text.matchAll(one)]);

/** Where the root's text has a secret, which may run over several nodes. */
function rangesIn(root: Document | ShadowRoot): Range[] {
  const top = root instanceof Document ? root.documentElement : root;
  return matchesIn(top.textContent).map(({ index: start, 0: found }) => {
    const [range, walker] = [new Range(), document.createTreeWalker(top, NodeFilter.SHOW_TEXT)];
    for (let [at, end] = [0, start + found.length]; at < end && walker.nextNode();) {
      const text = walker.currentNode as Text;
      if (at <= start) range.setStart(text, Math.min(start - at, text.length));
      range.setEnd(text, Math.min(end - at, text.length));
      at += text.length;
    }
    return range;
  });
}

function sweep(): void {
  const ranges = allRoots().flatMap(root => {
    watcher?.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    for (const field of fieldsIn(root)) if (matchesIn(field.value).length > 0) dotted.add(field);
    const found = rangesIn(root);
    if (cover && found.length > 0 && !root.adoptedStyleSheets.includes(cover)) root.adoptedStyleSheets.push(cover);
    return found;
  });
  CSS.highlights.set(HIGHLIGHT, new Highlight(...ranges));
  for (const field of dotted) {
    if (!field.isConnected) dotted.delete(field);
    else if (!field.style.getPropertyPriority(DOTS)) field.style.setProperty(DOTS, 'disc', 'important');
  }
}

function beginWatch(): void {
  cover = new CSSStyleSheet();
  cover.replaceSync(`::highlight(${HIGHLIGHT}) { color: transparent; background: gray; text-shadow: none }`);
  let isDue = false;
  // Before the next paint, so that no picture has it.
  watcher = new MutationObserver(() => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      sweep();
    });
  });
  for (const type of ['copy', 'cut', 'dragstart']) {
    const refuse = (event: Event): void => {
      const selection = getSelection();
      const isSelected = (range: AbstractRange): boolean =>
        selection?.containsNode(range.startContainer, true) ?? false;
      const covered = [...(CSS.highlights.get(HIGHLIGHT) ?? [])];
      if (dotted.has(focusedElement() as HTMLElement) || covered.some(isSelected)) event.preventDefault();
    };
    addEventListener(type, refuse, true);
  }
}

/** From now on these texts are dots in any field, and a grey bar anywhere else. True if any is new. */
export function conceal(texts: string[]): boolean {
  const known = concealed.size;
  if (!watcher) beginWatch();
  for (const text of texts) {
    const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    concealed.set(text, new RegExp(text.length < SHORTEST_INSIDE_WORDS ? `(?<!\\w)${literal}(?!\\w)` : literal, 'g'));
  }
  sweep();
  return concealed.size > known;
}

/** Matches `Contents` in crates/page/src/credentials.rs. */
export function contents(withHidden: boolean): { text: string; fields: string; hidden: string } {
  const roots = allRoots();
  const tops = roots.map(root => (root instanceof Document ? root.documentElement : root));
  const stored = (): string[] => [document.cookie, JSON.stringify([sessionStorage, localStorage])];
  return {
    text: tops.map(top => top.textContent).join('\n'),
    fields: roots
      .flatMap(fieldsIn)
      .map(field => field.value)
      .join('\n'),
    hidden: withHidden
      ? [location.href, ...tops.map(top => top.innerHTML), ...(origin.startsWith('http') ? stored() : [])].join('\n')
      : '',
  };
}

const fieldFor = (id: number): Element => controlOf(elementFor(id), 'input:not([type=hidden]), textarea');

export function credentialField(id: number, forPassword: boolean): Attempt<{ element: Described; origin: string }> {
  const field = fieldFor(id);
  if (!(field instanceof HTMLInputElement) || !TYPED.test(field.type)) return unsuited('is not a field for signing in');
  // The page might publish what is typed anywhere else.
  if (forPassword && !isSecret(field) && !/pass(w|phrase|$)|pwd|^pw$/i.test(field.name || field.id))
    return unsuited('is not a password field');
  const obstacle = obstacleTo(field);
  return obstacle ? { obstacle } : { ready: { element: describe(field), origin } };
}

/** Not by Chromium's keyboard, which would follow the focus even into another site's frame. */
function insert(field: HTMLInputElement, text: string, isHidden: boolean): boolean {
  field.focus();
  field.select();
  if (focusedElement() !== field) return false;
  if (isHidden) {
    dotted.add(field);
    sweep();
    isSecret(field);
  }
  // Nothing else edits a field as a person would
  document.execCommand('insertText', false, text);
  return !field.isConnected || field.value.replace(/[\s-]/g, '') === text.replace(/[\s-]/g, '');
}

/** False if the field does not hold the text afterwards. */
export async function fillCredential(id: number, text: string, isHidden: boolean): Promise<boolean> {
  const field = fieldFor(id) as HTMLInputElement;
  if (isHidden) conceal([text]);
  if (field.maxLength !== 1) return insert(field, text, isHidden);
  // A code with a box for each digit.
  const inputs = [...(field.getRootNode() as Document).querySelectorAll('input[maxlength="1"]')].filter(isVisible);
  const boxes = inputs.slice(inputs.indexOf(field)) as HTMLInputElement[];
  for (const [at, character] of Array.from(text).entries()) {
    const box = boxes[at];
    if (!box || !insert(box, character, isHidden)) return false;
    if (at + 1 < text.length) await nextFrame();
  }
  return true;
}
