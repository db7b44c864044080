// The tools as shell verbs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, Home, isRunning, siteFor } from './support.mjs';

const page = `<input aria-label=Name value=A><select multiple><option>x<option>y</select>
  <button onclick="report([document.querySelector('input').value, document.querySelector('select').selectedOptions.length, event.shiftKey])">Send</button>`;

test('verbs keep their tab, and read arguments by the tool’s schema', async context => {
  const [home, site] = [Home.for(context), await siteFor(context, page)];
  home.folder('project/.git');
  const run = async (...args) => {
    const { code, stdout, stderr } = await home.cli(args, { cwd: home.folder('project/sub') });
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const [, name] = /"Name" \[ref=(e\d+)/.exec(await run('navigate', site.url, '--wait-for', 'load'));
  await run('type', name, '-12', '--clear=false');
  await run('type', '--target', name, '--text', '--true', '--clear=false', '--slowly');
  await run('select_option', 'select', 'x', 'y');
  await run('click', 'Send', '--modifiers', 'Shift');
  await site.reported('A-12--true,2,true');
  await run('batch', JSON.stringify([{ tool: 'browser_resize', args: { width: 500, height: 400 } }]));
  assert.equal(await run('evaluate', 'innerWidth'), '500\n');
  assert.deepEqual(JSON.parse(await run('extract', 'option', '--multiple', '--json')).data, ['x', 'y']);
  await run('screenshot', 'here.png');
  assert.ok(fs.existsSync(`${home.workspace}/sub/here.png`));
  assert.ok(fs.existsSync(JSON.parse(await run('take-screenshot', '--json')).data.path));
  await run('navigate', 'data:,second', '--client', 'other');
  assert.match(await run('snapshot'), /Send/);
});

test('failures have an exit status, in text and in JSON', async context => {
  const home = Home.for(context);
  assert.deepEqual(await home.cli(['click', 'e999']).then(({ code, stdout, stderr }) => [code, stdout, /stale/.test(stderr)]), [1, '', true]);
  const { code, stdout } = await home.cli(['click', 'e999', '--json']);
  assert.deepEqual([code, JSON.parse(stdout).success], [1, false]);
  for (const args of [['resize', 'wide', '5'], ['click', 'a', '--nope'], ['clik']]) assert.equal((await home.cli(args)).code, 2);
  assert.match((await home.cli(['click'])).stderr, /target/i);
  assert.match((await home.cli(['type', '--help'])).stdout, /--submit[^]*Press Enter afterwards/);
});

for (const [ending, lease, end] of [['its lease ends', '6', () => {}], ['it is closed', '600', home => home.cli(['close'])]]) {
  test(`a shell’s tab keeps the server until ${ending}`, async context => {
    const home = Home.for(context, { ONEBROWSER_GRACE: '0.5', ONEBROWSER_LEASE: lease });
    await home.cli(['navigate', 'data:,kept', '--isolated']);
    await home.cli(['navigate', 'data:,shared']);
    await sleep(2000);
    assert.match((await home.cli(['snapshot', '--isolated'])).stdout, /kept/);
    const { pid } = home.server;
    await home.cli(['close', '--isolated']);
    await end(home);
    await eventually(() => assert.ok(!isRunning(pid)));
  });
}
