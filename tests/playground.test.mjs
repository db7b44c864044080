// The playground as a person uses it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, test } from 'node:test';
import { assertAccessible, expect, newPage, openPlayground, signInLink } from './playground-support.mjs';
import { Project } from './project.mjs';
import { button, eventually, exampleShop, Home, siteFor } from './support.mjs';

const shared = new Home();
after(() => shared.close());
await shared.serve(['--port', '0']);

const create = async (home, body) => (await home.session(body)).id;
const act = (home, id, tool, args) => home.rest('POST', `/sessions/${id}/actions`, { tool: `browser_${tool}`, args });

const titled = title => `<script>document.title = ${JSON.stringify(title)}</script>`;

const named = (within, name) => within.getByRole('button', { name, exact: true });
const cards = (page, group) => page.getByRole('list', { name: group }).getByRole('link');
const entries = page => page.getByRole('list', { name: 'Actions' }).getByRole('button');
const selectedId = page => new URL(page.url()).hash.split('=')[1];
const signedOut = page => page.getByRole('heading', { name: 'Sign in to onebrowser' });

/** At fractions of the live view's width and height. */
async function clickScreen(page, across, down) {
  const screen = page.getByRole('application').locator('canvas');
  await expect(screen).toBeVisible();
  const { width, height } = await screen.boundingBox();
  await screen.click({ position: { x: across * width, y: down * height } });
}

test('a sign-in link works once, and the sign-in lasts until signing out', async context => {
  const home = Home.for(context);
  const link = await signInLink(home);
  const [page, stranger] = [await newPage(context), await newPage(context)];
  await page.goto(home.server.url);
  await expect(page.getByText('onebrowser open')).toBeVisible();

  await page.goto(link);
  await expect(page.getByText('No sessions yet')).toBeVisible();
  assert.doesNotMatch(page.url(), /signin/);
  assert.deepEqual(await page.context().cookies(), []);
  await assertAccessible(page, 'empty');

  await stranger.goto(link);
  await expect(stranger.getByRole('alert')).toContainText('has been used');
  await assertAccessible(stranger, 'signed-out');
  await page.goto(link);
  await page.reload();
  await expect(page.getByText('No sessions yet')).toBeVisible();

  const stored = await page.evaluate(() => ({ ...localStorage }));
  await named(page, 'Sign out').click();
  await expect(signedOut(page)).toBeVisible();
  await page.evaluate(items => Object.assign(localStorage, items), stored);
  await page.reload();
  await expect(signedOut(page)).toBeVisible();
});

test('the page is served with its guards, and needs no token', async () => {
  const { headers, status } = await fetch(shared.server.url);
  assert.deepEqual([status, headers.get('x-content-type-options'), headers.get('referrer-policy')], [200, 'nosniff', 'no-referrer']);
  assert.match(headers.get('content-security-policy'), /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/);
  assert.equal((await fetch(shared.server.url, { headers: { 'if-none-match': headers.get('etag') } })).status, 304);
  assert.equal((await fetch(`${shared.server.url}/assets/..%2Findex.html`)).status, 404);
});

test('an agent’s actions arrive as they start, and can be filtered and expanded', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, `${titled('Kitchen')}${button('Boil')}`);
  const page = await openPlayground(context, home, { viewport: { width: 1024, height: 700 } });
  const agent = await home.agent();
  await agent.open(site.url);
  await expect(cards(page, 'Open')).toHaveText([/Kitchen.*127\.0\.0\.1.*tester.*1 action/]);

  const requests = [];
  page.on('request', request => requests.push(request.url()));
  await agent.click('"Boil"');
  await agent.fails('click', { target: 'e999' }, /e999/);
  const id = selectedId(page);
  const waiting = agent.call('wait', { type: 'selector', value: 'hr', timeout: 60000 });
  await expect(entries(page)).toHaveText([/^navigate http.*tester/, /^click button "Boil"/, /^click e999/, /^wait/]);
  await expect(entries(page).last().getByRole('img')).toHaveAccessibleName('running');
  await entries(page).nth(2).click();
  await expect(page.getByRole('listitem').filter({ hasText: 'e999' }).getByRole('definition').first()).toHaveText('error');
  await assertAccessible(page, 'agent-1024');
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 1024);
  await page.keyboard.press('End');
  await expect(entries(page).last()).toBeFocused();

  await act(home, id, 'tabs', { action: 'select', index: 0 });
  await act(home, id, 'evaluate', { function: "() => document.body.append(document.createElement('hr'))" });
  await waiting;
  await expect(entries(page).nth(3).getByRole('img')).toHaveAccessibleName('success');
  await page.getByLabel('Filter by type').selectOption('click');
  await expect(entries(page)).toHaveCount(2);
  await page.getByLabel('Filter by actor').selectOption({ index: 1 });
  await named(page, 'Clear filters').click();
  await expect(entries(page)).toHaveCount(6);
  assert.deepEqual(requests.filter(url => /\/(sessions|actions)(\?|$)/.test(url)), [], 'updates are pushed');
});

test('a person opens the example shop, signs in by hand, and replays it afterwards', async context => {
  const [home, shop] = [Home.for(context), await exampleShop(context)];
  const page = await openPlayground(context, home);
  await named(page, 'Start a session').click();
  await page.getByLabel('Start URL').fill(shop);
  await named(page, 'Create session').click();
  await expect(page.getByRole('toolbar', { name: 'Tabs' })).toContainText('Tea shop');
  const id = selectedId(page);

  const place = '() => { const { x, y } = document.forms[0][0].getBoundingClientRect(); return `${(x + 9) / innerWidth} at ${(y + 9) / innerHeight}` }';
  const [across, down] = /([\d.]+) at ([\d.]+)/.exec((await act(home, id, 'evaluate', { function: place })).text).slice(1);
  await clickScreen(page, across, down);
  await page.keyboard.type('demo');
  await page.keyboard.press('Tab');
  await page.keyboard.type('tea-for-two\n');
  await eventually(async () => assert.equal((await act(home, id, 'extract', { target: '#greeting' })).data, 'Signed in as demo'));
  await page.getByLabel('Filter by actor').selectOption('person');
  await expect(entries(page)).toContainText([/^click/, /^type.*Username/, /^type.*Password/]);
  assert.doesNotMatch(JSON.stringify(await home.rest('GET', `/sessions/${id}/actions`)), /tea-for/);
  await assertAccessible(page, 'by-hand');

  await named(page.getByRole('navigation'), 'Terminate session').click();
  await named(page.getByRole('dialog'), 'Terminate').click();
  await expect(cards(page, 'Stopped')).toHaveText([/Tea shop/]);
  const recorded = page.getByRole('img', { name: 'The recorded page' });
  await expect(recorded).toBeVisible();
  const [timeline, picture] = [page.getByRole('slider', { name: 'Timeline' }), () => recorded.evaluate(canvas => canvas.toDataURL())];
  const [end, signedIn] = [await timeline.getAttribute('aria-valuenow'), await picture()];
  await entries(page).first().click();
  await expect(timeline).not.toHaveAttribute('aria-valuenow', end);
  await expect.poll(async () => await picture() === signedIn).toBe(false);
  await assertAccessible(page, 'replay');
});

test('a session is created, extended, terminated and deleted from the keyboard', async context => {
  const site = await siteFor(context, titled('By keyboard'));
  const page = await openPlayground(context, shared);
  const dialog = page.getByRole('dialog');
  await named(page, 'New Session').press('Enter');
  await expect(dialog.getByLabel('Start URL')).toBeFocused();
  await page.keyboard.type('http://[\n');
  await expect(dialog.getByLabel('Start URL')).toHaveAttribute('aria-invalid', 'true');
  await assertAccessible(page, 'new-session');
  await dialog.getByLabel('Start URL').fill(site.url);
  await dialog.getByRole('switch').press('Space');
  await dialog.getByLabel('Max duration').fill('1');
  await page.keyboard.press('Enter');
  await expect(named(page, 'New Session')).toBeFocused();

  await expect(page.getByText('This session is about to end')).toBeVisible();
  await assertAccessible(page, 'expiring');
  await named(page, 'Extend').press('Enter');
  await expect(page.getByText('This session is about to end')).toBeHidden();

  await named(page, 'More').press('Enter');
  await expect(page.getByRole('menuitem').first()).toBeFocused();
  await assertAccessible(page, 'menu');
  await page.keyboard.press('Escape');
  await expect(named(page, 'More')).toBeFocused();
  await page.getByRole('tab', { name: 'Action Log' }).press('ArrowLeft');
  await expect(page.getByRole('tabpanel', { name: 'Chat' })).toBeVisible();
  await assertAccessible(page, 'chat');

  await named(page, 'Theme: system').press('Enter');
  await named(page, 'Collapse the session list').press('Enter');
  await page.reload();
  await expect(page.getByRole('heading', { name: 'By keyboard' })).toBeVisible();
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  await named(page, 'Theme: dark').press('Enter');
  await named(page, 'Theme: light').press('Enter');
  await named(page, 'Collapse the panel').press('Enter');
  await assertAccessible(page, 'collapsed');
  await named(page, 'Expand the session list').press('Enter');

  await named(page, 'Terminate').press('Enter');
  await assertAccessible(page, 'terminate');
  await named(dialog, 'Terminate').press('Enter');
  await expect(page.getByText('It was not recorded')).toBeVisible();
  await expect(cards(page, 'Stopped')).toHaveCount(1);
  await assertAccessible(page, 'ended');
  await named(page, 'Delete').press('Enter');
  await named(dialog, 'Delete').press('Enter');
  await expect(cards(page, 'Stopped')).toHaveCount(0);
});

test('a session whose time is up says why', async context => {
  const page = await openPlayground(context, shared, { session: await create(shared, { config: { timeout: { maxDuration: 0.02 } } }) });
  await expect(page.getByText(/This session has ended.*maximum duration/)).toBeVisible();
});

test('text from pages stays text, downloads are only saved, and no secret of the API arrives', async context => {
  const markup = '<img src=x onerror=alert(1)>';
  const site = await siteFor(context, {
    '/': `${titled(markup)}<a href=/page.html download>Get</a>`,
    '/page.html': '<script>alert(2)</script>',
  });
  const page = await newPage(context);
  const [received, dialogs] = [[], []];
  page.on('response', response => response.url().includes('/api/') && received.push(response.text().catch(() => '')));
  page.on('websocket', socket => socket.on('framereceived', ({ payload }) => received.push(String(payload))));
  page.on('dialog', dialog => dialogs.push(dialog.message()));
  await page.goto(await signInLink(shared));
  await expect(page.getByRole('main')).not.toContainText('Loading');
  const id = await create(shared, { initialUrl: `${site.url}/#${markup}` });
  await cards(page, 'Open').filter({ hasText: markup }).click();
  await expect(page.getByRole('heading', { name: markup })).toBeVisible();
  await act(shared, id, 'wait_for', { textGone: markup });
  await entries(page).filter({ hasText: markup }).last().click();
  await act(shared, id, 'click', { target: 'a' });

  await named(page, 'Downloads (1)').click();
  const [download] = await Promise.all([page.waitForEvent('download'), named(page, 'Save page.html').click()]);
  assert.equal(download.suggestedFilename(), 'page.html');
  assert.match(fs.readFileSync(await download.path(), 'utf8'), /alert\(2\)/);
  await assertAccessible(page, 'downloads');
  await page.reload();
  await expect(page.getByRole('heading', { name: markup })).toBeVisible();
  assert.deepEqual([dialogs, await page.locator('img[src=x]').count(), page.context().pages().length], [[], 0, 1]);
  const everything = (await Promise.all(received)).join();
  assert.match(everything, /session\.opened.*liveViewUrl/);
  for (const secret of ['cdpUrl', '/cdp/', shared.server.token]) assert.ok(!everything.includes(secret), secret);
});

test('a failed test is marked with its error, and its page opens', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, `<h1>Total: 40</h1>${button('Pay', 'position: fixed; inset: 0; opacity: .1')}`);
  const page = await openPlayground(context, home);
  const spec = `for (const total of [40, 36]) test('the total is ' + total, async ({ page }) => {
    await page.goto('${site.url}');
    await expect(page.locator('h1')).toHaveText('Total: ' + total, { timeout: total === 40 ? 20000 : 300 });
  })`;
  await new Project(home, { spec }).run();
  await expect(page.getByRole('navigation', { name: 'Sessions' }).getByRole('link')).toHaveCount(1);
  await expect(cards(page, 'Failed tests')).toHaveText([/the total is 36.*Failed.*toHaveText/s]);
  await cards(page, 'Failed tests').click();
  await expect(page.getByRole('main')).toContainText(/a\.spec\.js:\d.*Total: 36/s);
  await expect(entries(page).last().getByRole('img')).toHaveAccessibleName('error');
  await clickScreen(page, 0.5, 0.5);
  await eventually(() => assert.deepEqual(site.reports, ['Pay']));
  await assertAccessible(page, 'failed-test');
});

test('it recovers from a crash of the server, still signed in', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, titled('Back'));
  const server = await home.serve();
  const page = await openPlayground(context, home, { session: await create(home, { initialUrl: site.url }) });
  await expect(entries(page)).toHaveCount(1);
  server.kill('SIGKILL');
  await once(server, 'exit');
  await expect(page.getByText('Reconnecting to the server')).toBeVisible();
  await assertAccessible(page, 'reconnecting');

  await home.serve();
  await expect(page.getByText(/This session has ended.*crashed/)).toBeVisible();
  await expect(page.getByText('Reconnecting to the server')).toBeHidden();
  await expect(entries(page)).toHaveCount(1);
  await create(home, { initialUrl: site.url });
  await expect(cards(page, 'Open')).toHaveText([/Back/]);
});

test('a failed load can be retried, and an unknown session says so', async context => {
  const page = await openPlayground(context, shared, { session: 'sess_unknown' });
  await expect(page.getByText('This session is gone')).toBeVisible();
  await page.route('**/sessions', route => route.abort());
  await page.reload();
  await expect(page.getByRole('alert')).toContainText('could not be loaded');
  await assertAccessible(page, 'failed-load');
  await page.unrouteAll();
  await named(page, 'Retry').click();
  await expect(page.getByText('This session is gone')).toBeVisible();
});

test('a log of 10,000 entries renders a screenful, and follows new ones only from its end', async context => {
  const id = await create(shared);
  const page = await openPlayground(context, shared);
  // Making them for real would take a minute.
  const old = Array.from({ length: 10000 }, (_, index) =>
    ({ id: `old${index}`, sessionId: id, type: 'click', target: `row ${index}`, actor: 'api', status: 'success', timestamp: new Date(index * 1000), duration: 8 }));
  await page.route(`**/${id}/actions?*`, route => {
    const { offset, limit } = Object.fromEntries(new URL(route.request().url()).searchParams);
    return route.fulfill({ json: { actions: old.slice(offset).slice(0, limit), total: old.length } });
  });
  await page.goto(`${shared.server.url}/#session=${id}`);
  await page.reload();
  const entry = text => entries(page).filter({ hasText: text });
  await expect(entry('row 9999')).toBeInViewport();
  assert.ok(await entries(page).count() < 50);
  await act(shared, id, 'snapshot', {});
  await expect(entry('snapshot')).toBeInViewport();

  await entry('snapshot').press('Home');
  await expect(entry('row 0')).toBeFocused();
  await act(shared, id, 'press_key', { key: 'a' });
  await expect(page.getByText('10,002 actions')).toBeVisible();
  await expect(entry('row 0')).toBeInViewport();
  await assertAccessible(page, 'long-log');
  await named(page, 'Latest').click();
  await expect(entry('press')).toBeInViewport();
});
