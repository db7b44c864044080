// Runs a command, such as the gauntlet or any test file, with a remote provider as every server's default.
// Usage: node with.mjs cdp|anchor|kubernetes COMMAND...
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { kubernetesProvider } from './cluster.mjs';
import { anchorProvider, cdpProvider } from './remote.mjs';

const providers = { cdp: cdpProvider, anchor: owner => anchorProvider(owner, { endsIdle: true }), kubernetes: kubernetesProvider };
const [name, command, ...args] = process.argv.slice(2);
const endings = [];
process.on('exit', () => endings.reverse().forEach(end => end())).on('SIGINT', () => process.exit(130)).on('SIGTERM', () => process.exit(143));
const { env } = await providers[name]({ after: end => endings.push(end) });
console.log(`On the provider ${name}:`);
const [code] = await once(spawn(command, args, { env: { ...process.env, SANDBOX_PROVIDER: JSON.stringify(env) }, stdio: 'inherit' }), 'exit');
process.exit(code ?? 1);
