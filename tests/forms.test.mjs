// Typing, keys and form controls.
import assert from 'node:assert/strict';
import { onPage } from './support.mjs';

for (const [kind, field] of Object.entries({
  text: '<input id=f value=12>',
  email: '<input id=f type=email value=12>',
  number: '<input id=f type=number value=12>',
  textarea: '<textarea id=f>12</textarea>',
  editor: '<div id=f contenteditable><p><b>1</b>2</p></div>',
})) {
  onPage(`replaces, appends to and clears a field of kind ${kind}`, field, async ({ agent }) => {
    const after = async args => {
      await agent.call('type', { target: '#f', ...args });
      return agent.value('() => (f.value ?? f.innerText).trim()');
    };
    assert.equal(await after({ text: '34', clear: false }), '1234');
    assert.equal(await after({ text: '56' }), '56');
    assert.equal(await after({ text: '78', slowly: true }), '78');
    assert.equal(await after({ text: '' }), '');
  });
}

onPage('sets fields that only a picker could', ['time', 'datetime-local', 'month', 'week', 'color', 'range', 'date']
  .map(type => `<input type=${type} onchange="report(this.value)">`).join(''),
async ({ agent, site }) => {
  const values = { time: '13:45', 'datetime-local': '2031-03-04T13:45', month: '2031-03', week: '2031-W10', color: '#ff8800', range: '70' };
  for (const [type, text] of Object.entries(values)) {
    await agent.call('type', { target: `[type=${type}]`, text });
    await site.reported(text);
  }
  await agent.fails('type', { target: '[type=date]', text: 'tomorrow' }, /2031-03-04/);
});

onPage('refuses what cannot take the text, and leaves it as it was', `<input id=a disabled value=x><input id=b type=number value=1><p>Words</p>
  <input id=c onfocus="d.focus()"><input id=d>`,
async ({ agent }) => {
  await agent.fails('type', { target: '#a', text: 'y' }, /disabled/);
  await agent.fails('type', { target: '#b', text: 'many' }, /number/);
  await agent.fails('type', { target: 'p', text: 'y' }, /does not take text/);
  await agent.fails('type', { target: '#c', text: 'y' }, /focus/);
  assert.deepEqual(await agent.value('() => [a.value, b.value, d.value]'), ['x', '1', '']);
});

onPage('says when the page has cut the text', '<input aria-label=Pin maxlength=3>', async ({ agent }) => {
  assert.match(await agent.type('"Pin"', '12345'), /: 123\n[^]*does not hold that text/);
});

onPage('typing slowly follows the focus through a code’s boxes', '<input maxlength=1 oninput="this.nextSibling.focus?.()">'.repeat(4), async ({ agent }) => {
  await agent.call('type', { target: "locator('input').first()", text: '4711', slowly: true });
  assert.equal(await agent.value('() => [...document.querySelectorAll("input")].map(box => box.value).join("")'), '4711');
});

onPage('keys and shortcuts do what they do for a person', { '/': `<form action=/done><input id=a name=q aria-label=Query><input id=b aria-label=Next>
  <button>Go</button></form><script>onkeydown = event => report([event.key, event.code, event.keyCode])</script>`, '/done': 'Results' },
async ({ agent, site }) => {
  await agent.type('"Query"', 'old');
  for (const key of ['ControlOrMeta+a', 'Shift+n', '+', 'é', 'x', 'Backspace']) await agent.call('press_key', { key });
  assert.equal(await agent.value('() => a.value'), 'N+é');
  await site.reported('Backspace,Backspace,8');
  assert.match(await agent.call('press_key', { key: 'Tab' }), /focus is on textbox "Next"/);
  await agent.fails('press_key', { key: 'Enterr' }, /key/);
  assert.match(await agent.type('"Query"', 'tea', { submit: true }), /done\?q=tea[^]*Results/);
});

onPage('selects by label or value, one or several', `<select aria-label=Size><option value=s>Small<option value=l>Large<option disabled>Huge</select>
  <select aria-label=Extras multiple onchange="report([...this.selectedOptions].map(option => option.text))"><optgroup label=g><option>A<option>B<option>C</select>`,
async ({ agent, site }) => {
  const target = agent.ref('"Size"');
  assert.match(await agent.call('select_option', { target, values: ['l'] }), /\+.*Large/);
  await agent.fails('select_option', { target, values: ['Huge'] }, /disabled/);
  await agent.fails('select_option', { target, values: ['Tiny'] }, /no option "Tiny".*"Small"/);
  await agent.call('select_option', { target: agent.ref('"Extras"'), values: ['A', 'C'] });
  await site.reported('A,C');
});

onPage('fills a form in one call', `<form id=f><input name=n aria-label=Name><input type=checkbox name=c aria-label=News checked>
  <input type=radio name=r value=x aria-label=Post><select name=s aria-label=Size><option>S<option>L</select><input type=range name=v aria-label=Level></form>`,
async ({ agent }) => {
  const fields = [['Name', 'textbox', 'Ada'], ['News', 'checkbox', 'false'], ['Post', 'radio', 'true'], ['Size', 'combobox', 'L'], ['Level', 'slider', '7']];
  await agent.call('fill_form', { fields: fields.map(([name, type, value]) => ({ name, type, value, target: agent.ref(`"${name}"`) })) });
  assert.equal(await agent.value('() => String(new URLSearchParams(new FormData(f)))'), 'n=Ada&r=x&s=L&v=7');
});

const password = 'p&ss "Wörd" 9z';
onPage('a typed password is in no reply and no log', { '/': `<form action=/in><input type=password name=p id=p aria-label=Password>
  <button type=button onclick="p.type = 'text'; out.textContent = document.title = p.value; console.log(p.value);
    fetch('/in', { method: 'POST', body: JSON.stringify({ p: p.value }), headers: { 'x-auth': btoa('u:' + encodeURIComponent(p.value)) } })">Show</button>
  <p id=out></p><button>Send</button></form>`, '/in': 'Welcome' },
async ({ agent, home }) => {
  await agent.fails('type', { target: 'e99999999', text: password }, /stale/);
  await agent.fails('type', { target: '#p', text: [password] }, /text/);
  await agent.type('"Password"', password);
  await agent.click('"Show"');
  await agent.call('snapshot');
  await agent.call('extract', { target: '#p' });
  await agent.call('evaluate', { function: '() => [p.value]' });
  await agent.call('console_messages');
  const [, index] = /(\d+)\. .*POST/.exec(await agent.call('network_requests'));
  await agent.call('network_request', { index: Number(index), part: 'request-body' });
  assert.match(await agent.click('"Send"'), /Welcome/);
  await agent.call('tabs', { action: 'list' });
  const sessions = await (await home.api('/json/list')).json();
  const log = await (await home.api(`/api/browser-automation/sessions/${sessions.at(-1).id}/actions`)).text();
  assert.match(log, /"type":"type"/);
  assert.doesNotMatch([...agent.replies, log, JSON.stringify(sessions)].join('\n'), /Wörd|W%C3%B6rd/);
});

for (const [shape, [field, text, more]] of Object.entries({
  'puts text of its own before it': [`<input id=f oninput="value = '0.00' + value">`, '55'],
  'drops its sign and point': [`<input id=f oninput="value = value.replace(/\\D/g, '')">`, '-12.50'],
  'cuts a password that is typed slowly': ['<input id=f type=password maxlength=6>', 'longpassword', { slowly: true }],
  'clears it a moment later': [`<input id=f oninput="setTimeout(() => value = '', 20)">`, 'abc'],
  'refuses the input': ['<div id=f contenteditable onbeforeinput="event.preventDefault()">hello world</div>', 'hello'],
})) {
  onPage(`says so when the page ${shape}`, field, async ({ agent }) => {
    assert.match(await agent.call('type', { target: '#f', text, ...more }), /does not hold that text/);
  });
}

onPage('a mask’s own signs are no cause for a warning', `<input oninput="value = value.replace(/(\\d{3})(\\d+)/, '($1) $2')">`, async ({ agent }) => {
  assert.doesNotMatch(await agent.call('type', { target: 'input', text: '5550199' }), /does not hold/);
});

const options = (list, selected) => ['Paris', 'Rome'].map(city => `<div role=option aria-selected=${city === selected} onclick="report('${list} ${city}')">${city}</div>`).join('');
onPage('chooses only in the named list, and keeps what is chosen', `<div role=combobox aria-label=From tabindex=0 onclick="from.hidden = false">Choose</div>
  <div role=listbox aria-label=To aria-multiselectable=true>${options('to', 'Paris')}</div><div id=from role=listbox hidden onclick="hidden = true">${options('from')}</div>
  <select onchange="value = 'S'"><option>S<option>L</select>`,
async ({ agent, site }) => {
  await agent.call('select_option', { target: agent.ref('"From"'), values: ['Paris'] });
  await agent.call('select_option', { target: agent.ref('"To"'), values: ['Paris', 'Rome'] });
  await site.reported('to Rome');
  assert.deepEqual(site.reports, ['from Paris', 'to Rome']);
  await agent.fails('select_option', { target: agent.ref('"From"'), values: ['Oslo'] }, /no option "Oslo".*"Paris", "Rome"\./);
  assert.match(await agent.call('select_option', { target: 'select', values: ['L'] }), /changed the choice again/);
});

onPage('does not type into a frame behind a backdrop', { '/': '<iframe src="OTHER/in"></iframe><div id=veil style="position:fixed;inset:0"></div>', '/in': '<input>' },
  ({ agent }) => agent.fails('type', { target: 'input', text: 'a' }, /covered by div#veil/));

onPage('says why the browser refused a form', '<form><input type=email aria-label=Mail><button>Send</button></form>', async ({ agent }) => {
  assert.match(await agent.type('"Mail"', 'nobody', { submit: true }), /\[invalid\].*hint=.*@/);
});

for (const [shape, [field, enter]] of Object.entries({
  'that the field has cut': ['<input name=p type=password maxlength=6>', agent => agent.call('type', { target: 'input', text: 'marker-and-more' })],
  'in a field that only looks like one': ['<input name=p style="-webkit-text-security:disc">', agent => agent.call('type', { target: 'input', text: 'marker' })],
  'that is pressed key by key': ['<input name=p type=password autofocus>', async agent => {
    await agent.call('click', { target: 'input' });
    for (const key of 'marker') await agent.call('press_key', { key });
  }],
})) {
  onPage(`masks a password ${shape}`, `<form>${field}</form>`, async ({ agent }) => {
    await enter(agent);
    assert.match(await agent.call('press_key', { key: 'Enter' }), /\?p=•/);
    assert.doesNotMatch(agent.replies.join(), /marker/);
  });
}
