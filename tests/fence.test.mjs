// What a user's browser cannot reach. Both sides are servers of this file: 127.0.0.2 is allowed, and 127.0.0.1 is not.
import assert from 'node:assert/strict';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, before, test } from 'node:test';
import { chromium } from '@playwright/test';
import { eventually, Home } from './support.mjs';
import { newUser, socketTo } from './users-support.mjs';

const REFUSED = /only the server's owner can reach loopback/;
const home = new Home();
let alice;
before(async () => {
  await home.serve(['--port', '0', '--allow-range', '127.0.0.2/32']);
  alice = await newUser(home, 'alice', '--max-sessions', '30');
});
after(() => home.close());

/** It counts connections, notes each request's URL, and redirects `?to=URL`. */
async function serverOn(context, host) {
  const seen = { connections: 0, urls: [] };
  const server = http.createServer((request, response) => {
    seen.urls.push(request.url);
    const location = new URL(request.url, 'http://site').searchParams.get('to');
    response.writeHead(location ? 302 : 200, { 'content-type': 'text/html', ...location && { location } }).end('<h1>Reached</h1><input type=file>');
  }).on('connection', () => seen.connections++).listen(0, host);
  await once(server, 'listening');
  context.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(seen, { port, url: `http://${host}:${port}` });
}

const bothSides = context => Promise.all(['127.0.0.2', '127.0.0.1'].map(host => serverOn(context, host)));

/** Runs in a page. It returns once each way to the server has failed or worked. */
async function tryEveryWay(port, udpPort) {
  const { document, Image, Worker, WebSocket, RTCPeerConnection } = globalThis;
  const url = `http://127.0.0.1:${port}`;
  const ended = (target, ...events) => new Promise(resolve => events.forEach(name => target.addEventListener(name, resolve)));
  const frame = Object.assign(document.createElement('iframe'), { src: `${url}/frame` });
  const worker = new Worker(URL.createObjectURL(new Blob([`fetch('${url}/worker', { mode: 'no-cors' }).finally(() => postMessage(0))`])));
  const peer = new RTCPeerConnection({ iceServers: [{ urls: `stun:127.0.0.1:${udpPort}` }] });
  peer.createDataChannel('data');
  await peer.setLocalDescription();
  await Promise.allSettled([
    fetch(`${url}/fetch`, { mode: 'no-cors' }),
    fetch(`http://localhost:${port}/name`, { mode: 'no-cors' }),
    ended(Object.assign(new Image(), { src: `${url}/image` }), 'load', 'error'),
    ended(document.body.appendChild(frame), 'load'),
    ended(new WebSocket(`ws://127.0.0.1:${port}/socket`), 'close'),
    ended(worker, 'message'),
  ]);
  globalThis.peer = peer;
}

test('no navigation, redirect, request, socket, worker or WebRTC gets past the rule, while the owner’s do', async context => {
  const [open, closed] = await bothSides(context);
  let datagrams = 0;
  const udp = dgram.createSocket('udp4').on('message', () => datagrams++).bind(0, '127.0.0.1');
  await once(udp, 'listening');
  context.after(() => udp.close());
  const everyWay = { function: `() => (${tryEveryWay})(${closed.port}, ${udp.address().port})` };

  const session = await alice.session({ initialUrl: open.url });
  for (const host of ['127.0.0.1', 'localhost', 'app.localhost', '2130706433', '[::ffff:127.0.0.1]']) {
    const url = `http://${host}:${closed.port}/`;
    assert.match((await session.act('navigate', { url })).text, REFUSED, url);
    assert.match((await session.act('navigate', { url: `${open.url}/?to=${encodeURIComponent(url)}` })).text, REFUSED, `to ${url}`);
  }
  assert.match((await alice.rest('POST', '/sessions', { initialUrl: closed.url })).error.message, REFUSED);
  assert.equal((await session.act('evaluate', everyWay)).success, true);
  await eventually(async () => assert.match((await session.act('evaluate', { function: '() => peer.iceGatheringState' })).text, /complete/));
  assert.deepEqual([closed.connections, datagrams], [0, 0]);

  await (await home.session({ initialUrl: open.url })).act('evaluate', everyWay);
  assert.deepEqual(closed.urls.toSorted(), ['/fetch', '/frame', '/image', '/name', '/socket', '/worker']);
  await eventually(() => assert.ok(datagrams > 0));
});

test('a profile’s proxy must itself be within reach', async context => {
  const [open, closed] = await bothSides(context);
  const sessionVia = async (name, server) => {
    await alice.rest('POST', '/profiles', { name, config: { proxy: { active: true, server } } });
    return alice.rest('POST', '/sessions', { profileName: name, initialUrl: 'http://shop.invalid/cart' });
  };
  assert.match((await sessionVia('address', closed.url)).error.message, REFUSED);
  assert.match((await sessionVia('name', `socks5://localhost:${closed.port}`)).error.message, REFUSED);
  assert.equal((await sessionVia('allowed', open.url)).status, 200);
  assert.deepEqual([open.urls[0], closed.connections], ['http://shop.invalid/cart', 0]);
});

test('raw CDP obeys the rule too', async context => {
  const [open, closed] = await bothSides(context);
  const { cdpUrl } = await alice.session();
  const browser = await chromium.connectOverCDP(cdpUrl);
  context.after(() => browser.close());
  for (const own of [browser.contexts()[0], await browser.newContext()]) {
    const page = await own.newPage();
    await page.route('**/rewritten', route => route.fulfill({ status: 302, headers: { location: closed.url } }));
    await page.goto(open.url);
    assert.equal(await page.evaluate(url => fetch(url, { mode: 'no-cors' }).catch(() => 'failed'), closed.url), 'failed');
    await assert.rejects(page.goto(closed.url), REFUSED);
    await assert.rejects(page.goto(`${open.url}/rewritten`), /ERR_SOCKS_CONNECTION_FAILED/);
  }
  const { send } = await socketTo(context, cdpUrl);
  for (const params of [{ proxyServer: closed.url }, { proxyServer: 'direct://' }, { proxyBypassList: '*' }]) {
    assert.match((await send('Target.createBrowserContext', params)).error.message, /only for the server's owner/);
  }
  assert.equal(closed.connections, 0);
});

test('a user reaches no file of the server, by a tool or by raw CDP, but can upload their own', async context => {
  const [open] = await bothSides(context);
  const [file, folder] = [`${home.workspace}/notes.html`, home.folder('downloads')];
  fs.writeFileSync(file, 'The owner’s notes');
  const session = await alice.session({ initialUrl: open.url });
  const { path: own } = await (await alice.api(`/api/browser-automation/sessions/${session.id}/uploads/own.html`, { method: 'PUT', body: 'Mine' })).json();
  for (const [tool, args] of [
    ['navigate', { url: `file://${file}` }],
    ['navigate', { url: own }],
    ['file_upload', { target: 'input', paths: [file] }],
    ['file_upload', { target: 'input', paths: ['../../../../../project/notes.html'] }],
    ['take_screenshot', { filename: `${folder}/picture.png` }],
  ]) assert.match((await session.act(tool, args)).text, /only the server's owner/i);
  assert.equal((await session.act('file_upload', { target: 'input', paths: [own] })).success, true);
  await (await alice.mcp(`?workspace=${home.workspace}`)).fails('snapshot', {}, /Only the server's owner/);

  const { send } = await socketTo(context, session.cdpUrl);
  await send('Target.getTargets', {});
  const { sessionId } = (await send('Target.attachToTarget', { targetId: session.tabs[0].id, flatten: true })).result;
  const inPage = (method, params) => send(method, params, { sessionId });
  const { objectId } = (await inPage('Runtime.evaluate', { expression: 'document.querySelector("input")' })).result.result;
  for (const [method, params] of [
    ['Page.navigate', { url: `file://${file}` }],
    ['Page.navigate', { url: `view-source:file://${file}` }],
    ['Target.createTarget', { url: file }],
    ['Network.loadNetworkResource', { url: `file://${file}`, frameId: session.tabs[0].id, options: { disableCache: true, includeCredentials: false } }],
    ['DOM.setFileInputFiles', { objectId, files: [file] }],
    ['Input.dispatchDragEvent', { type: 'drop', x: 1, y: 1, data: { items: [], files: [file], dragOperationsMask: 1 } }],
    ['Extensions.loadUnpacked', { path: folder }],
  ]) assert.match((await inPage(method, params)).error?.message ?? method, /owner|invalid URL|uploads/);
  assert.equal((await inPage('DOM.setFileInputFiles', { objectId, files: [own] })).error, undefined);

  const downloads = await socketTo(context, session.cdpUrl);
  const { browserContextId } = (await downloads.send('Target.createBrowserContext', {})).result;
  const { targetId } = (await downloads.send('Target.createTarget', { url: 'about:blank', browserContextId })).result;
  const inOwnPage = (await downloads.send('Target.attachToTarget', { targetId, flatten: true })).result;
  await downloads.send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: folder, eventsEnabled: true, browserContextId });
  const expression = 'Object.assign(document.createElement("a"), { href: "data:,text", download: "planted" }).click()';
  await downloads.send('Runtime.evaluate', { expression, userGesture: true }, inOwnPage);
  await eventually(() => assert.ok(downloads.received.some(({ params }) => params?.state === 'completed')));
  assert.deepEqual(fs.readdirSync(folder), []);
});
