// A MemoryCluster behind the surface of Stage, Cluster and Witness, so that the suites of real clusters run on it.
import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { MemoryCluster } from 'kafka-topic-admin/testing'
import { offline } from '../../dist/offline.js'
import { range } from './helpers.mjs'
import { testWithout } from './needs.mjs'
import { Stage } from './stage.mjs'
import { Witness } from './witness.mjs'

/** Roughly what Kafka stores beside a batch's values. */
const BATCH_OVERHEAD_BYTES = 70
const DISK_BYTES = 2 ** 40

export class MemoryStage extends Stage {
  /** Takes the options of `Stage.start`, and passes over those that only a real cluster has. */
  static start({ brokers = 3, racks }) {
    const cluster = new StagedCluster(brokers, racks)
    return new MemoryStage(cluster, new MemoryWitness(cluster))
  }

  get title() {
    return 'in memory'
  }

  isInMemory = true
  test = testWithout(['sockets', 'tools', 'client', 'properties', 'controller', 'process', 'terminal'])
}

class StagedCluster {
  release = '4.4.0'
  kraft = true
  #memory

  constructor(count, racks) {
    this.options = { racks }
    this.ids = range(count).map((index) => index + 1)
    this.#memory = new MemoryCluster({ brokers: this.ids.map((id) => ({ id, rack: racks?.[id - 1] })) })
    this.brokers = this.#memory.options.brokers
  }

  endpoint(id) {
    const [domain, port] = this.brokers.split(':')
    return { host: `broker-${id}.${domain}`, port: Number(port) }
  }

  async boot(id) {
    this.#memory.startBroker(id)
  }

  async kill(id, signal) {
    assert.equal(signal, 'SIGTERM', 'A broker in memory can only be shut down cleanly')
    this.#memory.stopBroker(id)
  }

  async stop() {}
}

/** An error with the `type` that kafkajs gives Kafka's refusal. */
const refusal = (type) => Object.assign(new Error(type), { type })

/** Reads through Admins of its own. The cluster only counts records, so the witness keeps their values. */
class MemoryWitness {
  #admins = new Map()
  /** The values written so far, by topic id and partition. */
  #values
  /** By id: `{ members, offsets }`. */
  #groups = new Map()

  constructor(cluster, values = new Map()) {
    this.cluster = cluster
    this.#values = values
  }

  another() {
    return new MemoryWitness(this.cluster, this.#values)
  }

  async broker(id) {
    if (!this.#admins.has(id)) {
      const { host, port } = this.cluster.endpoint(id)
      this.#admins.set(id, new Admin({ brokers: `${host}:${port}`, readOnly: true }))
    }
    return this.#admins.get(id)
  }

  async partitions(topic, id = 1) {
    try {
      const { partitions } = await (await this.broker(id)).describeTopic(topic, { config: false })
      return partitions.map(({ id, leader, ...lists }) => ({ partitionId: id, leader: leader ?? -1, ...lists }))
    } catch (error) {
      if (error.code === 'TOPIC_NOT_FOUND') return null
      throw error
    }
  }

  /** The overrides of a topic, or with a number the dynamic settings of that broker. */
  async config(subject, id = 1) {
    if (typeof subject === 'number') return offline('brokerConfig', { address: this.cluster.brokers, id: subject })
    const entries = Object.entries(await (await this.broker(id)).describeTopicConfig(subject))
    const own = entries.filter(([, { source }]) => source === 'topic')
    return Object.fromEntries(own.map(([key, { value }]) => [key, value]))
  }

  async setBrokerConfig(id, config) {
    offline('setBrokerConfig', { address: this.cluster.brokers, id, config })
  }

  /** Refuses what Kafka 4 would: a write to another broker than the leader, and acks=all with too few in sync. */
  async write(topic, { partitionId: partition, leader }, values, acks = 1, timestamp = Date.now()) {
    const { id, config, partitions } = await (await this.broker(leader)).describeTopic(topic)
    const { replicas, isr, leader: current } = partitions[partition]
    if (current !== leader) throw refusal('NOT_LEADER_FOR_PARTITION')
    const required = Math.min(Number(config['min.insync.replicas'] ?? 1), replicas.length)
    if (acks === -1 && isr.length < required) throw refusal('NOT_ENOUGH_REPLICAS')
    const bytes = BATCH_OVERHEAD_BYTES + Buffer.byteLength(values.join(''))
    const records = values.length
    offline('appendRecords', { address: this.cluster.brokers, topic, partition, records, bytes, timestamp })
    this.#valuesOf(id, partition).push(...values)
  }

  async writeAt(topic, partition, timestamps) {
    for (const timestamp of timestamps) await this.write(topic, partition, [String(timestamp)], -1, timestamp)
  }

  async earliestOffsets(topic) {
    const { partitions } = await (await this.broker(1)).describeTopic(topic, { offsets: true, config: false })
    return partitions.map(({ offsets }) => offsets.earliest)
  }

  async bytesOn(id, topic) {
    const { partitions } = await (await this.broker(id)).describeTopic(topic, { sizes: true, config: false })
    const held = partitions.filter(({ replicas }) => replicas.includes(id))
    return held.reduce((total, { sizeBytes }) => total + sizeBytes, 0)
  }

  async freeBytes() {
    return DISK_BYTES
  }

  async commit(id, topic, offsets) {
    const added = Object.entries(offsets).map(([partition, offset]) => ({
      topic,
      partition: Number(partition),
      offset,
    }))
    this.#changeGroup(id, (group) => group.offsets.push(...added))
  }

  async join(t, id, topics) {
    this.#changeGroup(id, (group) => group.members.add(topics))
    const leave = () => this.#changeGroup(id, (group) => group.members.delete(topics))
    t.after(leave)
    return leave
  }

  #changeGroup(id, change) {
    const group = this.#groups.get(id) ?? { members: new Set(), offsets: [] }
    this.#groups.set(id, group)
    change(group)
    offline('setGroup', { address: this.cluster.brokers, id, members: [...group.members], offsets: group.offsets })
  }

  firstWrites(...args) {
    return Witness.prototype.firstWrites.apply(this, args)
  }

  /** The values from offset 0 to the high watermark. */
  async records(topic, { partitionId: partition, leader }) {
    const { id, partitions } = await (await this.broker(leader)).describeTopic(topic, { offsets: true, config: false })
    const { earliest, latest } = partitions[partition].offsets
    if (earliest > 0) throw refusal('OFFSET_OUT_OF_RANGE')
    return this.#valuesOf(id, partition).slice(0, latest)
  }

  async close() {}

  #valuesOf(topicId, partition) {
    const key = `${topicId} ${partition}`
    if (!this.#values.has(key)) this.#values.set(key, [])
    return this.#values.get(key)
  }
}
