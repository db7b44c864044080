// What the server pushes over /rpc.

import ReconnectingWebSocket from 'partysocket/ws';
import { readKey } from './key';
import type { Action, Session } from './types';

/** The params of each notification. `connected` and `disconnected` are ours: after `connected`, fetch again. */
export interface Notifications {
  connected: undefined;
  disconnected: undefined;
  lagged: { missed: number };
  'session.opened': { session: Session };
  'session.changed': { session: Session };
  'session.closed': { session: Session };
  'session.removed': { id: string };
  'tab.opened': { sessionId: string; tab: Session['tabs'][number] };
  'tab.changed': { sessionId: string; tab: Session['tabs'][number] };
  'tab.closed': { sessionId: string; tab: Session['tabs'][number] };
  action: { action: Action };
  download: { sessionId: string; filename: string };
  'approvals.changed': object;
  'chat.started': { sessionId: string; threadId: string };
  'chat.model': undefined;
}

const notifications = new EventTarget();
const emit = (name: string, detail?: unknown): boolean =>
  notifications.dispatchEvent(new CustomEvent(name, { detail }));

/** Returns the function that stops listening. */
export function onNotification<Name extends keyof Notifications>(
  name: Name,
  listener: (params: Notifications[Name]) => void,
): () => void {
  const handle = (event: Event): void => listener((event as CustomEvent<Notifications[Name]>).detail);
  notifications.addEventListener(name, handle);
  return () => notifications.removeEventListener(name, handle);
}

/** Keeps connecting until it is closed. */
export function connect(): ReconnectingWebSocket {
  const socket = new ReconnectingWebSocket(
    `${location.origin.replace('http', 'ws')}/rpc`,
    () => ['onebrowser', `bearer.${readKey()}`],
    { minReconnectionDelay: 250, maxReconnectionDelay: 2000, minUptime: 1000 },
  );
  socket.onopen = () => emit('connected');
  socket.onclose = () => emit('disconnected');
  socket.onmessage = ({ data }) => {
    const { method, params } = JSON.parse(data as string) as { method?: string; params?: unknown };
    if (method) emit(method, params);
  };
  return socket;
}
