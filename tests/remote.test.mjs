// A user on another machine: the server is behind nginx with TLS, set up as the manual has it.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, test } from 'node:test';
import { WebSocket } from 'ws';
import { expect, newPage, signInLink } from './playground-support.mjs';
import { Project, sessionsOf } from './project.mjs';
import { assertNowhere, eventually, freePort, Home, root, siteFor } from './support.mjs';
import { bearer, holderOf, newUser, playgroundOf, socketTo } from './users-support.mjs';

const server = new Home();
const folder = server.folder('nginx');
let publicUrl, nginx;

function makeCertificate() {
  const request = (name, ...more) => execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes',
    '-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', `${name}.crt`, ...more], { cwd: folder, stdio: 'ignore' });
  request('authority');
  request('browsers', '-CA', 'authority.crt', '-CAkey', 'authority.key', '-addext', 'subjectAltName=IP:127.0.0.3', '-addext', 'basicConstraints=CA:FALSE');
}

before(async () => {
  const port = await freePort();
  publicUrl = `https://127.0.0.3:${port}`;
  await server.serve(['--port', '0', '--public-url', publicUrl, '--allow-range', '127.0.0.1']);
  makeCertificate();
  const site = /```nginx\n([^`]*)/.exec(fs.readFileSync(`${root}/docs/users.md`, 'utf8'))[1]
    .replace('443', `127.0.0.3:${port}`).replaceAll('/etc/ssl', folder).replace('http://127.0.0.1:7300', server.server.url);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(kind => `${kind}_temp_path ${folder}/${kind};`).join('\n');
  fs.writeFileSync(`${folder}/nginx.conf`, `daemon off; master_process off; pid ${folder}/pid; events {} http { access_log off; ${temporary} ${site} }`);
  nginx = spawn('nginx', ['-e', 'stderr', '-c', `${folder}/nginx.conf`], { env: { PATH: `${process.env.PATH}:/usr/sbin` }, stdio: 'ignore' });
  await eventually(() => once(net.connect(port, '127.0.0.3').end(), 'connect'));
});
after(() => {
  nginx?.kill('SIGKILL');
  return server.close();
});

async function laptopOf(context, name) {
  const user = await newUser(server, name);
  return { user, laptop: Home.for(context, { ONEBROWSER_URL: publicUrl, ONEBROWSER_TOKEN: user.token, SSL_CERT_FILE: `${folder}/authority.crt` }) };
}

test('the playground, the live view and cdpUrl work at the public URL, for no other origin', async context => {
  const { user, laptop } = await laptopOf(context, 'alice');
  const session = await user.session({ initialUrl: 'data:text/html,<title>Invoices</title>' });
  const ca = fs.readFileSync(`${folder}/authority.crt`);
  assert.ok(session.cdpUrl.startsWith(publicUrl.replace('https', 'wss')));
  assert.match((await (await socketTo(context, session.cdpUrl, { ca })).send('Browser.getVersion')).result.product, /Chrome/);
  await assert.rejects(socketTo(context, session.cdpUrl, { ca, origin: 'https://elsewhere.example' }), /403/);

  const page = await newPage(context, { ignoreHTTPSErrors: true });
  await page.goto(await signInLink(laptop) + `&session=${session.id}`);
  await expect(page.getByRole('navigation', { name: 'Sessions' })).toContainText('Invoices');
  await expect(page.getByLabel('URL', { exact: true })).toHaveValue(/^data:/);
  assert.ok(page.url().startsWith(publicUrl));
});

test('a public name is accepted as Host and Origin, and no other is', async context => {
  const home = Home.for(context);
  await home.serve(['--port', '0', '--public-url', 'https://browsers.example.com']);
  const connect = (host, origin) => socketTo(context, `${home.server.url}/rpc`, { origin, headers: { host, ...bearer(home.server.token) } });
  await connect('browsers.example.com', 'https://browsers.example.com');
  await assert.rejects(connect('browsers.example.com', 'http://browsers.example.com'), /403/);
  await assert.rejects(connect('other.example.com'), /403/);
});

test('mcp and the verbs use the remote server, with the files of their own workspace, until the token is revoked', async context => {
  const [{ laptop }, other] = [await laptopOf(context, 'bob'), await laptopOf(context, 'carol')];
  const site = await siteFor(context, {
    '/': '<a href=/file>Get</a> <input type=file onchange="files[0].text().then(text => report(files[0].name + text))">',
    '/file': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=report.txt' }).end('figures'),
  });
  const agent = await laptop.agent();
  assert.match(await agent.open(site.url), /link "Get"/);
  fs.writeFileSync(`${laptop.workspace}/notes.txt`, ' from here');
  await agent.call('file_upload', { target: 'input', paths: ['notes.txt'] });
  await site.reported('notes.txt from here');
  await agent.fails('file_upload', { target: 'input', paths: [`${server.state}/server.json`] }, /outside the workspace/);
  assert.ok((await agent.call('download', { target: 'a' })).includes(`${laptop.workspace}/.onebrowser/report.txt`));
  assert.equal(fs.readFileSync(`${laptop.workspace}/.onebrowser/report.txt`, 'utf8'), 'figures');

  assert.equal((await laptop.cli(['navigate', site.url, '--server', publicUrl], { env: { ONEBROWSER_URL: undefined } })).code, 0);
  assert.match((await laptop.cli(['take-screenshot', '--filename', 'shots/page.png'])).stdout, /project\/shots\/page.png/);
  assert.equal(fs.readFileSync(`${laptop.workspace}/shots/page.png`, 'latin1').slice(1, 4), 'PNG');
  const [{ id, tabs }] = await sessionsOf(laptop);
  assert.deepEqual([tabs.length, await sessionsOf(other.laptop), laptop.browsers(), fs.existsSync(`${laptop.state}/server.json`)], [2, [], [], false]);
  for (const args of [['close', id], ['export', id], ['snapshot', '--session', id], ['token', 'list'], ['stop']]) assert.equal((await other.laptop.cli(args)).code, 1, args[0]);
  assert.match((await laptop.cli(['list'], { env: { SSL_CERT_FILE: `${folder}/browsers.key` } })).stderr, /TLS|certificate/);

  const waiting = agent.raw('wait_for', { time: 25 });
  await server.cli(['token', 'revoke', 'bob']);
  assert.ok((await waiting).isError);
  await agent.fails('snapshot', {}, /revoked/);
});

test('run uses the remote browser, keeps a failed page there, and starts nothing of its own choice', async context => {
  const { laptop } = await laptopOf(context, 'dave');
  const site = await siteFor(context, '<h1>Shop</h1>');
  const project = new Project(laptop, { spec: `
    test('passes', async ({ page }) => { await page.goto('${site.url}'); await expect(page.getByRole('heading')).toHaveText('Shop'); });
    test('is fenced', async ({ page }) => { await expect(page.goto('file://' + __filename)).rejects.toThrow(/owner/); });
    test('fails', async ({ page }) => { await page.goto('${site.url}'); expect(1).toBe(2); });` });
  const executablePath = project.write('own-browser', `#!/bin/sh\ntouch ${project.path}/started\n`, 0o755);
  project.write('playwright.config.js', `module.exports = ${JSON.stringify({ reporter: 'line', use: { launchOptions: { executablePath, args: ['--own-switch'] } } })}`);
  const { code, stdout, stderr } = await project.run();
  assert.match(stdout, /1 failed[^]*2 passed/);
  assert.match(stderr, /kept 1 failed page/);
  assert.deepEqual([code, fs.existsSync(`${project.path}/started`), server.pids(/--own-switch/), laptop.browsers()], [1, false, [], []]);
  const [kept] = await sessionsOf(laptop);
  assert.match((await laptop.cli(['switch', kept.id])).stdout, /"fails"[^]*heading "Shop"/);
  assert.match((await project.run(['--hold'])).stderr, /--hold.* a server on this machine/);
});

test('the link takes no order to stop, no model, no workspace and no app, and no playground’s key', async context => {
  const user = await newUser(server, 'erin');
  async function link(name, end, ...messages) {
    const socket = new WebSocket(`${server.server.url.replace('http', 'ws')}/link/${name}`, { headers: bearer(user.token) });
    context.after(() => socket.terminate());
    const chunks = [];
    socket.on('message', chunk => chunks.push(chunk));
    await once(socket, 'open');
    socket.send(Buffer.from(messages.map(message => JSON.stringify(message) + end).join('')));
    return { socket, text: () => Buffer.concat(chunks).toString() };
  }
  const model = { Ok: { provider: 'openai', name: 'own-model', endpoint: `${server.server.url}/`, key: null, budget: 20000, steps: 1, options: {} } };
  const request = { tool: 'browser_take_screenshot', args: { filename: `${server.workspace}/planted.png` } };
  const { text } = await link('server', '\n', { type: 'stop' }, { type: 'offerModel', model, insists: true },
    { type: 'call', id: 1, settings: { workspace: server.workspace, allowedPaths: ['/'], browser: '/bin/false' }, request, leased: false, nextRef: 0 });
  await eventually(() => assert.match(text(), /only the server's owner can reach its files/));
  assertNowhere(['own-model'], JSON.stringify(await user.rest('GET', '/chat')));

  const ticket = { id: 'own', options: { folder: '/', keep: 0, keepFor: { secs: 1, nanos: 0 } } };
  const { socket } = await link('runs', '\0', { ticket, folder: '/', app: { command: 'touch planted', variables: {}, folder: server.workspace } });
  await eventually(() => assert.equal(socket.readyState, WebSocket.CLOSED));
  assert.deepEqual(fs.readdirSync(server.workspace), []);
  for (const [holder, status] of [[await playgroundOf(server, user), 403], [holderOf(server, 'erin.wrong'), 401]]) {
    for (const name of ['server', 'runs']) assert.equal((await holder.api(`/link/${name}`)).status, status);
  }
});
