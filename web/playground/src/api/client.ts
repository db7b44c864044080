import createClient from 'openapi-fetch';
import type { paths } from '../../generated/api';
import { readKey, writeKey } from './key';

/** `status` is 0 when the server did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** `fetch`, signed in. Any answer but a success is thrown as an `ApiError` with the server's message. */
export async function request(input: Request | string, init?: RequestInit): Promise<Response> {
  const outgoing = new Request(input, init);
  const key = readKey();
  if (key && new URL(outgoing.url).origin === location.origin) outgoing.headers.set('authorization', `Bearer ${key}`);
  const response = await fetch(outgoing).catch((error: unknown) => {
    throw outgoing.signal.aborted ? error : new ApiError(0, 'The server cannot be reached.');
  });
  if (response.ok) return response;
  // A spent sign-in link says nothing about the key that we hold.
  if (response.status === 401 && key === readKey() && !outgoing.url.endsWith('/sign-in')) writeKey(null);
  const body = (await response.json().catch(() => undefined)) as { error?: { message?: string } } | undefined;
  throw new ApiError(response.status, body?.error?.message ?? `The server answered ${response.status}.`);
}

/** Typed from docs/openapi.json: `await unwrap(api.GET('/api/browser-automation/sessions'))`. */
export const api = createClient<paths>({ fetch: request });

/** The body of a reply. Failures have been thrown by then. */
export const unwrap = async <Data>(reply: Promise<{ data?: Data }>): Promise<Data> => (await reply).data as Data;
