// Bundles the in-page scripts. Cargo runs this; see crates/page/build.rs.
// Usage: node build.mjs OUT_FOLDER
import fs from 'node:fs/promises';
import { build } from 'esbuild';

/** Ivya's ARIA code reads one option from its main class, which would put all its selector engines into every frame. */
const dropSelectorEngines = {
  name: 'drop-selector-engines',
  setup: ({ onLoad }) => onLoad({ filter: /ivya[\\/]dist/ }, async ({ path }) => ({
    contents: (await fs.readFile(path, 'utf8'))
      .replaceAll('Ivya.options.browser', '"chromium"')
      .replace(/^_defineProperty\(Ivya,/gm, '/* @__PURE__ */ $&'),
  })),
};

const common = { absWorkingDir: import.meta.dirname, outdir: process.argv[2], bundle: true, minify: true, target: 'chrome120' };

await build({ ...common, entryPoints: { driver: 'src/driver/index.ts' }, plugins: [dropSelectorEngines] });
await build({ ...common, entryPoints: { locators: 'src/locators.ts', tracker: 'src/tracker/index.ts' } });
