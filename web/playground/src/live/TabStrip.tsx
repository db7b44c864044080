import { Bot, Globe, LocateFixed, Plus, X } from 'lucide-react';
import { Toolbar } from 'radix-ui';
import type { ReactNode } from 'react';
import { Button, cn, IconButton, Spinner } from '../ui';
import type { Connection } from './Connection';
import type { View } from './messages';

const reveal = (tab: HTMLElement | null): void =>
  tab?.parentElement?.scrollTo({ left: tab.offsetLeft - tab.offsetWidth });

export function TabStrip({ connection, view }: { connection: Connection; view: View }): ReactNode {
  return (
    <div className="flex h-10 shrink-0 items-end gap-1 bg-subtle px-2">
      <Toolbar.Root aria-label="Tabs" className="relative flex min-w-0 overflow-x-auto [scrollbar-width:none]">
        {view.tabs.map(({ id, title, url, owner }) => {
          const isShown = id === view.tab;
          const name = title && title !== 'about:blank' ? title : url && url !== 'about:blank' ? url : 'New tab';
          const Icon = owner ? Bot : Globe;
          return (
            <div
              key={id}
              ref={isShown ? reveal : undefined}
              className={cn(
                'flex h-8 w-52 min-w-24 items-center rounded-t-lg pr-1',
                isShown ? 'bg-surface' : 'text-muted hover:bg-surface/50',
              )}
            >
              <Toolbar.Button
                aria-current={isShown}
                title={owner ? `${name}\nUsed by ${owner}` : name}
                onClick={() => connection.look({ type: 'show', tab: id })}
                className="flex h-full min-w-0 flex-1 items-center gap-2 rounded-t-lg pl-3 text-xs font-medium -outline-offset-2"
              >
                {isShown && view.loading ? (
                  <Spinner className="size-3.5" />
                ) : (
                  <Icon aria-hidden className="size-3.5 text-muted" />
                )}
                <span className="truncate">{name}</span>
              </Toolbar.Button>
              {!view.barrier && (
                <Toolbar.Button
                  aria-label={`Close ${name}`}
                  onClick={() => connection.do({ type: 'closeTab', tab: id })}
                  className="grid size-6 shrink-0 place-items-center rounded-md text-muted -outline-offset-2 hover:bg-line hover:text-fg"
                >
                  <X aria-hidden className="size-3.5" />
                </Toolbar.Button>
              )}
            </div>
          );
        })}
      </Toolbar.Root>
      {!view.barrier && (
        <IconButton
          icon={Plus}
          label="New tab"
          size="sm"
          className="mb-0.5"
          onClick={() => connection.do({ type: 'newTab' })}
        />
      )}
      {!view.following && view.tabs.length > 1 && (
        <Button
          icon={LocateFixed}
          variant="ghost"
          size="sm"
          className="mb-1 ml-auto"
          onClick={() => connection.look({ type: 'show', tab: null })}
        >
          Follow the action
        </Button>
      )}
    </div>
  );
}
