// Runs in our isolated world in every frame. Rust calls these functions through crates/page/src/script.rs.
import { aim, aimThroughFrame, type Attempt, type Box, boxThroughFrame, scrollTo } from './aim';
import { conceal, contents, credentialField, fillCredential } from './credentials';
import { allRoots, isVisible, lineage, openRoot } from './dom';
import { fileMethods } from './files';
import { frameIsOpen, isChecked, readyField, takesSeveralFiles, untaken } from './forms';
import { isDragging, verdict } from './guard';
import { describe, type Described, describeWithItem, elementFor, idOf, pageChanged, readPage, Stale } from './identity';
import { locate } from './locate';
import { finishAnimations, nextFrame } from './motion';
import { isListOpen, optionToClick, selectOptions } from './options';
import { personMethods } from './person';
import { bySelector, byWords, extract } from './query';
import { newSecrets } from './secrets';
import { nodesAt, snapshot } from './snapshot';

const methods = {
  ...personMethods,
  ...fileMethods,
  snapshot,
  aim,
  aimThroughFrame,
  verdict,
  isDragging,
  readyField,
  untaken,
  frameIsOpen,
  selectOptions,
  isChecked,
  bySelector,
  byWords,
  isListOpen,
  optionToClick,
  extract,
  locate,
  finishAnimations,
  nodesAt,
  takesSeveralFiles,
  boxThroughFrame,
  credentialField,
  fillCredential,
  conceal,
  contents,
  describe: (id: number): Described => describe(elementFor(id)),
  isVisible: (id: number): boolean => isVisible(elementFor(id)),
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
    let { left, top, right, bottom } = element.getBoundingClientRect();
    // Outside a box that scrolls or clips it, the picture would show other things.
    for (const around of lineage(element).slice(1)) {
      const isClip = !around.matches('html, body') && getComputedStyle(around).overflow !== 'visible';
      const clip = around.getBoundingClientRect();
      if (!isClip || clip.right <= left || clip.left >= right || clip.bottom <= top || clip.top >= bottom) continue;
      [left, top] = [Math.max(left, clip.left), Math.max(top, clip.top)];
      [right, bottom] = [Math.min(right, clip.right), Math.min(bottom, clip.bottom)];
    }
    return { ready: { x: left, y: top, width: right - left, height: bottom - top } };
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
    answer = { stale: error.successor ? describeWithItem(error.successor) : null };
  }
  // A password that a person is still typing would be reported once for each of its letters.
  return JSON.stringify({ answer, secrets: method in personMethods ? [] : newSecrets() });
}

globalThis.onebrowser ??= { call, elementFor };
