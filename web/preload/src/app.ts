// For `run --hold`: the server runs the config's webServer, so that it can outlast the run.
import type { ChildProcess } from 'node:child_process';
import path from 'node:path';
import readline from 'node:readline';
import { type Run, VARIABLE } from './run';
import { type Call, type Spawn, StandIn } from './stand-in';

/** Matches `News` in crates/server/src/runs/app.rs. */
type News = { stdout: string } | { stderr: string } | { exit: number };

/** Playwright's runner sets these two variables for it. */
export function isWebServer({ options }: Call): boolean {
  const isMarked = options.env?.BROWSER !== undefined && options.env.DEBUG_COLORS !== undefined;
  return isMarked && options.shell === true && options.detached !== undefined && !process.env.TEST_WORKER_INDEX;
}

export function holdApp(run: Run, { command, options }: Call, spawn: Spawn): ChildProcess {
  const variables = { ...options.env, [VARIABLE]: undefined };
  const standIn = new StandIn(
    run,
    { app: { command, variables, folder: path.resolve(String(options.cwd ?? '')) } },
    spawn,
  );
  const lines = readline.createInterface(standIn.socket).on('error', () => {});
  lines.on('line', line => {
    const news = JSON.parse(line) as News;
    if ('exit' in news) standIn.exitCode = news.exit;
    else if ('stdout' in news) standIn.stdout.write(news.stdout, 'base64');
    else standIn.stderr.write(news.stderr, 'base64');
  });
  return standIn.asChild();
}
