// Ties the store to the browser: the address, the theme, the stored key and the server's events.

import { connect, onNotification } from '../api/events';
import { onKeyChange } from '../api/key';
import { titleOf } from '../sessions/describe';
import { commands, useStore } from '../store';
import { selectedSession } from '../store/selection';
import type { State } from '../store/state';

/** Calls `react` now, and whenever the picked value changes. */
function follow<Value>(pick: (state: State) => Value, react: (value: Value) => void): void {
  useStore.subscribe((state, before) => pick(state) !== pick(before) && react(pick(state)));
  react(pick(useStore.getState()));
}

export const addressOf = (sessionId: string | undefined): string =>
  sessionId === undefined ? location.pathname : `#${new URLSearchParams({ session: sessionId })}`;

const showInAddress = (sessionId: string | undefined): void => history.replaceState(null, '', addressOf(sessionId));

async function readAddress(): Promise<void> {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [code, sessionId] = [fields.get('signin'), fields.get('session') ?? useStore.getState().selectedId];
  // A sign-in code leaves the address and the history at once.
  showInAddress(sessionId);
  if (code) await commands.signIn(code);
  commands.select(sessionId);
}

function followServer(): void {
  onNotification('connected', commands.connected);
  onNotification('disconnected', () => useStore.getState().access === 'signedIn' && commands.disconnected());
  onNotification('lagged', commands.catchUp);
  for (const name of ['session.opened', 'session.changed', 'session.closed'] as const) {
    onNotification(name, ({ session }) => commands.sessionPushed(session));
  }
  onNotification('session.removed', ({ id }) => commands.removalPushed(id));
  onNotification('action', ({ action }) => commands.actionPushed(action));

  onNotification('download', ({ sessionId }) => commands.downloadPushed(sessionId));

  let socket: ReturnType<typeof connect> | undefined;
  follow(
    state => state.access,
    access => {
      socket?.close();
      socket = access === 'signedIn' ? connect() : undefined;
    },
  );
}

export function start(): void {
  follow(
    state => state.layout.theme,
    theme => (document.documentElement.dataset.theme = theme),
  );
  follow(
    state => state.access === 'signedIn' && selectedSession(state),
    session => (document.title = session ? `${titleOf(session)} · onebrowser` : 'onebrowser'),
  );
  onKeyChange(commands.noticeKey);
  addEventListener('hashchange', () => void readAddress());
  void readAddress().then(() => {
    follow(state => state.selectedId, showInAddress);
    followServer();
  });
}
