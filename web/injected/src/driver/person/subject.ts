// What a person in the live view is pointing at, or typing into. Rust's side is crates/page/src/person/subject.rs.
import { type Point, throughFrame } from '../aim';
import { elementAt, focusedElement, lineage, rectsOfContents } from '../dom';
import { controlAround, describe, type Described, idOf, isKnown, pageChanged, readPage } from '../identity';
import { isSecret } from '../secrets';
import { isMenu } from './menu';

const LONGEST_TEXT = 10_000;

/** A point of the visible screen or, as null, the keyboard's focus. */
export type Spot = Point | null;

interface Subject {
  readonly element: Described;
  readonly takesText: boolean;
  readonly isSecret: boolean;
  readonly isMenu: boolean;
}

/** Reading the page for every key would be slow, so the last answer is kept. */
let last: { element: Element; described: Described } | undefined;

/** They differ on a page that is pinched or wider than its phone. */
function inLayout({ x, y }: Point): Point {
  return { x: x + (visualViewport?.offsetLeft ?? 0), y: y + (visualViewport?.offsetTop ?? 0) };
}

export function elementIn(spot: Spot): Element | null {
  if (!spot) return focusedElement();
  const { x, y } = inLayout(spot);
  return elementAt(x, y);
}

function takesText(element: Element): boolean {
  const isTextual = element.matches(
    'textarea, input:not([type=checkbox], [type=radio], [type=button], [type=submit], [type=reset], [type=image], [type=file], [type=range], [type=color])',
  );
  return isTextual || (element instanceof HTMLElement && element.isContentEditable);
}

/** The frame that lies at the spot, if one does, and the same spot as that frame sees it. */
export function frameIn(spot: Spot): { ownerId: number; spot: Spot } | null {
  const owner = elementIn(spot);
  if (!owner?.matches('iframe, frame, object, embed')) return null;
  if (!isKnown(owner) && pageChanged()) readPage();
  if (!spot) return { ownerId: idOf(owner), spot };
  const { x, y } = inLayout(spot);
  const [origin, unit] = [throughFrame(owner, { x: 0, y: 0 }), throughFrame(owner, { x: 1, y: 1 })];
  return {
    ownerId: idOf(owner),
    spot: { x: (x - origin.x) / (unit.x - origin.x), y: (y - origin.y) / (unit.y - origin.y) },
  };
}

/** A press on a button's icon is a press on the button. */
export function subjectIn(spot: Spot): Subject | null {
  const hit = elementIn(spot);
  if (!hit) return null;
  if (spot || hit !== last?.element) {
    if (pageChanged()) readPage();
    const element = !spot || hit.matches('input, select, textarea') ? hit : controlAround(hit);
    const described = element.matches('html, body') ? { id: idOf(element), role: 'page', name: '' } : describe(element);
    last = { element, described };
  }
  const { element, described } = last;
  return { element: described, takesText: takesText(element), isSecret: isSecret(element), isMenu: isMenu(hit) };
}

/** What the last subject holds. */
export function subjectText(): string | null {
  const field = last?.element;
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement)
    return field.value.slice(0, LONGEST_TEXT);
  return field instanceof HTMLElement ? field.innerText.slice(0, LONGEST_TEXT) : null;
}

export function cursorIn(spot: Point): string {
  const element = elementIn(spot);
  if (!element) return 'default';
  const style = getComputedStyle(element);
  // The keyword that ends a list of pictures.
  const cursor = /[a-z-]+$/.exec(style.cursor)?.[0] ?? 'auto';
  if (cursor !== 'auto') return cursor;
  if (lineage(element).some(part => part.matches(':any-link'))) return 'pointer';
  const { x, y } = inLayout(spot);
  const isUnder = (rect: DOMRect): boolean => x >= rect.left && x <= rect.right && y >= rect.top && y <= rect.bottom;
  const isOverText = [...element.childNodes].some(node => node instanceof Text && rectsOfContents(node).some(isUnder));
  return takesText(element) || (isOverText && style.userSelect !== 'none') ? 'text' : 'default';
}

export function hasCaret(): boolean {
  const element = focusedElement();
  return element !== null && takesText(element);
}
