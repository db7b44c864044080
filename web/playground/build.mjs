// Bundles the playground into dist/, and writes the API's types. Cargo runs this; see crates/playground/build.rs.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { build } from 'esbuild';

process.chdir(import.meta.dirname);
const run = (script, ...args) => promisify(execFile)(process.execPath, [`../node_modules/${script}`, ...args]);

fs.rmSync('dist', { recursive: true, force: true });
fs.cpSync('public', 'dist', { recursive: true });
const font = '../node_modules/@fontsource-variable/inter';
fs.cpSync(`${font}/files/inter-latin-wght-normal.woff2`, 'dist/assets/inter.woff2');
fs.cpSync(`${font}/LICENSE`, 'dist/assets/inter-licence.txt');

const modified = file => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const [document, types] = ['../../docs/openapi.json', 'generated/api.d.ts'];

await Promise.all([
  // It takes longer than all the rest, and seldom changes.
  modified(document) > modified(types) &&
    run('openapi-typescript/bin/cli.js', document, '--output', types, '--default-non-nullable=false'),
  run('@tailwindcss/cli/dist/index.mjs', '--input', 'src/theme.css', '--output', 'dist/assets/styles.css', '--minify'),
  build({
    absWorkingDir: import.meta.dirname,
    entryPoints: { playground: 'src/main.tsx', live: 'src/live/main.tsx' },
    outdir: 'dist/assets',
    bundle: true,
    splitting: true,
    format: 'esm',
    minify: true,
    target: 'es2022',
  }),
]);
