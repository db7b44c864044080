// Faults at seeded random moments, ROUNDS times each. Every call must end, the next must work, and nothing be orphaned or lost.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { Project, sessionsOf } from '../project.mjs';
import { eventually, Home, isRunning, siteFor } from '../support.mjs';
import { seeded } from './measure.mjs';

const rounds = Number(process.env.ROUNDS ?? 10);
const random = seeded(Number(process.env.SEED ?? 1) * 7919);
const page = `<input aria-label=Name><button onclick="fetch('/delay?ms=30').then(() => out.textContent++)">Add</button><p id=out>0</p>`;

function kill(pids, signal = 'SIGKILL') {
  for (const pid of pids) if (isRunning(pid)) process.kill(pid, signal);
}

async function stall(context, url, begin) {
  const socket = new WebSocket(url).on('error', () => {});
  context.after(() => socket.terminate());
  await once(socket, 'open');
  socket.pause();
  begin?.(socket);
}

const faults = {
  'a killed renderer': home => kill(home.pids(/--type=renderer/)),
  'a killed GPU or network process': home => kill(home.pids(/--type=(gpu-process|utility)/)),
  'a killed Chromium': home => kill(home.browsers()),
  'a killed server': home => kill([home.server.pid]),
  'a corrupt server.json': home => fs.writeFileSync(`${home.state}/server.json`, '{"url": \0'),
  'a killed client': async (home, site) => {
    const other = await home.agent();
    other.raw('navigate', { url: site.url }).catch(() => {});
    await sleep(random() * 200);
    kill([other.mcp.transport.pid]);
  },
  'a stalled viewer': async (home, _, context) => stall(context, `${(await sessionsOf(home))[0].liveViewUrl.replace('http', 'ws')}/stream`),
  'a stalled CDP client': async (home, _, context) => stall(context, (await sessionsOf(home))[0].cdpUrl,
    socket => socket.send(JSON.stringify({ id: 1, method: 'Target.setDiscoverTargets', params: { discover: true } }))),
  // Past this size, every write to the database fails.
  'writes that fail': async home => {
    const limit = size => execFileSync('prlimit', ['--pid', String(home.server.pid), `--fsize=${size}:`]);
    limit(1);
    await sleep(300);
    limit('unlimited');
  },
};

for (const [name, strike] of Object.entries(faults)) {
  test(name, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, page)];
    const [agent, acknowledged] = [await home.agent(), []];
    for (let round = 0; round < rounds; round++) {
      await agent.open(site.url);
      let isOver = false;
      const struck = sleep(random() * 400).then(() => strike(home, site, context)).finally(() => (isOver = true));
      while (!isOver) {
        const text = `round ${round}, ${random()}`;
        for (const [tool, args] of [['navigate', { url: site.url }], ['type', { target: 'input', text }], ['click', { target: 'button' }]]) {
          const { isError, text: reply } = await agent.raw(tool, args, { timeout: 40000 });
          assert.ok(reply);
          if (!isError && tool === 'type') acknowledged.push(text);
        }
      }
      await struck;
      await sleep(100);
      await agent.open(site.url);
      assert.match(await agent.click('"Add"'), /\+.*: "?1/);
    }
    await agent.close();
    await home.cli(['stop']);
    await eventually(() => assert.deepEqual(home.pids(), []));

    await home.serve();
    const { sessions } = await home.rest('GET', '/sessions');
    assert.deepEqual(sessions.filter(({ status }) => status !== 'stopped' && status !== 'error'), []);
    const logs = await Promise.all(sessions.map(({ id }) => home.rest('GET', `/sessions/${id}/actions?type=type`)));
    const logged = logs.flatMap(log => log.actions).map(action => action.details.text);
    // While the disk refuses writes, actions go on unlogged.
    if (name !== 'writes that fail') assert.deepEqual(acknowledged.filter(text => !logged.includes(text)), []);
  });
}

test('a killed test runner', async context => {
  const home = Home.for(context);
  await home.serve();
  const project = new Project(home, { spec: `for (let i = 0; i < 50; i++) test('t' + i, ({ page }) => page.goto('data:,' + i))` });
  for (let round = 0; round < rounds; round++) {
    const run = project.startRun();
    await eventually(async () => assert.ok((await sessionsOf(home)).length > 0));
    await sleep(random() * 400);
    kill(home.pids(round % 2 ? /playwright\/lib\/\w+\/\w*process/i : /cli\.js test|playwright\/lib/));
    await run.ended;
    await eventually(async () => assert.deepEqual(await sessionsOf(home), []));
    await eventually(() => assert.deepEqual(home.pids(/onebrowser idle/), []));
  }
});

test('500 failed pages stay within the cap', async context => {
  const home = Home.for(context);
  // A failure ends its worker, which is slow, so each test leaves ten contexts behind.
  const spec = `for (let i = 0; i < 50; i++) test('t' + i, async ({ browser }) => { for (let j = 0; j < 10; j++) await browser.newPage(); throw 1 })`;
  assert.match((await new Project(home, { spec }).run()).stderr, /kept 10 failed pages/);
  assert.equal((await sessionsOf(home)).length, 10);
  await eventually(() => assert.ok(home.pids(/--type=renderer/).length <= 12));
});
