// The playground's Chat tab.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, test } from 'node:test';
import { KEY } from '../bench/models.mjs';
import { call, chatServer, never, refIn } from './chat-support.mjs';
import { assertAccessible, expect, openPlayground } from './playground-support.mjs';
import { button, exampleShop, Home, siteFor } from './support.mjs';

const { home, model } = await chatServer({ after }, 'anthropic');

async function openChat(context, home, body) {
  const page = await openPlayground(context, home, { session: (await home.session(body)).id, permissions: ['clipboard-read', 'clipboard-write'] });
  await page.getByRole('tab', { name: 'Chat' }).click();
  const [pane, box] = [page.getByRole('tabpanel', { name: 'Chat' }), page.getByRole('textbox', { name: 'Message' })];
  const say = async (message, script) => {
    model.script = script;
    await expect(pane.getByRole('button', { name: 'Send' })).toBeVisible();
    await box.fill(message);
    await box.press('Enter');
  };
  return { page, pane, box, say, press: name => pane.getByRole('button', { name, exact: true }).click() };
}

async function saved(page, cause) {
  const [download] = await Promise.all([page.waitForEvent('download'), cause()]);
  return fs.readFileSync(await download.path(), 'utf8');
}

test('a task shows its actions, screenshot, table, download and answer, and loads nothing that the model names', async context => {
  const [shop, spy] = [await exampleShop(context), await siteFor(context, {})];
  const { page, pane, box, say, press } = await openChat(context, home);
  const traffic = [];
  page.on('response', response => response.text().then(text => traffic.push(text), () => {}));
  page.on('request', request => traffic.push(request.url()));
  await press('Summarise this page');
  await expect(box).toHaveValue('Summarise this page');
  await assertAccessible(page, 'chat-empty');

  await say('What does the shop sell? Get me its price list too.', [
    { text: 'I will open the shop.', ...call('navigate', { url: shop }) },
    { calls: [['browser_click', { target: 'e999999' }], ['browser_take_screenshot'], ['browser_extract', { target: '#products li', multiple: true }]] },
    seen => call('download', { target: refIn(seen, 'Price list') }),
    { text: `It sells **three** things:\n\n- a kettle, in [the shop](${shop})\n- a \`teapot\` ![chart](${spy.url}/a.png)\n- cups <img src="${spy.url}/b.png"> [here](javascript:alert(1))` },
  ]);
  await expect(pane.getByRole('listitem')).toHaveText(['a kettle, in the shop', 'a teapot [image: chart]', /^cups <img src=.*> here$/]);
  await expect(pane.getByRole('link')).toHaveText(['the shop']);
  await expect(pane.getByRole('img', { name: 'Done' })).toHaveCount(4);
  await expect(pane.getByRole('img', { name: 'Failed' })).toHaveCount(1);
  await expect(pane.getByRole('img', { name: 'Screenshot' })).not.toHaveJSProperty('naturalWidth', 0);
  await expect(pane.getByRole('row')).toHaveText([/Kettle/, /Teapot/, /Four cups/]);
  await expect(pane.getByText(/K tokens, \d+% cached/)).toBeVisible();
  await assertAccessible(page, 'chat-task');
  assert.match(await saved(page, () => press('prices.csv')), /Kettle,40/);
  await press('Screenshot');
  await expect(page.getByRole('dialog').getByRole('img')).toBeVisible();
  await assertAccessible(page, 'chat-screenshot');
  assert.deepEqual(traffic.filter(text => text.startsWith(spy.url) || text.includes(KEY)), []);
});

test('a reload picks up the running turn; stop, retry and earlier threads', async context => {
  const { page, pane, say, press } = await openChat(context, home);
  await say('First, a greeting', [{ text: 'Hello.' }]);
  await expect(pane.getByText('Hello.')).toBeVisible();
  await say('Now think', [call('snapshot'), { text: 'Half a thought', until: never }]);
  await expect(pane.getByText('Half a thought')).toBeVisible();
  await page.reload();
  await expect(pane.getByRole('log')).toHaveText(/^You: First, a greetingHello.You: Now thinksnapshot[\d. ]+m?sHalf a thoughtWorking…$/);
  await assertAccessible(page, 'chat-running');
  await press('Stop');
  await expect(pane.getByText('Stopped.')).toBeVisible();

  model.script = [{ status: 401, message: 'invalid x-api-key' }, { text: 'A whole thought.' }];
  await press('Retry');
  await expect(pane.getByRole('alert')).toContainText('refused the API key');
  await assertAccessible(page, 'chat-error');
  await press('Retry');
  await expect(pane.getByText('A whole thought.')).toBeVisible();
  await press('New thread');
  await expect(pane.getByRole('list', { name: 'Suggestions' })).toBeVisible();

  const next = await openChat(context, home);
  await next.press('Earlier threads');
  const thread = next.pane.getByRole('listitem').filter({ hasText: 'First, a greeting' });
  await expect(thread).toContainText('4 turns');
  await assertAccessible(next.page, 'chat-threads');
  await thread.getByText('First, a greeting').click();
  await expect(next.pane.getByText('A whole thought.')).toBeVisible();
  await next.say('Remember me?', [seen => ({ text: `You began with: ${seen.said[0]}` })]);
  await expect(next.pane.getByText('You began with: First, a greeting')).toBeVisible();
  await next.press('Earlier threads');
  await thread.getByRole('button', { name: 'Delete thread' }).click();
  await next.page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(thread).toHaveCount(0);
  assert.deepEqual(model.faults, []);
});

test('the agent asks the person to take control, and goes on when they hand back', async context => {
  const site = await siteFor(context, `<button style="position: fixed; inset: 0" onclick="this.textContent = 'Verified'">I am human</button>${button('Buy', 'position: fixed')}`);
  const { page, pane, say, press } = await openChat(context, home, { initialUrl: site.url });
  const ask = reason => ({ calls: [['ask_person', { reason }]] });
  await say('Buy it', [ask('Please solve the CAPTCHA.'), ask('Approve it on your phone.'), call('click', { target: 'text=Buy' }), { text: 'Bought.' }]);
  await expect(pane.getByRole('status')).toContainText('Please solve the CAPTCHA.');
  await assertAccessible(page, 'chat-asking');
  await page.getByRole('button', { name: 'Take control' }).click();
  await page.locator('canvas').click();
  await expect.poll(async () => (await home.rest('GET', `/sessions/${new URL(page.url()).hash.match(/sess_[\w-]+/)}/actions?type=click`)).total).toBe(1);
  await page.getByRole('button', { name: 'Hand back' }).click();
  await expect(pane.getByRole('status')).toContainText('Approve it on your phone.');
  assert.match(model.requests.at(-1).results.at(-1), /handed back.*Verified/s);

  await page.getByRole('button', { name: 'Take control' }).click();
  await expect(page.getByRole('button', { name: 'Hand back' })).toBeVisible();
  await press('Continue');
  await expect(pane.getByText('text=Buy')).toBeVisible();
  await site.neverReported('Buy');
  await page.getByRole('button', { name: 'Hand back' }).click();
  await expect(pane.getByText('Bought.')).toBeVisible();
  await site.reported('Buy');
});

test('without a model it says how to set one, commands work, and cells stay text', async context => {
  const bare = Home.for(context);
  const site = await siteFor(context, '<table><tr><td>=1+1<td>Say "hi", Zoë<tr><td>@SUM(A1)<td>&lt;b>-5</table>');
  await bare.serve(['--port', '0']);
  const { page, pane, box, press } = await openChat(context, bare, { initialUrl: site.url });
  await expect(pane).toContainText(/ANTHROPIC_API_KEY.*OPENAI_BASE_URL.*ONEBROWSER_MODEL/s);
  await assertAccessible(page, 'chat-no-model');
  await box.fill('/e');
  await expect(pane.getByRole('option').first()).toContainText('/extract TARGET');
  await assertAccessible(page, 'chat-commands');
  await box.press('Tab');
  await box.pressSequentially('tr --multiple\n');
  await expect(pane.getByRole('cell')).toHaveText(['=1+1', 'Say "hi", Zoë', '@SUM(A1)', '<b>-5']);
  assert.equal(await saved(page, () => press('Download CSV')), `\uFEFF"'=1+1","Say ""hi"", Zoë"\r\n"'@SUM(A1)","<b>-5"\r\n`);
  await press('Copy');
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(`'=1+1\t"Say ""hi"", Zoë"\n'@SUM(A1)\t<b>-5`);

  // A turn that the shell begins shows here too, and so does the model that it brings.
  model.script = [{ text: 'Hello from the shell.' }];
  await bare.cli(['chat', '--session', (await bare.rest('GET', '/sessions')).sessions[0].id, 'Hello'], { env: model.env });
  await expect(pane.getByText('Hello from the shell.')).toBeVisible();
  await expect(pane.getByText(/claude-/)).toBeVisible();
});
