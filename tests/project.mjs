// A Playwright project in a temporary workspace, run with and without `onebrowser run`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { binary, root } from './support.mjs';

export const versions = { 1.53: `${root}/node_modules/playwright-test-1.53`, 1.66: `${root}/node_modules/@playwright/test` };

export class Project {
  constructor(home, { version = '1.66', name = 'project', config = {}, spec = '' }) {
    Object.assign(this, { home, version, path: home.folder(name), browsers: home.folder(`${name}-browsers`) });
    fs.mkdirSync(`${this.path}/node_modules/@playwright`, { recursive: true });
    fs.symlinkSync(versions[version], `${this.path}/node_modules/@playwright/test`);
    this.write('playwright.config.js', `module.exports = ${JSON.stringify({ workers: 1, reporter: [['line'], ['json', { outputFile: 'report.json' }]], ...config })}`);
    this.specify(spec);
  }

  write(name, contents, mode) {
    fs.mkdirSync(path.dirname(path.resolve(this.path, name)), { recursive: true });
    fs.writeFileSync(path.resolve(this.path, name), contents, { mode });
    return path.resolve(this.path, name);
  }

  specify(spec) {
    this.write('a.spec.js', `const { test, expect, chromium } = require('@playwright/test'); const fs = require('fs');\n${spec}`);
  }

  /** Puts a shell script where this Playwright looks for one of its downloads. */
  async pin(name, script) {
    const lookUp = `const { createRequire } = require('module');
      const inCore = createRequire(createRequire(createRequire(require.resolve('@playwright/test')).resolve('playwright')).resolve('playwright-core'));
      const { registry } = ${this.version === '1.53' ? "inCore('./lib/server/registry')" : "inCore('./lib/coreBundle').registry"};
      console.log(registry.findExecutable('${name}').executablePath())`;
    const { stdout } = await this.start(['node', '-e', lookUp]).ended;
    return this.write(stdout.trim(), `#!/bin/sh\n${script}\n`, 0o755);
  }

  start([command, ...args], { env, ...options } = {}) {
    const variables = { ...this.home.env, PLAYWRIGHT_BROWSERS_PATH: this.browsers, FORCE_COLOR: '0', CI: '', NODE_TEST_CONTEXT: undefined, ...env };
    const child = spawn(command, args, { cwd: this.path, env: variables, ...options });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) child[stream].on('data', chunk => (output[stream] += chunk));
    return Object.assign(child, { output, ended: once(child, 'close').then(([code, signal]) => ({ code, signal, ...output })) });
  }

  playwright = (...args) => ['node', `${versions[this.version]}/cli.js`, 'test', ...args];
  startRun = (flags = [], args = [], options = {}) => this.start([binary, 'run', ...flags, '--', ...this.playwright(...args)], options);
  run = (...all) => this.startRun(...all).ended;
  runAlone = (...args) => this.start(this.playwright(...args)).ended;

  /** By title: each attempt's status and attachments. */
  verdicts() {
    const specs = suite => [...suite.specs ?? [], ...(suite.suites ?? []).flatMap(specs)];
    const attempts = spec => spec.tests.flatMap(test => test.results)
      .map(({ status, attachments }) => [status, ...attachments.filter(({ path }) => path && fs.statSync(path).size > 0).map(({ name }) => name).sort()].join(' '));
    return Object.fromEntries(specs(JSON.parse(fs.readFileSync(`${this.path}/report.json`, 'utf8'))).map(spec => [spec.title, attempts(spec)]));
  }
}

export const sessionsOf = async home => JSON.parse((await home.cli(['list', '--json'])).stdout);
