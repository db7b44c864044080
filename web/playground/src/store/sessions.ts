import { hasEnded, type NewSession, type Session } from '../api/types';
import { messageOf } from '../lib/errors';
import type { Load, Slice } from './state';

/** By id. `null` removes the session. */
export type SessionChanges = Map<string, Session | null>;
type Sessions = ReadonlyMap<string, Session>;

export interface SessionsSlice {
  sessions: Sessions;
  sessionsLoad: Load;
  loadSessions: () => Promise<void>;
  applySessions: (changes: SessionChanges) => void;
  createSession: (wanted: NewSession) => Promise<void>;
  extendSession: (id: string) => Promise<void>;
  terminateSession: (id: string) => Promise<void>;
  /** Forgets a stopped session, with its log and recording. */
  deleteSession: (id: string) => Promise<void>;
}

export const isRunningTest = (session: Session): boolean =>
  session.phase === 'running' && !session.test?.error && !hasEnded(session);

export type Group = 'open' | 'failed' | 'stopped' | 'testing';

function groupOf(session: Session): Group {
  if (hasEnded(session)) return 'stopped';
  if (session.test?.error) return 'failed';
  return isRunningTest(session) ? 'testing' : 'open';
}

/** Newest first. */
export function groupSessions(sessions: Sessions): Record<Group, Session[]> {
  const groups: Record<Group, Session[]> = { open: [], failed: [], stopped: [], testing: [] };
  const sorted = [...sessions.values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
  for (const session of sorted) groups[groupOf(session)].push(session);
  return groups;
}

/** The same map if nothing changes, so that nothing renders. */
function withChanges(sessions: Sessions, changes: SessionChanges): Sessions {
  let changed: Map<string, Session> | undefined;
  for (const [id, session] of changes) {
    const known = sessions.get(id);
    // A reply and an event can cross, but a session never starts again.
    if (session && !(known && hasEnded(known) && !hasEnded(session))) (changed ??= new Map(sessions)).set(id, session);
    else if (!session && known) (changed ??= new Map(sessions)).delete(id);
  }
  return changed ?? sessions;
}

export const sessionsSlice: Slice<SessionsSlice> = (set, get, { backend }) => {
  /** What was pushed since the latest fetch began, which its reply may lack. */
  let sinceFetch: SessionChanges | undefined;

  return {
    sessions: new Map(),
    sessionsLoad: { status: 'loading' },

    async loadSessions() {
      const pushed: SessionChanges = (sinceFetch = new Map<string, Session | null>());
      try {
        const fetched = new Map((await backend.sessions()).map(session => [session.id, session]));
        if (pushed !== sinceFetch) return;
        set({ sessions: withChanges(fetched, pushed), sessionsLoad: { status: 'ready' } });
        get().selectIfNone();
      } catch (error) {
        if (pushed === sinceFetch) set({ sessionsLoad: { status: 'failed', error: messageOf(error) } });
      } finally {
        if (pushed === sinceFetch) sinceFetch = undefined;
      }
    },

    applySessions(changes) {
      changes.forEach((session, id) => sinceFetch?.set(id, session));
      const sessions = withChanges(get().sessions, changes);
      if (sessions === get().sessions) return;
      set({ sessions });
      get().selectIfNone();
    },

    async createSession(wanted) {
      const session = await backend.create(wanted);
      get().applySessions(new Map([[session.id, session]]));
      get().select(session.id);
    },

    async extendSession(id) {
      get().applySessions(new Map([[id, await backend.extend(id)]]));
    },

    async terminateSession(id) {
      await backend.stop(id, false);
    },

    async deleteSession(id) {
      await backend.stop(id, true);
      if (get().selectedId === id) get().select(undefined);
      get().applySessions(new Map([[id, null]]));
    },
  };
};
