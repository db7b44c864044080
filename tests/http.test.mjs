// The guards, the management routes, and MCP on Streamable HTTP.
import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { button, eventually, Home, isRunning, siteFor } from './support.mjs';

/** `fetch` would not let us choose the Host header. */
const send = (url, headers, method = 'GET') => new Promise((resolve, reject) => {
  http.request(url, { method, headers }, async response => {
    resolve({ status: response.statusCode, headers: response.headers, body: Buffer.concat(await response.toArray()).toString() });
  }).on('error', reject).end();
});

const overHttp = (home, query = '', more = {}) => new StreamableHTTPClientTransport(new URL(`${home.server.url}/mcp${query}`),
  { requestInit: { headers: { authorization: `Bearer ${home.server.token}` } }, ...more });

test('every route wants the token, our Host and an allowed Origin', async context => {
  const home = Home.for(context);
  await home.serve(['--allow-origin', 'https://app.example']);
  const { url, token } = home.server;
  const authorization = `Bearer ${token}`;
  for (const route of ['/json/list', '/json/browser/x', '/mcp', '/api/browser-automation/sessions/x/actions', '/unknown', `/json/list?token=${token}`]) {
    for (const [status, headers] of [
      [401, {}], [401, { authorization: 'Bearer ' }], [401, { authorization: `${authorization}x` }], [401, { authorization: token }],
      [403, { authorization, host: 'evil.example' }], [403, { authorization, host: 'localhost.evil.example' }],
      [403, { authorization, origin: 'http://evil.example' }], [403, { authorization, origin: 'null' }], [403, { authorization, origin: 'http://127.0.0.1:1' }],
    ]) {
      const response = await send(url + route, headers);
      assert.equal(response.status, status, `${route} ${JSON.stringify(headers)}`);
      const { success, error } = JSON.parse(response.body);
      assert.deepEqual([success, Object.keys(error)], [false, ['code', 'message']]);
    }
  }
  assert.equal((await send(`${url}/healthz`)).status, 200);
  assert.equal((await send(`${url}/healthz`, { host: 'evil.example' })).status, 403);
  assert.equal((await send(`${url}/json/list`, { authorization, origin: url })).status, 200);
  assert.equal((await send(`${url}/json/list`, { authorization, host: `localhost:${new URL(url).port}` })).status, 200);
  const preflight = await send(`${url}/json/list`, { origin: 'https://app.example', 'access-control-request-method': 'GET' }, 'OPTIONS');
  assert.equal(preflight.headers['access-control-allow-origin'], 'https://app.example');
});

test('lists and closes sessions', async context => {
  const home = Home.for(context);
  await home.cli(['navigate', 'data:text/html,<title>Shop</title>']);
  const [{ id, tabs }] = await (await home.api('/json/list')).json();
  assert.deepEqual(tabs.map(tab => tab.title), ['Shop']);
  assert.equal((await home.api(`/api/browser-automation/sessions/${id}/actions?limit=many`)).status, 400);
  assert.equal((await home.api(`/json/browser/${id}`)).status, 405);
  assert.equal((await home.api(`/json/browser/${id}`, { method: 'DELETE' })).status, 200);
  assert.equal((await home.api(`/json/browser/${id}`, { method: 'DELETE' })).status, 404);
});

test('an HTTP client has the same tools as one on stdio, and shares its session', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, `${button('Go')}<script>document.write(localStorage.visits = +(localStorage.visits ?? 0) + 1, ' visits')</script>`)];
  const local = await home.agent();
  await local.open(site.url);
  const remote = await home.connect(overHttp(home, `?workspace=${encodeURIComponent(home.workspace)}`));
  assert.deepEqual(await remote.mcp.listTools(), await local.mcp.listTools());
  assert.match(await remote.open(site.url), /2 visits/);
  await remote.click('"Go"');
  await site.reported('Go');
  assert.equal((await remote.raw('take_screenshot')).content.at(-1).mimeType, 'image/png');
  await assert.rejects(remote.raw('wait', { type: 'time', value: 300000 }, { signal: AbortSignal.timeout(300) }));
  assert.match(await remote.call('snapshot'), /2 visits/);

  const transport = overHttp(home, '?isolated');
  assert.match(await (await home.connect(transport)).open(site.url), /1 visits/);
  await transport.terminateSession();
  await eventually(async () => assert.equal((await (await home.api('/json/list')).json()).length, 1));
  await (await home.connect(overHttp(home, '?isolatd'))).fails('snapshot', {}, /isolatd/);
});

test('an HTTP session that can hear no ping keeps the server and its page, until its lease ends', async context => {
  const home = Home.for(context, { ONEBROWSER_GRACE: '1', ONEBROWSER_LEASE: '7' });
  const starter = await home.agent();
  await starter.call('list');
  const deaf = (url, init) => (init?.method === 'POST' ? fetch(url, init) : Promise.resolve(new Response(null, { status: 405 })));
  const agent = await home.connect(overHttp(home, '', { fetch: deaf }));
  await agent.open('data:,kept');
  await starter.close();
  await new Promise(resolve => setTimeout(resolve, 3000));
  assert.match(await agent.call('snapshot'), /kept/);
  const { pid } = home.server;
  await eventually(() => assert.ok(!isRunning(pid)));
});

test('a client with no MCP session keeps its tab between requests', async context => {
  const home = Home.for(context);
  await home.serve();
  const call = async (name, args) => {
    const version = '2026-07-28';
    const about = { protocolVersion: version, clientInfo: { name: 'stateless', version: '1' }, clientCapabilities: {} };
    const _meta = Object.fromEntries(Object.entries(about).map(([key, value]) => [`io.modelcontextprotocol/${key}`, value]));
    const response = await home.api('/mcp?isolated', {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', 'mcp-protocol-version': version, 'mcp-method': 'tools/call', 'mcp-name': name },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args, _meta } }),
    });
    return response.text();
  };
  await call('browser_navigate', { url: 'data:,remembered' });
  assert.match(await call('browser_snapshot', {}), /remembered/);
});
