import { ListChecks, MessageSquare, PanelRightClose, PanelRightOpen, type LucideIcon } from 'lucide-react';
import { Tabs } from 'radix-ui';
import type { ReactNode } from 'react';
import { ChatTab } from '../chat/ChatTab';
import { ActionLog } from '../log/ActionLog';
import { commands, useStore } from '../store';
import type { Layout } from '../store/layout';
import { selectedSession } from '../store/selection';
import { Boundary, cn, EmptyState, IconButton } from '../ui';

type Name = Layout['panelTab'];

const paneClasses = 'flex min-h-0 flex-1 flex-col -outline-offset-2 data-[state=inactive]:hidden';

function Tab({ name, icon: Icon, children }: { name: Name; icon: LucideIcon; children: ReactNode }): ReactNode {
  return (
    <Tabs.Trigger
      value={name}
      className="flex h-7 items-center gap-1.5 rounded-md px-3 font-medium text-muted hover:text-fg data-[state=active]:bg-surface data-[state=active]:text-fg data-[state=active]:shadow-xs"
    >
      <Icon aria-hidden className="size-3.5" />
      {children}
    </Tabs.Trigger>
  );
}

export function Panel(): ReactNode {
  const { showsPanel: isOpen, panelTab } = useStore(state => state.layout);
  const session = useStore(selectedSession);
  return (
    <Tabs.Root asChild value={panelTab} onValueChange={name => commands.arrange({ panelTab: name as Name })}>
      <aside
        aria-label="Chat and action log"
        className={cn('flex shrink-0 flex-col border-l bg-surface', isOpen ? 'w-80 xl:w-88 2xl:w-104' : 'w-12')}
      >
        <div
          className={cn(
            'flex h-14 shrink-0 items-center border-b',
            isOpen ? 'justify-between pr-2 pl-3' : 'justify-center',
          )}
        >
          <Tabs.List hidden={!isOpen} aria-label="Panel" className="flex rounded-lg bg-subtle p-0.5">
            <Tab name="chat" icon={MessageSquare}>
              Chat
            </Tab>
            <Tab name="log" icon={ListChecks}>
              Action Log
            </Tab>
          </Tabs.List>
          <IconButton
            icon={isOpen ? PanelRightClose : PanelRightOpen}
            label={isOpen ? 'Collapse the panel' : 'Expand the panel'}
            aria-expanded={isOpen}
            onClick={() => commands.arrange({ showsPanel: !isOpen })}
          />
        </div>
        {/* The chat stays mounted while it is out of sight, or it would lose its draft. */}
        <Tabs.Content
          value="chat"
          forceMount
          hidden={!isOpen || panelTab !== 'chat'}
          tabIndex={-1}
          className={paneClasses}
        >
          <Boundary key={session?.id}>
            {session ? (
              <ChatTab session={session} />
            ) : (
              <EmptyState icon={MessageSquare} title="No session selected">
                Choose a session to tell the agent what to do in it.
              </EmptyState>
            )}
          </Boundary>
        </Tabs.Content>
        <Tabs.Content value="log" hidden={!isOpen || panelTab !== 'log'} tabIndex={-1} className={paneClasses}>
          <Boundary key={session?.id}>
            {session ? (
              isOpen && <ActionLog />
            ) : (
              <EmptyState icon={ListChecks} title="No session selected">
                What agents, tests and people do in a session is listed here.
              </EmptyState>
            )}
          </Boundary>
        </Tabs.Content>
      </aside>
    </Tabs.Root>
  );
}
