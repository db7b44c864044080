// Profiles with other people's programs: Django, tinyproxy and Playwright.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';
import { Project } from './project.mjs';
import { assertNowhere, chromium, eventually, Home, root, siteFor } from './support.mjs';

async function tinyproxy(home, password) {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  fs.writeFileSync(`${home.path}/proxy.conf`, `Port ${port}\nListen 127.0.0.1\nBasicAuth ann ${password}\n`);
  const proxy = spawn('tinyproxy', ['-d', '-c', `${home.path}/proxy.conf`], { env: home.env, stdio: 'ignore' });
  await eventually(() => once(net.connect(port, '127.0.0.1').end(), 'connect'));
  return Object.assign(proxy, { address: `127.0.0.1:${port}` });
}

describe('profiles with real programs', { concurrency: 2 }, () => {
  test("a sign-in to Django's admin outlives a killed server, in two sessions and a Playwright test", async context => {
    const [home, password] = [Home.for(context), 'marker-django-pässword'];
    const django = spawn(`${root}/tests/.venv/bin/python`, [`${root}/tests/django_admin.py`, home.path, password], { env: home.env, stdio: ['ignore', 'pipe', 'ignore'] });
    const url = String(await once(django.stdout, 'data')).trim();
    await home.cli(['profile', 'create', 'admin']);
    const agent = await home.agent(['--profile', 'admin']);
    await home.rest('PUT', '/profiles/admin', { credentials: [{ label: 'django', username: 'ann', password, domain: url }] });
    await agent.open(url);
    for (const field of ['username', 'password']) await agent.call('fill_credential', { target: `#id_${field}`, credential: 'django', field });
    assert.match(await agent.click('button "Log in"'), /Site administration/);
    await agent.call('network_request', { index: Number(/(\d+)\D.*POST/.exec(await agent.call('network_requests', { static: true }))[1]) });

    // Only the background save can do this: the file is watched, and no route that makes a session save is called.
    await agent.value('() => (document.cookie = `last=${"1".repeat(1000)}`, localStorage.last = "marker-storage")');
    const bucketSizes = () => execFileSync('python3', ['-c', 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]))',
      `${home.state}/profiles.db`, 'SELECT kind, length(sealed_entries) FROM buckets ORDER BY kind']).toString();
    await eventually(() => assert.match(bucketSizes(), /'cookies', \d{4}.*localStorage/));
    process.kill(home.server.pid, 'SIGKILL');
    await eventually(async () => assert.equal((await home.cli(['profile', 'list'])).code, 0));

    for (const session of await Promise.all([1, 2].map(() => home.session({ profileName: 'admin', initialUrl: url })))) {
      assert.match((await session.act('snapshot')).text, /Site administration/);
    }
    const project = new Project(home, { spec: `for (const name of ['one', 'two']) test(name, async ({ page }) => {
      await page.addInitScript(() => localStorage.own = 1);
      await page.goto('${url}');
      await expect(page.getByRole('heading', { name: 'Site administration' })).toBeVisible();
      expect(await page.evaluate(() => localStorage.last + localStorage.own)).toBe('marker-storage1');
      await page.evaluate(() => { localStorage.last = 'changed'; document.cookie = 'extra=1' });
    });` });
    const run = await project.run(['--profile', 'admin']);
    assert.deepEqual(project.verdicts(), { one: ['passed'], two: ['passed'] }, run.stdout);
    const { storageState } = await home.rest('GET', '/profiles/admin/state');
    assert.doesNotMatch(JSON.stringify(storageState), /changed|extra/);
    const cookie = storageState.cookies.find(({ name }) => name === 'sessionid');
    assert.deepEqual([cookie.httpOnly, cookie.expires], [true, -1]);
    assertNowhere([password, cookie.value], JSON.stringify([agent.replies, run]), home.state);

    const unknown = await project.run(['--profile', 'nobody']);
    assert.deepEqual([unknown.code, unknown.stdout], [1, '']);
  });

  test('pages, workers, popups and tests use a proxy with a password, and nothing goes direct', async context => {
    const [home, requests] = [Home.for(context), []];
    const noted = (type, body) => (request, response) => {
      requests.push(`${request.url} ${request.headers.via ? 'proxied' : 'direct'}`);
      response.writeHead(200, { 'content-type': type }).end(body);
    };
    const site = await siteFor(context, {
      '/': noted('text/html', "<script>new Worker('/worker'); navigator.serviceWorker.register('/service')</script><a href=/popup target=_blank>Open</a>"),
      '/worker': noted('text/javascript', "fetch('/by-worker')"),
      '/service': noted('text/javascript', "fetch('/by-service')"),
      ...Object.fromEntries(['/popup', '/by-worker', '/by-service', '/test'].map(path => [path, noted('text/html', 'Done')])),
    });
    const proxy = await tinyproxy(home, 'marker-proxy');
    await home.serve();
    const created = await home.rest('POST', '/profiles', { name: 'far', config: { proxy: { active: true, server: `http://ann:marker-proxy@${proxy.address}` } } });
    await home.rest('PUT', '/profiles/far', created.profile);
    const session = await home.session({ profileName: 'far', initialUrl: site.url });
    await session.act('click', { target: 'a' });
    const project = new Project(home, { spec: `test('one', async ({ page }) => { await page.goto('${site.url}/test'); await expect(page.locator('body')).toHaveText('Done') })` });
    const run = await project.run(['--profile', 'far']);
    assert.equal(run.code, 0, run.stdout);
    project.specify("test('one', () => chromium.launchPersistentContext(''))");
    assert.match((await project.run(['--profile', 'far'])).stdout, /cannot use --profile, because it is a persistent context/);
    const expected = ['/', '/by-service', '/by-worker', '/popup', '/service', '/test', '/worker'].map(path => `${path} proxied`);
    await eventually(() => assert.deepEqual([...new Set(requests)].sort(), expected));

    const refusal = async change => {
      await home.rest('PUT', '/profiles/far', { config: { proxy: change } });
      return (await home.rest('POST', '/sessions', { profileName: 'far', initialUrl: `${site.url}/test` })).error.message;
    };
    assert.match(await refusal({ username: '' }), /proxy wants another username or password/);
    await once(proxy.kill('SIGKILL') && proxy, 'exit');
    assert.match(await refusal({}), /PROXY_CONNECTION_FAILED/);
    assert.match(await refusal({ server: '', type: 'residential', countryCode: 'de' }), /active proxy without a `server`/);
    assert.deepEqual(requests.filter(request => request.endsWith('direct')), []);
    assertNowhere(['marker-proxy'], JSON.stringify(created), home.state);
  });

  for (const version of ['1.53', '1.66']) {
    test(`Playwright ${version}'s storageState serves a session and a test, and an export works in it`, async context => {
      const [home, site] = [Home.for(context), await siteFor(context, 'Hello')];
      const project = new Project(home, { version });
      const inDatabase = work => `new Promise(resolve => Object.assign(indexedDB.open('auth', 2), {
        onupgradeneeded: ({ target }) => target.result.createObjectStore('users', { keyPath: 'user.id' }),
        onsuccess: ({ target }) => target.result.transaction('users', 'readwrite').objectStore('users').${work}.onsuccess = event => resolve(event.target.result) }))`;
      const play = async (options, code) => {
        const { stdout, stderr } = await project.start(['node', '-e', `(async () => {
          const browser = await require('@playwright/test').chromium.launch({ executablePath: ${JSON.stringify(chromium)} });
          const page = await browser.newPage(${JSON.stringify(options)});
          await page.goto('${site.url}');
          console.log(await page.evaluate(${JSON.stringify(code)}));
          await page.context().storageState({ path: 'state.json', indexedDB: true });
          await browser.close() })()`]).ended;
        return stdout.trim() || stderr;
      };
      await play({}, `document.cookie = 'a=1'; localStorage.b = 'é'; ${inDatabase("put({ user: { id: 1 }, tags: [null, 'x'], since: new Date(5) })")}`);
      await home.cli(['profile', 'create', 'work']);
      assert.match((await home.cli(['profile', 'import', 'work', 'state.json'])).stdout, /1 cookie, and the storage of 1 origin/);
      const agent = await home.agent(['--profile', 'work']);
      await agent.open(site.url);
      const read = id => `${inDatabase(`get(${id})`)}.then(user => [document.cookie, localStorage.b, user.tags, +user.since].join())`;
      assert.equal(await agent.value(read(1)), 'a=1,é,,x,5');

      project.specify(`test('one', async ({ page, context }) => {
        await page.goto('${site.url.replace('127.0.0.1', 'localhost')}');
        const [popup] = await Promise.all([context.waitForEvent('page'), page.evaluate("void open('${site.url}')")]);
        await popup.waitForURL('${site.url}');
        expect(await popup.evaluate(${JSON.stringify(read(1))})).toBe('a=1,é,,x,5') })`);
      const run = await project.run(['--profile', 'work']);
      assert.equal(run.code, 0, run.stdout);

      // 1.53 cannot read the newer encoding of a date.
      await agent.value(inDatabase(`put({ user: { id: 2 }, tags: ['y'], since: ${version === '1.53' ? 6 : 'new Date(6)'} })`));
      if (version === '1.53') await agent.call('evaluate', { function: inDatabase('delete(1)') });
      await home.cli(['profile', 'export', 'work', 'out.json']);
      assert.equal(fs.statSync(`${project.path}/out.json`).mode & 0o777, 0o600);
      assert.equal(await play({ storageState: 'out.json' }, read(2)), 'a=1,é,y,6');
    });
  }
});
