// A session's cdpUrl, with the clients that people use, and /rpc.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { chromium } from '@playwright/test';
import puppeteer from 'puppeteer-core';
import { WebSocket } from 'ws';
import { Project, sessionsOf } from './project.mjs';
import { eventually, Home, root, siteFor } from './support.mjs';

const pages = {
  '/mine': `<script>document.cookie = 'owner=me'</script><h1>My page</h1><a href=/file>File</a>
    <button onclick="report(confirm('Sure?'))">Ask</button><button onclick="window.open('/popup')">Open</button>`,
  '/theirs': `<script>document.cookie = 'secret=theirs'</script>Their page`,
  '/who': '<script>document.write("Cookie: " + document.cookie)</script>',
  '/popup': 'Real popup',
  '/file': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=a.txt' }).end('saved'),
};

/** Two agents' sessions in one Chromium. */
async function neighbours(context) {
  const [home, site] = [Home.for(context), await siteFor(context, pages)];
  const [agent, other] = [await home.agent(), await home.agent(['--isolated'])];
  await agent.open(`${site.url}/mine`);
  await other.open(`${site.url}/theirs`);
  const [mine, theirs] = await (await home.api('/json/list')).json();
  return { home, site, agent, other, mine, theirs };
}

async function socketTo(context, url, options) {
  const socket = new WebSocket(url, options);
  context.after(() => socket.terminate());
  const [received, waiting] = [[], new Map()];
  socket.on('message', data => {
    const message = JSON.parse(data);
    received.push(message);
    waiting.get(message.id)?.(message);
  });
  await once(socket, 'open');
  const send = (method, params, more) => new Promise(resolve => {
    waiting.set(waiting.size + 1, resolve);
    socket.send(JSON.stringify({ id: waiting.size, method, params, ...more }));
  });
  return { socket, received, send };
}

test('Playwright sees the session as a whole browser, and leaves it running', async context => {
  const { home, site, agent, other, mine } = await neighbours(context);
  const browser = await chromium.connectOverCDP(mine.cdpUrl);
  const [own, ...others] = browser.contexts();
  assert.deepEqual([others, own.pages().map(page => page.url())], [[], [`${site.url}/mine`]]);
  assert.deepEqual((await own.cookies()).map(cookie => cookie.name), ['owner']);
  await own.addCookies([{ name: 'added', value: '1', url: site.url }]);

  const page = await own.newPage();
  await own.route('**/popup', route => route.fulfill({ body: 'Mocked' }));
  await page.setViewportSize({ width: 400, height: 300 });
  await page.goto(`${site.url}/mine`);
  assert.equal(await page.evaluate('innerWidth'), 400);
  for (let i = 0; i < 4; i++) {
    const [popup] = await Promise.all([page.waitForEvent('popup'), page.click('text=Open')]);
    assert.equal(await popup.textContent('body'), 'Mocked');
  }
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('text=File')]);
  assert.equal(fs.readFileSync(await download.path(), 'utf8'), 'saved');
  page.on('dialog', dialog => dialog.accept());
  await page.click('text=Ask');
  await site.reported('true');

  const fresh = await browser.newPage();
  await fresh.goto(`${site.url}/who`);
  assert.equal((await fresh.textContent('body')).trim(), 'Cookie:');
  await browser.close();
  assert.match(await agent.open(`${site.url}/who`), /owner=me; added=1/);
  assert.match(await other.open(`${site.url}/who`), /Cookie: secret=theirs\n/);
  await eventually(async () => assert.equal((await sessionsOf(home)).length, 2));
});

test('idle clients leave an agent’s dialogs, downloads and emulation alone', async context => {
  const { site, agent, mine } = await neighbours(context);
  await agent.call('emulate_media', { colorScheme: 'dark' });
  const [playwright, second] = [await chromium.connectOverCDP(mine.cdpUrl), await puppeteer.connect({ browserWSEndpoint: mine.cdpUrl })];
  await second.pages();
  assert.deepEqual(await agent.value(`[innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]`), [1280, true]);
  await agent.click('"Ask"');
  await site.neverReported('false');
  await agent.call('handle_dialog', { accept: true });
  await site.reported('true');
  assert.match(await agent.call('download', { target: 'File' }), /project\/\.onebrowser\/a\.txt/);
  assert.match(await agent.click('"Open"'), /New tab 1.*popup/);
  await Promise.all([playwright.close(), second.disconnect()]);
});

test('Puppeteer sees the session as a whole browser, and cannot close it', async context => {
  const { site, agent, mine } = await neighbours(context);
  const browser = await puppeteer.connect({ browserWSEndpoint: mine.cdpUrl });
  assert.deepEqual((await browser.pages()).map(page => page.url()), [`${site.url}/mine`]);
  assert.deepEqual([browser.browserContexts().length, (await browser.cookies()).map(cookie => cookie.name)], [1, ['owner']]);
  const page = await browser.newPage();
  await page.goto(`${site.url}/who`);
  assert.equal(await page.evaluate('document.body.innerText + innerWidth'), 'Cookie: owner=me800');
  assert.ok((await page.screenshot()).length > 100);
  await page.close();
  await browser.close();
  assert.match(await agent.call('snapshot'), /My page/);
});

test('Puppeteer’s acceptInsecureCerts holds for its own session alone', async context => {
  const { home, other, mine } = await neighbours(context);
  const pem = `${home.path}/site.pem`;
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=site', '-keyout', `${pem}.key`, '-out', pem], { stdio: 'ignore' });
  const site = https.createServer({ key: fs.readFileSync(`${pem}.key`), cert: fs.readFileSync(pem) }, (_, response) => response.end('Self-signed'));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  context.after(() => site.close().closeAllConnections());
  const url = `https://127.0.0.1:${site.address().port}/`;
  const browser = await puppeteer.connect({ browserWSEndpoint: mine.cdpUrl, acceptInsecureCerts: true });
  for (const page of [...await browser.pages(), await browser.newPage()]) assert.equal((await page.goto(url)).status(), 200);
  await other.fails('navigate', { url }, /cert/i);
  await browser.disconnect();
});

for (const [name, [args, list]] of Object.entries({
  'Playwright MCP': [url => ['@playwright/mcp/cli.js', '--cdp-endpoint', url], [['browser_tabs', { action: 'list' }], ['browser_evaluate', { function: '() => document.body.innerText' }]]],
  'chrome-devtools-mcp': [url => ['.bin/chrome-devtools-mcp', '--wsEndpoint', url, '--no-usage-statistics', '--no-performance-crux'], [['list_pages', {}], ['take_snapshot', { pageId: 1 }]]],
})) {
  test(`${name} works on a session`, async context => {
    const { home, agent, mine } = await neighbours(context);
    const [script, ...flags] = args(mine.cdpUrl);
    const env = { ...home.env, CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1' };
    const peer = await home.connect(new StdioClientTransport({ command: 'node', args: [`${root}/bench/node_modules/${script}`, ...flags], cwd: home.workspace, env, stderr: 'ignore' }));
    let text = '';
    for (const [tool, given] of list) text += JSON.stringify(await peer.mcp.callTool({ name: tool, arguments: given }));
    assert.match(text, /\/mine[^]*My page/);
    assert.doesNotMatch(text, /theirs/);
    await peer.close();
    assert.match(await agent.call('snapshot'), /My page/);
  });
}

test('raw CDP reaches nothing of another session, nor the state folder', async context => {
  const { home, site, other, mine, theirs } = await neighbours(context);
  const [me, them] = [await socketTo(context, mine.cdpUrl), await socketTo(context, theirs.cdpUrl)];
  const attach = async ({ send }) => {
    const { targetId, browserContextId } = (await send('Target.getTargets')).result.targetInfos.find(target => target.type === 'page');
    return { targetId, browserContextId, ...(await send('Target.attachToTarget', { targetId, flatten: true })).result };
  };
  const [own, foreign] = [await attach(me), await attach(them)];
  await me.send('Target.setDiscoverTargets', { discover: true });
  await me.send('Target.setAutoAttach', { autoAttach: true, waitForDebuggerOnStart: true, flatten: true });
  await me.send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: home.workspace, eventsEnabled: true });
  const secondRoot = (await me.send('Target.attachToBrowserTarget')).result.sessionId;
  const [{ targetId, browserContextId }, secret] = [foreign, `${home.state}/server.json`];
  for (const sessionId of [undefined, secondRoot, own.sessionId]) {
    for (const [method, params] of [
      ['Target.attachToTarget', { targetId, flatten: true }], ['Target.closeTarget', { targetId }], ['Target.getTargetInfo', { targetId }],
      ['Target.detachFromTarget', { sessionId: foreign.sessionId }], ['Target.createTarget', { url: 'about:blank', browserContextId }],
      ['Target.disposeBrowserContext', { browserContextId }], ['Target.disposeBrowserContext', { browserContextId: own.browserContextId }],
      ['Storage.getCookies', { browserContextId }], ['Browser.crash'], ['Target.exposeDevToolsProtocol', { targetId: own.targetId }],
      ['Target.createTarget', { url: 'chrome://version' }], ['Target.createTarget', { url: `file://${secret}` }],
      ['Page.navigate', { url: `view-source:file://${secret}` }], ['DOM.setFileInputFiles', { files: [secret], backendNodeId: 1 }],
    ]) assert.ok((await me.send(method, params, { sessionId })).error, `${method} went through`);
    await me.send('Target.getTargets', {}, { sessionId });
  }
  assert.ok((await me.send('Fetch.enable')).error);
  assert.ok((await me.send('Runtime.evaluate', { expression: '1' }, { sessionId: foreign.sessionId })).error);
  await other.call('tabs', { action: 'new', url: `${site.url}/theirs?again` });
  await other.open(`${site.url}/file`);
  await me.send('Browser.getVersion');
  assert.doesNotMatch(JSON.stringify(me.received), new RegExp(`theirs|a\\.txt|${targetId}|${browserContextId}`));

  await assert.rejects(socketTo(context, mine.cdpUrl.replace(mine.id, theirs.id)), /401/);
  await assert.rejects(socketTo(context, mine.cdpUrl, { origin: 'http://evil.example' }), /403/);
  assert.doesNotMatch(await other.call('list'), /cdp\//);
  await home.api(`/json/browser/${mine.id}`, { method: 'DELETE' });
  await eventually(() => assert.equal(me.socket.readyState, WebSocket.CLOSED));
});

test('a client that stops reading is cut off, and stalls nobody', async context => {
  const { home, site, agent, mine } = await neighbours(context);
  const { socket, send } = await socketTo(context, mine.cdpUrl);
  await send('Target.setAutoAttach', { autoAttach: true, waitForDebuggerOnStart: false, flatten: true });
  const { targetId } = (await send('Target.createTarget', { url: 'about:blank' })).result;
  const { sessionId } = (await send('Target.attachToTarget', { targetId, flatten: true })).result;
  socket.pause();
  for (let i = 0; i < 90; i++) send('Runtime.evaluate', { expression: `'x'.repeat(1e6)` }, { sessionId });
  assert.match(await agent.open(`${site.url}/mine`), /My page/);
  await eventually(() => assert.match(fs.readFileSync(`${home.state}/server.log`, 'utf8'), /cut off/), 60000);
  assert.match(await agent.call('snapshot'), /My page/);
});

test('a running test’s cdpUrl is refused, and a kept one’s works', async context => {
  let proceed;
  const [home, site] = [Home.for(context), await siteFor(context, { '/gate': (_, response) => (proceed = () => response.end()) })];
  const spec = `test('a', async ({ page, request }) => { await page.setContent('<h1>Left here</h1>'); await request.get('${site.url}/gate'); throw 1 })`;
  const run = new Project(home, { config: { use: { colorScheme: 'dark' } }, spec }).startRun();
  await eventually(() => assert.ok(proceed), 60000);
  const [{ cdpUrl }] = await sessionsOf(home);
  await assert.rejects(socketTo(context, cdpUrl), /409/);
  proceed();
  await run.ended;
  const browser = await chromium.connectOverCDP(cdpUrl);
  const [page] = browser.contexts()[0].pages();
  assert.deepEqual([await page.textContent('h1'), await page.evaluate(`matchMedia('(prefers-color-scheme: dark)').matches`)], ['Left here', true]);
  await browser.close();
});

const rpcOf = (context, home) => socketTo(context, `${home.server.url.replace('http', 'ws')}/rpc`, { headers: { authorization: `Bearer ${home.server.token}` } });

test('/rpc answers calls, and tells of sessions, tabs and actions', async context => {
  const home = Home.for(context);
  await home.serve();
  await assert.rejects(socketTo(context, `${home.server.url.replace('http', 'ws')}/rpc`), /401/);
  const { socket, send, received } = await rpcOf(context, home);
  const call = (method, params) => send(method, params, { jsonrpc: '2.0' });
  await (await home.agent()).open('data:,a');
  const [{ id, cdpUrl }] = (await call('list')).result;
  assert.match(cdpUrl, /^ws:/);
  assert.deepEqual((await call('listActions', { id, type: 'navigate', limit: 5 })).result.actions.map(action => action.target), ['data:,a']);
  assert.match((await call('runAction', { id, tool: 'browser_snapshot' })).result.text, /data:,a/);
  assert.equal((await call('runAction', { id, tool: 1 })).error.code, -32602);
  assert.equal((await call('close', { id })).result.success, true);
  socket.send('{');
  assert.deepEqual([await call('close', { id }), await call('close', {}), await call('nope'), await send('list')].map(({ error }) => error.code), [404, -32602, -32601, -32600]);
  assert.ok(received.some(message => message.error?.code === -32700));
  await eventually(() => assert.deepEqual([...new Set(received.map(message => message.method).filter(name => name && name !== 'session.changed'))],
    ['session.opened', 'tab.opened', 'action', 'tab.changed', 'tab.closed', 'session.closed']));
  const paramsOf = name => received.filter(message => message.method === name).map(message => message.params);
  assert.deepEqual(paramsOf('action').map(({ action }) => action.status), ['running', 'success', 'running', 'success']);
  assert.equal(paramsOf('session.opened')[0].session.cdpUrl, cdpUrl);
});

test('a subscriber that falls behind is told so', async context => {
  const home = Home.for(context);
  const agent = await home.agent();
  await agent.open('data:,a');
  const { socket, received } = await rpcOf(context, home);
  socket.pause();
  const steps = Array(50).fill({ tool: 'browser_network_requests', args: { filter: 'x'.repeat(1900) } });
  for (let i = 0; i < 60; i++) await agent.call('batch', { steps });
  socket.resume();
  await eventually(() => assert.ok(received.find(message => message.method === 'lagged').params.missed > 0));
});
