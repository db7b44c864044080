import type { ReactNode } from 'react';
import { cn } from '../ui';
import type { Size } from './messages';

/** Fills a pane, and centres in it the largest box of the page's shape. */
export function Fitted({ size, children }: { size?: Size; children: ReactNode }): ReactNode {
  const ratio = size ? size.width / size.height : 1;
  return (
    <div className={cn('absolute inset-2 grid place-items-center [container-type:size]', !size && 'invisible')}>
      <div
        className="relative bg-white shadow-sm ring-1 ring-line"
        style={{ width: `min(100cqw, 100cqh * ${ratio})`, height: `min(100cqh, 100cqw / ${ratio})` }}
      >
        {children}
      </div>
    </div>
  );
}
