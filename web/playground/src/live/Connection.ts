// One viewer's stream, and all that it has been told.

import ReconnectingWebSocket from 'partysocket/ws';
import { createStore } from 'zustand';
import { toast } from '../ui';
import { copyText } from './clipboard';
import type { Errand, Highlight, Input, Look, Menu, Picked, Size, Update, View } from './messages';
import { LARGEST_TEXT_BYTES, LARGEST_UPLOAD_MB } from './messages';
import { Painter } from './Painter';

const TRIES_BEFORE_FAILING = 3;
const HEADER_BYTES = 8;

export interface LiveState {
  status: 'connecting' | 'live' | 'reconnecting' | 'failed' | 'ended';
  endReason?: string;
  view?: View;
  /** Of the picture on the canvas. */
  size?: Size;
  cursor?: string;
  highlight?: Highlight;
  menu?: Menu;
  isPicking?: boolean;
  picked?: Picked;
}

export class Connection {
  readonly store = createStore<LiveState>(() => ({ status: 'connecting' }));
  readonly painter = new Painter();
  readonly #socket: ReconnectingWebSocket;

  constructor(url: string) {
    const { origin, pathname } = new URL(url);
    // Input that could not be sent must not arrive later, on a page that has changed.
    const options = {
      startClosed: true,
      maxEnqueuedMessages: 0,
      minReconnectionDelay: 250,
      maxReconnectionDelay: 2000,
    };
    this.#socket = new ReconnectingWebSocket(`${origin.replace('http', 'ws')}${pathname}/stream`, [], options);
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onopen = () => this.#resume();
    this.#socket.onclose = () => this.#noteLoss();
    this.#socket.onmessage = ({ data }) =>
      data instanceof ArrayBuffer ? this.#draw(data) : this.#apply(JSON.parse(data as string) as Update);
  }

  /** Returns the function that closes it. */
  open(): () => void {
    const tellVisibility = (): void => this.look({ type: 'visible', visible: !document.hidden });
    document.addEventListener('visibilitychange', tellVisibility);
    this.retry();
    return () => {
      document.removeEventListener('visibilitychange', tellVisibility);
      this.#socket.close();
    };
  }

  retry(): void {
    this.store.setState({ status: 'connecting' });
    this.#socket.reconnect();
  }

  get mayAct(): boolean {
    const { status, view } = this.store.getState();
    return status === 'live' && !view?.barrier;
  }

  setPicking(isPicking: boolean): void {
    this.store.setState({ isPicking, picked: undefined });
  }

  look(look: Look): void {
    this.#socket.send(JSON.stringify({ look }));
  }

  do(errand: Errand): void {
    if (this.mayAct) this.#socket.send(JSON.stringify({ do: errand }));
  }

  input(input: Input): void {
    if (!this.mayAct) return;
    if ('text' in input && input.text.length > LARGEST_TEXT_BYTES) toast.error('That is more than 1 MB of text.');
    else this.#socket.send(JSON.stringify({ input }));
  }

  async upload(files: File[]): Promise<void> {
    if (files.reduce((sum, { size }) => sum + size, 0) > LARGEST_UPLOAD_MB << 20)
      throw new Error(`The files may hold ${LARGEST_UPLOAD_MB} MB together.`);
    const input: Input = { type: 'upload', files: files.map(({ name, size }) => ({ name, size })) };
    // Read here, as a file that cannot be read would close the socket.
    this.#socket.send(await new Blob([JSON.stringify({ input }), '\n', ...files]).arrayBuffer());
  }

  #resume(): void {
    const { view } = this.store.getState();
    if (view && !view.following) this.look({ type: 'show', tab: view.tab });
    if (document.hidden) this.look({ type: 'visible', visible: false });
  }

  #noteLoss(): void {
    const { status, view } = this.store.getState();
    if (status === 'ended') return;
    if (view) this.store.setState({ status: 'reconnecting', menu: undefined });
    else if (this.#socket.retryCount >= TRIES_BEFORE_FAILING) this.store.setState({ status: 'failed' });
  }

  #draw(data: ArrayBuffer): void {
    const header = new DataView(data);
    const [width, height] = [header.getFloat32(0, true), header.getFloat32(4, true)];
    void this.painter.paint(new Blob([new Uint8Array(data, HEADER_BYTES)])).then(isShown => {
      this.look({ type: 'drawn' });
      const { size } = this.store.getState();
      if (isShown && (size?.width !== width || size.height !== height))
        this.store.setState({ size: { width, height } });
    });
  }

  #apply(update: Update): void {
    switch (update.type) {
      case 'view': {
        const { view } = this.store.getState();
        const hasMoved = view?.tab !== update.tab || view.url !== update.url;
        return this.store.setState({
          status: 'live',
          view: update,
          ...(hasMoved && { menu: undefined, highlight: undefined }),
        });
      }
      case 'highlight':
        return this.store.setState({ highlight: update });
      case 'menu':
        return this.store.setState({ menu: update });
      case 'picked':
        return this.store.setState({ picked: update });
      case 'cursor':
        return this.store.setState({ cursor: update.cursor });
      case 'copied':
        return void copyText(update.text).catch(() => toast.error('This browser did not allow the copy.'));
      case 'refused':
        return toast.error(update.message);
      case 'ended':
        this.store.setState({ status: 'ended', endReason: update.reason });
        return this.#socket.close();
    }
  }
}
