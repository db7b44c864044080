// The chat agent's loop, against strict stand-ins for both kinds of model server.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, describe, test } from 'node:test';
import { formats, KEY } from '../bench/models.mjs';
import { call, chatServer, never, refIn } from './chat-support.mjs';
import { button, eventually, exampleShop, siteFor } from './support.mjs';

const at = (status, more) => ({ status, headers: { 'retry-after-ms': '1' }, ...more });
const longPage = number => `<h1>Page ${number}</h1>${Array.from({ length: 60 }, (_, line) => `<p>Line ${line} of page ${number} has some words.</p>`).join('')}`;

for (const format of Object.keys(formats)) {
  const { home, model, chat } = await chatServer({ after }, format, { ONEBROWSER_MODEL_BUDGET: '30000', ONEBROWSER_MODEL_STEPS: '40' });

  describe(format, () => {
    test('signs in, searches, extracts and downloads in the example shop', async context => {
      const [shop, agent] = [await exampleShop(context), await chat()];
      const turn = await agent.say('Sign in, find the teapot, and get the price list', [
        { text: 'Opening the shop ☕.', thinking: 'First the page.', ...call('navigate', { url: shop }) },
        seen => ({ calls: [
          ['browser_type', { target: refIn(seen, 'Username'), text: 'demo' }],
          ['browser_type', { target: refIn(seen, 'Password'), text: 'tea-for-two' }],
          ['browser_click', { target: refIn(seen, 'Sign in') }],
        ] }),
        seen => call('type', { target: refIn(seen, 'searchbox'), text: 'tea' }),
        { calls: [['browser_extract', { target: '#products li', multiple: true }], ['browser_take_screenshot', '']] },
        seen => call('download', { target: refIn(seen, 'Price list') }),
        { text: 'The teapot costs **€25**.' },
      ]);

      assert.equal(turn.error, '');
      assert.equal(turn.text, 'Opening the shop ☕.The teapot costs **€25**.');
      const types = ['navigate', 'type', 'type', 'click', 'type', 'extract', 'screenshot', 'download'];
      assert.deepEqual(turn.names.filter(name => name.startsWith('action')), types.flatMap(() => ['action_start', 'action_complete']));
      assert.deepEqual(turn.all('action_start').map(({ type }) => type), types);
      const [{ id, target }, { duration, ...completed }] = [turn.all('action_start')[0], turn.all('action_complete')[0]];
      assert.deepEqual([target, completed, typeof duration], [shop, { id, type: 'navigate', target, success: true }, 'number']);
      assert.equal(turn.all('action_start')[3].label, 'button "Sign in"');
      assert.match(turn.all('extraction')[0].data.join('|'), /^Teapot, €25[^|]*$/);
      assert.match(turn.all('screenshot')[0].base64, /^iVBOR/);
      assert.match(fs.readFileSync(turn.all('download')[0].path, 'utf8'), /Teapot,25/);
      assert.equal((await agent.session.act('extract', { target: '#greeting' })).data, 'Signed in as demo');

      const last = model.requests.at(-1);
      assert.equal(last.images, 1);
      assert.equal(last.thoughts, format === 'anthropic' ? 1 : undefined);
      assert.deepEqual(turn.all('usage').at(-1), { inputTokens: last.tokens, cachedTokens: model.requests.at(-2).tokens, outputTokens: 9 });
      const { actions } = await home.rest('GET', `/sessions/${agent.session.id}/actions`);
      assert.deepEqual(actions.filter(({ actor }) => actor.startsWith('chat')).map(({ type }) => type), types);
      assert.equal((await agent.goesOn()).results.length, types.length);
    });

    test('text arrives before the reply has ended', async () => {
      let finish;
      const turn = await (await chat()).begin('Hello', [{ text: 'One piece after another', until: new Promise(resolve => (finish = resolve)) }]);
      await eventually(() => assert.equal(turn.text, 'One piece after another'));
      assert.ok(turn.names.length > 1 && turn.names.every(name => name === 'message'));
      finish();
      await turn.ended;
    });

    test('a busy server is asked again, and no action runs twice', async context => {
      const site = await siteFor(context, button('Buy'));
      const agent = await chat({ initialUrl: site.url });
      const buy = call('click', { target: 'text=Buy' });
      const turn = await agent.say('Buy it', [
        { status: 429, headers: { 'retry-after': '0.3' } }, at(529), { ...buy, streamError: 'Overloaded' }, buy,
        { status: 500 }, at(503), { text: 'Bought.' },
      ]);
      assert.deepEqual([turn.text, turn.error], ['Bought.', '']);
      const delays = turn.all('retry').map(({ delay }) => delay);
      assert.deepEqual(delays.map(delay => (delay > 300 ? Math.ceil(delay / 500) * 500 : delay)), [300, 1, 2000, 500, 1]);
      assert.ok(model.requests[1].arrived - model.requests[0].arrived >= 300);
      await site.reported('Buy');
      assert.deepEqual(site.reports, ['Buy']);
    });

    test('each failure ends with an error that names it, runs nothing, and leaves a thread that goes on', async context => {
      const site = await siteFor(context, button('Buy'));
      const agent = await chat({ initialUrl: site.url });
      const buy = { text: 'Buying', ...call('click', { target: 'text=Buy' }) };
      for (const [script, cause] of [
        [[{ status: 401, message: `Incorrect API key provided: ${KEY}` }], /refused the API key in (ANTHROPIC|OPENAI)_API_KEY \(HTTP 401\).*\[the key\]$/],
        [[{ ...buy, cut: true }], /stream was cut off/],
        [[{ ...buy, cut: 'reset' }], /stream was cut off/],
        [[{ ...buy, streamError: 'Overloaded' }], /stream ended with an error: Overloaded/],
        [[{ ...buy, stop: 'refusal' }], /refused/],
        [[{ ...buy, stop: 'length' }], /output limit/],
        [[{ text: ' ', calls: [['browser_click', '{"target": "te']], stop: 'length' }], /output limit/],
        [[{}], /reply was empty/],
        [[{ status: 400, message: 'Your credit balance is too low' }], /HTTP 400.*credit balance/],
        [[{ status: 307, headers: { location: `${site.url}/report` } }], /redirect/],
        [Array(5).fill(at(529)), /overloaded \(HTTP 529\)/],
        [[{ status: 429, headers: { 'retry-after': new Date(Date.now() + 3600_000).toUTCString() } }], /rate limit.*pause of 3\d\d\d s/],
      ]) {
        assert.match((await agent.say('Buy it', script)).error, cause);
        assert.equal(script.length, 0);
        await agent.goesOn();
      }
      assert.deepEqual(site.reports, []);
    });

    test('a failed tool, malformed arguments and an unknown tool go back to the model', async context => {
      const site = await siteFor(context, button('Buy'));
      const turn = await (await chat({ initialUrl: site.url })).say('Buy it', [
        { calls: [['browser_click', { target: 'e999999' }, 'same'], ['browser_click', '{"target": ', 'same'], ['browser_click', '[1]'], ['browser_click', { target: 5 }], ['fly away', {}]] },
        { calls: [['browser_click', { target: 'text=Buy' }, 'same']] },
        { text: 'Bought.' },
      ]);
      assert.deepEqual([turn.error, turn.all('action_error').length, turn.all('action_complete').length], ['', 5, 1]);
      [/e999999/, /malformed/, /malformed/, /`target`/, /There is no tool/].forEach((reason, index) => assert.match(model.requests[1].results[index], reason));
      await site.reported('Buy');
    });

    test('a turn ends at its step limit, or when one call keeps failing', async () => {
      const agent = await chat();
      const [look, miss] = [call('snapshot'), call('click', { target: 'e999999' })];
      assert.match((await agent.say('Look', Array(50).fill(look))).error, /limit of 40 steps/);
      assert.equal(model.requests.length, 40);
      assert.match((await agent.say('Click', [miss, look, miss, look, { calls: [...miss.calls, ...look.calls] }, miss])).error, /same failing call, browser_click, 3 times/);
      assert.match((await agent.goesOn()).results.at(-1), /not run/);
    });

    test('stop takes effect in a reply, a pause and an action', async () => {
      const agent = await chat();
      const waiting = { calls: [['browser_wait', { type: 'time', value: 25000 }], ['browser_take_screenshot']] };
      for (const [step, event] of [[{ text: 'Half a thought', until: never }, 'message'], [{ status: 429, headers: { 'retry-after': '100' } }, 'retry'], [waiting, 'action_start']]) {
        const turn = await agent.begin('Take your time', [step]);
        await turn.shows(event);
        assert.equal((await home.rest('DELETE', agent.route)).status, 200);
        await turn.ended;
        assert.deepEqual([turn.all('done')[0].stopped, turn.error, turn.all('action_complete')], [true, '', []]);
        if (step.until) await eventually(() => assert.ok(model.requests[0].closed));
        agent.threadId = turn.threadId;
        await agent.goesOn();
      }
      assert.match(model.requests[0].results.join(), /cancelled.*not run/s);
    });

    test('a long task stays in its budget, and mostly in the cache', async context => {
      const site = await siteFor(context, Object.fromEntries(Array.from({ length: 30 }, (_, page) => [`/${page}`, longPage(page)])));
      const visit = page => ({ thinking: `Page ${page}`, calls: [['browser_navigate', { url: `${site.url}/${page}` }], ...(page % 3 ? [] : [['browser_take_screenshot']])] });
      const steps = Array.from({ length: 30 }, (_, page) => visit(page));
      const agent = await chat();
      const turn = await agent.say('Read them all', [visit(0), call('extract', { target: 'body' }), ...steps.slice(1), { text: 'Read.' }]);
      const { requests } = model;
      assert.equal(turn.error, '');
      assert.ok(requests.every(({ tokens, said }) => tokens < 30000 && said[0] === 'Read them all'));
      const misses = requests.filter(({ cached }, index) => index > 0 && cached < requests[index - 1].tokens).length;
      assert.ok(misses >= 1 && misses <= 5, `${misses} requests missed the cache`);
      const { results, images } = requests.at(-1);
      assert.match(results[0], /Page 0[^]*dropped/);
      assert.match(results[2], /Line 59 of page 0/);
      assert.match(results.at(-1), /Line 59 of page 29/);
      assert.ok(images < 5);
      assert.equal((await agent.goesOn()).results[0], results[0]);
    });

    test('an image or a history that the model cannot take does not end the task', async context => {
      const site = await siteFor(context, `${longPage(1)}<div style="height: 9000px"></div>`);
      const turn = await (await chat({ initialUrl: site.url })).say('Look', [
        call('take_screenshot', { fullPage: true, type: 'jpeg', omitBackground: false }), call('take_screenshot'),
        { status: 400, message: 'This model does not support image input' },
        ...Array(4).fill(call('snapshot')), { status: 400, message: 'prompt is too long' }, { text: 'Seen.' },
      ]);
      assert.deepEqual([turn.text, turn.all('screenshot').length], ['Seen.', 2]);
      assert.deepEqual(model.requests.slice(1, 4).map(({ images }) => images), [0, 1, 0]);
      assert.match(model.requests[3].results.join(), /too large.*cannot be shown/s);
      assert.ok(model.requests.at(-1).tokens < model.requests.at(-2).tokens);
    });
  });
}
