// A server with a scripted model, and chats with it over HTTP.
import assert from 'node:assert/strict';
import { eventsOf, serveModel } from '../bench/models.mjs';
import { eventually, Home } from './support.mjs';

export const never = new Promise(() => {});
export const call = (tool, args) => ({ calls: [[`browser_${tool}`, args]] });

/** The ref on the latest line that holds `words`, of those that the model was sent. */
export const refIn = (request, words) =>
  /\[ref=(e\d+)\]/.exec(request.results.join('\n').split('\n').findLast(line => line.includes(words) && line.includes('[ref=')))[1];

/** A turn's events as they come. */
export class Turn {
  events = [];

  constructor(response) {
    assert.equal(response.status, 200);
    assert.equal(response.headers.get('content-type'), 'text/event-stream');
    this.ended = (async () => {
      for await (const event of eventsOf(response)) this.events.push(event);
      assert.deepEqual(this.names.filter(name => name === 'done'), [this.names.at(-1)]);
      return this;
    })();
    this.ended.catch(() => {}); // some tests hang up, or kill the server
  }

  get names() {
    return this.events.map(({ event }) => event);
  }

  all = name => this.events.filter(({ event }) => event === name).map(({ data }) => data);
  shows = name => eventually(() => this.all(name)[0] ?? assert.fail(`no ${name} in ${this.names}`));

  get text() {
    return this.all('message').map(({ content }) => content).join('');
  }

  get threadId() {
    return this.all('done')[0].threadId;
  }

  /** The error that came last before `done`, or else nothing. */
  get error() {
    return this.names.at(-2) === 'error' ? this.events.at(-2).data.message : '';
  }
}

export class Chat {
  constructor(home, model, session) {
    Object.assign(this, { home, model, session, route: `/sessions/${session.id}/chat` });
  }

  async begin(message, script = [], more = {}, init = {}) {
    if (this.model) Object.assign(this.model, { script, requests: [] });
    const body = JSON.stringify({ message, threadId: this.threadId, ...more });
    return new Turn(await this.home.api(`/api/browser-automation${this.route}`, { method: 'POST', body, ...init }));
  }

  /** A whole turn, in the same thread as the last one. */
  async say(...all) {
    const turn = await (await this.begin(...all)).ended;
    this.threadId = turn.threadId;
    assert.deepEqual(this.model?.faults.splice(0) ?? [], []);
    return turn;
  }

  /** The model's server accepts the thread as it now is. Gives the request. */
  async goesOn() {
    const turn = await this.say('Go on', [{ text: 'Gone on.' }]);
    assert.deepEqual([turn.text, turn.error], ['Gone on.', '']);
    return this.model.requests[0];
  }

  follow = async () => new Turn(await this.home.api(`/api/browser-automation${this.route}`));
}

/** `owner` has the `after` that ends it. */
export async function chatServer(owner, format, env) {
  const model = await serveModel(format);
  const home = new Home({ ...model.env, ...env });
  owner.after(() => Promise.all([home.close(), model.close()]));
  const server = await home.serve(['--port', '0']);
  return { home, model, server, chat: async body => new Chat(home, model, await home.session(body)) };
}
