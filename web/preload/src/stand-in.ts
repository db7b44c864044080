// What Playwright gets in place of a process that the server runs.
import { type ChildProcess, spawnSync, type SpawnOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import net from 'node:net';
import { PassThrough } from 'node:stream';
import type { Run } from './run';

const FAILURE = '{"launchFailed":';

export type Spawn = (command: string, args: string[], options: SpawnOptions) => ChildProcess;

export interface Call {
  readonly command: string;
  readonly args: string[];
  readonly options: SpawnOptions;
}

/** Sends what `Hello` in crates/server/src/runs/listener.rs reads. */
export function connect(run: Run, wish: object): net.Socket {
  const socket = net.connect(run.socket).on('error', () => {});
  socket.write(`${JSON.stringify({ ticket: run.ticket, folder: process.cwd(), ...wish })}\0`);
  return socket;
}

/** Starts it again if an editor has outlasted it. */
export function isServerUp(run: Run): boolean {
  return (
    !run.ide ||
    spawnSync(run.binary, ['run', '--ide', '--print-env'], { stdio: 'ignore', windowsHide: true }).status === 0
  );
}

/** Playwright kills processes by their id, so a real, idle one stands behind this. It and the socket end together. */
export class StandIn extends EventEmitter {
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  readonly stdio: unknown[] = [null, this.stdout, this.stderr];
  readonly socket: net.Socket;
  readonly pid: number | undefined;
  readonly kill: ChildProcess['kill'];
  exitCode: number | null = null;

  constructor(run: Run, wish: object, spawn: Spawn) {
    super();
    const idle = spawn(run.binary, ['idle'], {
      detached: true,
      windowsHide: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.pid = idle.pid;
    this.kill = idle.kill.bind(idle);
    this.socket = connect(run, wish);
    this.socket.on('error', error => this.stderr.write(`The onebrowser server is out of reach: ${error.message}\n`));
    this.socket.on('close', () => idle.stdin?.destroy());
    idle.on('error', error => this.emit('error', error));
    idle.on('close', (code, signal) => {
      this.socket.destroy();
      for (const name of ['exit', 'close']) this.emit(name, this.exitCode ?? code, signal);
    });
  }

  /** `commands` is what Playwright writes to. */
  asBrowser(commands: object): ChildProcess {
    // Not `on`, which would start the flow before Playwright listens.
    this.socket.prependOnceListener('data', (first: Buffer) => {
      if (!first.toString('utf8', 0, FAILURE.length).startsWith(FAILURE)) return;
      this.exitCode = 1;
      const { launchFailed } = JSON.parse(first.toString().split('\0', 1).join()) as { launchFailed: string };
      this.stderr.write(`${launchFailed}\n`);
    });
    this.stdio.push(commands, this.socket);
    return this.asChild();
  }

  asChild(): ChildProcess {
    return this as unknown as ChildProcess;
  }
}
