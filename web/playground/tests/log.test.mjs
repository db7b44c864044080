import assert from 'node:assert/strict';
import { test } from 'node:test';
import { filterActions, MOST_ACTIONS, PAGE_SIZE } from '../src/store/log.ts';
import { action, held, ids, settle, storeWith } from './support.mjs';

const many = count => Array.from({ length: count }, (_, index) => action(index));

async function logOf(calls) {
  const store = storeWith(calls);
  store.now().select('a');
  await settle();
  return store;
}

test('an entry keeps its place when it ends, and never runs again', async () => {
  const { now } = await logOf();
  const running = action('slow', { status: 'running' });
  now().applyActions([running, action('quick')]);
  now().applyActions([action('slow', { status: 'error' }), running]);
  assert.deepEqual(now().actions.map(({ id, status }) => [id, status]), [['slow', 'error'], ['quick', 'success']]);
});

test('what is pushed during a fetch is merged with its reply', async () => {
  const { now, backend } = await logOf({ actions: held() });
  now().applyActions([action(2), action(3)]);
  backend.actions.replies[0].resolve({ actions: [action(1), action(2, { status: 'running' })], total: 2 });
  await settle();
  assert.deepEqual(now().actions, [action(1), action(2), action(3)]);
});

test('a long log arrives whole, even as the server drops its oldest', async () => {
  const all = many(PAGE_SIZE * 3);
  let dropped = 0;
  const { now } = await logOf({
    actions: async (_, offset, limit) => ({ actions: all.slice(++dropped).slice(offset, offset + limit), total: all.length - dropped }),
  });
  assert.deepEqual(now().actions, all.slice(dropped));
});

test('nothing of another session gets in', async () => {
  const { now, backend } = await logOf({ actions: held() });
  now().filterLog({ type: 'click' });
  now().select('b');
  now().applyActions([action('pushed')]);
  backend.actions.replies[0].resolve({ actions: [action('fetched')], total: 1 });
  await settle();
  assert.deepEqual([now().actions, now().logLoad.status, now().logFilter.type], [[], 'loading', '']);
});

test('the log is bounded', async () => {
  const { now } = await logOf();
  now().applyActions(many(MOST_ACTIONS + 5));
  assert.deepEqual([now().actions.length, now().actions[0].id], [MOST_ACTIONS, 5]);
});

test('filters by type and by actor combine', async () => {
  const { now } = await logOf();
  now().applyActions([action(1), action(2, { type: 'type' }), action(3, { actor: 'person' })]);
  now().filterLog({ type: 'click' });
  assert.deepEqual(ids(filterActions(now().actions, now().logFilter)), [1, 3]);
  now().filterLog({ actor: 'person' });
  assert.deepEqual(ids(filterActions(now().actions, now().logFilter)), [3]);
});

test('entries expand and collapse one by one', async () => {
  const { now } = await logOf();
  ['x', 'y', 'x'].forEach(now().toggleAction);
  assert.deepEqual([...now().expandedActions], ['y']);
});
