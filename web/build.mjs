// Bundles the scripts. Cargo runs this; see crates/web/build.rs.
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

// See injected/src/driver/unshadow.ts.
const shadowed = JSON.parse(await fs.readFile(`${import.meta.dirname}/injected/src/form-shadowed.json`, 'utf8'));
const isolated = {
  ...common,
  mangleProps: new RegExp(`^(${shadowed.join('|')})$`),
  mangleCache: Object.fromEntries(shadowed.map(name => [name, `${name}$`])),
};

await build({ ...isolated, entryPoints: { driver: 'injected/src/driver/index.ts' }, plugins: [dropSelectorEngines] });
await build({ ...isolated, entryPoints: { locators: 'injected/src/locators.ts' } });
await build({ ...common, entryPoints: { storage: 'injected/src/storage/index.ts' }, globalName: 'storage' });
await build({ ...common, entryPoints: { tracker: 'injected/src/tracker/index.ts' } });
await build({ ...common, entryPoints: { recorder: 'injected/src/recorder.ts' }, globalName: 'recorder' });
await build({ ...common, entryPoints: { preload: 'preload/src/index.ts' }, platform: 'node', target: 'node18' });
