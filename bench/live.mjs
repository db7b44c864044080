// Measures the live view in a real viewer, and what recording costs a session.
// Usage: node live.mjs
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from '@playwright/test';
import { Sandbox } from './sandbox.mjs';
import { chrome } from './servers.mjs';
import { serve } from './site.mjs';

const [SECONDS, KEYS, CLICKS] = [5, 40, 200];
const TICK_MS = 10; // the unit of CPU time in /proc

const text = `<main style="columns:3">${'<p>The quick brown fox jumps over the lazy dog, again and again.</p>'.repeat(60)}</main>`;
const site = await serve({
  '/animated': `${text}<div style="position:fixed;top:200px;width:300px;height:300px;background:conic-gradient(red,blue,red);animation:roll 2s linear infinite"></div>
    <style>@keyframes roll { to { translate: 900px; rotate: 360deg } }</style>`,
  '/keys': `<input autofocus style="position:fixed;left:0;top:0;width:200px;height:60px;background:black"
    oninput="style.background = value.length % 2 ? 'white' : 'black'">${text}`,
  '/clicks': `<button onclick="out.textContent++">Count</button><p id=out>0</p>${text}`,
});
const sandbox = new Sandbox();
const env = { ...sandbox.env, ONEBROWSER_HOME: `${sandbox.home}/state`, ONEBROWSER_CHROME: chrome };
await once(spawn(process.env.ONEBROWSER ?? 'onebrowser', ['serve'], { env, stdio: ['ignore', 'pipe', 'ignore'] }).stdout, 'data');
const { url, token } = JSON.parse(fs.readFileSync(`${env.ONEBROWSER_HOME}/server.json`, 'utf8'));
const browser = await chromium.launch({ executablePath: chrome });

async function api(method, route, body) {
  const response = await fetch(`${url}/api/browser-automation${route}`, { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
  const reply = await response.json();
  if (!reply.success) throw new Error(JSON.stringify(reply));
  return reply;
}

async function inSession(path, recording, measure) {
  const { session } = await api('POST', '/sessions', { initialUrl: site.url + path, config: { recording } });
  await sleep(1000);
  return measure(session).finally(() => api('DELETE', `/sessions/${session.id}`));
}

/** The viewer's canvas fires `drawn` with each picture. */
const inViewer = (path, measure) => inSession(path, true, async ({ liveViewUrl }) => {
  const page = await browser.newPage();
  await page.addInitScript(`const { drawImage } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.drawImage = function (...all) { drawImage.apply(this, all); this.canvas.dispatchEvent(new Event('drawn')); }`);
  await page.goto(liveViewUrl);
  await page.locator('canvas').click({ position: { x: 20, y: 20 } });
  await sleep(1000);
  return measure(page, page.locator('canvas')).finally(() => page.close());
});

/** Counts the viewer's own frames that show a new picture. */
const framesPerSecond = (_, canvas) => canvas.evaluate(async (own, seconds) => {
  const shown = new Set();
  own.addEventListener('drawn', () => globalThis.requestAnimationFrame(time => shown.add(time)));
  await new Promise(resolve => setTimeout(resolve, seconds * 1000));
  return shown.size / seconds;
}, SECONDS);

/** From the key's event in the viewer to the first of the viewer's frames that shows its effect. */
async function keyToPixel(page, canvas) {
  const samples = [];
  for (let key = 1; key <= KEYS; key++) {
    await canvas.evaluate((own, isLight) => {
      let pressed;
      globalThis.addEventListener('keydown', event => (pressed = event.timeStamp), { once: true, capture: true });
      own.delay = new Promise(resolve => own.addEventListener('drawn', function check() {
        if (own.getContext('2d').getImageData(190, 8, 1, 1).data[0] > 127 !== isLight) return;
        own.removeEventListener('drawn', check);
        globalThis.requestAnimationFrame(() => resolve(performance.now() - pressed));
      }));
    }, key % 2 === 1);
    await page.keyboard.press('i');
    samples.push(await canvas.evaluate(own => own.delay));
    await sleep(100);
  }
  return samples;
}

async function clicks({ id }) {
  const samples = [];
  for (let click = 0; click < CLICKS; click++) {
    const start = performance.now();
    await api('POST', `/sessions/${id}/actions`, { tool: 'browser_click', args: { target: 'button' } });
    samples.push(performance.now() - start);
    await sleep(20);
  }
  return samples;
}

/** Of one core, for the server and its browser together. */
async function idlePercent() {
  const ticksOf = pid => fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 13).map(Number);
  await sleep(3000);
  const pids = sandbox.pids();
  const used = () => pids.flatMap(ticksOf).reduce((sum, ticks) => sum + ticks * TICK_MS, 0);
  const before = used();
  await sleep(SECONDS * 1000);
  return (used() - before) / SECONDS / 10;
}

const rank = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)];
const table = {};
const note = (row, value, target = '') => (table[row] = { value: Math.round(value * 10) / 10, target });
try {
  note('frames a second', await inViewer('/animated', framesPerSecond), '25 or more');
  const delays = await inViewer('/keys', keyToPixel);
  note('key press to pixel, median ms', rank(delays, 0.5), 'under 60');
  note('key press to pixel, 90th percentile ms', rank(delays, 0.9));
  for (const [recording, how] of [[false, 'not recorded'], [true, 'recorded']]) {
    note(`click, ${how}, median ms`, rank(await inSession('/clicks', recording, clicks), 0.5));
    note(`still page, ${how}, % of a core`, await inSession('/clicks', recording, idlePercent));
  }
} finally {
  await browser.close();
  site.close();
  sandbox.close();
}
console.table(table);
