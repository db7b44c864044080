// Tells the work that an action caused from the work that the page was doing anyway.
//
// Each piece of work remembers the action under which it began, and hands that on to whatever its callback starts.
// Code that we cannot trace (an observer, a dynamic import) counts as caused while an action is under way.
import { NativePromise, now, startTimer } from './natives';

/** Work that repeats is followed for this long, as is a single timer. */
export const HORIZON_MS = 500;
/** Three equal sleeps in a row are still a sequence; a fourth makes a loop. */
const REPEATS = 3;
const ANCESTORS_COMPARED = 16;
const EXTRA_LOOKS = 50;
/** How long after Rust last asked an action still counts as under way. */
const LINGER_MS = 6000;

export interface Work {
  readonly id: number;
  readonly action: number;
  /** What the agent is told when this is still pending. */
  readonly label: string;
  /** Equal for the turns of one loop. */
  readonly signature: string;
  readonly parent: Work | undefined;
  readonly began: number;
}

const background: Work = { id: 0, action: 0, label: '', signature: '', parent: undefined, began: 0 };

let action = 1; // a document's load is its first action
let activeUntil = Infinity;
let lastId = 0;
let current: Work | undefined;
let pending = { __proto__: null } as unknown as Record<number, Work>;
let pendingCount = 0;
let callbacks = 0;
let checkPosted = false;
let isCheckStale = false;
let extraLooks = EXTRA_LOOKS;
let onIdle: ((callbacks: number) => void) | undefined;

// A posted task ends the current callback's turn. Ending it at once would lose `await` chains.
const { port1, port2 } = new MessageChannel();
const postCheck = port2.postMessage.bind(port2);
port1.onmessage = (): void => {
  checkPosted = false;
  current = undefined;
  if (isCheckStale) {
    isCheckStale = false;
    return checkSoon();
  }
  if (pendingCount > 0) return;
  onIdle?.(callbacks);
  onIdle = undefined;
};

function checkSoon(): void {
  if (checkPosted) return;
  checkPosted = true;
  postCheck(0);
}

/** A callback that we cannot trace is about to run, and may queue another behind our check. */
export function lookAgain(): void {
  if (checkPosted && extraLooks-- > 0) isCheckStale = true;
}

/** Whether work that starts now is an action's doing. */
export function isCaused(): boolean {
  return now() < activeUntil && (!current || current.action === action);
}

function isEndless(signature: string, dueIn: number): boolean {
  let repeats = 0;
  let first = 0;
  for (let work = current, depth = 0; work && depth < ANCESTORS_COMPARED; work = work.parent, depth++) {
    if (work.signature !== signature) continue;
    repeats++;
    first = work.began;
  }
  return repeats >= REPEATS && now() + dueIn > first + HORIZON_MS;
}

/** A loop's turns all carry the time of its first, however long it has run. */
function firstTurn(signature: string): number {
  for (let work = current, depth = 0; work && depth < ANCESTORS_COMPARED; work = work.parent, depth++) {
    if (work.signature === signature) return work.began;
  }
  return now();
}

/** Notes work that has just been started. With `patience`, it is waited for no longer than that. */
export function begin(label: string, signature: string, dueIn = 0, patience = 0): Work {
  if (!isCaused() || isEndless(signature, dueIn)) return background;
  const work: Work = { id: ++lastId, action, label, signature, parent: current, began: firstTurn(signature) };
  pending[work.id] = work;
  pendingCount++;
  if (patience) startTimer(() => drop(work), patience);
  return work;
}

export function drop(work: Work | undefined): void {
  if (!work || !pending[work.id]) return;
  delete pending[work.id];
  pendingCount--;
  checkSoon();
}

/** The work is done and its callback is about to run. Without `work`, the callback is the page's own business. */
export function resume(work: Work = background): void {
  drop(work);
  if (now() >= activeUntil) return;
  if (work.action === action) callbacks++;
  current = work;
  checkSoon();
}

/** Input from us is about to be handled. */
export function resumeForInput(): void {
  current = undefined;
}

export function linger(): void {
  activeUntil = now() + LINGER_MS;
}

/** Starts a new action. Whatever is still pending becomes background work. */
export function beginAction(): void {
  action++;
  extraLooks = EXTRA_LOOKS;
  current = undefined;
  pending = { __proto__: null } as unknown as Record<number, Work>;
  pendingCount = 0;
  linger();
}

/** Resolves once nothing that the action caused is pending, with the number of callbacks that have run so far. */
export function settled(): Promise<number> {
  if (activeUntil !== Infinity) linger();
  onIdle?.(callbacks);
  checkSoon();
  return new NativePromise(resolve => (onIdle = resolve));
}

/** One line for each piece of pending work. */
export function pendingLabels(): string {
  let labels = '';
  for (const id in pending) labels += `${pending[id]?.label}\n`;
  return labels;
}
