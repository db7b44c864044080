import { ArrowUp, Square } from 'lucide-react';
import { useId, useState, type KeyboardEvent, type ReactNode, type Ref } from 'react';
import { cn, IconButton } from '../ui';
import { send, stop, useChat } from './store';

const LONGEST_MESSAGE = 20_000;

export function Composer({ ref, footer }: { ref: Ref<HTMLTextAreaElement>; footer: ReactNode }): ReactNode {
  const { draft, running, setup } = useChat();
  const [position, setPosition] = useState(0);
  const [dismissed, setDismissed] = useState(false);
  const listId = useId();
  const typed = dismissed ? undefined : /^\/([\w-]*)$/.exec(draft)?.[1];
  const commands =
    typed === undefined
      ? []
      : (setup?.commands ?? []).filter(({ name }) => name.startsWith(typed) || name.includes(`-${typed}`));
  const chosen = commands[position];

  const write = (text: string): void => {
    useChat.setState({ draft: text });
    setPosition(0);
    setDismissed(false);
  };
  const submit = (): void => {
    if (running || !draft.trim()) return;
    write('');
    send(draft.trim());
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, shiftKey, nativeEvent } = event;
    if (shiftKey || nativeEvent.isComposing) return;
    const move = { ArrowDown: 1, ArrowUp: commands.length - 1 }[key];
    if (chosen && move !== undefined) setPosition((position + move) % commands.length);
    else if (chosen && (key === 'Tab' || (key === 'Enter' && chosen.name !== typed))) write(`/${chosen.name} `);
    else if (chosen && key === 'Escape') setDismissed(true);
    else if (key === 'Enter') submit();
    else if (key === 'Escape' && running) stop();
    else return;
    event.preventDefault();
  };

  return (
    <div className="relative shrink-0 px-3 pb-3">
      {chosen && (
        <div
          id={listId}
          role="listbox"
          aria-label="Commands"
          tabIndex={0}
          className="absolute inset-x-3 bottom-full mb-1.5 max-h-64 overflow-y-auto rounded-lg border bg-raised p-1 shadow-popup"
        >
          {commands.map((command, index) => (
            <div
              key={command.name}
              id={`${listId}-${index}`}
              role="option"
              aria-selected={command === chosen}
              ref={command === chosen ? option => option?.scrollIntoView({ block: 'nearest' }) && undefined : undefined}
              onMouseDown={event => event.preventDefault()}
              onClick={() => write(`/${command.name} `)}
              className={cn(
                'cursor-pointer rounded-md px-2 py-1 text-xs hover:bg-subtle',
                command === chosen && 'bg-subtle',
              )}
            >
              <p className="font-mono">
                /{command.name} <span className="text-muted">{command.arguments.join(' ')}</span>
              </p>
              <p className="truncate text-muted">{command.summary}</p>
            </div>
          ))}
        </div>
      )}
      <div className="rounded-xl border border-line-strong bg-raised shadow-xs outline-accent has-[textarea:focus]:outline-2">
        <textarea
          ref={ref}
          aria-label="Message"
          aria-controls={chosen && listId}
          aria-activedescendant={chosen && `${listId}-${position}`}
          placeholder={setup && !setup.model ? 'Type / for a command' : 'Say what to do, or type / for a command'}
          maxLength={LONGEST_MESSAGE}
          value={draft}
          onChange={event => write(event.target.value)}
          onKeyDown={onKeyDown}
          className="block field-sizing-content max-h-48 min-h-11 w-full resize-none px-3 pt-2.5 outline-none placeholder:text-muted"
        />
        <div className="flex items-center gap-2 pr-1.5 pb-1.5 pl-3">
          <div className="min-w-0 flex-1 truncate text-xs text-muted">{footer}</div>
          {running ? (
            <IconButton
              label="Stop"
              icon={Square}
              variant="secondary"
              size="sm"
              onClick={stop}
              className="[&>svg]:size-3 [&>svg]:fill-current"
            />
          ) : (
            <IconButton
              label="Send"
              icon={ArrowUp}
              variant="primary"
              size="sm"
              disabled={!draft.trim()}
              onClick={submit}
            />
          )}
        </div>
      </div>
    </div>
  );
}
