import assert from 'node:assert/strict';
import { test } from 'node:test';
import { refusing, storeWith } from './support.mjs';

test('a sign-in code becomes a stored key', async () => {
  const { now, keys } = storeWith({ key: null, signIn: async code => `key for ${code}` });
  const signingIn = now().signIn('code');
  assert.equal(now().access, 'signingIn');
  await signingIn;
  assert.deepEqual([now().access, keys.stored], ['signedIn', 'key for code']);
});

test('a spent link is an error only to someone who is signed out', async () => {
  for (const [key, outcome] of [[null, ['signedOut', 'Spent']], ['key', ['signedIn', undefined]]]) {
    const { now } = storeWith({ key, signIn: refusing('Spent') });
    await now().signIn('code');
    assert.deepEqual([now().access, now().signInError], outcome);
  }
});

test('signing out drops the key, even with the server away', async () => {
  const { now, keys } = storeWith({ signOut: refusing('Away') });
  await now().signOut();
  assert.deepEqual([now().access, keys.stored], ['signedOut', null]);
});

test('changing one part of the layout keeps the rest', () => {
  const { now } = storeWith();
  now().arrange({ theme: 'dark' });
  now().arrange({ showsSessions: false });
  assert.deepEqual(now().layout, { theme: 'dark', showsSessions: false, showsPanel: true, panelTab: 'log' });
});
