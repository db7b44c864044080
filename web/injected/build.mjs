// Bundles the in-page scripts. Cargo runs this; see crates/page/build.rs.
// Usage: node build.mjs OUT_FOLDER
import { build } from 'esbuild';

await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { driver: 'src/driver/index.ts', locators: 'src/locators.ts', tracker: 'src/tracker/index.ts' },
  outdir: process.argv[2],
  bundle: true,
  minify: true,
  target: 'chrome120',
});
