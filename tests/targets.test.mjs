// Every way to name an element.
import assert from 'node:assert/strict';
import { button, onPage } from './support.mjs';

const shop = {
  '/': `<search>Look</search><h2 title=Heading>It's "new" >> here</h2><ul><li>Elm <b>1</b><li>Oak <i>2</i></ul>
    <label>Mail <input value=m placeholder=Address data-testid=mail></label><img alt=Logo id=logo width=9 height=9>
    <button id=one>Save</button><button id=two>Save all</button><button id=three>Search</button><a href=/x aria-label="Close (Esc)" id=x>×</a>
    <iframe id=pay src="OTHER/pay"></iframe>`,
  '/pay': '<p>Card</p>',
};

onPage('finds by selector, locator and words', shop, async ({ agent }) => {
  for (const [target, text] of Object.entries({
    'ul > li:first-child': 'Elm 1',
    'text=Oak': 'Oak 2',
    'text="Save"': 'Save',
    '//li[2]/i': '2',
    'li:has-text("Oak") >> i': '2',
    'role=button[name="Save all"]': 'Save all',
    "getByRole('button', { name: 'Save', exact: true })": 'Save',
    [String.raw`page.getByRole('heading', { name: 'It\'s "new" >>', level: 2 })`]: `It's "new" >> here`,
    [`getByText(/'s "new" >>/)`]: `It's "new" >> here`,
    "getByLabel('Mail')": 'm',
    "getByPlaceholder('addr')": 'm',
    "getByTestId('mail')": 'm',
    "getByTitle('Heading')": `It's "new" >> here`,
    "getByRole('listitem').filter({ hasText: 'oak' }).locator('i')": '2',
    "locator('li', { has: locator('b') })": 'Elm 1',
    "getByRole('listitem').last()": 'Oak 2',
    "locator('#none').or(locator('#two'))": 'Save all',
    "frameLocator('#pay').locator('p')": 'Card',
    "locator('#pay').contentFrame().getByText('Card')": 'Card',
    Save: 'Save',
    Search: 'Search',
    'save al': 'Save all',
    'Close (Esc)': '×',
    Card: 'Card',
  })) assert.equal(JSON.parse(await agent.call('extract', { target })), text, target);
  assert.equal(await agent.call('extract', { selector: "getByAltText('Logo')", attribute: 'id' }), '"logo"');
  assert.deepEqual(JSON.parse(await agent.call('extract', { target: 'li', multiple: true })), ['Elm 1', 'Oak 2']);
});

onPage('several matches are listed with refs that work', `<p>${button('Add')}<p><button onclick="report('second')">Add</button>`, async ({ agent, site }) => {
  await agent.fails('click', { target: 'button' }, /matches 2/);
  const listing = await agent.fails('click', { target: 'Add' }, /matches 2/);
  assert.deepEqual(site.reports, []);
  await agent.call('click', { target: listing.match(/e\d+(?=\])/g)[1] });
  await site.reported('second');
});

onPage('a bad target is a clear error', '<p>Use #missing here</p>', async ({ agent }) => {
  for (const target of ['div[', '#a >> >> b', 'xpath=//[', "getByRole('button'", "getByText('a').click()", 'p:nth-child(']) {
    await agent.fails('click', { target }, /not a valid (selector|Playwright locator)/);
  }
  await agent.fails('click', { target: '' }, /target/);
  await agent.fails('click', { target: '#missing' }, /Nothing on the page matches/);
});

onPage('waits a moment for a target to appear', `<script>setTimeout(() => document.body.innerHTML = \`${button('Late')}\`, 1200)</script>Soon`, async ({ agent, site }) => {
  await agent.call('click', { target: 'text=Late' });
  await site.reported('Late');
});
