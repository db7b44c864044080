import {
  Camera,
  Check,
  Code,
  Compass,
  Download,
  FlaskConical,
  Hourglass,
  Keyboard,
  MousePointerClick,
  ScanText,
  X,
  Zap,
  type LucideIcon,
} from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { Action } from '../api/types';
import { formatDuration, formatTime } from '../lib/format';
import { commands, useStore } from '../store';
import { isUnderWay } from '../store/log';
import { cn, Spinner } from '../ui';
import { locatorOf, targetOf } from './target';

const icons: [RegExp, LucideIcon][] = [
  [/^(navigate|reload|tab)/, Compass],
  [/click|hover|drag|select/, MousePointerClick],
  [/^(type|fill|press|paste)/, Keyboard],
  [/^(extract|snapshot|find)/, ScanText],
  [/screenshot/, Camera],
  [/^(download|pdf)/, Download],
  [/^wait/, Hourglass],
  [/^evaluate/, Code],
  [/^(expect|test)/, FlaskConical],
];

export const ActionRow = memo(function ActionRow(props: { action: Action; isTabStop: boolean }): ReactNode {
  const { action, isTabStop } = props;
  const isExpanded = useStore(state => state.expandedActions.has(action.id));
  const Icon = icons.find(([pattern]) => pattern.test(action.type))?.[1] ?? Zap;
  const hasFailed = action.status === 'error';

  function open(): void {
    commands.toggleAction(action.id);
    commands.seek(action.timestamp);
  }

  return (
    <div className={cn(isExpanded && 'bg-canvas')}>
      <button
        type="button"
        aria-expanded={isExpanded}
        tabIndex={isTabStop ? 0 : -1}
        onClick={open}
        className="flex h-13 w-full items-center gap-2.5 px-3 text-left -outline-offset-2 hover:bg-canvas"
      >
        <span
          className={cn(
            'grid size-7 shrink-0 place-items-center rounded-md',
            hasFailed ? 'bg-danger-soft text-danger' : 'bg-subtle text-muted',
          )}
        >
          <Icon aria-hidden className="size-3.5" />
        </span>
        <span className="min-w-0 flex-1">
          <span className="block truncate">
            <span className="font-medium">{action.type}</span> <bdi className="text-muted">{targetOf(action)}</bdi>
          </span>
          <span className="flex gap-1 text-xs whitespace-nowrap text-muted tabular-nums">
            <time dateTime={action.timestamp}>{formatTime(action.timestamp)}</time>
            <span aria-hidden>·</span>
            <span className="truncate">{action.actor}</span>
            <span className="ml-auto pl-1">{action.duration != null && formatDuration(action.duration)}</span>
          </span>
        </span>
        <Status action={action} />
      </button>
      {isExpanded && <Details action={action} />}
    </div>
  );
});

function Status({ action }: { action: Action }): ReactNode {
  if (isUnderWay(action)) return <Spinner label={action.status} className="text-accent" />;
  const [Icon, colour] = action.status === 'error' ? [X, 'text-danger'] : [Check, 'text-success'];
  return <Icon role="img" aria-label={action.status} className={colour} />;
}

function Details({ action }: { action: Action }): ReactNode {
  const { error, target, status, details, page } = action;
  const given = typeof details === 'object' ? (details ?? {}) : { details };
  const isTargetGiven = Object.values(given).includes(target);
  const outcome = { locator: locatorOf(action), result: page?.value, page: page?.url };
  const all = { status, ...(!isTargetGiven && { target }), ...given, ...outcome };
  const fields = Object.entries<unknown>(all).filter(([, value]) => value !== '' && value != null);
  return (
    <div className="flex flex-col gap-2 px-3 pt-1 pb-3 text-xs wrap-anywhere whitespace-pre-wrap">
      {error && <p className="rounded-md bg-danger-soft px-2.5 py-2 text-danger">{error}</p>}
      <dl className="grid grid-cols-[fit-content(35%)_1fr] gap-x-3 gap-y-1 rounded-md border bg-surface px-2.5 py-2">
        {fields.map(([name, value]) => (
          <div key={name} className="contents">
            <dt className="wrap-break-word text-muted">{name}</dt>
            <dd className="font-mono">{typeof value === 'string' ? value : JSON.stringify(value, null, 2)}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
