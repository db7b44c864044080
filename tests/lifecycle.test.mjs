// How the server starts and ends, and what it leaves behind.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, button, eventually, Home, isRunning, siteFor } from './support.mjs';

const profiles = home => fs.readdirSync(home.path).filter(name => !['state', 'project'].includes(name));
const leavesNothing = (home, pids) => eventually(() => assert.deepEqual([pids.filter(isRunning), profiles(home)], [[], []]));

test('ten racing clients get one server and one browser', async context => {
  const home = Home.for(context);
  await Promise.all(Array.from({ length: 10 }, async () => (await home.agent()).open('data:,a')));
  assert.deepEqual(home.pids(/onebrowser serve/), [home.server.pid]);
  assert.equal(home.browsers().length, 1);
  assert.deepEqual(Object.keys(home.server), ['url', 'token', 'pid', 'version']);
  assert.match(home.server.url, /^http:\/\/127\.0\.0\.1:\d+$/);
  assert.deepEqual([home.state, `${home.state}/server.json`].map(path => fs.statSync(path).mode & 0o777), [0o700, 0o600]);
});

test('stays for a client, and goes with its browser once nothing needs it', async context => {
  const home = Home.for(context, { ONEBROWSER_GRACE: '0.5' });
  const agent = await home.agent();
  await agent.open('data:,kept');
  const pids = home.pids();
  assert.equal(profiles(home).length, 1);
  await sleep(2000);
  assert.match(await agent.call('snapshot'), /kept/);
  await agent.close();
  await leavesNothing(home, pids);
  assert.ok(!fs.existsSync(`${home.state}/server.json`));
});

for (const signal of ['SIGKILL', 'SIGTERM']) {
  test(`after ${signal} nothing is left, and the client’s next call works and says so`, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, button('Go'))];
    const agent = await home.agent();
    await agent.open(site.url);
    const [before, old] = [home.server, agent.ref('"Go"')];
    const pids = home.pids(/^(?!.*onebrowser mcp)/);
    process.kill(before.pid, signal);
    await leavesNothing(home, pids);
    assert.match(await agent.open(site.url), /pages were lost[^]*Go/);
    await agent.fails('click', { target: old }, /^Ref e\d+ is stale/);
    assert.deepEqual([home.server.url, home.server.token], [before.url, before.token]);
  });
}

test('a call right after the server or the browser is killed works', async context => {
  const home = Home.for(context);
  const agent = await home.agent();
  await agent.open('data:,first');
  for (const victim of ['browser', 'server', 'browser']) {
    process.kill(victim === 'server' ? home.server.pid : home.browsers()[0], 'SIGKILL');
    assert.match(await agent.open('data:,again'), /pages were lost[^]*again/);
    assert.doesNotMatch(await agent.call('snapshot'), /lost/);
  }
  await eventually(() => assert.equal(profiles(home).length, 1));
});

test('a hung browser still ends with a killed server', async context => {
  const home = Home.for(context);
  await home.cli(['navigate', 'data:,a']);
  const pids = home.pids();
  process.kill(home.browsers()[0], 'SIGSTOP');
  process.kill(home.server.pid, 'SIGKILL');
  await leavesNothing(home, pids);
});

test('serve, status and stop', async context => {
  const home = Home.for(context, { ONEBROWSER_GRACE: '0' });
  assert.equal((await home.cli(['status'])).code, 3);
  assert.equal((await home.cli(['stop'])).code, 0);
  assert.deepEqual(JSON.parse((await home.cli(['list', '--json'])).stdout), []);
  const server = await home.serve(['--port', '0']);
  await sleep(1500);
  assert.equal(JSON.parse((await home.cli(['status', '--json'])).stdout).pid, server.pid);
  assert.match((await home.cli(['serve'])).stderr, /already running/);
  await home.cli(['navigate', 'data:,a']);
  const exit = once(server, 'exit');
  await home.cli(['stop']);
  assert.deepEqual(profiles(home), []);
  assert.deepEqual(await exit, [0, null]);
});

test('serve --owned ends with its parent', async context => {
  const home = Home.for(context);
  const parent = spawn('sh', ['-c', '"$0" serve --owned & wait', binary], { env: home.env });
  await once(parent.stdout, 'data');
  await home.cli(['navigate', 'data:,a']);
  const pids = home.pids();
  parent.kill('SIGKILL');
  await leavesNothing(home, pids);
});

test('starts over damaged files, a taken port and a long path', async context => {
  const home = Home.for(context);
  home.state = home.env.ONEBROWSER_HOME = home.folder('deep/'.repeat(30));
  for (const name of ['server.json', 'identity.json']) fs.writeFileSync(`${home.state}/${name}`, '{"url');
  assert.equal((await home.cli(['navigate', 'data:,a'])).code, 0);
  const { port } = new URL(home.server.url);
  await home.cli(['stop']);
  const squatter = net.createServer().listen(port, '127.0.0.1');
  context.after(() => squatter.close());
  await once(squatter, 'listening');
  assert.match((await home.cli(['serve', '--port', port])).stderr, /Could not listen/);
  assert.equal((await home.cli(['navigate', 'data:,a'])).code, 0);
  assert.notEqual(new URL(home.server.url).port, port);
  await home.cli(['stop']);
});

test('a server of another protocol gets a clear answer, and can be stopped', async context => {
  const home = Home.for(context);
  const future = net.createServer(socket => {
    socket.on('error', () => {}).write(`${JSON.stringify({ protocol: 999, version: '99.0.0', pid: 1, url: '' })}\n`);
    socket.on('data', line => JSON.parse(line).type === 'stop' && socket.end());
  }).listen(`${home.folder('state')}/server.sock`);
  context.after(() => future.close());
  await (await home.agent()).fails('snapshot', {}, /99\.0\.0.*onebrowser stop/);
  assert.match((await home.cli(['stop'])).stdout, /Stopped/);
});

test('a missing or broken browser says how to get one', async context => {
  const home = Home.for(context, { ONEBROWSER_CHROME: '', PATH: '/nowhere', PLAYWRIGHT_BROWSERS_PATH: '/nowhere' });
  const withBrowser = async path => (await home.cli(['navigate', 'data:,a'], { env: { ONEBROWSER_CHROME: path } })).stderr;
  assert.match(await withBrowser('/nowhere/chrome'), /ONEBROWSER_CHROME.*install/);
  assert.match(await withBrowser('/bin/false'), /did not start as a browser/);
  if (!fs.existsSync('/opt/google/chrome/chrome')) assert.match(await withBrowser(''), /npx playwright install chromium/);
  await eventually(() => assert.deepEqual(profiles(home), []));
});
