import { spawn, spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))

/**
 * Runs a program in the project's root, and ends this process if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  const shell = process.platform === 'win32' && program === 'npm'
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: 'inherit', shell, ...options })
  if (error) console.error(`Cannot run ${program}: ${error.message}`)
  if (status !== 0) process.exit(status ?? 1)
}

/**
 * Starts a program in the project's root, and fails this process if it fails. It prints directly, since a `run` that
 * fails ends this process at once, and output that was held back would be lost.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 */
export function runInBackground(program, args, env) {
  spawn(program, args, { cwd: ROOT, stdio: 'inherit', env }).on('close', (status) => {
    if (status === 0) return
    console.error(`${program} ${args.join(' ')} has failed. Its output is further up.`)
    process.exitCode = 1
  })
}

/**
 * Whether a program can be started.
 * @param {string} program
 */
export function has(program, flag = '--version') {
  return spawnSync(program, [flag], { stdio: 'ignore' }).status === 0
}
