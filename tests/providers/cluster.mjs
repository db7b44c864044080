// A real Kubernetes control plane on loopback, with RBAC on and deploy/kubernetes applied. Only the kubelet is a
// stand-in: it runs each worker pod as a local process, at a loopback address of its own.
import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import os from 'node:os';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { kill, launcher, Line, listening, REMOTE_CHROME } from './remote.mjs';

const root = `${import.meta.dirname}/../..`;
const programs = process.env.KUBERNETES_BIN ?? `${os.homedir()}/.cache/onebrowser-kubernetes/bin`;
const binary = process.env.ONEBROWSER ?? `${root}/target/debug/onebrowser`;
const NAMESPACE = '/api/v1/namespaces/onebrowser';
const WORKER_PORT = 9333;

async function freePort(server = net.createServer()) {
  const port = await listening(server);
  await once(server.close(), 'close');
  return port;
}

async function until(check) {
  for (const deadline = Date.now() + 120000; ; await sleep(200)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function controlPlane(owner) {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/cluster-`);
  const [children, admin] = [[], randomUUID()];
  owner.after(() => children.forEach(kill) ?? fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const write = (name, content) => fs.writeFileSync(`${folder}/${name}`, content) ?? `${folder}/${name}`;
  const start = (name, flags) => children.push(spawn(`${programs}/${name}`, Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`), { stdio: 'ignore', detached: true }));
  const [etcd, peer, server] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`, `https://127.0.0.1:${await freePort()}`];
  const signingKey = write('signing.key', generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const authority = `${folder}/apiserver.crt`;
  const configFor = (name, token) => write(name, JSON.stringify({
    apiVersion: 'v1', kind: 'Config', 'current-context': 'test',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': authority } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: 'onebrowser' } }],
  }));
  const kubeconfig = configFor('admin.json', admin);

  start('etcd', { 'data-dir': `${folder}/etcd`, 'listen-client-urls': etcd, 'advertise-client-urls': etcd, 'listen-peer-urls': peer, 'unsafe-no-fsync': true });
  start('kube-apiserver', {
    'etcd-servers': etcd, 'bind-address': '127.0.0.1', 'advertise-address': '127.0.0.1', 'secure-port': new URL(server).port, 'cert-dir': folder,
    'authorization-mode': 'RBAC', 'token-auth-file': write('tokens.csv', `${admin},admin,admin,system:masters\n`),
    'service-account-issuer': server, 'service-account-key-file': signingKey, 'service-account-signing-key-file': signingKey,
    'service-cluster-ip-range': '10.96.0.0/24', 'endpoint-reconciler-type': 'none',
    'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement', 'disable-admission-plugins': 'TaintNodesByCondition',
  });
  async function api(method, path, body) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const request = https.request(server + path, { method, ca: fs.readFileSync(authority), headers: { authorization: `Bearer ${admin}`, 'content-type': type } });
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    const reply = await json(response);
    if (response.statusCode >= 400) throw new Error(`${method} ${path}: ${reply.message}`);
    return reply;
  }
  const kubectl = (...args) => promisify(execFile)(`${programs}/kubectl`, [`--kubeconfig=${kubeconfig}`, `--cache-dir=${folder}/cache`, ...args]);
  await until(() => kubectl('get', '--raw', '/readyz'));
  const quiet = { kubeconfig, 'secure-port': 0, 'leader-elect': false };
  start('kube-scheduler', quiet);
  start('kube-controller-manager', { ...quiet, controllers: 'garbagecollector,deployment,replicaset' });
  return { api, kubectl, configFor };
}

/** `workers` has each running pod's process and address. `variables` go to the next ones. */
function kubelet(owner, api) {
  const [workers, seen, line, stopping] = [new Map(), new Set(), new Line(), new AbortController()];
  const node = { workers, line, variables: {} };
  const report = (name, status) => api('PATCH', `${NAMESPACE}/pods/${name}/status`, { status }).catch(() => {}); // it may be gone
  const scratch = fs.mkdtempSync(`${os.tmpdir()}/node-`);
  owner.after(() => stopping.abort() ?? workers.forEach(({ child }) => kill(child)) ?? fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

  async function run({ metadata: { name }, spec: { containers: [container] } }) {
    // The pod's address leads to the process through a line that tests can cut.
    const address = () => `127.${randomInt(1, 255)}.${randomInt(1, 255)}.${randomInt(1, 255)}`;
    const [podIP, host] = [address(), address()];
    const door = net.createServer({ noDelay: true }, socket => line.join(socket, WORKER_PORT, host)).listen(WORKER_PORT, podIP);
    const given = Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, valueFrom?.fieldRef.fieldPath === 'status.podIP' ? host : value]));
    const env = { PATH: process.env.PATH, ...given, HOME: scratch, TMPDIR: scratch, ONEBROWSER_CHROME: launcher, REMOTE_CHROME, ...node.variables };
    const child = spawn(binary, container.args, { env, stdio: ['ignore', 'ignore', 'pipe'], detached: true });
    const worker = { child, podIP };
    workers.set(name, worker);
    let message = '';
    child.stderr.on('data', chunk => (message += chunk));
    const statusOf = (state, ready) => [{ name: container.name, image: container.image, imageID: '', restartCount: 0, ready, state }];
    const ended = once(child, 'close');
    const { path } = container.readinessProbe.httpGet;
    const isReady = () => fetch(`http://${podIP}:${WORKER_PORT}${path}`, { signal: AbortSignal.timeout(1000) }).then(({ ok }) => ok, () => false);
    while (child.exitCode === null && child.signalCode === null && !await isReady()) await sleep(50);
    if (child.exitCode === null) await report(name, { phase: 'Running', podIP, conditions: [{ type: 'Ready', status: 'True' }], containerStatuses: statusOf({ running: {} }, true) });
    const exitCode = (await ended)[0] ?? 137;
    door.close();
    const terminated = { exitCode, reason: exitCode ? 'Error' : 'Completed', message };
    await report(name, { phase: exitCode ? 'Failed' : 'Succeeded', containerStatuses: statusOf({ terminated }, false) });
    workers.delete(name);
  }

  async function sync() {
    for (const pod of (await api('GET', `${NAMESPACE}/pods?fieldSelector=spec.nodeName=node`)).items) {
      const { name, deletionTimestamp } = pod.metadata;
      if (deletionTimestamp && workers.has(name)) workers.get(name).child.kill();
      else if (deletionTimestamp) await api('DELETE', `${NAMESPACE}/pods/${name}?gracePeriodSeconds=0`);
      else if (!seen.has(name) && seen.add(name) && !stopping.signal.aborted) run(pod);
    }
  }
  (async () => {
    while (!stopping.signal.aborted) await Promise.all([sync().catch(() => {}), sleep(100)]);
  })();
  return node;
}

/** `env` is what the Deployment gives the server, with its service account's token. */
export async function kubernetesProvider(owner) {
  const { api, kubectl, configFor } = await controlPlane(owner);
  const room = { cpu: '1000', memory: '1000Gi', 'ephemeral-storage': '10000Gi', pods: '500' };
  await api('POST', '/api/v1/nodes', { metadata: { name: 'node' }, status: { capacity: room, allocatable: room } });
  await kubectl('apply', '--warnings-as-errors', '--kustomize', `${root}/deploy/kubernetes`);
  const node = kubelet(owner, api);
  const pods = async component => (await api('GET', `${NAMESPACE}/pods?labelSelector=app.kubernetes.io/component=${component}`)).items;
  // It never runs, as its volume has no disk. The test's own server plays its part.
  const server = await until(async () => (await pods('server'))[0] ?? Promise.reject(new Error('the Deployment made no pod')));
  const valueOf = ({ value, valueFrom }) => value ?? server.metadata[valueFrom.fieldRef?.fieldPath.replace('metadata.', '')];
  const env = Object.fromEntries(server.spec.containers[0].env.map(one => [one.name, valueOf(one)]).filter(([, value]) => value));
  env.KUBECONFIG = configFor('server.json', (await kubectl('create', 'token', server.spec.serviceAccountName, '--duration=6h')).stdout.trim());
  env.ONEBROWSER_WARM_WORKERS = '0';
  const inNamespace = (method, path, body) => api(method, NAMESPACE + path, body);
  const held = async () => (await pods('worker')).length;
  return { api: inNamespace, kubectl, node, server, pods: () => pods('worker'), line: node.line, held, env };
}
