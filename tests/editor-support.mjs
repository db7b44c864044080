// What Microsoft's Playwright extension does, through its own protocol, with Playwright's real servers.
import { once } from 'node:events';
import WebSocket from 'ws';
import { Project, versions } from './project.mjs';
import { binary, eventually } from './support.mjs';

async function connect(child, query, onEvent) {
  const endpoint = await eventually(() => /Listening on (.*)/.exec(child.output.stdout)[1]);
  const socket = new WebSocket(endpoint + query);
  const waiting = new Map();
  socket.on('message', data => {
    const { id, method, params, error, result } = JSON.parse(data);
    if (!id) onEvent(method, params);
    else if (error) waiting.get(id).reject(new Error(JSON.stringify(error)));
    else waiting.get(id).resolve(result);
  });
  await once(socket, 'open');
  const send = (method, params = {}) => new Promise((resolve, reject) => {
    waiting.set(waiting.size + 1, { resolve, reject });
    socket.send(JSON.stringify({ id: waiting.size, guid: 'DebugController', method, params, metadata: { timeout: 0 } }));
  });
  return { endpoint, send };
}

export class Editor extends Project {
  picked = [];
  /** The lines that a recording has written so far. */
  recorded = [];
  pageCounts = [];
  #backend;
  #testServer;

  /** `env` is the editor's. Without a display, its browsers are headless. */
  constructor(home, { env, ...options } = {}) {
    super(home, options);
    this.env = env ?? { PW_DEBUG_CONTROLLER_HEADLESS: '1' };
  }

  spawn(args, env) {
    return this.start([binary, 'run', '--ide', '--', 'node', `${versions[this.version]}/cli.js`, ...args], { env: { ...this.env, ...env } });
  }

  async #startBackend() {
    this.process = this.spawn(['run-server', '--path=/secret', '--host', '127.0.0.1'], { PW_CODEGEN_NO_INSPECTOR: '1', PW_EXTENSION_MODE: '1' });
    const backend = await connect(this.process, '?debug-controller', (method, params) => {
      if (method === 'inspectRequested') this.picked.push(params.locator);
      if (method === 'sourceChanged') this.recorded = (params.actions ?? []).map(action => action.trim()).filter(Boolean);
      if (method === 'stateChanged') this.pageCounts.push(params.pageCount);
    });
    await backend.send('initialize', { codegenId: 'playwright-test', sdkLanguage: 'javascript' });
    await backend.send('setReportStateChanged', { enabled: true });
    return backend;
  }

  /** Like the extension, it first switches a running backend's recorder off, and does not wait for that. */
  async backend() {
    if (this.#backend) (await this.#backend).send('setRecorderMode', { mode: 'none' }).catch(() => {});
    return (this.#backend ??= this.#startBackend());
  }

  #setMode = async mode => (await this.backend()).send('setRecorderMode', { mode, testIdAttributeName: 'data-testid' });
  pickLocator = () => this.#setMode('inspecting');
  recordAtCursor = () => this.#setMode('recording');
  stopRecorder = () => this.#setMode('none');

  async close() {
    (await this.#backend).send('kill');
    this.#backend = undefined;
    await this.process.ended;
  }

  /** Resolves with the run's status. */
  async runTests({ showBrowser, grep, headed } = {}) {
    this.#testServer ??= connect(this.spawn(['test-server', '--host', '127.0.0.1']), '', () => {})
      .then(async server => (await server.send('initialize', { closeOnDisconnect: true }), server));
    const shown = showBrowser && { reuseContext: true, workers: 1, connectWsEndpoint: (await this.backend()).endpoint };
    return (await (await this.#testServer).send('runTests', { locations: ['a.spec.js'], grep, headed, ...shown })).status;
  }
}
