// Users of a server, and their sockets.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { WebSocket } from 'ws';

export const bearer = token => ({ authorization: `Bearer ${token}` });

/** It has `home`'s `api`, `rest` and `session`, with another token or key. */
export function holderOf(home, token) {
  const mcp = (query = '') => home.connect(new StreamableHTTPClientTransport(new URL(`${home.server.url}/mcp${query}`), { requestInit: { headers: bearer(token) } }));
  return Object.create(home, { server: { get: () => ({ ...home.server, token }) }, token: { value: token }, mcp: { value: mcp } });
}

export async function newUser(home, name, ...flags) {
  const { code, stdout, stderr } = await home.cli(['token', 'create', name, ...flags]);
  assert.equal(code, 0, stderr);
  return holderOf(home, stdout.trim());
}

/** The user's playground, signed in with the token. */
export async function playgroundOf(home, user) {
  const { key, error } = await user.rest('POST', '/sign-in', { code: user.token });
  return holderOf(home, key ?? assert.fail(error.message));
}

/** A WebSocket that speaks JSON-RPC or CDP. It rejects with the status if it is refused. */
export async function socketTo(context, url, options) {
  const socket = new WebSocket(url.replace(/^http/, 'ws'), options);
  context.after(() => socket.terminate());
  const [received, waiting] = [[], new Map()];
  socket.on('message', (data, isBinary) => {
    if (isBinary) return;
    received.push(JSON.parse(data));
    waiting.get(received.at(-1).id)?.(received.at(-1));
  });
  await once(socket, 'open');
  const send = (method, params, more) => new Promise(resolve => {
    waiting.set(waiting.size + 1, resolve);
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: waiting.size, method, params, ...more }));
  });
  return { socket, received, send };
}

export const rpcOf = (context, { server }) => socketTo(context, `${server.url}/rpc`, { headers: bearer(server.token) });
