// Walking the flat tree: what is drawn, with shadow roots and slots in place.

const closedRoots = new WeakMap<Element, ShadowRoot>();

function nativeGetter<Value>(owner: object, name: string): (node: Node) => Value {
  const get = Object.getOwnPropertyDescriptor(owner, name)?.get as () => Value;
  return node => get.call(node);
}

// A form's fields shadow its properties (`<input name=parentNode>`), in our world too.
const parentNodeOf = nativeGetter<Node | null>(Node.prototype, 'parentNode');
export const firstChildOf = nativeGetter<ChildNode | null>(Node.prototype, 'firstChild');
export const nextSiblingOf = nativeGetter<ChildNode | null>(Node.prototype, 'nextSibling');
export const tagOf = nativeGetter<string>(Element.prototype, 'localName');

function slotOf(node: Node): HTMLSlotElement | undefined {
  const root = closedRoots.get(parentNodeOf(node) as Element);
  return root && [...root.querySelectorAll('slot')].find(slot => slot.assignedNodes().includes(node));
}

let closedRootsShown = false;

/** Makes a closed root look open in our world, for our own code and for the locator library alike. */
export function openRoot(root: ShadowRoot): void {
  if (root.mode === 'open') return;
  closedRoots.set(root.host, root);
  if (closedRootsShown) return;
  closedRootsShown = true;
  const shadowRoot = nativeGetter<ShadowRoot | null>(Element.prototype, 'shadowRoot');
  Object.defineProperty(Element.prototype, 'shadowRoot', {
    get(this: Element): ShadowRoot | null {
      return shadowRoot(this) ?? closedRoots.get(this) ?? null;
    },
  });
  for (const owner of [Element.prototype, Text.prototype]) {
    const assignedSlot = nativeGetter<HTMLSlotElement | null>(owner, 'assignedSlot');
    Object.defineProperty(owner, 'assignedSlot', {
      get(this: Node): HTMLSlotElement | null {
        return assignedSlot(this) ?? slotOf(this) ?? null;
      },
    });
  }
}

/** The document and every shadow root that we know in it. */
export function allRoots(): (Document | ShadowRoot)[] {
  const roots: (Document | ShadowRoot)[] = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll('*')) if (element.shadowRoot instanceof ShadowRoot) roots.push(element.shadowRoot);
  }
  return roots;
}

export function parentOf(element: Element): Element | null {
  const parent = element.assignedSlot ?? parentNodeOf(element);
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/** The element and its ancestors, innermost first. */
export function lineage(element: Element): Element[] {
  const elements: Element[] = [];
  for (let next: Element | null = element; next; next = parentOf(next)) elements.push(next);
  return elements;
}

export function encloses(ancestor: Element, element: Element): boolean {
  return lineage(element).includes(ancestor);
}

/** The innermost element at a point of the viewport, starting the search at `element`. */
export function elementAt(x: number, y: number, element = document.elementFromPoint(x, y)): Element | null {
  const inner = element?.shadowRoot?.elementFromPoint(x, y);
  return inner && element && inner !== element && encloses(element, inner) ? elementAt(x, y, inner) : element;
}

export function focusedElement(): Element | null {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

export function rectsOfContents(node: Node): DOMRect[] {
  const range = document.createRange();
  range.selectNodeContents(node);
  return [...range.getClientRects()];
}

/** The boxes that show the element: its own or, where it has none, those of its contents. */
export function rectsOf(element: Element): DOMRect[] {
  const style = getComputedStyle(element);
  if (style.visibility !== 'visible' || (style.display !== 'contents' && !element.checkVisibility())) return [];
  const hasArea = (rect: DOMRect): boolean => rect.width > 0 && rect.height > 0;
  const own = [...element.getClientRects()].filter(hasArea);
  if (own.length > 0 || style.overflow !== 'visible') return own;
  return rectsOfContents(element.shadowRoot ?? element).filter(hasArea);
}

export function isVisible(element: Element): boolean {
  return rectsOf(element).length > 0;
}

export function squeeze(text: string): string {
  return text.replace(/[\u200b\u00ad]/g, '').replace(/\s+/g, ' ').trim();
}
