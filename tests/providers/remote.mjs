// Browsers that are as good as on another machine, and a stand-in for Anchor Browser's API in front of such browsers.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';

const pathOf = kind => execFileSync(`${import.meta.dirname}/../../scripts/browser-path`, [kind]).toString().trim();
export const REMOTE_CHROME = process.env.CHROME ?? pathOf('shell');
export const launcher = `${import.meta.dirname}/remote-chromium`;

export async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

export function kill(child) {
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch {
    // it has ended already
  }
}

/** A Chromium with a debugging port and none of our switches. `owner` has the `after` that ends it. */
export async function remoteChromium(owner, path = REMOTE_CHROME) {
  const switches = ['--headless', '--remote-debugging-port=0', '--user-data-dir=/tmp/profile', '--disable-background-networking', 'about:blank'];
  const child = spawn(launcher, switches, { env: { ...process.env, REMOTE_CHROME: path }, stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  const end = () => kill(child);
  owner.after(end);
  let output = '';
  const ws = await new Promise((resolve, reject) => child.once('exit', () => reject(new Error(output))).stderr.on('data', chunk => {
    const [url] = /ws:\S+(?=\n)/.exec(output += chunk) ?? [];
    if (url) resolve(url);
  }));
  const { port, pathname } = new URL(ws);
  const url = `http://127.0.0.1:${port}`;
  const pages = async () => (await (await fetch(`${url}/json/list`)).json()).filter(({ type }) => type === 'page').map(page => page.url);
  return { ws, url, port, pathname, pages, end };
}

/** A network between two ends. `cut` breaks every connection, and while `isDown` no new one is made. */
export class Line {
  #sockets = new Set();
  isDown = false;

  join(near, port, host = '127.0.0.1') {
    const far = net.connect({ port, host, noDelay: true });
    for (const [from, to] of [[near, far], [far, near]]) {
      this.#sockets.add(from.on('error', () => {}).on('close', () => this.#sockets.delete(from) && to.destroy()));
      from.pipe(to);
    }
    if (this.isDown) near.destroy();
    return far;
  }

  cut = () => this.#sockets.forEach(socket => socket.destroy());
}

/** A remote Chromium behind a line. */
export async function cdpProvider(owner, path) {
  const [browser, line] = [await remoteChromium(owner, path), new Line()];
  const server = net.createServer({ noDelay: true }, socket => line.join(socket, browser.port));
  const cdpUrl = `http://127.0.0.1:${await listening(server)}`;
  owner.after(() => server.close() && line.cut());
  const held = async () => (await browser.pages()).length - 1;
  return { browser, cdpUrl, line, held, env: { ONEBROWSER_PROVIDER: 'cdp', ONEBROWSER_CDP_URL: cdpUrl } };
}

/**
 * Each session is a real Chromium. `script` holds replies for the next calls, as `[status, headers, body]`, or functions
 * that change a new session's `data`. With `endsIdle`, a session also ends with its connection.
 */
export async function anchorProvider(owner, { endsIdle = false } = {}) {
  const [key, line, sessions, calls, script] = [`sk-${randomUUID()}`, new Line(), new Map(), [], []];
  const end = id => sessions.get(id)?.end() ?? sessions.delete(id);

  async function answer({ method, url, headers }, body) {
    calls.push({ method, url, body: body && JSON.parse(body), at: Date.now() });
    const scripted = script.shift();
    if (Array.isArray(scripted)) return scripted;
    if (headers['anchor-api-key'] !== key) return [401, {}, { error: { code: 401, message: 'Invalid API key' } }];
    if (method === 'DELETE' && end(url.replace('/v1/sessions/', ''))) return [200, {}, { data: { status: 'success' } }];
    if (method !== 'POST' || url !== '/v1/sessions' || headers['content-type'] !== 'application/json') return [404, {}, {}];
    const id = randomUUID();
    sessions.set(id, await remoteChromium(owner));
    const data = { id, cdp_url: `ws://127.0.0.1:${port}/?apiKey=${key}&sessionId=${id}`, live_view_url: `http://127.0.0.1:${port}/live?sessionId=${id}` };
    await scripted?.(data);
    return [200, {}, { data }];
  }

  const server = http.createServer(async (request, response) => {
    const [status, headers, body] = await answer(request, await text(request));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }).on('upgrade', ({ url, headers }, socket) => {
    const query = new URL(url, 'http://anchor').searchParams;
    const browser = query.get('apiKey') === key && sessions.get(query.get('sessionId'));
    if (!browser) return socket.end('HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n');
    const fields = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`).join('');
    line.join(socket.setNoDelay(), browser.port).write(`GET ${browser.pathname} HTTP/1.1\r\n${fields}\r\n`);
    if (endsIdle) socket.on('close', () => end(query.get('sessionId')));
  });
  const port = await listening(server);
  owner.after(() => server.close().closeAllConnections() ?? line.cut());
  const env = { ONEBROWSER_PROVIDER: 'anchor', ANCHORBROWSER_API_KEY: key, ANCHORBROWSER_BASE_URL: `http://127.0.0.1:${port}` };
  return { key, line, sessions, calls, script, held: () => sessions.size, env };
}
