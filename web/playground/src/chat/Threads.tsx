import { MessagesSquare, Trash2 } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { formatDate, plural } from '../lib/format';
import { Button, cn, ConfirmDialog, EmptyState, IconButton, toast } from '../ui';
import { deleteThread, listThreads, useChat, type Thread } from './store';

const PAGE = 50;

/** The threads of every session. Any can go on in this one. */
export function Threads({ onOpen }: { onOpen: (id: string) => void }): ReactNode {
  const shownId = useChat(state => state.threadId);
  const [threads, setThreads] = useState<Thread[]>();
  const [hasMore, setHasMore] = useState(false);
  const [doomed, setDoomed] = useState<Thread>();

  const loadAfter = (known: Thread[]): void => {
    listThreads({ offset: known.length, limit: PAGE }).then(page => {
      setThreads([...known, ...page.filter(({ id }) => known.every(thread => thread.id !== id))]);
      setHasMore(page.length === PAGE);
    }, toast.error);
  };
  useEffect(() => loadAfter([]), []);
  const remove = (id: string): void => {
    deleteThread(id).then(() => setThreads(known => known?.filter(thread => thread.id !== id)), toast.error);
  };

  if (!threads) return <EmptyState title="Loading threads" />;
  if (threads.length === 0) return <EmptyState icon={MessagesSquare} title="No earlier threads" />;
  return (
    <div className="min-h-0 flex-1 overflow-y-auto p-2">
      <ul aria-label="Threads" className="space-y-0.5">
        {threads.map(thread => (
          <li
            key={thread.id}
            className={cn('flex items-center rounded-lg pr-1.5 hover:bg-subtle', thread.id === shownId && 'bg-subtle')}
          >
            <button
              type="button"
              onClick={() => onOpen(thread.id)}
              className="min-w-0 flex-1 rounded-lg px-2.5 py-2 text-left"
            >
              <span className="block truncate font-medium">{thread.title}</span>
              <span className="text-xs text-muted">
                {formatDate(thread.updatedAt)} · {plural(thread.turns, 'turn')}
              </span>
            </button>
            <IconButton label="Delete thread" icon={Trash2} size="sm" onClick={() => setDoomed(thread)} />
          </li>
        ))}
      </ul>
      {hasMore && (
        <Button variant="ghost" className="mt-1 w-full" onClick={() => loadAfter(threads)}>
          Show more
        </Button>
      )}
      {doomed && (
        <ConfirmDialog
          open
          onOpenChange={() => setDoomed(undefined)}
          title="Delete this thread?"
          description={`“${doomed.title}” will be gone for good.`}
          verb="Delete"
          onConfirm={() => remove(doomed.id)}
        />
      )}
    </div>
  );
}
