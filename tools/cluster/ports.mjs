import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'
import { HOST } from './properties.mjs'

/** @type {Set<number>} */
const handedOut = new Set()

/** @type {(port: number) => Promise<boolean>} */
export function isFree(port) {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false))
    server.listen(port, HOST, () => server.close(() => resolve(true)))
  })
}

/** Below the range of outgoing connections, so that none takes the port while its server is down. */
export async function freePort() {
  for (;;) {
    const port = randomInt(12_000, 32_000)
    if (!handedOut.has(port) && handedOut.add(port) && (await isFree(port))) return port
  }
}
