// Times a session's start, first page included, on an empty profile and on one with 3,000 cookies and 50 origins.
// Usage: node profiles.mjs [--rounds N]
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Sandbox } from './sandbox.mjs';
import { chrome } from './servers.mjs';
import { serve } from './site.mjs';

const { values: options } = parseArgs({ options: { rounds: { type: 'string', default: '9' } } });
const rounds = Number(options.rounds);
/** Lets the server warm its next context, and the last session save. */
const REST_MS = 1000;
const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const median = values => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1] * 10) / 10;

const sandbox = new Sandbox();
const site = await serve({ '/': '<p id=keys></p><script>keys.textContent = localStorage.length</script>' });
const cookies = many(3000, at => ({ name: `c${at}`, value: 'v'.repeat(40), domain: at < 10 ? '127.0.0.1' : `site${at % 300}.test`, path: '/' }));
const origins = many(50, at => ({
  origin: at ? `https://site${at}.test` : site.url,
  localStorage: many(50, key => ({ name: `key${key}`, value: 'v'.repeat(100) })),
  indexedDB: [{ name: 'app', version: 1, stores: [{ name: 'records', records: many(100, key => ({ key, value: { text: 'v'.repeat(100) } })) }] }],
}));

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** What Chromium alone takes to set the cookies in a context with a blank page, over its own pipe. */
async function chromiumAlone() {
  const switches = ['--headless', '--no-sandbox', '--remote-debugging-pipe', '--disable-background-networking', `--user-data-dir=${sandbox.home}/alone`];
  const browser = spawn(chrome, switches, { env: sandbox.env, stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const chunks = on(browser.stdio[4], 'data');
  const send = async (method, params) => {
    browser.stdio[3].write(`{"id":1,"method":"${method}","params":${params}}\0`);
    let answer = '';
    while (!answer.endsWith('\0')) answer += (await chunks.next()).value[0];
    const { result, error } = JSON.parse(answer.slice(0, -1));
    if (error) throw new Error(error.message);
    return result;
  };
  const samples = [];
  while (samples.length < rounds) {
    const context = await send('Target.createBrowserContext', '{}');
    await send('Target.createTarget', JSON.stringify({ ...context, url: 'about:blank' }));
    await sleep(REST_MS / 2);
    const params = JSON.stringify({ ...context, cookies });
    samples.push(await timed(() => send('Storage.setCookies', params)));
    await send('Target.disposeBrowserContext', JSON.stringify(context));
  }
  // Not a signal, which would end only the shell script that some packages start it with.
  browser.stdio[3].end();
  await once(browser, 'exit');
  return median(samples);
}

try {
  const env = { ...sandbox.env, ONEBROWSER_HOME: `${sandbox.home}/state`, ONEBROWSER_CHROME: chrome };
  await once(spawn(process.env.ONEBROWSER ?? 'onebrowser', ['serve'], { env, stdio: ['ignore', 'pipe', 'ignore'] }).stdout, 'data');
  const { url, token } = JSON.parse(fs.readFileSync(`${env.ONEBROWSER_HOME}/server.json`, 'utf8'));
  const call = async (method, route, body) => {
    const response = await fetch(`${url}/api/browser-automation${route}`, { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  for (const name of ['empty', 'full']) await call('POST', '/profiles', { name });
  await call('POST', '/profiles/full/state', { text: JSON.stringify({ cookies, origins }) });

  const samples = { empty: [], full: [] };
  for (let round = 0; round <= rounds; round++) {
    for (const [profileName, keys] of [['empty', '0'], ['full', '50']]) {
      let session;
      const time = await timed(async () => ({ session } = await call('POST', '/sessions', { profileName, initialUrl: site.url, config: { recording: false } })));
      const { data } = await call('POST', `/sessions/${session.id}/actions`, { tool: 'browser_extract', args: { target: '#keys' } });
      if (data !== keys) throw new Error(`the page saw ${data} keys of the ${profileName} profile`);
      await call('DELETE', `/sessions/${session.id}`);
      if (round > 0) samples[profileName].push(time); // the first starts the browser
      await sleep(REST_MS);
    }
  }
  const [empty, full, alone] = [median(samples.empty), median(samples.full), await chromiumAlone()];
  console.table({
    'empty profile': { ms: empty },
    '3,000 cookies and 50 origins': { ms: full },
    'Chromium alone, setting the cookies': { ms: alone },
    'our own cost (target: under 50)': { ms: median([full - empty - alone]) },
  });
} finally {
  site.close();
  sandbox.close();
}
