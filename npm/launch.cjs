#!/usr/bin/env node
// Runs the binary of whichever platform package npm has installed beside this one.
const { spawn } = require('node:child_process');

const platformPackage = `onebrowser-${process.platform}-${process.arch}`;

/** @returns {string} */
function findBinary() {
  try {
    return require.resolve(`${platformPackage}/onebrowser${process.platform === 'win32' ? '.exe' : ''}`);
  } catch {
    console.error(`The package ${platformPackage} is missing. Install without --omit=optional, or build onebrowser with Cargo.`);
    return process.exit(1);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: 'inherit' });
for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to the child itself, and a second one would cut its clean-up short.
process.on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'));
child.on('exit', (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal).kill(process.pid, signal);
});
