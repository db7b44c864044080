// Gives each element an id that lasts while it stands for the same thing.
//
// Frameworks reuse elements: the button that deleted Elm may delete Oak after the next render. So an element gets a
// new id when its role or name changes, and, where several look alike, when the row around it does.
import { parentOf, squeeze } from './dom';
import { buildTree, type Child, isElementNode, type Tree, type TreeNode } from './tree';

const LEVELS_CLIMBED = 5;
const NAMING_ATTRIBUTES = ['aria-label', 'aria-labelledby', 'role', 'title', 'alt', 'placeholder', 'hidden', 'open'];

interface Identity {
  id: number;
  readonly element: Element;
  readonly role: string;
  readonly label: string;
  /** The row, card or list item around it, and how that begins. */
  readonly item: Element | undefined;
  readonly lead: string;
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

/** An item's first words, without those of its buttons. Numbers and captions such as "Name:" do not end it. */
function leadOf(item: Element): string {
  let lead = '';
  let run = '';
  const endRun = (): boolean => {
    const text = run.trim();
    lead += text && `${text} `;
    run = '';
    return /\p{L}/u.test(text) && !/[:#]$/.test(text);
  };
  const read = (parent: Node): boolean => {
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      if (node instanceof Text) run += node.data;
      else if (!(node instanceof Element)) continue;
      else if (endRun()) return true;
      else if (!node.matches('button, [role=button], select, textarea, script, style') && read(node.shadowRoot ?? node))
        return true;
    }
    return endRun();
  };
  read(item);
  return lead;
}

function identityOf(node: TreeNode, leads: Map<Element, string>): Identity {
  const lead = (item: Element): string => leads.get(item) ?? (leads.set(item, leadOf(item)).get(item) as string);
  let { item } = node;
  if (!item && node.interactive) {
    let around = parentOf(node.element);
    for (let level = 0; around && !item && level < LEVELS_CLIMBED; level++, around = parentOf(around)) {
      if (lead(around)) item = around;
    }
  }
  const label = node.name || (node.role === 'generic' ? node.text : '');
  return { id: 0, element: node.element, role: node.role, label, item, lead: item ? lead(item) : '' };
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
  const digitless = (identity: Identity): string => exact(identity).replace(/\d+/g, '0');
  const inOtherItem = [latest, next].map(all => lookalikes(all, exact, (a, b) => a.item !== b.item));
  const numbered = [latest, next].map(all => lookalikes(all, digitless, () => true));
  const isSame = (old: Identity, identity: Identity): boolean => {
    if (old.role !== identity.role) return false;
    // A lone counter such as "Cart (2)" is still the cart.
    if (old.label !== identity.label)
      return digitless(old) === digitless(identity) && !numbered.some(has => has(identity));
    return old.lead === identity.lead || !inOtherItem.some(has => has(identity));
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
  const leads = new Map<Element, string>();
  const collect = (children: Child[]): void => {
    for (const child of children) {
      if (!isElementNode(child)) continue;
      next.push(identityOf(child, leads));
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

export function pageChanged(): boolean {
  return changed || (changed = changes.takeRecords().length > 0);
}

/** The id of any element, also of one that has no line in the snapshot. */
export function idOf(element: Element): number {
  let identity = identities.get(element);
  if (!identity) {
    identity = { id: 0, element, role: '', label: '', item: undefined, lead: '' };
    register(identity);
    identities.set(element, identity);
  }
  return identity.id;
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
    `${element.textContent} ${element.getAttribute('aria-label')} ${item ? leadOf(item) : ''}`;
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
}

/** How to speak of an element in a reply. One with no role or name goes by its tag, id and class. */
export function describe(element: Element): Described {
  const id = idOf(element);
  const { role = '', label = '' } = identities.get(element) ?? {};
  const text = label || (element instanceof HTMLTextAreaElement ? '' : squeeze(element.textContent).slice(0, 60));
  if (role && role !== 'generic') return { id, role, name: text };
  const own = (attribute: string, mark: string): string => {
    const word = /^[\w-]{1,40}/.exec(element.getAttribute(attribute) ?? '');
    return word ? mark + word[0] : '';
  };
  return { id, role: element.localName.replace(/[^\w-]/g, '') + (own('id', '#') || own('class', '.')), name: text };
}
