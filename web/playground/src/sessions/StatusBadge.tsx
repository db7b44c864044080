import type { ReactNode } from 'react';
import type { Session } from '../api/types';
import { Badge } from '../ui';
import { statusOf } from './describe';

export function StatusBadge({ session }: { session: Session }): ReactNode {
  const [label, tone] = statusOf(session);
  return (
    <Badge tone={tone} className="gap-1.5">
      <span className="size-1.5 rounded-full bg-current" />
      {label}
    </Badge>
  );
}
