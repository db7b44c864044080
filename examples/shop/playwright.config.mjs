import { defineConfig } from '@playwright/test';

const baseURL = `http://127.0.0.1:${process.env.PORT ?? 4310}`;

export default defineConfig({
  testDir: 'tests',
  expect: { timeout: 2000 },
  use: { baseURL },
  webServer: { command: 'node server.mjs', url: baseURL },
});
