// A click lands on the named element, or fails with the reason.
import assert from 'node:assert/strict';
import { button, onPage } from './support.mjs';

const layer = (style, more = '') => `<div id=layer style="position:fixed;${style}" onclick="report('layer')" ${more}></div>`;

for (const [shape, page] of Object.entries({
  'above a sticky footer': `<div style="height:2000px"></div>${button('Go')}<div style="height:2000px"></div>${layer('inset:30vh 0 0')}`,
  'in nested scrollers': `<div style="height:200px;overflow:auto"><div style="margin-top:900px;width:200px;overflow:auto">${button('Go', 'margin-left:900px')}</div></div>`,
  'on a smoothly scrolling page': `<style>html{scroll-behavior:smooth}</style><div style="height:5000px"></div>${button('Go')}`,
  'whose middle is covered': button('Go', 'position:fixed;left:0;top:0;width:300px;height:60px') + layer('left:60px;top:0;width:300px;height:90px'),
  'larger than the screen': button('Go', 'width:3000px;height:3000px'),
  'that is rotated': button('Go', 'margin:200px;width:300px;height:14px;rotate:45deg'),
  'that is clipped to a corner': button('Go', 'width:200px;height:200px;clip-path:polygon(0 0,35% 0,0 35%)'),
  'under a layer that lets the pointer through': button('Go') + layer('inset:0;pointer-events:none'),
  'that a script is still moving': `${button('Go', 'position:relative')}<script>let x = 600; const b = document.querySelector('button');
    const timer = setInterval(() => { b.style.left = (x -= 15) + 'px'; if (x <= 0) clearInterval(timer) }, 30)</script>`,
  'that pulses for ever': `<style>@keyframes p { to { scale: 1.2 } }</style>${button('Go', 'animation:p .4s infinite alternate')}`,
  'that jumps away once from the pointer': `<div onclick="event.target === this && report('layer')" style="height:300px">
    <button onmouseover="this.style.marginLeft = '400px'" onclick="report('Go')">Go</button></div>`,
  'in a zoomed page': `<body style="zoom:1.7">${button('Go', 'margin:150px')}`,
  'that is redrawn all the time': `<div id=d></div><script>const draw = () => d.innerHTML = \`${button('Go')}\`; draw(); setInterval(draw, 200)</script>`,
})) {
  onPage(`clicks a button ${shape}`, page, async ({ agent, site }) => {
    await agent.call('click', { target: "getByRole('button', { name: 'Go' })" });
    await site.reported('Go');
    assert.deepEqual(site.reports, ['Go']);
  });
}

for (const [shape, [page, reason]] of Object.entries({
  'under a banner': [`${button('Go')}<div role=dialog aria-label=Cookies style="position:fixed;inset:0" onclick="report('layer')"></div>`, /covered by dialog "Cookies" \[ref=/],
  'behind a modal': [`${button('Go')}<dialog id=d aria-label=Terms>x</dialog><script>d.showModal()</script>`, /covered by dialog "Terms"/],
  'in a disabled fieldset': [`<fieldset disabled>${button('Go')}</fieldset>`, /disabled/],
  'marked as disabled': ['<button aria-disabled=true onclick="report(1)">Go</button>', /disabled/],
  'that a layer covers as the pointer comes': [`<button onmouseover="layer.hidden = false" onclick="report('Go')">Go</button>${layer('inset:0', 'hidden')}`, /covered by div#layer/],
  'in a covered frame': [`<iframe src="OTHER/inner"></iframe>${layer('inset:0')}`, /covered by div#layer/],
  'that is hidden': [button('Go', 'display:none'), /not visible/],
})) {
  onPage(`refuses a button ${shape}`, { '/': page, '/inner': button('Go') }, async ({ agent, site }) => {
    await agent.fails('click', { target: 'button' }, reason);
    assert.deepEqual(site.reports, []);
  });
}

onPage('ticks styled checkboxes through their labels', `
  <label><input type=checkbox style="display:none" onchange="report('a')">Hidden</label>
  <input id=b type=checkbox style="position:absolute;left:-9999px" onchange="report('b')"><label for=b>Parked</label>
  <label style="position:relative"><input type=checkbox onchange="report('c')"><span style="position:absolute;inset:0;background:red"></span>Painted</label>`,
async ({ agent }) => {
  for (const name of ['"Hidden"', '"Parked"', '"Painted"']) assert.match(await agent.click(name), /\+.*\[checked\]/);
});

for (const inner of ['<button>Delete</button>', '<span onclick="">Delete</span>', '<i>Delete</i><script>document.querySelector("i").addEventListener("click", () => {})</script>']) {
  onPage(`a click on a card spares ${inner.slice(0, 8)} in its middle`, `<div id=card style="width:300px;height:100px;display:grid;place-items:center"
    onclick="report(event.target.localName)">${inner}</div>`,
  async ({ agent, site }) => {
    await agent.call('click', { target: '#card' });
    await site.reported('div');
  });
}

onPage('buttons, counts and modifiers arrive as trusted events', `<button id=b>Go</button><script>
  for (const type of ['click', 'dblclick', 'contextmenu', 'auxclick']) b.addEventListener(type, event => {
    event.preventDefault(); report([type, event.isTrusted, event.shiftKey, event.button]) })</script>`,
async ({ agent, site }) => {
  await agent.click('"Go"', { doubleClick: true });
  await agent.click('"Go"', { button: 'right' });
  await agent.click('"Go"', { button: 'middle' });
  await agent.click('"Go"', { modifiers: ['Shift'] });
  for (const event of ['dblclick,true,false,0', 'contextmenu,true,false,2', 'auxclick,true,false,1', 'click,true,true,0']) await site.reported(event);
});

onPage('a hover menu opens and stays for the click', `<style>nav ul{display:none;margin:0}nav:hover ul{display:block}</style>
  <nav><a href="#">Products</a><ul><li>${button('Kettles')}</ul></nav>`,
async ({ agent, site }) => {
  assert.match(await agent.call('hover', { target: agent.ref('"Products"') }), /\+.*Kettles/);
  await agent.click('"Kettles"');
  await site.reported('Kettles');
});

const bin = `<div id=bin style="height:80px" ondragover="event.preventDefault()" ondrop="report(event.dataTransfer.getData('text'))">Bin</div>`;
const card = `<div id=card draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>`;
for (const [shape, page] of Object.entries({
  'to a target off the screen': `${card}<div style="height:2000px"></div>${bin}`,
  'within a frame from another site': '<iframe src="OTHER/inner" height=300></iframe>',
  'by plain mouse events': `<div id=card onpointerdown="moves = 0">Card</div><div id=bin style="margin-top:200px" onpointerup="moves > 2 && report('card')">Bin</div>
    <script>let moves; onpointermove = event => event.buttons && moves++</script>`,
})) {
  onPage(`drags ${shape}`, { '/': page, '/inner': card + bin }, async ({ agent, site }) => {
    await agent.call('drag', { startTarget: '#card', endTarget: '#bin' });
    await site.reported('card');
  });
}

onPage('drops text from outside', bin, async ({ agent, site }) => {
  await agent.call('drop', { target: '#bin', data: { 'text/plain': 'outside' } });
  await site.reported('outside');
});

onPage('acts by coordinates', `<body style="height:4000px"><script>
  for (const type of ['mousemove', 'mousedown', 'mouseup']) addEventListener(type, event => report([type, event.clientX, event.clientY]))</script>`,
async ({ agent, site }) => {
  await agent.call('mouse_move_xy', { x: 5, y: 6 });
  await agent.call('mouse_click_xy', { x: 30, y: 40 });
  await agent.call('mouse_drag_xy', { startX: 50, startY: 60, endX: 200, endY: 210 });
  for (const event of ['mousemove,5,6', 'mouseup,30,40', 'mousedown,50,60', 'mouseup,200,210']) await site.reported(event);
  await agent.call('mouse_wheel', { deltaY: 500 });
  assert.equal(await agent.value('() => scrollY'), 500);
  await agent.fails('mouse_click_xy', { x: 99999, y: 1 }, /outside the viewport/);
});
