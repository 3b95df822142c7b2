// Installs the dependencies if they are missing, and builds the addon and the facade into dist/.
//   --js              the facade only
//   --debug           an addon that is quick to build and slow to run
//   --target TRIPLE   an addon to publish; for Linux this needs cargo-zigbuild
import { chmodSync, cpSync, existsSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { buildWithZig, environmentFor } from './cargo.mjs'
import { has, ROOT, run, runTogether } from './run.mjs'

/** It lies with the files that it describes, so that it cannot outlive them. Only a debug build keeps it. */
const TSC_STATE = join(ROOT, 'dist/debug.tsbuildinfo')

const flags = process.argv.slice(2)
const installed = join(ROOT, 'node_modules/.package-lock.json')
const lock = join(ROOT, 'package-lock.json')
// As npm's `prepare`, this runs inside an install.
const isInstalling = process.env.npm_lifecycle_event === 'prepare' && existsSync(join(ROOT, 'node_modules/typescript'))
if (!isInstalling && (!existsSync(installed) || statSync(installed).mtimeMs + 2000 < statSync(lock).mtimeMs)) {
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error'], { stdio: ['ignore', 2, 2] })
}

const isDebug = flags.includes('--debug')
if (!isDebug) rmSync(TSC_STATE, { force: true })
const tscFlags = isDebug ? ['--incremental', '--tsBuildInfoFile', TSC_STATE] : []
const builds = [tool('the facade', 'typescript/bin/tsc', tscFlags)]
if (!flags.includes('--js')) {
  if (!has('cargo')) {
    console.error('Building kafka-topic-admin from source needs Rust 1.88 or later: install it with rustup.')
    process.exit(1)
  }
  const target = flags.includes('--target') ? flags[flags.indexOf('--target') + 1] : undefined
  if (target?.includes('linux')) buildForLinux(target)
  else {
    const output = ['--platform', '--no-js', '--dts', 'addon.d.ts', '--output-dir', 'dist']
    const options = [...(isDebug ? [] : ['--release']), ...(target ? ['--target', target] : [])]
    const env = target ? environmentFor(target) : process.env
    builds.push(tool('the addon', '@napi-rs/cli/dist/cli.js', ['build', ...output, ...options], env))
  }
}
await runTogether(builds)
rmSync(join(ROOT, 'dist/addon.d.ts'), { force: true })
chmodSync(join(ROOT, 'dist/cli/main.js'), 0o755)

/**
 * @param {string} product
 * @param {string} script
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {import('./run.mjs').Job}
 */
function tool(product, script, args, env) {
  return {
    name: `the build of ${product}`,
    program: process.execPath,
    args: [join('node_modules', script), ...args],
    options: { stdio: ['ignore', 2, 2], env },
  }
}

/** @param {string} target */
function buildForLinux(target) {
  const [cpu, , , libc] = target.split('-')
  const platform = `linux-${cpu === 'x86_64' ? 'x64' : 'arm64'}-${libc}`
  cpSync(buildWithZig(target), join(ROOT, `dist/kafka-topic-admin.${platform}.node`))
}
