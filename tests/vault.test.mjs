// The vault's key: where it is kept, its loss and its rotation.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { assertNowhere, binary, eventually, Home, siteFor } from './support.mjs';

const state = { cookies: [{ name: 'sid', value: 'marker-cookie', domain: 'marker-site.test', path: '/' }] };
const piped = (home, input, ...args) => execFileSync(binary, ['profile', ...args], { env: home.env, input }).toString();

async function stock(home) {
  fs.writeFileSync(`${home.workspace}/state.json`, JSON.stringify(state));
  await home.cli(['profile', 'create', 'work']);
  piped(home, 'marker-password\n', 'set-credential', 'work', 'shop', '--username', 'marker-user');
  await home.cli(['profile', 'import', 'work', 'state.json']);
}

async function assertWhole(home) {
  assert.match((await home.cli(['profile', 'show', 'work'])).stdout, /marker-user/);
  assert.match((await home.cli(['profile', 'export', 'work'])).stdout, /marker-cookie/);
}

describe('the vault', { concurrency: 2 }, () => {
  test('without a keyring the key is in a private file, and a missing or wrong one overwrites nothing', async context => {
    const [home, site] = [Home.for(context), await siteFor(context, 'Hello')];
    const file = `${home.state}/vault.key`;
    await stock(home);
    assert.ok((await home.cli(['doctor'])).stdout.includes(`vault key: in the file ${file}`));
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    const first = fs.readFileSync(file, 'utf8');
    assert.match((await home.cli(['profile', 'rotate-key'])).stdout, /encrypted with the new key/);
    const second = fs.readFileSync(file, 'utf8');
    assert.ok(second.length === first.length && second !== first);
    assertNowhere(['marker-'], '', home.state);

    await home.cli(['stop']);
    fs.rmSync(file);
    const doctor = await home.cli(['doctor']);
    assert.ok(doctor.code === 1 && /FAIL +vault key: .*is missing from the file/.test(doctor.stdout), doctor.stdout);
    assert.match((await home.cli(['navigate', site.url, '--profile', 'work'])).stderr, /key is missing/);
    assert.match((await home.cli(['navigate', site.url])).stdout, /Hello/);
    await home.cli(['evaluate', 'document.cookie = "a=1"']);
    await eventually(async () => assert.match((await home.cli(['snapshot'])).stdout, /Logins are not being saved.*key is missing/));
    assert.ok(!fs.existsSync(file));
    fs.writeFileSync(file, first);
    assert.equal((await home.rest('PUT', '/profiles/work', { credentials: [] })).status, 503);
    assert.match((await home.cli(['profile', 'rotate-key'])).stderr, /is not the one in the file/);
    assert.equal(fs.readFileSync(file, 'utf8'), first);
    fs.writeFileSync(file, second);
    await assertWhole(home);
  });

  test('a key in the variable is rotated to one that the user gives', async context => {
    const [first, second] = [randomBytes(32).toString('hex'), randomBytes(32).toString('base64')];
    const home = Home.for(context, { ONEBROWSER_VAULT_KEY: first });
    await stock(home);
    assert.match((await home.cli(['doctor'])).stdout, /in the variable ONEBROWSER_VAULT_KEY/);
    assert.match((await home.cli(['profile', 'rotate-key'])).stderr, /give the new key/);
    assert.match(piped(home, second, 'rotate-key', '--own-key'), /put it in the variable/);
    for (const [key, problem] of [[first, /is not the one in the variable/], ['', /is missing from the variable/], ['short', /must be 32 bytes/]]) {
      await home.cli(['stop']);
      assert.match((await home.cli(['profile', 'show', 'work'], { env: { ONEBROWSER_VAULT_KEY: key } })).stderr, problem);
    }
    await home.cli(['stop']);
    home.env.ONEBROWSER_VAULT_KEY = second;
    await assertWhole(home);
    assertNowhere([first, second], '', home.state);
  });

  test('a sealed text that is moved to another row cannot be read there', async context => {
    const home = Home.for(context);
    await stock(home);
    await home.cli(['profile', 'create', 'other']);
    await home.cli(['stop']);
    const move = "UPDATE profiles SET sealed_secrets = (SELECT max(sealed_secrets) FROM profiles); UPDATE buckets SET owner = 'profile:other'";
    execFileSync('python3', ['-c', 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])', `${home.state}/profiles.db`, move]);
    for (const command of ['show', 'export']) assert.match((await home.cli(['profile', command, 'other'])).stderr, /cannot be decrypted/);
  });

  test('the key goes in the OS keyring, and one that does not answer is an error, not a hang', async context => {
    const home = Home.for(context);
    const env = { ...home.env, HOME: home.folder('user'), XDG_RUNTIME_DIR: home.folder('run'), XDG_DATA_HOME: home.folder('data') };
    // A bus of the test's own, which starts no service by itself.
    fs.writeFileSync(`${home.path}/bus.conf`, `<busconfig><listen>unix:path=${home.path}/bus</listen><policy context="default">
      <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`);
    const bus = spawn('dbus-daemon', [`--config-file=${home.path}/bus.conf`, '--print-address'], { env, stdio: ['ignore', 'pipe', 'ignore'] });
    home.env.DBUS_SESSION_BUS_ADDRESS = env.DBUS_SESSION_BUS_ADDRESS = String(await once(bus.stdout, 'data')).trim();
    const keyring = spawn('gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], { env, stdio: ['pipe', 'ignore', 'ignore'] });
    keyring.stdin.end('login password');
    await eventually(() => execFileSync('dbus-send', ['--print-reply', '--dest=org.freedesktop.secrets', '/org/freedesktop/secrets/aliases/default',
      'org.freedesktop.DBus.Properties.GetAll', 'string:org.freedesktop.Secret.Collection'], { env, stdio: 'pipe' }));

    await stock(home);
    assert.match((await home.cli(['profile', 'rotate-key'])).stdout, /It is in the OS keyring/);
    await home.cli(['stop']);
    keyring.kill('SIGSTOP');
    assert.match((await home.cli(['doctor'])).stdout, /FAIL.*keyring.*locked, or does not answer/);
    keyring.kill('SIGCONT');
    await eventually(() => assertWhole(home));
    assert.match((await home.cli(['doctor'])).stdout, /vault key: in the OS keyring/);
    assert.ok(!fs.existsSync(`${home.state}/vault.key`));
  });
});
