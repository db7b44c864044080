// Names an element as a Playwright test would. It runs before every action, so the usual cases do without
// Playwright's own generator, which is large to load and slow on a big page.
import { beginAriaCaches, endAriaCaches, getAriaRole, getElementAccessibleName } from 'ivya/utils';
import { labelsOf } from './aim';
import { elementAt, isVisible, squeeze } from './dom';
import { elementFor, knownAs, nodesLastRead, rootsLastRead } from './identity';
import { CONTROLS } from './roles';
import { hideSecrets } from './secrets';

const LONGEST_NAME = 80;
/** On a larger page, a position serves where the generator would take long. */
const MOST_NODES_FOR_GENERATOR = 1500;
const MAY_BE_CONTROL = 'a, area, button, input, select, textarea, option, datalist, [role]';
const MAY_BE_ITEM = 'tr, li, article, [role]';

/** Matches `Answer` in crates/page/src/targeting/locate.rs. */
export type Located = { found: { locator: string; tag: string } } | 'outOfReach' | 'needsLocators';

/** To use the element, to read it, or to show a person the best locator. */
type Purpose = 'use' | 'read' | 'best';

function literal(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

function all(selector: string): Element[] {
  return rootsLastRead().flatMap(root => [...root.querySelectorAll(selector)]);
}

function isUsable(text: string): boolean {
  return text !== '' && text.length <= LONGEST_NAME && hideSecrets(text) === text;
}

function byTestId(element: Element): string | undefined {
  const id = element.getAttribute('data-testid') ?? '';
  return isUsable(id) && all(`[data-testid="${CSS.escape(id)}"]`).length === 1
    ? `getByTestId(${literal(id)})`
    : undefined;
}

/** The row or list item around the element, by words that no other has. */
function itemAround(element: Element, rivals: Element[]): string | undefined {
  const { item, words = [] } = knownAs(element) ?? {};
  const role = item && getAriaRole(item);
  if (!item || !role || !['row', 'listitem', 'article'].includes(role)) return undefined;
  if (!item.contains(element) || rivals.some(rival => rival !== element && item.contains(rival))) return undefined;
  const textOf = (part: Element): string => squeeze(part.textContent).toLowerCase();
  const others = all(MAY_BE_ITEM).filter(other => other !== item);
  const isOwn = (text: string): boolean =>
    textOf(item).includes(text) && !others.some(other => textOf(other).includes(text) && getAriaRole(other) === role);
  const own = words.map(squeeze).find(text => isUsable(text) && /\p{L}/u.test(text) && isOwn(text.toLowerCase()));
  return own && `getByRole('${role}').filter({ hasText: ${literal(own)} })`;
}

function byRole(element: Element): string | undefined {
  const role = getAriaRole(element);
  if (!role || !CONTROLS.has(role) || element.closest('[aria-hidden=true]') || !isShown(element)) return undefined;
  const name = squeeze(getElementAccessibleName(element, false));
  if (name && !isUsable(name)) return undefined;
  const nameOf = (other: Element): string =>
    other === element ? name : (knownAs(other)?.label ?? squeeze(getElementAccessibleName(other, false)));
  const alike = all(MAY_BE_CONTROL).filter(
    other => getAriaRole(other) === role && nameOf(other).toLowerCase().includes(name.toLowerCase()) && isShown(other),
  );
  const same = name ? alike.filter(other => nameOf(other) === name) : alike;
  const options = `, { name: ${literal(name)}${same.length < alike.length ? ', exact: true' : ''} }`;
  const locator = `getByRole('${role}'${name ? options : ''})`;
  if (same.length === 1) return name ? locator : undefined;
  const item = itemAround(element, same);
  if (item) return `${item}.${locator}`;
  const isLarge = nodesLastRead() > MOST_NODES_FOR_GENERATOR && rootsLastRead().length === 1;
  const position = same.filter(other => !other.closest('[aria-hidden=true]')).indexOf(element);
  return isLarge ? `${locator}.nth(${position})` : undefined;
}

/** To Playwright, an element with no box of its own shows if what is around it does. */
function isShown(element: Element): boolean {
  const isBoxless =
    element.matches('select option, select optgroup') || getComputedStyle(element).display === 'contents';
  return isBoxless && element.parentElement
    ? isShown(element.parentElement)
    : element.checkVisibility({ visibilityProperty: true });
}

/** A styled checkbox hides behind its label. Playwright will not click through that, but follows it to the control. */
function surfaceOf(element: Element): Element {
  if (!element.matches('input:is([type=checkbox], [type=radio], [type=file])')) return element;
  const { x, y, width, height } = element.getBoundingClientRect();
  const hit = elementAt(x + width / 2, y + height / 2);
  const isPlain = width > 1 && x >= 0 && element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  return (hit ? hit === element : isPlain) ? element : (labelsOf(element).find(isVisible) ?? element);
}

function inClosedRoot(element: Element): boolean {
  // Content that is slotted into a closed root is still in reach.
  for (let root = element.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
    if (root.mode === 'closed') return true;
  }
  return false;
}

/** With a `selector`, the locator is that one's, and may match other elements too. */
export function locate(id: number, selector: string | null, purpose: Purpose): Located {
  const element = elementFor(id);
  if (inClosedRoot(element)) return 'outOfReach';
  beginAriaCaches();
  try {
    const surface = purpose === 'read' ? element : surfaceOf(element);
    const quick = selector === null && purpose !== 'best' ? (byTestId(surface) ?? byRole(surface)) : undefined;
    const locator = quick ?? globalThis.onebrowserLocator?.(surface, selector);
    return locator === undefined ? 'needsLocators' : { found: { locator, tag: element.localName } };
  } finally {
    endAriaCaches();
  }
}
