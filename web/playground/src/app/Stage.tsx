import { AppWindow, CircleAlert, CircleStop, Plus, SearchX, VideoOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { hasEnded, type Session } from '../api/types';
import { LiveView } from '../live/LiveView';
import { Replay } from '../replay/Replay';
import { ExpiryWarnings } from '../sessions/ExpiryWarnings';
import { SessionHeader } from '../sessions/SessionHeader';
import { TestFailure } from '../sessions/TestFailure';
import { commands, useStore } from '../store';
import { selectedSession } from '../store/selection';
import { Banner, Boundary, Button, Command, EmptyState, Failure } from '../ui';

/** The middle pane. */
export function Stage(): ReactNode {
  const session = useStore(selectedSession);
  return (
    <main className="flex min-w-0 flex-1 flex-col bg-surface">
      {session && <SessionHeader session={session} />}
      <ExpiryWarnings />
      {session ? (
        <Boundary key={session.id}>
          <TestFailure session={session} />
          {hasEnded(session) ? (
            <Ended session={session} />
          ) : (
            <Pane>
              <LiveView url={session.liveViewUrl} />
            </Pane>
          )}
        </Boundary>
      ) : (
        <NoSession />
      )}
    </main>
  );
}

function Pane({ children }: { children: ReactNode }): ReactNode {
  return <div className="flex min-h-0 flex-1 flex-col">{children}</div>;
}

function Ended({ session }: { session: Session }): ReactNode {
  const seekTo = useStore(state => state.seekTo);
  const hasFailed = session.status === 'error';
  return (
    <>
      <Banner
        tone={hasFailed ? 'danger' : 'neutral'}
        icon={hasFailed ? CircleAlert : CircleStop}
        className="border-b px-4"
      >
        <strong className="font-semibold">This session has ended.</strong> {session.stopReason}
      </Banner>
      <Pane>
        {session.recording ? (
          <Replay session={session} seekTo={seekTo} />
        ) : (
          <EmptyState icon={VideoOff} title="It was not recorded">
            Its action log and downloads are kept.
          </EmptyState>
        )}
      </Pane>
    </>
  );
}

function NoSession(): ReactNode {
  const load = useStore(state => state.sessionsLoad);
  const isMissing = useStore(state => state.selectedId !== undefined);
  const hasAny = useStore(state => state.sessions.size > 0);
  if (load.status === 'loading') return <EmptyState title="Loading sessions…" />;
  if (load.status === 'failed') {
    return <Failure title="The sessions could not be loaded" error={load.error} retry={commands.loadSessions} />;
  }
  const start = (
    <Button icon={Plus} onClick={() => commands.openDialog({ name: 'newSession' })}>
      Start a session
    </Button>
  );
  if (isMissing) {
    return (
      <EmptyState icon={SearchX} title="This session is gone" action={start}>
        It has ended, and no record of it is kept.
      </EmptyState>
    );
  }
  return (
    <div className="m-auto w-full max-w-md">
      <EmptyState
        icon={AppWindow}
        tone="accent"
        className="h-auto"
        title={hasAny ? 'No session selected' : 'No sessions yet'}
        action={start}
      >
        Every browser that an agent, a test or a script opens appears here, to watch, take over or replay.
      </EmptyState>
      <div className="mx-6 flex flex-col gap-1.5 border-t pt-5 pb-6 text-xs text-muted">
        <p>Give it to an agent</p>
        <Command text="claude mcp add onebrowser -- onebrowser mcp" />
        <p className="mt-2">Run your tests in it</p>
        <Command text="onebrowser run -- npx playwright test" />
      </div>
    </div>
  );
}
