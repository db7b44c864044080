// Tells the server which test is running and whether it has failed, in line with that test's own commands.
import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import { overhear } from './overhear';
import { type Step, watchSteps } from './steps';

const LONGEST_ERROR = 4000;

/** The part of Playwright's public `TestInfo` that we read. */
interface TestInfo {
  readonly testId: string;
  readonly titlePath: string[];
  readonly file: string;
  readonly line: number;
  readonly retry: number;
  readonly project: { name: string };
  readonly status?: string;
  readonly expectedStatus: string;
  readonly errors: { stack?: string; message?: string; value?: string }[];
}

/** Matches `Report` in crates/proxy/src/tenancy.rs. */
interface Report {
  readonly test: object | null;
  readonly paused: boolean;
}

let runner: { currentTestInfo(): TestInfo | null } | undefined;
/** It stays after the test has ended, as the worker closes its browser only then. */
let latest: TestInfo | undefined;
let paused = false;
const reporters = new Set<() => void>();
/** Tells the browser that was last sent a command. */
let tellStep: ((step: Step) => void) | undefined;

/** The module behind `test.info()`, if this is a test worker. */
function findRunner(): typeof runner {
  const loaded = Object.keys(require.cache).filter(file =>
    /[\\/]playwright[\\/]lib[\\/](common[\\/])?globals\.js$/.test(file),
  );
  return loaded.map(file => require.cache[file]?.exports as typeof runner).find(module => module?.currentTestInfo?.());
}

let isWatching = false;

function watchWorker(): void {
  if (isWatching) return;
  isWatching = true;
  if (runner) watchSteps(step => tellStep?.(step));
  overhear((source: EventEmitter & { isPaused?(): boolean }, name) => {
    if (name !== 'pausedstatechanged' || !source.isPaused) return;
    paused = source.isPaused();
    for (const report of reporters) report();
  });
}

function describe(info: TestInfo): object {
  const hasFailed = info.status !== info.expectedStatus && (info.status === 'failed' || info.status === 'timedOut');
  const errors = info.errors.map(error => error.stack ?? error.message ?? error.value).join('\n\n');
  return {
    id: info.testId,
    title: info.titlePath.slice(1).join(' › '),
    file: info.file,
    line: info.line,
    project: info.project.name,
    retry: info.retry,
    error: hasFailed ? stripVTControlCharacters(errors).slice(0, LONGEST_ERROR) : null,
  };
}

/** What Playwright writes its commands to. */
export function reportingPipe(socket: Socket): { write(text: string): void } {
  const write = (text: string): void => {
    // One system call for all the commands of a tick.
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(text);
  };
  const tell = (what: string, params: object): void =>
    write(`${JSON.stringify({ method: `Onebrowser.${what}`, params })}\0`);
  let reported: unknown[] = [];
  const report = (): void => {
    latest = runner?.currentTestInfo() ?? latest;
    const state = [latest, latest?.status, latest?.errors.length, paused];
    if (state.every((part, at) => part === reported[at])) return;
    reported = state;
    const params: Report = { test: latest ? describe(latest) : null, paused };
    tell('report', params);
  };
  const tellOwnStep = (step: Step): void => tell('step', step);
  runner ??= findRunner();
  watchWorker();
  reporters.add(report);
  socket.on('close', () => reporters.delete(report));

  let isBetweenMessages = true;
  return Object.assign(new EventEmitter(), {
    write(text: string): void {
      tellStep = tellOwnStep;
      if (isBetweenMessages) report();
      write(text);
      isBetweenMessages = text.endsWith('\0');
    },
  });
}
