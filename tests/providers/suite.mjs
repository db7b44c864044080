// What must work the same on every provider.
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { chromium } from '@playwright/test';
import puppeteer from 'puppeteer-core';
import { call, chatServer, refIn } from '../chat-support.mjs';
import { stream } from '../live-support.mjs';
import { eventually, siteFor } from '../support.mjs';

const bytes = randomBytes(2_500_000); // several parts
const hash = createHash('sha256').update(bytes).digest('hex');
const attachment = (name, body) => (_, response) => response.writeHead(200, { 'content-disposition': `attachment; filename=${name}` }).end(body);
const pages = {
  '/': `<h1>Home</h1><input aria-label=Name><button onclick="report('Hello ' + document.querySelector('input').value)">Greet</button>
    <a href=/next>Next</a> <a href=/next target=_blank>Aside</a> <iframe src=OTHER/frame></iframe>`,
  '/frame': `<button onclick="report('framed')">Framed</button>`,
  '/next': '<h1>Next page</h1>',
  '/files': `<script>async function tell(files) { for (const file of files) report([file.name, file.type,
      new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer())).toHex()].join(' ')) }</script>
    <input type=file aria-label=Attach multiple onchange="tell(files)">
    <p role=region aria-label=Zone ondragover="event.preventDefault()" ondrop="event.preventDefault(); tell(event.dataTransfer.files)">Drop here</p>
    <a href=/large>Large</a> <a href=/empty target=_blank>Empty</a> <form method=post action=/posted><button>Post</button></form>
    <button onclick="Object.assign(document.createElement('a'), { download: 'made.txt', href: window.URL.createObjectURL(new Blob(['made'])) }).click()">Make</button>`,
  '/large': attachment('large.bin', bytes),
  '/empty': attachment('empty.txt', ''),
  '/posted': (request, response) => attachment('posted.txt', request.method)(request, response),
  '/sign-in': `<script>document.cookie = 'user=ada'; localStorage.theme = 'dark'</script>`,
  '/who': '<script>document.write(`[${document.cookie}|${localStorage.theme}|${innerWidth}]`)</script>',
};

/** `start` gives the provider's `env` and, for a remote one, its `line` and how many browsers or tabs are `held`. */
export function sharedSuite(name, start) {
  describe(`the shared suite on ${name}`, () => {
    const owner = { endings: [], after: end => owner.endings.push(end) };
    let provider, home, chat, site;
    before(async () => {
      provider = await start(owner);
      ({ home, chat } = await chatServer(owner, 'anthropic', { ...provider.env, ONEBROWSER_RECONNECT_FOR: '3' }));
      site = await siteFor(owner, pages);
    });
    after(async () => {
      for (const end of owner.endings.reverse()) await end();
    });
    const reported = text => eventually(() => assert.ok(site.reports.includes(text), `${text} is not in ${site.reports}`)).then(() => site.reports.splice(0));
    const nothingIsHeld = () => eventually(async () => assert.equal(await provider.held?.() ?? 0, 0));
    const stop = session => home.rest('DELETE', `/sessions/${session.id}`);

    async function agentOn(context, path) {
      const agent = await home.agent(['--isolated']);
      context.after(() => agent.close().then(nothingIsHeld));
      await agent.open(site.url + path);
      return agent;
    }

    test('an agent types, clicks, enters a frame, goes back and opens a tab', async context => {
      const agent = await agentOn(context, '/');
      await agent.type('"Name"', 'Ada');
      await agent.click('Greet');
      await reported('Hello Ada');
      await agent.click('Framed');
      await reported('framed');
      assert.match(await agent.click('"Next"'), /Next page/);
      assert.match(await agent.call('navigate_back'), /heading "Home"/);
      await agent.click('Aside');
      await eventually(async () => assert.match(await agent.call('tabs', { action: 'list' }), /\/next/));
      assert.ok((await agent.raw('take_screenshot')).content.some(({ type }) => type === 'image'));
    });

    test('files go up, come down and open, though the browser cannot see our disk', async context => {
      const agent = await agentOn(context, '/files');
      fs.writeFileSync(`${home.workspace}/photo é.png`, bytes);
      await agent.click('Attach');
      await agent.call('file_upload', { paths: ['photo é.png'] });
      await reported(`photo é.png image/png ${hash}`);
      await agent.call('drop', { target: agent.ref('Zone'), paths: ['photo é.png'] });
      await reported(`photo é.png image/png ${hash}`);

      for (const [target, file, content] of [['Large', 'large.bin', bytes], ['Post', 'posted.txt', 'POST'], ['Make', 'made.txt', 'made'], ['Empty', 'empty.txt', '']]) {
        await agent.call('download', { target });
        assert.ok(fs.readFileSync(`${home.workspace}/.onebrowser/${file}`).equals(Buffer.from(content)), file);
      }

      fs.writeFileSync(`${home.workspace}/page.html`, '<h1>On our disk</h1><script src=page.js></script><a href=../outside.txt>Outside</a>');
      fs.writeFileSync(`${home.workspace}/page.js`, 'document.write("and its script")');
      fs.writeFileSync(`${home.path}/outside.txt`, 'out of bounds');
      assert.match(await agent.open(`file://${home.workspace}/page.html`), /On our disk[^]*and its script/);
      assert.doesNotMatch((await agent.raw('click', { target: 'Outside' })).text, /out of bounds/);
    });

    test('a profile carries its logins and viewport to the next session, and to no other', async () => {
      await home.rest('POST', '/profiles', { name: 'Ada', config: { viewport: { width: 900, height: 600 } } });
      await stop(await home.session({ profileName: 'Ada', initialUrl: `${site.url}/sign-in` }));
      const both = await Promise.all([home.session({ profileName: 'Ada' }), home.session()]);
      const [own, other] = await Promise.all(both.map(session => session.act('navigate', { url: `${site.url}/who` })));
      assert.match(own.text, /\[user=ada\|dark\|900\]/);
      assert.match(other.text, /\[\|undefined\|1280\]/);
      await Promise.all(both.map(stop)).then(nothingIsHeld);
    });

    test('the chat agent works in a session that is watched and recorded', async context => {
      const agent = await chat();
      assert.equal(agent.session.provider, name);
      const viewer = await stream(context, agent.session.liveViewUrl);
      const turn = await agent.say('Greet', [call('navigate', { url: site.url }), seen => call('click', { target: refIn(seen, 'Greet') }), { text: 'Done.' }]);
      assert.deepEqual([turn.text, turn.error], ['Done.', '']);
      await reported('Hello ');
      viewer.send({ do: { type: 'navigate', url: `${site.url}/next` } });
      await eventually(() => assert.match(JSON.stringify(viewer.updates), /\/next/));
      await eventually(() => assert.ok(viewer.pictures.length));
      await stop(agent.session).then(nothingIsHeld);
      assert.ok((await home.rest('GET', `/sessions/${agent.session.id}/recording`)).frames.length);
      assert.equal((await home.rest('GET', `/sessions/${agent.session.id}`)).session.status, 'stopped');
    });

    test('Playwright and Puppeteer work on its cdpUrl', async () => {
      const session = await home.session({ initialUrl: `${site.url}/sign-in` });
      const browser = await chromium.connectOverCDP(session.cdpUrl);
      const [own] = browser.contexts();
      assert.deepEqual((await own.cookies()).map(({ value }) => value), ['ada']);
      const page = await own.newPage();
      await page.goto(`${site.url}/files`);
      const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Large').click()]);
      assert.ok(fs.readFileSync(await download.path()).equals(bytes));
      await browser.close();
      const other = await puppeteer.connect({ browserWSEndpoint: session.cdpUrl });
      await (await other.newPage()).goto(`${site.url}/next`);
      assert.deepEqual((await other.pages()).map(one => new URL(one.url()).pathname).sort(), ['/files', '/next', '/sign-in']);
      await other.disconnect();
      await stop(session).then(nothingIsHeld);
    });

    if (name === 'local') return;

    test('a broken connection is restored with the page as it was, and a lost one is an error with its cause', async context => {
      const session = await home.session({ initialUrl: site.url });
      await session.act('type', { target: 'input', text: 'again' });
      const waiting = session.act('wait_for', { text: 'never' });
      await eventually(async () => assert.equal((await home.rest('GET', `/sessions/${session.id}/actions`)).actions.at(-1).type, 'wait'));
      provider.line.cut();
      const replies = [await waiting, await session.act('click', { target: 'Greet' })];
      assert.match(replies.map(({ text }) => text).join(), /connection to the browser was restored/);
      await reported('Hello again');

      provider.line.isDown = true;
      context.after(() => (provider.line.isDown = false));
      provider.line.cut();
      const ended = await eventually(async () => {
        const { session: now } = await home.rest('GET', `/sessions/${session.id}`);
        return now.status === 'error' ? now : assert.fail(now.status);
      });
      assert.match(ended.error, /^The connection to .* was lost: .+\. Reconnecting failed for 3 s: /);
      provider.line.isDown = false;
      // A guest's tabs can be closed only once it is back.
      if (name === 'cdp') await stop(await home.session());
      await nothingIsHeld();
    });
  });
}
