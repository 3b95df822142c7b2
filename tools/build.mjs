// Installs the dependencies if they are missing, and builds the addon and the facade into dist/.
//   --debug   a quick, slow build of the addon      --js   the facade only
import { existsSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { has, ROOT, run } from './run.mjs'

const flags = process.argv.slice(2)
const installed = join(ROOT, 'node_modules/.package-lock.json')
const lock = join(ROOT, 'package-lock.json')
// As npm's `prepare`, this runs inside an install.
const isInstalling = process.env.npm_lifecycle_event === 'prepare' && existsSync(join(ROOT, 'node_modules/typescript'))
if (!isInstalling && (!existsSync(installed) || statSync(installed).mtimeMs + 2000 < statSync(lock).mtimeMs)) {
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error'], { stdio: ['ignore', 2, 2] })
}

/** @type {(script: string, ...args: string[]) => void} */
const tool = (script, ...args) =>
  run(process.execPath, [join('node_modules', script), ...args], { stdio: ['ignore', 2, 2] })

if (!flags.includes('--js')) {
  if (!has('cargo')) {
    console.error('Building kafka-topic-admin from source needs Rust 1.88 or later: install it with rustup.')
    process.exit(1)
  }
  const profile = flags.includes('--debug') ? [] : ['--release']
  tool(
    '@napi-rs/cli/dist/cli.js',
    'build',
    '--platform',
    '--no-js',
    '--dts',
    'addon.d.ts',
    '--output-dir',
    'dist',
    ...profile,
  )
  rmSync(join(ROOT, 'dist/addon.d.ts'), { force: true })
}
tool('typescript/bin/tsc')
