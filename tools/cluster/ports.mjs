import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'

/** @type {Set<number>} */
const handedOut = new Set()

/** @type {(port: number, host?: string) => Promise<boolean>} */
export function isFree(port, host = '127.0.0.1') {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false))
    server.listen(port, host, () => server.close(() => resolve(true)))
  })
}

/** Below the range of outgoing connections, so that none takes the port while its server is down. */
export async function freePort() {
  for (;;) {
    const port = randomInt(12_000, 32_000)
    if (!handedOut.has(port) && handedOut.add(port) && (await isFree(port))) return port
  }
}
