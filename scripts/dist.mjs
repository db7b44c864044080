// Packs a built binary: a tarball, and the npm packages. It publishes nothing.
// Usage: node scripts/dist.mjs BINARY OUT_FOLDER
import { execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'win32-x64'];
const [binary, out] = process.argv.slice(2).map(given => path.resolve(given));
const root = path.resolve(import.meta.dirname, '..');
const version = execFileSync(binary, ['--version']).toString().trim().split(' ')[1];
const platform = `${process.platform}-${process.arch}`;
const common = { version, description: 'One server that owns the browsers of your tests, editor and AI agents', license: 'MIT OR Apache-2.0' };

/**
 * Makes a folder with the licences and `files`, has `pack` pack it, and removes it.
 * @param {string} name
 * @param {string[]} files
 * @param {(folder: string) => void} pack
 */
function staged(name, files, pack) {
  const folder = path.join(out, name);
  for (const file of [...files, 'LICENSE-MIT', 'LICENSE-APACHE', 'README.md']) {
    fs.cpSync(path.resolve(root, file), path.join(folder, path.basename(file)), { recursive: true });
  }
  pack(folder);
  fs.rmSync(folder, { recursive: true });
}

/** @type {(manifest: object) => (folder: string) => void} */
const forNpm = manifest => folder => {
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ name: path.basename(folder), ...common, ...manifest }, null, 2));
  execSync('npm pack --silent --pack-destination ..', { cwd: folder, stdio: 'inherit' });
};

const archive = `onebrowser-${version}-${platform}`;
staged(archive, [binary, 'CHANGELOG.md', 'docs', 'skills'], () => {
  execFileSync('tar', ['-czf', `${archive}.tar.gz`, archive], { cwd: out });
  console.log(`${archive}.tar.gz`);
});
staged(`onebrowser-${platform}`, [binary], forNpm({ os: [process.platform], cpu: [process.arch], preferUnplugged: true }));
staged('onebrowser', ['npm/launch.cjs', 'skills'], forNpm({
  bin: { onebrowser: 'launch.cjs' },
  optionalDependencies: Object.fromEntries(PLATFORMS.map(name => [`onebrowser-${name}`, version])),
}));
