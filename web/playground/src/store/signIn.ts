import { messageOf } from '../lib/errors';
import type { Slice } from './state';

export interface SignInSlice {
  access: 'signingIn' | 'signedIn' | 'signedOut';
  /** Why the last sign-in link was refused. */
  signInError?: string;
  signIn: (code: string) => Promise<void>;
  signOut: () => Promise<void>;
  /** Follows the stored key, which a 401 or another tab may have changed. */
  noticeKey: () => void;
}

export const signInSlice: Slice<SignInSlice> = (set, get, { backend, readKey, writeKey }) => ({
  access: readKey() ? 'signedIn' : 'signedOut',

  async signIn(code) {
    if (!readKey()) set({ access: 'signingIn' });
    try {
      writeKey(await backend.signIn(code));
      set({ signInError: undefined });
    } catch (error) {
      // Opening a spent link again does no harm to someone who is signed in.
      if (!readKey()) set({ signInError: messageOf(error) });
    }
    get().noticeKey();
  },

  async signOut() {
    // With the server away the key stays valid, but nobody holds it any more.
    await backend.signOut().catch(() => {});
    writeKey(null);
    get().noticeKey();
  },

  noticeKey: () => set({ access: readKey() ? 'signedIn' : 'signedOut' }),
});
