// Real clients against the real binary and a real Chromium, each test file in a home folder of its own.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { provider, Sandbox } from '../bench/sandbox.mjs';
import { serve } from '../bench/site.mjs';

export const root = path.resolve(import.meta.dirname, '..');
export const binary = process.env.ONEBROWSER ?? `${root}/target/debug/onebrowser`;
const browser = kind => execFileSync(`${root}/scripts/browser-path`, [kind]).toString().trim();
export const fullChromium = browser('full');
export const chromium = process.env.CHROME ?? browser('shell');

export const button = (name, style = '') => `<button style="${style}" onclick="report('${name}')">${name}</button>`;

export async function eventually(check, patienceMs = 20000) {
  for (const deadline = Date.now() + patienceMs; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function readOr(file, fallback = '') {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch {
    return fallback;
  }
}

/** Fails if a secret is in `text` or in a file under the folders, as it is or encoded for a URL, JSON or base64. */
export function assertNowhere(secrets, text, ...folders) {
  const files = folders.flatMap(folder => fs.readdirSync(folder, { recursive: true, withFileTypes: true })).filter(entry => entry.isFile());
  const places = [['a reply', Buffer.from(text)], ...files.map(({ parentPath, name }) => [name, fs.readFileSync(path.join(parentPath, name))])];
  for (const secret of secrets) {
    const inBase64 = ['', ' ', '  '].map(lead => Buffer.from(lead + secret).toString('base64').slice(lead ? 4 : 0, -4));
    const forms = [secret, encodeURIComponent(secret), String(new URLSearchParams({ a: secret })).slice(2), JSON.stringify(secret).slice(1, -1), ...inBase64.filter(form => form.length > 7)];
    for (const [place, bytes] of places) for (const form of forms) assert.ok(!bytes.includes(form), `${form} is in ${place}`);
  }
}

export const isRunning = pid => /^State:\s+[^Z]/m.test(readOr(`/proc/${pid}/status`));

export class Agent {
  replies = [];

  constructor(mcp) {
    this.mcp = mcp;
  }

  /** `tool` goes without its `browser_`. */
  async raw(tool, args = {}, options = {}) {
    const result = await this.mcp.callTool({ name: `browser_${tool}`, arguments: args }, undefined, options);
    const text = result.content.map(part => part.text ?? '').join('\n').trim();
    this.replies.unshift(text);
    if (process.env.SHOW_REPLIES) console.log(`>>> ${tool} ${JSON.stringify(args)}\n${text}`);
    return { ...result, text };
  }

  async call(tool, args) {
    const { isError, text } = await this.raw(tool, args);
    assert.ok(!isError, `${tool} failed: ${text}`);
    return text;
  }

  async fails(tool, args, pattern) {
    const { isError, text } = await this.raw(tool, args);
    assert.ok(isError, `${tool} succeeded: ${text}`);
    assert.match(text, pattern);
    return text;
  }

  /** The ref on the latest line that holds `words`, of those that are still true. */
  ref(words) {
    const lines = this.replies.flatMap(reply => reply.split('\n'));
    const line = lines.find(one => one.includes(words) && one.includes('[ref='));
    assert.ok(line, `no ref for ${words} in:\n${this.replies[0]}`);
    return /\[ref=(e\d+)\]/.exec(line)[1];
  }

  open = url => this.call('navigate', { url });
  click = (words, more) => this.call('click', { target: this.ref(words), ...more });
  type = (words, text, more) => this.call('type', { target: this.ref(words), text, ...more });
  value = async code => JSON.parse((await this.call('evaluate', { function: code })).split(/\n(?:```diff|Page:)/)[0]);
  close = () => this.mcp.close();
}

/** One user's machine: a state folder, a workspace, and every process started there. */
export class Home {
  #sandbox = new Sandbox();
  #agents = [];
  path = fs.realpathSync(this.#sandbox.home);
  state = `${this.path}/state`;
  workspace = this.folder('project');

  constructor(env = {}) {
    const inherited = Object.entries(this.#sandbox.env).filter(([name]) => !/DISPLAY$|^ONEBROWSER_(?!LOG)|^(ANTHROPIC|OPENAI)_/.test(name));
    this.env = { ...Object.fromEntries(inherited), ...provider, ONEBROWSER_HOME: this.state, ONEBROWSER_CHROME: chromium, ...env };
  }

  static for(context, env) {
    const home = new Home(env);
    context.after(() => home.close());
    return home;
  }

  folder(name) {
    fs.mkdirSync(`${this.path}/${name}`, { recursive: true });
    return `${this.path}/${name}`;
  }

  get server() {
    return JSON.parse(fs.readFileSync(`${this.state}/server.json`, 'utf8'));
  }

  pids(pattern = /./) {
    return this.#sandbox.pids().filter(pid => pattern.test(readOr(`/proc/${pid}/cmdline`).replaceAll('\0', ' ')));
  }

  /** Not their helpers, nor the shell script that some packages start them with. */
  browsers() {
    return this.pids(/^(?!\S*\/sh |.*--type=).*--remote-debugging-pipe/);
  }

  async connect(transport, mcp = new Client({ name: 'tester', version: '1' })) {
    await mcp.connect(transport);
    this.#agents.push(new Agent(mcp));
    return this.#agents.at(-1);
  }

  agent(args = [], { cwd = this.workspace, env, mcp } = {}) {
    return this.connect(new StdioClientTransport({ command: binary, args: ['mcp', ...args], cwd, env: { ...this.env, ...env } }), mcp);
  }

  cli(args, { cwd = this.workspace, env } = {}) {
    return new Promise(resolve => execFile(binary, args, { cwd, env: { ...this.env, ...env } },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr })));
  }

  async serve(args = []) {
    const child = spawn(binary, ['serve', ...args], { env: this.env, stdio: ['ignore', 'pipe', 'ignore'] });
    await new Promise((resolve, reject) => child.once('exit', reject).stdout.once('data', resolve));
    return child;
  }

  api(route, init = {}) {
    const { url, token } = this.server;
    return fetch(url + route, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } });
  }

  /** A call under /api/browser-automation: its JSON reply, with the HTTP `status`. */
  async rest(method, route, body) {
    const response = await this.api(`/api/browser-automation${route}`, { method, body: body && JSON.stringify(body) });
    return { status: response.status, ...await response.json() };
  }

  /** A new API session, with `act(tool, args)`. `tool` goes without its `browser_`. */
  async session(body = {}) {
    const { session, error } = await this.rest('POST', '/sessions', body);
    assert.ok(session, error?.message);
    return { ...session, act: (tool, args) => this.rest('POST', `/sessions/${session.id}/actions`, { tool: `browser_${tool}`, args }) };
  }

  async close() {
    await Promise.all(this.#agents.map(agent => agent.close()));
    this.#sandbox.close();
  }
}

export async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** The URL of the example shop, running. */
export async function exampleShop(context) {
  const PORT = await freePort();
  const shop = spawn('node', [`${root}/examples/shop/server.mjs`], { env: { ...process.env, PORT }, stdio: 'ignore' });
  context.after(() => shop.kill());
  await eventually(() => fetch(`http://127.0.0.1:${PORT}`));
  return `http://127.0.0.1:${PORT}`;
}

export async function siteFor(context, pages, folders) {
  const site = await serve(typeof pages === 'string' ? { '/': pages } : pages, folders);
  context.after(() => site.close());
  return site;
}

/** A virtual display, and a way to list the browser windows on it. */
export async function display(context) {
  const xvfb = spawn('Xvfb', ['-displayfd', '1', '-screen', '0', '1400x900x24', '-nolisten', 'tcp'], { stdio: ['ignore', 'pipe', 'ignore'] });
  context.after(() => xvfb.kill());
  const env = { DISPLAY: `:${String(await once(xvfb.stdout, 'data')).trim()}` };
  const windows = () => execFileSync('xwininfo', ['-root', '-children'], { env: { ...process.env, ...env } }).toString()
    .match(/".* - (Chromium|Google Chrome[^"]*)"/g) ?? [];
  return { env, windows };
}

let shared;
after(() => shared?.close());

/** A test with an isolated agent that has opened the site's `/`. The tests of one file share a server. */
export function onPage(title, pages, run, folders) {
  test(title, async context => {
    shared ??= new Home();
    const site = await siteFor(context, pages, folders);
    const agent = await shared.agent(['--isolated']);
    context.after(() => agent.close());
    const page = typeof pages === 'string' || pages['/'] ? await agent.open(site.url) : undefined;
    await run({ agent, site, page, home: shared });
  });
}
