import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { addressVariables } from '../support/commands.mjs'
import { namesOf, range, refused, replicasOf, resultOf, unique } from '../support/helpers.mjs'

export function creating({ stage, cluster, admin, address, route, test }) {
  test('the main job gives what Kafka’s own tool describes', { needs: 'tools' }, async () => {
    const name = unique('s3')
    const { created, ...topic } = await admin.createTopic(name, 2, 2)
    assert.equal(created, true)
    assert.equal(typeof topic.id === 'string', stage.since('2.8'))
    const described = await admin.describeTopic(name)
    assert.deepEqual(described, topic)
    assert.deepEqual([topic.replicationFactor, topic.partitions.length, topic.config], [2, 2, {}])
    const { stdout } = await cluster.topics(['--describe', '--topic', name])
    const rows = [...stdout.matchAll(/Partition: (\d+)\tLeader: (\d+)\tReplicas: ([\d,]+)/g)].map((row) => row.slice(1))
    assert.deepEqual(
      rows,
      topic.partitions.map(({ id, leader, replicas }) => [id, leader, replicas].map(String)),
    )
    if (topic.id) assert.ok(stdout.includes(`TopicId: ${topic.id}`))
  })

  test('describeCluster lists the brokers, their racks and the controller', async () => {
    assert.deepEqual(
      { ...(await admin.describeCluster()), id: undefined },
      {
        id: undefined,
        route,
        controller: cluster.kraft ? null : await stage.controller(),
        brokers: cluster.ids.map((id) => ({
          id,
          ...cluster.endpoint(id),
          rack: cluster.options.racks?.[id - 1] ?? null,
        })),
      },
    )
  })

  test('an assignment alone gives exactly that layout', { needs: 'assignments' }, async () => {
    const [name, assignment] = [
      unique(),
      [
        [1, 2],
        [2, 3],
      ],
    ]
    assert.deepEqual(replicasOf(await admin.createTopic({ name, assignment })), assignment)
    assert.deepEqual(await stage.layout(name), assignment)
  })

  test('configs take units, and 64-bit values come back exact', async () => {
    const name = unique()
    const config = {
      'retention.ms': 315576000000,
      'flush.messages': 2n ** 63n - 1n,
      'segment.bytes': '10MiB',
      'segment.ms': '12h',
      'cleanup.policy': ['compact'],
    }
    const expected = {
      'retention.ms': '315576000000',
      'flush.messages': '9223372036854775807',
      'segment.bytes': '10485760',
      'segment.ms': '43200000',
      'cleanup.policy': 'compact',
    }
    assert.deepEqual((await admin.createTopic(name, 1, 1, { config })).config, expected)
    assert.deepEqual((await stage.stored(name)).config, expected)
  })

  test('an existing topic is an error, or with ifNotExists is returned as it is', async () => {
    const name = unique()
    await admin.createTopic(name, 2, 1, { config: { 'retention.ms': 5 } })
    const error = await refused(admin.createTopic(name, 3, 1), 'TOPIC_EXISTS', /already exists/)
    assert.deepEqual([error.topic, error.outcome, error.retriable], [name, 'not-applied', false])
    for (const wait of [true, false]) {
      const again = await admin.createTopic(name, 3, 50, { ifNotExists: true, wait })
      assert.deepEqual([again.created, again.partitions.length, again.config], [false, 2, { 'retention.ms': '5' }])
    }
  })

  test('what the cluster cannot take has its own code, and leaves nothing behind', {
    needs: 'validation',
  }, async () => {
    const taken = unique('a.b')
    await admin.createTopic(taken, 1, 1)
    const cases = [
      [{ replicationFactor: 9 }, 'INVALID_REPLICATION_FACTOR', /9/],
      [{ partitions: undefined, replicationFactor: undefined, assignment: [[1, 99]] }, 'INVALID_ASSIGNMENT', /99/],
      [{ config: { 'retention.mss': 1 } }, 'INVALID_CONFIG', /Did you mean 'retention.ms'/],
      [{ config: { 'min.insync.replicas': 0 } }, 'INVALID_CONFIG', /min.insync.replicas/],
      [{ config: { 'cleanup.policy': 'shred' } }, 'INVALID_CONFIG', /cleanup.policy/],
      [{ name: taken.replace('.', '_') }, 'TOPIC_COLLISION', /collides/],
    ]
    for (const [fields, code, message] of cases) {
      const spec = { name: unique(), partitions: 1, replicationFactor: 1, ...fields }
      for (const dryRun of [true, false])
        assert.equal((await refused(admin.createTopic(spec, { dryRun }), code, message)).outcome, 'not-applied')
      assert.equal(await stage.stored(spec.name), null)
      if (!cluster.kraft) assert.equal(await stage.zk((zk) => zk.text(`/config/topics/${spec.name}`)), null)
    }
  })

  test('left-out counts are the cluster’s defaults, where the route can have them', async () => {
    if (route === 'zookeeper' || !stage.since('2.4'))
      return void (await refused(admin.createTopic(unique()), 'UNSUPPORTED', /2\.4/))
    for (const placement of ['default', 'balanced']) {
      const topic = await admin.createTopic({ name: unique(), placement })
      assert.deepEqual(
        [topic.partitions.length, topic.replicationFactor],
        ['num.partitions', 'default.replication.factor'].map((key) => cluster.options.properties?.[key] ?? 1),
      )
    }
  })

  test('a dry run writes nothing, and wait: false still creates', async () => {
    const name = unique()
    const topic = await admin.createTopic(name, 3, 2, { dryRun: true, config: { 'retention.ms': '1s' } })
    assert.deepEqual(
      [topic.dryRun, topic.id, topic.replicationFactor, topic.config],
      [true, null, 2, { 'retention.ms': '1000' }],
    )
    assert.deepEqual(
      replicasOf(topic).map((list) => list.length),
      Array(3).fill(route === 'broker' ? 0 : 2),
    )
    assert.equal(await stage.stored(name), null)
    assert.equal((await admin.createTopic(name, 3, 2, { wait: false })).created, true)
    assert.equal((await admin.createTopic(name, 3, 2, { ifNotExists: true })).created, false)
  })

  test('a batch does the rest, and lists every outcome in input order', async () => {
    const [a, b, c] = [unique('a'), unique('b'), unique('c.d')]
    await admin.createTopic(a, 1, 1)
    const names = [a, b, 'bad name', c, c.replace('.', '_')]
    const progress = []
    const creating = admin.createTopics(
      names.map((name) => ({ name, partitions: 1, replicationFactor: 1 })),
      { onProgress: (step) => progress.push(step) },
    )
    const { results } = await refused(creating, 'BATCH_FAILED', /3 of 5/)
    assert.deepEqual(namesOf(results), names)
    assert.deepEqual(
      results.map(({ value, error }) => error?.code ?? value.created),
      ['TOPIC_EXISTS', true, 'INVALID_TOPIC_NAME', true, 'TOPIC_COLLISION'],
    )
    assert.deepEqual(progress.at(-1), { done: 5, total: 5, unit: 'topics' })
    assert.equal((await stage.layout(b)).length, 1)
  })

  test('creates started back to back all land, and two of one name have one winner', async () => {
    const names = range(20).map(() => unique())
    const topics = await Promise.all(
      [...names, names[0]].map((name) => admin.createTopic(name, 1, 1, { ifNotExists: true })),
    )
    assert.equal(topics.filter((topic) => topic.created).length, 20)
    for (const name of names) assert.notEqual(await stage.stored(name), null)
  })

  test('selectors pick by name and by RegExp, and a name is never a pattern', async () => {
    const stem = unique('pick')
    const [a, b, c] = ['a.x', 'a-x', 'c'].map((ending) => `${stem}-${ending}`)
    await admin.createTopics([c, a, b].map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    const mine = new RegExp(`^${stem}-`, 'g')
    assert.deepEqual(await admin.listTopics({ include: mine }), [b, a, c])
    assert.deepEqual(await admin.listTopics({ include: [mine], exclude: [a, /c$/] }), [b])
    assert.deepEqual(await admin.listTopics({ include: a }), [a])
    assert.deepEqual(await admin.listTopics([c, 'missing']), [c])
    assert.deepEqual([await admin.listTopics([]), await admin.describeTopics({ include: [] })], [[], []])
    assert.deepEqual(namesOf(await admin.describeTopics([c, a])), [a, c])
    await refused(admin.describeTopics([a, 'missing']), 'TOPIC_NOT_FOUND', /missing/)
  })

  test('reads never auto-create a topic', async () => {
    assert.equal(await admin.topicExists('ghost'), false)
    const reads = [
      admin.describeTopic('ghost', { offsets: true }),
      admin.describeTopicConfig('ghost'),
      admin.purgeTopic('ghost'),
      admin.increasePartitions('ghost', 2),
      admin.deleteTopic('ghost'),
      admin.alterTopicConfig('ghost', { 'flush.ms': 1 }),
    ]
    await Promise.all(reads.map((read) => refused(read, 'TOPIC_NOT_FOUND')))
    await admin.createTopic(unique(), 1, 1)
    assert.equal(await stage.stored('ghost'), null)
  })

  test('readOnly and expectedClusterId guard every write', async () => {
    const [name, { id }] = [unique(), await admin.describeCluster()]
    const reader = new Admin({ ...address, readOnly: true, expectedClusterId: id ?? undefined })
    const writes = (guarded) => [
      guarded.createTopic(name, 1, 1),
      guarded.deleteTopics([name]),
      guarded.alterTopicConfig(name, { 'flush.ms': 1 }),
      guarded.increasePartitions(name, 2),
      guarded.purgeTopic(name),
      guarded.setReplicationFactor(name, 2),
      guarded.reassign([]),
      guarded.electPreferredLeaders(),
      guarded.clearThrottles(),
    ]
    await Promise.all(writes(reader).map((write) => refused(write, 'READ_ONLY')))
    assert.equal((await reader.createTopic(name, 1, 1, { dryRun: true })).dryRun, true)
    const stranger = new Admin({ ...address, expectedClusterId: 'another' })
    await Promise.all(
      [...writes(stranger), stranger.listTopics()].map((call) => refused(call, 'WRONG_CLUSTER', /another/)),
    )
    assert.equal(await stage.stored(name), null)
  })

  test('closing lets pending calls finish, and a script ends by itself, closed or not', async () => {
    const closing = new Admin(address)
    const pending = closing.createTopic(unique(), 1, 1)
    await closing[Symbol.asyncDispose]()
    assert.equal((await pending).created, true)
    await refused(closing.listTopics(), 'CLOSED')
    const env = addressVariables(address)
    const job = async (lib, name, close) => [(await lib.createTopic(name, 1, 1)).created, close && (await lib.close())]
    for (const close of [false, true]) assert.equal((await resultOf(job, [unique(), close], { env }))[0], true)
  })
}

export function racing({ stage, address, route, cluster, test }) {
  const race = (specs) => {
    const start = Date.now() + 1500
    const job = async ({ Admin }, address, spec, start) => {
      const admin = new Admin(address)
      await admin.describeCluster()
      await new Promise((resolve) => setTimeout(resolve, start - Date.now()))
      return admin.createTopic(spec)
    }
    return Promise.all(specs.map((spec) => resultOf(job, [address, spec, start])))
  }

  test('eight processes racing for one name have one winner, whose layout and config stand', async () => {
    const name = unique()
    const results = await race(
      range(8).map((n) => ({ name, partitions: n + 1, replicationFactor: 1, config: { 'retention.ms': n + 1 } })),
    )
    const winner = results.findIndex((result) => result.created)
    assert.deepEqual(
      results.map((result) => result.error ?? 'won'),
      range(8).map((n) => (n === winner ? 'won' : 'TOPIC_EXISTS')),
    )
    assert.deepEqual(await stage.stored(name), {
      replicas: replicasOf(results[winner]),
      config: { 'retention.ms': String(winner + 1) },
    })
    assert.equal(results[winner].partitions.length, winner + 1)
  })

  // A broker in ZooKeeper mode checks for a collision without a lock.
  if (route === 'zookeeper' || cluster.kraft) {
    test('of a.b and a_b only one is created', async () => {
      const name = unique('a.b')
      const results = await race(
        [name, name.replace('.', '_')].map((name) => ({ name, partitions: 1, replicationFactor: 1 })),
      )
      assert.deepEqual(results.map((result) => result.error ?? 'won').sort(), ['TOPIC_COLLISION', 'won'])
    })
  }
}
