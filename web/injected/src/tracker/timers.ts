// Follows timers, animation frames and scheduled tasks.
import { apply, type Callback, nextFrame, now, sourceOf, wrap } from './natives';
import { begin, drop, HORIZON_MS, isCaused, resume, type Work } from './work';

/** A hidden page draws no frames, and a busy one is never idle. */
const FRAME_PATIENCE_MS = 200;

type Handles = Record<number, Work | undefined>;

const timers = { __proto__: null } as unknown as Handles;

function take(handles: Handles, handle: number): Work | undefined {
  const work = handles[handle];
  delete handles[handle];
  return work;
}

/** Wraps a function that takes a callback first and returns a handle. */
function follow(
  schedule: string,
  cancel: string,
  handles: Handles,
  track: (callback: Callback, delay: number) => Work | undefined,
  again?: (callback: Callback, delay: number, since: number) => Work | undefined,
): void {
  wrap(window, schedule, (call, _, args) => {
    const callback = args[0] as Callback;
    if (typeof callback !== 'function') return call();
    const delay = typeof args[1] === 'number' || typeof args[1] === 'string' ? +args[1] || 0 : 0;
    const since = now();
    args[0] = function (this: unknown, ...passed: unknown[]): unknown {
      const work = take(handles, handle);
      resume(work);
      if (work && again) handles[handle] = again(callback, delay, since);
      return apply(callback, this, passed);
    };
    const handle = call() as number;
    if (isCaused()) handles[handle] = track(callback, delay);
    return handle;
  });
  wrap(window, cancel, (call, _, args) => {
    if (typeof args[0] === 'number') drop(take(handles, args[0]));
    return call();
  });
}

function timer(callback: Callback, delay: number): Work | undefined {
  // Playwright's recorder puts its overlay back twice a second.
  if (delay === 500 && sourceOf(callback).includes('.highlight.install()')) return undefined;
  return delay <= HORIZON_MS ? begin(`a ${delay} ms timer`, `${delay} ${sourceOf(callback)}`, delay) : undefined;
}

function frame(callback: Callback): Work {
  return begin('an animation frame', sourceOf(callback), 0, FRAME_PATIENCE_MS);
}

/** Observers report after the next frame's layout. */
function untilLayout(call: () => unknown): unknown {
  const work = begin('layout', 'layout', 0, FRAME_PATIENCE_MS);
  if (work.action) nextFrame(() => nextFrame(() => resume(work)));
  return call();
}

export function followTimers(): void {
  follow('setTimeout', 'clearTimeout', timers, timer);
  follow('setInterval', 'clearInterval', timers, timer, (callback, delay, since) =>
    now() + delay <= since + HORIZON_MS ? timer(callback, delay) : undefined,
  );
  follow('requestAnimationFrame', 'cancelAnimationFrame', { __proto__: null } as unknown as Handles, frame);
  follow('requestIdleCallback', 'cancelIdleCallback', { __proto__: null } as unknown as Handles, frame);
  wrap(IntersectionObserver.prototype, 'observe', untilLayout);
  wrap(ResizeObserver.prototype, 'observe', untilLayout);
}
