// The shared suite on a local browser and at a CDP URL, and how we behave in a browser that is not ours.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { chromium } from '@playwright/test';
import WebSocket from 'ws';
import { assertAccessible, expect, openPlayground } from './playground-support.mjs';
import { cdpProvider, remoteChromium } from './providers/remote.mjs';
import { sharedSuite } from './providers/suite.mjs';
import { assertNowhere, eventually, freePort, fullChromium, Home, siteFor } from './support.mjs';

sharedSuite('local', () => ({}));
sharedSuite('cdp', cdpProvider);

test('in a person’s own Chrome, we touch and close only what we opened, also after a crash', async context => {
  const [browser, home] = [await remoteChromium(context, fullChromium), Home.for(context)];
  const site = await siteFor(context, { '/': '<h1>Ours</h1><a href=/next>Next</a>', '/next': 'Next', '/theirs': 'Theirs' });
  // Chromium tells this client whenever anybody attaches to a tab.
  const [person, attached] = [new WebSocket(browser.ws), new Set()];
  context.after(() => person.terminate());
  person.on('message', data => attached.add(JSON.parse(data).params?.targetInfo?.attached && JSON.parse(data).params.targetInfo.targetId));
  await once(person, 'open');
  person.send(JSON.stringify({ id: 1, method: 'Target.setDiscoverTargets', params: { discover: true } }));
  const openTheirs = async () => (await (await fetch(`${browser.url}/json/new?${site.url}/theirs`, { method: 'PUT' })).json()).id;
  const theirs = [await openTheirs()];

  const server = await home.serve();
  const open = () => home.session({ provider: 'cdp', initialUrl: site.url, config: { cdpUrl: browser.ws } });
  const session = await open();
  const visitor = await chromium.connectOverCDP(session.cdpUrl);
  theirs.push(await openTheirs());
  assert.deepEqual(visitor.contexts()[0].pages().map(page => page.url()), [`${site.url}/`]);
  await visitor.close();
  // This browser keeps pages for Back, which ours do not.
  await session.act('click', { target: 'Next' });
  assert.match((await session.act('navigate_back')).text, /heading "Ours"/);
  assert.match((await session.act('click', { target: 'Next' })).text, /\/next/);
  assert.ok(attached.has(session.tabs[0].id));
  await home.rest('DELETE', `/sessions/${session.id}`);
  const onlyTheirs = () => eventually(async () => assert.deepEqual((await browser.pages()).sort(), ['about:blank', `${site.url}/theirs`, `${site.url}/theirs`]));
  await onlyTheirs();

  await open();
  server.kill('SIGKILL');
  await once(server, 'exit');
  await home.serve();
  await onlyTheirs();
  assert.deepEqual(theirs.filter(id => attached.has(id)), []);
});

test('a bad choice is refused with its reason, and no CDP URL is shown or kept', async context => {
  const [browser, home, site] = [await remoteChromium(context), Home.for(context), await siteFor(context, 'No browser')];
  await home.serve();
  const [secret, replies] = ['hush-hush-key', []];
  const cdp = url => ({ config: { cdpUrl: `${url}?token=${secret}` } });
  for (const [body, status, words] of [
    [{ provider: 'cdp' }, 400, /needs `config.cdpUrl`/],
    [{ provider: 'anchor' }, 400, /ANCHORBROWSER_API_KEY/],
    [{ provider: 'kubernetes' }, 400, /--worker-template/],
    [{ provider: 'local', ...cdp(browser.ws) }, 400, /only with the provider `cdp`/],
    [cdp('ftp://127.0.0.1/'), 400, /config\.cdpUrl.*expected a ws/],
    [cdp(`ws://127.0.0.1:${await freePort()}/`), 503, /Could not connect to the browser at the CDP URL: Connection refused/],
    [cdp(site.url), 503, /names no browser \(404/],
    [cdp(site.url.replace('http', 'ws')), 503, /instead of opening a WebSocket/],
  ]) {
    replies.push(await home.rest('POST', '/sessions', body));
    assert.deepEqual([replies.at(-1).status, words.test(replies.at(-1).error.message)], [status, true], replies.at(-1).error.message);
  }
  assert.equal((await home.rest('GET', '/sessions')).count, 0);

  const page = await openPlayground(context, home);
  await page.getByRole('button', { name: 'New Session' }).first().click();
  await page.getByLabel('Runs on').selectOption('cdp');
  await page.getByLabel('CDP URL').fill(`${browser.url}/?token=${secret}`);
  await assertAccessible(page, 'new-remote-session');
  await page.getByRole('button', { name: 'Create session' }).click();
  await expect(page.getByRole('dialog')).toBeHidden();
  await expect(page.getByRole('main')).toContainText('CDP URL');
  replies.push(await home.rest('GET', '/sessions'));
  assert.equal(replies.at(-1).sessions[0].provider, 'cdp');
  assertNowhere([secret], JSON.stringify(replies) + await page.content(), home.state);
});
