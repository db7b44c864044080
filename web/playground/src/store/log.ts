// The action log of the selected session.

import type { Action } from '../api/types';
import { messageOf } from '../lib/errors';
import type { Load, Slice } from './state';

export const PAGE_SIZE = 1000;
/** As many as the server keeps. */
export const MOST_ACTIONS = 20_000;

/** An empty string lets everything through. */
export interface LogFilter {
  type: string;
  actor: string;
}

export interface LogSlice {
  /** Oldest first. */
  actions: Action[];
  logLoad: Load;
  logFilter: LogFilter;
  expandedActions: ReadonlySet<string>;
  clearLog: () => void;
  loadLog: () => Promise<void>;
  applyActions: (pushed: Action[]) => void;
  filterLog: (filter: Partial<LogFilter>) => void;
  toggleAction: (id: string) => void;
}

export const isUnderWay = (action: Action): boolean => action.status === 'pending' || action.status === 'running';

export const filterActions = (actions: Action[], { type, actor }: LogFilter): Action[] =>
  actions.filter(action => (!type || action.type === type) && (!actor || action.actor === actor));

export const logSlice: Slice<LogSlice> = (set, get, { backend }) => {
  /** In the order in which they began. */
  let byId = new Map<string, Action>();
  /** What was pushed since the latest fetch began, which its reply may lack. */
  let sinceFetch: Action[] | undefined;

  function merge(actions: Action[]): Action[] {
    for (const action of actions) {
      if (!isUnderWay(action) || isUnderWay(byId.get(action.id) ?? action)) byId.set(action.id, action);
    }
    for (const id of byId.keys()) {
      if (byId.size <= MOST_ACTIONS) break;
      byId.delete(id);
    }
    return [...byId.values()];
  }

  async function fetchAll(id: string, isWanted: () => boolean): Promise<Action[]> {
    const { actions, total } = await backend.actions(id, 0, PAGE_SIZE);
    if (total <= PAGE_SIZE) return actions;
    // From the end: a full log drops its oldest meanwhile, so these pages can overlap but leave no gap.
    const pages: Action[][] = [];
    for (let page = Math.ceil(total / PAGE_SIZE) - 1; page >= 0 && isWanted(); page--) {
      pages.unshift((await backend.actions(id, page * PAGE_SIZE, PAGE_SIZE)).actions);
    }
    return pages.flat();
  }

  const empty = {
    actions: [],
    logLoad: { status: 'loading' },
    logFilter: { type: '', actor: '' },
    expandedActions: new Set<string>(),
  } satisfies Partial<LogSlice>;

  return {
    ...empty,

    clearLog() {
      [byId, sinceFetch] = [new Map<string, Action>(), undefined];
      set(empty);
    },

    async loadLog() {
      const { selectedId } = get();
      if (selectedId === undefined) return;
      const pushed: Action[] = (sinceFetch = []);
      const isLatest = (): boolean => pushed === sinceFetch;
      try {
        const fetched = await fetchAll(selectedId, isLatest);
        if (!isLatest()) return;
        byId = new Map();
        set({ actions: merge([...fetched, ...pushed]), logLoad: { status: 'ready' } });
      } catch (error) {
        if (isLatest()) set({ logLoad: { status: 'failed', error: messageOf(error) } });
      } finally {
        if (isLatest()) sinceFetch = undefined;
      }
    },

    applyActions(pushed) {
      const own = pushed.filter(action => action.sessionId === get().selectedId);
      if (own.length === 0) return;
      own.forEach(action => sinceFetch?.push(action));
      set({ actions: merge(own) });
    },

    filterLog: filter => set({ logFilter: { ...get().logFilter, ...filter } }),

    toggleAction(id) {
      const expandedActions = new Set(get().expandedActions);
      if (!expandedActions.delete(id)) expandedActions.add(id);
      set({ expandedActions });
    },
  };
};
