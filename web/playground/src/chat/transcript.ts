// A thread's events, folded into what is shown.

import type { components } from '../../generated/api';

type Schemas = components['schemas'];
export type ChatEvent = Schemas['ChatEvent'];
export type Usage = Schemas['TokenUsage'];

export interface Step {
  kind: 'action';
  id: string;
  type: string;
  target: string;
  /** Set once it has succeeded. */
  duration?: number;
  error?: string;
}

export type Item =
  | Step
  | { kind: 'text'; text: string }
  | { kind: 'screenshot'; source: string }
  | { kind: 'extraction'; data: unknown }
  | { kind: 'download'; filename: string; sessionId: string };

export interface Turn {
  message: string;
  items: Item[];
  usage: Usage;
  /** Why the model has yet to answer, while it is being asked again. */
  delay?: string;
  error?: string;
  ending?: 'done' | 'stopped';
}

export const noUsage: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

export const addUsage = (one: Usage, more: Usage): Usage => ({
  inputTokens: one.inputTokens + more.inputTokens,
  cachedTokens: one.cachedTokens + more.cachedTokens,
  outputTokens: one.outputTokens + more.outputTokens,
});

export const newTurn = (message: string): Turn => ({ message, items: [], usage: noUsage });

function changeOf({ items, usage }: Turn, { event, data }: ChatEvent): Partial<Turn> {
  const add = (item: Item): Partial<Turn> => ({ items: [...items, item] });
  const end = (id: string, outcome: Partial<Step>): Partial<Turn> => ({
    items: items.map(item => (item.kind === 'action' && item.id === id ? { ...item, ...outcome } : item)),
  });
  const last = items.at(-1);
  switch (event) {
    case 'message':
      if (last?.kind !== 'text') return add({ kind: 'text', text: data.content });
      return { items: [...items.slice(0, -1), { kind: 'text', text: last.text + data.content }] };
    case 'action_start':
      return add({ kind: 'action', id: data.id, type: data.type, target: data.label ?? data.target });
    case 'action_complete':
      return end(data.id, { duration: data.duration });
    case 'action_error':
      return end(data.id, { error: data.error });
    case 'screenshot':
      return add({ kind: 'screenshot', source: `data:${data.mimeType};base64,${data.base64}` });
    case 'extraction':
      return add({ kind: 'extraction', data: data.data });
    case 'download':
      return add({ kind: 'download', ...data });
    case 'usage':
      return { usage: addUsage(usage, data) };
    case 'retry':
      return { delay: data.message };
    case 'error':
      return { error: data.message };
    case 'done':
      return { ending: data.stopped ? 'stopped' : 'done' };
    case 'start':
      return {};
  }
}

/** A turn that starts again, as one does when it is picked up, takes the place of what was known of it. */
export function withEvent(turns: Turn[], event: ChatEvent): Turn[] {
  if (event.event === 'start') return [...turns.slice(0, event.data.turn), newTurn(event.data.message)];
  const last = turns.at(-1);
  return last ? [...turns.slice(0, -1), { ...last, delay: undefined, ...changeOf(last, event) }] : turns;
}
