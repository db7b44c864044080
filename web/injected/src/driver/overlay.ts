// What Playwright's recorder adds to a page is no part of it.

export const RECORDER_OVERLAY = 'x-pw-glass';

/** It gives every element the pointer cursor, by which all would pass for clickable. */
export function ignoreRecordersCursor(): void {
  if (!document.querySelector(':root > [data-pw-cursor]')) return;
  for (const sheet of document.adoptedStyleSheets)
    sheet.disabled ||= sheet.cssRules[0]?.cssText.includes('data-pw-cursor') ?? false;
}
