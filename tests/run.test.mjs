// `onebrowser run` changes nothing about a run, but for the browser that it uses.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Project, sessionsOf, versions } from './project.mjs';
import { binary, chromium, display, eventually, fullChromium, Home, root, siteFor } from './support.mjs';

const pages = {
  '/': `<h1>Home</h1><a href=/file>File</a><input type=file onchange="this.files[0].text().then(text => document.title = text)">
    <button onclick="window.open('/popup')">Open</button><button onclick="document.title = confirm('Sure?')">Ask</button>`,
  '/framed': '<iframe src="OTHER/"></iframe>',
  '/popup': 'Real popup',
  '/file': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=a.txt' }).end('saved'),
  '/worker.js': (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end('self.answer = 42'),
};

const everything = `
  test.describe.configure({ mode: 'parallel' });
  test.beforeEach(({ page }) => page.goto('/'));
  test('download', async ({ page }) => {
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('text=File')]);
    expect(fs.readFileSync(await download.path(), 'utf8')).toBe('saved');
  });
  test('download in a frame', async ({ page }) => {
    await page.goto('/framed');
    const [download] = await Promise.all([page.waitForEvent('download'), page.frameLocator('iframe').getByText('File').click()]);
    expect(await download.failure()).toBe(null);
  });
  test('upload', async ({ page }, info) => {
    fs.writeFileSync(info.outputPath('up.txt'), 'sent');
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('input')]);
    await chooser.setFiles(info.outputPath('up.txt'));
    await expect(page).toHaveTitle('sent');
  });
  test('routed popups', async ({ page, context }) => {
    await context.route('**/popup', route => route.fulfill({ body: 'Mocked' }));
    for (let i = 0; i < 5; i++) {
      const [popup] = await Promise.all([page.waitForEvent('popup'), page.click('text=Open')]);
      await expect(popup.locator('body')).toHaveText('Mocked');
    }
  });
  test('routed popups with no opener', async ({ page, context }) => {
    await context.route('**/popup', route => route.fulfill({ body: 'Mocked' }));
    await page.setContent('<a href="/popup" target=_blank>Blank</a>');
    for (const modifiers of [[], [], ['ControlOrMeta']]) {
      const [popup] = await Promise.all([context.waitForEvent('page'), page.click('a', { modifiers })]);
      await expect(popup.locator('body')).toHaveText(modifiers.length ? /Mocked|Real/ : 'Mocked');
    }
  });
  test('a huge answer, with another behind it', async ({ page }) => {
    const [huge] = await Promise.all([page.evaluate(() => 'a'.repeat(66 << 20)), page.evaluate(() => 1)]);
    expect(huge.length).toBe(66 << 20);
  });
  test('dialog', async ({ page }) => {
    page.on('dialog', dialog => dialog.accept());
    await page.click('text=Ask');
    await expect(page).toHaveTitle('true');
  });
  test('workers', async ({ page, context }) => {
    const [worker] = await Promise.all([page.waitForEvent('worker'), page.evaluate(() => void (window.w = new Worker('/worker.js')))]);
    await expect.poll(() => worker.evaluate('self.answer')).toBe(42);
    await Promise.all([context.waitForEvent('serviceworker'), page.evaluate(() => navigator.serviceWorker.register('/worker.js').then(() => {}))]);
  });
  test('CDP sessions see only this worker', async ({ page, context, browser }) => {
    expect((await (await context.newCDPSession(page)).send('Runtime.evaluate', { expression: '6 * 7' })).result.value).toBe(42);
    const { targetInfos } = await (await browser.newBrowserCDPSession()).send('Target.getTargets');
    expect(targetInfos.filter(target => target.type === 'page')).toHaveLength(1);
  });
  test('launch options, permissions and untouched built-ins', async ({ page, context }) => {
    await context.grantPermissions(['geolocation']);
    expect(await page.evaluate(async () => [typeof gc, (await navigator.permissions.query({ name: 'geolocation' })).state, Object.getOwnPropertyNames(window).filter(name => /onebrowser/i.test(name))]))
      .toEqual(['function', 'granted', []]);
  });
  test('a closed context is really gone', async ({ browser, request }) => {
    const other = await browser.newPage();
    await other.goto('/');
    await other.evaluate(() => void fetch('/held'));
    await expect.poll(async () => (await request.get('/holding')).text()).toBe('1');
    await other.close();
    await expect.poll(async () => (await request.get('/holding')).text()).toBe('0');
  });
  test('flaky', async ({}, info) => expect(info.retry).toBe(1));
  test('fails', async ({ page }) => expect(page).toHaveTitle('Other', { timeout: 200 }));
  test('is meant to fail', async ({ page }) => { test.fail(); expect(await page.title()).toBe('Other'); });
  test.describe('one page for all', () => {
    test.describe.configure({ mode: 'serial' });
    let shared;
    test.beforeAll(async ({ browser }) => { shared = await browser.newPage(); });
    test.afterAll(() => shared.close());
    test('first', () => shared.evaluate('window.kept = 1'));
    test('second', async () => expect(await shared.evaluate('window.kept')).toBe(1));
  });`;

test('Playwright 1.53 and 1.66 at once give the verdicts and artifacts that they give alone', async context => {
  const home = Home.for(context);
  const projects = await Promise.all(Object.keys(versions).map(async version => {
    let held = 0;
    const site = await siteFor(context, {
      ...pages,
      '/held': (_, response) => held++ + response.on('close', () => held--),
      '/holding': (_, response) => response.end(String(held)),
    });
    const use = { baseURL: site.url, trace: 'retain-on-failure', video: 'on-first-retry', screenshot: 'only-on-failure', launchOptions: { args: ['--js-flags=--expose-gc'] } };
    const project = new Project(home, { version, name: `in ${version}`, config: { workers: 2, retries: 1, timeout: 90000, use }, spec: everything });
    await project.pin('chromium-headless-shell', `exec ${chromium} "$@"`);
    await project.pin('ffmpeg', 'exec ffmpeg "$@"');
    return project;
  }));
  const outcomes = run => Promise.all(projects.map(async project => ({ code: (await run(project)).code, verdicts: project.verdicts() })));
  const alone = await outcomes(project => project.runAlone());
  assert.deepEqual(await outcomes(project => project.run()), alone);
  for (const { code, verdicts } of alone) {
    assert.equal(code, 1);
    assert.deepEqual(Object.keys(verdicts).filter(title => !verdicts[title][0].startsWith('passed')).sort(), ['fails', 'flaky', 'is meant to fail']);
    assert.match(verdicts.fails[1], /screenshot trace video/);
  }
  const kept = (await sessionsOf(home)).map(({ test, workspace }) => [workspace, test.title, test.retry]);
  assert.deepEqual(kept.sort(), projects.map(project => [project.path, 'fails', 1]));
});

const passes = `test('passes', async ({ page }) => { await page.goto('data:,a'); console.log(await page.evaluate('navigator.userAgent + Date()')); });`;

test('the pinned Chromium is used and shared, with no word; a missing one is replaced, with one line', async context => {
  const home = Home.for(context);
  await home.serve();
  const project = new Project(home, { config: { workers: 2, repeatEach: 4 }, spec: passes });
  const replaced = await project.run();
  assert.equal(replaced.code, 0);
  assert.equal(replaced.stderr, `onebrowser: the Chromium that this Playwright pins is not installed, so ${chromium} ran instead.\n`);
  await project.pin('chromium-headless-shell', `echo started >> ${project.path}/starts; exec ${chromium} "$@"`);
  for (const server of ['cold', 'warm']) assert.deepEqual(await project.run().then(({ code, stderr }) => [code, stderr]), [0, ''], server);
  assert.equal(fs.readFileSync(`${project.path}/starts`, 'utf8'), 'started\n');
  assert.match((await project.run([], [], { env: { TZ: 'Asia/Tokyo' } })).stdout, /GMT\+0900/);
  assert.deepEqual(await sessionsOf(home), []);
});

test('a channel, an executable and --headed are honoured', async context => {
  const home = Home.for(context);
  const { env, windows } = await display(context);
  const spec = `test('kind', async ({ page }) => console.log(await page.evaluate('[typeof chrome, /Headless/.test(navigator.userAgent)].join()')));`;
  const uses = { shell: {}, channel: { channel: 'chromium' }, path: { launchOptions: { executablePath: fullChromium } }, broken: { launchOptions: { executablePath: '/bin/false' } } };
  const project = new Project(home, { config: { projects: Object.entries(uses).map(([name, use]) => ({ name, use })) }, spec });
  const printed = async (...args) => (await project.run([], args, { env })).stdout;
  assert.match(await printed('--project=channel'), /object,true/);
  assert.match(await printed('--project=path'), /object,true/);
  assert.match(await printed('--project=shell', '--headed'), /object,false/);
  assert.match(await printed('--project=broken'), /did not start as a browser/);
  await eventually(() => assert.deepEqual(windows(), []));
});

test('Firefox, WebKit and a persistent context launch by themselves', async context => {
  const home = Home.for(context);
  const projects = ['firefox', 'webkit'].map(browserName => ({ name: browserName, use: { browserName } }));
  const project = new Project(home, { config: { projects }, spec: passes });
  // Neither browser can be downloaded here, so a script stands in for each.
  for (const { name } of projects) await project.pin(name, `echo "${name} $(ps -o args= $PPID)" >> ${project.path}/starts`);
  const { stderr } = await project.run([], [], { env: { PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS: '1' } });
  assert.match(fs.readFileSync(`${project.path}/starts`, 'utf8'), /^firefox \S*node .*\nwebkit \S*node /);
  assert.doesNotMatch(stderr, /onebrowser/);

  project.specify(`test('own profile', async ({}, info) => { await (await chromium.launchPersistentContext(info.outputPath('profile'))).close(); });`);
  const persistent = await project.run();
  assert.equal(persistent.code, 0, persistent.stdout);
  assert.match(persistent.stderr, /^onebrowser: .*not shared, because it is a persistent context.*\n$/);
});

test('passes on exit codes, signals and Ctrl-C', async context => {
  const home = Home.for(context);
  const project = new Project(home, { spec: `test('waits', async ({ page }) => { await page.goto('data:,a'); await page.waitForTimeout(600000); });` });
  const shell = script => project.start([binary, 'run', '--', 'sh', '-c', script], { env: { NODE_OPTIONS: '--title=kept' } });
  assert.deepEqual(await shell('node -p process.title; exit 7').ended, { code: 7, signal: null, stdout: 'kept\n', stderr: '' });
  assert.equal((await shell('kill -s TERM $$').ended).signal, 'SIGTERM');
  assert.equal((await home.cli(['run', '--', 'no-such-program'])).code, 127);

  const isUnderWay = () => eventually(async () => assert.equal((await sessionsOf(home))[0].currentUrl, 'data:,a'), 60000);
  const signalled = project.startRun();
  await isUnderWay();
  signalled.kill('SIGINT');
  assert.equal((await signalled.ended).code, 130);
  assert.match(signalled.output.stdout, /1 interrupted/);
  assert.deepEqual(await sessionsOf(home), []);

  const counter = project.write('count.js', `let n = 0; process.on('SIGINT', () => n++ || setTimeout(() => process.exit(n), 500)); console.log('ready'); setInterval(() => {}, 99)`);
  const terminal = project.start(['script', '-qec', `exec ${binary} run -- node ${counter}`, '/dev/null']);
  await eventually(() => assert.match(terminal.output.stdout, /ready/));
  terminal.stdin.write('\x03');
  assert.equal((await terminal.ended).code, 1);
});

test('a killed runner leaves no session, and a stopped one stalls no other client', async context => {
  const home = Home.for(context);
  const project = new Project(home, { spec: `test('waits', async ({ page }) => { await page.goto('data:,a'); await page.waitForTimeout(600000); });` });
  project.startRun();
  await eventually(async () => assert.equal((await sessionsOf(home))[0].currentUrl, 'data:,a'), 60000);
  const [worker] = home.pids(/workerProcessEntry/);
  process.kill(worker, 'SIGSTOP');
  assert.equal((await new Project(home, { name: 'other', spec: passes }).run()).code, 0);
  assert.equal(home.browsers().length, 1);
  process.kill(worker, 'SIGKILL');
  await eventually(async () => assert.deepEqual(await sessionsOf(home), []));
});

for (const [language, [command, source]] of Object.entries({
  Node: ['node', `(async () => { const browser = await require('@playwright/test').chromium.launch(); const page = await browser.newPage();
    await page.goto('data:,script'); await new Promise(resolve => process.stdin.on('end', resolve).resume()); await browser.close(); })()`],
  Python: [`${root}/tests/.venv/bin/python`, `import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    browser = playwright.chromium.launch()
    browser.new_page().goto('data:,script')
    sys.stdin.read()
    browser.close()`],
})) {
  test(`a plain script in ${language} attaches too`, async context => {
    const home = Home.for(context);
    const project = new Project(home, {});
    const script = project.start([binary, 'run', '--', command, project.write('script', source)]);
    await eventually(async () => assert.match((await home.cli(['list'])).stdout, /a Playwright script.*\n.*data:,script/), 60000);
    script.stdin.end();
    assert.equal((await script.ended).code, 0);
    assert.deepEqual(await sessionsOf(home), []);
  });
}
