// Several clients in one browser: who shares a session, and who owns a tab.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { button, eventually, Home, siteFor } from './support.mjs';

const pages = {
  '/login': '<script>document.cookie = "user=ada"</script>Signed in',
  '/who': '<script>document.write("Cookie: " + (document.cookie || "none"))</script>',
  '/ask': `${button('Mine')}<button onclick="report(confirm('Sure?'))">Ask</button>`,
};
const sessionIds = async home => JSON.parse((await home.cli(['list', '--json'])).stdout).map(session => session.id);

test('a workspace shares cookies, each client in its own tab; others share nothing', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const [first, second] = [await home.agent(), await home.agent()];
  await first.open(`${site.url}/login`);
  assert.match(await second.open(`${site.url}/who`), /user=ada/);
  assert.match(await first.call('snapshot'), /Signed in/);

  const [loner, stranger] = [await home.agent(['--isolated']), await home.agent([], { cwd: home.folder('other') })];
  assert.match(await loner.open(`${site.url}/who?private`), /none/);
  assert.match(await stranger.open(`${site.url}/who`), /none/);
  assert.equal(home.browsers().length, 1);

  const listing = await stranger.call('list');
  assert.match(listing, /^1\. sess_\S+ \(current\).*other\n[^]*^2\. sess_.*tester.*project/m);
  assert.doesNotMatch(listing, /private/);
  await stranger.fails('switch', { browser: (await sessionIds(home))[1] }, /no such browser/);
  assert.match(await stranger.call('switch', { browser: 2 }), /Signed in/);
  await stranger.call('switch', { browser: 'new' });
  assert.match(await stranger.open(`${site.url}/who`), /none/);
});

test('no client acts in another’s tab without selecting it', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const [owner, other] = [await home.agent(), await home.agent()];
  await owner.open(`${site.url}/ask`);
  await other.open(`${site.url}/who`);
  await other.fails('click', { target: owner.ref('"Mine"') }, /stale/);
  await owner.click('"Ask"');
  await other.fails('handle_dialog', { accept: true }, /No dialog/);
  assert.match(await other.call('snapshot'), /Cookie/);
  await other.fails('tabs', { action: 'close', index: 0 }, /belongs to tester/);
  await other.call('close');
  assert.doesNotMatch(await owner.call('tabs', { action: 'list' }), /\/who/);

  await other.call('tabs', { action: 'select', index: 0 });
  await other.call('handle_dialog', { accept: true });
  await site.reported('true');
});

test('opens, selects and closes tabs, also in a named context', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const agent = await home.agent();
  await agent.open(`${site.url}/login`);
  assert.match(await agent.call('tabs', { action: 'new', url: `${site.url}/who` }), /user=ada[^]*1\. .*\(current\)/);
  assert.match(await agent.call('tabs', { action: 'new', url: `${site.url}/who`, isolatedContext: 'guest' }), /none/);
  await agent.fails('tabs', { action: 'select', index: 9 }, /no tab 9/);
  await agent.call('tabs', { action: 'close' });
  assert.match(await agent.call('tabs', { action: 'close', index: 1 }), /Signed in/);
  await agent.call('close');
  assert.match(await agent.open(`${site.url}/who`), /Cookie/);
});

test('--session starts in a session, and `close` ends one', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const first = await home.agent();
  await first.open(`${site.url}/login`);
  const [id] = await sessionIds(home);
  assert.match(await (await home.agent(['--session', id], { cwd: home.folder('other') })).call('snapshot'), /Signed in/);
  await (await home.agent(['--session', 'sess_none'])).fails('snapshot', {}, /no session sess_none/);
  assert.equal((await home.cli(['close', id])).code, 0);
  assert.equal((await home.cli(['close', id])).code, 1);
  assert.match(await first.open(`${site.url}/who`), /closed from outside[^]*user=ada/);
});

test('an isolated session goes with its client', async context => {
  const home = Home.for(context);
  await home.serve();
  const agent = await home.agent(['--isolated']);
  await agent.open('data:,a');
  assert.equal((await sessionIds(home)).length, 1);
  await agent.close();
  await eventually(async () => assert.deepEqual(await sessionIds(home), []));
});

test('clients that act at once each reach their own tab, and the log names them', async context => {
  const site = await siteFor(context, '<input aria-label=Name><button onclick="report(location.search + this.previousSibling.value)">Send</button>');
  const home = Home.for(context);
  await Promise.all([0, 1, 2, 3, 4].map(async number => {
    const agent = await home.agent();
    await agent.open(`${site.url}/?${number}`);
    await agent.type('"Name"', `=${number}`);
    await agent.click('"Send"');
    await site.reported(`?${number}=${number}`);
  }));
  const [id, ...others] = await sessionIds(home);
  assert.deepEqual(others, []);
  const { actions } = await (await home.api(`/api/browser-automation/sessions/${id}/actions?type=click`)).json();
  assert.equal(new Set(actions.map(action => action.actor)).size, 5);
  assert.ok(actions.every(({ status, actor, sessionId }) => status === 'success' && actor.startsWith('tester') && sessionId === id));
});
