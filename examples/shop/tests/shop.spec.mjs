import { expect, test } from '@playwright/test';

test.beforeEach(({ page }) => page.goto('/'));

test('signs in', async ({ page }) => {
  await page.getByLabel('Username').fill('demo');
  await page.getByLabel('Password').fill('tea-for-two');
  await page.getByRole('button', { name: 'Sign in' }).click();
  await expect(page.getByText('Signed in as demo')).toBeVisible();
});

test('finds a product', async ({ page }) => {
  await page.getByLabel('Search').fill('tea');
  await expect(page.getByRole('button', { name: 'Add' })).toHaveText(['Add Teapot']);
});

// This one fails on purpose.
test('a coupon takes 10% off', async ({ page }) => {
  await page.getByRole('button', { name: 'Add Kettle' }).click();
  await page.getByLabel('Coupon').fill('TEA10');
  await page.getByRole('button', { name: 'Apply' }).click();
  await expect(page.getByRole('status')).toHaveText('Total: €36.00');
});
