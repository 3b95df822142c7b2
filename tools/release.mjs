// Lays out what is published: node tools/release.mjs [folder]. The folder (default npm/) gets one package for each
// binary in dist/, and `main`, which has no binary and no script, and depends on all the platforms' optionally.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { ROOT, run } from './run.mjs'

const folder = resolve(process.argv[2] ?? join(ROOT, 'npm'))
/** @param {string} directory */
const manifestIn = (directory) => JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'))
const { scripts: _scripts, devDependencies: _dev, napi: _napi, ...manifest } = manifestIn(ROOT)

if (existsSync(folder) && readdirSync(folder).length > 0) {
  console.error(`${folder} is not empty. Remove it first.`)
  process.exit(1)
}
run(
  process.execPath,
  ['node_modules/@napi-rs/cli/dist/cli.js', 'create-npm-dirs', '--npm-dir', relative(ROOT, folder)],
  { stdio: ['ignore', 'ignore', 2] },
)

manifest.optionalDependencies = {}
for (const platform of readdirSync(folder)) {
  const { name, version, main } = manifestIn(join(folder, platform))
  manifest.optionalDependencies[name] = version
  if (existsSync(join(ROOT, 'dist', main))) {
    cpSync(join(ROOT, 'dist', main), join(folder, platform, main))
    cpSync(join(ROOT, 'LICENSE'), join(folder, platform, 'LICENSE'))
  } else if (process.env.ALL_PLATFORMS) {
    console.error(`dist/${main} is missing.`)
    process.exit(1)
  } else rmSync(join(folder, platform), { recursive: true })
}
for (const file of [...manifest.files, 'README.md', 'LICENSE']) {
  cpSync(join(ROOT, file), join(folder, 'main', file), {
    recursive: true,
    filter: (source) => !source.endsWith('.node'),
  })
}
writeFileSync(join(folder, 'main/package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
