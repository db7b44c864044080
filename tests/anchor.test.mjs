// Anchor Browser, against a local server with its API.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { anchorProvider } from './providers/remote.mjs';
import { sharedSuite } from './providers/suite.mjs';
import { assertNowhere, binary, eventually, freePort, Home } from './support.mjs';
import { newUser } from './users-support.mjs';

sharedSuite('anchor', anchorProvider);

async function setUp(context, provider = 'local') {
  const anchor = await anchorProvider(context);
  const home = Home.for(context, { ...anchor.env, ONEBROWSER_PROVIDER: provider, ONEBROWSER_LOG: 'trace' });
  let said = '';
  async function serve() {
    const server = spawn(binary, ['serve'], { env: home.env });
    server.stderr.on('data', chunk => (said += chunk));
    await once(server.stdout, 'data');
    return server;
  }
  const open = body => home.session({ provider: 'anchor', ...body });
  async function refusal(body) {
    const { error } = await home.rest('POST', '/sessions', { provider: 'anchor', ...body });
    said += error.message;
    return error.message;
  }
  const noneLeft = () => eventually(() => assert.equal(anchor.held(), 0));
  const keptQuiet = async () => assertNowhere([anchor.key, 'sessionId='], said + JSON.stringify(await home.rest('GET', '/sessions')), home.state);
  return { anchor, home, server: await serve(), serve, open, refusal, noneLeft, keptQuiet };
}

test('a session’s settings are passed on, and it lives in the default context', async context => {
  const { anchor, home, open, keptQuiet } = await setUp(context);
  const proxy = { active: true, type: 'anchor_residential', countryCode: 'DE' };
  await home.rest('POST', '/profiles', { name: 'shop', config: { viewport: { width: 800, height: 600 }, proxy } });
  const session = await open({ profileName: 'shop', config: { timeout: { maxDuration: 30, idleTimeout: 1.5 }, recording: false } });
  assert.deepEqual(anchor.calls[0].body, {
    session: { recording: { active: false }, timeout: { max_duration: 30, idle_timeout: 2 }, proxy: { active: true, type: 'anchor_residential', country_code: 'de' } },
    browser: { viewport: { width: 800, height: 600 }, popup_blocker: { active: false }, profile: { name: 'shop', persist: true } },
  });
  await session.act('navigate', { url: 'data:text/html,ours' });
  assert.deepEqual(await [...anchor.sessions.values()][0].pages(), ['data:text/html,ours']);
  assert.equal((await home.rest('POST', `/sessions/${session.id}/extend`, {})).status, 409);
  assert.match((await home.rest('POST', '/sessions', { profileName: 'shop' })).error.message, /without a `server`/);
  await keptQuiet();
});

test('a 429 is tried again when it says, and other refusals have their own words', async context => {
  const { anchor, open, refusal, keptQuiet } = await setUp(context);
  for (const [reply, words] of [
    [[401, {}, {}], /refused the API key \(401\)/],
    [[402, {}, {}], /out of credits.*\(402\)/],
    [[429, { 'retry-after': '3600' }, {}], /rate limit.*in 3600 s/],
    [[500, {}, { error: { message: `No room for ${anchor.key}` } }], /answered 500.*No room for/],
    [[200, {}, {}], /names no session/],
  ]) {
    anchor.script.push(reply);
    assert.match(await refusal(), words);
    assert.equal(anchor.calls.splice(0).length, 1);
  }
  anchor.script.push([429, { 'retry-after': '1' }, {}], [429, { 'retry-after': new Date(0).toUTCString() }, {}]);
  await open();
  assert.equal(anchor.calls.length, 3);
  assert.ok(anchor.calls[1].at - anchor.calls[0].at >= 1000);
  await keptQuiet();
});

test('every session is ended: after a failed start, a timeout, our crash and our stop', async context => {
  const { anchor, home, server, serve, open, refusal, noneLeft, keptQuiet } = await setUp(context);
  anchor.script.push(data => delete data.cdp_url);
  assert.match(await refusal(), /no CDP URL/);
  anchor.script.push(data => (data.cdp_url += '-wrong'));
  assert.match(await refusal(), /Could not connect to Anchor Browser: it answered 404/);
  assert.equal(anchor.held(), 0);
  assert.match(await refusal({ initialUrl: `http://127.0.0.1:${await freePort()}` }), /initialUrl/);
  await noneLeft();
  const { id } = await open();
  anchor.script.push([503, {}, {}]);
  await home.rest('DELETE', `/sessions/${id}`);
  assert.equal(anchor.held(), 0);
  await open({ config: { timeout: { maxDuration: 0.02 } } });
  await noneLeft();

  await open();
  server.kill('SIGKILL');
  await once(server, 'exit');
  assert.equal(anchor.held(), 1);
  await serve();
  await noneLeft();
  await open();
  await keptQuiet();
  await home.cli(['stop']);
  assert.equal(anchor.held(), 0);
});

test('a user gets the default provider and no other, and revoking ends their sessions alone', async context => {
  const { anchor, home, open, noneLeft } = await setUp(context, 'anchor');
  const user = await newUser(home, 'ada');
  assert.equal((await user.rest('POST', '/sessions', { config: { cdpUrl: anchor.env.ANCHORBROWSER_BASE_URL } })).status, 403);
  assert.equal((await user.rest('POST', '/sessions', { provider: 'kubernetes' })).status, 403);
  await user.rest('POST', '/profiles', { name: 'shop' });
  assert.equal((await user.session({ profileName: 'shop' })).provider, 'anchor');
  assert.deepEqual(anchor.calls.map(({ body }) => body.browser.profile), [undefined]);
  await home.cli(['token', 'revoke', 'ada']);
  await noneLeft();
  assert.ok((await (await open()).act('snapshot')).success);
});
