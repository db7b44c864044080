// Times what speed.mjs does not: each interface, very large pages, and the server's own footprint.
// Usage: node wide.mjs [PART...], of: interfaces proxy sessions rows frames footprint
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { chromium } from '@playwright/test';
import { Agent } from './agent.mjs';
import { Sandbox } from './sandbox.mjs';
import { chrome, servers } from './servers.mjs';
import { serve } from './site.mjs';

const onebrowser = process.env.ONEBROWSER ?? 'onebrowser';
const TICK_MS = 10; // the unit of CPU time in /proc
const repeat = (count, part) => Array.from({ length: count }, (_, at) => part(at)).join('');
const send = at => `<button onclick="this.after('Parcel ${at} sent')">Ship ${at}</button>`;
const table = count => `<table>${repeat(count, at => `<tr><td>Order ${at}<td><a href="/orders/${at}">Customer ${at}</a><td>${send(at)}`)}</table>`;
const site = await serve({
  '/': '<h1>Account</h1><button onclick="out.textContent++">Add</button><p id=out>0</p>',
  '/2000': table(2000),
  '/20000': table(20000),
  '/frames': repeat(49, () => '<iframe src=OTHER/></iframe>') + '<iframe src=OTHER/last></iframe>',
  '/last': send(40),
  '/shadows': repeat(10000, at => `<div><template shadowrootmode=open>${send(at)}</template></div>`),
});

const rounded = ms => Number(ms.toPrecision(3));
async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
async function median(count, sample) {
  const samples = [];
  while (samples.length < count) samples.push(await sample());
  return rounded(samples.sort((a, b) => a - b)[count >> 1]);
}

/** Runs `work` beside a server of its own. */
async function served(work) {
  const sandbox = new Sandbox();
  const env = { ...sandbox.env, ...servers.onebrowser.launch(sandbox.home).env, ONEBROWSER_HEADLESS: '1' };
  try {
    await once(spawn(onebrowser, ['serve'], { env, stdio: ['ignore', 'pipe', 'ignore'] }).stdout, 'data');
    const { url, token, pid } = JSON.parse(fs.readFileSync(`${env.ONEBROWSER_HOME}/server.json`, 'utf8'));
    const headers = { authorization: `Bearer ${token}` };
    const api = async (method, route, body) => {
      const reply = await (await fetch(`${url}/api/browser-automation${route}`, { method, headers, body: JSON.stringify(body) })).json();
      if (!reply.success) throw new Error(JSON.stringify(reply));
      return reply;
    };
    const open = async config => (await api('POST', '/sessions', { initialUrl: site.url, config })).session;
    return await work({ sandbox, env, url, headers, pid, api, open });
  } finally {
    sandbox.close();
  }
}

const parts = {
  interfaces: () => served(async ({ sandbox, env, url, headers, api, open }) => {
    const [stdio, http, { id }] = [await Agent.start('onebrowser', sandbox), new Client({ name: 'bench', version: '1' }), await open()];
    await http.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp?headless&isolated`), { requestInit: { headers } }));
    const callers = {
      'MCP on stdio': (tool, args) => stdio.call(`browser_${tool}`, args),
      'MCP on HTTP': (tool, args) => http.callTool({ name: `browser_${tool}`, arguments: args }),
      'REST, recorded': (tool, args) => api('POST', `/sessions/${id}/actions`, { tool: `browser_${tool}`, args }),
      'shell verb': (tool, args) => promisify(execFile)(onebrowser, [tool, ...Object.values(args)], { env, cwd: sandbox.home }),
    };
    const figures = {};
    for (const [name, call] of Object.entries(callers)) {
      const ms = (tool, args) => median(21, () => sleep(50).then(() => time(() => call(tool, args))));
      figures[name] = { 'navigate ms': await ms('navigate', { url: site.url }), 'click ms': await ms('click', { target: 'button' }), 'snapshot ms': await ms('snapshot', {}) };
    }
    await Promise.all([stdio.close(), http.close()]);
    return figures;
  }),

  proxy: () => served(async ({ open }) => {
    const own = await chromium.launch({ executablePath: chrome, args: ['--remote-debugging-port=0'] });
    const through = await chromium.connectOverCDP((await open({ recording: false })).cdpUrl);
    const roundTrip = async page => {
      const cdp = await page.context().newCDPSession(page);
      return median(2001, () => time(() => cdp.send('Runtime.evaluate', { expression: '1' })));
    };
    const figures = { direct: await roundTrip(await own.newPage()), 'through cdpUrl': await roundTrip(through.contexts()[0].pages()[0]) };
    await Promise.all([own.close(), through.close()]);
    return { 'CDP round trip, ms': figures };
  }),

  sessions: () => served(async ({ api, open }) => {
    const paced = async (begin, end) => {
      let begun;
      await sleep(600);
      const ms = await time(async () => (begun = await begin()));
      await end(begun);
      return ms;
    };
    await open();
    const ours = await median(11, () => paced(open, ({ id }) => api('DELETE', `/sessions/${id}`)));
    const launch = async () => {
      const browser = await chromium.launch({ executablePath: chrome });
      await (await browser.newPage()).goto(site.url);
      return browser;
    };
    const playwright = await median(11, () => paced(launch, browser => browser.close()));
    return { 'new session, page loaded, ms': { onebrowser: ours, playwright, lead: rounded(playwright / ours) } };
  }),

  rows: () => served(async ({ sandbox }) => {
    const [agent, figures] = [await Agent.start('onebrowser', sandbox), {}];
    for (const count of [2000, 20000]) {
      let at = 1500;
      const navigate = await median(3, () => time(() => agent.open(`${site.url}/${count}`)));
      const snapshot = await median(3, () => time(() => agent.do('look')));
      const find = await median(3, () => time(() => agent.do('find', `Ship ${++at}`)));
      const click = await median(3, () => agent.ref('button', `Ship ${++at}`, true).then(ref => time(() => agent.do('click', ref))));
      figures[`${count} rows, ms`] = { navigate, snapshot, find, click };
    }
    const [small, large] = Object.values(figures);
    figures.ratio = Object.fromEntries(Object.keys(small).map(step => [step, rounded(large[step] / small[step])]));
    await agent.close();
    return figures;
  }),

  async frames() {
    const figures = {};
    for (const [row, path] of [['50 frames, ms', '/frames'], ['10000 shadow roots, ms', '/shadows']]) {
      for (const name of Object.keys(servers)) {
        const sandbox = new Sandbox();
        const agent = await Agent.start(name, sandbox);
        const task = async () => {
          await agent.open(site.url + path);
          await agent.do('click', await agent.ref('button', 'Ship 40', true));
          await agent.sees('Parcel 40 sent', true);
        };
        (figures[row] ??= {})[name] = await agent.open(site.url).then(() => median(3, () => time(task))).catch(() => 'failed');
        sandbox.close();
        await agent.close();
      }
    }
    return figures;
  },

  footprint: () => served(async ({ pid, open }) => {
    const megabytes = () => Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
    const cpuMs = () => fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15).reduce((sum, ticks) => sum + ticks * TICK_MS, 0);
    const idle = async () => {
      await sleep(2000);
      const before = cpuMs();
      await sleep(10000);
      return { MB: rounded(megabytes()), 'CPU ms in 10 s': cpuMs() - before };
    };
    const figures = { 'no session': await idle() };
    for (let count = 0; count < 30; count++) await open();
    return { ...figures, '30 idle sessions': await idle() };
  }),
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) console.table(await parts[name]());
site.close();
