// Uploads, downloads, saved files and file: URLs, and their confinement to the workspace.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { eventually, Home, onPage, siteFor } from './support.mjs';

const readsFiles = 'Promise.all([...files].map(file => file.text())).then(report)';
const uploader = `<input type=file multiple aria-label=Files onchange="${readsFiles}" oncancel="report('cancelled')">
  <div id=zone ondragover="event.preventDefault()" ondrop="event.preventDefault(); const { files } = event.dataTransfer; ${readsFiles}">Zone</div>`;

onPage('uploads through a chooser, an input or a drop', { '/': '<iframe src="OTHER/form"></iframe>', '/form': uploader }, async ({ agent, site, home }) => {
  for (const name of ['a', 'b', 'ç d']) fs.writeFileSync(`${home.workspace}/${name}.txt`, name);
  await agent.fails('file_upload', { paths: ['a.txt'] }, /No file chooser/);
  assert.match(await agent.click('"Files"'), /file chooser/);
  await agent.fails('file_upload', { paths: ['none.txt'] }, /none\.txt/);
  await agent.call('file_upload', { paths: ['a.txt', `${home.workspace}/b.txt`] });
  await site.reported('a,b');
  await agent.call('file_upload', { target: 'input', paths: ['ç d.txt'] });
  await site.reported('ç d');
  await agent.call('drop', { target: '#zone', paths: ['b.txt'] });
  await site.reported('b');
  await agent.click('"Files"');
  await agent.call('file_upload');
  await site.reported('cancelled');
});

const attachment = (name, body) => (_, response) => response.writeHead(200, { 'content-disposition': `attachment; filename="${name}"` }).end(body);

onPage('downloads land in the workspace under safe, free names', {
  '/': `<a href=/a>Plain</a> <a href=/a target=_blank>Popup</a> <a href=/evil>Evil</a> <a href=/cut>Cut</a> <button>Nothing</button>
    <button onclick="Object.assign(document.createElement('a'), { download: 'made.txt', href: window.URL.createObjectURL(new Blob(['made'])) }).click()">Blob</button>`,
  '/a': attachment('sales.csv', 'a,b'),
  '/evil': attachment('../../.bashrc', 'evil'),
  '/cut': (_, response) => response.writeHead(200, { 'content-disposition': 'attachment', 'content-length': 9999 }).write('a'.repeat(2000), () => response.destroy()),
}, async ({ agent, site, home }) => {
  const paths = new Set();
  for (const [target, body] of [['Plain', 'a,b'], ['Popup', 'a,b'], ['Evil', 'evil'], ['Blob', 'made']]) {
    const [, path] = /Downloaded ".*" to (.*)/.exec(await agent.call('download', { target }));
    assert.ok(path.startsWith(`${home.workspace}/.onebrowser/`), path);
    assert.equal(fs.readFileSync(path, 'utf8'), body);
    paths.add(path);
  }
  assert.equal(paths.size, 4);
  assert.match(await agent.open(`${site.url}/a`), /Downloaded "sales.csv"/);
  await agent.fails('download', { target: 'Cut' }, /failed/);
  await agent.fails('download', { target: 'Nothing', timeout: 200 }, /download/);
});

onPage('nothing outside the workspace can be opened, uploaded or written', uploader, async ({ agent, site, home }) => {
  const outside = home.folder('outside');
  fs.writeFileSync(`${outside}/key.html`, '<p>marker-key</p><script>document.title = "marker-ran"</script>');
  fs.symlinkSync(outside, `${home.workspace}/folder-link`);
  fs.symlinkSync(`${outside}/key.html`, `${home.workspace}/file-link.html`);
  fs.symlinkSync(`${outside}/new.png`, `${home.workspace}/dangling.png`);
  fs.mkdirSync(`${home.workspace}-twin`);
  fs.writeFileSync(`${home.workspace}-twin/key.html`, 'marker-key');
  const escapes = [`${outside}/key.html`, '../outside/key.html', 'folder-link/key.html', 'file-link.html', '../project-twin/key.html'];
  for (const path of escapes) {
    await agent.fails('file_upload', { target: 'input', paths: [path] }, /outside the workspace/);
    await agent.fails('drop', { target: '#zone', paths: [path] }, /outside the workspace/);
    await agent.fails('snapshot', { filename: path }, /outside the workspace/);
    await agent.fails('navigate', { url: `file://${path.startsWith('/') ? '' : `${home.workspace}/`}${path}` }, /outside the workspace/);
  }
  await agent.fails('take_screenshot', { filename: 'dangling.png' }, /dangling/);
  await agent.fails('evaluate', { function: '() => 1', filename: '.git/hooks/pre-commit' }, /\.git/);
  await agent.fails('navigate', { url: `view-source:file://${outside}/key.html` }, /cannot be opened/);
  assert.deepEqual(fs.readdirSync(outside), ['key.html']);
  assert.deepEqual(site.reports, []);

  fs.writeFileSync(`${home.workspace}/page.html`, `<h1>Local</h1><iframe src="../outside/key.html"></iframe><object data="file-link.html"></object>
    <a href="../outside/key.html" target=_blank>Popup</a> <a href="../outside/key.html" download>Save</a> <a href="../outside/key.html">Leave</a>`);
  assert.match(await agent.open(`file://${home.workspace}/page.html`), /Local/);
  await agent.click('"Popup"');
  await agent.raw('tabs', { action: 'select', index: 1 });
  await agent.call('tabs', { action: 'select', index: 0 });
  for (const target of ['Save', 'Leave']) {
    await agent.open(`file://${home.workspace}/page.html`);
    await agent.call('click', { target });
  }
  assert.doesNotMatch(agent.replies.join(), /marker-|Downloaded/);
});

test('the state folder is out of reach even inside the workspace', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, uploader);
  const agent = await home.agent(['--allow-path', home.path], { cwd: home.path });
  await agent.open(site.url);
  await agent.fails('file_upload', { target: 'input', paths: ['state/server.json'] }, /state folder/);
  await agent.fails('snapshot', { filename: 'state/identity.json' }, /state folder/);
  await agent.fails('navigate', { url: `file://${home.state}/server.json` }, /state folder/);
  fs.writeFileSync(`${home.path}/a.html`, '<iframe src="state/server.json"></iframe>');
  assert.ok(!(await agent.open(`${home.path}/a.html`)).includes(home.server.token));
});

test('the workspace is the MCP root, else the git root, and never the home folder', async context => {
  const home = Home.for(context);
  const saved = async agent => /Saved (.*)/.exec(await agent.call('snapshot', { filename: 'page.yaml' }))[1];
  const mcp = new Client({ name: 'editor', version: '1' }, { capabilities: { roots: { listChanged: true } } });
  let rootFolder = home.folder('my root');
  mcp.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(rootFolder).href }] }));
  const editor = await home.agent([], { mcp });
  assert.equal(await saved(editor), `${rootFolder}/page.yaml`);
  rootFolder = home.folder('next root');
  await mcp.sendRootsListChanged();
  await mcp.ping();
  assert.equal(await saved(editor), `${rootFolder}/page.yaml`);

  home.folder('repository/.git');
  assert.equal(await saved(await home.agent([], { cwd: home.folder('repository/src') })), `${home.path}/repository/page.yaml`);
  for (const cwd of ['/', home.folder('me')]) {
    assert.match(await saved(await home.agent([], { cwd, env: { HOME: `${home.path}/me` } })), /\/state\/files\/sess_/);
  }
});

test('--allow-path opens one more folder', async context => {
  const home = Home.for(context);
  fs.writeFileSync(`${home.folder('extra')}/a.html`, 'Allowed words');
  assert.match(await (await home.agent(['--allow-path', '../extra'])).open(`${home.path}/extra/a.html`), /Allowed words/);
});

onPage('browser_download saves what the browser could show, and leaves no blank tab', {
  '/': '<a href=/paper.pdf>Paper</a> <a href=/photo.svg target=_blank>Photo</a>',
  '/paper.pdf': (_, response) => response.writeHead(200, { 'content-type': 'application/pdf', 'content-disposition': 'inline; filename=a.pdf' }).end('%PDF-1.4'),
  '/photo.svg': (_, response) => response.writeHead(200, { 'content-type': 'image/svg+xml' }).end('<svg/>'),
}, async ({ agent }) => {
  assert.match(await agent.call('download', { target: 'Paper' }), /Downloaded "a\.pdf"/);
  assert.match(await agent.call('download', { target: 'Photo' }), /Downloaded "photo\.svg"/);
  await eventually(async () => assert.doesNotMatch(await agent.call('tabs', { action: 'list' }), /^1\./m));
  assert.doesNotMatch(agent.replies.join(), /New tab/);
});
