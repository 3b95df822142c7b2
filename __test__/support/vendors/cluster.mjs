// A small cluster in memory that acts as Kafka on KRaft does, with every change seen everywhere at once. Each `on…`
// method answers one API. A vendor overrides the methods below those, which each deal with one item of a request.
import { range } from '../helpers.mjs'
import { APIS, BROKER_RESOURCE, ERRORS, SOURCES, versionsOf } from './messages.mjs'

const CLUSTER_ID = 'mock-cluster'
/** Read to IdempotentWrite, a bit for each (KIP-430). */
const ALL_PERMISSIONS = 0b1_1111_1111_1000
const DELETE_KEY = 1
/** What the counts in CreateTopics are with an assignment, or to ask for the default. */
const NO_COUNT = -1

export const refusal = (name, message) => ({ error: ERRORS[name], message })
export const configOf = (settings) => Object.fromEntries(settings.map(({ name, value }) => [name, value]))

export class MockCluster {
  /** The version that is listed of each API. */
  apis = versionsOf(...Object.keys(APIS).filter((name) => name !== 'DescribeLogDirs'))
  /** The keys that DescribeConfigs lists for a topic without overrides. */
  defaults = {
    'cleanup.policy': 'delete',
    'max.message.bytes': '1048588',
    'min.insync.replicas': '1',
    'retention.bytes': '-1',
    'retention.ms': '604800000',
  }
  /** By name: `{ id, config, partitions: [{ replicas, isr }] }`. */
  topics = new Map()
  /** In order: `{ api, broker, request, reply }`. */
  requests = []
  controller = 1
  #topicsMade = 0

  /** The brokers' ids start at 1. */
  constructor({ brokers = 3, racks = [] } = {}) {
    this.brokers = range(brokers).map((index) => ({ id: index + 1, rack: racks[index] }))
  }

  // For tests.

  /** Stores a topic as it is given, past every quirk. */
  addTopic(name, assignment, config = {}) {
    const topic = { id: Buffer.alloc(16, ++this.#topicsMade), config, partitions: assignment.map(inSync) }
    this.topics.set(name, topic)
    return topic
  }

  replicasOf(name) {
    return this.topics.get(name).partitions.map(({ replicas }) => replicas)
  }

  configOf(name) {
    return this.topics.get(name).config
  }

  received(api) {
    return this.requests.filter((request) => request.api === api)
  }

  // Requests.

  onApiVersions() {
    const listed = Object.entries(this.apis)
    return { apis: listed.map(([name, version]) => ({ key: APIS[name].key, oldest: version, newest: version })) }
  }

  onDescribeCluster() {
    const { brokers, controller } = this
    return { brokers, controller, clusterId: CLUSTER_ID, endpointType: 1, permissions: ALL_PERMISSIONS }
  }

  onMetadata(request, broker) {
    const names = request.topics?.map(({ name }) => name) ?? [...this.topics.keys()]
    const topics = names.map((name) => {
      const topic = this.topics.get(name)
      if (!topic) return { name, ...refusal('UNKNOWN_TOPIC_OR_PARTITION') }
      const partitions = topic.partitions.map((stored, index) => ({ index, ...this.show(stored, index, broker) }))
      return { name, id: topic.id, partitions, permissions: ALL_PERMISSIONS }
    })
    return { ...this.onDescribeCluster(), topics }
  }

  onListOffsets({ topics }, broker) {
    const answer = (stored) => (this.serves(stored, broker) ? { offset: 0 } : refusal('NOT_LEADER_OR_FOLLOWER'))
    return { topics: this.#answerPartitions(topics, answer) }
  }

  onCreateTopics({ topics, validateOnly }, broker) {
    return { topics: topics.map((asked) => ({ name: asked.name, ...this.create(asked, validateOnly, broker) })) }
  }

  onDeleteTopics({ names }, broker) {
    return { topics: names.map((name) => ({ name, ...this.#ifFound(name, () => this.delete(name, broker)) })) }
  }

  onCreatePartitions({ topics, validateOnly }, broker) {
    const answer = (asked) => this.#ifFound(asked.name, (topic) => this.grow(topic, asked, validateOnly, broker))
    return { topics: topics.map((asked) => ({ name: asked.name, ...answer(asked) })) }
  }

  onDescribeConfigs(request) {
    const resources = request.resources.map(({ type, name, keys }) => {
      if (type === BROKER_RESOURCE) return { type, name, configs: [] }
      const isAsked = (entry) => keys?.includes(entry.name) ?? true
      const describe = ({ config }) => ({ configs: this.listConfig(config).filter(isAsked) })
      return { type, name, ...this.#ifFound(name, describe) }
    })
    return { resources }
  }

  onIncrementalAlterConfigs(request) {
    const resources = request.resources.map(({ type, name, configs }) => {
      if (type === BROKER_RESOURCE) return { type, name, ...this.patchBroker() }
      return { type, name, ...this.#ifFound(name, (topic) => this.patch(topic, configs, request.validateOnly)) }
    })
    return { resources }
  }

  /** Replaces the whole config, so that a key that the request leaves out is lost. */
  onAlterConfigs({ resources, validateOnly }) {
    for (const { name, configs } of validateOnly ? [] : resources) this.topics.get(name).config = configOf(configs)
    return { resources }
  }

  onAlterPartitionReassignments({ topics }, broker) {
    return { topics: this.#answerPartitions(topics, (stored, { replicas }) => this.move(stored, replicas, broker)) }
  }

  onListPartitionReassignments() {
    const topics = [...this.topics].map(([name, topic]) => {
      const moves = topic.partitions.map((stored, index) => ({ index, ...this.showMove(stored) }))
      return { name, partitions: moves.filter(({ replicas }) => replicas) }
    })
    return { topics: topics.filter(({ partitions }) => partitions.length > 0) }
  }

  // Items. A change returns its part of the reply, or nothing if it has worked.

  show({ replicas, isr }) {
    return { leader: isr[0], replicas, isr }
  }

  serves({ isr }, broker) {
    return isr[0] === broker
  }

  create({ name, partitions, factor, assignment, configs }, validateOnly) {
    if (this.topics.has(name)) return refusal('TOPIC_ALREADY_EXISTS')
    if (factor > this.brokers.length) return refusal('INVALID_REPLICATION_FACTOR')
    const orOne = (count) => (count === NO_COUNT ? 1 : count)
    const assigned = assignment.map(({ replicas }) => replicas)
    const layout = assigned.length > 0 ? assigned : this.#place(orOne(partitions), orOne(factor))
    const config = configOf(configs)
    const id = validateOnly ? Buffer.alloc(16, 0xff) : this.addTopic(name, layout, config).id
    return { id, partitions: layout.length, factor: layout[0].length, configs: this.listConfig(config) }
  }

  delete(name) {
    this.topics.delete(name)
  }

  grow({ partitions }, { total, assignment }, validateOnly) {
    if (total <= partitions.length) return refusal('INVALID_PARTITIONS')
    const added = assignment ?? this.#place(total, partitions[0].replicas.length).slice(partitions.length)
    if (!validateOnly) partitions.push(...added.map(inSync))
  }

  listConfig(config) {
    return Object.entries({ ...this.defaults, ...config }).map(([name, value]) => {
      const synonyms = []
      if (name in config) synonyms.push({ name, value, source: SOURCES.TOPIC })
      if (name in this.defaults) synonyms.push({ name, value: this.defaults[name], source: SOURCES.DEFAULT })
      return { ...synonyms[0], synonyms }
    })
  }

  patch({ config }, changes, validateOnly) {
    for (const { name, operation, value } of validateOnly ? [] : changes) {
      if (operation === DELETE_KEY) delete config[name]
      else config[name] = value
    }
  }

  patchBroker() {
    throw new Error('The mock keeps no configs of brokers.')
  }

  move(partition, replicas) {
    Object.assign(partition, inSync(replicas))
  }

  /** `{ replicas, adding, removing }`, for a partition that ListPartitionReassignments lists. */
  showMove() {}

  #place(partitions, factor) {
    return range(partitions).map((index) => range(factor).map((step) => 1 + ((index + step) % this.brokers.length)))
  }

  #ifFound(name, answer) {
    return this.topics.has(name) ? answer(this.topics.get(name)) : refusal('UNKNOWN_TOPIC_OR_PARTITION')
  }

  #answerPartitions(topics, answer) {
    return topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((asked) => {
        const stored = this.topics.get(name)?.partitions[asked.index]
        return { index: asked.index, ...(stored ? answer(stored, asked) : refusal('UNKNOWN_TOPIC_OR_PARTITION')) }
      }),
    }))
  }
}

function inSync(replicas) {
  return { replicas: [...replicas], isr: [...replicas] }
}
