// Finds or starts the server, and follows its sessions over /rpc. The token stays in this process's memory.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import * as vscode from 'vscode';
import WebSocket from 'ws';
import type { Session } from '../../../web/playground/src/api/types';
import { ask, executable, settings } from './command';

export type { Session };
export type Variables = Record<string, string>;

interface Incoming {
  readonly id?: number;
  readonly method?: string;
  readonly result?: unknown;
  readonly error?: { message: string };
}

/** A test run opens and closes sessions faster than anyone reads. */
const REFRESH_MS = 150;
const LOOK_EVERY_MS = 1000;

export class Server implements vscode.Disposable {
  sessions: Session[] = [];
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #waiting = new Map<number, (answer: Incoming) => void>();
  #lastId = 0;
  #socket?: WebSocket;
  #owned?: ChildProcess;
  #discoveryFile?: string;
  #refresh?: NodeJS.Timeout;

  /** Resolves with the variables that put a process under it. */
  async start(): Promise<Variables> {
    if (settings().get('ownServer') && !this.#socket) await this.#startOwn();
    const variables = await ask<Variables>('run', '--ide', '--print-env');
    await this.#connect();
    return variables;
  }

  async call<Result>(method: string, params: object = {}): Promise<Result> {
    const [socket, id] = [this.#socket, ++this.#lastId];
    if (!socket) throw new Error('The onebrowser server is not running.');
    socket.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }));
    const { result, error } = await new Promise<Incoming>(resolve => this.#waiting.set(id, resolve));
    if (error) throw new Error(error.message);
    return result as Result;
  }

  dispose(): void {
    if (this.#discoveryFile) fs.unwatchFile(this.#discoveryFile);
    this.#socket?.removeAllListeners('close').terminate();
    this.#owned?.kill();
  }

  /** It exits at once if there is a server already. */
  async #startOwn(): Promise<void> {
    const child = spawn(executable(), ['serve', '--owned'], { cwd: homedir(), stdio: ['ignore', 'pipe', 'ignore'] });
    await new Promise(resolve => {
      child.stdout.once('data', () => resolve((this.#owned = child)));
      child.once('exit', resolve).once('error', resolve);
    });
  }

  async #connect(): Promise<void> {
    const { home } = await ask<{ home: string }>('status', '--json');
    const file = path.join(home, 'server.json');
    // Whoever starts the next server, we follow it.
    if (!this.#discoveryFile)
      fs.watchFile(file, { interval: LOOK_EVERY_MS }, ({ size }) => size > 0 && void this.#connect().catch(() => {}));
    this.#discoveryFile = file;
    const { url, token } = JSON.parse(fs.readFileSync(file, 'utf8')) as { url: string; token: string };
    const socket = new WebSocket(`${url}/rpc`, { headers: { authorization: `Bearer ${token}` } });
    await once(socket, 'open');
    if (this.#socket) return socket.close();
    socket.on('message', (data: Buffer) => this.#take(JSON.parse(data.toString()) as Incoming));
    socket.on('error', () => {}).on('close', () => this.#setSocket(undefined));
    this.#setSocket(socket);
  }

  #setSocket(socket: WebSocket | undefined): void {
    this.#socket = socket;
    for (const id of this.#waiting.keys()) this.#take({ id, error: { message: 'The onebrowser server has stopped.' } });
    void vscode.commands.executeCommand('setContext', 'onebrowser.connected', !!socket);
    this.#refreshSoon();
  }

  #take(message: Incoming): void {
    if (message.id === undefined)
      return /^(session|tab|lagged)\b/.test(message.method ?? '') ? this.#refreshSoon() : undefined;
    this.#waiting.get(message.id)?.(message);
    this.#waiting.delete(message.id);
  }

  #refreshSoon(): void {
    const refresh = async (): Promise<void> => {
      this.#refresh = undefined;
      this.sessions = await this.call<Session[]>('list').catch(() => []);
      this.#changed.fire();
    };
    if (!this.#refresh) this.#refresh = setTimeout(() => void refresh(), REFRESH_MS);
  }
}
