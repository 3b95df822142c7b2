import assert from 'node:assert/strict'
import { before } from 'node:test'
import { commandsFor } from '../../support/commands.mjs'
import {
  addressFlags,
  atTerminal,
  cli,
  eventually,
  folderWith,
  refused,
  settle,
  unique,
  warnings,
} from '../../support/helpers.mjs'
import {
  assertBrokerConfigs,
  heavyTopic,
  LEADER_RATE,
  LEADERS,
  throttleOnLeader,
  untilMoving,
  untilNoMoves,
} from '../../support/moves.mjs'
import { followsChange, interpose, relayFor } from '../../support/proxy.mjs'
import { produceSteadily, sizedTopic } from '../../support/sizes.mjs'

/** A move under a throttle that a failed test has left would take half an hour. */
const timeoutMs = 90_000

export function steering(context) {
  const { stage, admin, address, witness, route, test } = context
  const { run } = commandsFor(address)
  const assertRate = (id, rate) =>
    eventually(async () => assert.equal((await witness.config(id))[LEADER_RATE], String(rate)))

  before(() => stage.sweep())

  test('another tool’s move is seen, slowed, sped up and followed to its end', async () => {
    const topic = await heavyTopic(context)
    await throttleOnLeader(context, topic)
    const theirs = await witness.config(1)
    await admin.reassign([{ topic, partition: 0, replicas: [2] }], { wait: false })
    await untilMoving(context, topic, 2)
    const [{ bytes }] = await admin.listReassignments([topic], { sizes: true })
    assert.equal(bytes.total, await witness.bytesOn(1, topic))
    assert.ok(bytes.done < bytes.total)
    assert.equal('bytes' in (await admin.listReassignments([topic]))[0], false)
    const listed = await run('moves')
    assert.match(listed.stdout, new RegExp(`${topic} +0 +2 +2 +1 +\\d+% of 3\\.8 MiB +9\\.\\d KiB/s\n`))
    assert.doesNotMatch(listed.stdout, /headway/)
    assert.match((await run('moves', 'no-such-topic', '--throttle', '1KB')).stderr, /no-such-topic/)

    const [slowed] = JSON.parse((await run('moves', topic, '--throttle', '5KB', '--json')).stdout)
    assert.equal(slowed.throttleBytesPerSecond, 5000)
    await assertRate(1, 5000)
    const watched = await run('moves', '--throttle', '100MB', '--watch')
    assert.equal(watched.status, 0, watched.stderr)
    assert.match(watched.stdout, /Nothing is moving\.\n$/)
    assert.deepEqual(await stage.stored(topic), { replicas: [[2]], config: { [LEADERS]: '*' } })
    await assertBrokerConfigs(context, { 1: theirs })
    await admin.clearThrottles()
  })

  test('a throttle below the write rate is reported, and a running call ends once it is raised', async (t) => {
    const topic = await heavyTopic(context, [[1, 3]])
    const warned = warnings(t)
    // The leader sends what is written twice, so the throttle would be enough for the new replica alone.
    const stopProducing = await produceSteadily(t, witness, topic, 400)
    const moving = settle(
      admin.reassign([{ topic, partition: 0, replicas: [1, 4] }], { throttleBytesPerSecond: '500KB', timeoutMs }),
    )
    await untilMoving(context, topic, 3)
    const stalled = new RegExp(`${topic}-0 makes no headway: the throttle of 488.3 KiB a second on broker 1 is below`)
    await eventually(async () => assert.match((await run('moves')).stdout, stalled), 10_000)
    if (stage.isInMemory) await stopProducing()
    else await eventually(() => assert.match(warned.find(({ code }) => code === 'MOVE_STALLED').message, stalled))

    assert.match((await run('moves', '--throttle', '100MB')).stdout, /Set the throttle of 1 move/)
    assert.equal((await moving).value[0].status, 'completed')
    await stopProducing()
    assert.deepEqual(await stage.stored(topic), { replicas: [[1, 4]], config: {} })
    await assertBrokerConfigs(context)
  })

  test('--throttle spares the moves that were not named, and leaves a rebalance its own', async () => {
    const [named, other] = [await heavyTopic(context), await heavyTopic(context)]
    const moves = [named, other].map((topic) => ({ topic, partition: 0, replicas: [2] }))
    const abort = new AbortController()
    const moving = admin.reassign({ clusterId: null, moves }, { throttleBytesPerSecond: '10KB', signal: abort.signal })
    await Promise.all([untilMoving(context, named, 2), untilMoving(context, other, 2)])
    abort.abort()
    await refused(moving, 'ABORTED')

    const [raised] = await Promise.all([1, 2].map(() => run('moves', named, '--throttle', '100MB')))
    assert.match(raised.stderr, /Broker 1 keeps a lower rate/)
    await assertRate(1, 10_000)
    const plan = await admin.planRebalance({ topics: [named, other] })
    assert.deepEqual(plan.moves.map(({ topic }) => topic).sort(), [named, other].sort())
    await admin.reassign(plan, { throttleBytesPerSecond: '100MB', timeoutMs })
    assert.deepEqual(await stage.stored(named), { replicas: [[2]], config: {} })
    await assertBrokerConfigs(context)
  })

  test('a --throttle that is cut off after its first write is finished by the rerun', {
    needs: 'sockets',
  }, async (t) => {
    const topic = await heavyTopic(context)
    await throttleOnLeader(context, topic)
    const theirs = await witness.config(1)
    await admin.reassign([{ topic, partition: 0, replicas: [2] }], { wait: false })
    await untilMoving(context, topic, 2)
    const relay = await relayFor(t, context.cluster, route)
    const first = cli(['moves', '--throttle', '100MB', ...addressFlags(relay.address)])
    interpose(relay, () => first.child.kill('SIGKILL'), { isAwaited: followsChange(relay), fate: 'lose-request' })
    assert.equal((await first).status, null)
    assert.deepEqual(await witness.config(1), theirs)

    assert.equal((await run('moves', '--throttle', '100MB', '--watch')).status, 0)
    assert.deepEqual(await stage.stored(topic), { replicas: [[2]], config: { [LEADERS]: '*' } })
    await assertBrokerConfigs(context, { 1: theirs })
    await admin.clearThrottles()
  })

  test('--cancel puts back the moves of the named topics only, and removes their throttle', async () => {
    if (route === 'zookeeper') return assert.match((await run('moves', '--cancel', '--yes')).stderr, /broker route/)
    const [topic, kept] = [await heavyTopic(context), await heavyTopic(context, [[3]])]
    const moves = [
      { topic, partition: 0, replicas: [2] },
      { topic: kept, partition: 0, replicas: [4] },
    ]
    const abort = new AbortController()
    const moving = admin.reassign(moves, { throttleBytesPerSecond: '10KB', signal: abort.signal })
    await Promise.all([untilMoving(context, topic, 2), untilMoving(context, kept, 2)])
    abort.abort()
    await refused(moving, 'ABORTED')
    assert.match((await run('moves', topic, '--cancel')).stderr, /pass --yes/)

    assert.match((await run('moves', topic, '--cancel', '--yes')).stdout, /Cancelled 1 move\./)
    assert.deepEqual(await stage.stored(topic), { replicas: [[1]], config: {} })
    assert.deepEqual(await witness.config(1), {})
    assert.equal((await stage.layout(kept))[0].length, 2)
    await assertRate(3, 10_000)

    // As if a run had been killed between its cancellation and its clean-up.
    await admin.cancelReassignments([kept])
    assert.match((await run('moves', '--cancel', '--yes')).stdout, /Nothing is moving/)
    assert.deepEqual(await stage.stored(kept), { replicas: [[3]], config: {} })
    await assertBrokerConfigs(context)
  })

  test('a move that starts while the question stands is not cancelled unasked', { needs: 'terminal' }, async () => {
    if (route === 'zookeeper') return assert.match((await run('moves', '--cancel')).stderr, /broker route/)
    const topic = await sizedTopic(context, [
      [3000, 1],
      [3000, 1],
    ])
    await throttleOnLeader(context, topic)
    const start = (partition) => admin.reassign([{ topic, partition, replicas: [2] }], { wait: false })
    await start(0)
    const { status, screen } = await atTerminal(['moves', '--cancel', ...addressFlags(address)], 'y', () => start(1))
    assert.equal(status, 1)
    assert.match(screen, /Cancelled 1 move.*Still running: 1 move that began meanwhile/s)
    assert.deepEqual(await admin.cancelReassignments([topic]), [{ topic, partition: 1 }])
    await admin.clearThrottles()
  })

  test('a move to a broker that has stopped says what it waits for', async () => {
    const topic = await heavyTopic(context)
    await throttleOnLeader(context, topic)
    await admin.reassign([{ topic, partition: 0, replicas: [4] }], { wait: false })
    await untilMoving(context, topic, 2)
    await stage.without(4, async () => {
      assert.match((await run('moves')).stdout, new RegExp(`${topic}-0 makes no headway: broker 4 is down`))
      assert.equal('bytes' in (await admin.listReassignments([topic], { sizes: true }))[0], false)
      await admin.alterTopicConfig(topic, { [LEADERS]: null })
    })
    await untilNoMoves(context, [topic])
    await admin.clearThrottles()
  })

  test('elect hands partitions to their first replicas', async () => {
    const { name: topic } = await admin.createTopic({
      name: unique(),
      assignment: [
        [1, 2],
        [1, 2],
      ],
    })
    await admin.reassign([{ topic, partition: 0, replicas: [2, 1] }])
    await untilNoMoves(context, [topic])
    const leaders = async () => (await witness.partitions(topic)).map(({ leader }) => leader)
    assert.match((await run('elect', topic, '--dry-run')).stdout, /Would hand 1 partition to/)
    assert.deepEqual(await leaders(), [1, 1])
    const elections = JSON.parse((await run('elect', topic, '--json')).stdout)
    assert.deepEqual(
      elections.map(({ status }) => status),
      ['elected', 'unchanged'],
    )
    assert.deepEqual(await leaders(), [2, 1])
    assert.match((await run('elect', topic)).stdout, /lead already/)
    await stage.sweep()
  })
}

/** It takes a while, and is the same on each route. */
export function progressBar(context) {
  const { admin, address, test } = context

  test('the bar shows bytes, the rate and the time left, within 80 columns', { needs: 'terminal' }, async (t) => {
    const topic = await sizedTopic(context, [[24_000, 1]])
    const file = `${folderWith(t, { m: JSON.stringify({ partitions: [{ topic, partition: 0, replicas: [2] }] }) })}/m`
    const { status, screen } = await atTerminal([
      'reassign',
      file,
      '--throttle',
      '1500KB',
      '-y',
      ...addressFlags(address),
    ])
    assert.equal(status, 0, screen)
    const frames = screen.split('\r\x1b[K').filter((frame) => /^[█·]/.test(frame))
    assert.ok(
      frames.some((frame) => /0\/1 partitions, [\d.]+ MiB of 22\.9 MiB, [\d.]+ .iB\/s, \d+s left$/.test(frame)),
      screen,
    )
    assert.ok(frames.every((frame) => frame.length < 80))
    await admin.deleteTopic(topic)
  })
}
