import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { eventually, refused, settle, unique, warnings } from '../../support/helpers.mjs'
import {
  assertBrokerConfigs,
  FOLLOWERS,
  heavyTopic,
  LEADER_RATE,
  LEADERS,
  NO_THROTTLE_LISTS,
  ratesOf,
  throttleOnLeader,
} from '../../support/moves.mjs'
import { interpose, LIST_PARTITION_REASSIGNMENTS, METADATA, relayFor, startsMoveOn } from '../../support/proxy.mjs'

/** Someone else moves or replaces a partition in the middle of our move. */
export function overtakenMoves({ stage, cluster, admin, witness, route, test }) {
  const startsMove = startsMoveOn(route)

  /** An Admin whose first reassignment is lost while `meanwhile` runs. */
  function overtakenBy(relay, meanwhile) {
    interpose(relay, meanwhile, { isAwaited: startsMove, fate: 'lose-request' })
    return new Admin(relay.address)
  }

  test('a move that cleans up leaves the throttle entries of a namesake', { needs: 'sockets' }, async (t) => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
    const relay = await relayFor(t, cluster, route)
    const config = { [LEADERS]: '0:1', [FOLLOWERS]: '0:2' }
    async function replaceWithEntries() {
      await admin.deleteTopic(name)
      await admin.createTopic({ name, assignment: [[1]] })
      await admin.alterTopicConfig(name, config)
    }
    const resending = overtakenBy(relay, replaceWithEntries)
    const moving = resending.reassign([{ topic: name, partition: 0, replicas: [2] }], { throttleBytesPerSecond: '1MB' })
    await refused(moving, 'TOPIC_NOT_FOUND', /another has its name/)
    assert.deepEqual(await stage.stored(name), { replicas: [[1]], config })
    await assertBrokerConfigs({ cluster, witness })
  })

  // On KRaft any broker takes the witness's reassignment.
  if (cluster.kraft) {
    test('a factor change that another tool’s move overtakes leaves it its rate', { needs: 'sockets' }, async (t) => {
      const [name, relay] = [await heavyTopic({ admin, witness }), await relayFor(t, cluster, route)]
      t.after(() => admin.clearThrottles())
      const seen = warnings(t)
      async function moveElsewhere() {
        const other = (await stage.stored(name)).config[FOLLOWERS] === '0:2' ? 3 : 2
        // The witness replaces all of a broker's settings, and our notes have to stay.
        const kept = Object.keys(await witness.config(1)).map((key) => [key, 'true'])
        await witness.setBrokerConfig(1, { ...Object.fromEntries(kept), ...ratesOf(10_000) })
        const topics = [{ topic: name, partitionAssignment: [{ partition: 0, replicas: [1, other] }] }]
        await (await witness.broker(1)).alterPartitionReassignments({ topics, timeout: 30_000 })
      }
      const overtaken = overtakenBy(relay, moveElsewhere)
      const changing = overtaken.setReplicationFactor(name, 2, { throttleBytesPerSecond: '500MB', signal: t.signal })
      await Promise.race([changing, eventually(() => assert.match(seen[0].message, /Broker 1 keeps a lower rate/))])
      assert.equal((await witness.config(1))[LEADER_RATE], '10000')
      assert.equal((await witness.partitions(name))[0].isr.length, 1)
      await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
      await changing
      await assertBrokerConfigs({ cluster, witness }, { 1: ratesOf(10_000) })
    })

    for (const replicas of [[1, 2], [2]]) {
      test(`a move to [${replicas}] that is cancelled and started again is still waited for`, {
        needs: 'sockets',
      }, async (t) => {
        const [name, relay] = [await heavyTopic({ admin, witness }), await relayFor(t, cluster, route)]
        t.after(() => admin.clearThrottles())
        await throttleOnLeader({ admin, witness }, name)
        const moves = [{ topic: name, partition: 0, replicas }]
        // The call finds no move in the list, and then sees one on every broker.
        const turns = [
          { type: LIST_PARTITION_REASSIGNMENTS, act: () => admin.cancelReassignments([name]) },
          { type: METADATA, act: () => admin.reassign(moves, { wait: false }) },
        ]
        let [acting, laterLists] = [undefined, 0]
        relay.onRequest = async ({ type }) => {
          if (turns.length === 0 && type === LIST_PARTITION_REASSIGNMENTS) laterLists += 1
          if (type === turns[0]?.type && relay.requests.some(startsMove)) acting = turns.shift().act()
          await acting
        }
        const moving = settle(new Admin(relay.address).reassign(moves, { signal: t.signal }))
        const isStillAsking = eventually(() => assert.ok(laterLists > 2)).then(() => 'waiting', String)
        assert.equal(await Promise.race([moving, isStillAsking]), 'waiting')
        await admin.alterTopicConfig(name, { [LEADERS]: null })
        assert.equal((await moving).error, undefined)
        assert.deepEqual((await witness.partitions(name))[0].isr.toSorted(), replicas)
      })
    }
  }
}
