// Runs in our isolated world in every frame. Rust calls these functions through crates/page/src/script.rs.
import { aim, aimThroughFrame, type Attempt, type Point, scrollTo, throughFrame } from './aim';
import { allRoots, isVisible, openRoot } from './dom';
import { isChecked, readyField, selectOptions, takesSeveralFiles, tookText } from './forms';
import { isDragging, verdict } from './guard';
import { describe, type Described, elementFor, idOf, pageChanged, readPage, Stale } from './identity';
import { finishAnimations, nextFrame } from './motion';
import { byOptionName, bySelector, byWords, extract } from './query';
import { nodesAt, snapshot } from './snapshot';

interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

const methods = {
  snapshot,
  aim,
  aimThroughFrame,
  verdict,
  isDragging,
  readyField,
  tookText,
  selectOptions,
  isChecked,
  bySelector,
  byWords,
  byOptionName,
  extract,
  finishAnimations,
  nodesAt,
  takesSeveralFiles,
  describe: (id: number): Described => describe(elementFor(id)),
  isVisible: (id: number): boolean => isVisible(elementFor(id)),
  cancelChooser: (input: Element): void => void input.dispatchEvent(new Event('cancel', { bubbles: true })),
  drawn: (): Promise<void> => nextFrame().then(nextFrame),

  viewport: (): Box & { pixelRatio: number } => ({
    x: scrollX,
    y: scrollY,
    width: innerWidth,
    height: innerHeight,
    pixelRatio: devicePixelRatio,
  }),

  boxOf(id: number): Attempt<Box> {
    const element = elementFor(id);
    if (!isVisible(element)) return { obstacle: { kind: 'hidden' } };
    scrollTo(element, 'nearest');
    const { x, y, width, height } = element.getBoundingClientRect();
    return { ready: { x, y, width, height } };
  },

  boxThroughFrame(ownerId: number, box: Box): Box {
    const owner = elementFor(ownerId);
    const start = throughFrame(owner, box);
    const end = throughFrame(owner, { x: box.x + box.width, y: box.y + box.height });
    return { ...start, width: end.x - start.x, height: end.y - start.y };
  },

  /** The id of the element that holds a child frame. */
  ownerId(owner: Element): number {
    if (pageChanged()) readPage();
    return idOf(owner);
  },

  /** Counts as Chromium's search for shadow roots does, which finds each root by its first element. */
  countShadowRoots: (): number => allRoots().filter(root => root !== document && root.firstElementChild).length,

  /** Takes shadow roots, or nodes from inside them. */
  openShadowRoots(...nodes: Node[]): void {
    for (const root of nodes.map(node => node.getRootNode())) if (root instanceof ShadowRoot) openRoot(root);
  },
};

type Answer = { value: unknown } | { stale: Described | null };

/** Answers in JSON text, which crosses the protocol several times faster than an object. */
async function call(method: keyof typeof methods, ...args: unknown[]): Promise<string> {
  let answer: Answer;
  try {
    answer = { value: (await (methods[method] as (...args: unknown[]) => unknown)(...args)) ?? null };
  } catch (error) {
    if (!(error instanceof Stale)) throw error;
    answer = { stale: error.successor ? describe(error.successor) : null };
  }
  return JSON.stringify(answer);
}

globalThis.onebrowser ??= { call, elementFor };
