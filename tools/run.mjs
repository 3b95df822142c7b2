import { execFile, spawnSync } from 'node:child_process'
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
 * Starts a program in the project's root. This process waits for it before it ends, and fails if it does. Its output is
 * held back, so that it does not mix with that of a `run` at the same time.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 */
export function runInBackground(program, args, env) {
  execFile(program, args, { cwd: ROOT, env }, (error, stdout, stderr) => {
    process.stdout.write(stdout)
    process.stderr.write(error?.message ?? stderr)
    if (error) process.exitCode = 1
  })
}

/**
 * Whether a program can be started.
 * @param {string} program
 */
export function has(program, flag = '--version') {
  return spawnSync(program, [flag], { stdio: 'ignore' }).status === 0
}
