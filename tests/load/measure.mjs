// What the load tests read off a server.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

export function footprint(home) {
  const { pid } = home.server;
  return {
    serverMB: Math.round(Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    processes: home.pids().length,
    diskMB: parseInt(execFileSync('sh', ['-c', 'du -sm "$0" 2>/dev/null; true', home.path])),
  };
}

/** The milliseconds, and the result. */
export async function timed(work) {
  const began = performance.now();
  const result = await work();
  return [Math.round(performance.now() - began), result];
}

export async function median(count, work) {
  const samples = [];
  while (samples.length < count) samples.push((await timed(work))[0]);
  return samples.sort((a, b) => a - b)[count >> 1];
}

/** Numbers from 0 to 1, the same for the same seed. */
export const seeded = seed => () => (seed = (seed * 48271) % 2147483647) / 2147483647;
