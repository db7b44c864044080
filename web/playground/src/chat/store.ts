// The chat of the session on show: its thread, and the turn that is running there.

import { EventSourceParserStream } from 'eventsource-parser/stream';
import { create } from 'zustand';
import type { components } from '../../generated/api';
import { api, unwrap } from '../api/client';
import { onNotification } from '../api/events';
import { toast } from '../ui';
import { newTurn, withEvent, type ChatEvent, type Turn } from './transcript';

export type Thread = components['schemas']['Thread'];
export type Setup = components['schemas']['ChatSetup'];

const CHAT = '/api/browser-automation/sessions/{id}/chat';
const THREAD = '/api/browser-automation/threads/{id}';

interface ChatState {
  sessionId: string;
  /** Undefined until the session's latest thread has been sought, and null for a new one. */
  threadId?: string | null;
  turns: Turn[];
  running: boolean;
  draft: string;
  setup?: Setup;
}

export const useChat = create<ChatState>(() => ({ sessionId: '', turns: [], running: false, draft: '' }));
const { getState: get, setState: set } = useChat;

let current = new AbortController();

/** Runs `job` in place of any earlier one, whose requests end and so change nothing more. */
async function exclusively(job: (signal: AbortSignal, id: string) => Promise<void>): Promise<void> {
  current.abort();
  const { signal } = (current = new AbortController());
  try {
    await job(signal, get().sessionId);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    if (!signal.aborted) set({ running: false });
  }
}

async function load(id: string, signal: AbortSignal): Promise<Turn[]> {
  const { events } = await unwrap(api.GET(THREAD, { params: { path: { id } }, signal }));
  return events.reduce(withEvent, []);
}

async function follow(body: ReadableStream<BufferSource>, signal: AbortSignal): Promise<void> {
  const frames = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let frame; (frame = (await frames.read()).value);) {
    const event = { event: frame.event, data: JSON.parse(frame.data) as unknown } as ChatEvent;
    const turns = event.event === 'start' ? await load(event.data.threadId, signal) : get().turns;
    signal.throwIfAborted();
    set({ turns: withEvent(turns, event), running: event.event !== 'done' });
    if ('threadId' in event.data) set({ threadId: event.data.threadId });
  }
}

export const listThreads = async (
  query: { sessionId?: string; offset?: number; limit?: number },
  signal?: AbortSignal,
): Promise<Thread[]> =>
  (await unwrap(api.GET('/api/browser-automation/threads', { params: { query }, signal }))).threads;

/** Picks up the running turn, or else shows the thread as it is now. */
function catchUp(): void {
  if (!get().sessionId || get().running) return;
  exclusively(async (signal, id) => {
    const body = await unwrap(api.GET(CHAT, { params: { path: { id } }, parseAs: 'stream', signal }));
    if (body) return follow(body, signal);
    let { threadId } = get();
    if (threadId === undefined) threadId = (await listThreads({ sessionId: id, limit: 1 }, signal))[0]?.id ?? null;
    set({ threadId, turns: threadId ? await load(threadId, signal) : [] });
    // The playground says so itself when the server is away, and we catch up again when it is back.
  }).catch(() => set(({ threadId }) => ({ threadId: threadId ?? null })));
}

function loadSetup(): void {
  unwrap(api.GET('/api/browser-automation/chat')).then(
    setup => set({ setup }),
    () => {},
  );
}

/** Returns the function that stops listening. */
export function attach(sessionId: string): () => void {
  if (sessionId !== get().sessionId) set({ sessionId, threadId: undefined, turns: [], running: false, draft: '' });
  const refresh = (): void => {
    loadSetup();
    catchUp();
  };
  refresh();
  const listening = [
    onNotification('connected', refresh),
    onNotification('lagged', refresh),
    onNotification('chat.model', loadSetup),
    onNotification('chat.started', started => {
      if (started.sessionId !== sessionId || get().running) return;
      set({ threadId: started.threadId });
      catchUp();
    }),
  ];
  return () => listening.forEach(stop => stop());
}

export function send(message: string): void {
  const { turns, threadId, running } = get();
  if (running) return;
  set({ turns: [...turns, newTurn(message)], running: true });
  let accepted = false;
  exclusively(async (signal, id) => {
    const request = { params: { path: { id } }, body: { message, threadId, keepRunning: true }, signal };
    const body = await unwrap(api.POST(CHAT, { ...request, parseAs: 'stream' }));
    accepted = true;
    if (body) await follow(body, signal);
  }).catch((error: unknown) => {
    if (accepted) {
      // A new thread's id comes with its turn's end, which we have missed.
      set({ threadId: threadId ?? undefined });
    } else {
      toast.error(error);
      set(({ draft }) => ({ turns, draft: draft || message }));
    }
    catchUp();
  });
}

const inSession = (): { params: { path: { id: string } } } => ({ params: { path: { id: get().sessionId } } });

export const stop = (): void => void api.DELETE(CHAT, inSession()).catch(toast.error);

export const resume = (): void => void api.POST(`${CHAT}/resume`, inSession()).catch(toast.error);

/** With null, a new thread. */
export function openThread(threadId: string | null): void {
  exclusively(async signal => set({ threadId, turns: threadId ? await load(threadId, signal) : [] })).catch(
    toast.error,
  );
}

export async function deleteThread(id: string): Promise<void> {
  await api.DELETE(THREAD, { params: { path: { id } } });
  if (id === get().threadId) openThread(null);
}
