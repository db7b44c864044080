// Follows requests, and the other built-ins that answer with a promise or an event.
import { chain, listen, slot, withoutTimes, wrap } from './natives';
import { begin, drop, HORIZON_MS, resume, type Work } from './work';

/** A stream may never end, so each read is given only a moment. */
const STREAM_PATIENCE_MS = 250;

/** Methods whose promises settle soon, by their class. */
const BRIEF_PROMISES = {
  Cache: 'add addAll delete keys match put',
  CacheStorage: 'delete has keys match open',
  Clipboard: 'readText writeText',
  CookieStore: 'delete get getAll set',
  HTMLImageElement: 'decode',
  LockManager: 'request',
  Permissions: 'query',
  Scheduler: 'postTask yield',
  SubtleCrypto: 'decrypt deriveBits deriveKey digest encrypt importKey sign verify',
};

const NativeRequest = Request;

function followPromise(
  owner: object | undefined,
  name: string,
  track: (args: unknown[], self: unknown) => Work | undefined,
  resolved?: (value: unknown) => void,
): void {
  if (!owner) return;
  wrap(owner, name, (call, self, args) => {
    const promise = call();
    const work = track(args, self);
    return chain(
      promise,
      value => {
        resume(work);
        resolved?.(value);
        return value;
      },
      error => {
        resume(work);
        throw error;
      },
    );
  });
}

let uploads = 0;

/** Requests that differ in their bodies are a job, and those that differ only in a timestamp are a poll. */
function request(url: string, body?: unknown): Work {
  const content = typeof body === 'string' ? body : body ? ++uploads : '';
  return begin(`a request to ${url}`, withoutTimes(`${url} ${content}`));
}

function trackFetch(args: unknown[]): Work | undefined {
  const input = args[0];
  const isBeacon = (args[1] as RequestInit | null | undefined)?.keepalive;
  try {
    // A beacon is rarely awaited, but some apps save with one.
    if (isBeacon) return begin('a beacon', 'beacon', 0, STREAM_PATIENCE_MS);
    return request(
      input instanceof NativeRequest ? input.url : `${input as string}`,
      (args[1] as RequestInit | null | undefined)?.body,
    );
  } catch {
    return undefined; // fetch rejects a URL that has no text, too
  }
}

function followXhr(): void {
  const urls = slot<string>();
  const sent = slot<Work>();
  const { DONE } = XMLHttpRequest;
  wrap(XMLHttpRequest.prototype, 'open', (call, xhr, args) => {
    const result = call();
    drop(sent.read(xhr));
    if (urls.read(xhr) === undefined) {
      const finished = (): void => resume(sent.read(xhr));
      listen(xhr, 'readystatechange', () => (xhr as XMLHttpRequest).readyState === DONE && finished());
      listen(xhr, 'loadend', () => (xhr as XMLHttpRequest).readyState === 0 && finished());
    }
    urls.write(xhr, `${args[1] as string}`);
    return result;
  });
  wrap(XMLHttpRequest.prototype, 'send', (call, xhr, args) => {
    const result = call();
    if ((xhr as XMLHttpRequest).readyState !== DONE) sent.write(xhr, request(urls.read(xhr) ?? '', args[0]));
    return result;
  });
}

function followEvents(owner: object, name: string, label: string, first: string, second: string): void {
  wrap(owner, name, (call, self) => {
    const source = call() ?? self;
    const work = begin(label, label, 0, HORIZON_MS);
    listen(source, first, () => resume(work));
    listen(source, second, () => resume(work));
    return source === self ? undefined : source;
  });
}

export function followRequests(): void {
  followPromise(window, 'fetch', trackFetch);
  followXhr();
  for (const reader of ['json', 'text', 'arrayBuffer', 'blob', 'bytes', 'formData']) {
    followPromise(Response.prototype, reader, (_, response) => request((response as Response).url));
  }
  followPromise(ReadableStreamDefaultReader.prototype, 'read', () =>
    begin('a stream', 'stream', 0, STREAM_PATIENCE_MS),
  );

  const briefly = (label: string) => (): Work => begin(label, label, 0, HORIZON_MS);
  for (const reader of ['text', 'arrayBuffer']) followPromise(Blob.prototype, reader, briefly('a file'));
  for (const reader of ['readAsText', 'readAsDataURL', 'readAsArrayBuffer']) {
    followEvents(FileReader.prototype, reader, 'a file', 'load', 'error');
  }
  followEvents(IDBFactory.prototype, 'open', 'IndexedDB', 'success', 'error');
  followEvents(IDBDatabase.prototype, 'transaction', 'IndexedDB', 'complete', 'abort');

  const optional = window as unknown as Record<string, { prototype: object } | undefined>;
  for (const [owner, names] of Object.entries(BRIEF_PROMISES)) {
    for (const name of names.split(' ')) followPromise(optional[owner]?.prototype, name, briefly(owner));
  }
  wrap(Document.prototype, 'startViewTransition', call => {
    const transition = call() as ViewTransition;
    const work = briefly('a view transition')();
    const done = (): void => resume(work);
    chain(transition.updateCallbackDone, done, done);
    return transition;
  });
}
