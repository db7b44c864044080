// The live view, with a real browser as its viewer.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from '@playwright/test';
import { sessionOn, stream, Viewer } from './live-support.mjs';
import { assertAccessible, newPage } from './playground-support.mjs';
import { Project, sessionsOf } from './project.mjs';
import { button, display, eventually, fullChromium, Home, siteFor } from './support.mjs';

const at = (x, y, width = 200, height = 40) => `position:absolute;box-sizing:border-box;left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
const painted = (colour, rest = '') => `<script>document.title = '${colour}'</script><body style="background:${colour}">${rest}`;
const paints = (colour, style) => `<button style="${style}" onclick="document.body.style.background = '${colour}'; report('${colour}')">Paint</button>`;
const field = (name, y, more = '') => `<input aria-label=${name} ${more} style="${at(0, y)}" oninput="report('${name}=' + value)">`;
const animated = '<script>(function draw(time) { document.title = ""; document.documentElement.innerText = time; requestAnimationFrame(draw) })()</script>';

function live(title, pages, run, options) {
  test(title, async context => {
    const made = await sessionOn(context, pages);
    await run({ ...made, context, viewer: await Viewer.open(context, made.session.liveViewUrl, options) });
  });
}

const askers = {
  '/guarded': (request, response) => request.headers.authorization === `Basic ${btoa('ann:open sesame')}`
    ? response.writeHead(200, { 'content-type': 'text/html' }).end(painted('lime'))
    : response.writeHead(401, { 'www-authenticate': 'Basic realm="Cellar"', 'content-type': 'text/html' }).end(painted('red', 'Keep out')),
};

live('a still page shows at once, sends nothing more, and ends with its session', painted('blue'), async ({ context, home, session, viewer }) => {
  await viewer.shows('blue');
  const late = await stream(context, session.viewOnlyUrl);
  await eventually(() => assert.equal(late.pictures.length, 1));
  assert.deepEqual([late.pictures[0].readFloatLE(0), late.pictures[0].readFloatLE(4), late.pictures[0].readUInt16BE(8)], [1280, 720, 0xffd8]);
  await sleep(600);
  assert.equal(late.pictures.length, 1);
  await home.rest('DELETE', `/sessions/${session.id}`);
  await viewer.page.getByText('This session has ended').waitFor();
  await viewer.page.reload();
  await viewer.page.getByText('It was closed.').waitFor();
});

live('a slow viewer drops pictures, delays nobody, and then gets the newest', { '/': animated, '/still': painted('lime') }, async ({ context, site, session, viewer }) => {
  const [slow, stalled] = [await stream(context, session.viewOnlyUrl), await stream(context, session.viewOnlyUrl)];
  stalled.socket.pause();
  await eventually(() => assert.equal(slow.pictures.length, 3));
  assert.ok((await session.act('navigate', { url: `${site.url}/still` })).success);
  await viewer.shows('lime');
  assert.equal(slow.pictures.length, 3);
  const fresh = await stream(context, session.viewOnlyUrl);
  slow.send({ look: { type: 'drawn' } });
  await eventually(() => assert.ok(slow.pictures[3].equals(fresh.pictures.at(-1))));
});

test('only a right key opens it, only allowed origins frame it, and it outlasts the server', async context => {
  const framer = { '/': '<iframe></iframe>' };
  const [home, allowed, foreign] = [Home.for(context), await siteFor(context, framer), await siteFor(context, framer)];
  const server = await home.serve(['--allow-origin', allowed.url]);
  const [{ session, reported }, other] = [await sessionOn(context, button('Go', at(0, 0, 1280, 720)), { home }), await home.session()];
  const keyOf = url => url.split('/').at(-1);
  for (const key of ['wrong', home.server.token, keyOf(session.cdpUrl), keyOf(other.liveViewUrl)]) {
    const url = `${home.server.url}/live/${session.id}/${key}`;
    assert.equal((await fetch(url)).status, 401);
    await assert.rejects(stream(context, url), /401/);
  }
  const page = await newPage(context);
  const frameIn = async site => {
    await page.goto(site.url);
    await page.locator('iframe').evaluate((frame, src) => Object.assign(frame, { src, width: 800, height: 600 }), session.liveViewUrl);
  };
  await frameIn(allowed);
  await page.frameLocator('iframe').locator('canvas').click();
  await reported('Go');
  page.removeAllListeners('console'); // here the policy is meant to be enforced
  await Promise.all([page.waitForEvent('console', message => /frame-ancestors/.test(message.text())), frameIn(foreign)]);

  const viewer = await Viewer.open(context, session.liveViewUrl);
  server.kill('SIGKILL');
  await viewer.page.getByText('Reconnecting').waitFor();
  await assertAccessible(viewer.page, 'live-reconnecting');
  await home.serve();
  await viewer.page.getByText('killed or crashed').waitFor();
  await assertAccessible(viewer.page, 'live-ended');
});

test('a view-only key can switch tabs, and do nothing else', async context => {
  const { home, site, session, logged } = await sessionOn(context, { '/': painted('blue'), '/next': painted('lime', '<script>onpointerdown = onkeydown = () => report("input")</script>') });
  await session.act('tabs', { action: 'new', url: `${site.url}/next` });
  const viewer = await Viewer.open(context, session.viewOnlyUrl);
  await viewer.shows('lime');
  await viewer.page.getByText('View only').waitFor();
  assert.equal(await viewer.button('Take control').count(), 0);
  await viewer.button('blue').click();
  await viewer.shows('blue');
  await assertAccessible(viewer.page, 'live-view-only');

  const raw = await stream(context, session.viewOnlyUrl);
  const { tab } = await eventually(() => raw.updates.find(({ tab }) => tab) ?? assert.fail());
  const attempts = [
    { input: { type: 'down', x: 5, y: 5, count: 1 } }, { input: { type: 'key', down: true, key: 'a', code: 'KeyA', keyCode: 65 } },
    ...[{ type: 'control', take: true }, { type: 'navigate', url: site.url }, { type: 'newTab' }, { type: 'closeTab', tab }].map(errand => ({ do: errand })),
  ];
  [...attempts, { look: { type: 'newTab' } }].forEach(raw.send);
  const refusals = () => raw.updates.filter(({ type }) => type === 'refused').map(({ message }) => /view-only|not understood/.exec(message)[0]);
  await eventually(() => assert.deepEqual(refusals(), [...attempts.map(() => 'view-only'), 'not understood']));
  const now = (await home.rest('GET', `/sessions/${session.id}`)).session;
  assert.deepEqual([now.controlled, now.tabs.length, now.currentUrl, site.reports], [false, 2, `${site.url}/next`, []]);
  await logged([]);
});

live('the address bar and its buttons', { '/': painted('blue'), '/next': painted('lime', '<script>report("loaded")</script>') }, async ({ site, viewer, logged }) => {
  assert.ok(await viewer.button('Back').isDisabled());
  await viewer.visit(`${site.url.replace('http://', '')}/next`);
  await viewer.shows('lime');
  await viewer.button('Reload').click();
  await eventually(() => assert.deepEqual(site.reports, ['loaded', 'loaded']));
  await viewer.button('Back').click();
  await viewer.shows('blue');
  await eventually(async () => assert.equal(await viewer.page.getByLabel('URL').inputValue(), `${site.url}/`));
  await viewer.button('Forward').click();
  await viewer.shows('lime');
  const refused = { [`file://${import.meta.filename}`]: /session's own files/, 'chrome://version': /cannot be opened/ };
  for (const [url, reason] of Object.entries(refused)) {
    await viewer.visit(url);
    await viewer.page.getByText(reason).first().waitFor();
  }
  await viewer.shows('lime');
  await logged([`${site.url}/next`, 'reload', 'back', 'forward', ...Object.keys(refused)].map(target => `navigate ${target}`));
});

live('it follows the agent until a tab is picked, and a person into their popup', {
  '/': painted('blue', `<a href=/popup target=_blank style="${at(0, 0)}">Open</a>`), '/next': painted('lime'),
  '/popup': painted('red', `<button style="${at(0, 0)}" onclick="window.close()">Close</button>`),
}, async ({ site, session, viewer }) => {
  await session.act('tabs', { action: 'new', url: `${site.url}/next` });
  await viewer.shows('lime');
  await viewer.button('blue').click();
  await viewer.shows('blue');
  await session.act('evaluate', { function: '() => { document.title = "renamed" }' });
  await viewer.button('Follow the action').click();
  await viewer.shows('lime');
  await viewer.button('Close renamed').click();
  await viewer.shows('blue');
  await viewer.click(20, 10);
  await viewer.shows('red');
  await viewer.click(20, 10);
  await viewer.shows('blue');
  await viewer.button('Close blue').click();
  await viewer.page.getByText('No tab is open').waitFor();
  await viewer.button('New tab').click();
  await viewer.shows('white');
});

live('clicks, the wheel and the cursor', `<body style="height:3000px"><button style="${at(100, 100)}"><b>Save</b></button>
  <p style="${at(100, 200)};margin:0">Some words</p><iframe src=OTHER/ style="display:none"></iframe><div style="${at(100, 300)};cursor:url(data:,),grab"></div>
  <script>if (top !== self) stop(); for (const type of ['click', 'dblclick', 'contextmenu']) addEventListener(type, event => report([type, event.isTrusted, event.shiftKey]));
  onscrollend = () => report(scrollY)</script>`, async ({ viewer, reported, logged }) => {
  for (const [y, cursor] of [[208, 'text'], [320, 'grab'], [500, 'default']]) {
    await viewer.mouse.move(...await viewer.at(120, y));
    await eventually(async () => assert.equal(await viewer.canvas.evaluate(canvas => canvas.style.cursor), cursor));
  }
  await viewer.click(200, 120, { clickCount: 2 });
  await reported('dblclick,true,false');
  await viewer.keyboard.down('Shift');
  await viewer.click(700, 500, { button: 'right' });
  await viewer.keyboard.up('Shift');
  await reported('contextmenu,true,true');
  await viewer.mouse.wheel(0, 300);
  await reported('300');
  const [double, right] = await logged(['click button "Save"', 'click page']);
  assert.deepEqual([double.details.doubleClick, right.details.button, right.details.modifiers], [true, 'right', ['Shift']]);
});

live('drags, with the mouse and as HTML', `<input type=range aria-label=Volume style="${at(0, 0)};margin:0" onchange="report(value)">
  <div draggable=true style="${at(0, 100)}" ondragstart="event.dataTransfer.setData('text/plain', 'card ' + (self.count = -~self.count))">Card</div>
  <div style="${at(400, 100, 200, 200)}" ondragover="event.preventDefault(); report('over')" ondrop="report(event.dataTransfer.getData('text/plain'))">Bin</div>`,
async ({ viewer, reported, logged }) => {
  await viewer.drag([100, 20], [1400, 20]);
  await reported('100');
  await viewer.drag([50, 110], [500, 200], 1);
  await reported('card 1');
  await viewer.drag([50, 110], [500, 200], 20);
  await reported('card 2');
  assert.equal((await logged(['drag slider "Volume"', 'drag div "Card"', 'drag div "Card"']))[2].details.endTarget, 'div "Bin"');
});

live('keys, shortcuts and input methods, logged without the password', `<form action=/done>${field('Name', 0)}${field('Secret', 100, 'type=password name=secret')}<button>Go</button></form>
  <script>onkeydown = ({ key, code, keyCode, ctrlKey, altKey, location }) => report([key, code, keyCode, ctrlKey, altKey, location]);
  addEventListener('compositionupdate', ({ data }) => report('composing ' + data))</script>`, async ({ viewer, reported, logged, actions }) => {
  await viewer.click(50, 20);
  for (const key of ['F2', 'Control+Alt+k']) await viewer.keyboard.press(key);
  await viewer.keyboard.type('wrong');
  await viewer.keyboard.press('Control+a');
  await viewer.keyboard.type('An!x');
  for (const key of ['Backspace', 'ArrowLeft', 'n', 'End']) await viewer.keyboard.press(key);
  await viewer.keyboard.insertText('🙂');
  const method = await viewer.page.context().newCDPSession(viewer.page);
  await method.send('Input.imeSetComposition', { text: 'にほ', selectionStart: 2, selectionEnd: 2 });
  await method.send('Input.insertText', { text: '日本' });
  await viewer.keyboard.press('Tab');
  await viewer.keyboard.type('hunter 22');
  await reported('Secret=hunter 22');
  await viewer.keyboard.press('Enter');
  for (const report of ['F2,F2,113,false,false,0', 'k,KeyK,75,true,true,0', 'composing にほ', 'Name=Ann!🙂日本']) await reported(report);
  const entries = await logged(['click textbox "Name"', 'press_key F2', 'press_key Control+Alt+k', 'type textbox "Name"', 'press_key Tab', 'type textbox "Secret"', 'press_key Enter']);
  assert.deepEqual([entries[3].details.text, entries[5].details.text], ['Ann!🙂日本', '••••••']);
  await eventually(async () => assert.match(await viewer.page.getByLabel('URL').inputValue(), /done\?secret=••••••$/));
  assert.doesNotMatch(JSON.stringify(await actions()), /hunt/);
});

live('a Mac keyboard', field('Name', 0), async ({ viewer, reported }) => {
  await viewer.click(50, 20);
  await viewer.keyboard.type('gone');
  await viewer.keyboard.press('Meta+a');
  await viewer.keyboard.type('one two');
  for (const key of ['Alt+Backspace', 'Meta+ArrowLeft', 'Alt+@']) await viewer.keyboard.press(key);
  await reported('Name=@one ');
}, { userAgent: 'Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)' });

live('copy, cut and paste use the viewer\'s clipboard alone', `${field('From', 0, 'value=parcel')}${field('To', 100)}
  <input style="${at(0, 200)}" value=x oncopy="event.clipboardData.setData('text/plain', 'custom'); event.preventDefault(); event.stopPropagation()"
  onpaste="report('pasted ' + event.clipboardData.getData('text/plain')); event.preventDefault()" oninput="report('changed')">`, async ({ site, viewer, reported }) => {
  const clipboard = text => eventually(async () => assert.equal(await viewer.page.evaluate('navigator.clipboard.readText()'), text));
  await viewer.click(50, 20, { clickCount: 3 });
  await viewer.keyboard.press('Control+x');
  await clipboard('parcel');
  await reported('From=');
  await viewer.page.evaluate('navigator.clipboard.writeText("from outside")');
  await viewer.click(50, 120);
  await viewer.keyboard.press('Control+v');
  await reported('To=from outside');
  await viewer.click(50, 220, { clickCount: 3 });
  await viewer.keyboard.press('Control+c');
  await clipboard('custom');
  await viewer.keyboard.press('Control+v');
  await reported('pasted custom');
  assert.deepEqual(site.reports.toSorted(), ['From=', 'To=from outside', 'pasted custom']);
}, { permissions: ['clipboard-read', 'clipboard-write'] });

live('a keyboard can enter the view, leave it and pass it', field('Name', 0, 'autofocus'), async ({ viewer, reported }) => {
  const focus = () => viewer.page.evaluate('document.activeElement.ariaLabel ?? document.activeElement.innerText');
  await viewer.button('Take control').focus();
  await viewer.keyboard.press('Tab');
  await viewer.page.getByText('Shift+Esc').waitFor();
  await assertAccessible(viewer.page, 'live-keyboard');
  for (const key of ['Enter', 'a', 'Tab']) await viewer.keyboard.press(key);
  await reported('Name=a');
  assert.equal(await focus(), 'Keys for the page');
  for (const key of ['Shift+Escape', 'Shift+Tab']) await viewer.keyboard.press(key);
  assert.equal(await focus(), 'Take control');
});

const choices = `<select aria-label=Size style="${at(0, 0)}" onchange="report(location.hostname + ' ' + value)"><option>S<option hidden>X<optgroup label=Big><option>M<option disabled>L<option>XL</select>`;
const framed = {
  '/': `${choices}<div id=host style="${at(0, 100)}"></div><script>host.attachShadow({ mode: 'closed' }).innerHTML = \`${choices.replace('location.hostname', "'shadow'")}\`</script>
    <iframe src=OTHER/frame style="${at(400, 200, 600, 400)};border:10px solid;transform:scale(.5);transform-origin:0 0"></iframe>`,
  '/frame': painted('blue', `${choices}${field('Inner', 100)}`),
};

async function useSelects(viewer, reported) {
  const option = name => viewer.page.getByRole('option', { name, exact: true });
  for (const [x, y, place] of [[100, 20, '127.0.0.1'], [100, 120, 'shadow'], [450, 215, 'localhost']]) {
    await viewer.click(x, y);
    await option('M').waitFor();
    assert.deepEqual(await viewer.page.getByRole('option').allInnerTexts(), ['S', 'M', 'L', 'XL']);
    assert.ok(await option('L').isDisabled());
    const [list, [left, top]] = [await viewer.page.getByRole('listbox').boundingBox(), await viewer.at(x, y)];
    assert.ok(list.x < left && left < list.x + list.width && list.y > top && list.y < top + 40, JSON.stringify([list, left, top]));
    await option('M').click();
    await reported(`${place} M`);
  }
  await viewer.keyboard.press('Space');
  await option('M').and(viewer.page.locator(':focus')).waitFor();
  await viewer.keyboard.press('ArrowDown');
  await option('XL').and(viewer.page.locator(':focus')).waitFor();
  await viewer.keyboard.press('Enter');
  await reported('localhost XL');
  await viewer.click(450, 265);
  await viewer.keyboard.type('hi');
  await reported('Inner=hi');
}

live('selects, also in closed shadow roots and in frames of other sites', framed, async ({ viewer, reported, logged }) => {
  await useSelects(viewer, reported);
  const entries = await logged([...Array(4).fill('select_option combobox "Size"'), 'click textbox "Inner"', 'type textbox "Inner"']);
  assert.deepEqual(entries[3].details.values, ['XL']);
  await viewer.click(100, 20);
  await viewer.page.getByRole('listbox').waitFor();
  await assertAccessible(viewer.page, 'live-select');
});

live('dialogs', {
  '/': `<button style="${at(0, 0)}" onclick="alert('<b>Hi</b>'); report([confirm('Sure?'), prompt('Name?', 'Ann')]); onbeforeunload = () => true">Ask</button>`,
  '/next': painted('lime'),
}, async ({ site, viewer, reported, logged }) => {
  const dialog = text => viewer.page.getByRole('alertdialog').filter({ hasText: text });
  await viewer.click(50, 20);
  await dialog('<b>Hi</b>').getByText('OK').click();
  await dialog('Sure?').getByText('Cancel').click();
  assert.equal(await dialog('Name?').getByLabel('Answer').inputValue(), 'Ann');
  await assertAccessible(viewer.page, 'live-dialog');
  await viewer.keyboard.type('Bob\n');
  await reported('false,Bob');
  await viewer.visit(`${site.url}/next`);
  await viewer.button('Stay').click();
  await dialog('Leave').waitFor({ state: 'hidden' });
  await viewer.visit(`${site.url}/next`);
  await viewer.button('Leave').click();
  await viewer.shows('lime');
  const leaving = [`navigate ${site.url}/next`, 'handle_dialog beforeunload'];
  await logged(['click button "Ask"', 'handle_dialog alert', 'handle_dialog confirm', 'handle_dialog prompt', ...leaving, ...leaving]);
});

live('a file chooser takes the viewer\'s own files', `<input type=file multiple aria-label=Papers style="${at(0, 0)}" oncancel="report('cancelled')"
  onchange="Promise.all([...files].map(async file => file.name + ':' + await file.text())).then(report)">`, async ({ home, session, viewer, reported, logged }) => {
  const choose = async () => (await Promise.all([viewer.page.waitForEvent('filechooser'), viewer.click(20, 10)]))[0];
  const file = (name, text) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
  await (await choose()).setFiles([file('a.txt', 'one\ntwo'), file('é.txt', '')]);
  await reported('a.txt:one\ntwo,é.txt:');
  fs.writeFileSync(`${home.path}/large`, '');
  fs.truncateSync(`${home.path}/large`, 51 << 20);
  await (await choose()).setFiles(`${home.path}/large`);
  await viewer.page.getByText('may hold 50 MB').first().waitFor();
  await viewer.button('Cancel').click();
  await reported('cancelled');
  await logged(['click button "Papers"', 'file_upload a.txt, é.txt', 'click button "Papers"', 'file_upload ']);
  assert.doesNotMatch((await session.act('snapshot')).text, /chooser is open/);
});

async function signIn(viewer, password) {
  await viewer.page.getByLabel('Username').fill('ann');
  await viewer.page.getByLabel('Password').fill(password);
  await viewer.button('Sign in').click();
}

test('an HTTP sign-in prompt waits only while a viewer is there', async context => {
  const { site, session, actions } = await sessionOn(context, { '/': 'Home', ...askers });
  const visit = () => session.act('navigate', { url: `${site.url}/guarded` });
  await Viewer.open(context, session.viewOnlyUrl);
  assert.match((await visit()).text, /HTTP 401/);

  const leaver = await Viewer.open(context, session.liveViewUrl);
  const waiting = visit();
  await leaver.page.getByText('Cellar').waitFor();
  await leaver.page.close();
  assert.match((await waiting).text, /HTTP 401/);

  const viewer = await Viewer.open(context, session.liveViewUrl);
  await viewer.button('Reload').click();
  await signIn(viewer, 'a wrong one');
  await viewer.page.getByText('not accepted').waitFor();
  await assertAccessible(viewer.page, 'live-sign-in');
  await signIn(viewer, 'open sesame');
  await viewer.shows('lime');
  assert.doesNotMatch(JSON.stringify(await actions()), /sesame/);
});

live('taking control makes actions wait, until it is handed back or its viewer goes', `${button('Agent')}${button('Person', at(0, 100))}`, async ({ context, home, site, session, viewer, reported }) => {
  const isControlled = wanted => eventually(async () => assert.equal((await home.rest('GET', `/sessions/${session.id}`)).session.controlled, wanted));
  const agent = await home.agent(['--session', session.id]);
  context.after(() => agent.close());
  await viewer.button('Take control').click();
  await isControlled(true);
  const calls = [session.act('click', { target: 'Agent' }), agent.raw('click', { target: 'Agent' })];
  await viewer.page.getByText('2 actions waiting').waitFor();
  await assertAccessible(viewer.page, 'live-control');
  await viewer.click(50, 120);
  await reported('Person');
  assert.deepEqual(site.reports, ['Person']);
  await viewer.button('Hand back').click();
  for (const { text } of await Promise.all(calls)) assert.match(text, /A person took control[^]*Clicked/);
  await isControlled(false);

  await viewer.button('Take control').click();
  await isControlled(true);
  assert.match(await agent.call('snapshot'), /A person has taken control[^]*button "Agent"/);
  const waiting = agent.call('click', { target: 'Agent' });
  await viewer.page.getByText('1 action waiting').waitFor();
  await viewer.page.close();
  assert.match(await waiting, /Clicked/);
});

live('the element that an agent acts on is marked in the viewer, not in the page', {
  '/': `<body style="height:3000px"><iframe src=OTHER/frame style="${at(400, 2000, 600, 400)};border:0"></iframe>
    <script>onload = () => new MutationObserver(() => report('changed')).observe(document, { subtree: true, childList: true, attributes: true })</script>`,
  '/frame': `${paints('white', at(100, 100))}<script>onclick = event => report(event.screenY)</script>`,
}, async ({ site, session, viewer }) => {
  await session.act('click', { target: 'Paint' });
  const scrolled = Number(/\d+/.exec((await session.act('evaluate', { function: '() => Math.round(scrollY)' })).text));
  const [box, [x, y], [right]] = [await viewer.page.getByTestId('highlight').evaluate(mark => mark.getBoundingClientRect().toJSON()), await viewer.at(500, 2100 - scrolled), await viewer.at(700, 0)];
  assert.ok(Math.hypot(box.x - x, box.y - y, box.right - right) < 2, JSON.stringify([box, x, y]));
  assert.ok(!site.reports.includes('changed'));
});

live('a crashed or stuck page can be brought back', { '/': painted('blue', `<button style="${at(0, 0)}" onclick="report('stuck'); for (;;);">Spin</button>`), '/next': painted('lime') }, async ({ context, site, session, viewer, reported }) => {
  await viewer.click(50, 20);
  await reported('stuck');
  await viewer.visit(`${site.url}/next`);
  await viewer.shows('lime');
  const browser = await chromium.connectOverCDP(session.cdpUrl);
  context.after(() => browser.close());
  const [page] = browser.contexts()[0].pages();
  (await page.context().newCDPSession(page)).send('Page.crash').catch(() => {});
  await viewer.button('Load it again').click();
  await viewer.page.getByText('has crashed').waitFor({ state: 'hidden' });
  await viewer.button('Back').click();
  await viewer.shows('blue');
});

test('a running test is only watched, and its failed page can then be used, at a phone\'s scale', async context => {
  const home = Home.for(context);
  let proceed;
  const site = await siteFor(context, {
    '/': painted('blue', `<script>onmousedown = event => report([event.clientX, event.clientY].map(at => Math.round(at / 10) * 10))</script>${paints('lime', at(700, 1400))}`),
    '/gate': (_, response) => (proceed = () => response.end()),
  });
  const use = { baseURL: site.url, viewport: { width: 390, height: 800 }, deviceScaleFactor: 3, isMobile: true, hasTouch: true, video: 'on' };
  const project = new Project(home, { config: { use, timeout: 90000 }, spec: `test('watched', async ({ page, request }) => {
    await page.goto('/');
    await request.get('/gate', { timeout: 0 });
    page.once('dialog', dialog => dialog.accept());
    expect(await page.evaluate('[confirm("Go on?"), innerWidth, devicePixelRatio, typeof __onebrowserWork]')).toEqual([true, 980, 3, 'undefined']);
    await page.evaluate('document.body.style.background = "red"');
    throw new Error('only this fails');
  });` });
  await project.pin('ffmpeg', 'exec ffmpeg "$@"');
  const run = project.startRun();
  await eventually(() => assert.ok(proceed), 60000);
  const [{ liveViewUrl }] = await sessionsOf(home);
  const viewer = await Viewer.open(context, liveViewUrl, { size: [980, 980 * 800 / 390], viewport: { width: 700, height: 1100 }, deviceScaleFactor: 2 });
  await viewer.shows('blue');
  await viewer.page.getByText('Test running').waitFor();
  const raw = await stream(context, liveViewUrl);
  raw.send({ input: { type: 'down', x: 5, y: 5, count: 1 } });
  await eventually(() => assert.match(raw.updates.find(({ type }) => type === 'refused').message, /test is running/));
  raw.socket.close();
  await once(raw.socket, 'close');
  proceed();
  assert.match((await run.ended).stdout, /Error: only this fails/);
  assert.match(project.verdicts().watched[0], /^failed.* video/);
  await viewer.shows('red');
  await viewer.button('Take control').waitFor();
  await viewer.click(800, 1420);
  await viewer.shows('lime');
  await eventually(() => assert.deepEqual(site.reports.toSorted(), ['800,1420', 'lime']));
});

test('a failed test\'s page sleeps while it is looked at, and wakes when it is used', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, painted('blue', `${paints('lime', at(0, 0))}<script>setInterval(() => report('tick'), 50)</script>`))];
  await new Project(home, { spec: `test('fails', async ({ page }) => { await page.goto('${site.url}'); throw new Error('boom'); });` }).run();
  const viewer = await Viewer.open(context, (await sessionsOf(home))[0].liveViewUrl);
  await viewer.shows('blue');
  site.reports.length = 0;
  await site.neverReported('tick');
  await viewer.click(50, 20);
  await viewer.shows('lime');
});

for (const headed of [false, true]) {
  test(`full Chromium, ${headed ? 'with a window' : 'headless'}: a background tab, frames, selects and sign-in`, async context => {
    const [home, site] = [Home.for(context, { ONEBROWSER_CHROME: fullChromium }), await siteFor(context, { ...framed, ...askers, '/front': painted('red') })];
    const agent = await home.agent([], { env: headed ? (await display(context)).env : {} });
    await agent.open(site.url);
    const size = await agent.value('() => [innerWidth, innerHeight]');
    await agent.call('tabs', { action: 'new', url: `${site.url}/front` });
    const [session] = await sessionsOf(home);
    assert.equal(session.headed, headed);
    const viewer = await Viewer.open(context, session.liveViewUrl, { size, viewport: { width: 900, height: 800 } });
    await viewer.shows('red');
    await viewer.button('Test').click();
    await viewer.shows('blue', 600 / size[0], 350 / size[1]);
    await useSelects(viewer, text => eventually(() => assert.ok(site.reports.includes(text), text)));
    await viewer.visit(`${site.url}/guarded`);
    await signIn(viewer, 'open sesame');
    await viewer.shows('lime');
  });
}
