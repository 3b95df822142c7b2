// Removes a cluster once its owner has gone, however that happened: Ctrl-C, a failed test, or kill -9.
// The owner holds this process's standard input open, and writes +pid and -pid as servers start and end.
import { rmSync } from 'node:fs'
import { createInterface } from 'node:readline'

/** @type {Set<number>} */
const running = new Set()
for await (const line of createInterface({ input: process.stdin })) {
  if (line.startsWith('+')) running.add(Number(line.slice(1)))
  else running.delete(Number(line.slice(1)))
}
for (const pid of running) {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It has ended by itself.
  }
}
rmSync(process.argv[2], { recursive: true, force: true, maxRetries: 20 })
