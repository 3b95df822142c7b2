// A real Kafka cluster on loopback, from Kafka's own jars. Brokers are 1, 2, 3; ZooKeeper servers 'zk1', 'zk2', 'zk3'.
import { execFile, execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { archiveFlags, needsArchive, recordArchive } from './class-archive.mjs'
import { freePort } from './ports.mjs'
import { brokerProperties, HOST, loggingProperties, zookeeperProperties } from './properties.mjs'
import { classPath, isAtLeast, jdkProgram } from './toolchain.mjs'

/**
 * @typedef {object} ClusterOptions
 * @property {string} release
 * @property {boolean} [kraft] The only mode from Kafka 4 on.
 * @property {number} [brokers] Default 3.
 * @property {number} [voters] ZooKeeper servers, or brokers that are KRaft controllers too. Default 1.
 * @property {string[]} [racks] By broker.
 * @property {string} [chroot]
 * @property {Record<string, { protocol: string, relayed?: boolean, host?: string }>} [listeners] Beside PLAINTEXT. A
 *   relayed one advertises the port `NAME-relay`, on which the caller can run a proxy. `host` is the name to advertise.
 * @property {import('./properties.mjs').Properties} [properties] More broker settings.
 * @property {import('./properties.mjs').Properties} [zookeeperProperties] More ZooKeeper settings.
 * @property {string[]} [jvm] Flags for the servers, in place of those for a quick start. With them, neither servers
 *   nor tools start from a class archive.
 */
/** @typedef {number | `zk${number}`} Server */
/** @typedef {import('node:child_process').ChildProcess} ChildProcess */

const QUICK_START = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1']
const START_LIMIT_MS = 180_000

/** @type {(count: number) => number[]} */
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1)

export class Cluster {
  /** @type {Map<string, number>} */
  #ports = new Map()
  /** @type {Map<Server | 'kdc', ChildProcess>} */
  #running = new Map()
  #reaper
  /** @type {Record<string, string>} For the servers' JVMs. */
  systemProperties = {}

  /** @param {ClusterOptions} options */
  constructor(options) {
    this.options = options
    this.release = options.release
    this.kraft = options.kraft || isAtLeast(options.release, '4.0')
    this.ids = upTo(options.brokers ?? 3)
    this.voters = upTo(options.voters ?? 1)
    this.jars = classPath(this.release)
    /** Holds everything of this cluster. It is on the class path too, for plug-ins. */
    this.folder = mkdtempSync(join(tmpdir(), 'kafka-cluster-'))
    const reaper = fileURLToPath(new URL('reaper.mjs', import.meta.url))
    this.#reaper = spawn(process.execPath, [reaper, this.folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    })
    this.#reaper.unref()
    Reflect.get(this.#reaper.stdin, 'unref').call(this.#reaper.stdin)
  }

  /** @param {ClusterOptions} options */
  static async start(options) {
    return (await Cluster.prepare(options)).bootAll()
  }

  /**
   * A cluster that has its addresses and its folder, and is not running yet.
   * @param {ClusterOptions} options
   */
  static async prepare(options) {
    const { release, jvm } = options
    if (!jvm && needsArchive(release)) await recordArchive(release, (flag) => startAndShutDown(release, flag))
    const cluster = new this(options)
    const extra = Object.keys(options.listeners ?? {}).flatMap((name) => [name, `${name}-relay`])
    for (const name of ['PLAINTEXT', 'CONTROLLER', 'zk', 'zk-tls', 'quorum', 'election', ...extra]) {
      for (const id of new Set([...cluster.ids, ...cluster.voters]))
        cluster.#ports.set(`${name} ${id}`, await freePort())
    }
    cluster.writeProperties('server-log', loggingProperties(cluster.release, 'INFO', 'out'))
    cluster.writeProperties('tool-log', loggingProperties(cluster.release, 'WARN', 'err'))
    return cluster
  }

  /** @type {(name: string, id: number) => number} */
  port(name, id) {
    const port = this.#ports.get(`${name} ${id}`)
    if (!port) throw new Error(`Server ${id} has no port ${name}.`)
    return port
  }

  /** @param {number} id */
  endpoint(id) {
    return { host: HOST, port: this.port('PLAINTEXT', id) }
  }

  /** @param {string} listener */
  addresses(listener, ids = this.ids, host = this.options.listeners?.[listener]?.host ?? HOST) {
    return ids.map((id) => `${host}:${this.port(listener, id)}`).join()
  }

  get brokers() {
    return this.addresses('PLAINTEXT')
  }

  get zookeeper() {
    return this.addresses('zk', this.voters) + (this.options.chroot ?? '')
  }

  /**
   * Adds settings, which hold from each server's next start.
   * @param {Partial<Record<'broker' | 'zookeeper', import('./properties.mjs').Properties>>} settings
   */
  configure({ broker, zookeeper }) {
    this.options.properties = { ...this.options.properties, ...broker }
    this.options.zookeeperProperties = { ...this.options.zookeeperProperties, ...zookeeper }
  }

  /**
   * Puts a plug-in on the brokers' class path.
   * @param {string} source
   */
  compile(source) {
    execFileSync(jdkProgram(this.release, 'javac'), ['-proc:none', '-cp', this.jars, '-d', this.folder, source])
  }

  async bootAll() {
    try {
      if (this.kraft) await this.#formatAll()
      else await Promise.all(this.voters.map((id) => this.boot(`zk${id}`)))
      await Promise.all(this.ids.map((id) => this.boot(id)))
      return this
    } catch (error) {
      await this.stop()
      throw error
    }
  }

  async #formatAll() {
    const clusterId = `A${randomBytes(16).toString('base64url').slice(1)}`
    await Promise.all(this.ids.map((id) => this.format(id, clusterId)))
  }

  /** @type {(id: number, clusterId: string) => Promise<void>} */
  async format(id, clusterId) {
    const args = ['format', `--cluster-id=${clusterId}`, '-c', this.#settingsFile(id)]
    const { status, stdout, stderr } = await this.java('kafka.tools.StorageTool', args)
    if (status !== 0) throw new Error(`Server ${id} could not be formatted:\n${stdout}${stderr}`)
  }

  /**
   * The settings for a broker's next start.
   * @param {number} id
   */
  propertiesOf(id) {
    return brokerProperties(this, id)
  }

  /** @param {Server} server */
  #settingsFile(server) {
    if (typeof server === 'number') return this.writeProperties(String(server), this.propertiesOf(server))
    const id = Number(server.slice(2))
    const properties = zookeeperProperties(this, id)
    mkdirSync(String(properties.dataDir), { recursive: true })
    writeFileSync(join(String(properties.dataDir), 'myid'), String(id))
    return this.writeProperties(server, properties)
  }

  /** @type {(name: string, properties: import('./properties.mjs').Properties) => string} */
  writeProperties(name, properties) {
    const file = join(this.folder, `${name}.properties`)
    writeFileSync(
      file,
      Object.entries(properties)
        .map(([key, value]) => `${key}=${value}\n`)
        .join(''),
    )
    return file
  }

  /** @param {'server' | 'tool'} kind */
  #javaFlags(kind) {
    const property = isAtLeast(this.release, '4.0') ? 'log4j2.configurationFile' : 'log4j.configuration'
    const { jvm } = this.options
    return [
      ...((kind === 'server' && jvm) || QUICK_START),
      ...(jvm ? [] : archiveFlags(this.release)),
      ...Object.entries(kind === 'server' ? this.systemProperties : {}).map(([name, value]) => `-D${name}=${value}`),
      '-XX:-UsePerfData',
      '-Djava.net.preferIPv4Stack=true',
      '-Dzookeeper.jmx.log4j.disable=true',
      `-Djava.io.tmpdir=${this.folder}`,
      `-D${property}=file:${join(this.folder, `${kind}-log.properties`)}`,
      ...['-cp', [this.jars, this.folder].join(delimiter)],
    ]
  }

  /**
   * Starts a server, or starts it again, and waits until it serves.
   * @param {Server} server
   * @returns {Promise<void>}
   */
  async boot(server, deadline = Date.now() + START_LIMIT_MS) {
    const isBroker = typeof server === 'number'
    const main = isBroker ? 'kafka.Kafka' : 'org.apache.zookeeper.server.quorum.QuorumPeerMain'
    const log = join(this.folder, `${server}.log`)
    const output = openSync(log, 'w')
    const args = [...this.#javaFlags('server'), main, this.#settingsFile(server)]
    const child = spawn(jdkProgram(this.release), args, {
      stdio: ['ignore', output, output],
      detached: true,
      cwd: this.folder,
    })
    closeSync(output)
    this.adopt(server, child)

    const tlsPort = this.options.zookeeperProperties?.secureClientPort
    const zookeeperStarted = tlsPort ? new RegExp(`bound to port ${tlsPort}`) : /binding to port/
    const started = isBroker ? /Kafka ?Server.* started/ : zookeeperStarted
    for (let text = ''; !started.test(text); text = readFileSync(log, 'utf8')) {
      const hasEnded = child.exitCode !== null || child.signalCode !== null
      // A killed broker's registration outlives it by a session timeout, and stops its successor.
      if (hasEnded && Date.now() < deadline && /NodeExists|already registered/.test(readFileSync(log, 'utf8')))
        return this.boot(server, deadline)
      if (hasEnded || Date.now() > deadline) throw new Error(`Server ${server} did not start:\n${text.slice(-4000)}`)
      await sleep(100)
    }
  }

  /**
   * Has a process end with the cluster, however that ends.
   * @type {(server: Server | 'kdc', child: ChildProcess) => void}
   */
  adopt(server, child) {
    child.unref()
    this.#running.set(server, child)
    this.#reaper.stdin.write(`+${child.pid}\n`)
    child.on('exit', () => this.#reaper.stdin.writable && this.#reaper.stdin.write(`-${child.pid}\n`))
  }

  /**
   * @param {Server | 'kdc'} server
   * @param {'SIGKILL' | 'SIGTERM'} [signal] SIGTERM lets a broker hand over its partitions first.
   */
  async kill(server, signal = 'SIGKILL') {
    const child = this.#running.get(server)
    if (!child || child.exitCode !== null || child.signalCode !== null) return
    child.ref()
    child.kill(signal)
    await once(child, 'exit')
  }

  /** @type {(server: Server, frozen?: boolean) => void} */
  freeze(server, frozen = true) {
    this.#running.get(server)?.kill(frozen ? 'SIGSTOP' : 'SIGCONT')
  }

  async stop() {
    await Promise.all([...this.#running.keys()].map((server) => this.kill(server)))
    if (!this.#reaper.stdin.writable) return
    this.#reaper.ref()
    this.#reaper.stdin.end()
    await once(this.#reaper, 'exit')
  }

  /**
   * Runs a class, or a Java source file, with this release's jars, until it ends or `signal` fires.
   * @type {(main: string, args: string[], input?: string, signal?: AbortSignal) => Promise<{ status: number | null, stdout: string, stderr: string }>}
   */
  java(main, args, input = '', signal = undefined) {
    return new Promise((resolve) => {
      const options = { maxBuffer: 1 << 28, timeout: START_LIMIT_MS, signal }
      const child = execFile(
        jdkProgram(this.release),
        [...this.#javaFlags('tool'), main, ...args],
        options,
        (_, stdout, stderr) => resolve({ status: child.exitCode, stdout, stderr }),
      )
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  /**
   * This release's kafka-topics.sh. Without an address among the arguments it gets this cluster's.
   * @param {string[]} args
   */
  topics(args) {
    const main = isAtLeast(this.release, '3.7') ? 'org.apache.kafka.tools.TopicCommand' : 'kafka.admin.TopicCommand'
    const address = isAtLeast(this.release, '3.0')
      ? ['--bootstrap-server', this.brokers]
      : ['--zookeeper', this.zookeeper]
    return this.java(main, [
      ...(args.some((arg) => /^--?(bootstrap-server|zookeeper)/.test(arg)) ? [] : address),
      ...args,
    ])
  }
}

/** @type {(release: string, flag: string) => Promise<void>} */
async function startAndShutDown(release, flag) {
  const cluster = await Cluster.start({ release, brokers: 1, jvm: [...QUICK_START, flag] })
  try {
    await cluster.kill(1, 'SIGTERM')
  } finally {
    await cluster.stop()
  }
}
