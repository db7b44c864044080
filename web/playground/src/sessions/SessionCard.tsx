import { KeyRound, Power, Trash2 } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import { hasEnded, type Session } from '../api/types';
import { addressOf } from '../app/start';
import { plural } from '../lib/format';
import { commands } from '../store';
import { cn, IconButton } from '../ui';
import { iconOf, titleOf, urlOf } from './describe';
import { StatusBadge } from './StatusBadge';

interface SessionCardProps {
  session: Session;
  isSelected: boolean;
  /** Tab stops at one card, and the arrow keys reach the others. */
  isTabStop: boolean;
}

export const SessionCard = memo(function SessionCard({ session, isSelected, isTabStop }: SessionCardProps): ReactNode {
  const Icon = iconOf(session);
  const error = session.test?.error ?? session.error;
  const tabIndex = isTabStop ? 0 : -1;
  return (
    <li className="group relative">
      <a
        href={addressOf(session.id)}
        aria-current={isSelected || undefined}
        tabIndex={tabIndex}
        className={cn(
          'flex flex-col gap-1 rounded-lg border px-3 py-2.5 text-xs text-muted -outline-offset-1',
          isSelected ? 'border-accent/60 bg-raised shadow-xs' : 'bg-surface group-hover:border-line-strong',
        )}
      >
        <span className="flex items-start gap-2">
          <bdi
            className={cn(
              'min-w-0 flex-1 text-left text-sm font-medium wrap-anywhere text-fg',
              session.test ? 'line-clamp-2' : 'truncate',
            )}
          >
            {titleOf(session)}
          </bdi>
          <StatusBadge session={session} />
        </span>
        <span className="truncate">{urlOf(session)}</span>
        {error && (
          <span className="line-clamp-2 wrap-anywhere text-danger">{error.slice(0, 200).replace(/^Error: /, '')}</span>
        )}
        <span className="mt-0.5 flex items-center gap-1.5 whitespace-nowrap group-focus-within:pr-5 group-hover:pr-5">
          <Icon aria-hidden className="size-3.5" />
          <span className="truncate">{session.openedBy}</span>
          <span aria-hidden>·</span>
          <span className="tabular-nums">{plural(session.actionCount, 'action')}</span>
        </span>
        {session.profileName && (
          <span className="flex items-center gap-1.5 pr-5">
            <KeyRound role="img" aria-label="Profile" className="size-3.5" />
            <span className="truncate">{session.profileName}</span>
          </span>
        )}
      </a>
      <IconButton
        icon={hasEnded(session) ? Trash2 : Power}
        label={hasEnded(session) ? 'Delete session' : 'Terminate session'}
        onClick={() => commands.openDialog({ name: 'end', sessionId: session.id })}
        size="sm"
        tabIndex={tabIndex}
        className="absolute right-1.5 bottom-1.5 h-6 opacity-0 group-focus-within:opacity-100 group-hover:opacity-100 [&>svg]:size-3.5"
      />
    </li>
  );
});
