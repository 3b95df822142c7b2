// Changes the file of contexts, whole or not at all, and for one command at a time.
import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { inFile } from '../../config/file'
import { AdminError } from '../../error'
import { type Contexts, contextsPath, readContexts, VERSION } from './file'

const LOCK_WAIT_MS = 3000
const LOCK_POLL_MS = 20

/** The next version is written beside the file and then renamed. Whoever has created that draft holds the lock. */
export async function updateContexts(change: (contexts: Contexts) => void): Promise<Contexts> {
  const path = contextsPath()
  // People link this file into a repository of their settings, and a rename would cut that link.
  const file = existsSync(path) ? realpathSync(path) : path
  const draft = `${file}.lock`
  inFile(dirname(file), () => mkdirSync(dirname(file), { recursive: true }))
  await lock(draft, inFile(file, () => statSync(file, { throwIfNoEntry: false }))?.mode)
  try {
    const contexts = readContexts(path)
    change(contexts)
    const saved = { version: VERSION, current: contexts.current, contexts: Object.fromEntries(contexts.byName) }
    inFile(path, () => {
      writeFileSync(draft, `${JSON.stringify(saved, null, 2)}\n`, { flush: true })
      renameSync(draft, file)
    })
    return contexts
  } catch (error) {
    rmSync(draft, { force: true })
    throw error
  }
}

async function lock(draft: string, mode: number | undefined): Promise<void> {
  for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(LOCK_POLL_MS)) {
    if (inFile(draft, () => createUnlessTaken(draft, mode))) return
  }
  throw new AdminError('TIMEOUT', `Another command is changing the contexts. If none is running, delete ${draft}.`)
}

function createUnlessTaken(path: string, mode: number | undefined): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx', mode })
    return true
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false
    throw error
  }
}
