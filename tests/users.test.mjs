// One user can neither read nor change what is another's, by any route.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { WebSocket } from 'ws';
import { Chat, chatServer, never } from './chat-support.mjs';
import { expect, assertAccessible, newPage } from './playground-support.mjs';
import { assertNowhere, eventually, Home, isRunning, siteFor } from './support.mjs';
import { holderOf, newUser, playgroundOf, rpcOf, socketTo } from './users-support.mjs';

const SITES = { ONEBROWSER_ALLOW_RANGE: '127.0.0.1' };
const PAGES = {
  '/': '<a href=/file>Get</a> <input type=file>',
  '/file': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=report.txt' }).end('figures'),
};

/** A session with a log, a recording and a download, a profile, a thread and an approval that waits. */
async function belongingsOf(home, holder, site, name) {
  const profile = `${name}-profile`;
  await holder.rest('POST', '/profiles', { name: profile, credentials: [{ label: 'site', username: `${name}-login`, password: 'a password' }] });
  const session = await holder.session({ profileName: profile, initialUrl: `${site.url}/?${name}-page` });
  const { data: download } = await session.act('download', { target: 'a' });
  const { threadId: thread } = await new Chat(holder, null, session).say('/help');
  await (await holder.mcp()).fails('switch', { browser: session.id }, /approve/);
  const [{ id: approval }] = (await holder.rest('GET', '/approvals')).approvals;
  const frame = await eventually(async () => (await holder.rest('GET', `/sessions/${session.id}/recording`)).frames[0] ?? assert.fail('no frame'));
  const keys = [session.cdpUrl, session.liveViewUrl, session.viewOnlyUrl].map(url => url.split('/').at(-1));
  return { holder, session, profile, thread, approval, frame, download, marks: [session.id, thread, approval, profile, `${name}-login`, `${name}-page`, ...keys] };
}

const inSession = (body, more) => things => ({ path: { id: things.session.id, ...more?.(things) }, body });
const inProfile = body => things => ({ path: { name: things.profile }, body });
const inThread = things => ({ path: { id: things.thread } });

/** The operations that name something, in an order in which their holder can make them all. */
const NAMING = {
  getSession: inSession(),
  extendSession: inSession({}),
  listActions: inSession(),
  runAction: inSession({ tool: 'browser_snapshot' }),
  exportTest: inSession(),
  listDownloads: inSession(),
  getDownload: inSession(undefined, () => ({ name: 'report.txt' })),
  uploadFile: inSession('bytes', () => ({ name: 'sent.txt' })),
  getRecording: inSession(),
  getRecordingFrame: inSession(undefined, ({ frame }) => ({ at: frame })),
  getRecordingVideo: inSession(),
  chat: inSession({ message: '/help' }),
  followChat: inSession(),
  resumeChat: inSession(),
  stopChat: inSession(),
  getThread: inThread,
  deleteThread: inThread,
  answerApproval: things => ({ path: { id: things.approval }, body: { allow: true } }),
  getProfile: inProfile(),
  updateProfile: inProfile({ displayName: 'Changed' }),
  importCredentials: inProfile({ text: 'name,url,username,password\nshop,https://shop.example,me,another password\n' }),
  exportState: inProfile(),
  importState: inProfile({ text: '{"cookies":[],"origins":[]}' }),
  clearState: inProfile(),
  close: inSession(),
  deleteSession: things => ({ ...inSession()(things), query: { purge: true } }),
  deleteProfile: inProfile(),
  createSession: things => ({ body: { profileName: things.profile } }),
};
/** These succeed for anyone, and must show and change only the caller's own. */
const OWN = {
  list: () => ({}),
  listSessions: () => ({}),
  listProfiles: () => ({}),
  listThreads: things => ({ query: { sessionId: things.session.id } }),
  listApprovals: () => ({}),
  listTools: () => ({}),
  getChatSetup: () => ({}),
  metrics: () => ({}),
  forgetWorkspaceLogins: () => ({ query: { all: true } }),
};
const OWNERS = {
  listTokens: {},
  createToken: { body: { name: 'mallory' } },
  revokeToken: { path: { name: 'alice' } },
  activateSession: { path: { id: 'any' }, body: {} },
  getVaultKey: {},
  rotateVaultKey: { body: {} },
};
/** Each has lines of its own in the walk. */
const APART = ['createProfile', 'signIn', 'signOut'];

test('no route, method, tool or socket shows or changes what is another’s', async context => {
  const [home, site] = [Home.for(context, SITES), await siteFor(context, PAGES)];
  await home.serve(['--port', '0']);
  const [owner, alice, bob] = [holderOf(home, home.server.token), await newUser(home, 'alice'), await newUser(home, 'bob')];
  const bobsPlayground = await playgroundOf(home, bob);
  const sockets = new Map();
  for (const holder of [owner, alice, bob, bobsPlayground]) sockets.set(holder, await rpcOf(context, holder));
  const [owners, alices, bobs] = await Promise.all(Object.entries({ owner, alice, bob }).map(([name, holder]) => belongingsOf(home, holder, site, name)));
  assert.equal(home.browsers().length, 3);

  const { paths } = await (await home.api('/openapi.json')).json();
  const operations = Object.fromEntries(Object.entries(paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, { operationId }]) => [operationId, { route, method: method.toUpperCase() }])));
  assert.deepEqual(Object.keys(operations).sort(), [...Object.keys({ ...NAMING, ...OWN, ...OWNERS }), ...APART].sort(), 'Say in this file how to walk each route');
  const methods = (await sockets.get(bob).send('none')).error.message.match(/are (.*)\./)[1].split(', ');
  assert.deepEqual(methods.filter(name => !operations[name]), []);

  async function overHttp(holder, name, { path, query, body }) {
    const route = operations[name].route.replace(/{(\w+)}/g, (_, key) => path[key]);
    const response = await holder.api(`${route}?${new URLSearchParams(query)}`, { method: operations[name].method, body: body && JSON.stringify(body) });
    return { status: response.status, text: await response.text() };
  }
  async function bothWays(holder, name, request) {
    const answers = [await overHttp(holder, name, request)];
    if (methods.includes(name)) {
      const { result, error } = await sockets.get(holder).send(name, { ...request.path, ...request.query, ...request.body });
      answers.push({ status: error?.code ?? 200, text: JSON.stringify(result ?? error) });
    }
    return answers;
  }
  const stateOf = async ({ holder, session, profile, thread }) => {
    const replies = [`/sessions/${session.id}/actions`, `/sessions/${session.id}/downloads`, `/profiles/${profile}`, `/threads/${thread}`, '/approvals'];
    const { expiry, tabs } = (await holder.rest('GET', `/sessions/${session.id}`)).session;
    return [expiry, tabs, ...await Promise.all(replies.map(route => holder.rest('GET', route)))];
  };
  for (const [own, things] of [[bobs, alices], [bobs, owners], [owners, alices]]) {
    assert.match((await own.session.act('file_upload', { target: 'input', paths: [things.download.path] })).text, /^Cannot upload/);
  }

  for (const [outsider, own, things] of [[bob, bobs, alices], [bobsPlayground, bobs, alices], [bob, bobs, owners], [owner, owners, alices]]) {
    const [{ id, cdpUrl, liveViewUrl }, before] = [things.session, await stateOf(things)];
    for (const [name, request] of Object.entries(NAMING)) {
      const expected = outsider === bobsPlayground && name === 'exportState' ? 403 : 404;
      for (const { status, text } of await bothWays(outsider, name, request(things))) assert.equal(status, expected, `${name}: ${text}`);
    }
    for (const [name, request] of Object.entries(OWN)) {
      for (const { status, text } of [...await bothWays(outsider, name, request(things)), await overHttp(outsider, name, {})]) {
        assert.equal(status, 200, `${name}: ${text}`);
        assertNowhere(things.marks, text);
      }
    }
    for (const [name, request] of Object.entries(outsider === owner ? {} : OWNERS)) {
      for (const { status, text } of await bothWays(outsider, name, request)) assert.equal(status, 403, `${name}: ${text}`);
    }
    assert.match(await (await outsider.api('/metrics')).text(), /sessions_opened_total 1\n/);
    assert.equal((await outsider.rest('POST', `/sessions/${own.session.id}/chat`, { message: '/help', threadId: things.thread })).status, 404);
    assert.equal((await outsider.rest('POST', '/profiles', { name: things.profile })).profile.credentialCount, 0);
    assert.equal((await outsider.rest('DELETE', `/profiles/${things.profile}`)).status, 200);

    // A key opens its own session alone, also under another's name.
    const renamed = key => things.session.cdpUrl.split('/').at(-1).replace(/[^.]*$/, key.split('.').at(-1));
    for (const [url, ownUrl, end] of [[cdpUrl, own.session.cdpUrl, ''], [liveViewUrl, own.session.liveViewUrl, '/stream']]) {
      const key = ownUrl.split('/').at(-1);
      for (const wrong of [key, renamed(key), outsider.token]) await assert.rejects(socketTo(context, url.replace(/[^/]*$/, wrong) + end), /401/);
    }
    const cdp = await socketTo(context, own.session.cdpUrl);
    assertNowhere(things.marks, JSON.stringify((await cdp.send('Target.getTargets', {})).result.targetInfos));
    assert.match((await cdp.send('Target.attachToTarget', { targetId: things.session.tabs[0].id, flatten: true })).error.message, /No target/);
    assert.deepEqual(await stateOf(things), before);

    if (outsider === bobsPlayground) continue;
    const agent = await outsider.mcp();
    assertNowhere(things.marks, await agent.call('list'));
    await agent.fails('switch', { browser: id }, /no such browser/);
    await (await outsider.mcp(`?session=${id}`)).fails('snapshot', {}, /no session/);
    await (await outsider.mcp(`?profile=${things.profile}`)).fails('snapshot', {}, /no profile/);
    const headers = { 'mcp-session-id': (await things.holder.mcp()).mcp.transport.sessionId, 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    assert.equal((await outsider.api('/mcp', { method: 'POST', headers, body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' })).status, 404);
  }
  assert.equal((await bob.rest('POST', '/sign-in', { code: bob.token.replace('bob', 'alice') })).status, 401);
  assert.equal((await holderOf(home, bobsPlayground.token.replace('bob', 'alice')).rest('DELETE', '/sign-in')).status, 401);
  assert.equal((await holderOf(home, bob.token.replace('bob.', '')).rest('GET', '/sessions')).status, 401);

  // The same requests work for their holder, so it was not their form that got them refused.
  for (const [name, request] of Object.entries(NAMING).slice(0, -1)) {
    const { status, text } = await overHttp(alice, name, request(alices));
    assert.ok(status < 300, `${name}: ${text}`);
  }
  // The refused uploads repeat the path that they were given.
  const eventsOf = holder => JSON.stringify(sockets.get(holder).received.filter(({ method, params }) => method && params.action?.type !== 'file_upload'));
  await eventually(() => assert.ok(eventsOf(alice).includes(`"session.removed","params":{"id":"${alices.session.id}`)));
  for (const holder of [bob, bobsPlayground]) assertNowhere([...alices.marks, ...owners.marks], eventsOf(holder));
  assertNowhere([...alices.marks, ...bobs.marks], eventsOf(owner));
});

test('tokens are kept hashed, outlast a restart and a new vault key, and end with all that they opened', async context => {
  const { home, model } = await chatServer(context, 'anthropic', {});
  const [alice, bob] = [await newUser(home, 'alice'), await newUser(home, 'bob', '--max-sessions', '3')];
  for (const [name, words] of [['alice', /already has a token/], ['../up', /small letters/], ['a.b', /small letters/]]) {
    assert.match((await home.cli(['token', 'create', name])).stderr, words);
  }
  assert.match((await home.cli(['token', 'revoke', 'nobody'])).stderr, /no such user/);
  await alice.rest('POST', '/profiles', { name: 'work', credentials: [{ label: 'site', username: 'alice-login', password: 'a password' }] });
  const playground = await playgroundOf(home, alice);
  assert.equal((await home.rest('POST', '/vault/key')).status, 200);
  await home.cli(['stop']);
  await home.serve(['--port', '0']);
  const login = async holder => (await holder.rest('GET', '/profiles/work')).profile?.credentials[0].username;
  assert.equal(await login(playground), 'alice-login');
  assertNowhere([alice.token, bob.token, playground.token, 'alice-login'], '', home.state);

  const session = await alice.session();
  const [browser] = home.browsers();
  const bobs = await bob.session();
  assert.match((await home.cli(['token', 'list'])).stdout, /^alice: 1 of 10 sessions, token made \d{4}-\d\d-\d\d\nbob: 1 of 3 /);
  const open = [await rpcOf(context, alice), await rpcOf(context, playground), await socketTo(context, session.cdpUrl), await socketTo(context, `${session.liveViewUrl}/stream`)];
  const agent = await alice.mcp();
  const turn = await new Chat(alice, model, session).begin('Wait', [() => never]);
  const waiting = agent.raw('wait_for', { time: 25 }).catch(() => ({ isError: true }));
  await eventually(async () => assert.equal((await alice.rest('GET', '/sessions')).count, 2));
  agent.mcp.onerror = () => agent.close();

  assert.equal((await home.cli(['token', 'revoke', 'alice'])).code, 0);
  await eventually(() => assert.deepEqual(open.map(({ socket }) => socket.readyState), open.map(() => WebSocket.CLOSED)));
  await turn.ended.catch(() => {});
  assert.ok((await waiting).isError);
  assert.ok(!isRunning(browser));
  assert.equal((await bobs.act('snapshot')).success, true);

  const again = await newUser(home, 'alice');
  for (const old of [alice, playground]) assert.equal((await old.rest('GET', '/sessions')).status, 401);
  assert.equal((await fetch(session.liveViewUrl)).status, 401);
  assert.equal(await login(again), 'alice-login');
  await home.cli(['token', 'revoke', 'alice', '--purge']);
  assert.deepEqual(fs.readdirSync(`${home.state}/users`), ['bob']);
  assert.equal(await login(await newUser(home, 'alice')), undefined);
});

test('a quota holds on every way to open a session, and for that user alone', async context => {
  const home = Home.for(context);
  await home.serve(['--port', '0', '--user-sessions', '2']);
  const [alice, bob] = [await newUser(home, 'alice'), await newUser(home, 'bob')];
  const cdp = await socketTo(context, (await alice.session()).cdpUrl);
  await Promise.all([1, 2, 3, 4].map(() => cdp.send('Target.createBrowserContext', {})));
  assert.equal((await (await alice.api('/json/list')).json()).length, 2);
  assert.match((await cdp.send('Target.createBrowserContext', {})).error.message, /quota/);
  const { status, error } = await alice.rest('POST', '/sessions');
  assert.deepEqual([status, error.message], [429, 'You already have 2 sessions, your quota. Close one first.']);
  await (await alice.mcp()).fails('snapshot', {}, /your quota/);
  await bob.session();
  cdp.socket.close();
  await eventually(() => alice.session());
});

test('a user signs in to the playground with the token, and is signed out when that is revoked', async context => {
  const home = Home.for(context);
  await home.serve(['--port', '0']);
  const alice = await newUser(home, 'alice');
  await alice.session({ initialUrl: 'data:text/html,<title>Invoices</title>' });
  const page = await newPage(context);
  await page.goto(home.server.url);
  await page.getByLabel('Token').fill(`${alice.token}0`);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await expect(page.getByText('no user\'s token')).toBeVisible();
  await assertAccessible(page, 'sign-in-token');
  await page.getByLabel('Token').fill(alice.token);
  await page.keyboard.press('Enter');
  await expect(page.getByRole('navigation', { name: 'Sessions' })).toContainText('Invoices');
  assertNowhere([alice.token], await page.evaluate(() => JSON.stringify(globalThis.localStorage)));
  await home.cli(['token', 'revoke', 'alice']);
  await expect(page.getByLabel('Token')).toBeVisible();
});
