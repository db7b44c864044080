// Words that a style sheet adds with ::before and ::after. Asking every element would double the cost of a snapshot,
// so the sheets say which to ask.

const PSEUDO = /::?(before|after)\b/g;
/** Icon fonts, bullets and clearfixes say nothing. */
const TELLING = /[\p{L}\p{N}\p{Sc}%]/u;

const selectorsBySheet = new WeakMap<CSSStyleSheet, { rules: number; selectors: string[] }>();

function collect(rules: CSSRuleList, selectors: string[]): string[] {
  for (const rule of rules) {
    if (rule instanceof CSSStyleRule) {
      const host = rule.selectorText.replace(PSEUDO, ':is(*)');
      const content = host === rule.selectorText ? '' : rule.style.content;
      if (TELLING.test(content.replace(/^(none|normal)$|url\(.*\)|counters?\(.*\)/, ''))) selectors.push(host);
    } else if (rule instanceof CSSGroupingRule) {
      collect(rule.cssRules, selectors);
    }
  }
  return selectors;
}

function selectorsOf(sheet: CSSStyleSheet): string[] {
  try {
    const { cssRules } = sheet;
    const known = selectorsBySheet.get(sheet);
    if (known?.rules === cssRules.length) return known.selectors;
    const selectors = collect(cssRules, []);
    selectorsBySheet.set(sheet, { rules: cssRules.length, selectors });
    return selectors;
  } catch {
    return ['[class]:empty']; // another origin's rules cannot be read
  }
}

export function mayHaveGeneratedText(root: Document | ShadowRoot): Iterable<Element> {
  const selectors = new Set([...root.styleSheets, ...root.adoptedStyleSheets].flatMap(selectorsOf));
  return selectors.size > 0 ? root.querySelectorAll(`:is(${[...selectors].join()})`) : [];
}

export function generatedText(element: Element, part: '::before' | '::after'): string {
  const { content, display, visibility, opacity } = getComputedStyle(element, part);
  if (display === 'none' || visibility !== 'visible' || opacity === '0' || content.includes('url(')) return '';
  const strings = [...content.matchAll(/"((?:[^"\\]|\\.)*)"|\/.*/g)].map(([, text = '']) => text);
  const text = strings.join('').replace(/\\a ?/g, ' ').replace(/\\(.)/g, '$1');
  return !TELLING.test(text) ? '' : display === 'inline' ? text : ` ${text} `;
}
