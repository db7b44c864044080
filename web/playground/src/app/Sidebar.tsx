import { KeyRound, LogOut, Monitor, Moon, PanelLeftClose, PanelLeftOpen, Plus, Sun } from 'lucide-react';
import type { ReactNode } from 'react';
import { SessionList } from '../sessions/SessionList';
import { commands, useStore } from '../store';
import { Button, cn, IconButton } from '../ui';

const themes = {
  system: { icon: Monitor, next: 'dark' },
  dark: { icon: Moon, next: 'light' },
  light: { icon: Sun, next: 'system' },
} as const;

const newSession = (): void => commands.openDialog({ name: 'newSession' });
const showProfiles = (): void => commands.openDialog({ name: 'profiles' });

export function Sidebar(): ReactNode {
  const isOpen = useStore(state => state.layout.showsSessions);
  const theme = useStore(state => state.layout.theme);
  return (
    <aside
      aria-label="Sidebar"
      className={cn('flex shrink-0 flex-col border-r bg-canvas', isOpen ? 'w-60 xl:w-72' : 'w-12')}
    >
      <div className={cn('flex h-14 shrink-0 items-center gap-2', isOpen ? 'pr-2 pl-3.5' : 'justify-center')}>
        {isOpen && <img src="/assets/logo.svg" alt="" className="size-6" />}
        <h1 className={isOpen ? 'flex-1 text-[0.9375rem] font-semibold tracking-tight' : 'sr-only'}>onebrowser</h1>
        <IconButton
          icon={isOpen ? PanelLeftClose : PanelLeftOpen}
          label={isOpen ? 'Collapse the session list' : 'Expand the session list'}
          aria-expanded={isOpen}
          onClick={() => commands.arrange({ showsSessions: !isOpen })}
        />
      </div>
      {isOpen ? (
        <>
          <Button variant="primary" icon={Plus} className="mx-3 mb-1" onClick={newSession}>
            New Session
          </Button>
          <SessionList />
        </>
      ) : (
        <IconButton variant="primary" icon={Plus} label="New Session" className="mx-auto" onClick={newSession} />
      )}
      <div className={cn('mt-auto flex shrink-0 items-center gap-1 border-t py-2', isOpen ? 'px-2' : 'flex-col')}>
        {isOpen ? (
          <Button variant="ghost" icon={KeyRound} className="mr-auto px-2" onClick={showProfiles}>
            Profiles
          </Button>
        ) : (
          <IconButton icon={KeyRound} label="Profiles" onClick={showProfiles} />
        )}
        <IconButton
          icon={themes[theme].icon}
          label={`Theme: ${theme}`}
          onClick={() => commands.arrange({ theme: themes[theme].next })}
        />
        <IconButton icon={LogOut} label="Sign out" onClick={() => void commands.signOut()} />
      </div>
    </aside>
  );
}
