// Bundles the extension, and the playground's live view for its panel. `cargo build` must have built the playground.
import fs from 'node:fs';
import { build } from 'esbuild';

process.chdir(import.meta.dirname);
const playground = '../../web/playground';
const common = { absWorkingDir: import.meta.dirname, outdir: 'dist', bundle: true, minify: true };

await build({ ...common, entryPoints: ['src/extension.ts'], platform: 'node', target: 'node20', external: ['vscode'] });
await build({ ...common, entryPoints: { live: `${playground}/src/live/main.tsx` }, inject: ['panel/socket.ts'], target: 'es2022' });
fs.copyFileSync(`${playground}/dist/assets/inter.woff2`, 'dist/inter.woff2');
fs.writeFileSync('dist/live.css', fs.readFileSync(`${playground}/dist/assets/styles.css`, 'utf8').replaceAll('/assets/', ''));
