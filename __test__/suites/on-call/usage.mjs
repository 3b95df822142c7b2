// Who reads a topic, when it was last written to, and what it takes on disk.
import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { eventually, namesOf, range, refused, unique, warnings } from '../../support/helpers.mjs'
import { DELETE_RECORDS, FIND_COORDINATOR, interpose, relayFor } from '../../support/proxy.mjs'

export function noGroupsYet({ stage, admin, test }) {
  test('reading groups does not create __consumer_offsets', async () => {
    const { name } = await admin.createTopic(unique(), 1, 1)
    assert.equal(await stage.stored('__consumer_offsets'), null)
    assert.deepEqual((await admin.describeTopic(name, { consumers: true })).consumers, [])
    assert.deepEqual(namesOf(await admin.describeTopics([name], { only: 'no-consumers' })), [name])
    assert.equal((await admin.deleteTopic(name, { ifUnused: true })).deleted, true)
    assert.equal(await admin.topicExists('__consumer_offsets'), false)
    assert.equal(await stage.stored('__consumer_offsets'), null)
  })
}

export function usage({ stage, cluster, admin, witness, route, test }) {
  const consumersOf = async (name) => (await admin.describeTopic(name, { consumers: true })).consumers

  /** With this many records in each partition. */
  async function topicWith(...counts) {
    const { name } = await admin.createTopic(unique(), counts.length, 1)
    for (const partition of await witness.partitions(name)) {
      const count = counts[partition.partitionId]
      if (count > 0) await witness.write(name, partition, range(count).map(String), -1)
    }
    return name
  }

  test('lag counts only the records that are still there', async () => {
    const [name, group] = [await topicWith(10, 4, 3), unique('group')]
    await witness.commit(group, name, { 0: 2, 2: 99 })
    const partitions = [
      { id: 0, offset: 2, lag: 8 },
      { id: 1, offset: null, lag: 4 },
      { id: 2, offset: 99, lag: 0 },
    ]
    const topic = await admin.describeTopic(name, { consumers: true })
    assert.deepEqual(topic.consumers, [{ group, members: 0, lag: 12, partitions }])
    assert.equal('offsets' in topic.partitions[0], false)
    assert.equal('consumers' in (await admin.describeTopic(name)), false)
    await admin.purgeTopic(name, { beforeOffsets: { 0: 7, 1: 4 } })
    assert.deepEqual(
      (await consumersOf(name))[0].partitions.map(({ lag }) => lag),
      [3, 0, 0],
    )
  })

  test('a member counts before its first commit and on its own topics, and ifUnused waits for it to leave', async (t) => {
    const [read, other, unread] = [await topicWith(3), await topicWith(0), await topicWith(0)]
    const group = unique('group')
    await witness.commit(group, other, { 0: 0 })
    const leave = await witness.join(t, group, [read])
    assert.deepEqual(await consumersOf(read), [
      { group, members: 1, lag: 3, partitions: [{ id: 0, offset: null, lag: 3 }] },
    ])
    assert.equal((await consumersOf(other))[0].members, 0)
    assert.deepEqual(namesOf(await admin.describeTopics([read, other, unread], { only: 'no-consumers' })), [unread])

    for (const options of [{}, { dryRun: true }]) {
      for (const call of [
        () => admin.deleteTopic(read, { ifUnused: true, ...options }),
        () => admin.purgeTopic(read, { ifUnused: true, ...options }),
        () => admin.purgeTopic(read, { ifUnused: true, beforeOffsets: { 0: 1 }, ...options }),
      ]) {
        const { outcome, topic } = await refused(call(), 'TOPIC_IN_USE', new RegExp(`group '${group}'`))
        assert.deepEqual({ outcome, topic }, { outcome: 'not-applied', topic: read })
      }
    }
    const { results } = await refused(admin.deleteTopics([read, other], { ifUnused: true }), 'BATCH_FAILED')
    assert.deepEqual(
      results.map(({ value, error }) => error?.code ?? value.deleted),
      ['TOPIC_IN_USE', true],
    )
    assert.deepEqual(await witness.records(read, (await witness.partitions(read))[0]), ['0', '1', '2'])
    await leave()
    await admin.deleteTopic(read, { ifUnused: true })
    assert.equal(await stage.stored(read), null)
  })

  test('a group that is rebalancing is never taken for no reader', { needs: 'client' }, async (t) => {
    const [committed, uncommitted, group] = [await topicWith(1), await topicWith(1), unique('group')]
    await witness.commit(group, committed, { 0: 0 })
    const seen = warnings(t)
    const leave = await witness.joinWithoutSync(t, group, [committed, uncommitted])
    const [topics] = await Promise.all([
      admin.describeTopics([committed, uncommitted], { consumers: true, timeoutMs: 5000 }),
      refused(admin.deleteTopic(uncommitted, { ifUnused: true, timeoutMs: 2000 }), 'TIMEOUT', /is rebalancing/),
      refused(admin.describeTopics([uncommitted], { only: 'no-consumers', timeoutMs: 2000 }), 'TIMEOUT', /rebalancing/),
    ])
    const membersOn = (name) => topics.find((topic) => topic.name === name).consumers?.[0].members
    assert.equal(membersOn(committed), 1)
    assert.equal(topics.find(({ name }) => name === uncommitted).consumers, null)
    assert.match(seen[0].message, new RegExp(`Group '${group}' is rebalancing`))
    await leave()
    assert.deepEqual(await consumersOf(uncommitted), [])
  })

  test('the members of a group that is not of consumers count where it has offsets', { needs: 'client' }, async (t) => {
    const [committed, other, group] = [await topicWith(1), await topicWith(1), unique('group')]
    await witness.commit(group, committed, { 0: 0 })
    await witness.joinWithoutSync(t, group, [], 'a-protocol-of-its-own')
    assert.equal((await consumersOf(committed))[0].members, 1)
    await refused(admin.deleteTopic(committed, { ifUnused: true }), 'TOPIC_IN_USE')
    assert.equal((await admin.deleteTopic(other, { ifUnused: true })).deleted, true)
  })

  if (route === 'broker') {
    test('a consumer that joins before a lost write is sent again stops it', { needs: 'sockets' }, async (t) => {
      const relay = await relayFor(t, cluster, route)
      const relayed = new Admin(relay.address)
      for (const call of ['deleteTopic', 'purgeTopic']) {
        const name = await topicWith(2)
        interpose(relay, () => witness.join(t, unique('group'), [name]), { fate: 'lose-request' })
        const error = await refused(relayed[call](name, { ifUnused: true }), 'TOPIC_IN_USE')
        assert.equal(error.outcome, 'unknown')
        assert.deepEqual(await witness.records(name, (await witness.partitions(name))[0]), ['0', '1'])
      }
      assert.equal(relay.requests.filter(({ type }) => type === DELETE_RECORDS).length, 1)
      assert.equal(relay.requests.filter(({ type }) => type === FIND_COORDINATOR).length, 0)
    })
  }

  if (stage.since('4.1')) {
    test('consumers of the new protocol and of share groups are seen', { needs: 'tools' }, async (t) => {
      const [byName, byPattern, shared] = [await topicWith(2), await topicWith(3), await topicWith(0)]
      const protocol = ['--consumer-property', 'group.protocol=consumer']
      const uncommitting = [...protocol, '--consumer-property', 'enable.auto.commit=false']
      const stop = new AbortController()
      t.after(() => stop.abort())
      const start = (tool, ...args) =>
        cluster.java(
          `org.apache.kafka.tools.consumer.${tool}`,
          ['--bootstrap-server', cluster.brokers, ...args],
          '',
          stop.signal,
        )
      start('ConsoleConsumer', '--group', 'by-name', '--topic', byName, ...uncommitting)
      start(
        'ConsoleConsumer',
        '--group',
        'by-pattern',
        '--include',
        `${byPattern}|none`,
        '--from-beginning',
        ...protocol,
      )
      start('ConsoleShareConsumer', '--group', 'shared', '--topic', shared)
      const only = (group, lag, offset) => [{ group, members: 1, lag, partitions: [{ id: 0, offset, lag }] }]
      await eventually(async () => {
        assert.deepEqual(await consumersOf(byName), only('by-name', 2, null))
        assert.deepEqual(await consumersOf(byPattern), only('by-pattern', 0, 3))
        assert.equal((await consumersOf(shared))[0].members, 1)
      })
      for (const name of [byName, byPattern, shared])
        await refused(admin.deleteTopic(name, { ifUnused: true }), 'TOPIC_IN_USE')
    })
  }

  test('a topic is empty when no record is left, and its last write is its highest timestamp', async () => {
    const [never, purged, written] = [await topicWith(0), await topicWith(2), await topicWith(0, 0)]
    await admin.purgeTopic(purged)
    const newest = Date.now() - 60_000
    const [first, second] = await witness.partitions(written)
    await witness.writeAt(written, first, [newest - 5])
    await witness.writeAt(written, second, [newest - 9, newest, newest - 7])
    const names = [never, purged, written].sort()
    assert.deepEqual(namesOf(await admin.describeTopics(names, { only: 'empty' })), [never, purged].sort())
    const describing = admin.describeTopics(names, { lastWrite: true })
    if (!stage.since('3.0')) return void (await refused(describing, 'UNSUPPORTED', /Kafka 3\.0/))
    const lastWrites = Object.fromEntries((await describing).map(({ name, lastWrite }) => [name, lastWrite]))
    assert.deepEqual(lastWrites, { [never]: null, [purged]: null, [written]: newest })
  })

  test('a broker’s used bytes grow by what is written to it', { needs: 'assignments' }, async () => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[2]] })
    const before = (await admin.describeCluster({ disks: true })).brokers
    await witness.write(name, (await witness.partitions(name))[0], ['x'.repeat(500_000)], -1)
    const after = (await admin.describeCluster({ disks: true })).brokers
    const grown = after.filter(({ usedBytes }, index) => usedBytes - before[index].usedBytes > 100_000)
    assert.deepEqual(grown, [after[1]])
    assert.equal(Math.round((after[1].usedBytes - before[1].usedBytes) / 100_000), 5)
    if (!stage.since('3.3')) assert.equal(after[0].freeBytes, null)
    else assert.ok(Math.abs(after[0].freeBytes / (await witness.freeBytes()) - 1) < 0.05, `${after[0].freeBytes}`)
    assert.equal('usedBytes' in (await admin.describeCluster()).brokers[0], false)
  })
}
