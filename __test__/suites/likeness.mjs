import assert from 'node:assert/strict'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { Admin } from 'kafka-topic-admin'
import { MemoryCluster } from 'kafka-topic-admin/testing'
import { refused, replicasOf, settle, unique } from '../support/helpers.mjs'

/** Values on both sides of the bounds that Kafka's keys have, and of each type. */
const EDGES = [
  ...[-3, -2, -1, 0, 1, 3, 4, 9, 10, 13, 14, 17, 18, 22, 23, 1023, 1024],
  ...[2 ** 20 - 1, 2 ** 20, 2 ** 31 - 9, 2 ** 31 - 8, 2 ** 31 - 1, 2 ** 31, 2n ** 63n - 1n],
  ...['0.5', 'true', 'false', 'TRUE', 'word', '*', ''],
]

const CONFIGS = [
  { 'retention.ms': '7d', 'cleanup.policy': 'compact,delete', 'min.cleanable.dirty.ratio': 1 },
  { 'retention.mss': 1 },
  { 'confluent.placement.constraints': '{}' },
  { 'message.format.version': '2.8' },
  { 'message.downconversion.enable': true },
  { 'message.timestamp.difference.max.ms': 1 },
  { 'cleanup.policy': 'delete,delete' },
  { 'cleanup.policy': 'Compact' },
  { 'compression.type': 'zstd' },
  { 'compression.type': 'none' },
  { 'message.timestamp.type': 'LogAppendTime' },
  { 'leader.replication.throttled.replicas': '0:1,1:2' },
  { 'leader.replication.throttled.replicas': '0:1,*' },
  { 'min.compaction.lag.ms': 2, 'max.compaction.lag.ms': 2 },
  { 'min.compaction.lag.ms': 2, 'max.compaction.lag.ms': 1 },
  { 'local.retention.ms': 2, 'retention.ms': 1 },
  { 'local.retention.bytes': 2, 'retention.bytes': 1 },
  { 'remote.storage.enable': true, 'cleanup.policy': 'compact' },
]

/** What a caller can rely on in a call's result. Ids, the choice of brokers and the words of an error may differ. */
function gist({ value, error }) {
  if (error) return { code: error.code, kafkaCode: error.kafkaCode, outcome: error.outcome }
  const { replicationFactor, config, dryRun } = value
  return { replicas: replicasOf(value).map((list) => list.length), replicationFactor, config, dryRun }
}

const gistOf = (promise) => settle(promise).then(gist)

const labelOf = (value) => JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item))

/** Holds the cluster in memory to a real one, where the suites that run on both do not. */
export function likeness({ cluster, admin: real }) {
  const brokers = cluster.ids.map((id) => ({ id, rack: cluster.options.racks?.[id - 1] }))
  const memory = new Admin(new MemoryCluster({ brokers }).options)
  const onBoth = (call) => Promise.all([memory, real].map(call))

  /** Makes each case's call on both clusters, and lists all those that end differently. */
  async function assertAlike(cases, call) {
    const [differences, endings] = [[], []]
    for (const item of cases) {
      const [inMemory, onKafka] = await onBoth((admin) => gistOf(call(admin, item)))
      endings.push(onKafka)
      if (!isDeepStrictEqual(inMemory, onKafka)) differences.push(labelOf({ case: item, inMemory, onKafka }))
    }
    assert.deepEqual(differences, [])
    return endings
  }

  /** Cases that our own validation refuses are alike without having reached either cluster. */
  function assertKafkaHasJudged(endings) {
    assert.ok(endings.some(({ code }) => code === undefined))
    assert.ok(endings.some(({ kafkaCode }) => kafkaCode))
  }

  async function sharedTopic(name = unique()) {
    await onBoth((admin) => admin.createTopic(name, 2, 2, { config: { 'flush.ms': 5 } }))
    return name
  }

  test('a topic in memory has Kafka’s config keys, order, defaults and sources', async () => {
    const name = await sharedTopic()
    const [inMemory, onKafka] = await onBoth((admin) => admin.describeTopicConfig(name))
    // The test brokers set these two in their properties file.
    assert.deepEqual(onKafka['segment.index.bytes'], { value: '65536', source: 'static' })
    onKafka['segment.index.bytes'] = { value: '10485760', source: 'default' }
    assert.deepEqual(onKafka['file.delete.delay.ms'], { value: '2000', source: 'static' })
    onKafka['file.delete.delay.ms'] = { value: '60000', source: 'default' }
    assert.deepEqual(Object.entries(inMemory), Object.entries(onKafka))
  })

  test('a create in memory is accepted or refused as by Kafka', async () => {
    const taken = await sharedTopic(unique('a.b'))
    const counts = { partitions: 1, replicationFactor: 1 }
    const specs = [
      { partitions: 3, replicationFactor: cluster.ids.length },
      { partitions: 3, replicationFactor: cluster.ids.length + 1 },
      { partitions: 3, replicationFactor: cluster.ids.length + 1, placement: 'balanced' },
      { partitions: 3 },
      { partitions: 10_000, replicationFactor: 1 },
      { partitions: 9999, replicationFactor: 1, config: { 'flush.ms': 5 } },
      { assignment: [[3, 1]] },
      { assignment: [[1, 99]] },
      { assignment: [[0]] },
      { ...counts, name: taken },
      { ...counts, name: taken.replace('.', '_') },
      { ...counts, name: taken, config: { 'retention.mss': 1 } },
      { ...counts, name: 'x'.repeat(249) },
      { ...counts, name: '__mine' },
      { partitions: 1, replicationFactor: 9, config: { 'retention.mss': 1 } },
      ...CONFIGS.map((config) => ({ ...counts, config })),
    ].map((spec) => ({ name: unique(), ...spec }))
    assertKafkaHasJudged(await assertAlike(specs, (admin, spec) => admin.createTopic(spec, { dryRun: true })))
  })

  // Only dry runs: a real topic with a tiny segment.index.bytes harms its brokers.
  test('each config key in memory has the range that it has in Kafka', async () => {
    const keys = Object.keys(await real.describeTopicConfig(await sharedTopic()))
    const specs = keys.flatMap((key) =>
      EDGES.map((value) => ({ name: unique(), partitions: 1, replicationFactor: 1, config: { [key]: value } })),
    )
    const [inMemory, onKafka] = await onBoth(async (admin) => {
      const { results } = await refused(admin.createTopics(specs, { dryRun: true }), 'BATCH_FAILED')
      assertKafkaHasJudged(results.map(gist))
      return results.map((result, index) => labelOf([specs[index].config, gist(result)]))
    })
    assert.deepEqual(
      inMemory.filter((line, index) => line !== onKafka[index]),
      onKafka.filter((line, index) => line !== inMemory[index]),
    )
  })

  test('a config patch in memory is accepted or refused as by Kafka', async () => {
    const name = await sharedTopic()
    const patches = [
      ...CONFIGS,
      { 'segment.bytes': '1MB' },
      { 'segment.bytes': '1MiB' },
      { 'min.insync.replicas': 9 },
      { 'flush.ms': null },
      { 'retention.ms': null },
      { 'no.such.key': null },
    ]
    const alter = (admin, patch) => admin.alterTopicConfig(name, patch, { dryRun: true })
    assertKafkaHasJudged(await assertAlike(patches, alter))
  })

  test('a config in memory reads back as Kafka spells it', async () => {
    const configs = [
      { 'min.cleanable.dirty.ratio': 1, 'cleanup.policy': 'delete, compact', preallocate: 'TRUE' },
      { 'min.cleanable.dirty.ratio': '0.50', 'leader.replication.throttled.replicas': '0:1, 0:2' },
      { 'min.cleanable.dirty.ratio': '0.001', 'cleanup.policy': '' },
      { 'min.cleanable.dirty.ratio': '0.0001' },
      { 'min.cleanable.dirty.ratio': '0.00025' },
    ]
    const specs = configs.map((config) => ({ name: unique(), partitions: 1, replicationFactor: 1, config }))
    const readBack = async (admin, spec) => admin.describeTopic((await admin.createTopic(spec)).name)
    assert.ok((await assertAlike(specs, readBack)).every(({ config }) => config))
  })

  test('a growth in memory is accepted or refused as by Kafka', async () => {
    const name = await sharedTopic()
    const growths = [
      { total: 1 },
      { total: 2 },
      { total: 3 },
      { total: 3, placement: 'balanced' },
      { total: 10_002 },
      { total: 10_003 },
      { total: 3, assignment: [[3, 1]] },
      { total: 3, assignment: [[1]] },
      { total: 3, assignment: [[1, 99]] },
      { total: 4, assignment: [[1, 2]] },
    ]
    const grow = (admin, { total, ...options }) => admin.increasePartitions(name, total, { ...options, dryRun: true })
    assertKafkaHasJudged(await assertAlike(growths, grow))
  })
}
