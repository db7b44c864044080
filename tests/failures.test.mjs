// Failed tests' pages are kept for agents, and running ones can be watched.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Project, sessionsOf, versions } from './project.mjs';
import { binary, display, eventually, freePort, fullChromium, Home, isRunning, root, siteFor } from './support.mjs';

const pages = {
  '/first': '<script>console.warn("on the first page")</script>',
  '/': `<input aria-label=Note><p id=out></p><a href=/file>File</a><iframe src="OTHER/frame"></iframe><button onclick="window.open('/frame')">Open</button>
    <button onclick="fetch('/api').then(response => response.text()).then(text => { out.textContent = text; console.error('got', text) })">Load</button>`,
  '/frame': '<button onclick="alert(1)">Framed</button>',
  '/api': (_, response) => response.end('real'),
  '/file': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=a.txt' }).end('saved'),
  '/ticking': '<script>setInterval(() => report("tick"), 50)</script>',
};
const titles = async home => (await sessionsOf(home)).map(session => session.test.title);

for (const version of Object.keys(versions)) {
  test(`an agent finds the page as a failed ${version} test left it, and every tool works there`, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, pages)];
    const use = { baseURL: site.url, viewport: { width: 500, height: 400 }, locale: 'de-DE', timezoneId: 'Asia/Tokyo', colorScheme: 'dark', channel: version === '1.53' ? 'chromium' : undefined };
    const project = new Project(home, { version, config: { use }, spec: `test('passes', ({ page }) => page.goto('/'));
      test.describe('basket', () => test('adds up', async ({ page }) => {
        await page.route('**/api', route => route.fulfill({ body: 'mocked' }));
        page.on('filechooser', () => {});
        await page.goto('/first');
        await page.goto('/');
        await page.getByLabel('Note').fill('typed by the test');
        await page.getByText('Load').click();
        await expect(page.locator('#out')).toHaveText('mocked');
        await expect(page.locator('#out')).toHaveText('other', { timeout: 100 });
      }));` });
    assert.match((await project.run()).stderr, /kept 1 failed page\. Look with browser_list/);
    const agent = await home.agent();
    assert.match(await agent.call('list'), /^1\. sess_.*Playwright worker.*\n.*Failed test "basket › adds up" at a\.spec\.js:3\n.*toHaveText.*\n.*127\.0\.0\.1[^\n]*$/);
    assert.match(await agent.call('switch', { browser: 1 }), /Expected.*"other"[^]*route mocks[^]*--hold[^]*typed by the test[^]*mocked[^]*Framed/);
    assert.equal((await agent.call('console_messages')).match(/got mocked/g).length, 1);
    assert.match(await agent.call('console_messages', { all: true }), /on the first page/);
    const index = Number(/(\d+)\. GET .*\/api/.exec(await agent.call('network_requests'))[1]);
    assert.match(await agent.call('network_request', { index, part: 'response-body' }), /mocked/);

    assert.match(await agent.click('"Load"'), /\+.*real/);
    assert.match(await agent.click('"Framed"'), /dialog/);
    await agent.call('handle_dialog', { accept: true });
    assert.match(await agent.call('download', { target: 'File' }), /project\/\.onebrowser\/a\.txt/);
    assert.match(await agent.click('"Open"'), /New tab 1.*frame/);
    await agent.call('take_screenshot', { fullPage: true });
    await agent.open(site.url);
    const settings = `[innerWidth, navigator.language, new Date().getTimezoneOffset(), matchMedia('(prefers-color-scheme: dark)').matches]`;
    assert.deepEqual(await agent.value(settings), [500, 'de-DE', -540, true]);
    await agent.call('close');
    await eventually(async () => assert.deepEqual(await sessionsOf(home), []));
  });
}

test('keeps the page however the test fails or cleans up', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const project = new Project(home, { config: { use: { baseURL: site.url } }, spec: `
    test('times out', async ({ page }) => { await page.setContent('times out'); test.setTimeout(1); await page.click('#never'); });
    test('has a dialog open', async ({ page }) => {
      await page.goto('/frame');
      await Promise.all([page.waitForEvent('dialog'), page.evaluate('void setTimeout(() => confirm("Still open?"))')]);
      throw new Error('boom');
    });
    test('keeps ticking', async ({ page }) => { await page.goto('/ticking'); throw new Error('boom'); });
    test.describe(() => {
      test.afterEach(({ page }) => page.close());
      test('closes its page', async ({ page }) => { await page.setContent('closes its page'); throw new Error('boom'); });
    });
    test.describe(() => {
      let page;
      test.beforeAll(async ({ browser }) => { page = await browser.newPage(); });
      test('passes first', () => page.setContent('made in beforeAll'));
      test('shares a page', () => { throw new Error('boom'); });
    });
    test('has no page', ({ context }) => { throw new Error('boom'); });` });
  await project.run();
  const sessions = await sessionsOf(home);
  assert.deepEqual(await titles(home), ['times out', 'has a dialog open', 'keeps ticking', 'closes its page', 'shares a page']);
  site.reports.length = 0;
  await site.neverReported('tick');

  const agent = await home.agent();
  const enter = at => agent.call('switch', { browser: sessions[at].id });
  assert.match(await enter(0), /timeout[^]*times out\n```/);
  assert.match(await enter(1), /Still open\?/);
  assert.match(await agent.call('handle_dialog', { accept: true }), /Framed/);
  await enter(2);
  await site.reported('tick');
  assert.match(await enter(3), /closes its page\n```/);
  assert.match(await enter(4), /made in beforeAll/);
});

test('a rerun replaces its page, and the cap and the lifetime bound the rest', async context => {
  const home = Home.for(context, { ONEBROWSER_GRACE: '0.5' });
  const project = new Project(home, { spec: `for (const name of 'abcd') test(name, async ({ page }) => expect(process.env.FIXED).toBe('1'));` });
  await project.run(['--keep', '3']);
  assert.deepEqual(await titles(home), ['b', 'c', 'd']);
  await project.run([], ['-g', 'js b$']);
  assert.deepEqual(await titles(home), ['c', 'd', 'b']);
  await project.run([], ['-g', 'js [cd]$'], { env: { FIXED: '1' } });
  await sleep(1500);
  assert.deepEqual(await titles(home), ['b']);
  const { pid } = home.server;
  assert.match((await project.run(['--keep-for', '4'], ['-g', 'js b$'])).stderr, /kept 1/);
  await eventually(() => assert.ok(!isRunning(pid)));
  assert.doesNotMatch((await project.run(['--keep', '0'], ['-g', 'js a$'])).stderr, /kept/);
});

test('the example shop: --hold keeps the app until the page is closed, and an agent finds the fault', async context => {
  const home = Home.for(context);
  const [project, PORT] = [new Project(home, {}), await freePort()];
  const shop = `${root}/examples/shop`;
  const run = (flags, ...args) => project.startRun(flags, ['--output', `${home.path}/results`, ...args], { cwd: shop, env: { PORT } }).ended;
  const isUp = () => fetch(`http://127.0.0.1:${PORT}`).then(() => true, () => false);
  assert.equal((await run(['--hold'], '-g', 'signs in')).code, 0);
  assert.equal(await isUp(), false);
  assert.match((await run([])).stdout, /1 failed[^]*2 passed/);
  assert.equal(await isUp(), false);
  // The second run has the first one’s app in its way.
  for (let round = 0; round < 2; round++) {
    const { code, stderr } = await run(['--hold'], '-g', 'coupon');
    assert.deepEqual([code, /kept 1 failed page, and the app/.test(stderr)], [1, true]);
  }

  const agent = await home.agent([], { cwd: shop });
  assert.match(await agent.call('switch', { browser: 1 }), /€36\.00[^]*app is kept running[^]*Total: €40\.00/);
  assert.match(await agent.call('console_messages'), /"code" is required/);
  assert.match(await agent.call('network_request', { index: 5 }), /coupon=TEA10/);
  assert.match(await agent.click('"Add Teapot"'), /€65\.00/);
  await agent.call('close');
  await eventually(async () => assert.equal(await isUp(), false));
});

test('a held app that cannot start fails the run as it would anyway, and none outlives the server', async context => {
  const home = Home.for(context);
  const port = await freePort();
  const broken = await new Project(home, { config: { webServer: { command: 'echo no luck >&2; exit 3', port } }, spec: `test('a', () => {})` }).run(['--hold']);
  assert.match(broken.stdout + broken.stderr, /no luck[^]*Exit code: 3|Exit code: 3[^]*no luck/);
  const command = `node -e "require('http').createServer().listen(${port})"`;
  await new Project(home, { name: 'other', config: { webServer: { command, port } }, spec: `test('a', ({ page }) => { throw 1 })` }).run(['--hold']);
  const pids = home.pids(/createServer/);
  assert.ok(pids.length > 0);
  process.kill(home.server.pid, 'SIGKILL');
  await eventually(() => assert.deepEqual(pids.filter(isRunning), []));
});

test('a running test can be watched but not disturbed', async context => {
  let proceed;
  const [home, site] = [Home.for(context), await siteFor(context, { ...pages, '/gate': (_, response) => (proceed = () => response.end()) })];
  const project = new Project(home, { config: { timeout: 120000, use: { baseURL: site.url, colorScheme: 'dark', viewport: { width: 500, height: 400 } } }, spec: `
    test('watched', async ({ page, context, request }) => {
      await context.route('**/frame', route => route.fulfill({ body: 'Mocked' }));
      await page.goto('/');
      const look = () => page.evaluate(() => [innerWidth, matchMedia('(prefers-color-scheme: dark)').matches, Object.getOwnPropertyNames(window).filter(name => /onebrowser/.test(name)), document.body.outerHTML]);
      const before = await look();
      await request.get('/gate', { timeout: 0 });
      expect(await look()).toEqual(before);
      for (let i = 0; i < 4; i++) {
        const [popup] = await Promise.all([page.waitForEvent('popup'), page.click('text=Open')]);
        await expect(popup.locator('body')).toHaveText('Mocked');
      }
      const [download] = await Promise.all([page.waitForEvent('download'), page.click('text=File')]);
      expect(fs.readFileSync(await download.path(), 'utf8')).toBe('saved');
      page.on('dialog', dialog => dialog.accept());
      expect(await page.evaluate('confirm(1)')).toBe(true);
    });` });
  const run = project.startRun();
  await eventually(() => assert.ok(proceed), 60000);
  const agent = await home.agent();
  assert.match(await agent.call('list'), /Running test "watched"/);
  assert.match(await agent.call('switch', { browser: 1 }), /is running here[^]*button "Load"/);
  for (const tool of ['take_screenshot', 'network_requests', 'snapshot']) await agent.call(tool);
  for (const [tool, args] of [['click', { target: 'Load' }], ['evaluate', { function: '1' }], ['navigate', { url: site.url }], ['tabs', { action: 'close' }],
    ['resize', { width: 300, height: 300 }], ['take_screenshot', { fullPage: true }], ['batch', { steps: [{ tool: 'browser_press_key', args: { key: 'a' } }] }]]) {
    await agent.fails(tool, args, /test is running/);
  }
  const other = await home.agent();
  await other.call('switch', { browser: 1 });
  await other.call('close');
  proceed();
  assert.equal((await run.ended).code, 0, run.output.stdout);
  assert.match(await agent.call('list'), /test that you were watching has ended/);
});

for (const version of Object.keys(versions)) {
  test(`an agent can act in a ${version} test that --debug has paused`, async context => {
    const home = Home.for(context, { ONEBROWSER_CHROME: fullChromium });
    const { env } = await display(context);
    const project = new Project(home, { version, spec: `test('paused', async ({ page }) => { await page.setContent('never'); });` });
    const run = project.startRun([], ['--debug'], { env });
    const agent = await home.agent();
    await eventually(async () => assert.match(await agent.call('list'), /Paused test "paused"/), 60000);
    assert.match(await agent.call('switch', { browser: 1 }), /is paused here/);
    await agent.call('evaluate', { function: `() => document.body.innerHTML = '<button onclick="this.append(1)">Go</button>'` });
    assert.match(await agent.click('"Go"'), /Go1/);
    run.kill('SIGINT');
    assert.doesNotMatch((await run.ended).stderr, /not shared/);
  });
}

test('UI mode runs its tests in the shared browser', async context => {
  const home = Home.for(context);
  const project = new Project(home, { spec: `test('from the UI', async ({ page }) => { await page.setContent('Left here'); throw new Error('boom'); });` });
  const ui = project.start([binary, 'run', '--', ...project.playwright('--ui', '--ui-port=0', '--ui-host=127.0.0.1')], { env: { BROWSER: 'none', PWTEST_UNDER_TEST: '1' } });
  const url = await eventually(() => /http:\/\/\S+/.exec(ui.output.stdout)[0], 60000);
  const person = await home.agent(['--isolated']);
  await person.open(url);
  await person.call('wait_for', { text: 'a.spec.js', time: 30 });
  await person.call('click', { target: "getByTitle('Run all')" });
  await eventually(async () => assert.match(await person.call('list'), /Failed test "from the UI"/), 60000);
});

for (const version of ['1.53', '1.66']) {
  test(`what a test of ${version} did is in its session’s log, without what it typed`, async context => {
    const home = Home.for(context);
    await new Project(home, { version, spec: `test('a', async ({ page, browser }) => {
      await page.goto('data:text/html,<label>Word<input type=password></label><button>Go</button>');
      await page.getByLabel('Word').fill('hun"ter2');
      await (await browser.newPage()).evaluate(() => 1);
      await page.getByRole('button').click();
      await expect(page.locator('button')).toHaveText('Stop', { timeout: 100 });
    })` }).run();
    const logs = await Promise.all((await sessionsOf(home)).map(async ({ id }) => (await home.rest('GET', `/sessions/${id}/actions`)).actions));
    assert.deepEqual(logs.map(log => log.map(({ type, status }) => `${type} ${status}`)),
      [['navigate success', 'type success', 'click success', 'expect error'], ['evaluate success']]);
    assert.deepEqual([logs[0][1].target, logs[0][1].actor], ["getByLabel('Word')", 'Playwright worker 0']);
    assert.doesNotMatch(JSON.stringify(logs), /ter2/);
  });
}
