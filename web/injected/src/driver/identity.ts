// Gives each element an id that lasts while it stands for the same thing.
//
// Frameworks reuse elements: the button that deleted Elm may delete Oak after the next render. So an element gets a
// new id when its role or name changes, and, where several look alike, when the row around it does.
import { lineage, parentOf, squeeze } from './dom';
import { hideSecrets } from './secrets';
import { buildTree, type Child, isElementNode, type Tree, type TreeNode } from './tree';

const LEVELS_CLIMBED = 5;
const PIECES_COMPARED = 8;
const UNREAD = 'button, [role=button], select, textarea, script, style';
const TIME = /^(just now|now|\d+ ?[smh]|[\w ]{1,20} ago|\d+:\d\d:\d\d.{0,3})$/i;
const COUNTER = /\([^()]*\d[^()]*\)|^\d+ |: ?\d+$|\d+ ?(s|seconds?|%)$/g;
const NAMING_ATTRIBUTES = ['aria-label', 'aria-labelledby', 'role', 'title', 'alt', 'placeholder', 'hidden', 'open'];

interface Identity {
  id: number;
  readonly element: Element;
  readonly role: string;
  readonly label: string;
  /** The row, card or list item around it, and what that says. */
  readonly item: Element | undefined;
  readonly words: string[];
  /** Whether the item is marked up as one. */
  readonly isListed: boolean;
  readonly isControl: boolean;
}

let lastId = 0;
let latest: Identity[] = [];
let shadowRoots: ShadowRoot[] = [];
const identities = new WeakMap<Element, Identity>();
const elements = new Map<number, WeakRef<Element>>();

let changed = true;
const changes = new MutationObserver(() => {
  changed = true;
  changes.disconnect();
});

/** An item's first pieces of text, without those of its controls and without times, which change by themselves. */
function wordsOf(item: Element): string[] {
  const words: string[] = [];
  let run = '';
  const endRun = (): boolean => {
    const text = run.trim();
    run = '';
    if (text && !TIME.test(text)) words.push(text);
    return words.length >= PIECES_COMPARED;
  };
  const read = (parent: Node): boolean => {
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      if (node instanceof Text) run += node.data;
      else if (!(node instanceof Element)) continue;
      else if (endRun()) return true;
      else if (!node.matches(UNREAD) && read(node.shadowRoot ?? node)) return true;
    }
    return endRun();
  };
  read(item);
  return words;
}

function identityOf(node: TreeNode, known: Map<Element, string[]>): Identity {
  const read = (item: Element): string[] => known.get(item) ?? (known.set(item, wordsOf(item)).get(item) as string[]);
  let { item } = node;
  if (!item && node.interactive) {
    let around = parentOf(node.element);
    for (let level = 0; around && !item && level < LEVELS_CLIMBED; level++, around = parentOf(around)) {
      if (read(around).length > 0) item = around;
    }
  }
  const label = node.name || (node.role === 'generic' ? node.text : '');
  const words = item ? read(item) : [];
  return {
    id: 0,
    element: node.element,
    role: node.role,
    label,
    item,
    words,
    isListed: node.item !== undefined,
    isControl: node.interactive,
  };
}

function withoutDigits(text: string): string {
  return text.replace(/\d+/g, '0');
}

function hasLetters(text: string): boolean {
  return /\p{L}/u.test(text);
}

/** Whether an item still says what told it from the others: the first such words exactly, the rest but for numbers. */
function keepsItsWords(old: Identity, now: Identity, isOwn: (words: string) => boolean): boolean {
  const [first, ...others] = old.words.filter(isOwn);
  if (first === undefined) return old.words[0] === now.words[0];
  const loosely = new Set(now.words.map(withoutDigits));
  return now.words.includes(first) && others.every(words => !hasLetters(words) || loosely.has(withoutDigits(words)));
}

/** Answers whether an element has look-alikes. The index is built only if something did change. */
function lookalikes(
  all: Identity[],
  keyOf: (identity: Identity) => string,
  differ: (a: Identity, b: Identity) => boolean,
): (identity: Identity) => boolean {
  let repeated: Set<string> | undefined;
  return identity => {
    if (!repeated) {
      repeated = new Set();
      const firsts = new Map<string, Identity>();
      for (const other of all) {
        const key = keyOf(other);
        const first = firsts.get(key);
        if (!first) firsts.set(key, other);
        else if (differ(first, other)) repeated.add(key);
      }
    }
    return repeated.has(keyOf(identity));
  };
}

function assignIds(next: Identity[]): void {
  const exact = ({ role, label }: Identity): string => `${role} ${label}`;
  const digitless = (identity: Identity): string => withoutDigits(exact(identity));
  const inOtherItem = [latest, next].map(all => lookalikes(all, exact, (a, b) => a.item !== b.item));
  const numbered = [latest, next].map(all => lookalikes(all, digitless, () => true));
  let itemsSaying: Map<string, Element | undefined | 'several'> | undefined;
  const isOwn = (old: Identity, words: string): boolean => {
    if (!itemsSaying) {
      itemsSaying = new Map();
      for (const other of latest) {
        for (const key of other.words.map(piece => `${exact(other)} ${piece}`)) {
          itemsSaying.set(key, itemsSaying.has(key) && itemsSaying.get(key) !== other.item ? 'several' : other.item);
        }
      }
    }
    return itemsSaying.get(`${exact(old)} ${words}`) !== 'several';
  };
  const isSame = (old: Identity, now: Identity): boolean => {
    if (old.role !== now.role) return false;
    // A scripted select is often named by what is chosen in it.
    if (old.label !== now.label && !now.element.matches('[role=combobox]:not(input, select)')) {
      // "Cart (2)" is still the cart, but "Delete order 2" is not "Delete order 1".
      const [before, after] = [old, now].map(({ label }) =>
        now.isControl ? label.replace(COUNTER, '').trim() : withoutDigits(label),
      );
      return before === after && !numbered.some(has => has(now));
    }
    if (old.words.length === now.words.length && old.words.every((words, at) => words === now.words[at])) return true;
    if (inOtherItem.some(has => has(now))) return keepsItsWords(old, now, words => isOwn(old, words));
    // The only row of a list may be recycled too. Any other lone control outlasts changes around it.
    const lead = ({ words }: Identity): string => withoutDigits(words.find(hasLetters) ?? '');
    return !now.isListed || !now.isControl || lead(old) === lead(now);
  };
  for (const identity of next) {
    const old = identities.get(identity.element);
    if (old && isSame(old, identity)) identity.id = old.id;
    else register(identity);
    identities.set(identity.element, identity);
  }
  latest = next;
  if (elements.size > 2 * next.length + 1000) {
    for (const [id, reference] of elements) {
      const element = reference.deref();
      if (!element || identities.get(element)?.id !== id) elements.delete(id);
    }
  }
}

function register(identity: Identity): void {
  identity.id = ++lastId;
  elements.set(identity.id, new WeakRef(identity.element));
}

/** Reads the page afresh, and brings the ids up to date. */
export function readPage(): Tree {
  const tree = buildTree();
  const next: Identity[] = [];
  const known = new Map<Element, string[]>();
  const collect = (children: Child[]): void => {
    for (const child of children) {
      if (!isElementNode(child)) continue;
      next.push(identityOf(child, known));
      collect(child.children);
    }
  };
  collect(tree.roots);
  assignIds(next);
  changes.disconnect();
  changed = false;
  ({ shadowRoots } = tree);
  for (const root of rootsLastRead()) {
    changes.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: NAMING_ATTRIBUTES });
  }
  return tree;
}

export function rootsLastRead(): (Document | ShadowRoot)[] {
  return [document, ...shadowRoots];
}

export function nodesLastRead(): number {
  return latest.length;
}

export function pageChanged(): boolean {
  return changed || (changed = changes.takeRecords().length > 0);
}

/** The id of any element, also of one that has no line in the snapshot. */
export function idOf(element: Element): number {
  let identity = identities.get(element);
  if (!identity) {
    identity = { id: 0, element, role: '', label: '', item: undefined, words: [], isListed: false, isControl: false };
    register(identity);
    identities.set(element, identity);
  }
  return identity.id;
}

/** What the element was when the page was last read, if it was shown then. */
export function knownAs(element: Element): Pick<Identity, 'label' | 'item' | 'words'> | undefined {
  const identity = identities.get(element);
  return identity?.role ? identity : undefined;
}

export function isKnown(element: Element): boolean {
  return identities.has(element);
}

/** The control that the element is a part or the label of, as last read, or else the element itself. */
export function controlAround(element: Element): Element {
  const parts = lineage(element).map(part => (part instanceof HTMLLabelElement ? (part.control ?? part) : part));
  return parts.find(part => identities.get(part)?.isControl) ?? element;
}

export class Stale extends Error {
  /** `successor` is the element if it is still there but now stands for something else. */
  constructor(readonly successor?: Element) {
    super('stale');
  }
}

export function elementFor(id: number): Element {
  const element = elements.get(id)?.deref();
  if (!element?.isConnected || element.ownerDocument !== document) throw new Stale();
  if (pageChanged()) readPage();
  if (idOf(element) !== id) throw new Stale(element);
  return element;
}

/** A quick test for the moment of the press: has the element, or its item, been given other words since now? */
export function watchMeaning(element: Element): () => boolean {
  const item = identities.get(element)?.item;
  const meaning = (): string =>
    `${element.textContent} ${element.getAttribute('aria-label')} ${item ? wordsOf(item).join() : ''}`;
  const before = meaning();
  const id = idOf(element);
  return () => {
    if (meaning() !== before) readPage();
    return idOf(element) !== id;
  };
}

export interface Described {
  readonly id: number;
  readonly role: string;
  readonly name: string;
  readonly item?: string;
}

/** How to speak of an element in a reply. One with no role or name goes by its tag, id and class. */
export function describe(element: Element): Described {
  const id = idOf(element);
  const { role = '', label = '' } = identities.get(element) ?? {};
  const text = label || (element.matches('textarea, select') ? '' : squeeze(element.textContent).slice(0, 60));
  if (role && role !== 'generic') return { id, role, name: text };
  const own = (attribute: string, mark: string): string => {
    const word = /^[\w-]{1,40}/.exec(element.getAttribute(attribute) ?? '');
    return word ? mark + word[0] : '';
  };
  return { id, role: element.localName.replace(/[^\w-]/g, '') + (own('id', '#') || own('class', '.')), name: text };
}

/** For an element that looks as it did, but stands for something else. */
export function describeWithItem(element: Element): Described {
  const { words = [], isControl } = identities.get(element) ?? {};
  return { ...describe(element), item: isControl ? hideSecrets(words.join(' ')) : '' };
}
