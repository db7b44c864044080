import type { Slice } from './state';

/** What is remembered between visits. */
export interface Layout {
  theme: 'system' | 'light' | 'dark';
  showsSessions: boolean;
  showsPanel: boolean;
  panelTab: 'chat' | 'log';
}

export type OpenDialog =
  { name: 'newSession' | 'profiles' | 'downloads' } | { name: 'end' | 'export'; sessionId: string };

export interface LayoutSlice {
  layout: Layout;
  dialog?: OpenDialog;
  arrange: (layout: Partial<Layout>) => void;
  openDialog: (dialog: OpenDialog) => void;
  closeDialog: () => void;
}

export const layoutSlice: Slice<LayoutSlice> = (set, get) => ({
  layout: { theme: 'system', showsSessions: true, showsPanel: true, panelTab: 'log' },
  arrange: layout => set({ layout: { ...get().layout, ...layout } }),
  openDialog: dialog => set({ dialog }),
  closeDialog: () => set({ dialog: undefined }),
});
