import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { tones, type Tone } from './Badge';
import { cn } from './cn';

interface BannerProps {
  tone: Tone;
  icon: LucideIcon;
  action?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A strip with a message, which screen readers announce. */
export function Banner({ tone, icon: Icon, action, className, children }: BannerProps): ReactNode {
  return (
    <div className={cn('flex min-h-10 shrink-0 items-center gap-2.5 px-3 py-1.5', tones[tone], className)}>
      <Icon aria-hidden />
      <div role={tone === 'danger' ? 'alert' : 'status'} className="min-w-0 flex-1 wrap-anywhere">
        {children}
      </div>
      {action}
    </div>
  );
}
