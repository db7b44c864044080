import { Timer } from 'lucide-react';
import { useTransition, type ReactNode } from 'react';
import type { Session } from '../api/types';
import { useNow } from '../lib/useNow';
import { commands, useStore } from '../store';
import { Banner, Button, toast } from '../ui';
import { isOurs, secondsToWarnOf, titleOf } from './describe';

const MOST_SHOWN = 3;

/** For the selected session, and for any that was opened here. A script's other sessions are its own business. */
export function ExpiryWarnings(): ReactNode {
  const sessions = useStore(state => state.sessions);
  const selectedId = useStore(state => state.selectedId);
  const now = useNow(1000);
  const isSelected = (session: Session): boolean => session.id === selectedId;
  return [...sessions.values()]
    .filter(session => (isSelected(session) || isOurs(session)) && secondsToWarnOf(session, now) !== undefined)
    .sort((a, b) => Number(isSelected(b)) - Number(isSelected(a)))
    .slice(0, MOST_SHOWN)
    .map(session => <Warning key={session.id} session={session} isSelected={isSelected(session)} now={now} />);
}

function Warning({ session, isSelected, now }: { session: Session; isSelected: boolean; now: number }): ReactNode {
  const [isExtending, startExtending] = useTransition();
  const extend = (): void => startExtending(() => commands.extendSession(session.id).catch(toast.error));
  // Outside the message, or a screen reader would announce every second.
  const action = (
    <>
      <span role="timer" className="shrink-0 font-semibold tabular-nums">
        {secondsToWarnOf(session, now)} s left
      </span>
      <Button size="sm" busy={isExtending} onClick={extend}>
        Extend
      </Button>
    </>
  );
  return (
    <Banner tone="warning" icon={Timer} action={action} className="border-b pl-4">
      {isSelected ? 'This session' : <bdi>“{titleOf(session).slice(0, 40)}”</bdi>} is about to end:{' '}
      {session.expiry?.cause === 'idleTimeout' ? 'it has been idle.' : 'its time is nearly up.'}
    </Banner>
  );
}
