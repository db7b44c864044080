// A 100-step chat task against a scripted model: the size of each request, the cache, and our own time between calls.
// Usage: node chat.mjs
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { countTokens } from 'gpt-tokenizer';
import { eventsOf, formats, serveModel } from './models.mjs';
import { Sandbox } from './sandbox.mjs';
import { chrome } from './servers.mjs';
import { serve } from './site.mjs';

const [STEPS, BUDGET_TOKENS, TARGET_MS] = [100, 60_000, 10];
/** Anthropic's count for a 1280 by 720 image. */
const IMAGE_TOKENS = 1229;
const onebrowser = process.env.ONEBROWSER ?? 'onebrowser';

const row = (page, item) => `<tr><td><a href="/item/${page}-${item}">Order ${page}-${item}</a><td>Customer ${item * 7}<td>€${item * 3}.50<td><button onclick="this.textContent = 'Shipped'">Ship ${item}</button>`;
const orders = page => `<h1>Orders, page ${page}</h1><input aria-label=Note><table>${Array.from({ length: 40 }, (_, item) => row(page, item)).join('')}</table>`;
const site = await serve(Object.fromEntries(Array.from({ length: STEPS / 5 }, (_, page) => [`/${page}`, orders(page)])));
const errand = page => [
  ['browser_navigate', { url: `${site.url}/${page}` }],
  ['browser_type', { target: 'input', text: `Checked page ${page}` }],
  ['browser_click', { target: 'tr:first-child button' }],
  ['browser_extract', { target: 'tr', multiple: true }],
  page % 2 ? ['browser_snapshot'] : ['browser_take_screenshot'],
];
const percentile = (values, share) => Number(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1].toFixed(1));
/** As a model reads it: without JSON's escapes. */
const tokensOf = ({ body, images }) => countTokens(JSON.stringify(body).replace(/iVBOR[\w+/=]+/g, '').replace(/\\n/g, '\n').replace(/\\"/g, '"')) + images * IMAGE_TOKENS;

async function measure(format) {
  const [sandbox, model] = [new Sandbox(), await serveModel(format)];
  const unset = { ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '', OPENAI_BASE_URL: '', ONEBROWSER_MODEL: '', DISPLAY: '', WAYLAND_DISPLAY: '' };
  const env = { ...sandbox.env, ...unset, ...model.env, ONEBROWSER_HOME: `${sandbox.home}/state`, ONEBROWSER_CHROME: chrome };
  try {
    execFileSync(onebrowser, ['open'], { env });
    const { url, token } = JSON.parse(fs.readFileSync(`${env.ONEBROWSER_HOME}/server.json`, 'utf8'));
    const post = (route, body) => fetch(`${url}/api/browser-automation${route}`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    const { session } = await (await post('/sessions', { config: { recording: false } })).json();
    const calls = Array.from({ length: STEPS / 5 }, (_, page) => errand(page)).flat();
    model.script = [...calls.map(call => ({ text: 'Next.', calls: [call] })), { text: 'Done.' }];
    const actionMs = [];
    for await (const { event, data } of eventsOf(await post(`/sessions/${session.id}/chat`, { message: 'Go through the orders' }))) {
      if (event === 'action_complete') actionMs.push(data.duration);
      if (event.endsWith('error')) throw new Error(JSON.stringify(data));
    }
    const { requests } = model;
    // From the reply's last byte to the next request's. The action's time is rounded down, which counts against us.
    const ownMs = actionMs.map((ms, step) => requests[step + 1].arrived - requests[step].answered - ms);
    const sum = field => requests.reduce((total, request) => total + request[field], 0);
    return {
      steps: actionMs.length,
      'largest request, tokens': Math.max(...requests.map(tokensOf)),
      'cached, %': Math.round((100 * sum('cached')) / sum('tokens')),
      'cache breaks': requests.filter(({ cached }, step) => cached < requests[step - 1]?.tokens).length,
      'own ms, median': percentile(ownMs, 0.5),
      'own ms, 95%': percentile(ownMs, 0.95),
      'own ms, most': percentile(ownMs, 1),
    };
  } finally {
    sandbox.close();
    model.close();
  }
}

const table = {};
for (const format of Object.keys(formats)) table[format] = await measure(format);
site.close();
console.table(table);
console.log(`Targets: each request under ${BUDGET_TOKENS} tokens, and under ${TARGET_MS} ms of our own between model calls.`);
if (Object.values(table).some(figures => figures['largest request, tokens'] > BUDGET_TOKENS)) process.exitCode = 1;
