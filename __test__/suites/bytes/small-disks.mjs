// Real brokers whose disks look small: a relay rewrites the two figures of each reply, from the files in their folders.
import assert from 'node:assert/strict'
import { before } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { refused, unique } from '../../support/helpers.mjs'
import { assertBrokerConfigs, throttleOnLeader, untilMoving, whileProducing } from '../../support/moves.mjs'
import { DESCRIBE_LOG_DIRS, relayFor } from '../../support/proxy.mjs'
import { KB, sizedTopic } from '../../support/sizes.mjs'

/** A reply with one directory ends in its total and its usable bytes, and two empty lists of tagged fields. */
const FIGURES_FROM_END = 18

function silence(relay, id) {
  relay.onRequest = ({ type, server }) => (type === DESCRIBE_LOG_DIRS && server === id ? 'lose-request' : undefined)
}

export function smallDisks(context) {
  const { stage, cluster, witness, test } = context

  /** `kilobytes` is by broker. Only this topic takes space, and `peaks` has the most that it has taken on each. */
  async function withDisks(t, topic, kilobytes) {
    const relay = await relayFor(t, cluster, 'broker')
    const [used, peaks] = [{}, {}]
    const measure = async (id) => {
      used[id] = await witness.bytesOn(id, topic, { dropped: true })
      peaks[id] = Math.max(peaks[id] ?? 0, used[id])
    }
    relay.onRequest = ({ type, server }) => (type === DESCRIBE_LOG_DIRS ? measure(server) : undefined)
    relay.onReply = (frame, _, { type, server }) => {
      if (type !== DESCRIBE_LOG_DIRS || !kilobytes[server]) return
      frame.writeBigInt64BE(BigInt(kilobytes[server] * KB), frame.length - FIGURES_FROM_END)
      frame.writeBigInt64BE(
        BigInt(Math.max(0, kilobytes[server] * KB - used[server])),
        frame.length - FIGURES_FROM_END + 8,
      )
    }
    return { admin: new Admin(relay.address), relay, peaks, measure }
  }

  before(() => stage.sweep())

  test('a move, a factor and a drain that would fill a disk are refused, and name the broker', async (t) => {
    const topic = await sizedTopic(context, [
      [1000, 1, 3],
      [1000, 1, 3],
    ])
    const disks = { 2: 1500 }
    const { admin } = await withDisks(t, topic, disks)
    const moves = [0, 1].map((partition) => ({ topic, partition, replicas: [2, 3] }))
    const attempts = [
      () => admin.reassign(moves, { throttleBytesPerSecond: '1MB' }),
      () => admin.reassign(moves, { dryRun: true }),
      () => admin.setReplicationFactor(topic, 4),
      () => admin.planRebalance({ drain: [1] }),
      () => admin.planRebalance({ drain: [1], by: 'bytes' }),
    ]
    for (const attempt of attempts) {
      const { outcome } = await refused(attempt(), 'INVALID_ASSIGNMENT', /^Broker 2 has no room for sized-\d+-\d/)
      assert.equal(outcome, 'not-applied')
    }
    assert.match(
      (await admin.plan([{ name: topic, replicationFactor: 4 }])).problems[0].message,
      /Broker 2 has no room/,
    )
    assert.deepEqual(await stage.stored(topic), {
      replicas: [
        [1, 3],
        [1, 3],
      ],
      config: {},
    })
    await assertBrokerConfigs(context)

    disks[2] = 500
    await admin.setReplicationFactor(topic, 3)
    assert.deepEqual(await stage.layout(topic), [
      [1, 3, 4],
      [1, 3, 4],
    ])
  })

  test('a wave waits until Kafka has deleted what the one before it dropped', async (t) => {
    const topic = await sizedTopic(context, [
      [1000, 1],
      [1000, 2],
    ])
    const { admin, peaks, measure } = await withDisks(t, topic, { 2: 1500 })
    const moves = [
      { topic, partition: 0, replicas: [2] },
      { topic, partition: 1, replicas: [1] },
    ]
    await refused(admin.reassign(moves, { wait: false }), 'INVALID_ASSIGNMENT', /With wait: true the moves fit/)
    await whileProducing(witness, topic, async () => {
      await admin.reassign(moves)
      await measure(2)
    })
    assert.deepEqual(await stage.layout(topic), [[2], [1]])
    assert.ok(peaks[2] < 1500 * KB, `${peaks[2]}`)
  })

  test('what another client’s move has yet to copy counts too', async (t) => {
    const topic = await sizedTopic(context, [
      [4000, 1],
      [2000, 3],
    ])
    const { admin, relay } = await withDisks(t, topic, { 2: 5000 })
    const ours = [{ topic, partition: 1, replicas: [2] }]
    await admin.reassign(ours, { dryRun: true })
    await throttleOnLeader(context, topic)
    await context.admin.reassign([{ topic, partition: 0, replicas: [2] }], { wait: false })
    await untilMoving(context, topic, 2)
    await refused(admin.reassign(ours), 'INVALID_ASSIGNMENT', /^Broker 2 has no room/)
    silence(relay, 1)
    await refused(admin.reassign(ours, { timeoutMs: 1000 }), 'TIMEOUT', /Broker 1 has not shown its disks/)
    await admin.cancelReassignments('all')
    await admin.clearThrottles()
  })

  test('a size that no broker shows is not taken for zero', async (t) => {
    const { name: topic } = await context.admin.createTopic({ name: unique(), assignment: [[1]] })
    const mirrored = await sizedTopic(context, [[100, 1, 3]])
    const { admin, relay } = await withDisks(t, topic, {})
    silence(relay, 1)
    const options = { timeoutMs: 1500 }
    const reason = /Broker 1 has not shown its disks/
    await refused(admin.reassign([{ topic, partition: 0, replicas: [2] }], options), 'TIMEOUT', reason)
    await refused(admin.planRebalance({ by: 'bytes', ...options }), 'TIMEOUT', reason)
    assert.deepEqual(await stage.layout(topic), [[1]])
    // The follower shows the size, so a leader that is too sick to can still be drained.
    await admin.reassign(await admin.planRebalance({ by: 'bytes', drain: [1], topics: [mirrored] }))
    assert.equal((await stage.layout(mirrored))[0].includes(1), false)
    await stage.sweep()
  })
}
