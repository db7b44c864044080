// Opens, uses and closes sessions for MINUTES (30 by default). What the server holds must be flat by the end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Home, siteFor } from '../support.mjs';
import { footprint } from './measure.mjs';

const minutes = Number(process.env.MINUTES ?? 30);

test(`${minutes} minutes of sessions leave memory, descriptors, processes and disk flat`, async context => {
  const file = (_, response) => response.setHeader('content-disposition', 'attachment; filename=a.bin').end(Buffer.alloc(100_000));
  const page = `<input><button onclick="console.log(localStorage.at = Date.now()); open('/')">Open</button><a href=/file>File</a><iframe src=OTHER/inner></iframe>`;
  const [home, site] = [Home.for(context), await siteFor(context, { '/': page, '/inner': 'Inner', '/file': file })];
  await home.serve(['--history-mb', '2']);
  const steps = [['navigate', { url: site.url }], ['type', { target: 'input', text: 'a' }], ['download', { target: 'a' }], ['click', { target: 'button' }], ['take_screenshot', {}]];
  let rounds = 0;
  async function work(share) {
    for (const end = Date.now() + minutes * 60_000 * share; Date.now() < end; rounds++) {
      const [session, agent] = [await home.session(), await home.agent(['--isolated'], { cwd: '/' })];
      for (const [tool, args] of steps) {
        const [{ success, text }] = await Promise.all([session.act(tool, args), tool === 'download' || agent.call(tool, args)]);
        assert.ok(success, text);
      }
      await Promise.all([agent.close(), home.rest('DELETE', `/sessions/${session.id}`)]);
    }
    await sleep(3000);
    return footprint(home);
  }
  const [warm, last] = [await work(1 / 3), await work(2 / 3)];
  context.diagnostic(JSON.stringify({ sessions: 2 * rounds, warm, last }));
  for (const [name, allowance] of Object.entries({ serverMB: 8, descriptors: 4, processes: 2, diskMB: 8 })) {
    assert.ok(last[name] <= warm[name] + allowance, `${name}: ${warm[name]}, then ${last[name]}`);
  }
});
