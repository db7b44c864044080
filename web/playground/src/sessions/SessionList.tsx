import { useMemo, useState, type KeyboardEvent, type ReactNode } from 'react';
import type { Session } from '../api/types';
import { indexAfterKey } from '../lib/arrows';
import { useStore } from '../store';
import { groupSessions } from '../store/sessions';
import { Button } from '../ui';
import { SessionCard } from './SessionCard';

const STOPPED_AT_A_TIME = 30;

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const cards = [...event.currentTarget.querySelectorAll('a')];
  const current = cards.findIndex(card => card.parentElement?.contains(document.activeElement));
  const next = current < 0 ? undefined : indexAfterKey(event.key, current, cards.length);
  if (next === undefined) return;
  event.preventDefault();
  cards[next]?.focus();
}

export function SessionList(): ReactNode {
  const sessions = useStore(state => state.sessions);
  const selectedId = useStore(state => state.selectedId);
  const isReady = useStore(state => state.sessionsLoad.status === 'ready');
  const [mostStopped, setMostStopped] = useState(STOPPED_AT_A_TIME);
  const { open, failed, stopped, testing } = useMemo(() => groupSessions(sessions), [sessions]);
  const shownStopped = stopped.filter(({ id }, index) => index < mostStopped || id === selectedId);

  const tabStopOf = (cards: Session[]): Session | undefined => cards.find(({ id }) => id === selectedId) ?? cards[0];
  const tabStops = [tabStopOf([...open, ...failed, ...shownStopped]), tabStopOf(testing)];

  const group = (name: string, cards: Session[], count = cards.length): ReactNode =>
    count > 0 && (
      <>
        <h2 className="flex justify-between px-1 pt-3 pb-1.5 text-xs font-medium text-muted">
          {name} <span className="tabular-nums">{count}</span>
        </h2>
        <ul aria-label={name} className="flex flex-col gap-1.5">
          {cards.map(session => (
            <SessionCard
              key={session.id}
              session={session}
              isSelected={session.id === selectedId}
              isTabStop={tabStops.includes(session)}
            />
          ))}
        </ul>
      </>
    );

  return (
    <nav aria-label="Sessions" onKeyDown={moveFocus} className="flex min-h-0 flex-1 flex-col">
      <div className="min-h-0 flex-1 overflow-y-auto px-3 pb-3">
        {isReady && sessions.size === 0 && <p className="pt-6 text-center text-xs text-muted">Sessions appear here.</p>}
        {group('Open', open)}
        {group('Failed tests', failed)}
        {group('Stopped', shownStopped, stopped.length)}
        {stopped.length > shownStopped.length && (
          <Button
            variant="ghost"
            size="sm"
            className="mt-2 w-full"
            onClick={() => setMostStopped(mostStopped + STOPPED_AT_A_TIME)}
          >
            Show older
          </Button>
        )}
      </div>
      {/* Tests come and go down here, where they move no other card. */}
      {testing.length > 0 && (
        <div className="max-h-2/5 shrink-0 overflow-y-auto border-t px-3 pb-3">{group('Running tests', testing)}</div>
      )}
    </nav>
  );
}
