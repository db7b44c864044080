import type { ReactNode } from 'react';
import { EmptyState } from '../ui';

export function LiveView({ url }: { url: string }): ReactNode {
  return <EmptyState title="Live view">{url}</EmptyState>;
}
