// Holds the error codes in the typings' comments to the code, by provoking each of them on a cluster in memory.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import * as library from 'kafka-topic-admin'
import { MemoryCluster, temporaryTopic } from 'kafka-topic-admin/testing'
import { readTypings } from '../tools/generate/typings.mjs'
import { folderWith, refused, settle } from './support/helpers.mjs'
import { openShop, startSlowMove, stopBroker } from './support/shop.mjs'
import { found, read } from './support/source.mjs'

const { Admin, assignReplicas, partitionFor, readClientConfig, readTopicFiles } = library
const { entries } = readTypings()
const entryNamed = (wanted) => entries.find(({ name }) => name === wanted)
const codesAtStarts = (text) => found(text, /^(?:- )?`([A-Z_]+)`/gm)
const codesOf = (name) => codesAtStarts(entryNamed(name).errors.join('\n'))
const COMMON_CODES = codesAtStarts(entryNamed('AdminError').about)
const ERROR_CODES = entryNamed('ErrorCode').declarations[0].type.types.map(({ literal }) => literal.text)

/** The comment of `apply` refers to these for the codes of its steps. */
const CALLS_OF_STEPS = ['createTopic', 'alterTopicConfig', 'increasePartitions', 'setReplicationFactor', 'deleteTopic']

function allCodesOf(method) {
  const calls = method === 'apply' ? [method, ...CALLS_OF_STEPS] : [method]
  return [...calls.flatMap(codesOf), ...COMMON_CODES]
}

const INTERNAL = '__consumer_offsets'
const moveOf = (topic, replicas, rest) => [{ topic, partition: 0, replicas, ...rest }]
const topicFile = (t, text) => join(folderWith(t, { 'a.yaml': `version: 1\n${text}` }), 'a.yaml')

/** Steps to take in turn. Each gets the shop, and the last is the one that has to fail. */
const after =
  (...steps) =>
  async (shop) => {
    for (const step of steps) await step(shop)
  }
const withReader = ({ t, witness }) => witness.join(t, 'readers', ['payments'])
const withoutLeader = after(
  (shop) => stopBroker(shop, 1),
  (shop) => stopBroker(shop, 2),
)

/** The mistakes that any spec can have, for a function that takes one. */
const mistakesInSpec = (call) => ({
  INTERNAL_TOPIC: ({ admin }) => call(admin, { name: INTERNAL }),
  INVALID_PARTITIONS: ({ admin }) => call(admin, { name: 'a', partitions: 0 }),
  INVALID_REPLICATION_FACTOR: ({ admin }) => call(admin, { name: 'a', replicationFactor: 0 }),
  INVALID_ASSIGNMENT: ({ admin }) => call(admin, { name: 'a', assignment: [[1], [1, 2]] }),
  INVALID_CONFIG: ({ admin }) => call(admin, { name: 'a', config: { 'retention.ms': 'soon' } }),
})
const withDottedTopic = ({ admin }) => admin.createTopic('a.b')
const growthOfOrders = (admin) => admin.plan([{ name: 'orders', partitions: 6 }])

/** For each function, a way to get each code that it lists. */
const PROVOCATIONS = {
  Admin: { INVALID_ARGUMENT: () => new Admin({ brokers: '' }) },
  configure: { INVALID_ARGUMENT: () => library.configure({ brokers: '' }) },
  readClientConfig: {
    INVALID_FILE: ({ t }) => readClientConfig(join(folderWith(t), 'missing.properties')),
    INVALID_ARGUMENT: () => readClientConfig(''),
  },
  createTopic: {
    ...mistakesInSpec((admin, spec) => admin.createTopic(spec)),
    TOPIC_EXISTS: ({ admin }) => admin.createTopic('orders'),
    TOPIC_COLLISION: after(withDottedTopic, ({ admin }) => admin.createTopic('a_b')),
  },
  createTopics: { BATCH_FAILED: ({ admin }) => admin.createTopics([{ name: 'orders' }]) },
  describeTopic: { TOPIC_NOT_FOUND: ({ admin }) => admin.describeTopic('missing') },
  describeTopics: { TOPIC_NOT_FOUND: ({ admin }) => admin.describeTopics(['missing']) },
  describeTopicConfig: { TOPIC_NOT_FOUND: ({ admin }) => admin.describeTopicConfig('missing') },
  alterTopicConfig: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.alterTopicConfig('missing', { 'retention.ms': 1 }),
    INVALID_CONFIG: ({ admin }) => admin.alterTopicConfig('orders', { 'retention.mss': 1 }),
  },
  increasePartitions: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.increasePartitions('missing', 6),
    INVALID_PARTITIONS: ({ admin }) => admin.increasePartitions('orders', 3),
    INVALID_ASSIGNMENT: ({ admin }) => admin.increasePartitions('orders', 4, { assignment: [[1]] }),
    INVALID_REPLICATION_FACTOR: after(
      ({ admin }) => admin.createTopic('wide', 1, 3),
      (shop) => stopBroker(shop, 3),
      ({ admin }) => admin.increasePartitions('wide', 2, { placement: 'balanced' }),
    ),
    REASSIGNMENT_IN_PROGRESS: after(startSlowMove, ({ admin }) => admin.increasePartitions('payments', 2)),
    INTERNAL_TOPIC: ({ admin }) => admin.increasePartitions(INTERNAL, 60),
  },
  deleteTopic: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.deleteTopic('missing'),
    TOPIC_IN_USE: after(withReader, ({ admin }) => admin.deleteTopic('payments', { ifUnused: true })),
    INTERNAL_TOPIC: ({ admin }) => admin.deleteTopic(INTERNAL),
  },
  deleteTopics: { BATCH_FAILED: ({ admin }) => admin.deleteTopics(['missing']) },
  purgeTopic: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.purgeTopic('missing'),
    TOPIC_IN_USE: after(withReader, ({ admin }) => admin.purgeTopic('payments', { ifUnused: true })),
    INTERNAL_TOPIC: ({ admin }) => admin.purgeTopic(INTERNAL),
    POLICY_VIOLATION: after(
      ({ admin }) => admin.alterTopicConfig('orders', { 'cleanup.policy': 'compact' }),
      ({ admin }) => admin.purgeTopic('orders'),
    ),
    CLUSTER_ERROR: after(withoutLeader, ({ admin }) => admin.purgeTopic('payments')),
  },
  assignReplicas: {
    INVALID_PARTITIONS: () => assignReplicas([1], 0, 1),
    INVALID_REPLICATION_FACTOR: () => assignReplicas([1], 1, 2),
    INVALID_ASSIGNMENT: () => assignReplicas([1, { id: 2, rack: 'a' }], 1, 1),
    INVALID_ARGUMENT: () => assignReplicas([1, 1], 1, 1),
    LIMIT_EXCEEDED: () => assignReplicas([1], 100_001, 1),
  },
  partitionFor: {
    INVALID_PARTITIONS: () => partitionFor('key', 0),
    INVALID_ARGUMENT: () => partitionFor(null, 1),
  },
  checkHealth: { TOPIC_NOT_FOUND: ({ admin }) => admin.checkHealth(['missing']) },
  setReplicationFactor: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.setReplicationFactor('missing', 3),
    INVALID_REPLICATION_FACTOR: ({ admin }) => admin.setReplicationFactor('orders', 4),
    INVALID_ASSIGNMENT: after(withoutLeader, ({ admin }) => admin.setReplicationFactor('payments', 1)),
    REASSIGNMENT_IN_PROGRESS: after(startSlowMove, ({ admin }) => admin.setReplicationFactor('payments', 1)),
  },
  planRebalance: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.planRebalance({ topics: ['missing'] }),
    INVALID_ARGUMENT: ({ admin }) => admin.planRebalance({ drain: [9] }),
    INVALID_REPLICATION_FACTOR: ({ admin }) => admin.planRebalance({ drain: [1, 2] }),
    INVALID_ASSIGNMENT: after(withoutLeader, ({ admin }) => admin.planRebalance({ topics: ['payments'], drain: [1] })),
    REASSIGNMENT_IN_PROGRESS: after(startSlowMove, ({ admin }) => admin.planRebalance({ drain: [3] })),
  },
  reassign: {
    TOPIC_NOT_FOUND: ({ admin }) => admin.reassign(moveOf('missing', [1])),
    INVALID_PARTITIONS: ({ admin }) => admin.reassign(moveOf('orders', [1], { partition: 9 })),
    INVALID_ASSIGNMENT: ({ admin }) => admin.reassign(moveOf('orders', [1, 9])),
    REASSIGNMENT_IN_PROGRESS: after(startSlowMove, ({ admin }) => admin.reassign(moveOf('payments', [2, 3]))),
    STALE_PLAN: ({ admin }) => admin.reassign(moveOf('orders', [1, 3], { from: [2, 3] })),
    WRONG_CLUSTER: ({ admin }) => admin.reassign({ clusterId: 'another', moves: [] }),
  },
  electPreferredLeaders: { TOPIC_NOT_FOUND: ({ admin }) => admin.electPreferredLeaders(['missing']) },
  ensureTopic: {
    ...mistakesInSpec((admin, spec) => admin.ensureTopic(spec)),
    TOPIC_COLLISION: after(withDottedTopic, ({ admin }) => admin.ensureTopic({ name: 'a_b' })),
  },
  ensureTopics: { BATCH_FAILED: ({ admin }) => admin.ensureTopics([{ name: INTERNAL }]) },
  readTopicFiles: {
    INVALID_FILE: ({ t }) => readTopicFiles(topicFile(t, 'topics: [{ name: a, partitions: 0 }]')),
    POLICY_VIOLATION: ({ t }) => readTopicFiles(topicFile(t, 'rules: { name: b }\ntopics: [{ name: a }]')),
    INVALID_ARGUMENT: () => readTopicFiles([]),
  },
  validateTopicFiles: { INVALID_ARGUMENT: () => library.validateTopicFiles([]) },
  validateTopics: { INVALID_ARGUMENT: () => library.validateTopics({ name: 'a' }) },
  exportTopics: { TOPIC_NOT_FOUND: ({ admin }) => admin.exportTopics(['missing']) },
  plan: {
    ...mistakesInSpec((admin, spec) => admin.plan([spec])),
    TOPIC_COLLISION: ({ admin }) => admin.plan([{ name: 'a.b' }, { name: 'a_b' }]),
    async INVALID_FILE({ t, admin }) {
      const folder = folderWith(t, { 'a.yaml': 'version: 1\ntopics: [{ name: a }]', 'empty.yaml': '' })
      await admin.plan(await readTopicFiles(folder), { prune: { topics: ['orders'] } })
    },
  },
  apply: {
    UNSAFE_CHANGE: async ({ admin }) => admin.apply(await growthOfOrders(admin)),
    WRONG_CLUSTER: async ({ admin }) => admin.apply({ ...(await growthOfOrders(admin)), clusterId: 'another' }),
    async STALE_PLAN({ admin }) {
      const plan = await growthOfOrders(admin)
      await admin.increasePartitions('orders', 4)
      await admin.apply(plan, { allow: ['key-remap'] })
    },
  },
  MemoryCluster: {
    INVALID_ARGUMENT: () => new MemoryCluster().stopBroker(9),
    LIMIT_EXCEEDED: () => new MemoryCluster({ brokers: 1001 }),
  },
  temporaryTopic: {
    INVALID_ARGUMENT: ({ admin }) => temporaryTopic(admin, { name: '' }),
    INVALID_TOPIC_NAME: ({ admin }) => temporaryTopic(admin, { name: 'a'.repeat(233) }),
  },
}

/** These take a broker setting, another route, or a second client at the right moment. */
const NOT_PROVOKED_HERE = {
  deleteTopic: ['DELETION_DISABLED'],
  setReplicationFactor: ['STALE_PLAN'],
  cancelReassignments: ['UNSUPPORTED'],
  apply: ['BATCH_FAILED'],
}

/** The arguments that aim a method at one topic. The methods that are not here take a list of names. */
const CALLS = {
  createTopic: (name) => [name],
  createTopics: (name) => [[{ name }]],
  describeTopic: (name) => [name, { offsets: true, sizes: true, consumers: true, lastWrite: true }],
  topicExists: (name) => [name],
  describeCluster: () => [{ disks: true }],
  describeTopicConfig: (name) => [name],
  alterTopicConfig: (name) => [name, { 'retention.ms': '1d' }],
  increasePartitions: (name) => [name, 6],
  deleteTopic: (name) => [name, { ifUnused: true }],
  purgeTopic: (name) => [name, { ifUnused: true }],
  setReplicationFactor: (name) => [name, 1, { wait: false }],
  planRebalance: (name) => [{ topics: [name], drain: [3] }],
  reassign: (name) => [moveOf(name, [1]), { wait: false }],
  clearThrottles: () => [],
  plan: (name) => [[{ name, partitions: 1 }]],
  apply: (topic) => [
    {
      version: 1,
      clusterId: null,
      steps: [{ topic, incarnation: null, risk: null, action: 'add-partitions', from: 1, to: 2 }],
    },
  ],
  ensureTopic: (name) => [{ name }],
  ensureTopics: (name) => [[{ name }]],
}

test('the comments list every error code between them, and no unknown one', () => {
  const listed = entries.flatMap(({ name }) => codesOf(name))
  assert.deepEqual([...new Set([...listed, ...COMMON_CODES])].sort(), ERROR_CODES.toSorted())
})

test('every code that a comment or a guide mentions exists', () => {
  const known = found(read('index.d.ts'), /'([A-Z]+(?:_[A-Z]+)*)'/g)
  for (const file of ['index.d.ts', 'testing.d.ts', 'docs/everyday.md', 'docs/from-kafkajs.md']) {
    const mentioned = found(read(file), /\b(?!KAFKA_|AWS_|NODE_|SASL_)([A-Z]+(?:_[A-Z]+)+)\b/g)
    const unknown = mentioned.filter((word) => !known.includes(word))
    assert.deepEqual(unknown, [], file)
  }
})

describe('the codes in the comment of', () => {
  // The comment of AdminError has the common codes, and its constructor throws none.
  for (const { name, errors } of entries.filter(({ name, isValue }) => isValue && name !== 'AdminError')) {
    test(name, async (t) => {
      assert.notEqual(errors.length, 0, `${name} needs a @throws`)
      for (const error of errors) assert.match(error, /^(`[A-Z_]+` |Only the codes of any call|Nothing\.)/)
      const provocations = PROVOCATIONS[name] ?? {}
      assert.deepEqual(codesOf(name), [...Object.keys(provocations), ...(NOT_PROVOKED_HERE[name] ?? [])].sort())
      for (const [code, provoke] of Object.entries(provocations)) {
        const shop = { t, ...(await openShop(t)) }
        await refused((async () => provoke(shop))(), code)
      }
    })
  }
})

describe('a method gives only its own codes and the common ones, for a topic that', () => {
  // A watch does not end by itself.
  const methods = found(read('index.d.ts'), /^ {2}(\w+): typeof/gm).filter((name) => name !== 'watchTopics')
  const troubles = {
    'is missing': { topic: 'missing' },
    'has an invalid name': { topic: 'not a name' },
    'is internal': { topic: INTERNAL },
    'collides with another': { topic: 'a_b', prepare: withDottedTopic },
    'has a reader': { topic: 'payments', prepare: withReader },
    'is being moved': { topic: 'payments', prepare: startSlowMove },
  }
  for (const [trouble, { topic, prepare }] of Object.entries(troubles)) {
    test(trouble, async (t) => {
      const outcomes = await Promise.all(
        methods.map(async (method) => {
          const shop = { t, ...(await openShop(t)) }
          await prepare?.(shop)
          const { error } = await settle(shop.admin[method](...(CALLS[method]?.(topic) ?? [[topic]])))
          return { method, code: error?.code }
        }),
      )
      const failures = outcomes.filter(({ code }) => code !== undefined)
      assert.notEqual(failures.length, 0)
      const unlisted = failures.filter(({ method, code }) => !allCodesOf(method).includes(code))
      assert.deepEqual(unlisted, [])
    })
  }
})
