import { CircleAlert, VideoOff } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { api, unwrap } from '../api/client';
import type { Session } from '../api/types';
import { messageOf } from '../lib/errors';
import { Button, EmptyState } from '../ui';
import { Player } from './Player';
import type { Recording } from './moments';

/** A new `seekTo` object jumps there, also when its time is the same. */
export function Replay({ session, seekTo }: { session: Session; seekTo?: { at: string } }): ReactNode {
  const [loaded, setLoaded] = useState<{ id: string; recording?: Recording; error?: string }>();
  const { id } = session;
  const isMissing = loaded?.id !== id;

  useEffect(() => {
    if (!isMissing) return;
    unwrap(api.GET('/api/browser-automation/sessions/{id}/recording', { params: { path: { id } } })).then(
      recording => setLoaded({ id, recording }),
      (error: unknown) => setLoaded({ id, error: messageOf(error) }),
    );
  }, [id, isMissing]);

  if (isMissing) return <EmptyState title="Loading the recording…" />;
  if (!loaded.recording) {
    const retry = <Button onClick={() => setLoaded(undefined)}>Retry</Button>;
    return (
      <EmptyState icon={CircleAlert} tone="danger" title="The recording could not be loaded" action={retry}>
        {loaded.error}
      </EmptyState>
    );
  }
  if (loaded.recording.frames.length === 0) return <EmptyState icon={VideoOff} title="Nothing was recorded" />;
  return <Player key={id} sessionId={id} recording={loaded.recording} seekTo={seekTo} />;
}
