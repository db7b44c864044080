// Flattens the tree into rows. Rust joins frames, gives refs and writes the text.
import { encloses, focusedElement, mayHideText, rectsOfContents } from './dom';
import { elementFor, idOf, readPage } from './identity';
import { hintOf } from './roles';
import { type Child, isElementNode, type TreeNode } from './tree';

const ON_SCREEN = 1;
const FOCUSED = 2;
/** A closed `<select>` shows one option; a view of the screen still offers the first few. */
const OPTIONS_ON_SCREEN = 12;
/** Each costs Rust three commands. */
const MOST_SUSPECTS = 50;
/** Nothing inside these is on screen unless they are. */
const SELF_CONTAINED = new Set(['row', 'listitem', 'paragraph']);

/** Matches `Row` in crates/page/src/snapshot/capture.rs. */
type Row = [
  depth: number,
  id: number,
  flags: number,
  role: string,
  name: string,
  states: string,
  text: string,
  hint: string,
  url: string,
];

function urlOf({ element, role }: TreeNode): string {
  const href = role === 'link' ? element.getAttribute('href') : null;
  return !href || href === '#' || /^\s*(javascript|data):/i.test(href) ? '' : href;
}

export function snapshot(boxes: boolean): { url: string; title: string; rows: Row[]; suspects: number[] } {
  const rows: Row[] = [];
  const focused = focusedElement();
  const [width, height] = [innerWidth, innerHeight];
  const inView = (rect: DOMRect): boolean =>
    rect.bottom >= 0 && rect.top < height && rect.right >= 0 && rect.left < width;

  const add = (children: Child[], depth: number, mayBeSeen: boolean): void => {
    children.forEach((child, index) => {
      if (!isElementNode(child)) {
        const seen = mayBeSeen && rectsOfContents(child.node).some(inView);
        if (child.text) rows.push([depth, 0, seen ? ON_SCREEN : 0, 'text', '', '', child.text, '', '']);
        return;
      }
      const { element, role, name, text } = child;
      const isOption = element instanceof HTMLOptionElement;
      const rect = (mayBeSeen || boxes) && !isOption ? boxOf(element) : undefined;
      const seen = mayBeSeen && (rect ? inView(rect) : index < OPTIONS_ON_SCREEN || (isOption && element.selected));
      const box = boxes && rect ? ` [box=${[rect.x, rect.y, rect.width, rect.height].map(Math.round).join()}]` : '';
      const flags = (seen ? ON_SCREEN : 0) | (element === focused ? FOCUSED : 0);
      const hint = child.interactive && child.children.length === 0 ? hintOf(element, name, text) : '';
      rows.push([depth, isOption ? 0 : idOf(element), flags, role, name, child.states + box, text, hint, urlOf(child)]);
      add(
        child.children,
        depth + 1,
        seen || (mayBeSeen && !SELF_CONTAINED.has(role) && !(element instanceof HTMLSelectElement)),
      );
    });
  };
  const { roots, childless } = readPage();
  add(roots, 0, true);
  return {
    url: location.href,
    title: document.title,
    rows,
    suspects: childless.filter(mayHideText).slice(0, MOST_SUSPECTS).map(idOf),
  };
}

/** A hidden input is where its label is. */
function boxOf(element: Element): DOMRect {
  const rect = element.getBoundingClientRect();
  const label = rect.width === 0 && element instanceof HTMLInputElement ? element.labels?.[0] : undefined;
  return label?.getBoundingClientRect() ?? rect;
}

/** The nodes that show an element: its own, or else the outermost inside it, or else the innermost around it. */
export function nodesAt(id: number): number[] {
  const element = elementFor(id);
  const search = (children: Child[]): Element[] =>
    children.filter(isElementNode).flatMap(child => {
      if (encloses(element, child.element)) return [child.element];
      const inner = encloses(child.element, element) ? search(child.children) : undefined;
      return inner?.length === 0 ? [child.element] : (inner ?? []);
    });
  return search(readPage().roots).map(idOf);
}
