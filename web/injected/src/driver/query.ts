// Finds elements by selector or by their words, and reads them.
import { beginAriaCaches, endAriaCaches } from 'ivya/utils';
import type { QueryAll } from '../locators';
import { encloses, isVisible, squeeze } from './dom';
import { describe, type Described, elementFor, pageChanged, readPage } from './identity';
import { valueOf, roleOf } from './roles';
import { hideSecrets, isSecret, MASK } from './secrets';
import { type Child, isElementNode, type TreeNode } from './tree';

export type Matches = { found: Described[] } | { invalid: string } | 'needsLocators';

function matches(find: (query: QueryAll) => Element[]): Matches {
  if (!globalThis.onebrowserQuery) return 'needsLocators';
  if (pageChanged()) readPage();
  beginAriaCaches();
  try {
    return { found: find(globalThis.onebrowserQuery).map(describe) };
  } catch (error) {
    return { invalid: (error as Error).message.split('\n', 1).join() };
  } finally {
    endAriaCaches();
  }
}

export function bySelector(selector: string): Matches {
  return matches(query => query(selector));
}

export function nodesThat(fits: (node: TreeNode) => boolean, children: Child[] = readPage().roots): TreeNode[] {
  return children
    .filter(isElementNode)
    .flatMap(node => [...(fits(node) ? [node] : []), ...nodesThat(fits, node.children)]);
}

/** Visible elements that show or are named by the words: in full if `exact`, else in part and in any case. */
export function byWords(words: string, exact: boolean): Matches {
  const wanted = squeeze(words);
  const fits = (name: string): boolean => (exact ? name === wanted : name.toLowerCase().includes(wanted.toLowerCase()));
  return matches(query => {
    const controls = nodesThat(node => node.interactive && fits(node.name)).map(node => node.element);
    // A control's own text or label is the same match.
    const belongs = (element: Element, control: Element): boolean =>
      encloses(control, element) || element.closest('label')?.control === control;
    const texts = query(`internal:text=${JSON.stringify(wanted)}${exact ? 's' : 'i'}`).filter(isVisible);
    return [...controls, ...texts.filter(element => !controls.some(control => belongs(element, control)))];
  });
}

function holdsShadow(element: Element): boolean {
  return [element, ...element.querySelectorAll('*')].some(part => part.shadowRoot ?? part instanceof HTMLSlotElement);
}

/** As `innerText`, which knows nothing of shadow roots and slots. */
function flatText(node: Node): string {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : '';
  const { display } = getComputedStyle(node);
  if (display === 'none') return '';
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  const text = (assigned.length > 0 ? assigned : [...(node.shadowRoot ?? node).childNodes]).map(flatText).join('');
  return display === 'inline' || display === 'contents' ? text : ` ${text} `;
}

/** An attribute or, without one, the field's value or the element's text. */
export function extract(ids: number[], attribute: string | null): (string | null)[] {
  return ids.map(id => {
    const element = elementFor(id);
    if (attribute !== null && attribute !== 'value') return element.getAttribute(attribute);
    if (isSecret(element)) return MASK;
    if (element instanceof HTMLSelectElement)
      return [...element.selectedOptions].map(option => option.value).join(', ');
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) return element.value;
    if (attribute !== null) return element.getAttribute(attribute);
    const text =
      element instanceof HTMLElement && !holdsShadow(element) ? element.innerText : squeeze(flatText(element));
    return hideSecrets(text.trim() || (valueOf(element, roleOf(element)) ?? ''));
  });
}
