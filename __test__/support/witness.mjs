// Other people's clients, which check what ours has done: kafkajs, one broker at a time and with no retry, and
// node-zookeeper-client.
import { once } from 'node:events'
import { readdir, stat, statfs } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import kafkajs, { Kafka, logLevel } from 'kafkajs'
import Broker from 'kafkajs/src/broker/index.js'
import zookeeper from 'node-zookeeper-client'
import { eventually } from './helpers.mjs'

const EARLIEST = -2
const SESSION_MS = 30_000

/** Writes share a connection with reads of metadata and configs. A broker answers in order, so a slow write delays them. */
export class Witness {
  #brokers = new Map()
  #connecting = new Map()
  #ackTimeoutMs

  constructor(cluster, { ackTimeoutMs = 30_000 } = {}) {
    this.cluster = cluster
    this.#ackTimeoutMs = ackTimeoutMs
    this.kafka = new Kafka({ brokers: cluster.brokers.split(','), logLevel: logLevel.NOTHING })
  }

  /** A witness of the same cluster, with connections of its own. */
  another(options) {
    return new Witness(this.cluster, options)
  }

  /** kafkajs has no public way to address one broker. */
  async broker(id) {
    if (!this.#brokers.has(id)) {
      const create = Object.getOwnPropertySymbols(this.kafka).find((symbol) =>
        symbol.description.endsWith('createCluster'),
      )
      const pools = this.kafka[create]({}).connectionPoolBuilder
      const pool = pools.build(this.cluster.endpoint(id))
      const logger = this.kafka.logger()
      this.#brokers.set(
        id,
        pool.then((connectionPool) => new Broker({ connectionPool, logger, allowAutoTopicCreation: false })),
      )
    }
    const broker = await this.#brokers.get(id)
    // Kafka 0.8 cannot be asked for its versions, and knows the first of Produce, Fetch and Metadata.
    if (this.cluster.release.startsWith('0.8')) broker.versions = Array(4).fill({ minVersion: 0, maxVersion: 0 })
    // kafkajs counts as connected before it can send, so a second caller has to wait for the first one's connect.
    if (!this.#connecting.has(broker) && !broker.isConnected()) {
      const connecting = broker.connect().finally(() => this.#connecting.delete(broker))
      this.#connecting.set(broker, connecting)
    }
    await this.#connecting.get(broker)
    return broker
  }

  /** The partitions as one broker shows them, or null. */
  async partitions(topic, id = 1) {
    try {
      const { topicMetadata } = await (await this.broker(id)).metadata([topic])
      return topicMetadata[0].partitionMetadata.sort((a, b) => a.partitionId - b.partitionId)
    } catch (error) {
      if (error.type === 'UNKNOWN_TOPIC_OR_PARTITION') return null
      throw error
    }
  }

  /** The overrides of a topic, or with a number the dynamic settings of that broker. */
  async config(subject, id = typeof subject === 'number' ? subject : 1) {
    const [type, source] = typeof subject === 'number' ? [4, 2] : [2, 1]
    const { resources } = await (await this.broker(id)).describeConfigs({
      resources: [{ type, name: String(subject) }],
    })
    const own = resources[0].configEntries.filter((entry) => entry.configSource === source)
    return Object.fromEntries(own.map((entry) => [entry.configName, entry.configValue]))
  }

  /** Replaces all the dynamic settings of a broker, as an operator would with Kafka's tool. */
  async setBrokerConfig(id, config) {
    const configEntries = Object.entries(config).map(([name, value]) => ({ name, value }))
    await (await this.broker(id)).alterConfigs({ resources: [{ type: 4, name: String(id), configEntries }] })
  }

  write(topic, partition, values, acks = 1) {
    const messages = values.map((value) => ({ key: 'k', value }))
    return this.#produce(topic, partition, messages, acks)
  }

  /** One record for each timestamp, with `acks=all`. */
  writeAt(topic, partition, timestamps) {
    const messages = timestamps.map((timestamp) => ({ key: 'k', value: String(timestamp), timestamp }))
    return this.#produce(topic, partition, messages, -1)
  }

  async #produce(topic, { partitionId: partition, leader }, messages, acks) {
    await (await this.broker(leader)).produce({
      acks,
      timeout: this.#ackTimeoutMs,
      topicData: [{ topic, partitions: [{ partition, messages }] }],
    })
  }

  /** Every broker has to show all the partitions, and each has to take a write, at the first try. */
  async firstWrites(topic, count, ids = this.cluster.ids) {
    const views = await Promise.all(ids.map((id) => this.partitions(topic, id)))
    if (views.some((view) => view?.length !== count))
      throw new Error(`Not every broker shows ${count} partitions of ${topic}`)
    await Promise.all(views[0].map((partition) => this.write(topic, partition, ['first'])))
  }

  async records(topic, { partitionId: partition, leader }) {
    const values = []
    for (let offset = 0; ; ) {
      const request = {
        maxWaitTime: 10,
        topics: [{ topic, partitions: [{ partition, fetchOffset: String(offset), maxBytes: 1 << 22 }] }],
      }
      const [{ messages, highWatermark }] = (await (await this.broker(leader)).fetch(request)).responses[0].partitions
      for (const message of messages.filter((message) => Number(message.offset) >= offset)) {
        values.push(String(message.value))
        offset = Number(message.offset) + 1
      }
      if (offset >= Number(highWatermark)) return values
    }
  }

  /** In the order of the partitions. */
  async earliestOffsets(topic) {
    const earliestOf = async ({ partitionId: partition, leader }) => {
      const topics = [{ topic, partitions: [{ partition, timestamp: EARLIEST }] }]
      const { responses } = await (await this.broker(leader)).listOffsets({ replicaId: -1, topics })
      return Number(responses[0].partitions[0].offset)
    }
    return Promise.all((await this.partitions(topic)).map(earliestOf))
  }

  /** Of a topic's records in a broker's folder. `dropped` counts the replicas that Kafka has yet to delete. */
  async bytesOn(id, topic, { dropped = false } = {}) {
    const folder = join(this.cluster.folder, `data-${id}`)
    const segment = new RegExp(`^${topic}-\\d+${dropped ? '(\\.\\w+-delete)?' : ''}/\\d+\\.log$`)
    // Kafka may delete a folder while it is being read.
    const files = await eventually(() => readdir(folder, { recursive: true }))
    const sizeOf = (file) =>
      stat(join(folder, file)).then(
        ({ size }) => size,
        () => 0,
      )
    const sizes = await Promise.all(files.filter((file) => segment.test(file)).map(sizeOf))
    return sizes.reduce((total, size) => total + size, 0)
  }

  /** Of the disk that the brokers share. */
  async freeBytes() {
    const { bavail, bsize } = await statfs(this.cluster.folder)
    return bavail * bsize
  }

  /** For a group without members. `offsets` is by partition. */
  commit(groupId, topic, offsets) {
    const partitions = Object.entries(offsets).map(([id, offset]) => ({
      partition: Number(id),
      offset: String(offset),
    }))
    const request = { groupId, groupGenerationId: -1, memberId: '', topics: [{ topic, partitions }] }
    // The first group of a cluster has to wait for `__consumer_offsets`.
    return eventually(async () => (await this.#coordinator(groupId)).offsetCommit(request))
  }

  /** Runs a consumer that commits nothing. It leaves at the end of the test, or when the result is called. */
  async join(t, groupId, topics) {
    const consumer = this.kafka.consumer({ groupId, allowAutoTopicCreation: false, maxWaitTimeInMs: 50 })
    const leave = () => consumer.disconnect()
    t.after(leave)
    await consumer.subscribe({ topics, fromBeginning: true })
    await consumer.run({ autoCommit: false, eachMessage: async () => {} })
    return leave
  }

  /** As `join`, for a member that never asks for its partitions, and so keeps its group rebalancing. */
  async joinWithoutSync(t, groupId, topics, protocolType = 'consumer') {
    const coordinator = await this.#coordinator(groupId)
    const metadata = kafkajs.AssignerProtocol.MemberMetadata.encode({ version: 0, topics })
    const timeouts = { sessionTimeout: SESSION_MS, rebalanceTimeout: SESSION_MS }
    const { memberId } = await coordinator.joinGroup({
      groupId,
      ...timeouts,
      protocolType,
      groupProtocols: [{ name: 'any', metadata }],
    })
    let leaving
    const leave = () => {
      leaving ??= coordinator.leaveGroup({ groupId, memberId })
      return leaving
    }
    t.after(leave)
    return leave
  }

  async #coordinator(groupId) {
    const { coordinator } = await (await this.broker(this.cluster.ids[0])).findGroupCoordinator({
      groupId,
      coordinatorType: 0,
    })
    return this.broker(coordinator.nodeId)
  }

  async close() {
    for (const broker of this.#brokers.values()) await (await broker).disconnect().catch(() => {})
    this.#brokers.clear()
  }
}

/** Runs `work` with a session of its own. Paths are relative to the address's chroot. */
export async function withZooKeeper(address, work, login) {
  const client = zookeeper.createClient(address, { sessionTimeout: 20_000, spinDelay: 50 })
  if (login) client.addAuthInfo('digest', Buffer.from(login))
  const call = (method) => promisify(client[method].bind(client))
  const orNull = (error) => (error.getCode?.() === zookeeper.Exception.NO_NODE ? null : Promise.reject(error))
  const bytes = (value) => Buffer.from(typeof value === 'string' ? value : JSON.stringify(value))
  const zk = {
    text: (path) => call('getData')(path).then(String, orNull),
    json: (path) => zk.text(path).then(JSON.parse),
    children: (path) => call('getChildren')(path).then((names) => names.sort(), orNull),
    stat: call('exists'),
    create: (path, value = '', ...rest) => call('create')(path, bytes(value), ...rest),
    set: (path, value) => call('setData')(path, bytes(value)),
    remove: call('remove'),
    acl: call('getACL'),
    setAcl: call('setACL'),
  }
  try {
    // The client would try for ever, and hide the failure that has left ZooKeeper down.
    const connected = once(client, 'connected', { signal: AbortSignal.timeout(120_000) })
    client.connect()
    await connected
    return await work(zk)
  } finally {
    client.close()
  }
}
