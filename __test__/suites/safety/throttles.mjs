import assert from 'node:assert/strict'
import { afterEach, before } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { addressFlags, cli, eventually, refused, settle, unique, warnings } from '../../support/helpers.mjs'
import {
  assertBrokerConfigs,
  FOLLOWERS,
  fill,
  heavyTopic,
  LEADER_RATE,
  LEADERS,
  letFinish,
  NO_THROTTLE_LISTS,
  ratesOf,
  untilMoving,
  untilNoMoves,
  untilSettled,
} from '../../support/moves.mjs'
import { relayFor } from '../../support/proxy.mjs'

const [SLOW, FAST] = [{ throttleBytesPerSecond: '10KB' }, { throttleBytesPerSecond: '500MB' }]
const to = (topic, replicas, partition = 0) => [{ topic, partition, replicas }]

/** Starts a slow move, and aborts the call once it runs. */
async function abortedMove(context, moves) {
  const abort = new AbortController()
  const moving = context.admin.reassign(moves, { ...SLOW, signal: abort.signal })
  await untilMoving(context, moves[0].topic, 2, moves[0].partition)
  abort.abort()
  assert.notEqual((await refused(moving, 'ABORTED')).outcome, 'not-applied')
}

/** Our aborted move to broker 2 and another tool's to broker 3, both held back by our rate on broker 1. */
async function abortedAndForeignMove(context) {
  const ours = await heavyTopic(context)
  const theirs = await heavyTopic(context, [[1]], { [LEADERS]: '0:1', [FOLLOWERS]: '0:3' })
  await abortedMove(context, to(ours, [2]))
  await new Admin(context.stage.address('broker')).reassign(to(theirs, [3]), { wait: false })
  await untilMoving(context, theirs, 2)
  return { ours, theirs }
}

/** We clean up only after ourselves. */
export function throttles(context) {
  const { stage, cluster, admin, address, witness, route, test } = context
  const configOf = async (name) => (await stage.stored(name)).config
  const leaderRate = async (id) => (await witness.config(id))[LEADER_RATE]

  async function operatorSets(id, config) {
    await witness.setBrokerConfig(id, config)
    await eventually(async () => assert.deepEqual(await witness.config(id), config))
  }

  /** The move must still run, since a rate that was raised is put back once it has ended. */
  async function assertMovingAt(rate, name) {
    assert.equal(await leaderRate(1), rate)
    assert.deepEqual((await witness.partitions(name))[0].isr, [1])
  }

  async function movesThatShareOurRate() {
    const moves = await abortedAndForeignMove(context)
    await eventually(() => assertMovingAt('10000', moves.theirs))
    return moves
  }

  /** The warning comes before the brokers are patched, so this also waits for broker 2, which only our move uses. */
  async function untilHeldBack(seen) {
    await eventually(() => assert.ok(seen.some(({ message }) => /Broker 1 keeps a lower rate/.test(message))))
    await eventually(async () => assert.equal(await leaderRate(2), '500000000'))
  }

  before(() => stage.sweep())
  afterEach(() => admin.clearThrottles())

  test('a throttled call leaves an operator’s rates and lists as it found them, whether it moves or not', async () => {
    const everything = { [LEADERS]: '*', [FOLLOWERS]: '*' }
    const some = { [LEADERS]: '1:1,0:1', [FOLLOWERS]: '1:2' }
    const [starred, listed, moved] = await admin.createTopics([
      { name: unique(), assignment: [[1, 2]], config: everything },
      {
        name: unique(),
        assignment: [
          [1, 2],
          [1, 2],
        ],
        config: some,
      },
      {
        name: unique(),
        assignment: [
          [1, 3],
          [1, 2],
        ],
        config: some,
      },
    ])
    const rates = { 1: ratesOf(70_000_000), 2: { [LEADER_RATE]: '900' }, 4: ratesOf(5000) }
    for (const [id, config] of Object.entries(rates)) await operatorSets(Number(id), config)
    const calls = [
      () => admin.reassign([], FAST),
      () => admin.setReplicationFactor(moved.name, 2, FAST),
      () => admin.reassign(to(moved.name, [1, 2]), FAST),
      () => admin.reassign(to(starred.name, [1, 3]), FAST),
    ]
    for (const call of calls) {
      await call()
      assert.deepEqual(await configOf(starred.name), everything)
      assert.deepEqual(await configOf(listed.name), some)
      assert.deepEqual(await configOf(moved.name), some)
      await assertBrokerConfigs(context, rates)
    }
  })

  test('the rerun of an aborted move puts back the rate that the first run found', async () => {
    const name = await heavyTopic(context)
    await operatorSets(1, ratesOf(70_000_000))
    await abortedMove(context, to(name, [2]))
    await eventually(async () => assert.equal(await leaderRate(1), '10000'))
    // Another client, and another route where there is one.
    await new Admin(stage.address(stage.routes.find((other) => other !== route) ?? route)).reassign(to(name, [2]), FAST)
    assert.deepEqual(await stage.stored(name), { replicas: [[2]], config: {} })
    await assertBrokerConfigs(context, { 1: ratesOf(70_000_000) })
  })

  test('a second move does not lift the throttle of the first', async (t) => {
    const seen = warnings(t)
    const name = await heavyTopic(context, [[1], [1]])
    const other = await heavyTopic(context)
    await abortedMove(context, to(name, [2]))
    // ZooKeeper takes one reassignment at a time, so there the second has to come through the brokers.
    const second = new Admin(stage.address('broker'))
    // One call for another topic, and one for another partition of the same.
    const calls = []
    for (const [topic, broker, partition] of [
      [other, 3, 0],
      [name, 4, 1],
    ]) {
      calls.push(settle(second.reassign(to(topic, [broker], partition), FAST)))
      await untilMoving(context, topic, 2, partition)
      assert.equal(await leaderRate(1), '10000')
      assert.equal(await leaderRate(broker), '500000000')
    }
    await eventually(() => assert.match(seen[0].message, /Broker 1 keeps a lower rate/))
    // The first move's rerun speeds it up, and with it the others.
    calls.push(settle(admin.reassign(to(name, [2]), FAST)))
    assert.deepEqual(
      (await Promise.all(calls)).map(({ error }) => error),
      [undefined, undefined, undefined],
    )
    assert.deepEqual([await configOf(name), await configOf(other)], [{}, {}])
    await assertBrokerConfigs(context)
  })

  test('another tool’s throttle is waited out, and neither raised nor removed', async (t) => {
    const [seen, lists] = [warnings(t), { [LEADERS]: '0:1', [FOLLOWERS]: '0:2' }]
    const name = await heavyTopic(context, [[1]], lists)
    for (const id of [1, 2]) await operatorSets(id, ratesOf(10_000))
    await admin.reassign(to(name, [2]), { wait: false })
    await untilMoving(context, name, 2)
    assert.deepEqual((await admin.planRebalance({ topics: [name] })).moves, [])
    const waiting = admin.reassign(to(name, [2]), FAST)
    await eventually(async () => assert.ok(Object.keys(await witness.config(1)).length > 2))
    assert.equal(await leaderRate(1), '10000')
    await eventually(() => assert.equal(seen[0]?.code, 'THROTTLE_KEPT'))
    await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
    await waiting
    await assertBrokerConfigs(context, { 1: ratesOf(10_000), 2: ratesOf(10_000) })
  })

  test('the rerun of a call that has waited for another tool’s move leaves it its rate', async (t) => {
    const name = await heavyTopic(context, [[1]], { [LEADERS]: '0:1', [FOLLOWERS]: '0:2' })
    for (const id of [1, 2]) await operatorSets(id, ratesOf(10_000))
    await admin.reassign(to(name, [2]), { wait: false })
    await untilMoving(context, name, 2)
    const abort = new AbortController()
    const first = admin.reassign(to(name, [2]), { throttleBytesPerSecond: 5000, signal: abort.signal })
    for (const id of [1, 2]) await eventually(async () => assert.equal(await leaderRate(id), '5000'))
    abort.abort()
    await refused(first, 'ABORTED')
    const rerun = admin.reassign(to(name, [2]), { ...FAST, signal: t.signal })
    await eventually(async () => assert.notEqual(await leaderRate(1), '5000'))
    await assertMovingAt('10000', name)
    await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
    await rerun
    await assertBrokerConfigs(context, { 1: ratesOf(10_000), 2: ratesOf(10_000) })
  })

  test('a claim that is left from a move to other brokers does not make another tool’s move ours', async (t) => {
    const name = await heavyTopic(context, [[1]], { [LEADERS]: '0:1', [FOLLOWERS]: '0:3' })
    const leftover = `kafka-topic-admin.throttle.${name}.0.200000`
    await operatorSets(3, ratesOf(10_000))
    await operatorSets(1, ratesOf(10_000))
    await admin.reassign(to(name, [3]), { wait: false })
    await untilMoving(context, name, 2)
    await witness.setBrokerConfig(1, { ...ratesOf(10_000), [leftover]: 'true' })
    await eventually(async () => assert.ok(leftover in (await witness.config(1))))
    const waiting = admin.reassign(to(name, [3]), { ...FAST, signal: t.signal })
    await eventually(async () => assert.ok(!(leftover in (await witness.config(1)))))
    await assertMovingAt('10000', name)
    await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
    await waiting
    await assertBrokerConfigs(context, { 1: ratesOf(10_000), 3: ratesOf(10_000) })
  })

  test('a rerun does not raise a rate that another tool’s move has come to share', async (t) => {
    const seen = warnings(t)
    const { ours, theirs } = await movesThatShareOurRate()
    const rerun = admin.reassign(to(ours, [2]), { ...FAST, signal: t.signal })
    await Promise.race([rerun, untilHeldBack(seen)])
    await assertMovingAt('10000', theirs)
    await admin.alterTopicConfig(theirs, NO_THROTTLE_LISTS)
    await untilSettled(context, theirs, 1)
    await admin.alterTopicConfig(ours, NO_THROTTLE_LISTS)
    await rerun
    await assertBrokerConfigs(context)
  })

  test('a rerun that also names another tool’s move does not raise the rate that they share', async (t) => {
    const seen = warnings(t)
    const { ours, theirs } = await movesThatShareOurRate()
    const rerun = admin.reassign([...to(ours, [2]), ...to(theirs, [3])], { ...FAST, signal: t.signal })
    await Promise.race([rerun, untilHeldBack(seen)])
    await assertMovingAt('10000', theirs)
    // Broker 1 may show its patch later than broker 2, so look again once our move has ended.
    await admin.alterTopicConfig(ours, NO_THROTTLE_LISTS)
    await untilSettled(context, ours, 1)
    await assertMovingAt('10000', theirs)
    await admin.alterTopicConfig(theirs, NO_THROTTLE_LISTS)
    await rerun
    await assertBrokerConfigs(context)
  })

  if (route === 'broker') {
    test('another tool’s rate is not raised when its entries show late', { needs: 'sockets' }, async (t) => {
      const name = await heavyTopic(context, [[1]], { [LEADERS]: '0:1', [FOLLOWERS]: '0:2' })
      for (const id of [1, 2]) await operatorSets(id, ratesOf(10_000))
      await admin.reassign(to(name, [2]), { wait: false })
      await untilMoving(context, name, 2)
      // The first broker to be asked has yet to hear of the lists.
      const relay = await relayFor(t, cluster, route)
      let isHidden = false
      relay.onReply = (reply) => {
        if (isHidden || !reply.includes(LEADERS)) return
        isHidden = true
        for (const key of [LEADERS, FOLLOWERS]) reply.write('x', reply.indexOf(key))
      }
      const waiting = new Admin(relay.address).reassign(to(name, [2]), { ...FAST, signal: t.signal })
      await eventually(async () => assert.ok(Object.keys(await witness.config(1)).length > 2))
      assert.deepEqual([isHidden, await leaderRate(1)], [true, '10000'])
      await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
      await waiting
    })
  }

  test('the rate of a move under another tool’s * is not raised', async (t) => {
    const seen = warnings(t)
    const name = await heavyTopic(context, [[1]], { [LEADERS]: '*', [FOLLOWERS]: '*' })
    for (const id of [1, 2]) await operatorSets(id, ratesOf(10_000))
    await admin.reassign(to(name, [2]), { wait: false })
    await untilMoving(context, name, 2)
    const waiting = admin.reassign(to(name, [2]), FAST)
    await eventually(async () => assert.ok(Object.keys(await witness.config(1)).length > 2))
    assert.equal(await leaderRate(1), '10000')
    await eventually(() => assert.equal(seen[0]?.code, 'THROTTLE_KEPT'))
    await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
    await waiting
  })

  test('a rebalance waits for another call’s move only to drain its broker, and leaves it its throttle', async (t) => {
    const [name, seen] = [await heavyTopic(context), warnings(t)]
    await abortedMove(context, to(name, [2]))
    assert.deepEqual((await admin.planRebalance({ topics: [name], drain: [3] })).moves, [])
    const draining = admin.reassign(await admin.planRebalance({ topics: [name], drain: [1] }), FAST)
    await eventually(() => assert.match(seen[0].message, /keep their throttle/))
    await sleep(500)
    assert.equal(await leaderRate(1), '10000')
    await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
    assert.equal((await draining)[0].status, 'completed')
    await assertBrokerConfigs(context)
  })

  test('a subcommand clears the throttles that an abort has left', async () => {
    const name = await heavyTopic(context)
    await abortedMove(context, to(name, [2]))
    assert.match((await cli(['moves', ...addressFlags(address)])).stdout, new RegExp(`${name} +0 +2 +2 +1 `))
    await new Admin(stage.address('broker')).cancelReassignments([name])
    await untilSettled(context, name, 1)
    await untilNoMoves(context)
    const { status, stdout } = await cli(['moves', '--clear-throttles', '--yes', ...addressFlags(address)])
    assert.deepEqual([status, stdout.split('\n')[1]], [0, 'Nothing is moving.'])
    assert.deepEqual(await configOf(name), {})
    await assertBrokerConfigs(context)
  })

  test('a factor change that someone cancels is not started again, and removes its throttle', async () => {
    const name = await heavyTopic(context)
    const changing = settle(admin.setReplicationFactor(name, 2, SLOW))
    await untilMoving(context, name, 2)
    await new Admin(stage.address('broker')).cancelReassignments([name])
    const { error } = await changing
    assert.deepEqual([error?.code, error?.outcome], ['STALE_PLAN', 'applied'])
    assert.deepEqual(await stage.stored(name), { replicas: [[1]], config: {} })
    await assertBrokerConfigs(context)
  })

  // In ZooKeeper mode a deletion waits for the topic's moves.
  if (cluster.kraft) {
    test('a move whose topic is deleted is not completed, and leaves no rate', async () => {
      const name = await heavyTopic(context)
      const moving = refused(admin.reassign(to(name, [2]), SLOW), 'TOPIC_NOT_FOUND', /was deleted while/)
      await untilMoving(context, name, 2)
      await admin.deleteTopic(name)
      assert.equal((await moving).outcome, 'applied')
      await assertBrokerConfigs(context)
    })
  }

  if (route === 'broker') {
    test('moves that start and end at the same time leave nothing behind', async () => {
      await operatorSets(1, ratesOf(70_000_000))
      const topics = await admin.createTopics(cluster.ids.map(() => ({ name: unique(), assignment: [[1]] })))
      const moves = topics.map(({ name }, n) =>
        new Admin(address).reassign(to(name, [2]), { throttleBytesPerSecond: `${n + 1}MB` }),
      )
      await Promise.all(moves)
      for (const { name } of topics) assert.deepEqual(await stage.stored(name), { replicas: [[2]], config: {} })
      await assertBrokerConfigs(context, { 1: ratesOf(70_000_000) })
    })

    test('where the brokers refuse our notes, a move is throttled and cleans up all the same', {
      needs: 'properties',
    }, async (t) => {
      const seen = warnings(t)
      const { name } = await admin.createTopic({ name: unique('unnoted'), assignment: [[1]] })
      await fill(witness, name)
      await operatorSets(1, ratesOf(70_000_000))
      const moving = admin.reassign(to(name, [2]), SLOW)
      await untilMoving(context, name, 2)
      await assertBrokerConfigs(context, { 1: ratesOf(10_000), 2: ratesOf(10_000) })
      await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
      await moving
      assert.match(seen[0].message, /refuse the notes/)
      await assertBrokerConfigs(context, { 1: ratesOf(70_000_000) })
    })
  }
}

/** Kafka 2.4.0 to 2.5.0 list a broker's rate without its value (KAFKA-9625), so this reads it from ZooKeeper. */
export function hiddenRates(context) {
  const { stage, cluster, admin, witness, test } = context
  const storedConfig = (id) => stage.zk(async (zk) => (await zk.json(`/config/brokers/${id}`))?.config ?? {})
  const leaderRate = async (id) => (await storedConfig(id))[LEADER_RATE]

  async function assertNoThrottle(name, replicas) {
    assert.deepEqual(await stage.stored(name), { replicas, config: {} })
    for (const id of cluster.ids) assert.deepEqual(await storedConfig(id), {}, `broker ${id}`)
  }

  /** A move from broker 1 to broker 2 whose call is aborted, and whose throttle is in place. */
  async function heldMove() {
    const name = await heavyTopic(context)
    await abortedMove(context, to(name, [2]))
    assert.deepEqual((await stage.stored(name)).config, { [LEADERS]: '0:1', [FOLLOWERS]: '0:2' })
    assert.deepEqual([await leaderRate(1), await leaderRate(2)], ['10000', '10000'])
    await eventually(async () => assert.equal((await witness.config(1))[LEADER_RATE], null))
    return name
  }

  test('a move under hidden rates completes, and takes its rates and entries away', async () => {
    const name = await heavyTopic(context)
    const [{ status }] = await admin.reassign(to(name, [2]), FAST)
    assert.equal(status, 'completed')
    assert.notEqual(await stage.zk((zk) => zk.stat('/config/brokers/2')), null, 'No rate was ever set')
    await assertNoThrottle(name, [[2]])
  })

  test('a rerun after an abort raises its hidden rates, completes and cleans up', async () => {
    const name = await heldMove()
    const rerun = admin.reassign(to(name, [2]), { throttleBytesPerSecond: '1MB' })
    await eventually(async () => assert.deepEqual([await leaderRate(1), await leaderRate(2)], ['1000000', '1000000']))
    assert.equal((await rerun)[0].status, 'completed')
    await assertNoThrottle(name, [[2]])
  })

  test('clearThrottles spares hidden rates while a move runs, and then clears them, whoever set them', async () => {
    const name = await heldMove()
    await witness.setBrokerConfig(3, ratesOf(777))
    await eventually(async () => assert.equal((await witness.config(3))[LEADER_RATE], null))
    await admin.clearThrottles()
    assert.deepEqual([await leaderRate(1), await leaderRate(3)], ['10000', '777'])
    await letFinish(context, name, 1)
    assert.equal(await leaderRate(1), '10000')
    await admin.clearThrottles()
    await assertNoThrottle(name, [[2]])
  })

  test('a hidden rate that another tool’s move shares is neither raised nor removed', async (t) => {
    const { ours, theirs } = await abortedAndForeignMove(context)
    await eventually(async () => assert.equal((await witness.config(1))[LEADER_RATE], null))
    const rerun = admin.reassign(to(ours, [2]), { ...FAST, signal: t.signal })
    await Promise.race([rerun, eventually(async () => assert.equal(await leaderRate(2), '500000000'))])
    assert.equal(await leaderRate(1), '10000')

    await admin.alterTopicConfig(ours, NO_THROTTLE_LISTS)
    await rerun
    assert.equal(await leaderRate(1), '10000')
    assert.deepEqual((await witness.partitions(theirs))[0].isr, [1])

    await admin.alterTopicConfig(theirs, NO_THROTTLE_LISTS)
    await untilNoMoves(context)
    await admin.reassign(to(ours, [2]))
    for (const id of cluster.ids) assert.deepEqual(await storedConfig(id), {}, `broker ${id}`)
  })
}
