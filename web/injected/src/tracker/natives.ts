// The tracker runs in the page's own world. It keeps the built-ins from before the page could replace them, and
// otherwise uses syntax alone: no array methods, iterators or collections.

export const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
export const NativePromise = Promise;
export const NativeProxy = Proxy;
export const startTimer = setTimeout.bind(window);
export const nextFrame = requestAnimationFrame.bind(window);
export const now = performance.now.bind(performance);

/* eslint-disable @typescript-eslint/unbound-method -- each is applied to its own receiver below */
const { then } = Promise.prototype;
const { addEventListener } = EventTarget.prototype;
const { toString } = Function.prototype;
const { get, set } = WeakMap.prototype;
/* eslint-enable */

const DIGITS_IN_A_TIME = 13;
const LONGEST_COMPARED = 2000;

export type Callback = (...args: unknown[]) => unknown;

export function listen(target: unknown, type: string, listener: (event: Event) => void): void {
  apply(addEventListener, target, [type, listener, true]);
}

export function chain(promise: unknown, resolved: (value: unknown) => unknown, rejected: Callback): unknown {
  return apply(then, promise, [resolved, rejected]);
}

export function sourceOf(callback: Callback): string {
  return apply(toString, callback, []);
}

/** The text without its long numbers, such as the timestamps that defeat caches. */
export function withoutTimes(text: string): string {
  let kept = '';
  let digits = '';
  for (let at = 0; at <= text.length && at < LONGEST_COMPARED; at++) {
    const character = text[at] ?? '';
    if (character >= '0' && character <= '9') digits += character;
    else {
      kept += (digits.length < DIGITS_IN_A_TIME ? digits : '') + character;
      digits = '';
    }
  }
  return kept;
}

export interface Slot<Value> {
  read(owner: unknown): Value | undefined;
  write(owner: unknown, value: Value): void;
}

/** A value kept beside an object, out of the page's sight. */
export function slot<Value>(): Slot<Value> {
  const values = new WeakMap<object, Value>();
  return {
    read: owner => apply(get, values, [owner]) as Value | undefined,
    write: (owner, value) => void apply(set, values, [owner, value]),
  };
}

/** Wraps a method in a proxy, which keeps its name, length and native source text. */
export function wrap(
  owner: object,
  name: string,
  around: (call: () => unknown, self: unknown, args: unknown[]) => unknown,
): void {
  const methods = owner as Record<string, Callback | undefined>;
  const original = methods[name];
  if (!original) return;
  const handler = {
    __proto__: null,
    apply: (_: Callback, self: unknown, args: unknown[]): unknown =>
      around(() => apply(original, self, args), self, args),
  };
  methods[name] = new NativeProxy(original, handler);
}

/** Calls `created` with each instance of a global class, before the page has it. */
export function onCreate<Instance>(name: string, created: (instance: Instance) => void): void {
  type Class = new (...args: unknown[]) => object;
  const classes = window as unknown as Record<string, Class | undefined>;
  const original = classes[name];
  if (!original) return;
  const handler = {
    __proto__: null,
    construct(_: Class, args: unknown[], subclass: Class): object {
      const instance = construct<unknown[], object>(original, args, subclass);
      created(instance as Instance);
      return instance;
    },
  };
  const wrapped = new NativeProxy(original, handler);
  classes[name] = wrapped;
  defineProperty(original.prototype as object, 'constructor', { value: wrapped });
}
