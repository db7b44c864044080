// Takes the place of `WebSocket` in the live view's bundle. The extension holds the real one, beside the server.
import type { Message } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: Message): void };

const extension = acquireVsCodeApi();
const [CONNECTING, OPEN, CLOSED] = [0, 1, 3];
let lastId = 0;

class RelayedSocket extends EventTarget {
  readyState = CONNECTING;
  readonly #id = ++lastId;
  readonly #closed = new AbortController();

  constructor() {
    super();
    addEventListener('message', ({ data }: MessageEvent<Message>) => this.#take(data), { signal: this.#closed.signal });
    extension.postMessage({ id: this.#id, type: 'open' });
  }

  send(data: string | ArrayBuffer): void {
    extension.postMessage({ id: this.#id, type: 'message', data });
  }

  close(): void {
    extension.postMessage({ id: this.#id, type: 'close' });
  }

  #take(message: Message): void {
    if (message.id !== this.#id) return;
    if (message.type === 'message') return void this.dispatchEvent(new MessageEvent('message', { data: message.data }));
    this.readyState = message.type === 'open' ? OPEN : CLOSED;
    if (message.type === 'close') this.#closed.abort();
    this.dispatchEvent(message.type === 'open' ? new Event('open') : new CloseEvent('close'));
  }
}

export { RelayedSocket as WebSocket };
