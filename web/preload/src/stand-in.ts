// What Playwright gets in place of a process that the server runs.
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import net from 'node:net';
import { PassThrough } from 'node:stream';
import type { Run } from './run';

export type Spawn = (command: string, args: string[], options: SpawnOptions) => ChildProcess;

export interface Call {
  readonly command: string;
  readonly args: string[];
  readonly options: SpawnOptions;
}

/** Sends what `Hello` in crates/server/src/runs/listener.rs reads. */
export function connect(run: Run, wish: object): net.Socket {
  const socket = net.connect(run.socket).on('error', () => {});
  socket.write(`${JSON.stringify({ ticket: run.ticket, ...wish })}\0`);
  return socket;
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

  asChild(): ChildProcess {
    return this as unknown as ChildProcess;
  }
}
