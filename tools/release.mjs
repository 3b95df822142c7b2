// Lays out what is published, in npm/: one package for each binary in dist/, and `main`, which has no binary and no
// script, and depends optionally on those of all platforms. publish.mjs refuses a release that lacks one of them.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, run } from './run.mjs'

const folder = join(ROOT, 'npm')
/** @param {string} directory */
const manifestIn = (directory) => JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'))
const { scripts: _scripts, devDependencies: _dev, napi: _napi, ...manifest } = manifestIn(ROOT)

rmSync(folder, { recursive: true, force: true })
run(process.execPath, ['node_modules/@napi-rs/cli/dist/cli.js', 'create-npm-dirs'])

manifest.optionalDependencies = {}
for (const platform of readdirSync(folder)) {
  const { name, version, main } = manifestIn(join(folder, platform))
  manifest.optionalDependencies[name] = version
  if (existsSync(join(ROOT, 'dist', main))) {
    cpSync(join(ROOT, 'dist', main), join(folder, platform, main))
    cpSync(join(ROOT, 'LICENSE'), join(folder, platform, 'LICENSE'))
  } else rmSync(join(folder, platform), { recursive: true })
}
for (const file of [...manifest.files, 'README.md', 'LICENSE']) {
  cpSync(join(ROOT, file), join(folder, 'main', file), {
    recursive: true,
    filter: (source) => !source.endsWith('.node'),
  })
}
writeFileSync(join(folder, 'main/package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
