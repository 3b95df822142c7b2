import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { before } from 'node:test'
import { eventually, range, refused, replicasOf, script, unique, warnings } from '../support/helpers.mjs'
import { assertBrokerConfigs, heavyTopic, whileProducing } from '../support/moves.mjs'

/** Needs four brokers in the racks a, a, b, b. */
export function replicas({ stage, cluster, admin, address, witness, route, test }) {
  const rackOf = (id) => cluster.options.racks[id - 1]
  const gap = (ids) => {
    const counts = cluster.ids.map((id) => ids.filter((other) => other === id).length)
    return Math.max(...counts) - Math.min(...counts)
  }
  const brokerRates = () => Promise.all(cluster.ids.map((id) => witness.config(id)))
  const noRates = cluster.ids.map(() => ({}))

  /** A throttled move to broker 3 whose client is killed under way. */
  async function abandonedMove(name) {
    const job = ({ Admin }, address, topic) =>
      new Admin(address).reassign([{ topic, partition: 0, replicas: [3] }], { throttleBytesPerSecond: '10KB' })
    const client = script(job, [address, name])
    await eventually(async () => assert.deepEqual((await stage.layout(name))[0].toSorted(), [1, 3]))
    client.child.kill('SIGKILL')
    await client
  }

  before(() => stage.sweep())

  test('30 balanced one-partition topics leave brokers within one replica and one leader', async () => {
    const spec = () => ({ name: unique(), partitions: 1, replicationFactor: 2, placement: 'balanced' })
    const topics = await admin.createTopics(range(15).map(spec))
    for (const _ of range(15)) topics.push(await admin.createTopic(spec()))
    const lists = (await Promise.all(topics.map(({ name }) => stage.layout(name)))).flat()
    assert.ok(lists.every(([a, b]) => rackOf(a) !== rackOf(b)))
    assert.ok(gap(lists.flat()) <= 1 && gap(lists.map(([leader]) => leader)) <= 1, JSON.stringify(lists))
    await stage.sweep()
  })

  test('the replication factor goes up and down, keeping leaders, racks and records', async () => {
    const name = unique()
    const first = replicasOf(await admin.createTopic(name, 4, 1))
    await whileProducing(witness, name, async () => {
      assert.equal((await admin.setReplicationFactor(name, 3, { dryRun: true })).replicationFactor, 3)
      assert.deepEqual(await stage.layout(name), first)
      const progress = []
      assert.equal(
        (await admin.setReplicationFactor(name, 3, { onProgress: (step) => progress.push(step) })).replicationFactor,
        3,
      )
      const { total } = progress.at(-1).bytes ?? {}
      const bytes = stage.since('2.0') && { bytes: { done: total, total } }
      assert.deepEqual(progress.at(-1), { done: 4, total: 4, unit: 'partitions', ...bytes })
      const three = await stage.layout(name)
      await admin.setReplicationFactor(name, 2)
      for (const [id, two] of (await stage.layout(name)).entries()) {
        assert.deepEqual([three[id].length, two.length, two[0], three[id][0]], [3, 2, first[id][0], first[id][0]])
        assert.ok(rackOf(two[0]) !== rackOf(two[1]) && three[id].includes(two[1]))
      }
    })
    await admin.alterTopicConfig(name, { 'min.insync.replicas': 2 })
    await refused(admin.setReplicationFactor(name, 1), 'INVALID_REPLICATION_FACTOR', /min.insync.replicas=2/)
    await refused(admin.setReplicationFactor(name, 5), 'INVALID_REPLICATION_FACTOR', /only 4/)
  })

  test('a rebalance and a drain even out the brokers, and a second plan is empty', async () => {
    await stage.sweep()
    const name = unique()
    await admin.createTopic({ name, assignment: range(8).map(() => [1, 3]) })
    await whileProducing(witness, name, async () => {
      const plan = await admin.planRebalance()
      assert.deepEqual(await admin.planRebalance(), plan)
      await refused(admin.reassign({ ...plan, clusterId: 'another' }), 'WRONG_CLUSTER')
      assert.ok((await admin.reassign(JSON.parse(JSON.stringify(plan)))).every(({ status }) => status === 'completed'))
      const lists = await stage.layout(name)
      assert.deepEqual([gap(lists.flat()), gap(lists.map(([leader]) => leader))], [0, 0])
      assert.deepEqual((await admin.planRebalance()).moves, [])
      assert.ok((await admin.reassign(plan)).every(({ status }) => status === 'unchanged'))

      const elections = await admin.electPreferredLeaders([name])
      assert.deepEqual(
        elections.map(({ leader }) => leader),
        lists.map(([leader]) => leader),
      )
      assert.deepEqual(
        (await witness.partitions(name)).map(({ leader }) => leader),
        lists.map(([leader]) => leader),
      )

      await admin.reassign(await admin.planRebalance({ drain: [4] }))
      assert.ok((await stage.layout(name)).every((list) => list.includes(3) && !list.includes(4)))
      assert.deepEqual((await admin.planRebalance({ drain: [4] })).moves, [])
    })
    await refused(admin.planRebalance({ drain: [2, 3, 4] }), 'INVALID_REPLICATION_FACTOR', /only 1 broker would remain/)
  })

  test('one bad move stops them all before any starts', async () => {
    const topic = unique()
    await admin.createTopic({ name: topic, assignment: [[1], [1]] })
    const good = { topic, partition: 0, replicas: [2] }
    await refused(admin.reassign([good, { topic, partition: 1, replicas: [2], from: [3] }]), 'STALE_PLAN')
    await refused(admin.reassign([good, { topic, partition: 1, replicas: [99] }]), 'INVALID_ASSIGNMENT', /99/)
    await refused(admin.reassign([good, { topic, partition: 2, replicas: [2] }]), 'INVALID_PARTITIONS')
    await refused(admin.reassign([good], { wait: false, throttleBytesPerSecond: 1 }), 'INVALID_ARGUMENT', /wait/)
    assert.deepEqual(await stage.layout(topic), [[1], [1]])
  })

  test('a throttle holds a move back, survives a killed client, and is gone after the rerun', async () => {
    const name = await heavyTopic({ admin, witness })
    await whileProducing(witness, name, async () => {
      await abandonedMove(name)
      if (route === 'zookeeper') {
        // In every release ZooKeeper takes one reassignment at a time, even of another topic.
        const { name: topic } = await admin.createTopic({ name: unique(), assignment: [[1]] })
        await refused(
          admin.reassign([{ topic, partition: 0, replicas: [4] }], { wait: false }),
          'REASSIGNMENT_IN_PROGRESS',
          new RegExp(`one reassignment at a time, and ${name}-0 is being moved`),
        )
        assert.deepEqual(await stage.layout(topic), [[1]])
      } else {
        // The same data moves unthrottled from start to end while the throttled move gets nowhere.
        const topic = await heavyTopic({ admin, witness })
        await admin.reassign([{ topic, partition: 0, replicas: [4] }], { wait: false })
        await eventually(async () => assert.deepEqual(await stage.layout(topic), [[4]]))
      }
      const [adding, removing] = stage.since('2.4') ? [[3], [1]] : [null, null]
      assert.deepEqual(await admin.listReassignments([name]), [
        { topic: name, partition: 0, replicas: [3], adding, removing },
      ])
      assert.equal((await admin.describeTopic(name)).replicationFactor, 1)
      await refused(admin.increasePartitions(name, 2), 'REASSIGNMENT_IN_PROGRESS')
      await refused(admin.reassign([{ topic: name, partition: 0, replicas: [2] }]), 'REASSIGNMENT_IN_PROGRESS')
      assert.deepEqual(
        (await admin.plan([{ name, partitions: 1, replicationFactor: 1 }], { prune: { config: true } })).steps,
        [],
      )
      await admin.clearThrottles()
      assert.deepEqual((await stage.stored(name)).config, {
        'leader.replication.throttled.replicas': '0:1',
        'follower.replication.throttled.replicas': '0:3',
      })
      assert.equal((await brokerRates())[2]['follower.replication.throttled.rate'] === undefined, false)

      const [{ status }] = await admin.reassign([{ topic: name, partition: 0, replicas: [3], from: [1] }], {
        throttleBytesPerSecond: '100MB',
      })
      assert.deepEqual([status, await stage.stored(name)], ['completed', { replicas: [[3]], config: {} }])
      await assertBrokerConfigs({ cluster, witness })
    })
  })

  test('a move is cancelled on the broker route only', async () => {
    if (route === 'zookeeper')
      return void (await refused(admin.cancelReassignments('all'), 'UNSUPPORTED', /broker route/))
    const name = await heavyTopic({ admin, witness })
    await whileProducing(witness, name, async () => {
      await abandonedMove(name)
      assert.deepEqual(await admin.cancelReassignments('all'), [{ topic: name, partition: 0 }])
      await admin.clearThrottles()
      assert.deepEqual([await stage.stored(name), await brokerRates()], [{ replicas: [[1]], config: {} }, noRates])
    })
  })

  test('a move ends although the controller is killed under way', { needs: 'controller' }, async () => {
    await stage.sweep()
    const controller = await stage.controller()
    const [from, to] = cluster.ids.filter((id) => id !== controller)
    const name = unique()
    await admin.createTopic({ name, assignment: [[from]] })
    // 1.6 MB needs two fetches. The first always passes, and at this rate the second waits about ten seconds.
    for (const _ of range(8))
      await witness.write(name, { partitionId: 0, leader: from }, [randomBytes(100_000).toString('hex')])
    await whileProducing(witness, name, async () => {
      const moving = admin.reassign([{ topic: name, partition: 0, replicas: [to] }], {
        throttleBytesPerSecond: '50KB',
      })
      const replicaCount = async () => (await stage.stored(name, from)).replicas[0].length
      await eventually(async () => assert.equal(await replicaCount(), 2))
      await cluster.kill(controller)
      const afterKill = await replicaCount().finally(() => cluster.boot(controller))
      assert.equal(afterKill, 2, 'The move ended before the kill')
      assert.equal((await moving)[0].status, 'completed')
    })
    await stage.healthy()
    assert.deepEqual(await stage.stored(name), { replicas: [[to]], config: {} })
  })

  test('a dead broker is drained while its partitions have a leader', async (t) => {
    await stage.sweep()
    const [name, lonely] = [unique(), unique()]
    await admin.createTopics([
      {
        name,
        assignment: [
          [4, 1],
          [2, 4],
        ],
      },
      { name: lonely, assignment: [[4]] },
    ])
    await stage.without(4, async () => {
      await refused(admin.planRebalance({ drain: [4] }), 'INVALID_ASSIGNMENT', new RegExp(`${lonely}-0 has no leader`))
      assert.equal((await admin.electPreferredLeaders([name]))[0].status, 'unavailable')
      if (stage.since('2.0')) {
        const warned = warnings(t)
        await admin.planRebalance({ by: 'bytes' })
        assert.ok(warned.some(({ message }) => message.startsWith('Broker 4 is down')))
        assert.ok(warned.some(({ message }) => message.includes(`such as ${lonely}-0`)))
      }
      await whileProducing(witness, name, async () =>
        admin.reassign(await admin.planRebalance({ drain: [4], topics: [name] })),
      )
      assert.ok((await stage.layout(name)).every((list) => list.length === 2 && !list.includes(4)))
    })
  })
}

export function waves({ stage, admin, test }) {
  test('more moves than one wave holds all end', async () => {
    const topic = unique()
    await admin.createTopic({ name: topic, assignment: range(510).map(() => [1, 2]) }, { timeoutMs: 120_000 })
    const progress = []
    await admin.reassign(
      range(510).map((partition) => ({ topic, partition, replicas: [2, 1] })),
      { onProgress: ({ done }) => progress.push(done) },
    )
    assert.deepEqual([progress.includes(500), progress.at(-1)], [true, 510])
    assert.deepEqual(await stage.layout(topic), Array(510).fill([2, 1]))
    await stage.sweep()
  })
}
