// Profiles in the playground.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertAccessible, expect, openPlayground } from './playground-support.mjs';
import { Home, siteFor } from './support.mjs';

test('a person creates a profile, uses it, approves a request, edits it and deletes it', async context => {
  const home = Home.for(context);
  const site = await siteFor(context, '<input type=password oninput=report(this.value)>');
  const page = await openPlayground(context, home);
  const press = name => page.getByRole('button', { name, exact: true }).last().click();
  const fill = async texts => {
    for (const [label, text] of Object.entries(texts)) await page.getByLabel(label, { exact: true }).first().fill(text);
  };
  const dialog = page.getByRole('dialog');

  await press('Profiles');
  await expect(dialog).toContainText('No profiles yet');
  await assertAccessible(page, 'profiles-empty');
  await press('New profile');
  await press('Add credential');
  await fill({ 'Name': 'work/eu', 'Display name': '<b>Work</b>', 'Label': 'shop', 'Domain': 'com', 'Username': 'ann', 'Password': 'marker-password' });
  await expect(page.getByLabel('Password', { exact: true })).toHaveAttribute('type', 'password');
  await press('Create profile');
  await expect(dialog.getByRole('alert')).toContainText('public suffix');
  await assertAccessible(page, 'profile-new');
  await fill({ Domain: '' });
  await press('Create profile');
  await expect(dialog.getByRole('listitem')).toContainText(/<b>Work<\/b> work\/eu.*1 credential/);
  const rows = Array.from({ length: 8 }, (_, at) => `https://site${at}.test,ann,secret`);
  await dialog.locator('[type=file]').setInputFiles({ name: 'passwords.csv', mimeType: 'text/csv', buffer: Buffer.from(['url,username,password', ...rows].join('\n')) });
  await expect(dialog.getByRole('listitem')).toContainText('9 credentials');
  await assertAccessible(page, 'profiles');

  await press('Edit work/eu');
  await fill({ Search: 'shop', Label: 'store' });
  await expect(page.getByLabel('Password', { exact: true })).toHaveValue('');
  await page.getByRole('switch').click();
  await assertAccessible(page, 'profile-edit');
  await page.getByRole('switch').click();
  await press('Save');
  await expect(dialog.getByRole('listitem')).toContainText('9 credentials');
  await press('Close');

  await page.getByRole('button', { name: 'New Session' }).first().click();
  await fill({ 'Start URL': site.url });
  await page.getByLabel('Profile', { exact: true }).selectOption('work/eu');
  await press('Create session');
  await expect(dialog).toBeHidden();
  const [{ id, profileName }] = (await home.rest('GET', '/sessions')).sessions;
  assert.equal(profileName, 'work/eu');
  const type = () => home.rest('POST', `/sessions/${id}/actions`, { tool: 'browser_fill_credential', args: { target: 'input', credential: 'store', field: 'password' } });
  assert.match((await type()).text, /needs approval/);
  const requests = page.getByRole('region', { name: 'Requests from agents' });
  await expect(requests).toContainText('on 127.0.0.1');
  await assertAccessible(page, 'approval');
  await press('Allow');
  await expect(requests).toBeHidden();
  await expect(async () => assert.ok((await type()).success)).toPass();
  await site.reported('marker-password');

  await press('Profiles');
  const remove = () => press('Delete work/eu').then(() => press('Delete profile'));
  await remove();
  await expect(dialog.getByRole('alert')).toContainText(`in use by ${id}`);
  await home.rest('DELETE', `/sessions/${id}`);
  await remove();
  await expect(dialog).toContainText('No profiles yet');
});
