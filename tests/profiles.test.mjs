// What a profile keeps, and how sessions share it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { eventually, Home, siteFor } from './support.mjs';

const home = new Home();
before(() => home.serve());
after(() => home.close());

const helpers = `<script>
const first = { local: { ...localStorage }, cookies: document.cookie };
const done = request => new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));
const database = done(Object.assign(indexedDB.open('app', 3), { onupgradeneeded({ target: { result } }) {
  first.upgraded = true;
  result.createObjectStore('plain');
  result.createObjectStore('users', { keyPath: 'id' }).createIndex('mail', 'mail', { unique: true });
} }));
const store = async name => (await database).transaction(name, 'readwrite').objectStore(name);
const put = async (key, value) => done((await store('plain')).put(value, key));
const get = async key => done((await store('plain')).get(key));
</script>`;
const pages = {
  '/': helpers,
  '/set': (request, response) => response.writeHead(302, { location: '/', 'set-cookie': new URL(request.url, 'http://site').searchParams.getAll('cookie') }).end(),
  '/cookies': (request, response) => response.end(request.headers.cookie ?? ''),
};

let count = 0;
async function newProfile(body) {
  const name = `profile ${++count}`;
  assert.equal((await home.rest('POST', '/profiles', { name, ...body })).status, 200);
  return name;
}

async function open(context, profileName, initialUrl) {
  const session = await home.session({ profileName, initialUrl, config: { recording: false } });
  const close = () => home.rest('DELETE', `/sessions/${session.id}`);
  context.after(close);
  const replies = [];
  const run = async (code, target) => {
    const { success, text, data } = await session.act('evaluate', { function: `async () => { ${code} }`, target });
    assert.ok(success, text);
    replies.push(text);
    return data;
  };
  return { ...session, run, close, replies };
}

const saved = async name => (await home.rest('GET', `/profiles/${name}/state`)).storageState;
const sentCookies = "return (await (await fetch('/cookies')).text()).split('; ').filter(Boolean).sort()";

describe('profiles', { concurrency: 2 }, () => {
  test('cookies of every kind, local storage and IndexedDB are there before the first script', async context => {
    const [site, name] = [await siteFor(context, pages), await newProfile()];
    const one = await open(context, name, `${site.url}/set?cookie=hidden=1;HttpOnly&cookie=part=2;Secure;SameSite=None;Partitioned`);
    await one.run(`
      document.cookie = 'lasting=3;max-age=9999';
      Object.assign(localStorage, { token: 'é"</script>', half: 'a\\ud83d' });
      localStorage.setItem('__proto__', 'plain');
      sessionStorage.passing = 'x';
      const loop = { when: new Date(5), bytes: new Uint16Array([1, 2]), map: new Map([[1, new Set([2n])]]), none: null, file: new File(['text'], 'a.txt') };
      loop.self = loop;
      await put(['a', 1], loop);
      await put('key', await crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, true, ['encrypt']));
      await done((await store('users')).put({ id: 7, mail: 'ann@shop.test' }));`);
    await one.close();

    const two = await open(context, name, site.url);
    assert.deepEqual(await two.run(sentCookies), ['hidden=1', 'lasting=3', 'part=2']);
    assert.deepEqual(await two.run(`
      const loop = await get(['a', 1]);
      return [first.local.token, first.local.half === 'a\\ud83d', localStorage.getItem('__proto__'), first.cookies.includes('hidden'), !!first.upgraded, sessionStorage.length,
        loop.self === loop, +loop.when, loop.bytes.join(), loop.map.get(1).has(2n), loop.none, loop.file.name, await loop.file.text(),
        (await get('key')).algorithm.name, (await done((await store('users')).index('mail').get('ann@shop.test'))).id]`),
    ['é"</script>', true, 'plain', false, false, 0, true, 5, '1,2', true, null, 'a.txt', 'text', 'AES-GCM', 7]);
    assert.equal((await saved(name)).cookies.find(cookie => cookie.name === 'part').partitionKey, 'http://127.0.0.1');

    await two.run('localStorage.clear()');
    await two.act('navigate', { url: site.url });
    assert.deepEqual(await two.run('return first.local'), {}, 'a later visit is not seeded again');
    const [listed] = (await home.rest('GET', '/profiles')).profiles.filter(profile => profile.name === name);
    assert.ok(listed.hasCookies && listed.lastUsed && two.profileName === name);
  });

  test('frames of another site, popups and pages that leave at once keep their storage', async context => {
    const site = await siteFor(context, {
      ...pages,
      '/framed': '<iframe src=OTHER/frame></iframe>',
      '/frame': `${helpers}<button>Inside</button>`,
      '/opener': '<a href=OTHER/ target=_blank>Open</a>',
      '/callback': `${helpers}<script>localStorage.code = 'top'; put('code', 'top').then(() => setTimeout(() => location = 'FIRST/opener', 20))</script>`,
    });
    const name = await newProfile();
    const inFrame = async (session, code) => session.run(code, /Inside" \[ref=(\w+)/.exec((await session.act('snapshot')).text)[1]);
    const one = await open(context, name, site.url.replace('127.0.0.1', 'localhost') + '/callback');
    await one.act('wait', { type: 'navigation', value: '**/opener' });
    await one.act('navigate', { url: `${site.url}/framed` });
    await inFrame(one, "localStorage.code = 'framed'; await put('code', 'framed')");
    await one.close();

    const two = await open(context, name, `${site.url}/framed`);
    const codes = "return [first.local.code, await get('code')]";
    assert.deepEqual(await inFrame(two, codes), ['framed', 'framed']);
    await two.act('navigate', { url: `${site.url}/opener` });
    await two.act('click', { target: 'a' });
    await two.act('tabs', { action: 'select', index: 1 });
    assert.deepEqual(await two.run(codes), ['top', 'top']);
  });

  test("an idle session undoes neither another's sign-in nor its sign-out", async context => {
    const [site, name] = [await siteFor(context, pages), await newProfile()];
    const set = (key, value) => `document.cookie = '${key}=${value}'; localStorage.${key} = '${value}'; await put('${key}', '${value}');`;
    const first = await open(context, name, site.url);
    await first.run(set('out', 'old') + set('in', 'old'));
    const idle = await open(context, name, site.url);
    await first.run(`${set('in', 'new')} document.cookie = 'out=;max-age=0'; delete localStorage.out; await done((await store('plain')).delete('out'))`);
    await first.close();
    await idle.run(set('own', 'mine'));
    await idle.act('navigate', { url: site.url });
    await idle.close();

    const last = await open(context, name, site.url);
    assert.deepEqual(await last.run(sentCookies), ['in=new', 'own=mine']);
    assert.deepEqual(await last.run("return [first.local, await done((await store('plain')).getAll())]"), [{ in: 'new', own: 'mine' }, ['new', 'mine']]);
  });

  test('a sign-out by Clear-Site-Data or by deleting a database is saved', async context => {
    const site = await siteFor(context, { ...pages, '/plain': 'Plain', '/out': (_, response) => response.writeHead(302, { 'clear-site-data': '"cookies", "storage"', location: '/plain' }).end() });
    const name = await newProfile();
    const session = await open(context, name, site.url);
    await session.run("await put('a', 1)");
    await eventually(async () => assert.equal((await saved(name)).origins.length, 1));
    await session.run("(await database).close(); await done(indexedDB.deleteDatabase('app'))");
    await eventually(async () => assert.deepEqual((await saved(name)).origins, []));
    await session.act('navigate', { url: site.url });
    await session.run("document.cookie = 'a=1'; localStorage.a = 1; await put('a', 1)");
    await eventually(async () => assert.equal((await saved(name)).origins[0].indexedDB.length, 1));
    await session.act('navigate', { url: `${site.url}/out` });
    await eventually(async () => assert.deepEqual(await saved(name), { cookies: [], origins: [] }));
  });

  test('a large jar with a bad cookie is restored, a first page may leave at once, and changes are saved unasked', async context => {
    const site = await siteFor(context, { ...pages, '/leaves': "<script>location.replace('/')</script>" });
    const name = await newProfile();
    const cookie = (name, domain = '127.0.0.1') => ({ name, value: '1', domain, path: '/' });
    const cookies = [cookie('good'), cookie('__Host-not-secure'), ...Array.from({ length: 400 }, (_, at) => cookie('a', `site${at}.test`))];
    const indexedDB = [{ name: 'app', version: 3, stores: [{ name: 'plain', records: [{ key: 'token', value: 'kept' }] }] }];
    await home.rest('POST', `/profiles/${name}/state`, { text: JSON.stringify({ cookies, origins: [{ origin: site.url, indexedDB }] }) });
    const session = await open(context, name, `${site.url}/leaves`);
    assert.deepEqual(await session.run("return [first.cookies, await get('token')]"), ['good=1', 'kept']);
    await session.run("document.cookie = 'late=1'");
    assert.equal((await saved(name)).cookies.length, cookies.length + 1);

    const empty = await newProfile();
    await (await open(context, empty, site.url)).run("setTimeout(() => document.cookie = 'late=1;path=/other', 1000)");
    await eventually(async () => assert.ok((await home.rest('GET', `/profiles/${empty}`)).profile.hasCookies));
  });

  test('what cannot be saved is reported, and the rest is kept', async context => {
    const [site, name] = [await siteFor(context, pages), await newProfile()];
    const session = await open(context, name, site.url);
    await session.run(`
      await put('key', await crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, false, ['encrypt']));
      await put('token', 'kept');
      await done(Object.assign(indexedDB.open('cache'), { onupgradeneeded: ({ target }) => target.result.createObjectStore('big').put('x'.repeat(9e6), 1) }));`);
    let told = session.replies.join();
    await eventually(async () => {
      told += (await session.act('snapshot')).text;
      assert.match(told, /Not saved.*"app".*non-extractable key/);
      assert.match(told, /Not saved.*"cache".*larger than 8 MB/);
      assert.equal((await home.rest('GET', `/profiles/${name}`)).profile.unsaved.length, 2);
    });
    assert.equal(await (await open(context, name, site.url)).run("return get('token')"), 'kept');
  });

  test("the workspace's session keeps its logins, and an isolated one keeps nothing", async context => {
    const site = await siteFor(context, pages);
    const visit = async (flags, cwd, key) => {
      const agent = await home.agent(flags, { cwd: home.folder(cwd) });
      await agent.open(site.url);
      const found = await agent.value(`() => { document.cookie = '${key}=1'; localStorage.${key} = 1; return [first.cookies, ...Object.keys(first.local)] }`);
      await home.cli(['close', /(sess_\S+) \(current/.exec(await agent.call('list'))[1]]);
      return found;
    };
    const name = await newProfile();
    assert.deepEqual(await visit([], 'one', 'a'), ['']);
    assert.deepEqual(await visit(['--isolated'], 'one', 'b'), ['']);
    assert.deepEqual(await visit(['--profile', name], 'one', 'c'), ['']);
    assert.deepEqual(await visit(['--isolated', '--profile', name], 'two', 'd'), ['c=1', 'c']);
    assert.deepEqual(await visit(['--profile', name], 'two', 'c'), ['c=1', 'c']);
    assert.deepEqual(await visit([], 'two', 'e'), ['']);
    assert.deepEqual(await visit([], 'one', 'a'), ['a=1', 'a']);
    await home.cli(['profile', 'clear'], { cwd: home.folder('one') });
    assert.deepEqual(await visit([], 'one', 'a'), ['']);
    assert.match((await home.cli(['navigate', site.url, '--profile', 'nobody'])).stderr, /There is no profile "nobody"/);
  });

  test('names are data, a taken one is a conflict, and a profile in use stays', async context => {
    const name = '../../a/b %2F?ü';
    const path = `/profiles/${encodeURIComponent(name)}`;
    const { profile } = await home.rest('POST', '/profiles', { name, config: { viewport: { width: 700, height: 500 } } });
    assert.deepEqual({ ...profile, createdAt: 0 }, {
      name, displayName: name, icon: '💼', credentialCount: 0, hasCookies: false, createdAt: 0,
      credentials: [], config: { viewport: { width: 700, height: 500 } }, unsaved: [],
    });
    assert.equal((await home.rest('POST', '/profiles', { name })).status, 409);
    assert.equal((await home.rest('PUT', path, { ...profile, displayName: 'Work' })).profile.displayName, 'Work');
    for (const [body, field] of [
      [{}, 'name'], [{ name: 'a\nb' }, 'name'], [{ name: 'x', config: { viewport: { width: 0, height: 1 } } }, 'viewport'],
      [{ name: 'x', credentials: [{ label: 'a', username: 'a' }] }, 'credentials[0].password'],
      [{ name: 'x', credentials: [{ label: 'a', password: 'b', domain: 'co.uk' }] }, 'credentials[0].domain'],
      [{ name: 'x', credentials: [{ label: 'a', password: 'b', totpSecret: '1' }] }, 'credentials[0].totpSecret'],
      [{ name: 'x', credentials: [{ label: 'a', password: 'b' }, { label: 'a', password: 'c' }] }, 'credentials[1].label'],
      [{ name: 'x', config: { proxy: { active: true, server: 'a,direct://' } } }, 'proxy.server'],
      [{ name: 'x', config: { proxy: { active: true, server: 'socks5://a:b@127.0.0.1:1080' } } }, 'SOCKS'],
    ]) {
      const { status, error } = await home.rest('POST', '/profiles', body);
      assert.ok(status === 400 && error.message.includes(field), `${JSON.stringify(body)}: ${error?.message}`);
    }
    assert.equal((await home.rest('GET', '/profiles/x')).status, 404);
    assert.equal((await home.rest('POST', '/sessions', { profileName: 'x' })).status, 404);

    const session = await open(context, name);
    assert.deepEqual(await session.run('return [innerWidth, innerHeight]'), [700, 500]);
    const refused = await home.rest('DELETE', path);
    assert.ok(refused.status === 409 && refused.error.message.includes(session.id));
    await session.close();
    assert.equal((await home.rest('DELETE', path)).status, 200);
    assert.equal((await home.rest('GET', path)).status, 404);
  });

  test('the command line imports passwords, and a bad file imports nothing', async () => {
    const name = await newProfile();
    const load = (file, bytes, ...flags) => {
      fs.writeFileSync(`${home.workspace}/${file}`, bytes);
      return home.cli(['profile', 'import', name, file, ...flags]);
    };
    const csv = Buffer.from('name;url;username;password\r\nCafé;https://www.cafe.test/;ann;one\r\n', 'latin1');
    assert.match((await load('a.csv', csv)).stderr, /a\.csv: Line 2: it is not UTF-8/);
    assert.match((await load('b.csv', 'url,username,password\na.test,ann,one\nb.test,bob\n')).stderr, /Line 3/);
    assert.match((await load('c.json', '{"cookies": [\n{"name": "a", "value": "b", "domain": "a.test"},\n{"name": "a", "value": 987654}]}')).stderr, /Line 3, at `cookies\[1\].value`: expected a string\./);
    assert.match((await home.cli(['profile', 'show', name])).stdout, /0 credentials, no cookies/);
    assert.match((await load('a.csv', csv, '--encoding', 'windows-1252')).stdout, /Added 1 credential, updated 0/);
    assert.match((await load('a.csv', csv, '--encoding', 'windows-1252')).stdout, /Added 0 credentials, updated 1/);
    assert.match((await home.cli(['profile', 'show', name])).stdout, /Credential "Café": "ann" on cafe.test/);
    assert.match((await home.cli(['profile', 'remove-credential', name, 'Café'])).stdout, /0 credentials/);
  });
});

test('an item that a page sets just before it sends itself to another site is saved', async context => {
  const site = await siteFor(context, { '/': 'Home', '/callback': `<script>localStorage[location.search] = 1; location.replace('OTHER/')</script>` });
  const name = await newProfile();
  for (let round = 0; round < 6; round++) await open(context, name, `${site.url}/callback?${round}`);
  await eventually(async () => {
    const { origins } = await saved(name);
    assert.equal(origins.flatMap(origin => origin.localStorage).length, 6);
  });
});

test('a password that a site has stored stays masked after a restart, in capitals too', async context => {
  const [own, password] = [Home.for(context), 'Marker-for-tea-9'];
  const site = await siteFor(context, {
    '/': '<input type=password oninput="localStorage.word = value">',
    '/shown': '<p style="text-transform: uppercase"><script>document.write(`Word ${localStorage.word}`)</script>',
  });
  await own.serve();
  await own.rest('POST', '/profiles', { name: 'p', credentials: [{ label: 'l', username: 'u', password, domain: '127.0.0.1' }] });
  await (await own.session({ profileName: 'p', initialUrl: site.url })).act('fill_credential', { target: 'input', credential: 'l', field: 'password' });
  await own.cli(['stop']);
  await own.serve();
  const { act } = await own.session({ profileName: 'p', initialUrl: `${site.url}/shown` });
  assert.match((await act('snapshot')).text, /Word •+/);
  assert.match((await act('extract', { target: 'p' })).data, /^WORD •+$/);
});
