import { useEffect, useId, useRef, type MouseEvent, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { cn } from '../ui';
import type { Connection } from './Connection';
import { Fitted } from './Fitted';
import { relayKeyboard } from './keyboard';
import type { View } from './messages';
import { Picker } from './Picker';
import { placed } from './placed';
import { relayPointer } from './pointer';
import { PromptCard } from './PromptCard';
import { SelectMenu } from './SelectMenu';

const HIGHLIGHT_MS = 2000;

function fadeOut(element: HTMLElement | null): void {
  element?.animate(
    { opacity: [1, 1, 0], offset: [0, 0.8], visibility: ['visible', 'visible', 'hidden'] },
    { duration: HIGHLIGHT_MS, fill: 'forwards' },
  );
}

/** The page's picture, with what the picture lacks drawn over it. */
export function Screen({ connection, view }: { connection: Connection; view: View }): ReactNode {
  const { size, cursor, highlight, menu, status, isPicking } = useStore(connection.store);
  const [door, surface, sink] = [
    useRef<HTMLDivElement>(null),
    useRef<HTMLDivElement>(null),
    useRef<HTMLTextAreaElement>(null),
  ];
  const hint = useId();
  const mayAct = status === 'live' && !view.barrier;

  useEffect(() => {
    const listening = new AbortController();
    relayPointer(surface.current!.querySelector('canvas')!, connection, listening.signal);
    relayKeyboard(door.current!, sink.current!, connection, listening.signal);
    return () => listening.abort();
  }, [connection, door, surface, sink]);

  const enter = (): void => sink.current?.focus({ preventScroll: true });
  const enterAt = ({ nativeEvent: { offsetX, offsetY } }: MouseEvent): void => {
    if (!mayAct) return;
    // An input method shows its choices beside the text area.
    Object.assign(sink.current!.style, { left: `${offsetX}px`, top: `${offsetY}px` });
    enter();
  };
  const isEntered = (): boolean => document.activeElement === sink.current;

  return (
    <>
      <Fitted size={size}>
        <div
          ref={door}
          role="application"
          aria-label="The page"
          aria-describedby={hint}
          tabIndex={mayAct ? 0 : undefined}
          className="group absolute inset-0 has-[textarea:focus]:ring-2 has-[textarea:focus]:ring-accent/50"
        >
          <div ref={surface} className="relative size-full overflow-clip">
            <canvas
              ref={connection.painter.attach}
              onMouseDown={enterAt}
              className={cn(
                'block size-full',
                mayAct && 'touch-none',
                (status !== 'live' || view.prompt?.kind === 'dialog') && 'brightness-75',
              )}
              style={{ cursor: mayAct ? cursor : 'default' }}
            />
            {highlight && size && (
              <div
                key={highlight.serial}
                ref={fadeOut}
                data-testid="highlight"
                className="pointer-events-none absolute rounded-xs bg-accent-solid/15 outline-2 outline-offset-2 outline-accent-solid"
                style={placed(highlight, size)}
              />
            )}
            {isPicking && size && <Picker connection={connection} size={size} />}
            <textarea
              ref={sink}
              aria-label="Keys for the page"
              tabIndex={-1}
              autoCapitalize="off"
              autoComplete="off"
              spellCheck={false}
              className="pointer-events-none absolute top-0 left-0 size-px resize-none text-base opacity-0"
            />
          </div>
          <p
            id={hint}
            className="pointer-events-none absolute bottom-3 left-1/2 hidden w-max max-w-full -translate-x-1/2 rounded-md bg-fg px-2.5 py-1 text-xs font-medium text-surface group-focus-visible:block"
          >
            Enter sends your keys to the page. Shift+Esc brings them back.
          </p>
        </div>
        {menu && size && (
          <SelectMenu connection={connection} menu={menu} place={placed(menu.anchor, size)} onClosed={enter} />
        )}
      </Fitted>
      {view.prompt && (
        <PromptCard
          key={JSON.stringify([view.tab, view.prompt])}
          connection={connection}
          prompt={view.prompt}
          disabled={!mayAct}
          isAwaited={isEntered}
          onAnswered={enter}
        />
      )}
    </>
  );
}
