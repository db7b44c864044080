// The sessions API: opening, acting, time limits, files, history and sign-in.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { button, eventually, Home, isRunning, root, siteFor } from './support.mjs';

async function served(context, flags, env) {
  const home = Home.for(context, env);
  await home.serve(flags);
  return home;
}

const sessionOf = async (home, id) => (await home.rest('GET', `/sessions/${id}`)).session;

async function refused(status, pattern, answer) {
  const { status: got, success, error } = await answer;
  assert.deepEqual([got, success, Object.keys(error)], [status, false, ['code', 'message']], error?.message);
  assert.match(error.message, pattern);
}

test('opens a session, runs tools in it, logs them and stops it', async context => {
  const [home, site] = [await served(context), await siteFor(context, `<li>a<li>b</li>${button('Go')}<input type=password>`)];
  const { id, act, ...session } = await home.session({ initialUrl: site.url });
  assert.match(id, /^sess_[0-9a-f-]{36}$/);
  assert.deepEqual([session.status, session.currentUrl, session.actionCount, session.recording], ['running', `${site.url}/`, 1, true]);
  assert.equal(new Set([session.cdpUrl, session.liveViewUrl, session.viewOnlyUrl].map(url => url.split('/').at(-1))).size, 3);
  assert.ok(!JSON.stringify(session).includes(home.server.token));

  assert.equal((await act('click', { target: 'text=Go' })).success, true);
  await site.reported('Go');
  assert.deepEqual((await act('extract', { selector: 'li', multiple: true })).data, ['a', 'b']);
  const { base64, mimeType } = (await act('screenshot')).data;
  assert.deepEqual([mimeType, Buffer.from(base64, 'base64').toString('latin1', 1, 4)], ['image/png', 'PNG']);
  await act('type', { target: 'input', text: 'hunter2-secret' });
  const failed = await act('click', { target: 'e999' });
  assert.deepEqual([failed.status, failed.success, failed.error.code], [200, false, 'action_failed']);

  assert.equal((await home.rest('DELETE', `/sessions/${id}`)).success, true);
  const { actions, total } = await home.rest('GET', `/sessions/${id}/actions`);
  assert.deepEqual(actions.map(({ type, status }) => `${type} ${status}`),
    ['navigate success', 'click success', 'extract success', 'screenshot success', 'type success', 'click error']);
  assert.equal(total, 6);
  assert.deepEqual((await home.rest('GET', `/sessions/${id}/actions?type=click&offset=1&limit=1`)).actions, [actions[5]]);
  const stopped = await sessionOf(home, id);
  assert.deepEqual([stopped.status, stopped.currentUrl, stopped.actionCount], ['stopped', `${site.url}/`, 6]);
  await refused(409, /has stopped/, act('snapshot'));
  assert.doesNotMatch(fs.readFileSync(`${home.state}/onebrowser.db-wal`, 'latin1'), /hunter2/);
});

test('an action is in the log while it runs, and a caller that hangs up cancels it', async context => {
  const home = await served(context);
  const { id, act } = await home.session();
  const hangUp = new AbortController();
  const body = JSON.stringify({ tool: 'browser_wait', args: { type: 'time', value: 200000 } });
  home.api(`/api/browser-automation/sessions/${id}/actions`, { method: 'POST', body, signal: hangUp.signal }).catch(() => {});
  const status = async () => (await home.rest('GET', `/sessions/${id}/actions`)).actions[0].status;
  await eventually(async () => assert.equal(await status(), 'running'));
  hangUp.abort();
  assert.equal((await act('snapshot')).success, true);
  assert.equal(await status(), 'error');
});

test('a session’s caller reaches no other session and no file of the server', async context => {
  const home = await served(context);
  const [mine, other] = [await home.session(), await home.session()];
  assert.doesNotMatch((await mine.act('list')).text, new RegExp(other.id));
  for (const [tool, args] of [
    ['switch', { browser: other.id }], ['switch', { browser: 'new' }], ['tabs', { action: 'new', isolatedContext: 'a' }],
    ['navigate', { url: `file://${home.state}/server.json` }], ['navigate', { url: 'file:///etc/passwd' }],
  ]) assert.equal((await mine.act(tool, args)).success, false, JSON.stringify(args));
  const { text } = await mine.act('file_upload', { paths: [import.meta.filename] });
  assert.match(text, /only this session's own files/);
  assert.ok(!text.includes('--allow-path') && !text.includes(home.state), text);
});

test('an action whose session stops under it is a conflict, and says why', async context => {
  const home = await served(context);
  const { id, act } = await home.session();
  const waiting = [1, 2].map(() => act('wait', { type: 'time', value: 200000 }));
  await eventually(async () => assert.equal((await sessionOf(home, id)).actionCount, 1));
  await home.rest('DELETE', `/sessions/${id}`);
  for (const answer of waiting) await refused(409, /has stopped\. It was closed/, answer);
});

test('a saved screenshot or PDF comes with the reply', async context => {
  const { act } = await (await served(context)).session();
  const saved = { 'image/png': ['screenshot', { filename: 'a.png' }], 'image/jpeg': ['take_screenshot', { filename: 'a.jpg' }], 'application/pdf': ['pdf_save', {}] };
  for (const [mimeType, call] of Object.entries(saved)) {
    const { data } = await act(...call);
    assert.deepEqual([data.mimeType, data.base64], [mimeType, fs.readFileSync(data.path, 'base64')]);
  }
});

test('a key is logged, unless it goes into a password field', async context => {
  const home = await served(context);
  const { id, act } = await home.session({ initialUrl: 'data:text/html,<input type=password>' });
  for (const key of ['j', 'Tab', 'k']) await act('press_key', { key });
  const { actions } = await home.rest('GET', `/sessions/${id}/actions?type=press_key`);
  assert.deepEqual(actions.map(({ target, details }) => target + details.key), ['jj', 'TabTab', '•'.repeat(12)]);
});

test('bad requests get their status, name the field and leave nothing behind', async context => {
  const home = await served(context, ['--max-sessions', '2']);
  for (const [body, field] of [
    [{ initialUrl: 5 }, /initialUrl/], [{ initialUrl: 'javascript:1' }, /initialUrl/], [{ initialUrl: 'file:///etc/passwd' }, /initialUrl/],
    [{ initialURL: 'a' }, /initialURL/], [{ provider: 'moon' }, /provider/], [{ config: { recording: 'yes' } }, /config\.recording/],
    [{ config: { timeout: { maxDuration: 0 } } }, /maxDuration/], [{ config: { timeout: { idleTimeout: 1e300 } } }, /idleTimeout/], [[], /JSON object/],
  ]) await refused(400, field, home.rest('POST', '/sessions', body));
  await refused(413, /2 MB/, home.rest('POST', '/sessions', { initialUrl: 'x'.repeat(30e6) }));
  await refused(400, /status/, home.rest('GET', '/sessions?status=asleep'));
  await refused(400, /UTF-8/, home.rest('GET', '/sessions/%ff'));
  for (const [method, route] of [['GET', ''], ['DELETE', ''], ['GET', '/actions'], ['GET', '/downloads'], ['POST', '/extend']]) {
    await refused(404, /no such session/, home.rest(method, `/sessions/sess_x${route}`));
  }
  assert.equal((await home.rest('GET', '/sessions')).count, 0);

  const answers = await Promise.all([1, 2, 3, 4].map(() => home.rest('POST', '/sessions')));
  assert.deepEqual(answers.map(answer => answer.status).sort(), [200, 200, 429, 429]);
  const { id } = answers.find(answer => answer.success).session;
  await refused(400, /`tool`/, home.rest('POST', `/sessions/${id}/actions`, { tool: 'browser_fly' }));
  await refused(400, /`url`/, home.rest('POST', `/sessions/${id}/actions`, { tool: 'browser_navigate', args: { url: 1 } }));
  await home.rest('DELETE', `/sessions/${id}`);
  assert.equal((await home.rest('POST', '/sessions')).status, 200);
});

test('time limits end a session and say why, and a running action is not idleness', async context => {
  const home = await served(context);
  const limited = timeout => home.session({ config: { timeout } });
  const agent = await home.agent();
  await agent.open('data:,agent');
  const [idle, long, extended, busy] = await Promise.all([{ idleTimeout: 0.02 }, { maxDuration: 0.05 }, { maxDuration: 0.1 }, { idleTimeout: 0.1 }].map(limited));
  const { expiry } = (await home.rest('POST', `/sessions/${extended.id}/extend`, { minutes: 1 })).session;
  assert.deepEqual([expiry.cause, Date.parse(expiry.at) - Date.parse(extended.createdAt)], ['maxDuration', 66000]);
  assert.equal((await busy.act('wait', { type: 'time', value: 7000 })).success, true);
  assert.match((await sessionOf(home, idle.id)).stopReason, /idle for 1 s \(idleTimeout\)/);
  assert.match((await sessionOf(home, long.id)).stopReason, /\(maxDuration\) of 3 s/);
  const open = await (await home.api('/json/list')).json();
  assert.deepEqual(open.map(({ id }) => id).slice(1).sort(), [extended.id, busy.id].sort());
  assert.equal(open[0].expiry, undefined);
});

test('files go in and out over HTTP, and a download is never a page', async context => {
  const file = (_, response) => response.setHeader('content-disposition', `attachment; filename*=UTF-8''m%C3%A4rz%20%231.html`).end('<script>1</script>');
  const page = `<a href=/file>Get</a><input type=file onchange="files[0].text().then(text => report(files[0].name + ':' + text))">`;
  const [home, site] = [await served(context), await siteFor(context, { '/': page, '/file': file })];
  const { id, act } = await home.session({ initialUrl: site.url });
  const put = async (name, body) => (await home.api(`/api/browser-automation/sessions/${id}/uploads/${name}`, { method: 'PUT', body })).json();
  await put('notes.txt', 'old');
  await act('file_upload', { target: 'input', paths: [(await put('notes.txt', 'new')).path] });
  await site.reported('notes.txt:new');
  assert.match((await put('..%2F..%2Fserver.json', 'x')).path, new RegExp(`/files/${id}/[^/]+/[^/]+$`));
  assert.equal((await put('big', Buffer.alloc(101 << 20))).error.code, 'payload_too_large');

  const { data } = await act('download', { target: 'a' });
  await home.rest('DELETE', `/sessions/${id}`);
  const { downloads } = await home.rest('GET', `/sessions/${id}/downloads`);
  assert.deepEqual(downloads.map(({ filename, size, url }) => [filename, size, url]), [['märz #1.html', 18, data.url]]);
  const response = await home.api(new URL(data.url).pathname);
  assert.deepEqual([response.headers.get('content-type'), await response.text()], ['application/octet-stream', '<script>1</script>']);
  assert.match(response.headers.get('content-disposition'), /^attachment/);
  assert.equal((await fetch(data.url)).status, 401);
  await refused(404, /no such download/, home.rest('GET', `/sessions/${id}/downloads/..%2F..%2Fserver.json`));

  await home.rest('DELETE', `/sessions/${id}?purge=true`);
  await refused(404, /no such session/, home.rest('GET', `/sessions/${id}`));
  assert.ok(!fs.existsSync(data.path));
});

test('stopped sessions outlast a restart, and after a crash none claims to run', async context => {
  const home = await served(context);
  const [stopped, running] = [await home.session({ initialUrl: 'data:,one' }), await home.session({ initialUrl: 'data:,two' })];
  await (await home.agent(['--isolated'])).open('data:,private-marker');
  await home.rest('DELETE', `/sessions/${stopped.id}`);
  running.act('wait', { type: 'time', value: 200000 }).catch(() => {});
  await eventually(async () => assert.equal((await home.rest('GET', `/sessions/${running.id}/actions`)).total, 2));
  const { pid } = home.server;
  process.kill(pid, 'SIGKILL');
  await eventually(() => assert.ok(!isRunning(pid)));
  assert.doesNotMatch(fs.readFileSync(`${home.state}/onebrowser.db-wal`, 'latin1'), /private-marker/);

  await home.serve();
  const { sessions } = await home.rest('GET', '/sessions');
  assert.deepEqual(sessions.map(({ id, status, currentUrl, actionCount }) => [id, status, currentUrl, actionCount]),
    [[stopped.id, 'stopped', 'data:,one', 1], [running.id, 'error', 'data:,two', 2]]);
  assert.match(sessions[1].error, /killed or crashed/);
  assert.deepEqual((await home.rest('GET', `/sessions/${running.id}/actions`)).actions.map(action => action.status), ['success', 'error']);
});

test('a session whose browser dies says so', async context => {
  const home = await served(context);
  const { id } = await home.session({ initialUrl: 'data:,a' });
  process.kill(home.browsers()[0], 'SIGKILL');
  await eventually(async () => assert.match((await sessionOf(home, id)).error, /browser crashed or was killed/));
  assert.equal((await home.session()).status, 'running');
});

test('stopped sessions are pruned by size, oldest first, and by age', async context => {
  const home = await served(context, ['--history-mb', '3']);
  const ids = [];
  for (let i = 0; i < 2; i++) {
    ids.push((await home.session({ config: { recording: false } })).id);
    await home.api(`/api/browser-automation/sessions/${ids[i]}/uploads/a`, { method: 'PUT', body: Buffer.alloc(2e6) });
    await home.rest('DELETE', `/sessions/${ids[i]}`);
  }
  const kept = async () => [(await home.rest('GET', '/sessions')).sessions.map(({ id }) => id), fs.readdirSync(`${home.state}/files`)];
  await eventually(async () => assert.deepEqual(await kept(), [[ids[1]], [ids[1]]]));
  await home.cli(['stop']);
  await home.serve(['--history-days', '0.00001']);
  await eventually(async () => assert.deepEqual(await kept(), [[], []]));
});

test('a sign-in link works once, and its key outlasts a restart but gets no cdpUrl', async context => {
  const home = Home.for(context);
  const code = /^http:\S+#signin=(\S+)$/m.exec((await home.cli([])).stdout)[1];
  const signIn = () => fetch(`${home.server.url}/api/browser-automation/sign-in`, { method: 'POST', body: JSON.stringify({ code }) });
  const first = await signIn();
  assert.deepEqual([first.headers.get('set-cookie'), (await signIn()).status], [null, 401]);
  const headers = { authorization: `Bearer ${(await first.json()).key}` };
  await home.cli(['stop']);
  await home.serve();
  const { cdpUrl } = await home.session();
  for (const route of ['/json/list', '/api/browser-automation/sessions']) {
    const text = await (await home.api(route, { headers })).text();
    assert.ok(text.includes('liveViewUrl') && !text.includes('cdpUrl') && !text.includes(cdpUrl.split('/').at(-1)), text);
  }
  assert.equal((await home.api('/mcp', { headers })).status, 403);
  assert.equal((await home.api('/api/browser-automation/sign-in', { method: 'DELETE', headers })).status, 200);
  assert.equal((await home.api('/json/list', { headers })).status, 401);
});

test('/metrics counts sessions and actions, and docs/openapi.json is what /openapi.json gives', async context => {
  const home = await served(context);
  await home.session({ initialUrl: 'data:,a' });
  const metrics = await (await home.api('/metrics')).text();
  assert.match(metrics, /^onebrowser_sessions\{kind="api"\} 1$/m);
  assert.match(metrics, /^onebrowser_actions_total\{type="navigate",status="success"\} 1$/m);
  assert.deepEqual(await (await home.api('/openapi.json')).json(), JSON.parse(fs.readFileSync(`${root}/docs/openapi.json`)), 'run `make docs`');
});
