import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupSessions } from '../src/store/sessions.ts';
import { changes, failed, held, ids, refusing, runningTest, session, settle, stopped, storeWith } from './support.mjs';

test('sessions are grouped, newest first', () => {
  const paused = { ...runningTest('paused'), phase: 'paused' };
  const groups = groupSessions(changes(session('old'), runningTest('t'), failed(runningTest('f')), stopped(session('s')), session('new'), paused));
  assert.deepEqual(Object.values(groups).map(ids), [['new', 'old', 'paused'], ['f'], ['s'], ['t']]);
});

test('what is pushed during a fetch outlives its reply', async () => {
  const { now, backend } = storeWith({ sessions: held() });
  const [ending, leaving] = [session('ending'), session('leaving')];
  const loading = now().loadSessions();
  now().applySessions(changes(stopped(ending), session('new')).set('leaving', null));
  backend.sessions.replies[0].resolve([ending, leaving]);
  await loading;
  assert.deepEqual(ids(now().sessions), ['ending', 'new']);
  assert.equal(now().sessions.get('ending').status, 'stopped');
});

test('of two fetches the later counts, whichever answers first', async () => {
  const { now, backend } = storeWith({ sessions: held() });
  const loading = [now().loadSessions(), now().loadSessions()];
  backend.sessions.replies[1].resolve([session('fresh')]);
  backend.sessions.replies[0].resolve([session('stale')]);
  await Promise.all(loading);
  assert.deepEqual(ids(now().sessions), ['fresh']);
});

test('a failed fetch keeps the list and says why', async () => {
  const { now } = storeWith({ sessions: refusing('Away') });
  now().applySessions(changes(session('a')));
  await now().loadSessions();
  assert.deepEqual([ids(now().sessions), now().sessionsLoad], [['a'], { status: 'failed', error: 'Away' }]);
});

test('a late reply does not bring a stopped session back', async () => {
  const { now } = storeWith({ extend: async id => session(id) });
  now().applySessions(changes(stopped(session('a'))));
  await now().extendSession('a');
  assert.equal(now().sessions.get('a').status, 'stopped');
});

test('the first open session is selected, and no later one takes its place', () => {
  const { now } = storeWith();
  now().applySessions(changes(stopped(session('s')), runningTest('t'), session('unsure', { status: 'starting' })));
  assert.equal(now().selectedId, undefined);
  now().applySessions(changes(session('a')));
  now().applySessions(changes(session('b')));
  assert.equal(now().selectedId, 'a');
});

test('a new session is selected, and deleting it moves on', async () => {
  const { now } = storeWith({ create: async () => session('new'), stop: async () => {} });
  now().applySessions(changes(session('a')));
  await now().createSession({});
  assert.equal(now().selectedId, 'new');
  await now().deleteSession('new');
  assert.deepEqual([ids(now().sessions), now().selectedId], [['a'], 'a']);
});

test('the same moment can be sought twice, and is forgotten with its session', () => {
  const { now } = storeWith();
  now().seek('noon');
  const first = now().seekTo;
  now().seek('noon');
  assert.notEqual(now().seekTo, first);
  now().select('b');
  assert.equal(now().seekTo, undefined);
});

test('the downloads are those of the selected session', async () => {
  const { now, backend } = storeWith({ downloads: held() });
  now().select('a');
  now().select('b');
  backend.downloads.replies[1].resolve([{ filename: 'b.csv' }]);
  backend.downloads.replies[0].resolve([{ filename: 'a.csv' }]);
  await settle();
  assert.deepEqual(now().downloads, [{ filename: 'b.csv' }]);
});
