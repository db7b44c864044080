import assert from 'node:assert/strict';
import { beforeEach, mock, test } from 'node:test';
import { BATCH_MS, TEST_HELD_BACK_MS } from '../src/store/connection.ts';
import { action, failed, ids, runningTest, session, settle, stopped, storeWith } from './support.mjs';

beforeEach(() => {
  mock.timers.reset();
  mock.timers.enable({ apis: ['setTimeout'] });
});

test('a burst of actions costs one render', async () => {
  const { now, renders } = storeWith();
  now().select('a');
  await settle();
  renders.count = 0;
  for (let id = 0; id < 500; id++) now().actionPushed(action(id));
  mock.timers.tick(BATCH_MS);
  assert.deepEqual([now().actions.length, renders.count], [500, 1]);
});

test('a flood of short tests renders nothing', () => {
  const { now, renders } = storeWith();
  for (let id = 0; id < 200; id++) {
    const passing = runningTest(id);
    now().sessionPushed(passing);
    mock.timers.tick(TEST_HELD_BACK_MS / 2);
    now().sessionPushed(stopped(passing));
    mock.timers.tick(BATCH_MS);
    now().removalPushed(id);
  }
  mock.timers.tick(TEST_HELD_BACK_MS);
  assert.equal(renders.count, 0);
});

test('a failed test is listed at once, and a slow one soon', () => {
  const { now } = storeWith();
  const [slow, failing] = [runningTest('slow'), runningTest('failing')];
  [slow, failing, failed(failing), { ...slow, actionCount: 7 }].forEach(now().sessionPushed);
  mock.timers.tick(BATCH_MS);
  assert.deepEqual(ids(now().sessions), ['failing']);
  mock.timers.tick(TEST_HELD_BACK_MS);
  mock.timers.tick(BATCH_MS);
  assert.deepEqual([now().sessions.get('slow').actionCount, now().sessions.get('failing').phase], [7, 'kept']);
});

test('after a reconnect all is fetched again, and stale events are dropped', async () => {
  const { now, backend } = storeWith();
  now().select('a');
  now().sessionPushed(runningTest('ended unheard'));
  now().sessionPushed(session('removed unheard'));
  now().disconnected();
  assert.equal(now().connection, 'lost');
  backend.sessions = async () => [session('a')];
  backend.actions = async () => ({ actions: [action('missed')], total: 1 });
  now().connected();
  await settle();
  mock.timers.tick(TEST_HELD_BACK_MS);
  mock.timers.tick(BATCH_MS);
  assert.deepEqual([now().connection, ids(now().sessions), ids(now().actions)], ['open', ['a'], ['missed']]);
});
