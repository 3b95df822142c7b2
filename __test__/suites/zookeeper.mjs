import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import zookeeper from 'node-zookeeper-client'
import { eventually, namesOf, refused, replicasOf, resultOf, unique, warnings } from '../support/helpers.mjs'
import { listen, relayFor } from '../support/proxy.mjs'

/** For every release that has ZooKeeper. */
export function znodes({ stage, cluster, admin, witness }) {
  test('a topic, grown and altered, keeps its id and works after the controller restarts', async () => {
    await stage.sweep()
    const name = unique()
    const { id } = await admin.createTopic(name, 2, 2, { config: { 'retention.ms': '7d' } })
    const path = `/brokers/topics/${name}`
    await stage.zk(async (zk) => zk.set(path, { ...(await zk.json(path)), note: 'kept' }))
    await admin.increasePartitions(name, 3)
    await admin.alterTopicConfig(name, { 'flush.ms': '1h' })
    const stored = await stage.zk((zk) => zk.json(path))
    assert.deepEqual([stored.note, stored.topic_id.length], ['kept', 22])
    await stage.without(await stage.controller(), async () => {})
    const topic = await admin.describeTopic(name)
    assert.deepEqual([topic.id, topic.config], [id, { 'retention.ms': '604800000', 'flush.ms': '3600000' }])
    await eventually(() => witness.firstWrites(name, 3))
  })

  if (stage.since('0.10')) {
    test('new partitions go where Kafka would put them', async () => {
      const [ours, theirs, assignment] = [
        unique(),
        unique(),
        [
          [2, 3],
          [3, 1],
        ],
      ]
      await admin.createTopics([ours, theirs].map((name) => ({ name, assignment })))
      await cluster.topics(['--alter', '--topic', theirs, '--partitions', '9'])
      assert.deepEqual(replicasOf(await admin.increasePartitions(ours, 9)), await stage.layout(theirs))
    })
  }

  test('a value that some possible release would die on is refused', async () => {
    const create = (config) => admin.createTopic(unique(), 1, 1, { config, dryRun: true })
    const check = (config, isSafe) => (isSafe ? create(config) : refused(create(config), 'INVALID_CONFIG'))
    await check({ 'compression.type': 'zstd' }, stage.since('2.7'))
    await check({ 'cleanup.policy': 'compact,delete' }, stage.since('0.10.2'))
    await check({ 'message.timestamp.after.max.ms': 1 }, stage.since('3.4'))
    await check({ 'remote.storage.enable': true }, false)
  })
}

/** For one release: how the route behaves towards ZooKeeper itself. */
export function zookeeperRoute({ stage, cluster, admin, address }) {
  test('a list of hosts may hold dead and silent ones', async (t) => {
    const silent = await listen(() => {})
    t.after(silent.close)
    const hosts = `${silent.address}, 127.0.0.1:${cluster.port('CONTROLLER', 1)} ,${cluster.zookeeper}`
    for (const _ of [1, 2, 3])
      assert.equal(
        (await new Admin({ zookeeper: hosts }).describeCluster({ timeoutMs: 4000 })).brokers.length,
        cluster.ids.length,
      )
  })

  test('a wrong chroot, and each kind of server on the other’s route, is named', async () => {
    const [hosts, limit] = [cluster.addresses('zk', [1]), { timeoutMs: 1000 }]
    await refused(
      new Admin({ zookeeper: `${hosts}/elsewhere` }).createTopic('x', 1, 1, limit),
      'CONNECTION_FAILED',
      /elsewhere holds no Kafka cluster.*chroot/,
    )
    await refused(
      new Admin({ zookeeper: cluster.brokers }).listTopics(undefined, limit),
      'CONNECTION_FAILED',
      /broker's port/,
    )
    await refused(new Admin({ brokers: hosts }).listTopics(undefined, limit), 'CONNECTION_FAILED', /ZooKeeper port/)
  })

  const onLinux = { skip: process.platform !== 'linux' }
  test('a process with limited address space creates, alters and reads topics', onLinux, async () => {
    const name = unique()
    async function work({ Admin }, address, name) {
      const admin = new Admin(address)
      await admin.createTopic(name, 2, 1)
      await admin.alterTopicConfig(name, { 'flush.ms': 1 })
      return admin.listTopics()
    }
    const flags = ['-c', `ulimit -v ${2 << 20} && exec "$0" "$@"`, process.execPath]
    const listed = await resultOf(work, [address, name], { node: 'sh', flags })
    assert.ok(listed.includes?.(name), JSON.stringify(listed))
    const { replicas, config } = await stage.stored(name)
    assert.equal(replicas.length, 2)
    assert.deepEqual(config, { 'flush.ms': '1' })
  })

  test('an orphaned config is replaced, and no lock stays', async () => {
    const name = unique()
    await stage.zk((zk) => zk.create(`/config/topics/${name}`, { version: 1, config: { 'flush.ms': '1' } }))
    assert.deepEqual((await admin.createTopic(name, 1, 1, { config: { 'segment.ms': 9 } })).config, {
      'segment.ms': '9',
    })
    assert.deepEqual(
      (await stage.zk((zk) => zk.children('/admin'))).filter((child) => child.includes(name)),
      [],
    )
  })

  /** Holds our create of the topic's znode back until `meanwhile` has run. */
  async function overtaken(t, name, meanwhile) {
    const relay = await relayFor(t, cluster, 'zookeeper')
    relay.onRequest = ({ isWrite, frame }) => isWrite && frame.includes(`/brokers/topics/${name}`) && meanwhile()
    return new Admin(relay.address).createTopic(name, 1, 1, { config: { 'segment.ms': 9 } })
  }

  test('a foreign writer that wins gets back the config that we displaced', async (t) => {
    const name = unique()
    const theirs = { version: 1, config: { 'flush.ms': '1' } }
    await stage.zk((zk) => zk.create(`/config/topics/${name}`, theirs))
    const finish = () =>
      stage.zk((zk) => zk.create(`/brokers/topics/${name}`, { version: 1, partitions: { 0: [1], 1: [2] } }))
    await refused(overtaken(t, name, finish), 'TOPIC_EXISTS')
    assert.deepEqual(await stage.stored(name), { replicas: [[1], [2]], config: theirs.config })
  })

  test('a config that an auto-creation has emptied is written again', async (t) => {
    const [name, seen] = [unique(), warnings(t)]
    await overtaken(t, name, () => stage.zk((zk) => zk.set(`/config/topics/${name}`, { version: 1, config: {} })))
    assert.deepEqual(
      [(await stage.stored(name)).config, seen.map(({ code }) => code)],
      [{ 'segment.ms': '9' }, ['CONFIG_OVERWRITTEN']],
    )
  })

  test('without a live broker, ensureTopic has reached no cluster although its topic is in ZooKeeper', async () => {
    const chroot = `/${unique()}`
    await stage.zk(async (zk) => {
      for (const path of ['', '/brokers', '/brokers/ids', '/brokers/topics']) await zk.create(chroot + path, {})
      await zk.create(`${chroot}/brokers/topics/orders`, { version: 1, partitions: { 0: [1] } })
    })
    const zookeeper = cluster.zookeeper + chroot
    const ensuring = new Admin({ zookeeper }).ensureTopic({ name: 'orders' }, { timeoutMs: 600 })
    await refused(ensuring, 'CONNECTION_FAILED', /No cluster reached.*No broker is registered/)
  })

  test('a topic too large for a znode is refused before anything is sent', async () => {
    await refused(admin.createTopic(unique(), 100_000, 3), 'LIMIT_EXCEEDED', /bytes/)
  })

  test('with no address it takes localhost:9092, and localhost:2181 only when that refuses', async (t) => {
    const routeTaken = () => resultOf(async (lib) => (await lib.describeCluster()).route)
    // Both ports are ours before anything dials them: listening fails if another program has one.
    await (await listen(() => {}, 9092)).close()
    const relay = await relayFor(t, cluster, 'zookeeper')
    await relay.add(cluster.port('zk', 1), 2181, 'zookeeper')
    assert.equal(await routeTaken(), 'zookeeper')
    await relay.add(cluster.port('PLAINTEXT', 1), 9092, 'broker')
    assert.equal(await routeTaken(), 'broker')
    assert.equal(
      (await resultOf((lib) => lib.describeCluster(), [], { env: { KAFKA_ZOOKEEPER_CONNECT: address.zookeeper } }))
        .route,
      'zookeeper',
    )
  })
}

/** States that a running controller must not see, staged by hand under a chroot of their own in the real ZooKeeper. */
export function stagedZnodes({ stage, cluster }) {
  async function staged(znodes = {}, broker = {}) {
    const root = `/${unique('staged')}`
    const port = cluster.port('CONTROLLER', 1)
    const all = {
      '': '',
      '/admin': '',
      '/admin/delete_topics': '',
      '/config': '',
      '/config/topics': '',
      '/config/changes': '',
      '/brokers': '',
      '/brokers/topics': '',
      '/brokers/ids': '',
    }
    if (broker) all['/brokers/ids/1'] = { version: 4, endpoints: [`PLAINTEXT://127.0.0.1:${port}`], ...broker }
    await stage.zk(async (zk) => {
      for (const [path, value] of Object.entries({ ...all, ...znodes })) await zk.create(root + path, value)
    })
    return { root, zookeeper: cluster.addresses('zk', [1]) + (cluster.options.chroot ?? '') + root }
  }
  const topic = { version: 1, partitions: { 0: [1] } }

  test('a damaged znode does not hide the other topics, also while all brokers are down', async (t) => {
    const seen = warnings(t)
    const znodes = {
      '/brokers/topics/bad': '{"partitions":',
      '/brokers/topics/good': topic,
      '/brokers/topics/odd': topic,
      '/config/topics/odd': '[1',
    }
    const admin = new Admin({ zookeeper: (await staged(znodes, null)).zookeeper })
    const topics = await admin.describeTopics()
    assert.deepEqual(
      topics.map(({ name, partitions, config }) => [name, partitions.length, config]),
      [
        ['bad', 0, {}],
        ['good', 1, {}],
        ['odd', 1, null],
      ],
    )
    assert.deepEqual(
      seen.map(({ code, topic }) => [code, topic]),
      [
        ['DAMAGED_ZNODE', 'bad'],
        ['DAMAGED_ZNODE', 'odd'],
      ],
    )
    assert.deepEqual(namesOf(await admin.describeTopics(undefined, { only: 'unavailable' })), ['bad', 'good', 'odd'])
    await refused(admin.describeTopic('bad'), 'CLUSTER_ERROR', /brokers\/topics\/bad is damaged/)
    await refused(admin.exportTopics(), 'CLUSTER_ERROR')
  })

  test('nothing is written to a ZooKeeper that KRaft has taken over', async () => {
    const znodes = {
      '/controller': { version: 2, brokerid: 3000, kraftControllerEpoch: 1 },
      '/brokers/topics/t': topic,
    }
    const { root, zookeeper } = await staged(znodes)
    const admin = new Admin({ zookeeper })
    for (const write of [
      () => admin.createTopic('x', 1, 1),
      () => admin.deleteTopic('t'),
      () => admin.alterTopicConfig('t', { 'flush.ms': 1 }),
      () => admin.increasePartitions('t', 2),
    ]) {
      await refused(write(), 'UNSUPPORTED', /moved to KRaft/)
    }
    assert.deepEqual(await stage.zk((zk) => zk.children(`${root}/config/topics`)), [])
    await refused(
      new Admin({ zookeeper: (await staged(znodes, null)).zookeeper }).listTopics(),
      'UNSUPPORTED',
      /moved to KRaft/,
    )
  })

  test('with the brokers out of reach a create resolves promptly, with a warning', async (t) => {
    const silent = await listen(() => {})
    t.after(silent.close)
    for (const broker of [{}, { endpoints: [`PLAINTEXT://${silent.address}`] }, { endpoints: ['SSL://127.0.0.1:1'] }]) {
      const [{ root, zookeeper }, seen] = [await staged({}, broker), warnings(t)]
      const admin = new Admin({ zookeeper })
      const creating = admin.createTopic('t', 1, 1, { timeoutMs: 6000 })
      await stage.zk(async (zk) => {
        await eventually(() => zk.create(`${root}/brokers/topics/t/partitions`))
        await zk.create(`${root}/brokers/topics/t/partitions/0`)
        await zk.create(`${root}/brokers/topics/t/partitions/0/state`, { leader: 1, isr: [1] })
      })
      assert.deepEqual(
        [(await creating).partitions[0].leader, seen.map(({ code }) => code)],
        [1, ['BROKERS_UNREACHABLE']],
      )
      await refused(
        admin.describeTopic('t', { offsets: true, timeoutMs: 1000 }),
        'UNSUPPORTED',
        /cannot reach the brokers/,
      )
    }
  })

  test('on a locked-down ZooKeeper writes need the digest login, and new znodes are locked down too', async () => {
    const { root, zookeeper: address } = await staged()
    const hash = createHash('sha1').update('kafka:s3cret').digest('base64')
    const { ACL, Id, Permission } = zookeeper
    const acl = [
      new ACL(Permission.ALL, new Id('digest', `kafka:${hash}`)),
      new ACL(Permission.READ, new Id('world', 'anyone')),
    ]
    const parents = ['/admin', '/config/topics', '/config/changes', '/brokers/topics']
    await stage.zk((zk) => Promise.all(parents.map((parent) => zk.setAcl(root + parent, acl))))
    const as = (password) =>
      new Admin({ zookeeper: address, zookeeperAuth: password && { username: 'kafka', password } })
    for (const password of [undefined, 'wrong'])
      await refused(as(password).createTopic('t', 1, 1), 'NOT_AUTHORIZED', /zookeeperAuth/)
    await as('s3cret').createTopic('t', 1, 1, { wait: false })
    await as('s3cret').alterTopicConfig('t', { 'flush.ms': 1 })
    assert.deepEqual(await as().listTopics(), ['t'])
    for (const path of ['/brokers/topics/t', '/config/topics/t', '/config/changes/config_change_0000000000']) {
      assert.deepEqual(await stage.zk((zk) => zk.acl(root + path), 'kafka:s3cret'), acl)
    }
  })
}
