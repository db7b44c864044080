// Passes on what the server pushes, in batches: a burst of events costs one render.

import type { Action, Session } from '../api/types';
import { isRunningTest, type SessionChanges } from './sessions';
import type { Slice } from './state';

export const BATCH_MS = 50;
/** Most tests pass sooner than this, and would only flicker through the list. */
export const TEST_HELD_BACK_MS = 1000;

export interface ConnectionSlice {
  connection: 'connecting' | 'open' | 'lost';
  connected: () => void;
  disconnected: () => void;
  /** Fetches everything again, since events were missed. */
  catchUp: () => void;
  sessionPushed: (session: Session) => void;
  removalPushed: (id: string) => void;
  actionPushed: (action: Action) => void;
}

export const connectionSlice: Slice<ConnectionSlice> = (set, get) => {
  let sessions: SessionChanges = new Map();
  let actions: Action[] = [];
  let timer: ReturnType<typeof setTimeout> | undefined;
  const heldBack = new Map<string, Session>();

  function flush(): void {
    const batch = { sessions, actions };
    [sessions, actions, timer] = [new Map<string, Session | null>(), [], undefined];
    get().applySessions(batch.sessions);
    get().applyActions(batch.actions);
  }

  function queue(id: string, session: Session | null): void {
    heldBack.delete(id);
    sessions.set(id, session);
    timer ??= setTimeout(flush, BATCH_MS);
  }

  function holdBack(session: Session): void {
    const { id } = session;
    if (!heldBack.has(id)) setTimeout(() => heldBack.has(id) && queue(id, heldBack.get(id)!), TEST_HELD_BACK_MS);
    heldBack.set(id, session);
  }

  return {
    connection: 'connecting',

    connected() {
      set({ connection: 'open' });
      get().catchUp();
    },

    disconnected() {
      set({ connection: 'lost' });
      // A WebSocket does not say why it was refused. This finds out whether we are still signed in.
      void get().loadSessions();
    },

    catchUp() {
      // What still waits is older than what will be fetched, and its sequel may be among the missed events.
      heldBack.clear();
      flush();
      void get().loadSessions();
      void get().loadLog();
      void get().loadDownloads();
    },

    sessionPushed(session) {
      const isListed = get().sessions.has(session.id) || sessions.has(session.id);
      const isPassingThrough = session.kind === 'test' && (isRunningTest(session) || !!session.stopReason);
      if (isPassingThrough && !isListed) holdBack(session);
      else queue(session.id, session);
    },

    removalPushed: id => queue(id, null),

    actionPushed(action) {
      if (action.sessionId !== get().selectedId) return;
      actions.push(action);
      timer ??= setTimeout(flush, BATCH_MS);
    },
  };
};
