import { Tooltip } from 'radix-ui';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { Toaster } from './toast';

/** Renders a page, inside what the components of this folder need. */
export function mount(page: ReactNode): void {
  createRoot(document.getElementById('root')!).render(
    <Tooltip.Provider delayDuration={400} disableHoverableContent>
      {page}
      <Toaster />
    </Tooltip.Provider>,
  );
}
