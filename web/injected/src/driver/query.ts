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

function elementsOf(fits: (node: TreeNode) => boolean, children: Child[] = readPage().roots): Element[] {
  return children
    .filter(isElementNode)
    .flatMap(node => [...(fits(node) ? [node.element] : []), ...elementsOf(fits, node.children)]);
}

/** The options of a scripted list that the snapshot shows with this name. */
export function byOptionName(name: string): Matches {
  const wanted = squeeze(name).toLowerCase();
  return {
    found: elementsOf(node => node.interactive && node.role === 'option' && node.name.toLowerCase() === wanted).map(
      describe,
    ),
  };
}

/** Visible elements that show or are named by the words: in full if `exact`, else in part and in any case. */
export function byWords(words: string, exact: boolean): Matches {
  const wanted = squeeze(words);
  const fits = (name: string): boolean => (exact ? name === wanted : name.toLowerCase().includes(wanted.toLowerCase()));
  return matches(query => {
    const controls = elementsOf(node => node.interactive && fits(node.name));
    // A control's own text or label is the same match.
    const belongs = (element: Element, control: Element): boolean =>
      encloses(control, element) || element.closest('label')?.control === control;
    const texts = query(`internal:text=${JSON.stringify(wanted)}${exact ? 's' : 'i'}`).filter(isVisible);
    return [...controls, ...texts.filter(element => !controls.some(control => belongs(element, control)))];
  });
}

/** An attribute or, without one, the field's value or the element's text. */
export function extract(ids: number[], attribute: string | null): (string | null)[] {
  return ids.map(id => {
    const element = elementFor(id);
    if (attribute !== null && attribute !== 'value') return element.getAttribute(attribute);
    if (isSecret(element)) return MASK;
    if (
      element instanceof HTMLInputElement ||
      element instanceof HTMLTextAreaElement ||
      element instanceof HTMLSelectElement
    )
      return element.value;
    if (attribute !== null) return element.getAttribute(attribute);
    const text =
      element instanceof HTMLElement && !element.shadowRoot
        ? element.innerText
        : (element.shadowRoot ?? element).textContent + (element.shadowRoot ? element.textContent : '');
    return hideSecrets(text.trim() || (valueOf(element, roleOf(element)) ?? ''));
  });
}
