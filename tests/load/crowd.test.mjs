// Many sessions at once, and pages that flood one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Home, siteFor } from '../support.mjs';
import { footprint, median, timed } from './measure.mjs';

const SESSIONS = 100;

test('100 sessions each do their own task, and the next gets a 429', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, `<input><button onclick="document.cookie = 'own=' + document.querySelector('input').value + document.cookie; out.append(location.search + ' ' + document.cookie)">Save</button><p id=out></p>`);
  await home.serve(['--max-sessions', String(SESSIONS)]);
  const began = performance.now();
  const sessions = await Promise.all(Array.from({ length: SESSIONS }, async (_, own) => {
    const session = await home.session({ initialUrl: `${site.url}/?${own}` });
    for (const [tool, args] of [['type', { target: 'input', text: String(own) }], ['click', { target: 'button' }]]) {
      const { success, text } = await session.act(tool, args);
      assert.ok(success, text);
    }
    assert.equal((await session.act('extract', { target: '#out' })).data, `?${own} own=${own}`);
    return session;
  }));
  const allMs = Math.round(performance.now() - began);
  const [refusalMs, { status }] = await timed(() => home.rest('POST', '/sessions'));
  assert.equal(status, 429);
  for (const { id } of sessions) assert.equal((await home.rest('GET', `/sessions/${id}/actions`)).total, 4);
  context.diagnostic(JSON.stringify({ allMs, refusalMs, ...footprint(home) }));
});

const forever = step => `<script>const again = new MessageChannel(); let n = 0;
  again.port1.onmessage = () => { ${step}; again.port2.postMessage(0) }; setTimeout(() => again.port2.postMessage(0), 700)</script>`;
const floods = {
  console: forever(`console.log('x'.repeat(1000), n++)`),
  errors: forever(`setTimeout(() => { throw new Error('x'.repeat(1000)) })`),
  requests: forever(`fetch('data:,' + 'x'.repeat(1000) + n++)`),
  popups: forever(`open('about:blank')`),
  dialogs: forever('alert(n++)'),
  'DOM changes': forever(`document.body.innerHTML = ('<p>' + n++).repeat(100)`),
  addresses: forever(`history.replaceState(0, '', '?' + n++); document.title = n`),
  downloads: forever(`Object.assign(document.createElement('a'), { href: 'data:,' + 'x'.repeat(1000), download: 'a.txt' }).click()`),
};

for (const [name, page] of Object.entries(floods)) {
  test(`a flood of ${name} stays bounded, and another session goes on`, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, { '/': '<button onclick="textContent++">0</button>', '/flood': `<body>${page}` })];
    await home.serve();
    const calm = await home.session({ initialUrl: site.url });
    const clickMs = () => median(15, async () => assert.ok((await calm.act('click', { target: 'button' })).success));
    const [usualMs, before] = [await clickMs(), footprint(home)];
    const flooding = await home.session({ initialUrl: `${site.url}/flood` });
    await sleep(5000);
    const floodedMs = await clickMs();
    await sleep(5000);
    const grownMB = footprint(home).serverMB - before.serverMB;
    context.diagnostic(JSON.stringify({ usualMs, floodedMs, grownMB }));
    assert.ok(grownMB < 60, `${grownMB} MB`);
    assert.ok((await home.rest('DELETE', `/sessions/${flooding.id}`)).success);
    await clickMs();
  });
}
