// Finds a point at which the pointer really reaches an element, scrolling if it must.
import { elementAt, encloses, isVisible, lineage, rectsOf } from './dom';
import { arm } from './guard';
import { describe, type Described, elementFor, pageChanged, watchMeaning } from './identity';
import { isStill, nextFrame } from './motion';
import { isDisabled } from './roles';
import { listensForClicks } from './tree';

const ALIGNMENTS: ScrollLogicalPosition[] = ['center', 'end', 'start'];
/** The centre first, then outwards. */
const FRACTIONS = [0.5, 0.25, 0.75, 0.06, 0.94];
const CONTROL =
  'a[href], button, input, select, textarea, summary, [role=button], [role=link], [role=checkbox], [role=menuitem], [role=option], [role=tab]';

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

/** Matches `Obstacle` in crates/page/src/input/obstacle.rs. */
export type Obstacle =
  | { kind: 'hidden' | 'disabled' | 'moving' | 'offscreen' | 'readOnly' | 'unfocusable' | 'ignoresPointer' }
  | { kind: 'covered'; by: Described }
  | { kind: 'noOption'; wanted: string; options: string[] }
  | { kind: 'unsuited'; reason: string };

export type Attempt<Result> = { ready: Result } | { obstacle: Obstacle };

export interface AimOptions {
  /** A press needs an enabled element, and is guarded. */
  readonly press: boolean;
  /** Counts the tries, so that each scrolls in another way when a parent frame is in the way. */
  readonly attempt: number;
  /** Set once an element has moved for so long that it is taken to bob for good. */
  readonly tolerateMotion: boolean;
}

interface Aim extends Point {
  readonly element: Described;
}

export function labelsOf(element: Element): Element[] {
  return [...((element as Partial<HTMLInputElement>).labels ?? [])];
}

/** Whether a press on `hit` is a press on the target: on it, in it, on its label, or on the button that it is part of. */
function reaches(target: Element, hit: Element): boolean {
  const around = lineage(hit);
  if (around.includes(target)) return true;
  const label = around.find(part => part.matches(`label, ${CONTROL}`));
  if (label && labelsOf(target).includes(label)) return true;
  return hit.matches(CONTROL) && encloses(hit, target) && getComputedStyle(target).pointerEvents === 'none';
}

function* pointsOf(element: Element): Generator<Point> {
  for (const rect of rectsOf(element)) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
    if (width <= 0 || height <= 0) continue;
    for (const down of FRACTIONS) {
      for (const across of FRACTIONS)
        yield { x: Math.floor(left + width * across), y: Math.floor(top + height * down) };
    }
  }
}

/** Prefers a point that is not on a control inside the target: a click on a card must not press its Delete button. */
function findPoint(target: Element, surfaces: Element[]): Point | undefined {
  let onInnerControl: Point | undefined;
  for (const surface of surfaces) {
    for (const point of pointsOf(surface)) {
      const hit = elementAt(point.x, point.y);
      if (!hit || !reaches(target, hit)) continue;
      const around = lineage(hit);
      const inner = around
        .slice(0, Math.max(around.indexOf(target), 0))
        .find(part => part.matches(`${CONTROL}, [onclick]`) || listensForClicks(part));
      if (!inner || (target instanceof HTMLLabelElement && target.control === inner)) return point;
      onInnerControl ??= point;
    }
  }
  return onInnerControl;
}

function obstacleAt(element: Element, point: Point | undefined): Obstacle {
  const hit = point && elementAt(point.x, point.y);
  if (!hit) return { kind: 'offscreen' };
  if (getComputedStyle(element).pointerEvents === 'none') return { kind: 'ignoresPointer' };
  const modal = document.querySelector(':modal');
  if (modal && !encloses(modal, element)) return { kind: 'covered', by: describe(modal) };
  return encloses(hit, element) ? { kind: 'offscreen' } : { kind: 'covered', by: describe(hit) };
}

export function scrollTo(element: Element, block: ScrollLogicalPosition): void {
  const boxed =
    getComputedStyle(element).display === 'contents' ? (element.firstElementChild ?? element.parentElement) : element;
  boxed?.scrollIntoView({ block, inline: block, behavior: 'instant' });
}

const firstSeenAt = new WeakMap<Element, Point>();

/** An element that bobs in place never leaves the spot where its centre first was. */
function staysAround(element: Element, { attempt, tolerateMotion }: AimOptions): boolean {
  const { x, y, width, height } = element.getBoundingClientRect();
  if (attempt === 0 || !firstSeenAt.has(element)) firstSeenAt.set(element, { x: x + width / 2, y: y + height / 2 });
  const first = firstSeenAt.get(element) as Point;
  return (
    tolerateMotion && Math.abs(first.x - x - width / 2) < width / 2 && Math.abs(first.y - y - height / 2) < height / 2
  );
}

export async function aim(id: number, options: AimOptions): Promise<Attempt<Aim>> {
  const changedLately = pageChanged();
  const target = elementFor(id);
  const surfaces = [target, ...labelsOf(target)].filter(isVisible);
  const [surface] = surfaces;
  if (target instanceof HTMLOptionElement && !surface)
    return { obstacle: { kind: 'unsuited', reason: 'is an option of a <select>: use browser_select_option' } };
  if (!surface) return { obstacle: { kind: 'hidden' } };
  const control =
    target instanceof HTMLLabelElement ? target.control : lineage(target).find(part => part.matches(CONTROL));
  if (options.press && (isDisabled(target) || (control && isDisabled(control))))
    return { obstacle: { kind: 'disabled' } };
  if (!staysAround(surface, options) && !(await isStill(surface, changedLately)))
    return { obstacle: { kind: 'moving' } };

  const inFrame = window !== top;
  let point = inFrame && options.attempt > 0 ? undefined : findPoint(target, surfaces);
  if (!point) {
    for (let turn = 0; !point && turn < ALIGNMENTS.length; turn++) {
      // A hidden input may be parked far from its label.
      scrollTo(
        surfaces[turn % 2 === 0 ? 0 : surfaces.length - 1] as Element,
        ALIGNMENTS[(turn + (inFrame ? options.attempt + 2 : 0)) % ALIGNMENTS.length] as ScrollLogicalPosition,
      );
      point = findPoint(target, surfaces);
    }
    // The browser routes input between frames by the last picture that it drew.
    if (inFrame || frames.length > 0) await nextFrame().then(nextFrame);
  }
  elementFor(id);
  if (!point) return { obstacle: obstacleAt(surface, pointsOf(surface).next().value as Point | undefined) };
  if (options.press) {
    const meaningChanged = watchMeaning(target);
    const hit = elementAt(point.x, point.y);
    const pressIsSeen = !hit?.matches('iframe, frame, embed, object, video, audio, :disabled, :disabled *');
    let pressed = false;
    arm(hit => reaches(target, hit) && (pressed || (pressed = !meaningChanged())), pressIsSeen);
  }
  return { ready: { ...point, element: describe(target) } };
}

/** Turns a point of a frame's viewport into one of ours. */
export function throughFrame(owner: Element, point: Point): Point {
  const rect = owner.getBoundingClientRect();
  const style = getComputedStyle(owner);
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = owner as HTMLElement;
  return {
    x:
      rect.left + (clientLeft + parseFloat(style.paddingLeft) + point.x) * (offsetWidth ? rect.width / offsetWidth : 1),
    y:
      rect.top + (clientTop + parseFloat(style.paddingTop) + point.y) * (offsetHeight ? rect.height / offsetHeight : 1),
  };
}

export function boxThroughFrame(ownerId: number, box: Box): Box {
  const owner = elementFor(ownerId);
  const start = throughFrame(owner, box);
  const end = throughFrame(owner, { x: box.x + box.width, y: box.y + box.height });
  return { ...start, width: end.x - start.x, height: end.y - start.y };
}

export async function aimThroughFrame(ownerId: number, inner: Point, options: AimOptions): Promise<Attempt<Point>> {
  const owner = elementFor(ownerId);
  if (!isVisible(owner)) return { obstacle: { kind: 'hidden' } };
  if (!(await isStill(owner, options.attempt > 0))) return { obstacle: { kind: 'moving' } };
  const point = throughFrame(owner, inner);
  if (elementAt(point.x, point.y) !== owner) return { obstacle: obstacleAt(owner, point) };
  if (options.press) arm(() => false); // a press that arrives here has missed the frame
  return { ready: point };
}
