// Checks each press again as it arrives, and swallows one that would land on the wrong element.
import { callbacksRun } from '../signals';
import { elementAt } from './dom';

const EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];
/** A guard that Rust never collects must not swallow a person's click. */
const LIFETIME_MS = 5000;

/** `unclicked`: the press landed, but the element was elsewhere by the release. */
export type Verdict = 'hit' | 'unclicked' | 'blocked' | 'unseen' | 'unknown';

interface Guard {
  readonly accepts: (hit: Element) => boolean;
  readonly expires: number;
  verdict: Verdict;
}

let guard: Guard | undefined;
let dragBegan: Event | undefined;

function inspect(event: Event): void {
  if (!guard || !event.isTrusted || !(event instanceof MouseEvent) || performance.now() > guard.expires) return;
  const hit = (): Element | null => elementAt(event.clientX, event.clientY, event.composedPath()[0] as Element);
  const accepted = (): boolean => {
    const element = hit();
    return element instanceof Element && guard?.accepts(element) === true;
  };
  if (guard.verdict === 'unseen') guard.verdict = accepted() ? 'hit' : 'blocked';
  else if (guard.verdict === 'hit' && event.type === 'pointerup' && !guard.accepts(hit() ?? document.documentElement))
    guard.verdict = 'unclicked';
  if (guard.verdict !== 'blocked') return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function noteDrag(event: Event): void {
  dragBegan = event;
}

/** Runs at document start to come before the page's listeners, and again later as `document.open` removes them all. */
function listen(): void {
  for (const type of EVENTS) addEventListener(type, inspect, true);
  addEventListener('dragstart', noteDrag, true);
}
listen();

export function forgetDrag(): void {
  listen();
  dragBegan = undefined;
}

export function arm(accepts: (hit: Element) => boolean, observable = true): void {
  forgetDrag();
  guard = {
    accepts,
    expires: performance.now() + LIFETIME_MS,
    verdict: observable && callbacksRun() ? 'unseen' : 'unknown',
  };
}

/** Ends the guard, and says what it saw. */
export function verdict(): Verdict {
  const seen = guard?.verdict ?? 'unknown';
  guard = undefined;
  return seen;
}

/** Whether the last press has turned into an HTML drag. */
export function isDragging(): boolean {
  return dragBegan !== undefined && !dragBegan.defaultPrevented;
}
