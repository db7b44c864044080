// Setting onebrowser up: the config file, doctor, completions, the skill file and the packages.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { chromium, Home, root, siteFor } from './support.mjs';

function configure(home, text) {
  fs.mkdirSync(home.state, { recursive: true });
  fs.writeFileSync(`${home.state}/config.toml`, text);
}

test('flags come before variables, and variables before the config file', async context => {
  const [home, site] = [Home.for(context, { ONEBROWSER_CHROME: '' }), await siteFor(context, '<p>A line of some words</p>'.repeat(300))];
  configure(home, `\ufeffbudget = 200\r\nmax_sessions = 1\r\nheadless = true\r\nchrome = ${JSON.stringify(chromium)}\r\n`);
  const lines = async (flags, env) => (await home.cli(['navigate', site.url, ...flags], { env })).stdout.split('\n').length;
  const [file, variable, flag] = [await lines([]), await lines([], { ONEBROWSER_BUDGET: '9000' }), await lines(['--budget', '200'], { ONEBROWSER_BUDGET: '9000' })];
  assert.ok(file === flag && file < 100 && variable > 300, `${[file, variable, flag]}`);
  assert.equal((await home.rest('POST', '/sessions')).status, 429);
});

test('a bad config file is refused, naming its key', async context => {
  const home = Home.for(context);
  for (const [text, reason] of [
    ['bugdet = 1', /no key `bugdet`.*budget/], ['budget = 1', /`budget`: 1 is not in/], ['keep-for = "long"', /`keep-for`: expected a number of seconds/],
    ['headless = "yes"', /`headless`: expected true or false/], ['budget = ', /line 1/], [Buffer.from('\ufeffkeep = 1', 'utf16le'), /UTF-8/],
  ]) {
    configure(home, text);
    const { code, stderr } = await home.cli(['status']);
    assert.equal(code, 2);
    assert.match(stderr, /config\.toml/);
    assert.match(stderr, reason);
  }
});

test('doctor passes without the optional parts, and gives the fix for a missing browser', async context => {
  const home = Home.for(context, { ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '', OPENAI_BASE_URL: '' });
  const { code, stdout } = await home.cli(['doctor', '--json']);
  assert.deepEqual([code, JSON.parse(stdout).checks.map(check => check.name)], [0, ['browser', 'display', 'model', 'state folder', 'server', 'vault key', 'sandbox']]);
  const broken = await home.cli(['doctor'], { env: { ONEBROWSER_CHROME: '/nowhere' } });
  assert.equal(broken.code, 1);
  assert.match(broken.stdout, /^FAIL {2}browser: .*playwright install[^]*^note {2}model: .*ANTHROPIC_API_KEY/m);
});

test('bash completes a verb’s flags', async context => {
  const { stdout } = await Home.for(context).cli(['completions', 'bash']);
  const script = `${stdout}\nCOMP_WORDS=(onebrowser take-screenshot --full); COMP_CWORD=2; _onebrowser onebrowser --full take-screenshot; echo $COMPREPLY`;
  assert.equal(execFileSync('bash', { input: script }).toString().trim(), '--full-page');
});

test('the skill file names only verbs and flags that exist', async context => {
  const home = Home.for(context);
  const commands = [...fs.readFileSync(`${root}/skills/onebrowser/SKILL.md`, 'utf8').matchAll(/^onebrowser ([\w-]+)([^#\n]*)/gm)];
  assert.ok(commands.length > 10);
  for (const [, verb, rest] of commands) {
    const { code, stdout } = await home.cli([verb, '--help']);
    assert.ok(code === 0 && (rest.match(/--\w[\w-]*/g) ?? []).every(flag => stdout.includes(flag)), `${verb}${rest}`);
  }
});
