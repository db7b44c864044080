/** The page's world fires this at the window, with an element that listens for clicks as `relatedTarget`. */
export const LISTENS_FOR_CLICKS = 'onebrowser-listens';

/** False in a sandboxed document that may not run scripts: listeners and timers never fire there. */
export function callbacksRun(): boolean {
  let ran = false;
  const probe = new EventTarget();
  probe.addEventListener('probe', () => (ran = true));
  probe.dispatchEvent(new Event('probe'));
  return ran;
}
