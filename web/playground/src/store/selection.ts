import type { Session } from '../api/types';
import { groupSessions } from './sessions';
import type { Slice, State } from './state';

export interface SelectionSlice {
  selectedId?: string;
  /** The moment for the replay to go to. Each request is a new object, so the same moment can be asked for twice. */
  seekTo?: { at: string };
  select: (id: string | undefined) => void;
  /** Shows the newest session that is worth a look, unless one has been chosen. */
  selectIfNone: () => void;
  seek: (at: string) => void;
}

export const selectedSession = ({ sessions, selectedId }: State): Session | undefined =>
  selectedId === undefined ? undefined : sessions.get(selectedId);

export const selectionSlice: Slice<SelectionSlice> = (set, get) => ({
  select(id) {
    if (id === get().selectedId) return;
    set({ selectedId: id, seekTo: undefined, downloads: [] });
    get().clearLog();
    void get().loadLog();
    void get().loadDownloads();
  },

  selectIfNone() {
    if (get().selectedId !== undefined) return;
    const { open, failed } = groupSessions(get().sessions);
    // One that is starting vanishes again if its first page does not load.
    get().select([...open, ...failed].find(session => session.status !== 'starting')?.id);
  },

  seek: at => set({ seekTo: { at } }),
});
