import type { ReactNode } from 'react';
import type { Session } from '../api/types';
import { EmptyState } from '../ui';

export function ChatTab({ session }: { session: Session }): ReactNode {
  return <EmptyState title="Chat">{session.id}</EmptyState>;
}
