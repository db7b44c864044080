// Follows messages. One that answers the action's own is caused by it; any other is the page's own business.
import { listen, onCreate, slot, wrap } from './natives';
import { begin, drop, HORIZON_MS, lookAgain, resume, type Work } from './work';

/** A port that was handed to another thread never reports back. */
const PORT_PATIENCE_MS = 50;
/** Many messages to a server get no answer. */
const SOCKET_PATIENCE_MS = 250;

const expected = slot<Work | undefined>();
const otherEnd = slot<MessagePort>();

function receiveFrom(source: EventTarget): void {
  const receive = (): void => {
    const work = expected.read(source);
    expected.write(source, undefined);
    resume(work);
  };
  listen(source, 'message', receive);
  listen(source, 'error', receive);
}

function expectAt(source: unknown, label: string, patience: number): void {
  const work = begin(label, label, 0, patience);
  if (!work.action) return;
  drop(expected.read(source));
  expected.write(source, work);
}

export function followMessages(): void {
  // A wrapper around the window's own postMessage would change each message's `source`.
  listen(window, 'message', lookAgain);
  onCreate<MessageChannel>('MessageChannel', ({ port1, port2 }) => {
    otherEnd.write(port1, port2);
    otherEnd.write(port2, port1);
    receiveFrom(port1);
    receiveFrom(port2);
  });
  for (const name of ['Worker', 'BroadcastChannel']) onCreate(name, receiveFrom);
  for (const name of ['WebSocket', 'EventSource']) {
    onCreate<EventTarget>(name, source => {
      receiveFrom(source);
      expectAt(source, `a ${name}`, SOCKET_PATIENCE_MS);
    });
  }

  wrap(MessagePort.prototype, 'postMessage', (call, port) => {
    const receiver = otherEnd.read(port);
    if (receiver) expectAt(receiver, 'a task', PORT_PATIENCE_MS);
    return call();
  });
  wrap(Worker.prototype, 'postMessage', (call, worker) => {
    call();
    expectAt(worker, 'a worker', HORIZON_MS);
  });
  wrap(WebSocket.prototype, 'send', (call, socket) => {
    call();
    expectAt(socket, 'a WebSocket', SOCKET_PATIENCE_MS);
  });
}
