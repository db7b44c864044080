// `onebrowser run` has Node load this first. It catches Playwright as it starts Chromium, and hands it a pipe to the
// shared one instead. That needs no part of Playwright's own API, so it serves every version and language.
import childProcess, { type ChildProcess, type SpawnOptions } from 'node:child_process';
import { holdApp, isWebServer } from './app';
import { excuseMissingBrowsers, isChromium, launchBrowser, type Spawn } from './browser';
import { EditorServer } from './editor';
import { relayReports } from './relay';
import { type Run, VARIABLE } from './run';
import { isServerUp } from './stand-in';

const handover = process.env[VARIABLE];
if (handover) {
  const run = JSON.parse(handover) as Run;
  const spawn = childProcess.spawn as Spawn;
  const editor = run.ide && process.argv[2] === 'run-server' ? new EditorServer(run) : undefined;
  if (run.ide && process.send && process.argv[1]?.includes('playwright')) relayReports();
  const ours: Spawn = (...all): ChildProcess => {
    const [command, args, options] = all as [string, unknown, SpawnOptions | undefined];
    if (!Array.isArray(args) || !options) return spawn(...all);
    const call = { command, args: args.map(String), options };
    if (isChromium(call)) return launchBrowser(run, call, spawn, editor);
    return run.hold && isWebServer(call) && isServerUp(run) ? holdApp(run, call, spawn) : spawn(...all);
  };
  childProcess.spawn = ours as typeof childProcess.spawn;
  excuseMissingBrowsers(run);
}
