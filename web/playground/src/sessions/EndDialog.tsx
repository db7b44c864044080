import { useState, type ReactNode } from 'react';
import { hasEnded } from '../api/types';
import { commands, useStore } from '../store';
import { ConfirmDialog, toast, type Openable } from '../ui';
import { titleOf } from './describe';

export function EndDialog({ sessionId, ...dialog }: Openable & { sessionId: string }): ReactNode {
  // As it was when asked: if it stops meanwhile, Terminate must not turn into Delete.
  const [session] = useState(() => useStore.getState().sessions.get(sessionId));
  if (!session) return null;
  const name = <bdi className="font-medium text-fg">{titleOf(session).slice(0, 100)}</bdi>;
  return hasEnded(session) ? (
    <ConfirmDialog
      {...dialog}
      title="Delete this session?"
      description={<>The log and recording of {name} are removed for good.</>}
      verb="Delete"
      onConfirm={() => void commands.deleteSession(sessionId).catch(toast.error)}
    />
  ) : (
    <ConfirmDialog
      {...dialog}
      title="Terminate this session?"
      description={<>The tabs of {name} close, also for any agent or test that is using them.</>}
      verb="Terminate"
      onConfirm={() => void commands.terminateSession(sessionId).catch(toast.error)}
    />
  );
}
