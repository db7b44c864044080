// Worker pods, against a real control plane. `make test-kubernetes` runs this.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, test } from 'node:test';
import WebSocket from 'ws';
import { eventually, Home, readOr } from '../support.mjs';
import { kubernetesProvider } from './cluster.mjs';
import { sharedSuite } from './suite.mjs';

const cluster = await kubernetesProvider({ after });
const { api, kubectl, node } = cluster;
const podsAre = count => eventually(async () => {
  const pods = await cluster.pods();
  assert.equal(pods.length, count);
  return pods;
}, 60000);

async function server(context, env) {
  const home = new Home({ ...cluster.env, ...env });
  context.after(() => home.cli(['stop']).then(() => podsAre(0)).finally(() => home.close()));
  const child = await home.serve();
  const refusal = async () => (await home.rest('POST', '/sessions', {})).error.message;
  const errorOf = ({ id }) => eventually(async () => (await home.rest('GET', `/sessions/${id}`)).session.error ?? assert.fail('no error yet'));
  return { home, child, refusal, errorOf };
}

sharedSuite('kubernetes', () => cluster);

test('the server may do only what it needs', async () => {
  const may = (...words) => kubectl('auth', 'can-i', '--as=system:serviceaccount:onebrowser:onebrowser', ...words).then(() => true, () => false);
  assert.ok(await may('create', 'pods'));
  for (const words of ['get secrets', 'list pods', 'patch pods', 'create pods --subresource=exec', 'update podtemplates', 'create pods --namespace=default']) {
    assert.ok(!await may(...words.split(' ')), words);
  }
});

test('a worker has an owner and a deadline, takes only its key, and has no debugging port', async context => {
  const { home } = await server(context);
  await Promise.all([home.session(), home.session()]);
  const [{ metadata, spec, status }, other] = await podsAre(2);
  assert.deepEqual(metadata.ownerReferences.map(({ kind, uid }) => [kind, uid]), [['Pod', cluster.server.metadata.uid]]);
  assert.deepEqual([spec.activeDeadlineSeconds, spec.restartPolicy, spec.automountServiceAccountToken], [43200, 'Never', false]);
  const hashOf = ({ containers }) => containers[0].env.find(({ name }) => name.endsWith('KEY_HASH')).value;
  assert.notEqual(hashOf(spec), hashOf(other.spec));
  for (const key of ['', hashOf(spec), home.server.token]) {
    const [error] = await once(new WebSocket(`ws://${status.podIP}:9333/cdp`, { headers: { authorization: `Bearer ${key}` } }), 'error');
    assert.match(error.message, /401/);
  }
  assert.equal((await fetch(`http://${status.podIP}:9333/json/version`)).status, 404);
  const { pid } = node.workers.get(metadata.name).child;
  const commands = fs.readdirSync('/proc').filter(id => readOr(`/proc/${id}/status`).includes(`PPid:\t${pid}\n`)).map(id => readOr(`/proc/${id}/cmdline`)).join();
  assert.match(commands, /--remote-debugging-pipe/);
  assert.doesNotMatch(commands, /--remote-debugging-port/);
});

test('a few are kept warm, a session takes one, and idle ones are removed', async context => {
  const { home } = await server(context, { ONEBROWSER_WARM_WORKERS: '2', ONEBROWSER_WARM_FOR: '12' });
  const warm = (await podsAre(2)).map(({ metadata }) => metadata.name);
  const session = await home.session();
  await podsAre(3);
  const [{ metadata }] = await podsAre(1);
  assert.ok(warm.includes(metadata.name));
  assert.ok((await session.act('snapshot')).success);
});

test('a pod that is evicted, deleted or fails says so', async context => {
  const { home, errorOf } = await server(context);
  const endings = [
    [name => api('POST', `/pods/${name}/eviction`, { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } }), /^The worker pod \S+ (was evicted: EvictionByEvictionAPI|is gone)/],
    [name => api('DELETE', `/pods/${name}`), /^The worker pod \S+ (was deleted|is gone)/],
    [name => node.workers.get(name).child.kill('SIGKILL'), /^The worker pod \S+ failed with exit code 137/],
  ];
  for (const [end, words] of endings) {
    const session = await home.session();
    await end((await podsAre(1))[0].metadata.name);
    assert.match(await errorOf(session), words);
    await podsAre(0);
  }
});

test('a pod that cannot be placed, cannot start or may not be made says why, and is not left', async context => {
  const { refusal } = await server(context, { ONEBROWSER_START_TIMEOUT: '4' });
  await kubectl('cordon', 'node');
  assert.match(await refusal().finally(() => kubectl('uncordon', 'node')), /is still pending after 4 s: Unschedulable: 0\/1 nodes are available/);
  node.variables = { ONEBROWSER_CHROME: '/bin/false' };
  assert.match(await refusal().finally(() => (node.variables = {})), /failed with exit code 1: .*did not start as a browser/);
  assert.match(await (await server(context, { ONEBROWSER_WORKER_TEMPLATE: 'other' })).refusal(), /Kubernetes refused to read the workers' template: .*forbidden/);
});

test('after a crash, the next server removes the pods; if there is none, the cluster does', async context => {
  const { home, child } = await server(context);
  await home.session();
  child.kill('SIGKILL');
  await once(child, 'exit');
  const next = await home.serve();
  await podsAre(0);
  await home.session();
  next.kill('SIGKILL');
  await podsAre(1);
  await api('DELETE', `/pods/${cluster.server.metadata.name}`);
  await podsAre(0);
});
