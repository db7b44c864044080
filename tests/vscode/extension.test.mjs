// The packaged extension in a real VS Code (code-server), beside Microsoft's Playwright extension if PLAYWRIGHT_VSIX names it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { chromium as playwright } from '@playwright/test';
import { expect } from '../playground-support.mjs';
import { Project, sessionsOf } from '../project.mjs';
import { binary, chromium, display, eventually, fullChromium, Home, isRunning, root, siteFor } from '../support.mjs';

const { CODE_SERVER, PLAYWRIGHT_VSIX, SCREENSHOTS } = process.env;
const PATIENCE_MS = 40000;
const skip = !PLAYWRIGHT_VSIX && "PLAYWRIGHT_VSIX does not name Microsoft's extension";

const shop = `<script>document.title = 'Checkout'</script><style>body { font: 28px system-ui; margin: 90px } input, button { font: inherit; margin: 12px; padding: 8px 20px }</style>
  <h1>Checkout</h1><label>Coupon <input></label><button onclick="report('Apply'); total.value = '€18'">Apply</button><p>Total: <output id=total>€20</output>`;
const spec = `const { test, expect } = require('@playwright/test');

test('shipping is free', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByText('Free shipping')).toBeVisible();
});

test('a coupon lowers the total', async ({ page }) => {
  // Recorded from an agent:
  
});
`;

test('the extension, in VS Code', async context => {
  const home = Home.for(context, { ONEBROWSER_CHROME: fullChromium });
  const [site, { env, windows }] = await Promise.all([siteFor(context, shop), display(context)]);
  const project = new Project(home, { name: 'shop', config: { reporter: 'line', use: { baseURL: site.url }, expect: { timeout: 200 } } });
  project.write('a.spec.js', spec);
  project.write('.vscode/settings.json', '{}');
  project.write(`${home.path}/code/User/settings.json`, JSON.stringify({
    'onebrowser.path': binary,
    'workbench.startupEditor': 'none',
    'workbench.colorTheme': 'Dark Modern',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'editor.minimap.enabled': false,
    'editor.wordWrap': 'on',
    'editor.fontSize': 12,
    'remote.autoForwardPorts': false,
    'testing.automaticallyOpenTestResults': 'neverOpen',
    'testing.automaticallyOpenPeekView': 'never',
    'onebrowser.ownServer': true,
  }));

  const folders = ['--user-data-dir', `${home.path}/code`, '--extensions-dir', `${home.path}/extensions`, '--config', project.write(`${home.path}/code.yaml`, 'auth: none')];
  // Its launcher takes the first Node on the PATH, and needs the one beside it.
  const PATH = `${path.dirname(CODE_SERVER)}:${process.env.PATH}`;
  const codeServer = (...args) => project.start([CODE_SERVER, ...folders, ...args], { env: { ...env, PATH, XDG_DATA_HOME: home.path, EXTENSIONS_GALLERY: '{}' } });
  for (const vsix of [`${root}/editors/vscode/onebrowser.vsix`, PLAYWRIGHT_VSIX].filter(Boolean))
    assert.match((await codeServer('--install-extension', vsix).ended).stdout, /successfully installed/);
  const { output } = codeServer('--bind-addr', '127.0.0.1:0', '--disable-telemetry', '--disable-update-check', '--disable-workspace-trust', '--reconnection-grace-time', '1');
  const url = await eventually(() => /listening on (http\S+)/.exec(output.stdout)[1], PATIENCE_MS);

  const browser = await playwright.launch({ executablePath: chromium, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'] });
  context.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1500, height: 760 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(`${url}?folder=${project.path}`);

  const quickOpen = async (text, shown) => {
    await page.keyboard.press('F1');
    await page.locator('.quick-input-box input').fill(text);
    await page.locator('.quick-input-list').getByRole('option', { name: shown }).first().click();
  };
  const command = title => quickOpen(`>${title}`, title);
  const row = name => page.getByRole('treeitem', { name });
  const rowNamed = label => page.getByRole('treeitem').filter({ has: page.getByText(label, { exact: true }) });
  const onRow = async (label, action) => {
    await rowNamed(label).hover();
    await rowNamed(label).getByRole('button', { name: action }).click();
  };
  let hasFailed = false;
  /** Each builds on those before it. */
  const step = (title, run, options) => context.test(title, hasFailed ? { skip: 'an earlier step failed' } : options, () => run().catch(async error => {
    hasFailed = true;
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/failed.png` });
    if (SCREENSHOTS) fs.cpSync(`${home.path}/code/logs`, `${SCREENSHOTS}/logs`, { recursive: true });
    throw error;
  }));
  const stepWithPlaywright = (title, run) => step(title, run, { skip });
  const code = page.locator('.editor-instance .view-lines');
  let agent;

  await step('starts a server of its own, and lists an agent’s tab', async () => {
    await page.getByRole('tab', { name: 'onebrowser' }).click();
    await page.getByText('No browser is open').waitFor();
    assert.deepEqual(home.pids(/ serve --owned/), [home.server.pid]);
    agent = await home.agent([], { cwd: project.path, env });
    await agent.open(site.url);
    await expect(rowNamed('Shared browser')).toContainText('active');
    await expect(rowNamed('Checkout')).toContainText('tester');
  });

  await step('registers the MCP server', async () => {
    await command('MCP: List Servers');
    await page.locator('.quick-input-list').getByRole('option', { name: 'onebrowser' }).click();
    await page.locator('.quick-input-list').getByRole('option', { name: 'Start Server' }).click();
    await expect(page.locator('.panel .view-lines')).toContainText(/Discovered\s\d+\stools/);
    await command('View: Toggle Panel Visibility');
  });

  await stepWithPlaywright('Pick Locator and Record at Cursor work on the agent’s page', async () => {
    await quickOpen('a.spec.js', 'a.spec.js');
    await page.locator('.testing-run-glyph').first().waitFor();
    await command('Test: Pick locator');
    // The first pick opens its view, which misses that one.
    await eventually(async () => {
      assert.match(await agent.click('"Apply"'), /Pick Locator is on/);
      const values = await Promise.all(page.frames().map(frame => frame.locator('input').evaluateAll(all => all.map(one => one.value))));
      assert.ok(values.flat().includes("getByRole('button', { name: 'Apply' })"));
    }, 2 * PATIENCE_MS);
    await command('View: Toggle Panel Visibility');

    await quickOpen(':10:3', /line 10/);
    await command('Test: Record at cursor');
    await page.getByText('Playwright codegen: recording').first().waitFor();
    await agent.open(site.url);
    await agent.type('textbox "Coupon"', 'SPRING');
    await agent.click('"Apply"');
    await expect(code).toContainText(/page\.goto\('http.*fill\('SPRING'\).*'Apply'\s}\)\.click\(\)/s);
    await page.getByRole('button', { name: 'Cancel' }).click();
    await command('File: Save');
    assert.equal(windows().length, 1);
  });

  await step('lists a failed test, and goes to its line', async () => {
    if (skip) await project.run();
    else await command('Test: Run All Tests');
    await command('onebrowser: Focus on Browsers View');
    await row('Failed tests').waitFor();
    // The recorded test passes, and the rows stop moving.
    if (!skip) await page.locator('.testing-run-glyph.codicon-testing-passed-icon').waitFor();
    await expect(rowNamed('a coupon lowers the total')).toBeHidden();
    await onRow('shipping is free', 'Go to Test');
    await expect(page.getByRole('button', { name: 'Ln 5, Col 1' })).toBeVisible();
  });

  await step('shows the live view in a panel, and passes a click on', async () => {
    await onRow('Shared browser', 'Open Live View');
    const panel = await eventually(async () => {
      for (const frame of page.frames().slice(1)) if (await frame.locator('#root canvas').isVisible()) return frame;
      assert.fail('no panel shows a picture');
    }, PATIENCE_MS);
    await agent.call('evaluate', { function: "() => addEventListener('click', () => report('by hand'))" });
    await eventually(async () => {
      await panel.locator('canvas').click({ force: true, position: { x: 8, y: 8 } });
      await site.reported('by hand');
    });
    await command('Notifications: Clear All Notifications');
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/editor.png` });
  });

  await step('makes a session the active one, and closes it', async () => {
    await onRow('shipping is free', 'Make Active for Agents');
    await expect(rowNamed('shipping is free')).toContainText('active');
    assert.match(await agent.call('snapshot'), /the active browser[^]*"shipping is free".* failed/);
    // The agent's arrival redraws the row, and VS Code loses a click that comes just then.
    await eventually(async () => {
      if (await row('Failed tests').isVisible()) await onRow('shipping is free', 'Close Browser');
      await expect(row('Failed tests')).toBeHidden({ timeout: 3000 });
    });
  });

  await stepWithPlaywright('switched off, it leaves Playwright to itself', async () => {
    const testServers = () => home.pids(/ test-server /).map(pid => fs.readFileSync(`/proc/${pid}/environ`, 'utf8').includes('ONEBROWSER_RUN='));
    assert.deepEqual(testServers(), [true]);
    project.write('.vscode/settings.json', JSON.stringify({ 'onebrowser.connectPlaywright': false }));
    await eventually(() => assert.deepEqual(testServers(), [false]), PATIENCE_MS);
  });

  await step('has stored no token, and its server ends with the window', async () => {
    const { pid, token } = home.server;
    const { stdout } = await project.start(['grep', '-rlF', '-e', token, project.path, `${home.path}/code`]).ended;
    assert.equal(stdout, '');
    assert.equal((await sessionsOf(home)).length, 1);
    await page.goto('about:blank');
    await eventually(() => assert.ok(!isRunning(pid) && windows().length === 0), PATIENCE_MS);
  });
});
