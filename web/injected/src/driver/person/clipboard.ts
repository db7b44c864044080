// The person's own clipboard stands in for Chromium's, which all of its sessions share.
import { callbacksRun } from '../../signals';
import { focusedElement } from '../dom';

const LONGEST_COPIED = 1_000_000;

let isGuarded = false;
let copied: string | null = null;

function inspect(event: ClipboardEvent): void {
  if (!isGuarded || !event.isTrusted) return;
  if (event.type === 'paste') {
    event.preventDefault();
    event.stopImmediatePropagation();
    return;
  }
  copied = focusedElement()?.matches('input[type=password]') ? null : (getSelection()?.toString() ?? null);
  // An editor supplies its own text, and may stop the event anywhere on its way.
  const readOwn = (seen: Event): void => {
    if (seen === event && event.defaultPrevented) copied = event.clipboardData?.getData('text/plain') ?? null;
  };
  for (const target of event.composedPath()) target.addEventListener(event.type, readOwn, { once: true });
}

/** Runs at document start to come before the page's listeners, and again later as `document.open` removes them all. */
function listen(): void {
  for (const type of ['copy', 'cut', 'paste'] as const) addEventListener(type, inspect, true);
}
listen();

/** Until `takeCopied`, copies are noted and Chromium's pastes are stopped. False where that cannot be done. */
export function guardClipboard(): boolean {
  listen();
  [isGuarded, copied] = [true, null];
  return callbacksRun();
}

export function takeCopied(): string | null {
  isGuarded = false;
  return copied ? copied.slice(0, LONGEST_COPIED) : null;
}

/** False if the page has dealt with the text itself. */
export function offerPaste(text: string): boolean {
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/plain', text);
  const event = new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true, composed: true });
  return focusedElement()?.dispatchEvent(event) ?? false;
}
