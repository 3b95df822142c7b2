import assert from 'node:assert/strict'
import { addressFlags, cli, eventually, refused, unique, warnings } from '../../support/helpers.mjs'
import { fill, heavyTopic, takesWrites, throttleOnLeader, untilMoving } from '../../support/moves.mjs'

const MIN_ISR = 'min.insync.replicas'
const strictSpec = (name) => ({ name, replicationFactor: 3, config: { [MIN_ISR]: 2, 'flush.ms': 5 } })
const subjectsOf = (drift) => drift.map(({ key, action }) => key ?? action)

/** We never stop writes: min.insync.replicas. */
export function minIsr(context) {
  const { stage, admin, address, witness, test } = context
  const capsMinimum = stage.since('3.7')
  const storedMinimum = async (name) => (await stage.stored(name)).config[MIN_ISR]
  const small = async () => (await admin.createTopic({ name: unique(), assignment: [[1]] })).name

  test('an update that may not move replicas leaves the minimum as drift, and sets the other keys', async () => {
    const name = await small()
    const { action, drift } = await admin.ensureTopic(strictSpec(name), { update: true })
    assert.equal(action, 'updated')
    assert.deepEqual(subjectsOf(drift), [MIN_ISR, 'set-replication-factor'])
    assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '5' })
  })

  test('partitions of mixed factors meet at one after the minimum has been lowered', async () => {
    const { name } = await admin.createTopic({
      name: unique(),
      assignment: [
        [1, 2, 3],
        [1, 2, 3],
      ],
    })
    await admin.reassign([{ topic: name, partition: 1, replicas: [1] }])
    await admin.alterTopicConfig(name, { [MIN_ISR]: 3 })
    const plan = await admin.plan([{ name, replicationFactor: 2, config: { [MIN_ISR]: 2 } }])
    await admin.apply(plan, { allow: ['data-movement'] })
    const { replicas, config } = await stage.stored(name)
    assert.deepEqual(
      replicas.map((list) => list.length),
      [2, 2],
    )
    assert.deepEqual(config, { [MIN_ISR]: '2' })
  })

  test('in mid-move the minimum is drift for ensureTopic, and refused for a plan and for alter', async () => {
    const name = await heavyTopic(context)
    const abort = new AbortController()
    const moving = admin.setReplicationFactor(name, 3, { throttleBytesPerSecond: '10KB', signal: abort.signal })
    await untilMoving(context, name, 3)
    abort.abort()
    await refused(moving, 'ABORTED')

    const plain = await admin.ensureTopic(strictSpec(name), { update: true })
    assert.deepEqual(subjectsOf(plain.drift), [MIN_ISR, 'set-replication-factor'])
    const patient = await admin.ensureTopic(strictSpec(name), {
      update: true,
      allow: ['data-movement'],
      timeoutMs: 2000,
    })
    assert.deepEqual([patient.action, subjectsOf(patient.drift)], ['unchanged', [MIN_ISR, 'set-replication-factor']])
    const keyOnly = { name, config: { [MIN_ISR]: 2 } }
    assert.deepEqual(subjectsOf((await admin.ensureTopic(keyOnly, { update: true })).drift), [MIN_ISR])
    await refused(admin.apply(await admin.plan([keyOnly])), 'UNSAFE_CHANGE', /1 of 3 replicas in sync/)
    const altered = await cli(['alter', name, '-c', `${MIN_ISR}=2`, ...addressFlags(address)])
    assert.match(altered.stderr, /refuses acks=all/)
    assert.equal(await storedMinimum(name), undefined)
    assert.equal(await takesWrites(witness, name), true)

    await admin.apply(await admin.plan([strictSpec(name)]), {
      allow: ['data-movement'],
      throttleBytesPerSecond: '500MB',
    })
    assert.equal(await storedMinimum(name), '2')
    assert.equal(await takesWrites(witness, name), true)
  })

  test('a minimum above the factor is refused or warned of just where the cluster would refuse writes', async (t) => {
    const [planned, explicit, seen] = [await small(), await small(), warnings(t)]
    const applying = admin.apply(await admin.plan([{ name: planned, config: { [MIN_ISR]: 2 } }]))
    await (capsMinimum ? applying : refused(applying, 'UNSAFE_CHANGE', /refuses acks=all/))
    assert.equal(await storedMinimum(planned), capsMinimum ? '2' : undefined)
    await admin.alterTopicConfig(explicit, { [MIN_ISR]: 2 })
    assert.equal(await storedMinimum(explicit), '2')
    assert.deepEqual(
      seen.map(({ code }) => code),
      capsMinimum ? [] : ['TOO_FEW_IN_SYNC'],
    )
    await eventually(async () => assert.equal(await takesWrites(witness, explicit), capsMinimum))
  })

  test('a move that stops writes, for a while or for good, warns of it', async (t) => {
    const assignment = capsMinimum ? [[1]] : [[1, 2]]
    const { name } = await admin.createTopic({ name: unique(), assignment, config: { [MIN_ISR]: 2 } })
    const seen = warnings(t)
    await admin.reassign([{ topic: name, partition: 0, replicas: [2] }], { dryRun: true })
    assert.deepEqual(
      seen.map(({ code }) => code),
      ['TOO_FEW_IN_SYNC'],
    )
    assert.match(seen[0].message, capsMinimum ? /until its new replicas have caught up/ : /once it has moved/)
  })

  test('alter lowers the minimum before the factor', async () => {
    const { name } = await admin.createTopic(unique(), 1, 3, { config: { [MIN_ISR]: 3 } })
    const { status, stderr } = await cli(['alter', name, '-r', '1', '-c', `${MIN_ISR}=1`, ...addressFlags(address)])
    assert.equal(status, 0, stderr)
    assert.equal((await stage.layout(name))[0].length, 1)
  })
}

/** We never stop writes: replicas that are down or behind. Needs four brokers. */
export function inSync(context) {
  const { stage, cluster, admin, witness, test } = context

  test('with a replica dead or lagging, a lower factor keeps those in sync, and a purge says what it left', async () => {
    await stage.sweep()
    const [dead, lagging, strict] = [unique(), unique(), unique()]
    await admin.createTopics([
      { name: dead, assignment: [[4, 1, 2]] },
      { name: lagging, assignment: [[4, 1, 2]] },
      { name: strict, assignment: [[1, 4]], config: { [MIN_ISR]: 2 } },
    ])
    await witness.write(strict, (await witness.partitions(strict))[0], ['replicated'], -1)
    await cluster.kill(4, 'SIGTERM')
    try {
      await eventually(async () => assert.equal((await admin.describeCluster()).brokers.length, 3))
      await eventually(async () => assert.deepEqual((await witness.partitions(strict))[0].isr, [1]))
      await admin.setReplicationFactor(dead, 2)
      assert.deepEqual(await stage.layout(dead), [[1, 2]])

      await witness.write(strict, (await witness.partitions(strict))[0], ['a', 'b'])
      const error = await refused(
        admin.purgeTopic(strict, { timeoutMs: 3000 }),
        'TIMEOUT',
        new RegExp(`left.*2 of ${strict}-0`),
      )
      assert.equal(error.outcome, 'applied')

      await fill(witness, lagging)
      await throttleOnLeader(context, lagging)
    } finally {
      await cluster.boot(4)
      await witness.close()
    }
    await eventually(async () => assert.equal((await admin.describeCluster()).brokers.length, 4))
    assert.deepEqual((await witness.partitions(lagging))[0].isr.toSorted(), [1, 2])
    const raise = await admin.plan([{ name: lagging, config: { [MIN_ISR]: 3 } }])
    await refused(admin.apply(raise), 'UNSAFE_CHANGE', /2 of 3 replicas in sync/)
    await refused(
      admin.reassign([{ topic: lagging, partition: 0, replicas: [4, 1] }]),
      'INVALID_ASSIGNMENT',
      /drops broker 2, which is in sync/,
    )
    await admin.setReplicationFactor(lagging, 2, { timeoutMs: 20_000 })
    assert.deepEqual(await stage.layout(lagging), [[1, 2]])
    await admin.clearThrottles()
    await stage.healthy()
  })

  if (cluster.kraft) {
    test('a stopped broker that holds nothing is still registered, and its drain is empty', async () => {
      await stage.sweep()
      await stage.without(4, async () => assert.deepEqual((await admin.planRebalance({ drain: [4] })).moves, []))
    })
  }
}
