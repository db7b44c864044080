// A reply waits for what its action caused, and for nothing else.
import assert from 'node:assert/strict';
import { onPage } from './support.mjs';

const tools = `<p id=out></p><script>const show = () => out.textContent = 'Out' + 'come';
  const sleep = ms => new Promise(resolve => setTimeout(resolve, ms)); const slow = '/delay?ms=120'</script>`;
const go = code => `${tools}<button id=b>Go</button><script>b.onclick = async () => { ${code} }</script>`;
const late = (type, body) => (_, response) => setTimeout(() => response.writeHead(200, { 'content-type': type }).end(body), 150);
const pages = {
  '/late.js': late('text/javascript', 'show()'),
  '/late.html': late('text/html', '<h1>Outcome</h1>'),
  '/app': `${tools}<script>onload = () => fetch(slow).then(show)</script>`,
  '/hop': '<script>location.replace("OTHER/late.html")</script>',
  '/echo': `<script>onmessage = event => fetch('/delay?ms=120').then(() => event.source.postMessage(1, '*'))</script>`,
  '/stream': (_, response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: 1\n\n'),
  '/slow-body': (_, response) => response.write('a', () => setTimeout(() => response.end('b'), 300)),
};

for (const [cause, code] of Object.entries({
  'an XMLHttpRequest': `const x = new XMLHttpRequest(); x.open('GET', slow); x.onload = show; x.send()`,
  'a body that comes slowly': `await (await fetch('/slow-body')).text(); show()`,
  'three sleeps': 'await sleep(200); await sleep(200); await sleep(200); show()',
  'a debounce, then a request': 'await sleep(400); await fetch(slow); show()',
  'five requests in turn': 'for (let i = 0; i < 5; i++) await fetch(slow + "&n=" + i); show()',
  'six saves to one address': `for (const body of 'abcdef') await fetch(slow, { method: 'POST', body }); show()`,
  'a lock and a cache': `await navigator.locks.request('l', () => {}); await caches.open('c'); await fetch(slow); show()`,
  'a stream’s first event': `new EventSource('/stream').onmessage = show`,
  'animation frames': 'requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(show)))',
  'a dynamic import': `await import('/late.js')`,
  'a script element': `document.head.append(Object.assign(document.createElement('script'), { src: '/late.js' }))`,
  'a worker': `const w = new Worker(URL.createObjectURL(new Blob(['onmessage = () => setTimeout(postMessage, 100, 1)']))); w.onmessage = show; w.postMessage(1)`,
  'messages to itself': 'let n = 0; onmessage = () => ++n < 20 ? postMessage(1) : sleep(50).then(show); postMessage(1)',
  'IndexedDB': `indexedDB.open('d').onsuccess = show`,
  'a change of hash': `onhashchange = () => fetch(slow).then(show); location.hash = 'next'`,
  'a step back in the history': `history.pushState(1, '', '/a'); onpopstate = show; history.back()`,
  'a transition': `b.style.cssText = 'transition:opacity .3s;opacity:0'; b.ontransitionend = show`,
  'a view transition': 'document.startViewTransition(show)',
  'a navigation after a request': `await fetch(slow); location = '/late.html'`,
  'a redirect by script to another site': `location = '/hop'`,
  'a page that loads its data': `location = '/app'`,
  'a new frame': `document.body.append(Object.assign(document.createElement('iframe'), { src: 'OTHER/late.html' }))`,
  'another site’s frame': `onmessage = show; frames[0].postMessage(1, '*')`,
})) {
  const frame = code.includes('frames[0]') ? '<iframe src="OTHER/echo"></iframe>' : '';
  onPage(`shows the outcome of ${cause}`, { ...pages, '/': go(code) + frame }, async ({ agent }) => {
    assert.match(await agent.click('"Go"'), /Outcome/);
  });
}

for (const [noise, code] of Object.entries({
  'a stream of events': `new EventSource('/stream')`,
  'a streamed response': `const reader = (await fetch('/stream')).body.getReader(); for (;;) await reader.read()`,
  'a long timer': 'setTimeout(show, 30000)',
  'a poll that it starts': `for (;;) { await fetch('/delay?ms=20'); await sleep(100) }`,
  'a poll with a changing address': `for (;;) { await fetch('/delay?ms=20&t=' + Date.now()); await sleep(100) }`,
  'requests back to back': `for (;;) await fetch('/delay?ms=100&t=' + Date.now())`,
  'an interval': `setInterval(() => fetch('/delay?ms=80'), 50)`,
  'an animation loop': '(function draw() { requestAnimationFrame(draw) })()',
  'a beacon': `navigator.sendBeacon('/delay?ms=60000')`,
  'a slow image': `new Image().src = '/delay?ms=60000'`,
})) {
  onPage(`does not wait for ${noise}`, { ...pages, '/': go(code) }, async ({ agent }) => {
    assert.doesNotMatch(await agent.click('"Go"'), /pending/);
  });
}

onPage('stops waiting, and says for what', go(`out.textContent = 'Saving'; await fetch('/delay?ms=60000')`), async ({ agent }) => {
  assert.match(await agent.click('"Go"'), /Saving[^]*pending.*delay\?ms=60000/);
  assert.doesNotMatch(await agent.call('click', { target: '#out' }), /pending/);
});

onPage('a diff holds only what changed', `<h1>Basket</h1>${go('show()')}`, async ({ agent }) => {
  const reply = await agent.click('"Go"');
  assert.match(reply, /```diff\n\+ .*Outcome\n```/);
  assert.doesNotMatch(reply, /Basket/);
  assert.match(await agent.click('"Go"'), /No change/);
});

onPage('waits on request for text, an element, a URL or time', { '/': go(`await sleep(700); show(); await sleep(700); b.remove(); await sleep(700); location = '/a/7'`), '/a/7': 'Seven' },
  async ({ agent }) => {
    await agent.click('"Go"');
    await agent.call('wait_for', { text: 'Outcome' });
    await agent.call('wait_for', { textGone: 'Go' });
    await agent.call('wait', { type: 'navigation', value: '**/a/*' });
    assert.match(agent.replies.join(), /Seven/);
    await agent.call('wait', { type: 'selector', value: 'text=Seven' });
    await agent.call('wait', { type: 'time', value: 10 });
    await agent.fails('wait', { type: 'selector', value: '#never', timeout: 200 }, /200 ms.*#never/);
  });
