// Filling credentials: where it is refused, what a person must approve, and that no secret gets out.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { after, before, describe, test } from 'node:test';
import { assertNowhere, eventually, Home, siteFor } from './support.mjs';

const home = new Home({ ONEBROWSER_LOG: 'trace' });
after(() => home.close());

const password = 'M4rker "pass" &wörd/+';
const totp = { key: '12345678901234567890', secret: 'GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ' };
function codeAt(step) {
  const digest = createHmac('sha1', totp.key).update(Buffer.from(step.toString(16).padStart(16, '0'), 'hex')).digest();
  return String((digest.readUInt32BE(digest[19] & 15) & 0x7fffffff) % 1e6).padStart(6, '0');
}

const form = `<form action=/in><label>User <input name=user id=user></label><label>Password <input name=pass id=pass type=password></label>
  <label>Code <input name=code id=code></label><button>Sign in</button></form><label>Comment <input id=comment></label>
  <script>addEventListener('input', ({ target }) => report(target.id + ':' + target.value))</script>`;
const on = (site, host) => site.url.replace('127.0.0.1', host);
const fill = (target, field = 'password', credential = 'shop') => ({ target, credential, field });

let count = 0;
async function agentOn(context, credential, config) {
  const name = `profile-${++count}`;
  const credentials = [{ label: 'shop', username: 'ann', password, totpSecret: totp.secret, domain: '127.0.0.1', ...credential }];
  assert.equal((await home.rest('POST', '/profiles', { name, credentials, config })).status, 200);
  const agent = await home.agent(['--profile', name]);
  context.after(() => agent.close());
  return Object.assign(agent, { profile: name });
}

describe('credentials', { concurrency: 2 }, () => {
  // As a client starts it, so that its log is in the state folder.
  before(async () => (await home.agent()).call('list'));

  test('a filled password and code reach the page, and appear nowhere else', async context => {
    const site = await siteFor(context, {
      '/': `${form}<p id=echo></p><button id=show onclick="
        const value = pass.value;
        pass.replaceWith(Object.assign(document.createElement('input'), { id: 'pass', name: 'pass', value }));
        echo.textContent = document.title = value;
        console.log(value, btoa(unescape(encodeURIComponent('ann:' + value))), code.value);
        fetch('/delay?text=' + encodeURIComponent(value), { method: 'POST', body: JSON.stringify({ value }) });
        localStorage.remembered = value;
        throw new Error('Wrong: ' + value)">Show password</button>`,
      '/in': '<p id=echo></p><script>echo.textContent = new URLSearchParams(location.search).get("pass")</script>',
      '/stored': '<p id=echo></p><script>echo.textContent = localStorage.remembered</script>',
    });
    const agent = await agentOn(context);
    // Changing the username keeps the password.
    await home.rest('PUT', `/profiles/${agent.profile}`, { credentials: [{ label: 'shop', username: 'anna' }] });
    await agent.open(site.url);
    await agent.fails('fill_credential', fill('#pass', 'password', 'other'), /It has "shop"/);
    await agent.fails('fill_credential', fill('#comment'), /not a password field/);
    await agent.call('fill_credential', fill('#user', 'username'));
    assert.match(await agent.call('fill_credential', fill('#pass')), /Typed the password of "shop" into textbox "Password"/);
    const step = Math.floor(Date.now() / 30000);
    await agent.call('fill_credential', fill('#code', 'totp'));
    await site.reported('user:anna');
    await site.reported(`pass:${password}`);
    const code = await eventually(() => site.reports.find(report => report.startsWith('code:')).slice(5));
    assert.ok([codeAt(step), codeAt(step + 1)].includes(code));

    await agent.call('click', { target: '#show' });
    await agent.call('press_key', { key: 'Tab' });
    for (const target of ['#pass', '#code', '#echo', 'body']) await agent.call('extract', { target });
    await agent.call('snapshot', { filename: 'page.yml' });
    await agent.call('console_messages');
    const [, index] = /(\d+)\D.*\/delay/.exec(await agent.call('network_requests'));
    assert.match(await agent.call('network_request', { index: Number(index) }), /"value":"•+"/);
    await agent.fails('evaluate', { function: '() => [...pass.value].join()' }, /still holds a password/);
    await agent.fails('navigate', { url: 'javascript:alert(pass.value)' }, /javascript:/);
    await agent.fails('pdf_save', {}, /holds a password/);
    await agent.call('click', { target: '#pass' });
    for (const key of ['Control+a', 'Control+c', 'Tab', 'Tab', 'Tab', 'Control+v']) await agent.call('press_key', { key });
    await site.neverReported(`comment:${password}`);
    await agent.call('click', { target: 'text=Sign in' });
    await agent.fails('evaluate', { function: '() => [...location.search].join()' }, /still holds a password/);
    await agent.call('list');

    const other = await home.session({ profileName: agent.profile, initialUrl: `${site.url}/stored` });
    const replies = [await other.act('extract', { target: '#echo' }), await home.rest('GET', `/profiles/${agent.profile}`), await home.rest('GET', '/sessions')];
    assert.match(replies[0].data, /^•+$/);
    for (const { id } of replies[2].sessions) replies.push(await home.rest('GET', `/sessions/${id}/actions`));
    const said = JSON.stringify([agent.replies, replies]);
    assertNowhere([password, 'M4rker', totp.secret], said, home.state, home.workspace);
    assert.doesNotMatch(said, new RegExp(`\\b${code}\\b`));
  });

  test('a picture is the same whatever the password is, even once it is shown', async context => {
    const site = await siteFor(context, {
      '/': `<style>* { font: 20px monospace; caret-color: transparent }</style><form action=/in><input id=pass name=pass type=password></form>
        <p id=echo></p><button onclick="pass.type = 'text'; echo.textContent = 'It is ' + pass.value">Show</button>`,
      '/in': '<body style="font: 20px monospace"><script>const sent = new URLSearchParams(location.search).get("pass"); document.write(`<input value=${sent}> <b>${sent}</b> ${btoa(sent)}`)</script>',
    });
    const pictures = async password => {
      const agent = await agentOn(context, { password });
      const picture = async () => (await agent.raw('take_screenshot')).content.find(part => part.type === 'image').data;
      await agent.open(site.url);
      await agent.call('fill_credential', fill('#pass'));
      await agent.call('click', { target: 'button' });
      const shown = await picture();
      await agent.call('click', { target: '#pass' });
      await agent.call('press_key', { key: 'Enter' });
      return [shown, await picture()];
    };
    const [one, other] = [await pictures('first-secret'), await pictures('OTHER+WORDS9')];
    assert.ok(one[0] === other[0] && one[1] === other[1] && one[0] !== one[1]);
  });

  test('a recording has no frame of a later page before the password there is covered', async context => {
    // The page is red for as long as nothing is covered.
    const site = await siteFor(context, {
      '/': '<form action=/in><input id=pass name=pass type=password></form>',
      '/in': `<p id=echo></p><script>setTimeout(() => {
        echo.textContent = new URLSearchParams(location.search).get('pass');
        (function paint() { document.bgColor = CSS.highlights.size ? 'blue' : 'red'; requestAnimationFrame(paint) })();
      }, 700)</script>`,
    });
    const session = await home.session({ profileName: (await agentOn(context)).profile, initialUrl: site.url });
    await session.act('fill_credential', fill('#pass'));
    await session.act('press_key', { key: 'Enter' });
    const route = `/sessions/${session.id}/recording`;
    const colours = new Map();
    await eventually(async () => {
      for (const at of (await home.rest('GET', route)).frames.filter(at => !colours.has(at))) {
        const input = Buffer.from(await (await home.api(`/api/browser-automation${route}/frames/${at}`)).arrayBuffer());
        const [red, , blue] = execFileSync('ffmpeg', ['-v', 'error', '-i', '-', '-vf', 'scale=1:1', '-f', 'rawvideo', '-pix_fmt', 'rgb24', '-'], { input });
        colours.set(at, red > 2 * blue ? 'red' : blue > 2 * red ? 'blue' : 'white');
      }
      assert.ok([...colours.values()].includes('blue'));
    });
    assert.ok(![...colours.values()].includes('red'));
  });

  test("it is filled only in a frame on the credential's domain, and not over plain HTTP", async context => {
    const site = await siteFor(context, { '/': form, '/framing': '<iframe></iframe><script>Object.assign(document.querySelector("iframe"), JSON.parse(decodeURIComponent(location.search.slice(1))))</script>' });
    const agent = await agentOn(context, { domain: 'shop.localhost' });
    const inFrame = async (outer, frame) => {
      await agent.open(`${on(site, outer)}/framing?${encodeURIComponent(JSON.stringify(frame))}`);
      await eventually(async () => assert.match(await agent.call('snapshot'), /"Password"/));
      return fill(agent.ref('textbox "Password"'));
    };
    for (const host of ['evilshop.localhost', 'shop.localhost.evil.localhost', 'localhost']) {
      await agent.open(on(site, host));
      await agent.fails('fill_credential', fill('#pass'), /its domain is shop.localhost/);
      await agent.fails('fill_credential', fill('#user', 'username'), /its domain is shop.localhost/);
    }
    await agent.fails('fill_credential', await inFrame('shop.localhost', { src: on(site, 'evil.localhost') }), /frame is on http:..evil.localhost/);
    await agent.fails('fill_credential', await inFrame('shop.localhost', { sandbox: 'allow-scripts', src: '/' }), /sandboxed/);
    assert.deepEqual(site.reports, []);
    await agent.call('fill_credential', await inFrame('other.localhost', { src: on(site, 'login.shop.localhost') }));
    await site.reported(`pass:${password}`);

    // The site stands in as the proxy, so the name is never looked up.
    const proxied = await agentOn(context, { domain: 'shop.test' }, { proxy: { active: true, server: site.url } });
    await proxied.open('http://shop.test/');
    await proxied.fails('fill_credential', fill('#pass'), /plain HTTP/);
  });

  test("a fill and an agent's script never meet, in a page or across its popup", async context => {
    const boxes = '<input maxlength=1 class=box>'.repeat(6);
    const site = await siteFor(context, `${form}<button id=pop onclick="window.open('/')">Pop</button><div oninput="report('boxes:' + [...this.children].map(box => box.value).join('').length)">${boxes}</div>`);
    const agent = await agentOn(context);
    await agent.open(site.url);
    await agent.value('() => 1');
    await agent.fails('fill_credential', fill('#pass'), /has run script.*Reload/);
    await agent.open(`${site.url}/#hash`);
    await agent.fails('fill_credential', fill('#pass'), /has run script/);
    await agent.call('click', { target: '#pop' });
    await agent.call('tabs', { action: 'select', index: 1 });
    await agent.fails('fill_credential', fill('#pass'), /has run script.*popups/);
    await agent.call('tabs', { action: 'close' });
    await agent.open(`${site.url}/?again`);
    await agent.call('fill_credential', fill('#pass'));
    await agent.call('fill_credential', fill('.box:first-child', 'totp'));
    await site.reported('boxes:6');
    await agent.call('click', { target: '#pop' });
    await agent.call('tabs', { action: 'select', index: 1 });
    await agent.fails('evaluate', { function: '() => opener.pass.value.length' }, /still holds/);
    await agent.call('tabs', { action: 'close' });
    await agent.open(site.url);
    assert.equal(await agent.value('() => 2'), 2);
  });

  test('a credential without a domain is bound to the first site that a person approves', async context => {
    const site = await siteFor(context, form);
    const agent = await agentOn(context, { domain: undefined });
    const ask = async host => {
      await agent.open(on(site, host));
      return /profile approve (\w+)/.exec(await agent.fails('fill_credential', fill('#pass'), /needs approval/))[1];
    };
    const [denied, allowed, late] = [await ask('evil.localhost'), await ask('shop.localhost'), await ask('late.localhost')];
    assert.match((await home.cli(['profile', 'approvals'])).stdout, new RegExp(`${allowed} .*"shop".* on shop.localhost`));
    assert.match((await home.cli(['profile', 'deny', denied])).stdout, /Denied/);
    assert.match((await home.cli(['profile', 'approve', allowed])).stdout, /Allowed/);
    assert.match((await home.cli(['profile', 'approve', late])).stderr, /already belongs to another site/);
    await agent.fails('fill_credential', fill('#pass'), /its domain is shop.localhost/);
    assert.deepEqual(site.reports, []);
    await agent.open(on(site, 'shop.localhost'));
    await agent.call('fill_credential', fill('#pass'));
  });

  test('an agent enters a session on a profile only if it was started for it, or a person allows it', async context => {
    const owner = await agentOn(context);
    const { id } = await home.session({ profileName: owner.profile });
    await owner.call('switch', { browser: id });
    await (await home.agent(['--session', id])).call('snapshot');
    const [stranger, another] = [await home.agent(), await home.agent()];
    const [, approval] = /profile approve (\w+)/.exec(await stranger.fails('switch', { browser: id }, /not started with it/));
    await stranger.fails('switch', { browser: id }, new RegExp(approval));
    assert.equal((await home.rest('POST', `/approvals/${approval}`, { allow: true })).status, 200);
    await stranger.call('switch', { browser: id });
    await another.fails('switch', { browser: id }, /not started with it/);

    await home.cli(['profile', 'approve', /profile approve (\w+)/.exec((await home.cli(['switch', id])).stderr)[1]]);
    assert.match((await home.cli(['switch', id])).stdout, /Switched/);
  });
});
