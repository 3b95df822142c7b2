import { exec } from 'node:child_process'
import type { Socket } from 'node:net'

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
    const fail = (what: string) => reject(new Error(`--token-command ${what}`))
    const limit = AbortSignal.timeout(LIMIT_MS)
    const child = exec(command, { signal: limit }, (error, stdout, stderr) => {
      process.off('exit', stop)
      if (limit.aborted) fail(`did not end in ${LIMIT_MS / 1000} s.`)
      else if (error) fail(`ended with ${error.signal ?? `status ${error.code}`}. ${stderr.trim().slice(0, 300)}`)
      else if (stdout.trim() === '') fail('printed nothing.')
      else resolve(stdout.trim())
    })
    const stop = () => child.kill()
    process.once('exit', stop)
    child.stdin?.end()
    // Only the pending call keeps us alive, so that a command which hangs cannot hold us past our deadline.
    for (const handle of [child, child.stdout as Socket, child.stderr as Socket]) handle.unref()
  })
}
