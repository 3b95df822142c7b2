import assert from 'node:assert/strict'
import { join } from 'node:path'
import { beforeEach } from 'node:test'
import { addressFlags, cli, eventually, folderWith, refused, unique, warnings } from '../../support/helpers.mjs'
import {
  assertBrokerConfigs,
  heavyTopic,
  LEADER_RATE,
  letFinish,
  takesWrites,
  untilMoving,
  whileProducing,
} from '../../support/moves.mjs'
import { connectedTo, LIST_PARTITION_REASSIGNMENTS, relayFor } from '../../support/proxy.mjs'

const CLUSTER_AUTHORIZATION_FAILED = 31
/** In that reply it follows the length, the header and the throttle time. */
const ERROR_CODE_AT = 13

/** A move in progress is not done, and the same command again finishes it. */
export function resuming(context) {
  const { stage, admin, address, witness, test } = context
  const start = (line) => cli([...line.split(' '), ...addressFlags(address)])

  async function interrupt(line, name, replicasInMidMove) {
    const running = start(`${line} --throttle 10KB`)
    await untilMoving(context, name, replicasInMidMove)
    running.child.kill('SIGINT')
    const { status, stderr } = await running
    assert.equal(status, 130, stderr)
    assert.doesNotMatch(stderr, /Nothing was changed/)
    return stderr
  }

  async function rerun(line) {
    const { status, stdout, stderr } = await start(`${line} --throttle 500MB`)
    assert.equal(status, 0, stderr)
    return stdout
  }

  async function assertFinished(name, factor, config = {}) {
    for (const { replicas, leader } of await witness.partitions(name)) {
      assert.equal(replicas.length, factor)
      assert.equal(leader, replicas[0])
    }
    assert.deepEqual((await stage.stored(name)).config, config)
    // A call waits for every broker to show the replicas, but not for every broker to show who is in sync.
    await eventually(async () => {
      for (const { isr } of await witness.partitions(name)) assert.equal(isr.length, factor)
    })
    await assertBrokerConfigs(context)
  }

  /** A topic that is led by its second replica, as a move leaves one that no election has followed. */
  async function awaitingElection() {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1, 2]] })
    await admin.reassign([{ topic: name, partition: 0, replicas: [2, 1] }])
    return name
  }

  beforeEach(() => stage.sweep())

  test('an interrupted drain is not empty, and its rerun waits, takes the new throttle, cleans up and elects', async () => {
    const [name, other] = [await heavyTopic(context, [[3]]), await awaitingElection()]
    await whileProducing(witness, name, async () => {
      await interrupt('rebalance --drain 3 --yes', name, 2)
      const { moves } = await admin.planRebalance({ drain: [3] })
      assert.deepEqual(moves.find(({ topic }) => topic === name)?.from, [3])
      assert.match(await rerun('rebalance --drain 3 --yes'), /1 moving already/)
    })
    assert.notDeepEqual(await stage.layout(name), [[3]])
    await assertFinished(name, 1)
    await assertFinished(other, 2)
    assert.deepEqual((await admin.planRebalance({ drain: [3] })).moves, [])
  })

  test('the rerun of a drain that has ended in between cleans up and elects', async () => {
    const name = await heavyTopic(context, [[3, 1]])
    await interrupt('rebalance --drain 3 --yes', name, 3)
    await letFinish(context, name, 2)
    const [{ replicas, leader }] = await witness.partitions(name)
    // Whichever of the two Kafka has chosen, the other is to be the preferred one.
    const follower = replicas.find((id) => id !== leader)
    await admin.reassign([{ topic: name, partition: 0, replicas: [follower, leader] }], { wait: false })
    await eventually(async () => assert.deepEqual(await stage.layout(name), [[follower, leader]]))

    const unconfirmed = await start('rebalance --drain 3 --throttle 10KB')
    assert.equal(unconfirmed.status, 0)
    assert.equal((await witness.partitions(name))[0].leader, leader)
    assert.match(await rerun('rebalance --drain 3 --yes'), /Nothing to move/)
    await assertFinished(name, 2)
  })

  test('a broker that the cluster does not know cannot be drained', async () => {
    await admin.createTopic({ name: unique(), assignment: [[1], [1], [1]] })
    await refused(admin.planRebalance({ drain: [44] }), 'INVALID_ARGUMENT', /Broker 44 is not in the cluster/)
    await refused(admin.planRebalance({ drain: [2, 44] }), 'INVALID_ARGUMENT', /Broker 44/)
  })

  test('in mid-move the old factor is not there either, and a rerun with balanced partitions finishes', async () => {
    const name = await heavyTopic(context)
    const line = `alter ${name} -r 2 -p 2 --placement balanced`
    await interrupt(line, name, 2)
    const undone = await start(`alter ${name} -r 1`)
    assert.equal(undone.status, 1)
    assert.match(undone.stderr, /is being moved/)
    assert.deepEqual((await admin.plan(await admin.exportTopics([name]))).steps, [])
    await rerun(line)
    assert.equal((await witness.partitions(name)).length, 2)
    await assertFinished(name, 2)
  })

  if (context.route === 'broker') {
    test('nothing goes by a guessed factor when the moves cannot be listed', { needs: 'sockets' }, async (t) => {
      const name = await heavyTopic(context)
      await interrupt(`alter ${name} -r 2`, name, 2)
      const relay = await relayFor(t, context.cluster, 'broker')
      const relayed = await connectedTo(relay)
      t.after(() => relayed.close())
      const seen = warnings(t)
      const plannedActions = async (spec) => (await relayed.plan([spec])).steps.map(({ action }) => action)
      async function assertExportHasNoFactor() {
        assert.deepEqual(await relayed.exportTopics([name]), [{ name, partitions: 1 }])
        assert.deepEqual(
          seen.splice(0).map(({ code }) => code),
          ['CHECK_SKIPPED'],
        )
      }
      const twice = { name, replicationFactor: 2 }
      assert.deepEqual(await plannedActions(twice), ['set-replication-factor'])

      relay.onRequest = ({ type }) => type === LIST_PARTITION_REASSIGNMENTS && 'lose-request'
      await assertExportHasNoFactor()
      await refused(relayed.exportTopics([name], { signal: AbortSignal.timeout(500) }), 'ABORTED')
      await refused(relayed.plan([twice], { timeoutMs: 1500 }), 'TIMEOUT')
      await refused(relayed.plan([], { prune: { topics: [name] }, timeoutMs: 1000 }), 'TIMEOUT')
      const configOnly = await relayed.plan([{ name, config: { 'segment.ms': 60_000 } }])
      assert.equal(configOnly.steps.length, 1)
      assert.match(seen.pop().message, /Could not check .* the cluster did not answer/)
      await refused(relayed.apply(configOnly, { timeoutMs: 1500 }), 'TIMEOUT')

      // A user who may not list moves gets an answer, in which the new replica counts as one that lags.
      relay.onRequest = () => {}
      relay.onReply = (reply, _, { type }) => {
        if (type === LIST_PARTITION_REASSIGNMENTS) reply.writeInt16BE(CLUSTER_AUTHORIZATION_FAILED, ERROR_CODE_AT)
      }
      assert.deepEqual(await plannedActions(twice), [])
      await assertExportHasNoFactor()

      await rerun(`alter ${name} -r 2`)
      await assertFinished(name, 2)
    })
  }

  test('the rerun of a drain takes over its moves that only even out the other brokers', async () => {
    const name = await heavyTopic(context, [[1], [1]])
    const running = start('rebalance --drain 4 --yes --throttle 10KB')
    await eventually(async () => assert.equal((await stage.layout(name)).flat().length, 3))
    running.child.kill('SIGKILL')
    await running
    assert.match(await rerun('rebalance --drain 4 --yes'), /1 moving already/)
    await assertFinished(name, 1)
  })

  test('an ended move’s throttle is removed by a rerun without one, and does not slow a later move', async () => {
    for (const factor of [2, 3]) {
      const name = await heavyTopic(context)
      await interrupt(`alter ${name} -r 2`, name, 2)
      await letFinish(context, name, 2)
      assert.equal((await start(`alter ${name} -r ${factor}`)).status, 0)
      await assertFinished(name, factor)
    }
    const name = await heavyTopic(context)
    await interrupt(`alter ${name} -r 2`, name, 2)
    await letFinish(context, name, 2)
    const [[, added]] = await stage.layout(name)
    await admin.reassign([{ topic: name, partition: 0, replicas: [1, added === 4 ? 3 : 4] }], { timeoutMs: 20_000 })
    await assertFinished(name, 2)
  })

  const MIN_ISR = { 'min.insync.replicas': '2' }
  const commands = {
    'apply from files'(t, name, second) {
      const topics = [name, second].map((name) => ({ name, replicationFactor: 3, config: MIN_ISR }))
      const folder = folderWith(t, { 'topics.json': JSON.stringify({ version: 1, topics }) })
      return `apply ${join(folder, 'topics.json')} --allow data-movement --yes`
    },
    'alter -r': (_, name) => `alter ${name} -r 3 -c min.insync.replicas=2`,
  }
  for (const [command, lineFor] of Object.entries(commands)) {
    test(`the rerun of ${command} waits for the move, and only then raises min.insync.replicas`, async (t) => {
      const [name, second] = [await heavyTopic(context), (await admin.createTopic(unique(), 1, 1)).name]
      const line = lineFor(t, name, second)
      assert.match(
        await interrupt(line, name, 3),
        new RegExp(`${name} min.insync.replicas: not done\\n[^]*again to finish`),
      )
      assert.deepEqual(
        (await admin.plan([{ name, replicationFactor: 3 }])).steps.map(({ from, to }) => [from, to]),
        [[1, 3]],
      )
      const waiting = start(`${line} --throttle 11KB`)
      t.after(() => waiting.child.kill('SIGKILL'))
      await eventually(async () => assert.equal((await witness.config(1))[LEADER_RATE], '11000'))
      assert.equal(await takesWrites(witness, name), true)
      waiting.child.kill('SIGKILL')
      await waiting
      await rerun(line)
      await assertFinished(name, 3, MIN_ISR)
    })

    test(`the rerun of ${command} cleans up after a move that has ended in between`, async (t) => {
      const name = await heavyTopic(context)
      const line = lineFor(t, name, (await admin.createTopic(unique(), 1, 3, { config: MIN_ISR })).name)
      await interrupt(line, name, 3)
      await letFinish(context, name, 3)
      await admin.alterTopicConfig(name, MIN_ISR)
      await rerun(line)
      await assertFinished(name, 3, MIN_ISR)
    })
  }
}
