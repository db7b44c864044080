// The playground in a real browser, driven with the Playwright library.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after } from 'node:test';
import { chromium as playwright, expect as impatient } from '@playwright/test';
import axe from 'axe-core';
import { chromium } from './support.mjs';

const PATIENCE_MS = 20000;

export const expect = impatient.configure({ timeout: PATIENCE_MS });

let browser;
after(async () => (await browser)?.close());

/** A page with storage of its own. A script error or a breach of the CSP in it fails the test. */
export async function newPage(context, options = {}) {
  browser ??= playwright.launch({ executablePath: chromium });
  const page = await (await browser).newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on('pageerror', error => faults.push(error.message));
  page.on('console', message => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  // Throwing here would skip the hooks that end the servers, so the check is added behind them.
  context.after(async () => {
    await page.close();
    if (faults.length > 0) context.after(() => assert.deepEqual(faults, []));
  });
  return page;
}

/** Starts the server if there is none. */
export async function signInLink(home) {
  const { stdout, stderr } = await home.cli(['open']);
  return /http\S+#signin=\S+/.exec(stdout)?.[0] ?? assert.fail(`no sign-in link in: ${stdout}${stderr}`);
}

/** The playground of `home`'s server, signed in. `session` is the id to select; the rest are Playwright's options. */
export async function openPlayground(context, home, { session, ...options } = {}) {
  const page = await newPage(context, options);
  await page.goto(await signInLink(home) + (session ? `&session=${session}` : ''));
  await expect(page.getByRole('navigation', { name: 'Sessions' })).toBeVisible();
  return page;
}

/** Runs axe on what the page shows now, in both themes. With SCREENSHOTS set to a folder, it saves both there. */
export async function assertAccessible(page, name) {
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS) {
      fs.mkdirSync(process.env.SCREENSHOTS, { recursive: true });
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png`, animations: 'disabled' });
    }
    // Only contrast depends on the theme.
    const rules = colorScheme === 'dark' ? { runOnly: ['color-contrast'] } : {};
    const { violations } = await page.evaluate(rules => globalThis.axe.run({ ...rules, resultTypes: ['violations'] }), rules);
    const found = violations.flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html}\n${node.failureSummary}`));
    assert.deepEqual(found, [], `${name}, ${colorScheme}`);
  }
}
