// Builds the extension and the command into the Python package. `node tools/build.mjs cli` builds
// the command alone.

import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const { version, bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const node = (...args) => execFileSync(process.execPath, args, { stdio: 'inherit' });

/** Keeps iconv-lite's large tables out of the bundle. It requires each when it needs it. */
const encodingTables = {
  name: 'encoding-tables',
  setup: bundler =>
    bundler.onLoad({ filter: /iconv-lite.+tables.+\.json$/ }, ({ path }) => ({
      contents: readFileSync(path),
      loader: 'copy'
    }))
};

// Node reads all of a module at each start, so what only some runs need is in files of its own.
rmSync('jupyterlab_pitstop/cli', { recursive: true, force: true });
await build({
  entryPoints: { cli: 'src/cli/main.ts' },
  outdir: 'jupyterlab_pitstop',
  outExtension: { '.js': '.mjs' },
  chunkNames: 'cli/[name]-[hash]',
  assetNames: 'cli/[name]',
  bundle: true,
  splitting: true,
  minify: true,
  plugins: [encodingTables],
  platform: 'node',
  target: 'node20',
  format: 'esm',
  mainFields: ['module', 'main'],
  // Deno knows Node's modules only by their full names.
  alias: { module: 'node:module', 'fs/promises': 'node:fs/promises' },
  loader: { '.wasm': 'file', '.py': 'text' },
  define: { PITSTOP_VERSION: JSON.stringify(version), __filename: 'import.meta.url' },
  // Some of the bundled packages are CommonJS, and require Node's own modules.
  banner: {
    js: `#!/usr/bin/env node
import { createRequire as makeRequire } from 'node:module';
const require = makeRequire(import.meta.url);`
  },
  logLevel: 'warning'
});
chmodSync(bin.pitstop, 0o755);

if (process.argv[2] !== 'cli') {
  rmSync('lib', { recursive: true, force: true });
  node('node_modules/typescript/bin/tsc');
  for (const file of readdirSync('src', { recursive: true }).filter(each => each.endsWith('.py'))) {
    cpSync(`src/${file}`, `lib/${file}`);
  }
  node(
    'node_modules/@jupyter/builder/lib/build-labextension.js',
    '--core-package-file',
    'node_modules/@jupyterlab/core-meta/core.package.json',
    '.'
  );
}
