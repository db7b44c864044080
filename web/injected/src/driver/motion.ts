// Knows whether things are moving. A calm page is not made to wait for frames.
import { callbacksRun } from '../signals';
import { lineage } from './dom';
import { pageChanged, rootsLastRead } from './identity';

/** Scripts that animate in steps leave up to this long between them. */
const STEP_MS = 100;
const FRAME_PATIENCE_MS = 100;
/** Longer animations are scenery, and not an action's outcome. */
const LONGEST_AWAITED_MS = 500;
const ONLY_PAINTS = /color|shadow|outline|background|border|fill|stroke|filter|decoration|offset|easing|composite/i;

const restyledAt = new WeakMap<Node, number>();
let lastRestyle = -Infinity;
let lastScroll = -Infinity;

new MutationObserver(records => {
  lastRestyle = performance.now();
  for (const { target } of records) restyledAt.set(target, lastRestyle);
}).observe(document, { subtree: true, attributeFilter: ['style'] });
addEventListener('scroll', () => (lastScroll = performance.now()), { capture: true, passive: true });

function pause(ms: number): Promise<void> {
  return new Promise(resolve => setTimeout(resolve, ms));
}

export async function nextFrame(): Promise<void> {
  if (callbacksRun()) await Promise.race([new Promise(requestAnimationFrame), pause(FRAME_PATIENCE_MS)]);
}

function changesShape({ effect, playState }: Animation): boolean {
  if (playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
  return effect.getKeyframes().some(frame => Object.keys(frame).some(property => !ONLY_PAINTS.test(property)));
}

/** The document's own list leaves out those in shadow roots. */
function allAnimations(): Animation[] {
  return rootsLastRead().flatMap(root => root.getAnimations());
}

function centreOf(element: Element): [number, number] {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

/** Whether the element's centre stays put. A button that pulses in place is still. */
export async function isStill(element: Element, changedLately: boolean): Promise<boolean> {
  if (!callbacksRun()) return true;
  const recent = (time: number | undefined): boolean => performance.now() - (time ?? -Infinity) < STEP_MS;
  const around = lineage(element);
  const animated = around.some(part => part.getAnimations().some(changesShape));
  if (
    !animated &&
    !changedLately &&
    !pageChanged() &&
    !recent(lastRestyle) &&
    !recent(lastScroll) &&
    !allAnimations().some(changesShape)
  )
    return true;

  const [x, y] = centreOf(element);
  const stayed = (): boolean => {
    const [nowX, nowY] = centreOf(element);
    return Math.abs(nowX - x) + Math.abs(nowY - y) < 0.5;
  };
  await nextFrame();
  if (stayed()) await nextFrame();
  if (stayed() && (animated || around.some(part => recent(restyledAt.get(part))))) await pause(STEP_MS);
  return stayed();
}

/** Waits for short animations that began in the last `sinceMs`, such as a dialog's fade. False if there were none. */
export async function finishAnimations(sinceMs: number): Promise<boolean> {
  const began = performance.now() - sinceMs;
  const awaited = allAnimations().filter(animation => {
    const end = Number(animation.effect?.getComputedTiming().endTime);
    return (
      end <= LONGEST_AWAITED_MS && Number(animation.startTime ?? Infinity) >= began - 20 && changesShape(animation)
    );
  });
  if (awaited.length === 0 || !callbacksRun()) return false;
  await Promise.race([Promise.allSettled(awaited.map(animation => animation.finished)), pause(LONGEST_AWAITED_MS)]);
  await nextFrame(); // the page's own listeners run with the frame that ends the animation
  return true;
}
