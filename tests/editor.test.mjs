// Pick Locator, Record at Cursor and the editor's test runs, against Playwright's real `run-server`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Editor } from './editor-support.mjs';
import { sessionsOf, versions } from './project.mjs';
import { binary, button, eventually, Home, siteFor } from './support.mjs';

const pages = {
  '/': `<h1>Start</h1>${button('Go')}${button('Top', 'position:fixed;top:0;left:45%;width:10%')}`,
  '/form': `<form action=/done><input aria-label=Name name=name autofocus oninput="report('typed ' + value)">
    <select aria-label=Size name=size onchange="report('size')"><option>S<option>L</select>
    <label><input type=checkbox name=gift>Gift</label><button>Send</button></form>
    <button onclick="textContent = confirm('Sure?') ? 'Confirmed' : 'Refused'" oncontextmenu="report('menu')">Ask</button>
    <iframe src=OTHER/></iframe>`,
  '/login': `<label>Password <input type=password oninput="report(value)"></label><a href=/ target=_blank>Help</a>`,
  '/done': `<h1>Done</h1><script>onkeydown = event => report(event.key)</script>`,
};

async function setUp(context, options) {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const config = { use: { baseURL: site.url }, expect: { timeout: 200 } };
  return { home, site, agent: await home.agent(), editor: new Editor(home, { config, ...options }) };
}

async function pick(editor, agent, name) {
  const reply = await agent.call('click', { target: `getByRole('button', { name: '${name}' })` });
  await eventually(() => assert.deepEqual(editor.picked.splice(0), [`getByRole('button', { name: '${name}' })`]));
  return reply;
}

const spec = `
  test('fails', async ({ page }) => { await page.goto('/form'); await page.getByLabel('Name').fill('left behind'); expect(1).toBe(2); });
  test('passes', async ({ page }) => { await page.goto('/?passed'); });
  test('waits', async ({ page }) => {
    await page.goto('/?waiting');
    await expect.poll(() => fs.existsSync('go'), { timeout: 25000 }).toBe(true);
    expect(await page.locator('x-pw-glass').count()).toBe(0);
    await page.getByText('Go').click();
  });`;

for (const version of Object.keys(versions)) {
  test(`${version}: Pick Locator works on an agent's page, which outlasts the editor`, async context => {
    const { home, site, agent, editor } = await setUp(context, { version });
    await agent.open(site.url);
    await agent.value('() => window.note = "kept"');
    const state = '() => [note, innerWidth, innerHeight]';
    const [before, snapshot] = [await agent.value(state), await agent.call('snapshot')];
    await editor.pickLocator();
    assert.match(await pick(editor, agent, 'Go'), /But Pick Locator is on/);
    assert.equal(await agent.call('snapshot'), snapshot);
    assert.deepEqual(site.reports, []);

    // It is killed while it takes every click.
    home.pids(/^\S*node .*run-server/).forEach(pid => process.kill(pid, 'SIGKILL'));
    await agent.close();
    await eventually(async () => assert.deepEqual((await sessionsOf(home))[0].clients, []));
    const next = await home.agent();
    assert.deepEqual(await next.value(state), before);
    assert.doesNotMatch(await next.call('click', { target: 'text=Go' }), /Pick Locator/);
    await site.reported('Go');

    const second = new Editor(home, { version, name: 'second' });
    await Object.assign(second, { path: editor.path }).pickLocator();
    await pick(second, next, 'Top');
  });

  test(`${version}: Record at Cursor writes what an agent does as a test that passes`, async context => {
    const { home, site, agent, editor } = await setUp(context, { version });
    await (await home.agent()).open(`${site.url}/done`);
    await agent.open(site.url);
    await editor.pickLocator();
    await editor.recordAtCursor();
    await agent.click('"Top"');
    await agent.open(`${site.url}/form`);
    await agent.type('"Name"', 'Ada');
    await agent.call('select_option', { target: agent.ref('"Size"'), values: ['L'] });
    await agent.click('checkbox "Gift"');
    await agent.click('"Go"');
    await agent.click('"Ask"', { button: 'right' });
    assert.match(await agent.click('"Ask"'), /Sure\?/);
    assert.match(await agent.call('handle_dialog', { accept: true }), /Confirmed/);
    assert.match(await agent.type('"Name"', 'Grace', { submit: true }), /done\?name=Grace&size=L&gift=on[^]*Done/);
    await agent.call('press_key', { key: 'Escape' });
    await agent.call('navigate_back');
    await eventually(() => assert.deepEqual(editor.recorded, [
      "await page.getByRole('button', { name: 'Top' }).click();",
      `await page.goto('${site.url}/form');`,
      "await page.getByRole('textbox', { name: 'Name' }).fill('Ada');",
      "await page.getByLabel('Size').selectOption('L');",
      "await page.getByRole('checkbox', { name: 'Gift' }).check();",
      "await page.locator('iframe').contentFrame().getByRole('button', { name: 'Go' }).click();",
      "await page.getByRole('button', { name: 'Ask' }).click();",
      "await page.getByRole('textbox', { name: 'Name' }).fill('Grace');",
      "await page.getByRole('textbox', { name: 'Name' }).press('Enter');",
      "await page.locator('body').press('Escape');",
      `await page.goto('${site.url}/form');`,
    ]), 5000);
    assert.deepEqual(site.reports.toSorted(), ['Escape', 'Go', 'Top', 'menu', 'size', 'typed Ada', 'typed Grace']);
    assert.ok(!editor.pageCounts.includes(0), 'the extension would have ended its backend');

    editor.specify(`test('recorded', async ({ page }) => { await page.goto('/'); ${editor.recorded.join('\n')} })`);
    assert.equal(await editor.runTests(), 'passed');
  });

  test(`${version}: Show Browser leaves an agent's page alone, and keeps a failed one`, async context => {
    const { home, site, agent, editor } = await setUp(context, { version, spec });
    await editor.pickLocator();
    await agent.open(site.url);
    assert.equal((await sessionsOf(home))[0].tabs.length, 1);
    await agent.value('() => document.cookie = window.note = "mine=1"');

    const running = editor.runTests({ showBrowser: true });
    await eventually(async () => assert.match(await agent.call('list'), /Running test "waits"[^]*waiting/), 90000);
    await editor.pickLocator();
    editor.write('go', '');
    assert.equal(await running, 'failed');
    await site.reported('Go');
    assert.deepEqual(await agent.value('() => [note, document.cookie]'), ['mine=1', 'mine=1']);
    const [, failed, shown, ...more] = await eventually(async () => {
      assert.match(await agent.call('list'), /Failed test "fails"[^]*Finished test "waits"/);
      return sessionsOf(home);
    });
    assert.deepEqual([failed.phase, shown.phase, more], ['kept', 'shown', []]);

    // The editor turns to the page that was used last: the test's, and then the agent's.
    await agent.call('switch', { browser: shown.id });
    await editor.pickLocator();
    await pick(editor, agent, 'Go');
    await agent.call('switch', { browser: '1' });
    await editor.pickLocator();
    await pick(editor, agent, 'Top');
    await editor.close();
    assert.match(await agent.call('switch', { browser: failed.id }), /left behind/);
  });
}

test('a recording follows an agent into a popup, and holds no password from the vault', async context => {
  const { home, site, agent: starter, editor } = await setUp(context);
  await starter.call('list');
  await home.rest('POST', '/profiles', { name: 'shop', credentials: [{ label: 'shop', username: 'ann', password: 'tea-for-two', domain: '127.0.0.1' }] });
  const agent = await home.agent(['--profile', 'shop']);
  await agent.open(`${site.url}/login`);
  await editor.recordAtCursor();
  await agent.call('fill_credential', { target: 'input', credential: 'shop', field: 'password' });
  await site.reported('tea-for-two');
  await agent.click('"Help"');
  await agent.call('tabs', { action: 'select', index: 1 });
  await agent.call('click', { target: 'text=Go' });
  await eventually(() => assert.match(editor.recorded.join('\n'), /^await page.*fill\('SECRET'\);\nconst page1Promise[^]*page1.getByRole\('button', { name: 'Go' }\).click\(\);$/));
});

test('tests from the editor keep their failed pages, and the recorder stays out of them', async context => {
  const { site, agent, editor } = await setUp(context, { spec });
  const running = editor.runTests({ grep: 'fails|waits' });
  await eventually(async () => assert.match(await agent.call('list'), /Failed test "fails"[^]*Running test "waits"[^]*waiting/), 90000);
  await editor.pickLocator();
  editor.write('go', '');
  await running;
  await site.reported('Go');
  assert.deepEqual(editor.pageCounts, [1]);
});

test('an editor outlasts the server, and leaves the pages once its recorder is idle', async context => {
  const { home, site, agent, editor } = await setUp(context);
  await editor.backend();
  await home.cli(['stop']);
  await editor.recordAtCursor();
  await agent.open(site.url);
  await eventually(() => assert.deepEqual(editor.recorded, [`await page.goto('${site.url}/');`]));
  await editor.stopRecorder();
  await eventually(() => assert.equal(editor.pageCounts.at(-1), 0));
  await agent.click('"Go"');
  await site.reported('Go');
});

test('two windows of one editor keep to their workspaces', async context => {
  const { home, site, agent, editor } = await setUp(context);
  const env = { ...editor.env, ...JSON.parse((await home.cli(['run', '--ide', '--print-env'])).stdout) };
  const other = new Editor(home, { name: 'other' });
  other.spawn = (args, more) => other.start(['node', `${versions[other.version]}/cli.js`, ...args], { env: { ...env, ...more } });
  const neighbour = await home.agent([], { cwd: other.path });
  assert.ok(!JSON.stringify(env).includes(home.server.token) && env.ONEBROWSER_RUN.includes(binary.split('/').at(-1)));
  await Promise.all([agent.open(site.url), neighbour.open(site.url)]);
  await Promise.all([editor.pickLocator(), other.recordAtCursor()]);
  await pick(editor, agent, 'Top');
  await neighbour.click('"Go"');
  await eventually(() => assert.deepEqual(other.recorded, ["await page.getByRole('button', { name: 'Go' }).click();"]));
  assert.deepEqual([site.reports, editor.picked], [['Go'], []]);
});

test('the active session is where agents and the editor go', async context => {
  const { home, site, agent, editor } = await setUp(context);
  const [apart, elsewhere] = [await home.agent(['--isolated']), await home.agent([], { cwd: home.folder('other') })];
  for (const one of [agent, apart, elsewhere]) await one.open(`${site.url}/done`);
  const [shared, isolated] = await sessionsOf(home);
  const { id } = await home.session({ initialUrl: site.url });
  const activate = async (id, body) => (await home.rest('POST', `/sessions/${id}/activate`, body)).status;
  const refused = [activate(id, {}), activate(id, { workspace: 'project' }), activate(isolated.id, {}), activate('sess_none', {})];
  assert.deepEqual(await Promise.all(refused), [400, 400, 409, 404]);

  assert.equal(await activate(id, { workspace: home.workspace }), 200);
  assert.deepEqual((await home.rest('GET', `/sessions/${id}`)).session.activeIn, [home.workspace]);
  assert.match(await agent.call('snapshot'), /the active browser[^]*Start/);
  assert.match(await (await home.agent()).call('snapshot'), /Start/);
  for (const one of [apart, elsewhere]) assert.match(await one.call('snapshot'), /Done/);
  await editor.pickLocator();
  await pick(editor, agent, 'Go');

  await agent.call('switch', { browser: shared.id });
  assert.match(await agent.call('snapshot'), /Done/);
  assert.equal(await activate(shared.id, {}), 200);
  assert.equal((await home.rest('GET', `/sessions/${id}`)).session.activeIn, undefined);
});
