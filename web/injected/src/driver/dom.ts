// Walking the flat tree: what is drawn, with shadow roots and slots in place.
import { RECORDER_OVERLAY } from './overlay';
import { unshadowed } from './unshadow';

const closedRoots = new WeakMap<Element, ShadowRoot>();

function slotOf(node: Node): HTMLSlotElement | undefined {
  const root = closedRoots.get(node.parentNode as Element);
  return root && [...root.querySelectorAll('slot')].find(slot => slot.assignedNodes().includes(node));
}

let closedRootsShown = false;

/** Makes a closed root look open in our world, for our own code and for the locator library alike. */
export function openRoot(root: ShadowRoot): void {
  if (root.mode === 'open' || root.host.localName === RECORDER_OVERLAY) return;
  closedRoots.set(root.host, root);
  if (closedRootsShown) return;
  closedRootsShown = true;
  fillIn(Element.prototype, 'shadowRoot', element => closedRoots.get(element));
  fillIn(Element.prototype, 'assignedSlot', slotOf);
  fillIn(Text.prototype, 'assignedSlot', slotOf);
}

/** Gives a property a value where the DOM's own is null. */
function fillIn<Owner extends Node>(prototype: Owner, name: string, hidden: (node: Owner) => Node | undefined): void {
  Object.defineProperty(prototype, unshadowed(name), {
    get(this: Owner): unknown {
      return Reflect.get(prototype, name, this) ?? hidden(this) ?? null;
    },
  });
}

const HOST_TAGS = /-|^(div|span|p|h[1-6]|article|aside|blockquote|footer|header|main|nav|section)$/;
const suspected = new WeakSet<Element>();

/** Whether an empty element takes up room that only a closed root's text would explain. True at most once. */
export function mayHideText(element: Element): boolean {
  if (!HOST_TAGS.test(element.localName) || suspected.has(element)) return false;
  const { width, height } = element.getBoundingClientRect();
  if (width === 0 || height === 0) return false;
  suspected.add(element);
  const isSized = element.computedStyleMap().get('height')?.toString() !== 'auto' && !element.localName.includes('-');
  return !isSized && ['::before', '::after'].every(part => getComputedStyle(element, part).content === 'none');
}

/** The document and every shadow root that we know in it. */
export function allRoots(): (Document | ShadowRoot)[] {
  const roots: (Document | ShadowRoot)[] = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll('*'))
      if (element.shadowRoot instanceof ShadowRoot) roots.push(element.shadowRoot);
  }
  return roots;
}

export function parentOf(element: Element): Element | null {
  const parent = element.assignedSlot ?? element.parentNode;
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

function rectsOfArea(area: HTMLAreaElement): DOMRect[] {
  const image = [...document.images].find(({ useMap }) => useMap === `#${area.closest('map')?.name}`);
  const numbers = area.coords.split(/[\s,]+/).map(Number);
  const [x = 0, y = 0, radius = 0] = numbers;
  const corners = /^circ/i.test(area.shape) ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [across, down] = [0, 1].map(axis => corners.filter((_, at) => at % 2 === axis)) as [number[], number[]];
  const [left, top] = [Math.min(...across), Math.min(...down)];
  return (image ? rectsOf(image) : []).map(whole =>
    down.length < 2
      ? whole
      : new DOMRect(whole.x + left, whole.y + top, Math.max(...across) - left, Math.max(...down) - top),
  );
}

/** The boxes that show the element: its own or, where it has none, those of its contents. */
export function rectsOf(element: Element): DOMRect[] {
  if (element instanceof HTMLAreaElement) return rectsOfArea(element);
  const style = getComputedStyle(element);
  if (style.visibility !== 'visible' || (style.display !== 'contents' && !element.checkVisibility())) return [];
  const hasArea = (rect: DOMRect): boolean => rect.width > 0 && rect.height > 0;
  // A straight line's box has no height or no width, but its stroke does.
  const stroke = element instanceof SVGGeometryElement && style.stroke !== 'none' ? parseFloat(style.strokeWidth) : 0;
  const widen = ({ x, y, width, height }: DOMRect): DOMRect =>
    new DOMRect(x - stroke / 2, y - stroke / 2, width + stroke, height + stroke);
  const own = [...element.getClientRects()].map(rect => (stroke ? widen(rect) : rect)).filter(hasArea);
  if (own.length > 0 || style.overflow !== 'visible') return own;
  return rectsOfContents(element.shadowRoot ?? element).filter(hasArea);
}

export function isVisible(element: Element): boolean {
  return rectsOf(element).length > 0;
}

export function squeeze(text: string): string {
  return text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim();
}
