// With Show Browser, a test worker drives the browser of the editor's `run-server`. Its reports take the same way.
import type { EventEmitter } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { overhear } from './overhear';
import { reportingPipe } from './progress';

/** How editor.ts says that it takes our messages out, before Playwright sees them. */
export const RELAY_HEADER = 'x-onebrowser-relay';
export const RELAYED = '{"method":"Onebrowser.';
export const DEBUGGING = 'Onebrowser.debugging';

/** The part of the `ws` package's class that we use. */
export interface WebSocket extends EventEmitter {
  send(data: string, ...rest: unknown[]): void;
  close(...reason: unknown[]): void;
}

function relayOver(socket: WebSocket): void {
  const [send, close] = [socket.send.bind(socket), socket.close.bind(socket)];
  const onlyOurs = {
    writableCorked: 1,
    on: socket.on.bind(socket),
    write: (text: string): void => (text.startsWith(RELAYED) ? send(text.slice(0, -1)) : undefined),
  };
  const pipe = reportingPipe(onlyOurs as unknown as Socket);
  if (process.env.PWDEBUG) send(JSON.stringify({ method: DEBUGGING }));
  socket.send = (...all): void => {
    pipe.write('\0');
    send(...all);
  };
  socket.close = (...all): void => {
    pipe.write('\0');
    close(...all);
  };
}

export function relayReports(): void {
  overhear((source, name, [response]) => {
    if (name === 'upgrade' && 'send' in source && (response as IncomingMessage).headers[RELAY_HEADER])
      source.once('open', () => relayOver(source as WebSocket));
  });
}
