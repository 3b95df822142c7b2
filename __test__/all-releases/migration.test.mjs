// One cluster on its way from ZooKeeper to KRaft (KIP-866). Each phase begins where the one before has ended.
import assert from 'node:assert/strict'
import { before, describe, test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { CONTROLLER, MigratingCluster } from '../../tools/cluster/migration.mjs'
import { eventually, range, refused, replicasOf, unique } from '../support/helpers.mjs'
import { CREATE_TOPICS, connectedTo, interpose, RELAYED, relayFor } from '../support/proxy.mjs'
import { Stage } from '../support/stage.mjs'

const REQUEST_TIMED_OUT = 7

/** A topic that each broker leads a part of, and one that only the first broker to move holds. */
const SPREAD = {
  name: 'spread',
  assignment: [
    [1, 2],
    [2, 3],
    [3, 1],
  ],
  config: { 'flush.ms': '7' },
}
const LONELY = { name: 'lonely', assignment: [[3]] }

const cluster = await MigratingCluster.prepare({
  release: '3.9.2',
  listeners: RELAYED,
  // How long a broker tries to reach the KRaft controller with a request that it forwards.
  properties: { 'request.timeout.ms': 2000 },
})
const stage = new Stage(await cluster.bootAll())
const { witness } = stage
// These two live through every phase, as a service's would.
const viaBrokers = new Admin(stage.address('broker'))
const viaZooKeeper = new Admin(stage.address('zookeeper'))
/** It has no way to the brokers, since none has a listener for TLS. */
const cutOff = new Admin({ ...stage.address('zookeeper'), tls: true, zookeeperTls: false })

const idsOf = ({ brokers }) => brokers.map(({ id }) => id)
const startingAt = (id) => new Admin({ brokers: cluster.addresses('PLAINTEXT', [id]) })
const controllerZnode = () => stage.zk((zk) => zk.json('/controller'))

/** Waits until every broker shows the lasting topics with all their replicas in sync. */
async function untilHealthy() {
  await witness.close()
  await eventually(async () => {
    for (const id of cluster.ids) {
      for (const { name } of [SPREAD, LONELY]) {
        for (const { leader, isr, replicas } of await witness.partitions(name, id))
          assert.ok(leader > 0 && isr.length === replicas.length, `${name} on broker ${id}`)
      }
    }
  })
}

/** Has each create of this topic come back as a timeout, although it has worked. */
function timeOutCreates(relay, name) {
  const TOPIC_ID_BYTES = 16
  relay.onReply = (frame, _, { type }) => {
    if (type === CREATE_TOPICS)
      frame.writeInt16BE(REQUEST_TIMED_OUT, frame.indexOf(name) + name.length + TOPIC_ID_BYTES)
  }
}

function brokerRouteWorks({ hasKraftController }) {
  test('the broker route creates, alters, grows and deletes, whichever broker it starts at', async (t) => {
    for (const admin of [viaBrokers, startingAt(1), startingAt(3)]) {
      if (admin !== viaBrokers) t.after(() => admin.close())
      const name = unique()
      assert.deepEqual((await admin.createTopic(name, 3, 2, { config: { 'flush.ms': 5 } })).config, { 'flush.ms': '5' })
      await witness.firstWrites(name, 3)
      await admin.alterTopicConfig(name, { 'flush.ms': null, 'retention.ms': '1d' })
      for (const id of cluster.ids) assert.deepEqual(await witness.config(name, id), { 'retention.ms': '86400000' })
      await admin.increasePartitions(name, 6)
      await witness.firstWrites(name, 6)
      await admin.deleteTopic(name)
      for (const id of cluster.ids) assert.equal(await witness.partitions(name, id), null)
    }
  })

  test('the broker route lists every broker, and never a random one as the controller', async (t) => {
    const controller = hasKraftController ? null : (await controllerZnode()).brokerid
    for (const id of cluster.ids) {
      const admin = startingAt(id)
      t.after(() => admin.close())
      const described = await admin.describeCluster()
      assert.deepEqual(idsOf(described), cluster.ids)
      assert.equal(described.controller, controller, `from broker ${id}`)
    }
  })
}

function zookeeperRouteShowsHealth() {
  test('the ZooKeeper route shows every broker as live, and plans with them all', async () => {
    const { brokers } = await viaZooKeeper.describeCluster()
    assert.deepEqual(
      brokers,
      cluster.ids.map((id) => ({ id, ...cluster.endpoint(id), rack: null })),
    )
    for (const { name } of [SPREAD, LONELY]) {
      const { partitions } = await viaZooKeeper.describeTopic(name, { offsets: true })
      assert.deepEqual(
        partitions.map(({ leader, offlineReplicas, offsets }) => [leader, offlineReplicas, offsets?.latest]),
        (await witness.partitions(name)).map(({ leader }) => [leader, [], 0]),
      )
    }
    assert.deepEqual(await viaZooKeeper.describeTopics(undefined, { only: ['unavailable', 'under-replicated'] }), [])
    const { moves } = await viaZooKeeper.planRebalance({ topics: [SPREAD.name], drain: [1] })
    assert.deepEqual([...new Set(moves.flatMap(({ replicas }) => replicas))].sort(), [2, 3])
    assert.deepEqual((await viaZooKeeper.plan([{ name: SPREAD.name, partitions: 3, replicationFactor: 2 }])).steps, [])
  })

  test('the ZooKeeper route lists topics and reads configs, with or without a way to the brokers', async () => {
    for (const admin of [viaZooKeeper, cutOff]) {
      assert.deepEqual(await admin.listTopics([SPREAD.name, LONELY.name]), [LONELY.name, SPREAD.name])
      assert.equal(await admin.topicExists(LONELY.name), true)
      assert.deepEqual(await admin.describeTopicConfig(SPREAD.name), { 'flush.ms': { value: '7', source: 'topic' } })
    }
  })
}

function zookeeperRouteRefusesWrites() {
  test('the ZooKeeper route refuses every write, and leaves the znodes alone', async () => {
    const [{ name }, fresh] = [SPREAD, unique()]
    for (const admin of [viaZooKeeper, cutOff]) {
      const writes = [
        admin.createTopic(fresh, 1, 1),
        admin.alterTopicConfig(name, { 'flush.ms': 1 }),
        admin.increasePartitions(name, 4),
        admin.setReplicationFactor(name, 3),
        admin.reassign([{ topic: name, partition: 0, replicas: [2, 1] }]),
        admin.deleteTopic(name),
      ]
      await Promise.all(writes.map((write) => refused(write, 'UNSUPPORTED', /to KRaft.*Use the broker route/)))
    }
    assert.deepEqual(await stage.stored(name), { replicas: SPREAD.assignment, config: SPREAD.config })
    await stage.zk(async (zk) => {
      assert.equal(await zk.text(`/config/topics/${fresh}`), null)
      assert.equal(await zk.text('/admin/reassign_partitions'), null)
      assert.deepEqual(await zk.children('/admin/delete_topics'), [])
    })
  })
}

function zookeeperRouteRefusesReads() {
  test('the ZooKeeper route points to the broker route for reads too', async () => {
    const reads = [viaZooKeeper.describeCluster(), viaZooKeeper.describeTopic(SPREAD.name), viaZooKeeper.listTopics()]
    await Promise.all(reads.map((read) => refused(read, 'UNSUPPORTED', /moved to KRaft.*Use the broker route/)))
  })
}

describe('in ZooKeeper mode', () => {
  before(() => viaZooKeeper.createTopics([SPREAD, LONELY]))
  brokerRouteWorks({ hasKraftController: false })
  zookeeperRouteShowsHealth()

  test('a controller’s own timeout counts as written', async (t) => {
    const [name, relay] = [unique('slow'), await relayFor(t, cluster, 'broker')]
    const admin = await connectedTo(relay)
    t.after(() => admin.close())
    timeOutCreates(relay, name)
    assert.equal((await admin.createTopic(name, 1, 1)).created, true)
    assert.equal(relay.requests.filter(({ isWrite }) => isWrite).length, 1)
    assert.notEqual(await stage.stored(name), null)
  })
})

describe('with some brokers prepared, and ZooKeeper still in charge', () => {
  before(async () => {
    await cluster.startController(await stage.zk(async (zk) => (await zk.json('/cluster/id')).id))
    await cluster.prepareBrokers([1, 2])
    await untilHealthy()
  })
  brokerRouteWorks({ hasKraftController: false })
  zookeeperRouteShowsHealth()

  test('the ZooKeeper route still writes', async () => {
    const { name } = await viaZooKeeper.createTopic(unique(), 2, 2)
    await witness.firstWrites(name, 2)
  })
})

describe('with brokers in ZooKeeper mode under a KRaft controller', () => {
  before(async () => {
    await cluster.prepareBrokers([3])
    await eventually(async () => assert.equal((await controllerZnode()).brokerid, CONTROLLER))
    // Each broker has heard from the new controller once it names more than one broker in its place.
    for (const id of cluster.ids) {
      await eventually(async () => {
        await witness.close()
        const broker = await witness.broker(id)
        const replies = await Promise.all(range(5).map(() => broker.metadata([SPREAD.name])))
        assert.ok(new Set(replies.map(({ controllerId }) => controllerId)).size > 1)
      })
    }
    await untilHealthy()
  })
  brokerRouteWorks({ hasKraftController: true })
  zookeeperRouteShowsHealth()
  zookeeperRouteRefusesWrites()

  test('the ZooKeeper route needs no way to the brokers while it lists them all', async () => {
    assert.deepEqual(idsOf(await cutOff.describeCluster()), cluster.ids)
    assert.equal((await cutOff.describeTopic(LONELY.name)).partitions[0].leader, 3)
  })

  test('a write that a broker could not forward has an unknown outcome', async () => {
    const { name } = await viaBrokers.createTopic(unique(), 1, 1)
    cluster.freeze(CONTROLLER)
    try {
      const options = { wait: false, timeoutMs: 4000 }
      const writes = [viaBrokers.createTopic(unique(), 1, 1, options), viaBrokers.deleteTopic(name, options)]
      for (const error of await Promise.all(writes.map((write) => refused(write, 'TIMEOUT'))))
        assert.equal(error.outcome, 'unknown')
    } finally {
      cluster.freeze(CONTROLLER, false)
    }
  })

  test('a write that never reached the controller is sent again', async (t) => {
    const [name, relay] = [unique(), await relayFor(t, cluster, 'broker')]
    const admin = await connectedTo(relay)
    t.after(() => admin.close())
    interpose(relay, () => cluster.kill(CONTROLLER))
    let booting
    relay.onReply = (_frame, _port, { isWrite }) => {
      if (isWrite) booting ??= cluster.boot(CONTROLLER)
    }
    await admin.createTopic(name, 2, 1, { wait: false, timeoutMs: 120_000 }).finally(() => booting)
    await eventually(async () => assert.equal((await witness.partitions(name))?.length, 2), 20_000)
  })
})

describe('with one broker on KRaft', () => {
  before(async () => {
    await cluster.moveBrokersToKraft([3])
    await untilHealthy()
    assert.deepEqual(await stage.zk((zk) => zk.children('/brokers/ids')), ['1', '2'])
  })
  brokerRouteWorks({ hasKraftController: true })
  zookeeperRouteShowsHealth()
  zookeeperRouteRefusesWrites()

  test('with no way to the brokers, the ZooKeeper route refuses to judge one that it does not list', async () => {
    const reads = [cutOff.describeCluster(), cutOff.describeTopic(LONELY.name), cutOff.planRebalance()]
    await Promise.all(reads.map((read) => refused(read, 'UNSUPPORTED', /broker 3 is down or runs on KRaft/)))
    const { name } = await viaBrokers.createTopic({ name: unique(), assignment: [[1, 2]] })
    assert.deepEqual(replicasOf(await cutOff.describeTopic(name)), [[1, 2]])
  })

  test('a KRaft broker that is silent is not taken for dead', async (t) => {
    cluster.freeze(3)
    t.after(() => cluster.freeze(3, false))
    await refused(viaZooKeeper.describeTopic(LONELY.name), 'UNSUPPORTED', /broker 3 is down or runs on KRaft/)
  })

  test('a KRaft broker that has stopped is shown as down, and the broker route does without it', async (t) => {
    await cluster.kill(3, 'SIGTERM')
    t.after(() => cluster.boot(3))
    await eventually(async () => {
      assert.deepEqual(idsOf(await viaZooKeeper.describeCluster()), [1, 2])
      const [{ leader, offlineReplicas }] = (await viaZooKeeper.describeTopic(LONELY.name)).partitions
      assert.deepEqual([leader, offlineReplicas], [null, [3]])
    }, 20_000)
    const { name } = await viaBrokers.createTopic(unique(), 3, 2)
    await witness.firstWrites(name, 3, [1, 2])
  })
})

describe('with every broker on KRaft', () => {
  before(async () => {
    await cluster.moveBrokersToKraft([1, 2])
    await untilHealthy()
  })
  brokerRouteWorks({ hasKraftController: true })
  zookeeperRouteRefusesWrites()
  zookeeperRouteRefusesReads()
})

describe('after the controller has left ZooKeeper', () => {
  before(() => cluster.finalize())
  brokerRouteWorks({ hasKraftController: true })
  zookeeperRouteRefusesWrites()
  zookeeperRouteRefusesReads()
})
