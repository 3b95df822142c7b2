import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { eventually, unique } from '../support/helpers.mjs'
import { assertBrokerConfigs, fill, throttleOnLeader, untilMoving } from '../support/moves.mjs'
import { interpose, Relay, relayFor } from '../support/proxy.mjs'

/** The operations of many requests. Each has to succeed, and do its work once, whichever reply is lost. */
export function lostRepliesOfLongCalls(context) {
  const { stage, cluster, admin, witness, route } = context

  /**
   * Runs an operation once for each of its requests, with that request's reply lost. Polls make the number of requests
   * vary, so one is known by the writes before it, its type and its znode, and a repeat of the same is left out. Through
   * ZooKeeper every step reads the same znodes again, so there a read is new only as the first after a write.
   */
  async function atEachRequest({ prepare, operate, check, sideBySide = 1 }) {
    async function run(relay, doomed) {
      const [name, relayed, seen] = [unique(), new Admin(relay.address), new Set()]
      const prepared = await prepare(name)
      let [writes, followsWrite] = [0, false]
      relay.onRequest = ({ type, isWrite, frame }) => {
        const path = route === 'zookeeper' ? /\/[\w/.-]+/.exec(frame.subarray(16).toString('latin1'))?.[0] : ''
        const place = route === 'broker' || isWrite || followsWrite ? writes : 'any'
        const key = `${place} ${type} ${path?.replace(name, '').replace(/\/\d+/, '')}`
        const isFirst = !seen.has(key)
        seen.add(key)
        writes += Number(isWrite)
        followsWrite = isWrite
        return isFirst && key === doomed && 'lose-reply'
      }
      try {
        await check(name, await operate(relayed, name, prepared))
      } catch (error) {
        throw new Error(`With the reply to "${doomed}" lost: ${error.message}`, { cause: error })
      } finally {
        await relayed.close()
      }
      await stage.dropOldNotices()
      return [...seen]
    }
    async function withRelay(work) {
      const relay = await Relay.start(cluster, route)
      return work(relay).finally(() => relay.close())
    }
    const keys = await withRelay(run)
    assert.ok(keys.length > 3)
    const drain = async (relay) => {
      while (keys.length > 0) await run(relay, keys.pop())
    }
    // The brokers' relays have fixed ports, so there can be only one.
    await Promise.all(Array.from({ length: route === 'zookeeper' ? sideBySide : 1 }, () => withRelay(drain)))
    await stage.sweep()
  }

  test('a purge drops the records whichever reply is lost', () =>
    atEachRequest({
      sideBySide: 4,
      async prepare(name) {
        await admin.createTopic(name, 1, 2)
        await witness.write(name, (await witness.partitions(name))[0], ['a', 'b'])
      },
      operate: (admin, name) => admin.purgeTopic(name),
      async check(name, { partitions }) {
        assert.deepEqual(partitions[0].offsets, { earliest: 2, latest: 2 })
        await assert.rejects(witness.records(name, (await witness.partitions(name))[0]), {
          type: 'OFFSET_OUT_OF_RANGE',
        })
      },
    }))

  test('a throttled move ends, and cleans up, whichever reply is lost', () =>
    atEachRequest({
      prepare: (name) => admin.createTopic({ name, assignment: [[1]] }),
      operate: (admin, topic) =>
        admin.reassign([{ topic, partition: 0, replicas: [2] }], { throttleBytesPerSecond: '9MB' }),
      async check(name, [{ status }]) {
        assert.equal(status, 'completed')
        assert.deepEqual(await stage.stored(name), { replicas: [[2]], config: {} })
        await assertBrokerConfigs(context)
      },
    }))

  test('an election holds whichever reply is lost', () =>
    atEachRequest({
      async prepare(topic) {
        await admin.createTopic({ name: topic, assignment: [[1, 2]] })
        await admin.reassign([{ topic, partition: 0, replicas: [2, 1] }])
      },
      operate: (admin, name) => admin.electPreferredLeaders([name]),
      async check(name, elections) {
        assert.deepEqual(elections, [{ topic: name, partition: 0, leader: 2, status: 'elected' }])
        assert.equal((await witness.partitions(name))[0].leader, 2)
      },
    }))

  test('a plan is applied whichever reply is lost', () =>
    atEachRequest({
      async prepare(name) {
        await admin.createTopics([name, `${name}-old`].map((name) => ({ name, assignment: [[1]] })))
        const specs = [name, `${name}-new`].map((name) => ({
          name,
          partitions: 2,
          replicationFactor: 2,
          config: { 'flush.ms': 5 },
        }))
        return admin.plan(specs, { prune: { topics: [`${name}-old`] } })
      },
      operate: (admin, _, plan) => admin.apply(plan, { allow: ['key-remap', 'data-movement', 'topic-deletion'] }),
      async check(name) {
        for (const { replicas, config } of [await stage.stored(name), await stage.stored(`${name}-new`)]) {
          assert.deepEqual(
            replicas.map((list) => list.length),
            [2, 2],
          )
          assert.deepEqual(config, { 'flush.ms': '5' })
        }
        assert.equal(await stage.stored(`${name}-old`), null)
      },
    }))

  if (route !== 'broker') return

  function slowMove(t) {
    t.after(() => admin.cancelReassignments('all').then(() => admin.clearThrottles()))
    return async (topic) => {
      await admin.createTopic({ name: topic, assignment: [[1]] })
      await throttleOnLeader(context, topic)
      await fill(witness, topic, 3)
      await admin.reassign([{ topic, partition: 0, replicas: [2] }], { wait: false })
      await untilMoving(context, topic, 2)
    }
  }

  test('a move is cancelled whichever reply is lost', (t) =>
    atEachRequest({
      prepare: slowMove(t),
      operate: (admin, name) => admin.cancelReassignments([name]),
      async check(name, cancelled) {
        assert.deepEqual(cancelled, [{ topic: name, partition: 0 }])
        assert.deepEqual(await stage.layout(name), [[1]])
      },
    }))

  test('a cancellation that is sent again spares a later move', async (t) => {
    const [topic, relay] = [unique(), await relayFor(t, cluster, route)]
    await slowMove(t)(topic)
    const restart = async () => {
      await admin.cancelReassignments([topic])
      await admin.reassign([{ topic, partition: 0, replicas: [3] }], { wait: false })
    }
    interpose(relay, restart, { fate: 'lose-request' })
    await new Admin(relay.address).cancelReassignments([topic])
    await eventually(async () => assert.deepEqual((await stage.layout(topic))[0].toSorted(), [1, 3]))
  })
}
