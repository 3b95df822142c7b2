import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { after, afterEach, describe, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { Admin } from 'kafka-topic-admin'
import { Cluster } from '../../tools/cluster/cluster.mjs'
import { isAtLeast } from '../../tools/cluster/toolchain.mjs'
import { eventually } from './helpers.mjs'
import { RELAYED } from './proxy.mjs'
import { Witness, withZooKeeper } from './witness.mjs'

/** Brokers act on a notice of a config change within milliseconds. */
const NOTICE_LIFETIME_MS = 5000

/** A cluster that all the tests of one file share, and the means to check it from outside. */
export class Stage {
  /** How a suite declares a test. A real cluster has all that a test `needs`, and Node passes over that option. */
  test = test
  /** The rows of the compatibility table that this server lacks, whatever its release. */
  unsupported = []
  /** When each notice under /config/changes was first listed. */
  #notices = new Map()

  constructor(cluster, witness = new Witness(cluster)) {
    this.cluster = cluster
    this.witness = witness
    this.routes = [...(cluster.kraft ? [] : ['zookeeper']), ...(this.since('2.0') ? ['broker'] : [])]
    after(async () => {
      await this.witness.close()
      await cluster.stop()
    })
  }

  /** With `policy`, the brokers refuse topics whose names start with "forbidden", and config keys that hold "unnoted". */
  static async start({ policy, ...options }) {
    const cluster = await Cluster.prepare({ listeners: isAtLeast(options.release, '2.0') ? RELAYED : {}, ...options })
    if (policy) {
      cluster.compile(fileURLToPath(new URL('../fixtures/Policy.java', import.meta.url)))
      cluster.configure({
        broker: { 'create.topic.policy.class.name': 'Policy', 'alter.config.policy.class.name': 'Policy' },
      })
    }
    return new Stage(await cluster.bootAll())
  }

  get title() {
    return `Kafka ${this.cluster.release}, ${this.cluster.kraft ? 'KRaft' : 'ZooKeeper mode'}`
  }

  since(release) {
    return isAtLeast(this.cluster.release, release)
  }

  address(route) {
    return route === 'zookeeper' ? { zookeeper: this.cluster.zookeeper } : { brokers: this.cluster.brokers }
  }

  /** Runs each suite on each of these routes. */
  run(suites, routes = this.routes) {
    for (const route of routes) {
      const address = this.address(route)
      const { cluster, witness, test } = this
      const context = { stage: this, cluster, witness, route, address, admin: new Admin(address), test }
      for (const suite of suites) {
        describe(`${suite.name}: ${this.title}, ${route} route`, () => {
          afterEach(() => this.dropOldNotices())
          suite(context)
        })
      }
    }
  }

  zk(work, login) {
    return withZooKeeper(this.cluster.zookeeper, work, login)
  }

  /** The replicas and overrides that the cluster holds for a topic, or null. */
  async stored(name, via = 1) {
    if (this.cluster.kraft) {
      const partitions = await this.witness.partitions(name, via)
      return (
        partitions && {
          replicas: partitions.map(({ replicas }) => replicas),
          config: await this.witness.config(name, via),
        }
      )
    }
    return this.zk(async (zk) => {
      const [topic, config] = await Promise.all([zk.json(`/brokers/topics/${name}`), zk.json(`/config/topics/${name}`)])
      return topic && { replicas: Object.values(topic.partitions), config: config?.config ?? {} }
    })
  }

  /** The stored replicas of each partition of a topic that exists. */
  async layout(name) {
    return (await this.stored(name)).replicas
  }

  /** In ZooKeeper mode the real one; on KRaft the quorum's leader. */
  async controller() {
    if (!this.cluster.kraft) return eventually(() => this.zk(async (zk) => (await zk.json('/controller')).brokerid))
    const args = ['--bootstrap-server', this.cluster.brokers, 'describe', '--status']
    const { stdout } = await this.cluster.java('org.apache.kafka.tools.MetadataQuorumCommand', args)
    return Number(/LeaderId:\s+(\d+)/.exec(stdout)[1])
  }

  ensembleLeader() {
    const status = (id) => text(connect(this.cluster.port('zk', id), '127.0.0.1').end('srvr'))
    return eventually(async () => {
      const index = (await Promise.all(this.cluster.voters.map(status))).findIndex((reply) =>
        reply.includes('Mode: leader'),
      )
      if (index < 0) throw new Error('The ensemble has no leader')
      return `zk${index + 1}`
    })
  }

  /** Runs `work` while a broker is stopped and the cluster knows it, and then brings the broker back. */
  async without(id, work) {
    const admin = new Admin(this.address(this.routes.at(-1)))
    const isListed = async () => (await admin.describeCluster()).brokers.some((broker) => broker.id === id)
    await this.cluster.kill(id, 'SIGTERM')
    try {
      await eventually(async () => (await isListed()) && Promise.reject(new Error(`Broker ${id} is still listed`)))
      return await work()
    } finally {
      await this.cluster.boot(id)
      await this.witness.close()
      await this.healthy()
    }
  }

  async healthy() {
    const admin = new Admin(this.address(this.routes.at(-1)))
    await eventually(async () => {
      const sick = await admin.describeTopics(undefined, { only: ['under-replicated', 'unavailable'], config: false })
      const { brokers } = await admin.describeCluster()
      if (sick.length > 0 || brokers.length < this.cluster.ids.length)
        throw new Error(`Not healthy: ${JSON.stringify(sick[0])}`)
    }, 120_000)
    await admin.close()
  }

  /**
   * In ZooKeeper mode, each config change has every broker read all the notices of the last 15 minutes. After hundreds
   * of tests that takes most of the machine.
   */
  async dropOldNotices() {
    if (this.cluster.kraft) return
    await this.zk(async (zk) => {
      const names = (await zk.children('/config/changes')) ?? []
      const now = Date.now()
      this.#notices = new Map(names.map((name) => [name, this.#notices.get(name) ?? now]))
      const old = names.filter((name) => now - this.#notices.get(name) > NOTICE_LIFETIME_MS)
      // A broker, or a test that runs beside this one, may remove one first.
      await Promise.allSettled(old.map((name) => zk.remove(`/config/changes/${name}`)))
    })
  }

  /** Keeps a shared cluster small, so that its brokers restart quickly. */
  async sweep() {
    const admin = new Admin(this.address(this.routes.at(-1)))
    await admin.deleteTopics(await admin.listTopics(), { ifExists: true, timeoutMs: 120_000 })
    await admin.close()
  }
}
