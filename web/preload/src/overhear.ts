// Playwright bundles its libraries, so their events are the one thing of theirs that we can reach.
import { EventEmitter } from 'node:events';

/** Returns true if it will call `deliver` itself. */
type Listener = (source: EventEmitter, name: string | symbol, args: unknown[], deliver: () => void) => boolean | void;

/** Hears every event of every emitter in this process, before their own listeners do. */
export function overhear(listener: Listener): void {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is applied to its receiver below
  const { emit } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (this: EventEmitter, name: string | symbol, ...args: unknown[]): boolean {
    const deliver = (): boolean => emit.call(this, name, ...args);
    return listener(this, name, args, deliver) === true || deliver();
  };
}
