import type { ReactNode } from 'react';
import type { Session } from '../api/types';
import { EmptyState } from '../ui';

export function Replay({ session, seekTo }: { session: Session; seekTo?: { at: string } }): ReactNode {
  return <EmptyState title="Replay">{seekTo?.at ?? session.id}</EmptyState>;
}
