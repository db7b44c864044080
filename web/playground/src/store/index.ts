import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import { backend } from '../api/backend';
import { readKey, writeKey } from '../api/key';
import { createState, type State } from './state';

export const useStore = create<State>()(
  persist(createState({ backend, readKey, writeKey }), {
    name: 'onebrowser.layout',
    partialize: ({ layout }) => ({ layout }),
  }),
);

/** The slices' functions, which never change and so need no subscription. */
export const commands = useStore.getState() as {
  [Name in keyof State as State[Name] extends (...args: never[]) => unknown ? Name : never]: State[Name];
};
