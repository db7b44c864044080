import { ArrowLeft, ArrowRight, Crosshair, Eye, FlaskConical, Hand, RotateCw, Undo2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { Badge, Button, IconButton, Input } from '../ui';
import type { Connection } from './Connection';
import type { View } from './messages';

export function AddressBar({ connection, view }: { connection: Connection; view: View }): ReactNode {
  /** What the person has typed, which stays until it has opened or they give it up. */
  const [draft, setDraft] = useState<{ text: string; sentFrom?: string }>();
  const place = `${view.tab} ${view.url}`;
  if (draft?.sentFrom !== undefined && draft.sentFrom !== place) setDraft(undefined);
  const text = draft?.text ?? (view.url === 'about:blank' ? '' : view.url);
  const isPicking = useStore(connection.store, state => state.isPicking ?? false);
  const isBarred = view.barrier !== null;
  const controlLabel = view.control === 'you' ? 'Hand back' : 'Take control';
  const go = (step: 'back' | 'forward' | 'reload') => () => connection.do({ type: 'go', step });

  return (
    <div className="@container flex h-12 shrink-0 items-center gap-1 border-b bg-surface px-2">
      <IconButton icon={ArrowLeft} label="Back" disabled={isBarred || !view.canGoBack} onClick={go('back')} />
      <IconButton icon={ArrowRight} label="Forward" disabled={isBarred || !view.canGoForward} onClick={go('forward')} />
      <IconButton icon={RotateCw} label="Reload" disabled={isBarred || !view.tab} onClick={go('reload')} />
      <form
        className="mx-1 min-w-0 flex-1"
        onSubmit={event => {
          event.preventDefault();
          if (!text.trim()) return;
          connection.do({ type: 'navigate', url: text });
          setDraft({ text, sentFrom: place });
        }}
      >
        <Input
          aria-label="URL"
          placeholder={isBarred ? undefined : 'Type a URL'}
          readOnly={isBarred}
          inputMode="url"
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          value={text}
          onChange={event => setDraft({ text: event.target.value })}
          onFocus={event => event.target.select()}
          onBlur={() => setDraft(undefined)}
          onKeyDown={event => event.key === 'Escape' && setDraft(undefined)}
          className="truncate rounded-full border-transparent bg-subtle px-3.5 focus:bg-surface"
        />
      </form>
      <IconButton
        icon={Crosshair}
        label="Pick Locator"
        aria-pressed={isPicking}
        variant={isPicking ? 'primary' : 'ghost'}
        disabled={!view.tab}
        onClick={() => connection.setPicking(!isPicking)}
      />
      {view.barrier === 'viewOnly' && (
        <Badge>
          <Eye aria-hidden /> View only
        </Badge>
      )}
      {view.barrier === 'testRunning' && (
        <Badge tone="accent">
          <FlaskConical aria-hidden /> Test running: view only
        </Badge>
      )}
      {!isBarred && (
        <Button
          title={controlLabel}
          icon={view.control === 'you' ? Undo2 : Hand}
          variant={view.control === 'you' ? 'primary' : 'secondary'}
          onClick={() => connection.do({ type: 'control', take: view.control !== 'you' })}
        >
          <span className="@max-lg:sr-only">{controlLabel}</span>
        </Button>
      )}
    </div>
  );
}
