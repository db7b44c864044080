import { Copy, Download, Ellipsis, ExternalLink, Eye, FileCode, Power, Trash2, type LucideIcon } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import type { ReactNode } from 'react';
import { hasEnded, type Session } from '../api/types';
import { formatDate, formatDuration } from '../lib/format';
import { useNow } from '../lib/useNow';
import { commands, useStore } from '../store';
import { Button, copyText, IconButton } from '../ui';
import { placeOf, titleOf } from './describe';
import { StatusBadge } from './StatusBadge';
import { providerNames } from './providers';

export function SessionHeader({ session }: { session: Session }): ReactNode {
  const downloadCount = useStore(state => state.downloads.length);
  const isOver = hasEnded(session);
  const endLabel = isOver ? 'Delete' : 'Terminate';
  const provider = session.provider !== 'local' && providerNames[session.provider];
  const facts = [
    session.openedBy,
    provider,
    placeOf(session),
    session.profileName,
    isOver && formatDate(session.createdAt),
  ]
    .filter(Boolean)
    .join(' · ');
  return (
    <header className="@container flex h-14 shrink-0 items-center gap-1 border-b pr-3 pl-4">
      <div className="mr-2 min-w-0 flex-1">
        <div className="flex items-center gap-2">
          <h2 title={titleOf(session)} className="truncate font-semibold">
            {titleOf(session)}
          </h2>
          <StatusBadge session={session} />
        </div>
        <p title={facts} className="truncate text-xs text-muted tabular-nums">
          {facts} · {isOver ? formatDuration(session.duration * 1000) : <Age session={session} />}
        </p>
      </div>
      <div className="relative flex">
        <IconButton
          icon={Download}
          label={downloadCount > 0 ? `Downloads (${downloadCount})` : 'Downloads'}
          onClick={() => commands.openDialog({ name: 'downloads' })}
        />
        {downloadCount > 0 && (
          <span className="pointer-events-none absolute top-1 right-1 size-2 rounded-full bg-accent" />
        )}
      </div>
      <IconButton
        icon={FileCode}
        label="Export as a test"
        onClick={() => commands.openDialog({ name: 'export', sessionId: session.id })}
      />
      <MoreMenu session={session} />
      <Button
        title={endLabel}
        icon={isOver ? Trash2 : Power}
        size="sm"
        className="ml-1"
        onClick={() => commands.openDialog({ name: 'end', sessionId: session.id })}
      >
        <span className="@max-lg:sr-only">{endLabel}</span>
      </Button>
    </header>
  );
}

function Age({ session }: { session: Session }): ReactNode {
  const seconds = Math.floor((useNow(1000) - Date.parse(session.createdAt)) / 1000);
  return formatDuration(Math.max(seconds, 1) * 1000);
}

function MoreMenu({ session }: { session: Session }): ReactNode {
  const item = (Icon: LucideIcon, label: string, act: () => unknown): ReactNode => (
    <DropdownMenu.Item
      onSelect={act}
      className="flex h-8 cursor-pointer items-center gap-2 rounded-md px-2 outline-none data-highlighted:bg-accent-soft"
    >
      <Icon aria-hidden className="text-muted" />
      {label}
    </DropdownMenu.Item>
  );
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        <Button variant="ghost" icon={Ellipsis} aria-label="More" className="px-2" />
      </DropdownMenu.Trigger>
      <DropdownMenu.Content
        align="end"
        sideOffset={4}
        className="z-30 animate-appear rounded-lg border bg-raised p-1 shadow-popup outline-none"
      >
        {item(Copy, 'Copy the session’s id', () => copyText(session.id))}
        {!hasEnded(session) && (
          <>
            {item(Eye, 'Copy a view-only link', () => copyText(new URL(session.viewOnlyUrl, location.href).href))}
            {item(ExternalLink, 'Open the live view alone', () => open(session.liveViewUrl, '_blank', 'noopener'))}
          </>
        )}
      </DropdownMenu.Content>
    </DropdownMenu.Root>
  );
}
