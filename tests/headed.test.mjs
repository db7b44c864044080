// With a display, here Xvfb: one window, which outlasts its client.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { button, display, eventually, fullChromium, Home, isRunning, siteFor } from './support.mjs';

test('clients share one window, which stays and is picked up', async context => {
  const home = Home.for(context, { ONEBROWSER_CHROME: fullChromium, ONEBROWSER_GRACE: '0.5' });
  const { env, windows } = await display(context);
  const site = await siteFor(context, `<input aria-label=Note>${button('Go')}`);
  const starter = await home.agent(); // the server itself gets no display
  await starter.call('list');

  const [first, second] = [await home.agent([], { env }), await home.agent(['--headless'], { env })];
  await first.open(site.url);
  assert.match(await second.open(`${site.url}/?second`), /with a window/);
  assert.equal(windows().length, 1);
  await first.type('"Note"', 'left here');
  await first.click('"Go"');
  await site.reported('Go');
  assert.equal((await first.raw('take_screenshot')).content.at(-1).type, 'image');
  await second.call('close');

  await Promise.all([starter, first, second].map(agent => agent.close()));
  await sleep(7000);
  assert.equal(windows().length, 1);
  const next = await home.agent([], { env });
  assert.match(await next.call('snapshot'), /left here/);
  const { pid } = home.server;
  await next.call('close');
  await eventually(() => assert.equal(windows().length, 0));
  await next.close();
  await eventually(() => assert.ok(!isRunning(pid)));
});

test('--headless opens no window, and a dead display falls back to it', async context => {
  const home = Home.for(context, { ONEBROWSER_CHROME: fullChromium });
  const { env, windows } = await display(context);
  await (await home.agent(['--headless'], { env })).open('data:,a');
  assert.match(await (await home.agent([], { env })).open('data:,b'), /opened headless/);
  assert.deepEqual(windows(), []);
  assert.match(await (await home.agent(['--isolated'], { env: { DISPLAY: ':4999' } })).open('data:,shown'), /could not open a window[^]*shown/);
});
