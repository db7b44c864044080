// Playwright's selector engines and its generator. They are large, so a frame gets them only when it first needs them.
import { asLocator, getByTextSelector, Ivya } from 'ivya';

export type QueryAll = (selector: string) => Element[];
/** The selector by which the element was found, or else the best one for it, as code. */
export type ToLocator = (element: Element, selector: string | null) => string;

const ivya = Ivya.create({ browser: 'chromium', testIdAttribute: 'data-testid' });
const query: QueryAll = selector => ivya.querySelectorAll(ivya.parseSelector(selector), document);

function finds(selector: string, element: Element): boolean {
  try {
    return query(selector).includes(element);
  } catch {
    return false; // they were words
  }
}

globalThis.onebrowserQuery = query;
globalThis.onebrowserLocator = (element, selector) => {
  const given = selector === null ? [] : [selector, getByTextSelector(selector)];
  const chosen = given.find(one => finds(one, element)) ?? ivya.generateSelectorSimple(element);
  const code = asLocator('javascript', chosen);
  // What it cannot translate, it hands back as it is.
  return code === chosen ? `locator(${JSON.stringify(chosen)})` : code;
};
