import { WifiOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Approvals } from '../profiles/Approvals';
import { ProfilesDialog } from '../profiles/ProfilesDialog';
import { DownloadsDialog } from '../sessions/DownloadsDialog';
import { EndDialog } from '../sessions/EndDialog';
import { ExportDialog } from '../sessions/ExportDialog';
import { NewSessionDialog } from '../sessions/NewSessionDialog';
import { commands, useStore } from '../store';
import { selectedSession } from '../store/selection';
import { Banner, Button, EmptyState } from '../ui';
import { Panel } from './Panel';
import { Sidebar } from './Sidebar';
import { SignedOut } from './SignedOut';
import { Stage } from './Stage';

export function App(): ReactNode {
  const access = useStore(state => state.access);
  if (access === 'signedOut') return <SignedOut />;
  if (access === 'signingIn') return <EmptyState title="Signing in…" />;
  return (
    <div className="flex h-full flex-col overflow-hidden">
      <ConnectionTrouble />
      <Approvals />
      <div className="flex min-h-0 flex-1">
        <Sidebar />
        <Stage />
        <Panel />
      </div>
      <Dialogs />
    </div>
  );
}

function ConnectionTrouble(): ReactNode {
  const isLost = useStore(state => state.connection === 'lost');
  const isStale = useStore(state => state.sessionsLoad.status === 'failed' && selectedSession(state) !== undefined);
  if (!isLost && !isStale) return null;
  const retry = (
    <Button size="sm" onClick={commands.catchUp}>
      Retry
    </Button>
  );
  return (
    <section aria-label="Connection">
      <Banner tone="warning" icon={WifiOff} action={!isLost && retry} className="border-b">
        {isLost ? (
          <>
            <strong className="font-semibold">Reconnecting to the server…</strong> If it has stopped,{' '}
            <code>onebrowser open</code> starts it again.
          </>
        ) : (
          'The sessions could not be loaded again, so they may be out of date.'
        )}
      </Banner>
    </section>
  );
}

function Dialogs(): ReactNode {
  const dialog = useStore(state => state.dialog);
  const open = { open: true, onOpenChange: commands.closeDialog };
  switch (dialog?.name) {
    case 'newSession':
      return <NewSessionDialog {...open} />;
    case 'profiles':
      return <ProfilesDialog {...open} />;
    case 'downloads':
      return <DownloadsDialog {...open} />;
    case 'export':
      return <ExportDialog {...open} sessionId={dialog.sessionId} />;
    case 'end':
      return <EndDialog {...open} sessionId={dialog.sessionId} />;
    default:
      return null;
  }
}
