import { History, MessagesSquare, SquarePen } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { useStickToBottom } from 'use-stick-to-bottom';
import { hasEnded, type Session } from '../api/types';
import { EmptyState, IconButton } from '../ui';
import { Composer } from './Composer';
import { attach, openThread, useChat } from './store';
import { Threads } from './Threads';
import { addUsage, noUsage, type Turn } from './transcript';
import { TurnView } from './TurnView';
import { Welcome } from './Welcome';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

function Tokens({ turns }: { turns: Turn[] }): ReactNode {
  const { inputTokens, cachedTokens, outputTokens } = turns.map(turn => turn.usage).reduce(addUsage, noUsage);
  if (inputTokens === 0) return null;
  const exact = `${inputTokens.toLocaleString()} in, ${cachedTokens.toLocaleString()} of them cached, and ${outputTokens.toLocaleString()} out`;
  return (
    <span title={exact}>
      {compact.format(inputTokens + outputTokens)} tokens, {Math.floor((100 * cachedTokens) / inputTokens)}% cached
      {' · '}
    </span>
  );
}

function Transcript({ turns, running, canRetry }: { turns: Turn[]; running: boolean; canRetry: boolean }): ReactNode {
  const { scrollRef, contentRef, scrollToBottom } = useStickToBottom({ initial: 'instant', resize: 'instant' });
  useEffect(() => void scrollToBottom('instant'), [turns.length, scrollToBottom]);
  return (
    <div
      ref={scrollRef}
      role="log"
      aria-label="Conversation"
      aria-busy={running}
      tabIndex={0}
      className="relative min-h-0 flex-1 overflow-y-auto -outline-offset-2"
    >
      <div ref={contentRef} className="space-y-4 p-3">
        {turns.map((turn, index) => {
          const isLast = index === turns.length - 1;
          return <TurnView key={index} turn={turn} running={running && isLast} canRetry={canRetry && isLast} />;
        })}
      </div>
    </div>
  );
}

export function ChatTab({ session }: { session: Session }): ReactNode {
  const { sessionId, threadId, turns, running, setup } = useChat();
  const [showsThreads, setShowsThreads] = useState(false);
  const composer = useRef<HTMLTextAreaElement>(null);
  useEffect(() => attach(session.id), [session.id]);

  const ended = hasEnded(session);
  const show = (id: string | null): void => {
    openThread(id);
    setShowsThreads(false);
    composer.current?.focus();
  };
  const suggest = (draft: string): void => {
    useChat.setState({ draft });
    composer.current?.focus();
  };

  function body(): ReactNode {
    if (sessionId === session.id && turns.length > 0)
      return <Transcript key={session.id} turns={turns} running={running} canRetry={!ended} />;
    if (!setup || threadId === undefined || sessionId !== session.id) return <EmptyState title="Loading the chat" />;
    if (ended) return <EmptyState icon={MessagesSquare} title="No chat in this session" />;
    return (
      <div className="flex min-h-0 flex-1 flex-col overflow-y-auto p-4">
        <Welcome setup={setup} onPick={suggest} />
      </div>
    );
  }

  const listsThreads = showsThreads && !running;
  return (
    <div className="flex size-full min-h-0 flex-1 flex-col">
      <div className="flex h-10 shrink-0 items-center gap-1 border-b pr-2 pl-3">
        <p className="min-w-0 flex-1 truncate text-xs font-medium text-muted">
          {listsThreads ? 'Earlier threads' : (turns[0]?.message ?? 'New thread')}
        </p>
        <IconButton
          label="Earlier threads"
          icon={History}
          size="sm"
          aria-pressed={listsThreads}
          disabled={running}
          onClick={() => setShowsThreads(!showsThreads)}
          className="aria-pressed:bg-subtle aria-pressed:text-fg"
        />
        <IconButton
          label="New thread"
          icon={SquarePen}
          size="sm"
          disabled={running || ended}
          onClick={() => show(null)}
        />
      </div>
      {listsThreads ? <Threads onOpen={show} /> : body()}
      {ended && (
        <p className="shrink-0 border-t p-3 text-xs text-muted">
          This session has ended. A thread can go on in another one: pick it there from Earlier threads.
        </p>
      )}
      {!ended && !listsThreads && (
        <Composer
          ref={composer}
          footer={
            <>
              <Tokens turns={turns} />
              {setup && (setup.model?.name ?? 'No model')}
            </>
          }
        />
      )}
    </div>
  );
}
