// Measures the server's own CPU and memory for each remote session, whose browser is not its cost.
// Usage: node remote.mjs [SESSIONS]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { remoteChromium } from '../tests/providers/remote.mjs';
import { Sandbox } from './sandbox.mjs';
import { serve } from './site.mjs';

const SESSIONS = Number(process.argv[2] ?? 30);
const [SECONDS, CLICKS, WATCHED] = [10, 10, 2];

const site = await serve({
  '/': `<button onclick="out.textContent++">Count</button><p id=out>0</p><main style="columns:3">${'<p>The quick brown fox jumps over the lazy dog.</p>'.repeat(60)}</main>`,
});
const sandbox = new Sandbox();
process.on('exit', () => sandbox.close());
const browser = await remoteChromium({ after: end => process.on('exit', end) });
const env = { ...sandbox.env, ONEBROWSER_HOME: `${sandbox.home}/state`, ONEBROWSER_PROVIDER: 'cdp', ONEBROWSER_CDP_URL: browser.ws };
const server = spawn(process.env.ONEBROWSER ?? 'onebrowser', ['serve'], { env, stdio: ['ignore', 'pipe', 'ignore'] });
await once(server.stdout, 'data');
const { url, token } = JSON.parse(fs.readFileSync(`${env.ONEBROWSER_HOME}/server.json`, 'utf8'));

async function post(route, body) {
  const headers = { authorization: `Bearer ${token}` };
  const reply = await (await fetch(`${url}/api/browser-automation/sessions${route}`, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  if (!reply.success) throw new Error(JSON.stringify(reply));
  return reply;
}
const open = async () => (await post('', { initialUrl: site.url, config: { timeout: { idleTimeout: 20 } } })).session;
const act = ({ id }, tool, args) => post(`/${id}/actions`, { tool: `browser_${tool}`, args });
const proc = file => fs.readFileSync(`/proc/${server.pid}/${file}`, 'utf8');
const megabytes = () => Number(/Pss_Anon:\s+(\d+)/.exec(proc('smaps_rollup'))[1]) / 1024;
const cpuMs = () => proc('stat').split(') ')[1].split(' ').slice(11, 13).reduce((sum, ticks) => sum + ticks * 10, 0);
const show = (name, value, unit) => console.log(`| ${name} | ${Number(value.toPrecision(2))} ${unit} |`);

async function cpuOf(work) {
  const before = cpuMs();
  await work();
  return cpuMs() - before;
}

await act(await open(), 'click', { target: 'Count' }); // what is set up once
const [sessions, base] = [[], megabytes()];
console.log(`| the server, with ${SESSIONS} recorded sessions at a CDP URL | cost |\n|---|---|`);
show('memory with one session', base, 'MB');
show('CPU to open one and load its page', await cpuOf(async () => {
  while (sessions.length < SESSIONS) sessions.push(await open());
}) / SESSIONS, 'ms');
show('CPU for a click', await cpuOf(async () => {
  for (let round = 0; round < CLICKS; round++) for (const session of sessions) await act(session, 'click', { target: 'Count' });
}) / SESSIONS / CLICKS, 'ms');
show('memory for each further one', (megabytes() - base) / SESSIONS, 'MB');
await sleep(2000);
const idle = await cpuOf(() => sleep(SECONDS * 1000));
show('CPU for an idle one', idle / SESSIONS / SECONDS, 'ms a second');

const animated = sessions.slice(0, WATCHED);
const animate = '() => void document.body.animate({ translate: "300px" }, { duration: 2000, iterations: Infinity })';
for (const session of animated) await act(session, 'evaluate', { function: animate });
show('CPU for one whose page animates', (await cpuOf(() => sleep(SECONDS * 1000)) - idle) / WATCHED / SECONDS, 'ms a second');
const seen = { pictures: 0, bytes: 0 };
for (const { liveViewUrl } of animated) {
  const socket = new WebSocket(`${liveViewUrl.replace('http', 'ws')}/stream`).on('message', (data, isBinary) => {
    if (!isBinary) return;
    Object.assign(seen, { pictures: seen.pictures + 1, bytes: seen.bytes + data.length });
    socket.send(JSON.stringify({ look: { type: 'drawn' } }));
  });
}
show('CPU for a picture in the live view', (await cpuOf(() => sleep(SECONDS * 1000)) - idle) / seen.pictures, 'ms');
console.log(`| size of that picture | ${Math.round(seen.bytes / seen.pictures / 1024)} kB |`);
process.exit();
