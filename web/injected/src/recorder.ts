// Lets an agent act in a document that Playwright's recorder is in. It runs in the page's world, as the recorder does.
//
// The recorder of Playwright 1.53 keeps each event from the page, and has Playwright repeat it. Later ones only watch.

import { RECORDER_OVERLAY } from './driver/overlay';

type Binding = (action: object) => Promise<void>;

/** What the recorder puts on the window. */
interface Host {
  __pw_recorderState?: () => Promise<{ mode: string }>;
  __pw_recorderRecordAction: Binding;
  __pw_recorderPerformAction: Binding;
  __pw_refreshOverlay?: () => void;
  [COMPANION]?: Companion;
}

const COMPANION = Symbol.for('onebrowser.recorder');
const EVENTS = 'keydown keyup input click auxclick contextmenu pointerdown pointerup mousedown mouseup'.split(' ');
const STOPPERS = ['preventDefault', 'stopPropagation', 'stopImmediatePropagation'];
const ARRIVAL_PATIENCE_MS = 3000;
/** The recorder waits 200 ms for a second click. */
const REPEAT_DELAY_MS = 220;
/** The recorder asks for its mode each second. */
const POLL_MS = 1100;
const OFF = { mode: 'none', language: 'javascript', testIdAttributeName: 'data-testid', overlay: { offsetX: 0 } };

const host = window as unknown as Host;
const sleep = (ms: number): Promise<void> => new Promise(resolve => setTimeout(resolve, ms));
const overlays = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>(`:root > ${RECORDER_OVERLAY}`)];

/** Changes a method of one event for one of the recorder's functions. The page's own calls work as ever. */
function forRecorder(event: Event, method: string, caller: string, replacement: () => unknown): void {
  const original = (Reflect.get(event, method) as () => unknown).bind(event);
  Reflect.set(event, method, () => (new Error().stack?.includes(caller) ? replacement() : original()));
}

/** Sees each event before the recorder does. */
class Companion {
  agentActs = false;
  /** What is typed is a secret, and must not reach the test file. */
  concealing = false;
  readonly gone = new AbortController();
  /** A frame that never gets a recorder is waited for only once. */
  readonly arrival = this.#arrive();
  /** By selector. A later key in one would record its whole value. */
  readonly #secretFields = new Set<unknown>();
  #record?: Binding;
  #lastRecorded?: Event;
  #repeats: Promise<unknown> = Promise.resolve();
  /** The recorder may have kept it, to repeat it. */
  #click?: Event;
  /** An event that goes to the page whatever the recorder wants, and so needs no repeating. */
  #escorted?: Event;

  async #arrive(): Promise<void> {
    for (let waited = 0; !host.__pw_refreshOverlay && waited < ARRIVAL_PATIENCE_MS; waited += 20) await sleep(20);
  }

  join(): void {
    if (this.#record) return;
    const { __pw_recorderRecordAction: record, __pw_recorderPerformAction: perform } = host;
    host.__pw_recorderRecordAction = this.#record = action => {
      this.#lastRecorded = this.#escorted;
      if (this.concealing && 'selector' in action) this.#secretFields.add(action.selector);
      const isSecret = 'text' in action && 'selector' in action && this.#secretFields.has(action.selector);
      return record(isSecret ? { ...action, text: 'SECRET' } : action);
    };
    host.__pw_recorderPerformAction = async action => {
      if (this.#escorted?.eventPhase) return void this.#record?.(action);
      // After a failure, as when a dialog stays open for long, the recorder would record no more.
      await (this.#repeats = perform(action).catch(() => {}));
    };
    const options = { capture: true, signal: this.gone.signal };
    for (const type of EVENTS) addEventListener(type, event => this.agentActs && this.#take(event), options);
    refocus();
  }

  #take(event: Event): void {
    if (event instanceof MouseEvent && event.button === 2) {
      // It would open the recorder's own menu. The recorder leaves a <select> alone.
      forRecorder(event, 'composedPath', 'deepEventTarget', () => [document.createElement('select')]);
    } else if (event instanceof MouseEvent && (event.type !== 'click' || event.detail > 0)) {
      if (event.type === 'click') this.#click = event;
    } else {
      this.#escorted = event;
      const makeUp = (): void => queueMicrotask(() => this.#recordLooseKey(event));
      for (const method of STOPPERS) forRecorder(event, method, 'consumeEvent', makeUp);
    }
  }

  /** The recorder drops a key that is pressed while nothing has the focus. */
  #recordLooseKey(event: Event): void {
    const isMissed = event.type === 'keydown' && event.target === document.body && this.#lastRecorded !== event;
    if (!isMissed || !(event instanceof KeyboardEvent)) return;
    const held = [event.altKey, event.ctrlKey, event.metaKey, event.shiftKey];
    const modifiers = held.reduce((bits, isHeld, at) => bits | (Number(isHeld) << at), 0);
    void this.#record?.({ name: 'press', selector: 'body', key: event.key, modifiers, signals: [] });
  }

  async repeated(): Promise<void> {
    if (this.#click?.defaultPrevented) await sleep(REPEAT_DELAY_MS);
    await this.#repeats;
    this.#click = undefined;
  }
}

/** The recorder of 1.53 records typing only where it has seen the focus arrive. The page hears none of this. */
function refocus(): void {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement) || !focused.matches('input, textarea, select, button, a, [contenteditable]'))
    return;
  const quiet = new AbortController();
  const options = { capture: true, signal: quiet.signal };
  const stop = (event: Event): void => event.stopImmediatePropagation();
  for (const type of ['blur', 'focusout', 'focusin']) addEventListener(type, stop, options);
  document.addEventListener('focus', stop, options);
  focused.blur();
  focused.focus({ preventScroll: true });
  quiet.abort();
}

/** The mode, once the recorder has arrived and has heard of it too. */
async function ready(): Promise<[Companion, string | undefined]> {
  const companion = (host[COMPANION] ??= new Companion());
  await companion.arrival;
  return [companion, host.__pw_refreshOverlay && (await host.__pw_recorderState?.())?.mode];
}

export async function begin(): Promise<void> {
  const [companion, mode] = await ready();
  // Its toolbar lies over the page.
  for (const overlay of overlays()) overlay.inert = true;
  if (mode !== 'recording') return;
  companion.join();
  companion.agentActs = true;
}

export function conceal(): void {
  if (host[COMPANION]) host[COMPANION].concealing = true;
}

/** Resolves once the page has had the agent's input. */
export const delivered = (): Promise<void> | undefined => host[COMPANION]?.repeated();

export function end(): void {
  for (const overlay of overlays()) overlay.inert = false;
  if (host[COMPANION]) Object.assign(host[COMPANION], { agentActs: false, concealing: false });
}

/** By itself, the recorder takes a navigation within 5 s of a click or a key for that one's outcome. */
export async function navigated(url: string): Promise<void> {
  const [, mode] = await ready();
  const { href } = Object.assign(new URL(url), { username: '', password: '' });
  if (mode === 'recording') await host.__pw_recorderRecordAction({ name: 'navigate', url: href, signals: [] });
}

/** A recorder whose editor has gone stays in its last mode, and may swallow every click. */
export async function dismiss(): Promise<void> {
  host[COMPANION]?.gone.abort();
  delete host[COMPANION];
  const poll = host.__pw_refreshOverlay;
  if (!poll) return;
  delete host.__pw_refreshOverlay;
  const answered = Promise.resolve(OFF);
  host.__pw_recorderState = () => answered;
  poll();
  for (const overlay of overlays()) overlay.style.display = 'none';
  // Its next poll is its last. Until then, the bindings of another editor would bring it back.
  host.__pw_recorderState = () => new Promise(() => {});
  await sleep(0).then(() => sleep(POLL_MS));
}
