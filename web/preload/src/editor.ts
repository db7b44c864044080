// Inside `playwright run-server`, which an editor starts for Pick Locator, recording and Show Browser.
//
// That one process serves the editor's controller and test workers alike. So it is given one browser at a time: the
// workspace's own pages while the controller picks or records, and a test's browser from when a worker connects. It
// launches a new one whenever it has none, so taking a browser away is how we change over.
import type { ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { overhear } from './overhear';
import { DEBUGGING, RELAY_HEADER, RELAYED, type WebSocket } from './relay';
import type { Run } from './run';
import { connect, type Spawn, StandIn } from './stand-in';

/** Matches `RecorderMode` in crates/page/src/recorder.rs. */
type Mode = 'off' | 'picking' | 'recording';

/** A message to or from the controller. */
interface Message {
  readonly id?: number;
  readonly method?: string;
  readonly params?: { mode?: string; paused?: boolean };
}

/** An idle recorder still loads into each new page, which would slow the agents. */
const IDLE_MS = 10_000;
/** Each puts a recorder into every page, even to switch it off. */
const RECORDER_COMMANDS = ['setRecorderMode', 'highlight', 'hideHighlight'];

function modeOf({ params }: Message): Mode {
  if (params?.mode === 'recording') return 'recording';
  return params?.mode === 'none' || params?.mode === 'standby' ? 'off' : 'picking';
}

const isControllers = (request: IncomingMessage): boolean => !!request.url?.includes('debug-controller');

export class EditorServer {
  readonly #run: Run;
  readonly #browsers = new Map<StandIn, 'editor' | 'test'>();
  #mode: Mode = 'off';
  #hasRecorder = false;
  #workers = 0;
  /** The latest `Report` of a worker. */
  #report?: { test: { error: string | null } | null };
  #isDebugged = false;
  #isPaused = false;
  #isChangingOver = false;
  /** Starts the recorder that was asked for while a test ran. */
  #postponed?: () => Promise<void>;
  #idleTimer?: NodeJS.Timeout;
  #queue = Promise.resolve();

  constructor(run: Run) {
    this.#run = run;
    overhear((_, name, [first, second], deliver) => {
      if (name === 'upgrade' && second instanceof EventEmitter && !isControllers(first as IncomingMessage)) {
        this.#inTurn(() => this.#admitWorker(second as Socket, deliver));
        return true;
      }
      if (name === 'headers' && Array.isArray(first)) first.push(`${RELAY_HEADER}: 1`);
      if (name === 'connection' && second instanceof EventEmitter) {
        if (isControllers(second as IncomingMessage)) this.#overhearController(first as WebSocket);
        else this.#overhearWorker(first as WebSocket);
      }
      return false;
    });
  }

  /** `browser` is what a test's launch would ask for. */
  launch(browser: { switches: string[] }, spawn: Spawn): ChildProcess {
    const headless =
      browser.switches.some(arg => arg.startsWith('--headless')) ||
      !/^(|0|false|no|off)$/i.test(process.env.ONEBROWSER_HEADLESS ?? '');
    const editor = { mode: this.#mode, headless, variables: process.env };
    const isForTest = this.#workers > 0;
    const standIn = new StandIn(this.#run, isForTest ? { browser } : { editor }, spawn);
    this.#browsers.set(standIn, isForTest ? 'test' : 'editor');
    standIn.once('close', () => this.#browsers.delete(standIn));
    this.#tellProgress();
    return standIn.asBrowser(standIn.socket);
  }

  #inTurn(step: () => Promise<void> | void): void {
    this.#queue = this.#queue.then(step).catch(error => console.error(error));
  }

  #tell(message: string): void {
    for (const { socket } of this.#browsers.keys()) if (socket.writable) socket.write(`${message}\0`);
  }

  #tellProgress(): void {
    if (!this.#report) return;
    const params = { ...this.#report, paused: this.#isPaused, ended: this.#workers === 0 };
    this.#tell(JSON.stringify({ method: 'Onebrowser.report', params }));
  }

  #has(role: 'editor' | 'test'): boolean {
    return [...this.#browsers.values()].includes(role);
  }

  async #dropBrowsers(): Promise<void> {
    const closed = [...this.#browsers.keys()].map(standIn => (standIn.socket.end(), once(standIn, 'close')));
    await Promise.all(closed);
    await nextTurn();
    [this.#mode, this.#hasRecorder, this.#report] = ['off', false, undefined];
  }

  /** The editor would end this process if it heard that no page is left. */
  async #changeOver(): Promise<void> {
    this.#isChangingOver = true;
    await this.#dropBrowsers();
    this.#isChangingOver = false;
  }

  /** Playwright reuses the page that is there, which must not have a recorder in it or be a failed test's. */
  async #admitWorker(socket: Socket, admit: () => void): Promise<void> {
    const isInTheWay = this.#hasRecorder || this.#report?.test?.error;
    if (this.#workers === 0 && isInTheWay) await this.#changeOver();
    if (socket.destroyed) return;
    this.#workers++;
    socket.once('close', () => {
      this.#workers--;
      this.#isDebugged = this.#isPaused = false;
      this.#tellProgress();
      this.#inTurn(() => this.#startPostponed());
    });
    admit();
  }

  #overhearWorker(socket: WebSocket): void {
    const emit = socket.emit.bind(socket);
    socket.emit = (name, ...args: unknown[]): boolean => {
      const [data] = args;
      if (name !== 'message' || !Buffer.isBuffer(data) || data.toString('utf8', 0, RELAYED.length) !== RELAYED)
        return emit(name, ...args);
      const { method, params } = JSON.parse(data.toString()) as { method: string; params: never };
      if (method === DEBUGGING) this.#isDebugged = true;
      else if (method !== 'Onebrowser.report') this.#tell(data.toString());
      else {
        this.#report = params;
        this.#tellProgress();
      }
      return true;
    };
  }

  #overhearController(socket: WebSocket): void {
    const [emit, send] = [socket.emit.bind(socket), socket.send.bind(socket)];
    socket.emit = (name, ...args: unknown[]): boolean => {
      if (name !== 'message') return emit(name, ...args);
      const acknowledge = (id?: number): void => send(JSON.stringify({ id }));
      const message = JSON.parse(String(args[0])) as Message;
      this.#inTurn(() => this.#takeCommand(message, () => emit(name, ...args), acknowledge));
      return true;
    };
    socket.send = (data, ...rest): void => {
      const message = JSON.parse(data) as Message;
      if (message.method === 'setModeRequested') {
        this.#mode = modeOf(message);
        this.#tell(JSON.stringify({ method: 'Onebrowser.recorder', params: { mode: this.#mode } }));
        this.#leaveWhenIdle();
      } else if (message.method === 'paused') {
        this.#isPaused = !!message.params?.paused;
        this.#tellProgress();
      }
      if (message.method !== 'stateChanged' || !this.#isChangingOver) send(data, ...rest);
    };
  }

  async #takeCommand(message: Message, deliver: () => void, acknowledge: (id?: number) => void): Promise<void> {
    this.#leaveWhenIdle();
    if (message.method === 'resetForReuse' && this.#has('editor')) await this.#changeOver();
    if (!RECORDER_COMMANDS.includes(message.method ?? '')) return deliver();
    const setsMode = message.method === 'setRecorderMode';
    if (setsMode) this.#postponed = undefined;
    if (!setsMode || modeOf(message) === 'off') {
      this.#hasRecorder ||= message.method === 'highlight' && !this.#isTestRunning();
      return this.#hasRecorder ? deliver() : acknowledge(message.id);
    }
    const wasTestRunning = this.#isTestRunning();
    this.#postponed = async () => {
      const stays = this.#workers > 0 || (this.#has('test') && (wasTestRunning || (await this.#showsNewerPage())));
      if (!stays) await this.#changeOver();
      [this.#mode, this.#hasRecorder] = [modeOf(message), true];
      deliver();
    };
    if (wasTestRunning) acknowledge(message.id);
    await this.#startPostponed();
  }

  #isTestRunning(): boolean {
    return this.#workers > 0 && !this.#isDebugged && !this.#isPaused;
  }

  async #startPostponed(): Promise<void> {
    if (this.#isTestRunning()) return;
    const start = this.#postponed;
    this.#postponed = undefined;
    await start?.();
  }

  async #showsNewerPage(): Promise<boolean> {
    return (await text(connect(this.#run, { showsNewerPage: null })).catch(() => '')).startsWith('true');
  }

  #leaveWhenIdle(): void {
    clearTimeout(this.#idleTimer);
    const leave = async (): Promise<void> => {
      if (this.#mode === 'off' && this.#has('editor')) await this.#dropBrowsers();
    };
    this.#idleTimer = setTimeout(() => this.#inTurn(leave), IDLE_MS).unref();
  }
}
