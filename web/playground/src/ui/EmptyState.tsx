import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { tones, type Tone } from './Badge';
import { cn } from './cn';
import { Spinner } from './Spinner';

interface EmptyStateProps {
  /** Without one it shows a spinner. */
  icon?: LucideIcon;
  tone?: Tone;
  title: string;
  action?: ReactNode;
  className?: string;
  children?: ReactNode;
}

/** Fills a pane that has nothing to show yet, or no longer. */
export function EmptyState(props: EmptyStateProps): ReactNode {
  const { icon: Icon, tone = 'neutral', title, action, className, children } = props;
  return (
    <div
      role={tone === 'danger' ? 'alert' : 'status'}
      className={cn('flex size-full min-h-0 flex-1 flex-col items-center justify-center p-6 text-center', className)}
    >
      <div className={cn('mb-3 grid size-10 shrink-0 place-items-center rounded-xl', tones[tone])}>
        {Icon ? <Icon aria-hidden className="size-5" /> : <Spinner className="size-5" />}
      </div>
      <p className="font-semibold text-fg">{title}</p>
      {children && <div className="mt-1 max-w-sm wrap-anywhere text-muted">{children}</div>}
      {action && <div className="mt-4 flex gap-2">{action}</div>}
    </div>
  );
}
