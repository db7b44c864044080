import type { Download } from '../api/types';
import { messageOf } from '../lib/errors';
import type { Load, Slice } from './state';

export interface DownloadsSlice {
  /** Of the selected session. */
  downloads: Download[];
  downloadsLoad: Load;
  loadDownloads: () => Promise<void>;
  downloadPushed: (sessionId: string) => void;
}

export const downloadsSlice: Slice<DownloadsSlice> = (set, get, { backend }) => {
  let latest = 0;
  return {
    downloads: [],
    downloadsLoad: { status: 'loading' },

    downloadPushed(sessionId) {
      if (sessionId === get().selectedId) void get().loadDownloads();
    },

    async loadDownloads() {
      const [turn, { selectedId }] = [++latest, get()];
      if (selectedId === undefined) return;
      try {
        const downloads = await backend.downloads(selectedId);
        if (turn === latest) set({ downloads, downloadsLoad: { status: 'ready' } });
      } catch (error) {
        if (turn === latest) set({ downloadsLoad: { status: 'failed', error: messageOf(error) } });
      }
    },
  };
};
