// The catalogue as a whole, and the tools that read and capture.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { button, Home, onPage, root } from './support.mjs';

test('has each of Playwright MCP’s tools, with its arguments', async context => {
  const home = Home.for(context);
  const peer = await home.connect(new StdioClientTransport({ command: 'node', args: [`${root}/bench/node_modules/@playwright/mcp/cli.js`], cwd: home.path }));
  const [theirs, ours] = await Promise.all([peer, await home.agent()].map(async agent => (await agent.mcp.listTools()).tools));
  assert.ok(theirs.length > 20);
  const compare = (their, our, place) => {
    assert.ok(our, `${place} is missing`);
    for (const choice of their.enum ?? []) assert.ok(our.enum.includes(choice), `${place} lacks ${choice}`);
    for (const name of our.required ?? []) assert.ok(their.required?.includes(name), `${place} requires ${name}`);
    for (const [name, property] of Object.entries(their.properties ?? {})) compare(property, our.properties[name], `${place}.${name}`);
    if (their.items) compare(their.items, our.items, `${place}[]`);
  };
  for (const { name, inputSchema } of theirs.filter(tool => tool.name !== 'browser_run_code_unsafe')) {
    compare(inputSchema, ours.find(tool => tool.name === name)?.inputSchema, name);
  }
  assert.ok(!ours.some(tool => /run_code|^browser_screenshot$/.test(tool.name)));
});

test('docs/tools.md is the output of `onebrowser tools`', async context => {
  assert.equal(fs.readFileSync(`${root}/docs/tools.md`, 'utf8'), (await Home.for(context).cli(['tools'])).stdout);
});

onPage('bad arguments are named, and nothing is done', button('Go'), async ({ agent, site }) => {
  await agent.fails('click', { target: 'button', duble: true }, /unknown argument `duble`/);
  await agent.fails('click', { target: 'button', doubleClick: 'yes' }, /`doubleClick`: expected a boolean/);
  await agent.fails('click', { target: 'button', button: 'fourth' }, /`button`.*left/);
  await agent.fails('click', {}, /missing argument `target`/);
  await agent.fails('resize', { width: -1, height: 5 }, /width/);
  await agent.fails('clik', {}, /no tool.*browser_click/);
  await agent.fails('batch', { steps: [{ tool: 'browser_click', args: { target: 'button' } }, { tool: 'browser_type', args: {} }] }, /Nothing was run. Step 2/);
  await site.neverReported('Go');
});

onPage('a batch shows the page once, and stops at its first error', `<input id=a><button onclick="this.after('Hello ' + a.value)">Go</button>${button('Never')}`,
  async ({ agent, site }) => {
    const step = (tool, args) => ({ tool: `browser_${tool}`, args });
    const reply = await agent.call('batch', { steps: [step('type', { target: '#a', text: 'Ada' }), step('click', { target: 'Go' })] });
    assert.match(reply, /Hello Ada/);
    assert.equal(reply.match(/```diff/g).length, 1);
    await agent.fails('batch', { steps: [step('click', { target: 'e99999999' }), step('click', { target: 'Never' })] }, /Step 1 of 2 failed/);
    await site.neverReported('Never');
  });

onPage('evaluates functions and expressions', { '/': '<iframe src="OTHER/in"></iframe><script>const own = 7</script>', '/in': '<b>Inner</b>' }, async ({ agent }) => {
  assert.equal(await agent.value('own * 6'), 42);
  assert.deepEqual(await agent.value('async () => ({ list: [1, null], when: "now" })'), { list: [1, null], when: 'now' });
  assert.equal(await agent.call('evaluate', { function: 'element => element.textContent + location.hostname', target: 'b' }), '"Innerlocalhost"');
  assert.equal(await agent.call('evaluate', { function: '() => {}' }), 'undefined');
  assert.match(await agent.call('evaluate', { function: '() => { const a = { n: 1 }; return a.a = a }' }), /n: 1/);
  await agent.fails('evaluate', { function: '() => { throw new Error("boom") }' }, /boom/);
  await agent.fails('evaluate', { function: '() => {' }, /SyntaxError/);
});

const pngSize = ({ content }) => {
  const png = Buffer.from(content.find(part => part.type === 'image').data, 'base64');
  return [png.readUInt32BE(16), png.readUInt32BE(20)];
};

onPage('takes screenshots and PDFs', '<body style="margin:0;height:2000px"><div id=box style="position:absolute;top:1500px;width:120px;height:80px;background:red"></div>',
  async ({ agent, home }) => {
    assert.deepEqual(pngSize(await agent.raw('take_screenshot')), [1280, 720]);
    assert.deepEqual(pngSize(await agent.raw('screenshot', { fullPage: true })), [1280, 2000]);
    const box = await agent.raw('take_screenshot', { target: '#box' });
    assert.deepEqual(pngSize(box), [120, 80]);
    assert.deepEqual(await agent.value(`async () => {
      const image = await createImageBitmap(await (await fetch('data:image/png;base64,${box.content.at(-1).data}')).blob());
      const canvas = new OffscreenCanvas(120, 80).getContext('2d');
      canvas.drawImage(image, 0, 0);
      return [...new Set(new Uint32Array(canvas.getImageData(0, 0, 120, 80).data.buffer))] }`), [0xff0000ff]);
    await agent.call('resize', { width: 400, height: 300 });
    assert.deepEqual(pngSize(await agent.raw('take_screenshot')), [400, 300]);
    await agent.call('take_screenshot', { filename: 'shots/a.jpg' });
    assert.equal(fs.readFileSync(`${home.workspace}/shots/a.jpg`).readUInt16BE(), 0xffd8);
    await agent.call('pdf_save', { filename: 'a.pdf' });
    assert.match(fs.readFileSync(`${home.workspace}/a.pdf`, 'latin1'), /^%PDF/);
  });

onPage('an element’s screenshot stops at the box that clips it', '<div style="width:200px;height:100px;overflow:hidden"><p style="height:400px;margin:0">Long</div>',
  async ({ agent }) => assert.deepEqual(pngSize(await agent.raw('take_screenshot', { target: 'p' })), [200, 100]));

onPage('emulates media until told to stop', 'Page', async ({ agent, site }) => {
  const isDark = () => agent.value(`matchMedia('(prefers-color-scheme: dark)').matches`);
  await agent.call('emulate_media', { colorScheme: 'dark' });
  await agent.call('emulate_media', { reducedMotion: 'reduce' });
  await agent.open(site.url);
  assert.equal(await isDark(), true);
  await agent.call('emulate_media', { colorScheme: null });
  assert.equal(await isDark(), false);
});

onPage('lists console messages and requests', {
  '/': `<script>console.debug('fine print'); console.log('count %d', 3, { a: 1 }); console.error('trouble');
    fetch('/api', { method: 'POST', body: 'question' }).then(response => response.text()); fetch('/missing')</script><iframe src="OTHER/in"></iframe>`,
  '/in': '<script>console.warn("from the frame")</script>',
  '/api': (_, response) => response.writeHead(201, { 'x-kind': 'demo' }).end('answer'),
  '/next': 'Next',
}, async ({ agent, site }) => {
  const messages = await agent.call('console_messages');
  for (const pattern of [/count 3 \{a: 1\}/, /trouble/, /from the frame/]) assert.match(messages, pattern);
  assert.doesNotMatch(messages, /fine print/);
  assert.doesNotMatch(await agent.call('console_messages', { level: 'error' }), /count/);
  const requests = await agent.call('network_requests');
  assert.match(requests, /missing.*404/);
  const index = Number(/(\d+)\. .*POST.*\/api.*201/.exec(requests)[1]);
  assert.match(await agent.call('network_request', { index }), /x-kind: demo/);
  assert.match(await agent.call('network_request', { index, part: 'request-body' }), /question/);
  assert.match(await agent.call('network_request', { index, part: 'response-body' }), /answer/);
  await agent.open(`${site.url}/next`);
  assert.doesNotMatch(await agent.call('console_messages'), /trouble/);
  assert.match(await agent.call('console_messages', { all: true }), /trouble/);
});
