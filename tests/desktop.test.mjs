// With a display, here Xvfb: the editor, agents and headed tests do not flood the desktop.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { Editor } from './editor-support.mjs';
import { sessionsOf } from './project.mjs';
import { button, display, eventually, fullChromium, Home, siteFor } from './support.mjs';

async function setUp(context) {
  const home = Home.for(context, { ONEBROWSER_CHROME: fullChromium });
  const [{ env }, site] = await Promise.all([display(context), siteFor(context, `<input aria-label=Note>${button('Go')}`)]);
  /** The top left corner of each browser window that is on the screen. */
  const corners = () => [...execFileSync('xwininfo', ['-root', '-children'], { env: { ...process.env, ...env } }).toString()
    .matchAll(/ - (?:Chromium|Google Chrome[^"]*)".* \+(\d+\+\d+)$/gm)].map(match => match[1]);
  return { home, env, site, corners };
}

test('the editor and agents share one window, and each workspace has its own', async context => {
  const { home, env, site, corners } = await setUp(context);
  const [editor, agent] = [new Editor(home, { env }), await home.agent([], { env })];
  await editor.recordAtCursor();
  await agent.open(site.url);
  await agent.type('"Note"', 'left here');
  await eventually(() => assert.match(editor.recorded.join(), /goto.*fill\('left here'\)/));
  assert.equal(corners().length, 1);

  await Promise.all([editor.close(), agent.close()]);
  const next = await home.agent([], { env });
  assert.match(await next.call('snapshot'), /left here/);
  await next.click('"Go"');
  await site.reported('Go');
  assert.equal(corners().length, 1);

  await new Editor(home, { env, name: 'other', version: '1.53' }).pickLocator();
  assert.equal(corners().length, 2);
  assert.deepEqual((await sessionsOf(home)).map(session => session.tabs.map(tab => tab.url)), [[`${site.url}/`], ['about:blank']]);
});

test('headed tests open where that window is, and their failed pages wait out of sight', async context => {
  const { home, env, site, corners } = await setUp(context);
  const spec = `for (const name of ['first', 'second']) test(name + ' fails', async ({ page }) => { await page.goto('/?' + name); throw new Error('no'); });
    test('waits', async ({ page }) => { await page.goto('/?waiting'); await expect.poll(() => fs.existsSync('go'), { timeout: 25000 }).toBe(true); });`;
  const [editor, agent] = [new Editor(home, { env, spec, config: { use: { baseURL: site.url } } }), await home.agent([], { env })];
  await agent.open(site.url);
  const [place] = corners();
  const windowsAre = count => eventually(() => assert.deepEqual(corners(), Array(count).fill(place)));

  const running = editor.runTests({ headed: true });
  await eventually(async () => assert.match(await agent.call('list'), /Running test "waits"[^]*waiting/), 90000);
  await windowsAre(2);
  editor.write('go', '');
  await running;
  await windowsAre(1);

  const [, first, second] = await sessionsOf(home);
  for (const { id } of [first, second]) {
    await agent.call('switch', { browser: id });
    await agent.click('"Go"');
    await windowsAre(2);
    await home.cli(['close', id]);
    await windowsAre(1);
  }

  assert.equal(await editor.runTests({ showBrowser: true, headed: true, grep: 'fails' }), 'failed');
  await windowsAre(2);
  await editor.close();
  await windowsAre(1);
  await eventually(async () => assert.deepEqual((await sessionsOf(home)).map(session => session.phase), [undefined, 'kept', 'kept']));
});
