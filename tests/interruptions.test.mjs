// Dialogs, popups, dead servers, and pages that freeze or crash: each is reported, and none hangs a call.
import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { button, eventually, fullChromium, Home, onPage, siteFor } from './support.mjs';

onPage('a prompt is reported, blocks other tools, and takes an answer', `<p id=out></p>
  <button onclick="out.textContent = 'Hello ' + prompt('Name?', 'you'); alert('Done')">Go</button>`,
async ({ agent }) => {
  await agent.fails('handle_dialog', { accept: true }, /No dialog/);
  assert.match(await agent.click('"Go"'), /prompt.*"Name\?"/);
  await agent.fails('snapshot', {}, /browser_handle_dialog/);
  await agent.fails('click', { target: 'button' }, /browser_handle_dialog/);
  assert.match(await agent.call('handle_dialog', { accept: true, promptText: 'Ada' }), /alert.*"Done"/);
  assert.match(await agent.call('handle_dialog', { accept: true }), /Hello Ada/);
});

for (const [cause, [page, act]] of Object.entries({
  'a frame from another site': ['<iframe src="OTHER/ask"></iframe>', agent => agent.click('"Go"')],
  'a select': ['<select onchange="report(confirm(1))"><option>a<option>b</select>', agent => agent.call('select_option', { target: 'select', values: ['b'] })],
  'a key': ['<input onkeydown="report(confirm(1))">', agent => agent.call('type', { target: 'input', text: 'a', slowly: true })],
  'a script of ours': ['Empty', agent => agent.call('evaluate', { function: '() => report(confirm(1))' })],
  'a page that is loading': ['Empty', (agent, site) => agent.open(`${site.url}/early`)],
})) {
  onPage(`a dialog from ${cause} can be dismissed`, {
    '/': page, '/ask': '<button onclick="report(confirm(1))">Go</button>', '/early': '<script>report(confirm(1))</script>',
  }, async ({ agent, site }) => {
    assert.match(await act(agent, site), /dialog \(confirm\)/);
    await agent.call('handle_dialog', { accept: false });
    await site.reported('false');
  });
}

onPage('a page may ask before it is left', { '/': `${button('Edit')}<script>onbeforeunload = event => event.preventDefault()</script>`, '/next': 'Elsewhere' },
  async ({ agent, site }) => {
    await agent.click('"Edit"');
    assert.match(await agent.open(`${site.url}/next`), /leave this page/);
    await agent.call('handle_dialog', { accept: false });
    assert.match(await agent.call('snapshot'), /Edit/);
    await agent.open(`${site.url}/next`);
    assert.match(await agent.call('handle_dialog', { accept: true }), /Elsewhere/);
  });

onPage('a popup can be entered, and its opener is current again when it closes', {
  '/': `<button onclick="window.open('OTHER/login', '', 'width=400')">Sign in</button><p id=out></p><a href=/login target=_blank>Tab</a>
    <script>onmessage = event => out.textContent = event.data</script>`,
  '/login': `<button onclick="opener.postMessage('Signed in', '*'); window.close()">Allow</button>`,
}, async ({ agent }) => {
  assert.match(await agent.click('"Sign in"'), /New tab 1: .*\/login/);
  await agent.call('tabs', { action: 'select', index: 1 });
  assert.match(await agent.click('"Allow"'), /closed[^]*Signed in/);
  assert.match(await agent.click('"Tab"'), /New tab 1: .*\/login/);
  assert.match(await agent.click('"Tab"', { modifiers: ['ControlOrMeta'] }), /New tab 2: .*\/login/);
});

onPage('a page error is in the reply', '<button onclick="missing()">Go</button>', async ({ agent }) => {
  assert.match(await agent.click('"Go"'), /Page error: .*missing is not defined/);
});

async function closedPort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await new Promise(resolve => server.once('listening', resolve));
  const { port } = server.address();
  await new Promise(resolve => server.close(resolve));
  return port;
}

onPage('an unreachable URL is an error, and the page stays', {
  '/': button('Stay'),
  '/reset': request => request.socket.destroy(),
  '/silent': () => {},
  '/loop': (_, response) => response.writeHead(302, { location: '/loop' }).end(),
}, async ({ agent, site }) => {
  await agent.fails('navigate', { url: `localhost:${await closedPort()}` }, /refused/);
  await agent.fails('navigate', { url: `${site.url}/reset` }, /closed the connection|EMPTY_RESPONSE/);
  await agent.fails('navigate', { url: `${site.url}/silent`, timeout: 300 }, /did not answer/);
  await agent.fails('navigate', { url: site.url.replace('http:', 'https:') }, /SSL|secure/);
  await agent.fails('navigate', { url: 'two words' }, /not a URL/);
  await agent.click('"Stay"');
  await site.reported('Stay');
  await agent.fails('navigate', { url: `${site.url}/loop` }, /REDIRECTS/);
  assert.match(await agent.open(site.url.replace('http://127.0.0.1', 'localhost')), /Stay/);
});

onPage('a link to a silent server leaves the tab usable', { '/': '<a href=/silent>Go</a>', '/silent': () => {}, '/next': 'Next page' }, async ({ agent, site }) => {
  assert.match(await agent.click('"Go"'), /still waiting for .*silent/);
  assert.match(await agent.open(`${site.url}/next`), /Next page/);
  assert.match(await agent.call('navigate_back'), /link "Go"/);
});

onPage('a page that never finishes loading is shown as far as it is', {
  '/stuck': '<h1>Partial</h1><img src="/delay?ms=60000">',
}, async ({ agent, site }) => {
  assert.match(await agent.call('navigate', { url: `${site.url}/stuck`, waitFor: 'domcontentloaded' }), /Partial/);
  assert.match(await agent.open(`${site.url}/stuck?again`), /Partial[^]*pending/);
});

// The headless shell keeps a page's frames in one process.
test('a frozen frame does not stop the page around it', async context => {
  const site = await siteFor(context, { '/': `${button('Go')}<iframe src="OTHER/ad"></iframe>`, '/ad': '<script>onmessage = () => { for (;;); }</script>' });
  const agent = await Home.for(context, { ONEBROWSER_CHROME: fullChromium }).agent();
  await agent.open(site.url);
  await agent.call('evaluate', { function: `() => frames[0].postMessage(1, '*')` });
  assert.match(await agent.call('snapshot'), /iframe \[not responding\]/);
  await agent.click('"Go"');
  await site.reported('Go');
});

test('a frozen tab is reported, stops no other, and recovers', async context => {
  const site = await siteFor(context, `<button onclick="report('frozen'); for (;;);">Freeze</button>${button('Fine')}`);
  const home = Home.for(context);
  const [frozen, other] = [await home.agent(), await home.agent()];
  await frozen.open(site.url);
  await other.open(site.url);
  let answered = false;
  const stuck = frozen.fails('click', { target: 'Freeze' }, /not responding/).finally(() => (answered = true));
  await site.reported('frozen');
  await other.click('"Fine"');
  assert.equal(answered, false);
  await stuck;
  assert.match(await frozen.open(site.url), /Fine/);
});

test('a crashed page is reported, and recovers', async context => {
  const site = await siteFor(context, button('Fine'));
  const home = Home.for(context);
  const agent = await home.agent();
  await agent.open(site.url);
  for (const pid of home.pids(/--type=renderer/)) process.kill(pid, 'SIGKILL');
  await eventually(() => agent.fails('snapshot', {}, /crashed/));
  await agent.open(site.url);
  await agent.click('"Fine"');
  await site.reported('Fine');
});

onPage('a cancelled call stops, and the next one runs', `<button id=b disabled onclick="report('late')">Go</button>`, async ({ agent, site }) => {
  await assert.rejects(agent.raw('wait', { type: 'selector', value: '#never', timeout: 300000 }, { signal: AbortSignal.timeout(300) }));
  await assert.rejects(agent.raw('click', { target: '#b' }, { signal: AbortSignal.timeout(300) }));
  await agent.call('evaluate', { function: '() => b.disabled = false' });
  await site.neverReported('late');
});

for (const [shape, code] of [['two dialogs', 'alert(1); alert(2)'], ['dialogs without end', 'for (;;) alert(1)'], ['a dialog on a timer', 'setInterval(alert, 1)']]) {
  onPage(`navigating leaves a page with ${shape}`, { '/': `<button onclick="${code}">Go</button>`, '/next': 'Elsewhere' }, async ({ agent, site }) => {
    assert.match(await agent.click('"Go"'), /dialog/);
    assert.match(await agent.open(`${site.url}/next`), /Elsewhere/);
  });
}
