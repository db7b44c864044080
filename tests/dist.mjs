// Each way to install, outside the checkout and with an empty home folder. Run it with `make test-dist`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { button, Home, root, siteFor } from './support.mjs';

const packed = suffix => fs.readdirSync(process.env.DIST).filter(name => name.endsWith(suffix)).map(name => `${process.env.DIST}/${name}`);
const ways = {
  'the tarball'(cwd) {
    execFileSync('tar', ['-xzf', ...packed('.tar.gz'), '--strip-components=1'], { cwd });
    return [`${cwd}/onebrowser`];
  },
  'the npm package'(cwd) {
    fs.writeFileSync(`${cwd}/package.json`, '{}');
    execFileSync('npm', ['install', '--save-dev', '--offline', ...packed('.tgz')], { cwd });
    return ['npx', '--no-install', 'onebrowser'];
  },
  'cargo install'(cwd) {
    execFileSync('cargo', ['install', '--locked', '--git', `file://${root}`, '--root', cwd, 'onebrowser'], { cwd });
    return [`${cwd}/bin/onebrowser`];
  },
};

for (const [way, install] of Object.entries(ways)) {
  test(`${way} drives a page and serves the playground`, async context => {
    const [home, site] = [Home.for(context), await siteFor(context, button('Go'))];
    const [command, ...args] = install(home.workspace);
    const options = { cwd: home.workspace, env: { PATH: process.env.PATH, HOME: home.folder('home'), BENCH_SANDBOX: home.env.BENCH_SANDBOX } };
    const agent = await home.connect(new StdioClientTransport({ command, args: [...args, 'mcp'], ...options }));
    await agent.open(site.url);
    await agent.click('"Go"');
    await site.reported('Go');
    const link = /http\S+/.exec(execFileSync(command, args, options))[0];
    const script = /src="([^"]+)"/.exec(await (await fetch(link)).text())[1];
    assert.match(await (await fetch(new URL(script, link))).text(), /New Session/);
  });
}
