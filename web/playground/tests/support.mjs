// The real store over a stand-in for the HTTP client, whose replies a test can hold back.
import { setImmediate } from 'node:timers/promises';
import { createStore } from 'zustand/vanilla';
import { createState } from '../src/store/state.ts';

export const settle = () => setImmediate();

let made = 0;
const later = () => new Date(Date.UTC(2030, 0, 1, 0, 0, made++)).toISOString();

export const session = (id, more) => ({ id, status: 'running', kind: 'api', createdAt: later(), tabs: [], ...more });
export const stopped = open => ({ ...open, status: 'stopped', stopReason: 'It was closed.' });
export const runningTest = id => session(id, { kind: 'test', phase: 'running', test: { title: id } });
export const failed = test => ({ ...test, phase: 'kept', test: { ...test.test, error: 'No total' } });
export const action = (id, more) => ({ id, sessionId: 'a', type: 'click', actor: 'agent', status: 'success', ...more });

export function storeWith({ key = 'key', ...calls } = {}) {
  const backend = { sessions: async () => [], actions: async () => ({ actions: [], total: 0 }), downloads: async () => [], ...calls };
  const keys = { stored: key };
  const store = createStore(createState({ backend, readKey: () => keys.stored, writeKey: key => (keys.stored = key) }));
  const renders = { count: 0 };
  store.subscribe(() => renders.count++);
  return { now: store.getState, backend, keys, renders };
}

/** A call that answers when told to: `call.replies[0].resolve(value)`. */
export function held() {
  const call = () => new Promise((resolve, reject) => call.replies.push({ resolve, reject }));
  return Object.assign(call, { replies: [] });
}

export const refusing = message => () => Promise.reject(new Error(message));
export const ids = items => [...items.values()].map(item => item.id);
export const changes = (...sessions) => new Map(sessions.map(one => [one.id, one]));
