import { exec } from 'node:child_process'

const LIMIT_MS = 30_000
/** One run needs a token for each broker, and need not start the program for each. */
const REUSE_MS = 30_000

/** A token callback that runs a shell command. Its output never appears in an error. */
export function tokenFrom(command: string): () => Promise<string> {
  let last: { token: Promise<string>; at: number } | undefined
  return () => {
    if (!last || Date.now() - last.at > REUSE_MS) last = { token: run(command), at: Date.now() }
    return last.token
  }
}

function run(command: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = exec(command, { timeout: LIMIT_MS }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.trim())
      reject(
        new Error(
          `--token-command ended with ${error.signal ?? `status ${error.code}`}. ${stderr.trim().slice(0, 300)}`,
        ),
      )
    })
    child.stdin?.end()
  })
}
