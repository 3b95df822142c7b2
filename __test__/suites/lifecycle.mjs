import assert from 'node:assert/strict'
import {
  addressFlags,
  cli,
  eventually,
  namesOf,
  range,
  refused,
  replicasOf,
  unique,
  warnings,
} from '../support/helpers.mjs'
import { CREATE_TOPICS, connectedTo, relayFor } from '../support/proxy.mjs'

export function lifecycle({ stage, cluster, admin, witness, route, test }) {
  const canPatch = route === 'zookeeper' || stage.since('2.3')

  function untilGone(name) {
    return eventually(async () => {
      assert.equal(await stage.stored(name), null)
      for (const id of cluster.ids) assert.equal(await witness.partitions(name, id), null)
    })
  }

  test('a patch keeps other keys, and the very next read on any broker shows it', async () => {
    const name = unique()
    await admin.createTopic(name, 1, 1, { config: { 'cleanup.policy': 'compact', 'flush.ms': 7 } })
    if (!canPatch)
      return void (await refused(admin.alterTopicConfig(name, { 'retention.ms': 1 }), 'UNSUPPORTED', /ZooKeeper route/))
    for (const days of [1, 2, 3, 4, 5]) {
      const config = { 'cleanup.policy': 'compact', 'retention.ms': String(days * 86_400_000) }
      assert.deepEqual(
        (await admin.alterTopicConfig(name, { 'retention.ms': `${days}d`, 'flush.ms': null })).config,
        config,
      )
      assert.deepEqual((await stage.stored(name, 1 + (days % cluster.ids.length))).config, config)
    }
    const before = await stage.stored(name)
    const dry = await admin.alterTopicConfig(name, { 'retention.ms': null }, { dryRun: true })
    assert.deepEqual([dry.dryRun, dry.config], [true, { 'cleanup.policy': 'compact' }])
    assert.deepEqual(await stage.stored(name), before)
  })

  if (canPatch) {
    test('a patch with one bad value changes nothing', { needs: 'validation' }, async () => {
      const { name } = await admin.createTopic(unique(), 1, 1, { config: { 'flush.ms': 7 } })
      await refused(
        admin.alterTopicConfig(name, { 'flush.ms': 1, 'segment.bytes': 1 }),
        'INVALID_CONFIG',
        /segment.bytes/,
      )
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '7' })
    })

    test('concurrent patches of one topic all hold', async () => {
      const [name, keys] = [unique(), ['flush.ms', 'segment.ms', 'retention.ms', 'delete.retention.ms']]
      await admin.createTopic(name, 1, 1)
      await Promise.all(keys.map((key) => admin.alterTopicConfig(name, { [key]: 60_000 })))
      assert.deepEqual((await stage.stored(name)).config, Object.fromEntries(keys.map((key) => [key, '60000'])))
    })

    test('a running broker obeys a lowered max.message.bytes', { needs: 'client' }, async () => {
      const name = unique()
      await admin.createTopic(name, 1, 1)
      const [partition] = await witness.partitions(name)
      await witness.write(name, partition, ['x'.repeat(5000)])
      await admin.alterTopicConfig(name, { 'max.message.bytes': '1KB' })
      await eventually(
        () => assert.rejects(witness.write(name, partition, ['x'.repeat(5000)]), { type: 'MESSAGE_TOO_LARGE' }),
        15_000,
      )
    })
  }

  test('describeTopicConfig names each value’s source', { needs: 'properties' }, async () => {
    const name = unique()
    await admin.createTopic(name, 1, 1, { config: { 'retention.ms': 5 } })
    const config = await admin.describeTopicConfig(name)
    assert.deepEqual(config['retention.ms'], { value: '5', source: 'topic' })
    if (route === 'zookeeper') return assert.deepEqual(Object.keys(config), ['retention.ms'])
    assert.deepEqual(config['segment.index.bytes'], { value: '65536', source: 'static' })
    assert.deepEqual(config['cleanup.policy'], { value: 'delete', source: 'default' })
  })

  test('new partitions take writes at once, and the old ones stay', async () => {
    const name = unique()
    const before = await admin.createTopic(name, 2, 2, { config: { 'flush.ms': 9 } })
    assert.equal((await admin.increasePartitions(name, 9, { dryRun: true })).partitions.length, 9)
    const grown = await admin.increasePartitions(name, 5)
    await witness.firstWrites(name, 5)
    assert.deepEqual(
      [grown.id, grown.config, replicasOf(grown).slice(0, 2)],
      [before.id, before.config, replicasOf(before)],
    )
    assert.deepEqual(await stage.layout(name), replicasOf(grown))
    for (const total of [5, 2])
      await refused(admin.increasePartitions(name, total), 'INVALID_PARTITIONS', /already has 5 partitions/)
    assert.equal((await admin.increasePartitions(name, 8, { placement: 'balanced' })).partitions.length, 8)
  })

  test('new partitions lie where their assignment says', { needs: 'assignments' }, async () => {
    const name = unique()
    const before = await admin.createTopic(name, 1, 2)
    const assigned = await admin.increasePartitions(name, 2, { assignment: [[3, 1]] })
    assert.deepEqual(await stage.layout(name), [...replicasOf(before), [3, 1]])
    assert.deepEqual(replicasOf(assigned).at(-1), [3, 1])
    for (const assignment of [
      [[1]],
      [[1, 99]],
      [
        [1, 2],
        [2, 3],
      ],
    ])
      await refused(admin.increasePartitions(name, 3, { assignment }), 'INVALID_ASSIGNMENT')
  })

  test('one name is created and deleted 15 times with no pause', async () => {
    const name = unique()
    for (const round of range(15)) {
      const topic = await admin.createTopic(name, 1 + (round % 2), 2, { config: { 'flush.ms': round } })
      assert.deepEqual(
        [topic.created, topic.partitions.length, topic.config],
        [true, 1 + (round % 2), { 'flush.ms': String(round) }],
      )
      assert.deepEqual(await admin.deleteTopic(name), { name, deleted: true })
    }
    assert.equal(await stage.stored(name), null)
  })

  test('deletion heeds ifExists, expectedId and dryRun, and spares internal topics', async () => {
    const [name, other] = [unique(), unique()]
    const [{ id }] = await admin.createTopics(
      [name, other].map((name) => ({ name, partitions: 1, replicationFactor: 1 })),
    )
    await refused(
      admin.deleteTopic(name, { expectedId: 'AAAAAAAAAAAAAAAAAAAAAg' }),
      id ? 'TOPIC_NOT_FOUND' : 'UNSUPPORTED',
      /id/,
    )
    assert.deepEqual(await admin.deleteTopic(name, { dryRun: true }), { name, deleted: true, dryRun: true })
    assert.equal((await admin.deleteTopic(name, { expectedId: id ?? undefined })).deleted, true)
    assert.deepEqual(await admin.deleteTopic(name, { ifExists: true }), { name, deleted: false })
    assert.equal(
      (await refused(admin.deleteTopics([name, other], { dryRun: true }), 'BATCH_FAILED')).outcome,
      'not-applied',
    )
    const { results } = await refused(admin.deleteTopics([name, '__consumer_offsets', other]), 'BATCH_FAILED')
    assert.deepEqual(
      results.map(({ value, error }) => error?.code ?? value.deleted),
      ['TOPIC_NOT_FOUND', 'INTERNAL_TOPIC', true],
    )
    assert.equal(await stage.stored(other), null)
  })

  if (stage.since('2.0')) {
    test('a deletion resolves although a running client auto-creates a namesake', { needs: 'client' }, async () => {
      const name = unique()
      const { id } = await admin.createTopic(name, 3, 2, { config: { 'flush.ms': 3 } })
      const broker = Object.create(await witness.broker(1), { allowAutoTopicCreation: { value: true } })
      let running = true
      const client = (async () => {
        while (running) await broker.metadata([name]).catch(() => {})
      })()
      try {
        assert.equal((await admin.deleteTopic(name)).deleted, true)
        const namesake = await eventually(() => admin.describeTopic(name))
        assert.deepEqual([id !== null && namesake.id === id, namesake.config], [false, {}])
      } finally {
        running = false
        await client
      }
    })

    test('a deletion warns once of a namesake that another client creates before it has ended', {
      needs: 'sockets',
    }, async (t) => {
      const { name, id } = await admin.createTopic(unique(), 1, 1, { config: { 'flush.ms': 3 } })
      const relay = await relayFor(t, cluster, route)
      const deleter = await connectedTo(relay)
      t.after(() => deleter.close())
      // Without topic ids, the broker route knows a namesake only by having seen the topic missing first. So it may
      // read the metadata, and the namesake comes before the validated create that asks whether the name is free.
      const mustSeeItMissing = route === 'broker' && id === null
      let isDeleting = false
      let gone
      let recreated
      relay.onRequest = async ({ type, isChange }) => {
        if (!isDeleting) {
          isDeleting = isChange
          return
        }
        gone ??= untilGone(name)
        await gone
        if (mustSeeItMissing && type !== CREATE_TOPICS) return
        recreated ??= admin.createTopic(name, 1, 1)
        await recreated
      }

      const seen = warnings(t)
      assert.deepEqual(await deleter.deleteTopic(name), { name, deleted: true })
      assert.deepEqual(
        seen.map(({ code, operation, topic }) => ({ code, operation, topic })),
        [{ code: 'TOPIC_RECREATED', operation: 'deleteTopic', topic: name }],
      )
      assert.deepEqual((await stage.stored(name)).config, {})
    })
  }

  test('offsets, sizes and purging work where the brokers can tell', async () => {
    const name = unique()
    const before = await admin.createTopic(name, 2, 2, { config: { 'flush.ms': 9 } })
    await witness.write(name, (await witness.partitions(name))[1], ['a', 'b', 'c'], -1)
    const offsetsOf = (topic) => topic.partitions.map(({ offsets }) => [offsets.earliest, offsets.latest])
    if (stage.since('0.10.1'))
      assert.deepEqual(offsetsOf(await admin.describeTopic(name, { offsets: true })), [
        [0, 0],
        [0, 3],
      ])
    else await refused(admin.describeTopic(name, { offsets: true }), 'UNSUPPORTED', /0\.10\.1/)
    if (!stage.since('2.0')) {
      await refused(admin.describeTopic(name, { sizes: true }), 'UNSUPPORTED', /2\.0/)
      return void (await refused(admin.purgeTopic(name), 'UNSUPPORTED'))
    }
    const { partitions, config } = await admin.describeTopic(name, {
      sizes: true,
      eligibleLeaders: true,
      config: false,
    })
    assert.deepEqual([partitions[0].sizeBytes, partitions[1].sizeBytes > 60, config], [0, true, null])
    assert.deepEqual(partitions[0].eligibleLeaders, stage.since('4.0') ? { current: [], lastKnown: [] } : null)
    assert.deepEqual(offsetsOf(await admin.purgeTopic(name, { dryRun: true })), [
      [0, 0],
      [0, 3],
    ])
    const purged = await admin.purgeTopic(name)
    assert.deepEqual(
      [offsetsOf(purged), purged.id, purged.config, replicasOf(purged)],
      [
        [
          [0, 0],
          [3, 3],
        ],
        before.id,
        before.config,
        replicasOf(before),
      ],
    )
    await assert.rejects(witness.records(name, (await witness.partitions(name))[1]), { type: 'OFFSET_OUT_OF_RANGE' })
    const compacted = await admin.createTopic(unique(), 1, 1, { config: { 'cleanup.policy': 'compact' } })
    await refused(admin.purgeTopic(compacted.name), 'POLICY_VIOLATION', /compacted.*compact,delete/)
  })
}

export function brokerDown({ stage, cluster, admin, address, witness, route, test }) {
  /** The topics of which the kafka-topics.sh form lists a partition. It applies the filter itself, in JavaScript. */
  async function pickedByFlag(filter, names) {
    const flags = ['--describe', `--${filter}-partitions`, '--topic', names.join()]
    const { status, stdout, stderr } = await cli([...addressFlags(address), ...flags])
    assert.equal(status, 0, stderr)
    return [...stdout.matchAll(/Topic: (\S+)/g)].map(([, name]) => name).sort()
  }

  test('with a broker stopped, its topics show it as data and everything else works', async (t) => {
    await stage.sweep()
    const down = cluster.ids.findLast((id) => id > 2)
    const [old, thin, strict, whole, doomed] = ['old', 'thin', 'strict', 'whole', 'doomed'].map((stem) => unique(stem))
    await admin.createTopics([
      { name: old, assignment: [[down]] },
      { name: thin, assignment: [[1, down]] },
      { name: strict, assignment: [[1, down]], config: { 'min.insync.replicas': 2 } },
      { name: whole, assignment: [[1, 2]] },
      { name: doomed, assignment: [[1, down]] },
    ])
    await stage.without(down, async () => {
      const only = async (only, names = [old, strict, thin, whole]) =>
        namesOf(await admin.describeTopics(names, { only }))
      await eventually(async () =>
        assert.deepEqual(await only('under-replicated', [strict, thin, whole]), [strict, thin]),
      )
      assert.deepEqual(await only('unavailable'), [old])
      assert.deepEqual(await only('under-min-isr'), [old, strict])
      assert.deepEqual(await only('at-min-isr', [strict, thin, whole]), [thin])
      assert.deepEqual(await only(['with-overrides', 'unavailable']), [old, strict])
      // With --zookeeper, Kafka's tool has no flags for min.insync.replicas.
      const minIsrFilters = route === 'broker' ? ['under-min-isr', 'at-min-isr'] : []
      for (const filter of ['under-replicated', 'unavailable', ...minIsrFilters])
        assert.deepEqual(await pickedByFlag(filter, [old, strict, thin, whole]), await only(filter), filter)
      const [partition] = (await admin.describeTopic(old, { offsets: true, sizes: true })).partitions
      assert.deepEqual(
        [partition.leader, partition.offlineReplicas, partition.offsets, partition.sizeBytes],
        [null, [down], null, null],
      )
      assert.deepEqual(await admin.listTopics(), [doomed, old, strict, thin, whole])
      await refused(admin.purgeTopic(old), 'CLUSTER_ERROR', /no leader/)

      const name = unique('new')
      await admin.createTopic(name, 3, 2)
      await witness.firstWrites(name, 3, [1, 2])
      assert.equal((await admin.createTopic(old, 1, 1, { ifNotExists: true })).partitions[0].leader, null)
      assert.equal((await admin.ensureTopic({ name: old, partitions: 1 })).action, 'unchanged')

      if (cluster.kraft) {
        const seen = warnings(t)
        await admin.createTopic({ name: unique(), assignment: [[1, down]], config: { 'min.insync.replicas': 2 } })
        assert.deepEqual(
          seen.map(({ code }) => code),
          ['TOO_FEW_IN_SYNC'],
        )
        return assert.equal((await admin.deleteTopic(doomed)).deleted, true)
      }
      const error = await refused(
        admin.deleteTopic(doomed, { timeoutMs: 7000 }),
        'TIMEOUT',
        new RegExp(`waiting for broker ${down}`),
      )
      assert.equal(error.outcome, 'applied')
    })
    await eventually(async () => assert.equal(await stage.stored(doomed), null))
  })
}

export const UNDELETABLE = { brokers: 1, properties: { 'delete.topic.enable': false } }

export function deletionDisabled({ stage, admin, test }) {
  test('a cluster that does not delete topics says so', async () => {
    const { name } = await admin.createTopic(unique(), 1, 1)
    const error = await refused(admin.deleteTopic(name), 'DELETION_DISABLED', /delete.topic.enable/)
    assert.deepEqual([error.outcome, await stage.layout(name)], ['not-applied', [[1]]])
    assert.equal((await refused(admin.deleteTopics([name]), 'BATCH_FAILED')).outcome, 'not-applied')
    await refused(admin.deleteTopic(name, { dryRun: true }), 'DELETION_DISABLED')
  })
}
