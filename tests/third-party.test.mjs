// Real tasks on pages that others wrote.
import assert from 'node:assert/strict';
import { onPage, root } from './support.mjs';

const todomvc = `${root}/bench/node_modules/todomvc/examples`;
const libraries = { '/lib/': `${root}/node_modules` };

for (const framework of ['react', 'vue', 'angularjs', 'backbone', 'emberjs', 'knockoutjs', 'canjs', 'ractive', 'vanillajs']) {
  onPage(`TodoMVC in ${framework}: add, tick, filter, edit and delete`, {}, async ({ agent, site }) => {
    await agent.open(`${site.url}/todo/index.html`);
    for (const errand of ['Milk', 'Bread', 'Stamps']) {
      assert.match(await agent.type('What needs to be done?', errand, { submit: true }), new RegExp(`^\\+.*${errand}`, 'm'));
    }
    const [, milkBox] = /checkbox.*\[ref=(e\d+)\].*\n.*Milk/.exec(await agent.call('snapshot'));
    assert.match(await agent.call('click', { target: milkBox }), /^\+.*2 items left/m);
    assert.match(await agent.click('"Active"'), /^-.*Milk/m);
    await agent.call('snapshot');
    await agent.click('Bread', { doubleClick: true });
    await agent.call('type', { target: /^\+.*textbox.*\[ref=(e\d+)\].*Bread/m.exec(agent.replies[0])[1], text: 'Rye', submit: true });
    const [, cross] = /^\+.*button.*\[ref=(e\d+)\]/m.exec(await agent.call('hover', { target: agent.ref('Stamps') }));
    await agent.call('click', { target: cross });
    const left = await agent.call('snapshot');
    assert.match(left, /Rye[^]*1 item left/);
    assert.doesNotMatch(left, /Milk|Bread|Stamps/);
  }, { '/todo/': `${todomvc}/${framework}` });
}

onPage('jQuery UI: a date picker, an autocomplete and a select menu', `<link rel=stylesheet href=/lib/jquery-ui-dist/jquery-ui.css>
  <script src=/lib/jquery/dist/jquery.js></script><script src=/lib/jquery-ui-dist/jquery-ui.js></script>
  <label>Departure <input id=day></label> <label>City <input id=city></label> <label for=seat>Seat</label><select id=seat><option>Aisle<option>Window</select>
  <script>$('#day').datepicker({ defaultDate: new Date(2031, 2, 1), dateFormat: 'yy-mm-dd' });
    $('#city').autocomplete({ source: ['Lisbon', 'Lima', 'Oslo'] }); $('#seat').selectmenu()</script>`,
async ({ agent }) => {
  assert.match(await agent.click('"Departure"'), /March 2031/);
  assert.match(await agent.click('Next'), /April 2031/);
  await agent.click('link "17"');
  assert.match(await agent.type('"City"', 'li'), /Lisbon[^]*Lima/);
  await agent.click('Lima');
  await agent.call('select_option', { target: "getByRole('combobox')", values: ['Window'] });
  assert.deepEqual(await agent.value('[day.value, city.value, seat.value]'), ['2031-04-17', 'Lima', 'Window']);
}, libraries);

onPage('Shoelace: a combo box, a switch and a dialog in shadow roots', `<link rel=stylesheet href=/lib/@shoelace-style/shoelace/cdn/themes/light.css>
  <script type=module src=/lib/@shoelace-style/shoelace/cdn/shoelace.js></script>
  <sl-input id=who label=Traveller></sl-input><sl-switch id=bags>Luggage</sl-switch>
  <sl-select id=city label=City><sl-option value=lis>Lisbon</sl-option><sl-option value=osl>Oslo</sl-option></sl-select>
  <sl-button onclick="sure.show()">Book</sl-button>
  <sl-dialog id=sure label=Sure?><sl-button slot=footer onclick="report([who.value, bags.checked, city.value])">Confirm</sl-button></sl-dialog>`,
async ({ agent, site }) => {
  await agent.type('"Traveller"', 'Ada');
  await agent.click('switch "Luggage"');
  assert.match(await agent.click('combobox "City"'), /option "Lisbon"/);
  assert.doesNotMatch(await agent.click('option "Lisbon"'), /^\+.*listbox/m);
  await agent.call('select_option', { target: agent.ref('combobox "City"'), values: ['Oslo'] });
  await agent.click('"Book"');
  await agent.click('"Confirm"');
  await site.reported('Ada,true,osl');
}, libraries);
