// Exported tests must pass under stock Playwright, without onebrowser. And Pick Locator.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sessionOn, stream, Viewer } from './live-support.mjs';
import { assertAccessible, expect, openPlayground } from './playground-support.mjs';
import { Project } from './project.mjs';
import { button, chromium, eventually, Home, root, siteFor } from './support.mjs';

let projects = 0;
/** As `report`, but it can be awaited, so that a page may show when the report has arrived. */
const tell = `<script>tell = text => fetch('/report', { method: 'POST', body: text })</script>`;

async function replay(home, code, { env, version } = {}) {
  const config = { timeout: 30000, use: { launchOptions: { executablePath: chromium } } };
  const project = new Project(home, { name: `replay-${++projects}`, config, version });
  project.write('recorded.spec.ts', code);
  const { code: status, stdout } = await project.start(project.playwright('recorded'), { env }).ended;
  assert.equal(status, 0, `${stdout}\n${code}`);
  if (process.env.SHOW_REPLIES) console.log(code);
}

/** The exported test must make the page report just what the agent did. */
function flow(title, pages, act, { env, folders, check, version } = {}) {
  test(title, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, pages, folders)];
    const agent = await home.agent();
    await act(agent, site, home);
    const code = await agent.call('export_test');
    const recorded = site.reports.splice(0).sort();
    await replay(home, code, { env, version });
    await eventually(() => assert.deepEqual(site.reports.toSorted(), recorded, code));
    check?.(code);
  });
}

const form = `${tell}<form onsubmit="event.preventDefault(); tell(JSON.stringify([...new FormData(this)])).then(() => setTimeout(() => out.append('Thanks, it’s done'), 700))">
  <label>Name <input name=name></label><label>Surname <input name=surname></label><label>Password <input type=password name=word></label>
  <label>Size <select name=size><option>Small<option value=l>Large</select></label><label><input type=checkbox name=gift> Gift</label>
  <input data-testid=code name=code><button>Send</button></form><p id=out></p><a id=terms href=/terms>Terms</a>`;

flow('a form, with a secret, a wait and extractions', form, async (agent, site) => {
  await agent.open(site.url.replace('http://', ''));
  await agent.type('"Name"', 'Elm');
  await agent.type('"Name"', 'wood', { clear: false });
  await agent.fails('click', { target: 'e9999' }, /stale/);
  await agent.call('fill_form', { fields: [
    { target: agent.ref('"Password"'), type: 'textbox', value: 'hunter2-secret' },
    { target: agent.ref('"Size"'), type: 'combobox', value: 'Large' }, { target: agent.ref('"Gift"'), type: 'checkbox', value: 'true' },
  ] });
  await agent.call('type', { target: '[name=code]', text: '42', submit: true });
  await agent.call('wait_for', { text: 'Thanks' });
  await agent.call('extract', { target: '#out' });
  await agent.call('extract', { target: '#terms', attribute: 'href' });
  await agent.call('extract', { target: agent.ref('"Name"') });
}, { env: { PASSWORD: 'hunter2-secret' }, version: '1.53', check(code) {
  assert.doesNotMatch(code, /hunter2|e9999/);
  for (const part of ["getByRole('textbox', { name: 'Name', exact: true }).fill('Elm')", "getByTestId('code')", 'process.env.PASSWORD', "toHaveText('Thanks, it’s done'", "toHaveValue('Elmwood')"]) {
    assert.ok(code.includes(part), `${part} is not in ${code}`);
  }
} });

flow('TodoMVC, whose rows look alike', {}, async (agent, site) => {
  await agent.open(`${site.url}/todo/index.html`);
  for (const text of ['Buy tea', 'Buy tea cups', 'Post letter']) await agent.call('type', { target: '#new-todo', text, submit: true });
  await agent.call('click', { target: '#todo-list li:nth-child(1) .toggle' });
  await agent.call('click', { target: '#todo-list li:nth-child(3) .toggle' });
  await agent.call('click', { target: 'text=Buy tea cups', doubleClick: true });
  await agent.call('press_key', { key: 'esc' });
  await agent.click('"Active"');
  await agent.call('wait', { type: 'navigation', value: '**/active' });
  assert.match(await agent.call('extract', { target: '#todo-list li', multiple: true }), /^\[\s*"Buy tea cups"\s*\]/);
}, { folders: { '/todo/': `${root}/bench/node_modules/todomvc/examples/react` }, check: code => assert.match(code, /toHaveText\(\['Buy tea cups'\]/) });

flow('frames, a popup and a second tab', {
  '/': `<iframe title=Outer src="/outer"></iframe><a href=/popup target=_blank>Open</a>${button('Back here')}`,
  '/outer': '<iframe id=inner src="/inner"></iframe>', '/inner': button('Deep'), '/popup': button('In popup'), '/second': button('Second'),
}, async (agent, site) => {
  await agent.open(site.url);
  await agent.call('wait_for', { text: 'Deep' });
  await agent.click('"Deep"');
  await agent.click('"Open"');
  await agent.call('tabs', { action: 'select', index: 1 });
  await agent.click('"In popup"');
  await agent.call('tabs', { action: 'new', url: `${site.url}/second` });
  await agent.click('"Second"');
  await agent.call('tabs', { action: 'select', index: 0 });
  await agent.click('"Back here"');
  await agent.call('evaluate', { function: '() => new Promise(done => setTimeout(done, 200))' });
}, { check: code => assert.match(code, /waitForEvent\('popup'\)/) });

flow('dialogs, a download and a file chooser', {
  '/': `${tell}<button onclick="report([confirm('Sure?'), prompt('Who?'), confirm('Again?')].join())">Ask</button><a href=/file>Prices</a>
    <input id=file type=file hidden onchange="tell(files[0].name).then(() => document.body.append('Got it'))"><button onclick="file.click()">Attach</button>`,
  '/file': (_, response) => response.setHeader('content-disposition', 'attachment; filename="it\'s.csv"').end('a,b'),
}, async (agent, site) => {
  await agent.open(site.url);
  await agent.click('"Ask"');
  for (const answer of [{ accept: true }, { accept: true, promptText: 'O\'Elm' }, { accept: false }]) await agent.call('handle_dialog', answer);
  const [, path] = / to (\S+)$/m.exec(await agent.call('download', { target: agent.ref('"Prices"') }));
  await agent.click('"Attach"');
  await agent.call('file_upload', { paths: [path] });
  await agent.call('wait_for', { text: 'Got it' });
}, { check: code => assert.match(code, /suggestedFilename\(\)\)\.toBe\('it\\'s\.csv'\)/) });

const ticked = 'type=checkbox onchange="report(id + checked)"';
flow('styled checkboxes, options, single keys and a password that the page repeats', `
  <label><input id=tiny ${ticked} style="opacity: 0; width: 0; height: 0"> Agree</label>
  <label for=under style="position: relative; padding: 20px">Cover</label><input id=under ${ticked} style="margin-left: -40px">
  <select aria-label=Colour onchange="report(value)"><option>Red<option value=1>Deep blue<option value=2>1</select>
  <ul role=listbox><li role=option onclick="report('listed')">Red</ul>
  <a href=# style="display: contents">More of it</a> <a href=# id=more onclick="report('more')">More</a>
  <input aria-label=Note onchange="report(value)"><input type=password aria-label=Password oninput="echo.textContent = 'You chose ' + value">
  <p id=echo></p><svg><text y=20>Drawn</text></svg><script>onkeydown = ({ key }) => { if (key === 'j') report(key); }</script>`, async (agent, site) => {
  await agent.open(site.url);
  await agent.call('press_key', { key: 'j' });
  await agent.call('fill_form', { fields: [{ target: '#under', type: 'checkbox', value: 'true' }] });
  for (const value of ['deep BLUE', '1']) await agent.call('select_option', { target: 'select', values: [value] });
  for (const target of ['#tiny', 'li', '#more', '[aria-label=Note]']) await agent.call('click', { target });
  for (const key of ['A', 'Space', 'é']) await agent.call('press_key', { key });
  await agent.call('type', { target: '[type=password]', text: 'hunter2-secret' });
  await agent.call('wait_for', { text: 'chose hunter2-secret' });
  for (const target of ['#echo', '[type=password]', 'svg text']) await agent.call('extract', { target });
  await site.reported('A é');
}, { env: { PASSWORD: 'hunter2-secret' }, check: code => assert.doesNotMatch(code, /hunter2|•/) });

const hostile = `'); process.exit(1); // "\\ \${x} \` */ </script>`;
const rows = Array.from({ length: 800 }, (_, at) => `<tr><td>Order ${at}<td><button onclick="report('${at}')">Cancel</button>`).join('');
flow('page text stays text, and a large page gets unique locators', `<button id=odd onclick="report('odd')"></button><p id=text></p><table>${rows}</table>
  <script>odd.textContent = text.textContent = ${JSON.stringify(hostile).replace('</', '<\\/')}</script>`, async (agent, site) => {
  await agent.open(site.url);
  await agent.call('click', { target: '#odd' });
  await agent.call('extract', { target: '#text' });
  for (const row of [8, 701]) await agent.call('click', { target: `tr:nth-child(${row}) button` });
  await agent.call('evaluate', { function: 'new Promise(done => setTimeout(done, 200)) // wait' });
}, { check: code => assert.match(code, /getByRole\('row'\)\.filter\(\{ hasText: 'Order 700' \}\)/) });

const placed = (top, html) => html.replace(/^<\w+/, `$& style="position: absolute; left: 0; top: ${top}px; width: 200px; height: 40px"`);
const byHand = `${tell}<form onsubmit="event.preventDefault(); tell(JSON.stringify([...new FormData(this)])).then(() => document.body.append('Sent'))">
  ${placed(0, '<input name=user aria-label=User>')}${placed(50, '<input name=word type=password aria-label=Password>')}
  ${placed(100, '<select name=size aria-label=Size><option>Small<option>Large</select>')}${placed(300, '<label><input type=checkbox name=stay hidden> Stay</label>')}
  ${placed(150, '<button onmousedown="report(\'pressed\')"><b>Sign in</b></button>')}</form>`;

test('what a person did in the live view, from the command line and after the session has stopped', async context => {
  const { home, site, session, reported, logged } = await sessionOn(context, byHand);
  const viewer = await Viewer.open(context, session.liveViewUrl);
  await viewer.click(20, 20);
  await viewer.keyboard.type('demo');
  await viewer.keyboard.press('Tab');
  await viewer.keyboard.type('tea-for-two');
  await viewer.click(20, 120);
  await viewer.page.getByRole('option', { name: 'Large' }).click();
  await viewer.click(20, 310);
  await viewer.click(100, 170);
  await reported('[["user","demo"],["word","tea-for-two"],["size","Large"],["stay","on"]]');
  const [{ details }] = await logged(['click textbox "User"', 'type textbox "User"', 'press_key Tab', 'type textbox "Password"', 'select_option combobox "Size"', 'click checkbox "Stay"', 'click button "Sign in"']);
  assert.ok([details.x, details.y].every(Number.isInteger));
  await session.act('wait_for', { text: 'Sent' });
  await home.rest('DELETE', `/sessions/${session.id}`);
  const { stdout: code } = await home.cli(['export', session.id, '--name', 'signs in']);
  assert.doesNotMatch(code, /tea-for-two/);
  const recorded = site.reports.splice(0).sort();
  await replay(home, code, { env: { PASSWORD: 'tea-for-two' } });
  assert.deepEqual(site.reports.sort(), recorded);

  const { stdout: part } = await home.cli(['export', session.id, '--from', '8', '--to', '8']);
  assert.deepEqual(part.match(/await .*/g), [`await page.goto('${site.url}/');`, "await page.getByRole('button', { name: 'Sign in' }).click();"]);
  assert.match((await home.cli(['export', session.id, '--to', '99'])).stderr, /`to` names no action/);
});

test('what a person has only just done is exported, and a slider keeps its place', async context => {
  const page = placed(0, '<input type=range aria-label=Volume>') + placed(50, '<input aria-label=Note oninput="report(value)">');
  const { home, session, reported } = await sessionOn(context, page);
  const { send, updates } = await stream(context, session.liveViewUrl);
  await eventually(() => assert.ok(updates.some(update => update.tab)));
  for (const y of [20, 70]) for (const type of ['down', 'up']) send({ input: { type, x: 180.4, y, count: 1 } });
  send({ input: { type: 'insert', text: 'Last words' } });
  await reported('Last words');
  assert.match((await home.rest('GET', `/sessions/${session.id}/export`)).code, /mouse\.click\(180, 20\)[^]*fill\('Last words'\)/);
});

test('the playground picks a locator without touching the page, and exports the log', async context => {
  const { home, site, session, actions } = await sessionOn(context, { '/': `${byHand}${placed(200, '<iframe name=pay src=/pay></iframe>')}`, '/pay': button('Pay', 'position: fixed; inset: 0') });
  const page = await openPlayground(context, home, { session: session.id, permissions: ['clipboard-read', 'clipboard-write'] });
  const viewer = Object.assign(new Viewer(), { page, size: [1280, 720], canvas: page.locator('canvas'), mouse: page.mouse });
  await page.getByRole('button', { name: 'Pick Locator' }).click();
  await page.getByTestId('picker').waitFor();
  await viewer.mouse.move(...await viewer.at(100, 220));
  await expect(page.getByTestId('picker')).toHaveText(`locator('iframe[name="pay"]').contentFrame().getByRole('button', { name: 'Pay' })`);
  await assertAccessible(page, 'pick-locator');
  await viewer.click(100, 170);
  await expect(page.getByTestId('picker')).toBeHidden();
  assert.equal(await page.evaluate('navigator.clipboard.readText()'), "getByRole('button', { name: 'Sign in' })");
  assert.deepEqual([site.reports, (await actions()).length], [[], 1]);

  await session.act('type', { target: '[name=user]', text: 'demo' });
  await page.getByRole('button', { name: 'Export as a test' }).click();
  await expect(page.getByRole('region', { name: 'The test' })).toContainText("getByRole('textbox', { name: 'User' }).fill('demo')");
  await assertAccessible(page, 'export');
  await page.getByLabel('To', { exact: true }).selectOption({ index: 1 });
  await expect(page.getByRole('region', { name: 'The test' })).toHaveText(/goto(?!.*fill)/s);
});
