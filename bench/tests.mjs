// Times Playwright runs with and without `onebrowser run`, in turns, on one browser binary and a warm server.
// Usage: node tests.mjs [--rounds N]
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { Sandbox } from './sandbox.mjs';
import { chrome, modules } from './servers.mjs';

const { values: options } = parseArgs({ options: { rounds: { type: 'string', default: '5' } } });
const onebrowser = process.env.ONEBROWSER ?? 'onebrowser';
const sandbox = new Sandbox();
const env = { ...sandbox.env, ONEBROWSER_HOME: `${sandbox.home}/state`, ONEBROWSER_GRACE: '600' };
const project = `${sandbox.home}/project`;

fs.mkdirSync(project);
fs.symlinkSync(modules, `${project}/node_modules`);
fs.writeFileSync(`${project}/playwright.config.js`, `module.exports = {
  fullyParallel: true, use: { launchOptions: { executablePath: ${JSON.stringify(chrome)} } } }`);
fs.writeFileSync(`${project}/todo.spec.js`, `const { test, expect } = require('@playwright/test');
  const { serve } = require('./site.cjs');
  let site;
  test.beforeAll(async () => { site = await serve(); });
  test.afterAll(() => site.close());
  for (let i = 1; i <= 100; i++) test('errand ' + i + '.', async ({ page }) => {
    await page.goto(site.url + '/todo/index.html');
    await page.getByPlaceholder('What needs to be done?').fill('Errand ' + i);
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'Active' }).click();
    await expect(page.locator('#todo-list li')).toHaveText([process.env.FAIL_EVERY && i % process.env.FAIL_EVERY === 0 ? '' : 'Errand ' + i], { timeout: 500 });
  });`);
fs.writeFileSync(`${project}/site.cjs`, `exports.serve = async () =>
  (await import(${JSON.stringify(new URL('site.mjs', import.meta.url).href)})).serve({}, { '/todo/': ${JSON.stringify(`${modules}/todomvc/examples/react`)} })`);

function time(prefix, [args, more]) {
  const [command, ...rest] = [...prefix, 'node', `${modules}/@playwright/test/cli.js`, 'test', ...args];
  const start = performance.now();
  const { status, stdout } = spawnSync(command, rest, { cwd: project, env: { ...env, ...more }, encoding: 'utf8' });
  if (status !== (more ? 1 : 0) || !/\d+ passed/.test(stdout)) throw new Error(stdout);
  return performance.now() - start;
}

const rows = {
  '1 test': [['--workers=1', '-g', 'errand 1\\.']],
  '100 tests, 1 worker': [['--workers=1']],
  '100 tests, 2 workers': [['--workers=2']],
  '100 tests, 10 of them failing': [['--workers=2'], { FAIL_EVERY: '10' }],
};
const median = values => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);
const table = {};
try {
  time([onebrowser, 'run', '--'], rows['1 test']);
  for (const [row, how] of Object.entries(rows)) {
    const samples = Array.from({ length: Number(options.rounds) }, () => [time([], how), time([onebrowser, 'run', '--'], how)]);
    const [alone, shared] = [0, 1].map(side => median(samples.map(pair => pair[side])));
    table[row] = { 'alone ms': alone, 'run ms': shared, lead: Math.round((alone / shared) * 100) / 100 };
  }
} finally {
  sandbox.close();
}
console.table(table);
