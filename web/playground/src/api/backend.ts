// The calls that the store makes. Its tests put a stand-in here.

import { api, unwrap } from './client';
import type { Action, Download, NewSession, Session } from './types';

const SESSIONS = '/api/browser-automation/sessions';
const SESSION = `${SESSIONS}/{id}` as const;
const SIGN_IN = '/api/browser-automation/sign-in';

export const backend = {
  signIn: async (code: string): Promise<string> => (await unwrap(api.POST(SIGN_IN, { body: { code } }))).key,

  signOut: (): Promise<unknown> => api.DELETE(SIGN_IN),

  sessions: async (): Promise<Session[]> => (await unwrap(api.GET(SESSIONS))).sessions,

  create: async (body: NewSession): Promise<Session> => (await unwrap(api.POST(SESSIONS, { body }))).session,

  extend: async (id: string): Promise<Session> =>
    (await unwrap(api.POST(`${SESSION}/extend`, { params: { path: { id } }, body: {} }))).session,

  stop: (id: string, purge: boolean): Promise<unknown> =>
    api.DELETE(SESSION, { params: { path: { id }, query: { purge } } }),

  actions: (id: string, offset: number, limit: number): Promise<{ actions: Action[]; total: number }> =>
    unwrap(api.GET(`${SESSION}/actions`, { params: { path: { id }, query: { offset, limit } } })),

  downloads: async (id: string): Promise<Download[]> =>
    (await unwrap(api.GET(`${SESSION}/downloads`, { params: { path: { id } } }))).downloads,

  download: (id: string, name: string): Promise<Blob> =>
    unwrap(api.GET(`${SESSION}/downloads/{name}`, { params: { path: { id, name } }, parseAs: 'blob' })),
};

export type Backend = typeof backend;
