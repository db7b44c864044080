// Playwright's launches of Chromium.
import type { ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { EditorServer } from './editor';
import { reportingPipe } from './progress';
import type { Run } from './run';
import { type Call, connect, isServerUp, type Spawn, StandIn } from './stand-in';

export type { Spawn };

const PINNED = /[\\/]chromium(_headless_shell)?-\d+[\\/]chrome-/;
const PROFILE = '--user-data-dir=';
const TEMPORARY_PROFILE = 'playwright_chromiumdev_profile-';
/** Launches that differ in one of these get browsers of their own. */
const TELLING_VARIABLE =
  /^(HOME|TZ|LANG|LANGUAGE|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|\w+_PROXY|(LC|LD|DYLD|FONTCONFIG|SSL|NSS|CHROME|GTK|GDK)_\w+|XDG_\w+_(HOME|DIRS?))$/i;

function substituteFor(run: Run, executable: string): string | null {
  const pinned = PINNED.exec(executable);
  return pinned && !fs.existsSync(executable) ? (pinned[1] ? run.headless : run.full) : null;
}

/** Playwright would ask for a download before it even tries to launch. */
export function excuseMissingBrowsers(run: Run): void {
  const { accessSync } = fs;
  fs.accessSync = (file, mode): void => {
    if (typeof file !== 'string' || !substituteFor(run, file)) accessSync(file, mode);
  };
}

export function isChromium({ command, args, options }: Call): boolean {
  const isPlaywrights =
    PINNED.test(command) || args.some(arg => arg === '--disable-field-trial-config' || arg.includes(TEMPORARY_PROFILE));
  return isPlaywrights && Array.isArray(options.stdio) && options.stdio.length === 5;
}

function whyNotShared(args: string[]): string | undefined {
  if (args.some(arg => arg.startsWith('--remote-debugging-port'))) return 'it opens a debugging port';
  if (!args.includes('--remote-debugging-pipe')) return 'it leaves out Playwright’s default arguments';
  if (!args.includes('--no-startup-window')) return 'it is a persistent context, with a profile of its own';
  return undefined;
}

export function launchBrowser(
  run: Run,
  { command, args, options }: Call,
  spawn: Spawn,
  editor?: EditorServer,
): ChildProcess {
  const substitute = substituteFor(run, command);
  const unshared = whyNotShared(args) ?? (isServerUp(run) ? undefined : 'the server did not start');
  if (unshared) {
    // The windows of the inspector and of UI mode are no test's.
    const isTool = args.some(arg => arg.startsWith('--app='));
    // On its own it would be signed out, and would go around the profile's proxy.
    if (!isTool && run.ticket.options.profile)
      throw new Error(`This browser cannot use --profile, because ${unshared}.`);
    if (!isTool) connect(run, { unshared }).end().resume();
    return spawn(substitute ?? command, args, options);
  }
  const variables = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
  const isTelling = ([name, value]: [string, unknown]): boolean =>
    TELLING_VARIABLE.test(name) || value !== process.env[name];
  const namesRelativeFile = (arg: string): boolean => {
    const value = arg.split('=')[1];
    return !!value && !path.isAbsolute(value) && fs.existsSync(value);
  };
  const browser = {
    executable: substitute ?? (command.includes(path.sep) ? path.resolve(command) : command),
    isSubstitute: substitute !== null,
    switches: args.filter(arg => !arg.startsWith(PROFILE)),
    variables: Object.fromEntries(variables.filter(isTelling)),
    otherVariables: Object.fromEntries(variables),
    folder: args.some(namesRelativeFile) ? process.cwd() : null,
    worker: process.env.TEST_WORKER_INDEX ?? null,
  };
  if (editor) return editor.launch(browser, spawn);
  const standIn = new StandIn(run, { browser }, spawn);
  return standIn.asBrowser(reportingPipe(standIn.socket));
}
