import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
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

/** @typedef {{ name: string, program: string, args: string[], options?: import('node:child_process').SpawnOptions }} Job */

/**
 * As `run`, for programs that share the cores. It waits for them all, so that none outlives this process.
 * @param {Job[]} jobs
 */
export async function runTogether(jobs) {
  const passed = await Promise.all(jobs.map(passes))
  const failed = jobs.filter((_, index) => !passed[index])
  for (const { name } of failed) console.error(`Failed: ${name}. The output is further up.`)
  if (failed.length > 0) process.exit(1)
}

/** @param {Job} job */
async function passes({ program, args, options }) {
  try {
    const [status] = await once(spawn(program, args, { cwd: ROOT, stdio: 'inherit', ...options }), 'close')
    return status === 0
  } catch (error) {
    console.error(`Cannot run ${program}: ${/** @type {Error} */ (error).message}`)
    return false
  }
}

/**
 * Whether a program can be started.
 * @param {string} program
 */
export function has(program, flag = '--version') {
  return spawnSync(program, [flag], { stdio: 'ignore' }).status === 0
}

/**
 * Ends this process as a failure.
 * @param {string} message
 * @returns {never}
 */
export function quit(message) {
  console.error(message)
  process.exit(1)
}
