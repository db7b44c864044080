import type { StateCreator } from 'zustand';
import type { Backend } from '../api/backend';
import { connectionSlice, type ConnectionSlice } from './connection';
import { downloadsSlice, type DownloadsSlice } from './downloads';
import { layoutSlice, type LayoutSlice } from './layout';
import { logSlice, type LogSlice } from './log';
import { selectionSlice, type SelectionSlice } from './selection';
import { sessionsSlice, type SessionsSlice } from './sessions';
import { signInSlice, type SignInSlice } from './signIn';

export type State = ConnectionSlice &
  DownloadsSlice &
  LayoutSlice &
  LogSlice &
  SelectionSlice &
  SessionsSlice &
  SignInSlice;

/** All that the slices know of the world outside. */
export interface Services {
  backend: Backend;
  readKey: () => string | null;
  writeKey: (key: string | null) => void;
}

type Tools = Parameters<StateCreator<State>>;
export type Slice<Own> = (set: Tools[0], get: Tools[1], services: Services) => Own;

/** How far a fetch has come. */
export type Load = { status: 'loading' | 'ready' } | { status: 'failed'; error: string };

export const createState =
  (services: Services): StateCreator<State> =>
  (set, get) => ({
    ...connectionSlice(set, get, services),
    ...downloadsSlice(set, get, services),
    ...layoutSlice(set, get, services),
    ...logSlice(set, get, services),
    ...selectionSlice(set, get, services),
    ...sessionsSlice(set, get, services),
    ...signInSlice(set, get, services),
  });
