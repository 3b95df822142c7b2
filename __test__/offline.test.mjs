// What needs neither a cluster nor Java: placement, and input that is refused before any connection.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { Admin, assignReplicas } from 'kafka-topic-admin'
import { cli, refused, resultOf } from './support/helpers.mjs'
import { listen } from './support/proxy.mjs'

const server = await listen(() => {})
after(() => server.close())

test('broker 10 sorts after broker 9, and a mix of racks follows the mode', () => {
  assert.deepEqual(assignReplicas([10, 9, 2], 3, 1, { startIndex: 0 }), [[2], [9], [10]])
  assert.deepEqual(assignReplicas([0, 1, 2, 3, 4], 2, 3, { startIndex: 3, shift: 1 }), [
    [3, 0, 1],
    [4, 1, 2],
  ])
  const mixed = [{ id: 1, rack: 'a' }, { id: 2, rack: 'a' }, { id: 3, rack: 'b' }, 4]
  assert.throws(() => assignReplicas(mixed, 1, 2), { code: 'INVALID_ASSIGNMENT', message: /have none: 4/ })
  assert.deepEqual(assignReplicas(mixed, 1, 2, { startIndex: 0, rackAware: 'safe' }), [[1, 2]])
  assert.deepEqual(assignReplicas(mixed.slice(0, 3), 1, 2, { startIndex: 0, rackAware: 'safe' }), [[1, 3]])
  assert.deepEqual(assignReplicas(mixed.slice(0, 3), 1, 2, { startIndex: 0, rackAware: 'disabled' }), [[1, 2]])
  assert.throws(() => assignReplicas([1, 1], 1, 1), { code: 'INVALID_ARGUMENT' })
  assert.throws(() => assignReplicas([], 1, 1), { code: 'INVALID_REPLICATION_FACTOR' })
})

test('bad arguments reject with their own code before any connection is opened', async () => {
  const admin = new Admin({ zookeeper: server.address })
  const create = (...args) => admin.createTopic(...args)
  const withConfig = (config) => create('t', 1, 1, { config })
  const circular = {}
  circular.config = circular
  const cases = [
    [create('x'.repeat(250), 1, 1), 'INVALID_TOPIC_NAME', /250 characters/],
    [create('a/b', 1, 1), 'INVALID_TOPIC_NAME', /contains '\/'/],
    [create('a\u001b[2J', 1, 1), 'INVALID_TOPIC_NAME', /^[ -~]+$/],
    [create('__consumer_offsets', 1, 1), 'INTERNAL_TOPIC'],
    [create(), 'INVALID_ARGUMENT', /name is missing/],
    [create(5), 'INVALID_ARGUMENT', /name must be a string/],
    [create('t', 0, 1), 'INVALID_PARTITIONS'],
    [create('t', 1, -1), 'INVALID_REPLICATION_FACTOR'],
    ...[2.5, Number.NaN, '2', null, 2n, { dryRun: true }].map((count) => [
      create('t', count, 1),
      'INVALID_ARGUMENT',
      /partitions must be a whole number/,
    ]),
    [create('t', 2 ** 31, 1), 'LIMIT_EXCEEDED'],
    [create({ name: 't' }, undefined, { dryRun: true }), 'INVALID_ARGUMENT', /Too many arguments/],
    [create({ name: 't', numPartitions: 1 }), 'INVALID_ARGUMENT', /Did you mean 'partitions'/],
    [create({ topic: 't' }), 'INVALID_ARGUMENT', /Did you mean 'name'/],
    [create('t', 1, 1, { validateOnly: true }), 'INVALID_ARGUMENT', /Did you mean 'dryRun'/],
    [create('t', 1, 1, { ifNotExist: true }), 'INVALID_ARGUMENT', /Did you mean 'ifNotExists'/],
    [create('t', 1, 1, { dryRun: 'yes' }), 'INVALID_ARGUMENT'],
    [create('t', 1, 1, { signal: {} }), 'INVALID_ARGUMENT'],
    [create('t', 1, 1, circular), 'INVALID_ARGUMENT'],
    [create('t', 1, 1, { signal: AbortSignal.abort() }), 'ABORTED'],
    ...[[], [[]], [[1, 1]], [[1], [1, 2]], [[-1]]].map((assignment) => [
      create({ name: 't', assignment }),
      'INVALID_ASSIGNMENT',
    ]),
    [create('t', 1, 1, { assignment: [[1]] }), 'INVALID_ASSIGNMENT'],
    [withConfig({ 'retention.ms': 2 ** 53 }), 'INVALID_CONFIG', /bigint/],
    ...['7 days', 1.5, null, {}, 2n ** 63n].map((value) => [
      withConfig({ 'retention.ms': value }),
      'INVALID_CONFIG',
      /retention.ms/,
    ]),
    [withConfig(new Map([['retention.ms', 1]])), 'INVALID_ARGUMENT', /a Map/],
    [withConfig({ big: 'x'.repeat(40_000) }), 'LIMIT_EXCEEDED'],
    [admin.listTopics('orders'), 'INVALID_ARGUMENT', /list of names/],
    [admin.describeTopics(undefined, { only: 'sick' }), 'INVALID_ARGUMENT', /under-replicated/],
    [admin.deleteTopic('__transaction_state'), 'INTERNAL_TOPIC'],
    [admin.deleteTopics(['a', 'a']), 'BATCH_FAILED', /named twice/],
    [admin.cancelReassignments(), 'INVALID_ARGUMENT', /selector is missing/],
    [admin.apply({ version: 2, steps: [] }), 'INVALID_ARGUMENT', /version 2/],
  ]
  await Promise.all(cases.map((testCase) => refused(...testCase)))
  assert.equal(server.sockets.size, 0)
})

test('the ZooKeeper route refuses to cancel moves even while its server is silent', async (t) => {
  const silent = await listen(() => {})
  t.after(silent.close)
  await refused(new Admin({ zookeeper: silent.address }).cancelReassignments('all'), 'UNSUPPORTED', /broker route/)
})

test('an operation that is taken off its Admin rejects, and says how to call it', async () => {
  const { createTopic, listTopics, plan } = new Admin({ brokers: server.address })
  await refused(createTopic('t', 1, 1), 'INVALID_ARGUMENT', /Call it as a method: admin.createTopic\(\)/)
  await refused(listTopics(), 'INVALID_ARGUMENT', /Call it as a method: admin.listTopics\(\)/)
  await refused(plan.call({}, []), 'INVALID_ARGUMENT', /Call it as a method: admin.plan\(\)/)
})

test('the help of --only lists the health filters that the addon takes', async () => {
  const admin = new Admin({ brokers: server.address })
  const { message } = await refused(admin.describeTopics(undefined, { only: 'sick' }), 'INVALID_ARGUMENT')
  const [, taken] = /one of (.*), not/.exec(message)
  const { stdout } = await cli(['describe', '--help'])
  const [, listed] = /--only <filters>(.*?)--json/s.exec(stdout)
  assert.deepEqual(listed.match(/[a-z-]+/g), taken.match(/[a-z-]+/g))
})

test('bad options throw from the constructor', () => {
  const cases = [
    [{ brokers: undefined }, /brokers is undefined/],
    [{ zookeeper: '' }, /empty/],
    [{ brokers: [] }, /empty/],
    [{ brokers: 'a', zookeeper: 'b' }, /not both/],
    [{ zookeeper: 'a', tls: true }, /pass zookeeperTls: false/],
    [{ brokers: 'a', ssl: true }, /Did you mean 'tls'/],
    [{ brokers: 'a:port' }, /port/],
    [{ brokers: 'a', timeoutMs: 0 }, /timeoutMs/],
    [{ brokers: 'a', tls: { ca: '/etc/ca.pem' } }, /not its path/],
    [{ brokers: 'a', sasl: { mechanism: 'ntlm' } }, /scram-sha-256/],
    ['a:9092', /must be an object/],
  ]
  for (const [options, message] of cases) assert.throws(() => new Admin(options), { code: 'INVALID_ARGUMENT', message })
})

test('the environment is read in order, and never half', async () => {
  const message = async (env) =>
    (await resultOf((lib) => lib.listTopics(undefined, { timeoutMs: 200 }), [], { env })).message
  const zookeeper = { KAFKA_ZOOKEEPER_CONNECT: `${server.address}/last` }
  assert.match(await message(zookeeper), /\/last/)
  assert.doesNotMatch(await message({ ...zookeeper, KAFKA_BROKERS: server.address }), /\/last/)
  assert.match(
    await message({ KAFKA_BROKERS: server.address, KAFKA_BOOTSTRAP_SERVERS: ' ' }),
    /KAFKA_BOOTSTRAP_SERVERS is set but empty/,
  )
  assert.match(
    await message({ KAFKA_BROKERS: server.address, KAFKA_SASL_USERNAME: 'u' }),
    /KAFKA_SECURITY_PROTOCOL must be too/,
  )
})

test('input past the limits is refused under a cap on memory and time', async () => {
  const job = async ({ Admin }, brokers) => {
    const admin = new Admin({ brokers })
    const specs = (count, partitions) =>
      Array.from({ length: count }, (_, n) => ({ name: `t${n}`, partitions, replicationFactor: 3 }))
    const calls = [
      admin.createTopics(specs(250_001, 1)),
      admin.createTopics(specs(50, 100_000)),
      admin.createTopic('t', 100_000, 30_000),
    ]
    return [
      await Promise.all(calls.map((call) => call.catch(({ code }) => code))),
      process.resourceUsage().maxRSS < 800_000,
    ]
  }
  const result = await resultOf(job, [server.address], { flags: ['--max-old-space-size=256'], timeout: 60_000 })
  assert.deepEqual(result, [Array(3).fill('LIMIT_EXCEEDED'), true])
})
