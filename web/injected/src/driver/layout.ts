// What the layout says that the markup does not.

/** Elements that stand this far apart read as separate words. */
const GAP_PIXELS = 3;
const WORD_AT_END = /[\p{L}\p{N}]$/u;

/** `10<sup>99</sup>` is not 1099, and neither are two spans with a margin between them. */
export function separatorBefore(element: Element, style: CSSStyleDeclaration, textSoFar: string): string {
  if (!WORD_AT_END.test(textSoFar.slice(-2))) return '';
  if (element.localName === 'sup') return /\d$/.test(textSoFar) && /^\d/.test(element.textContent) ? '^' : '';
  return parseFloat(style.marginLeft) + parseFloat(style.paddingLeft) >= GAP_PIXELS ? ' ' : '';
}

export function separatorAfter(element: Element, style: CSSStyleDeclaration): string {
  const next = element.nextSibling;
  if (!next || (next instanceof Text && !/^[\p{L}\p{N}]/u.test(next.data))) return '';
  return parseFloat(style.marginRight) + parseFloat(style.paddingRight) >= GAP_PIXELS ? ' ' : '';
}

export function isScrollable(element: Element, overflow: string): boolean {
  return (overflow === 'auto' || overflow === 'scroll') && element.scrollHeight > element.clientHeight + 1;
}

/** As a closed accordion is. What is positioned against something further out would still show. */
export function isCollapsed(element: Element, overflow: string): boolean {
  if (overflow === 'visible' || !(element instanceof HTMLElement) || element === document.body) return false;
  if (element.clientHeight > 0 || element.getBoundingClientRect().height > 2 || element.getClientRects().length === 0)
    return false;
  const escapes = (inner: Element): boolean =>
    inner instanceof HTMLElement &&
    inner.checkVisibility() &&
    !element.contains(inner.offsetParent) &&
    /fixed|absolute/.test(getComputedStyle(inner).position);
  return ![...element.querySelectorAll('*')].some(escapes);
}
