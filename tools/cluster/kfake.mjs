// kfake on loopback: a second implementation of Kafka's protocol, in one Go process. Its brokers are 1, 2, 3.
import { execFileSync, spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../run.mjs'
import { freePort } from './ports.mjs'
import { HOST } from './properties.mjs'
import { CACHE, go } from './toolchain.mjs'

const SOURCE = join(ROOT, 'tools', 'kfake')

/** The program, built once for each state of its source. */
function program() {
  const hash = createHash('sha256')
  for (const file of readdirSync(SOURCE).sort()) hash.update(readFileSync(join(SOURCE, file)))
  const built = join(CACHE, `kfake-${hash.digest('hex').slice(0, 12)}`)
  if (existsSync(built)) return built

  const least = /^go (.*)/m.exec(readFileSync(join(SOURCE, 'go.mod'), 'utf8'))?.[1] ?? '1'
  const partial = `${built}.partial-${process.pid}`
  mkdirSync(CACHE, { recursive: true })
  console.error(`Building kfake as ${built}...`)
  execFileSync(go(least), ['build', '-buildvcs=false', '-o', partial], {
    cwd: SOURCE,
    env: { ...process.env, CGO_ENABLED: '0' },
    stdio: ['ignore', 2, 2],
  })
  renameSync(partial, built)
  return built
}

export class Kfake {
  #ports
  #process

  /** @param {number[]} ports */
  constructor(ports) {
    this.#ports = ports
    this.ids = ports.map((_, index) => index + 1)
    this.brokers = ports.map((port) => `${HOST}:${port}`).join()
    this.#process = spawn(program(), ports.map(String), { stdio: ['pipe', 'pipe', 'inherit'] })
  }

  static async start(brokers = 3) {
    const kfake = new this(await Promise.all(Array.from({ length: brokers }, freePort)))
    // It prints one line once it listens, and nothing if it fails.
    for await (const _ of kfake.#process.stdout) return kfake
    throw new Error('kfake did not start. Its output is further up.')
  }

  /** @param {number} id */
  endpoint(id) {
    return { host: HOST, port: this.#ports[id - 1] }
  }

  async stop() {
    if (this.#process.exitCode !== null || this.#process.signalCode !== null) return
    this.#process.stdin.end()
    await once(this.#process, 'exit')
  }
}
