// Follows moves within a document. Routers act on their events, which come a task or a round trip later.
import { listen, wrap } from './natives';
import { begin, drop, resume, type Work } from './work';

/** There may be no entry to go to, or no change of hash. */
const EVENT_PATIENCE_MS = 250;

export function followHistory(): void {
  let awaited: Work | undefined;
  const expect = (): void => {
    drop(awaited);
    awaited = begin('a move in the history', 'history', 0, EVENT_PATIENCE_MS);
  };
  const arrive = (): void => {
    if (awaited) resume(awaited);
    awaited = undefined;
  };
  let changesHash = false;
  if ('navigation' in window)
    listen(window.navigation, 'navigate', event => (changesHash = (event as NavigateEvent).hashChange));
  for (const name of ['back', 'forward', 'go']) {
    wrap(History.prototype, name, call => {
      expect();
      return call();
    });
  }
  listen(window, 'popstate', () => {
    arrive();
    if (changesHash) expect();
  });
  listen(window, 'hashchange', arrive);
}
