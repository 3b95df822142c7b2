// Each refusal has to name an ACL that lifts it. A new user makes a call, and is granted what the message names.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { tokenFor } from '../../../tools/cluster/secure.mjs'
import { eventually, refused, settle, unique, warnings } from '../../support/helpers.mjs'
import { tlsOf } from '../../support/logins.mjs'

// Kafka's numbers.
const OPERATIONS = {
  Read: 3,
  Write: 4,
  Create: 5,
  Delete: 6,
  Alter: 7,
  Describe: 8,
  DescribeConfigs: 10,
  AlterConfigs: 11,
}
const RESOURCES = { topic: 2, group: 3, cluster: 4 }
const ALLOW_LITERALLY = { host: '*', permissionType: 3, resourcePatternType: 3 }
const NAMED_ACL = /needs the ACL ((\w+) on (?:the )?(topic|group|cluster)(?: '([^']+)')?)/

/** A user without any ACL. */
class Newcomer {
  #name = unique('user')
  #witness
  /** In the words of the messages. */
  granted = []

  constructor(secure, address = { brokers: secure.cluster.addresses('SASL_SSL') }) {
    const sasl = { mechanism: 'oauthbearer', token: async () => tokenFor(this.#name) }
    this.admin = new Admin({ ...address, tls: tlsOf(secure), sasl })
    this.#witness = secure.witness
  }

  async grantWhatIsNamedIn(message) {
    assert.match(message, NAMED_ACL)
    const [, words, operation, resource, resourceName = 'kafka-cluster'] = NAMED_ACL.exec(message)
    // It takes a moment to reach the brokers.
    if (this.granted.includes(words)) return
    this.granted.push(words)
    const entry = { operation: OPERATIONS[operation], resourceType: RESOURCES[resource], resourceName }
    const broker = await this.#witness.broker(1)
    await broker.createAcls({ acl: [{ ...entry, ...ALLOW_LITERALLY, principal: `User:${this.#name}` }] })
  }

  /** Repeats `call` until it is not refused, and returns the ACLs that it took. */
  async aclsFor(call) {
    const { error } = await eventually(async () => {
      const { error } = await settle(call(this.admin))
      if (error?.code !== 'NOT_AUTHORIZED' || !NAMED_ACL.test(error.message)) return { error }
      await this.grantWhatIsNamedIn(error.message)
      throw error
    })
    assert.ifError(error)
    return this.granted
  }
}

/** `cases` has a call on a new topic with one replica on broker 1, and the ACLs that it needs, with T for its name. */
function testEach(secure, cases) {
  for (const [title, call, expected] of cases) {
    test(`${title} names ${expected.join(', then ')}`, async () => {
      const owner = new Admin({ brokers: secure.cluster.brokers })
      const { name } = await owner.createTopic({ name: unique(), assignment: [[1]] })
      await secure.witness.firstWrites(name, 1)
      const acls = await new Newcomer(secure).aclsFor((admin) => call(admin, name))
      assert.deepEqual(
        acls.map((acl) => acl.replace(name, 'T')),
        expected,
      )
    })
  }
}

const SEE = "Describe on topic 'T'"
const SEE_CONFIG = "DescribeConfigs on topic 'T'"
const SEE_CLUSTER = 'Describe on the cluster'
const DELETE = "Delete on topic 'T'"

/** For a secured cluster of any size. */
export function acls(secure) {
  testEach(secure, [
    ['a create', (admin, name) => admin.createTopic(`${name}-new`, 1, 1), ["Create on topic 'T-new'"]],
    ['a description', (admin, name) => admin.describeTopic(name, { offsets: true }), [SEE]],
    ['a read of sizes', (admin, name) => admin.describeTopic(name, { sizes: true }), [SEE, SEE_CLUSTER]],
    ['a read of disks', (admin) => admin.describeCluster({ disks: true }), [SEE_CLUSTER]],
    ['a list of moves', (admin) => admin.listReassignments(), [SEE_CLUSTER]],
    ['an export', (admin, name) => admin.exportTopics([name]), [SEE, SEE_CONFIG]],
    [
      'a change of config',
      (admin, name) => admin.alterTopicConfig(name, { 'flush.ms': 1 }),
      [SEE, SEE_CONFIG, "AlterConfigs on topic 'T'"],
    ],
    ['a growth', (admin, name) => admin.increasePartitions(name, 2), [SEE, "Alter on topic 'T'"]],
    ['a delete', (admin, name) => admin.deleteTopic(name), [SEE, DELETE]],
    ['a dry run of a delete', (admin, name) => admin.deleteTopic(name, { dryRun: true }), [SEE, DELETE]],
    ['a purge', (admin, name) => admin.purgeTopic(name), [SEE, DELETE]],
  ])

  test('an ACL that is said to include the missing one will do in its place', async () => {
    const { name } = await new Admin({ brokers: secure.cluster.brokers }).createTopic(unique(), 1, 1)
    const withOnly = async (operation) => {
      const user = new Newcomer(secure)
      await refused(user.admin.describeTopic(name), 'NOT_AUTHORIZED', new RegExp(`, which .*${operation}.* include\\.`))
      await user.grantWhatIsNamedIn(`It needs the ACL ${operation} on topic '${name}'`)
      await eventually(() => refused(user.admin.exportTopics([name]), 'NOT_AUTHORIZED', /which AlterConfigs includes/))
      await user.grantWhatIsNamedIn(`It needs the ACL AlterConfigs on topic '${name}'`)
      await eventually(() => user.admin.exportTopics([name]))
    }
    await Promise.all(['Read', 'Write', 'Delete', 'Alter'].map(withOnly))
  })

  test('clearing throttles names the ACLs on the cluster', async () => {
    await secure.witness.setBrokerConfig(1, { 'leader.replication.throttled.rate': '1000000' })
    await eventually(async () => assert.notDeepEqual(await secure.witness.config(1), {}))
    assert.deepEqual(await new Newcomer(secure).aclsFor((admin) => admin.clearThrottles()), [
      SEE_CLUSTER,
      'DescribeConfigs on the cluster',
      'AlterConfigs on the cluster',
    ])
    assert.deepEqual(await secure.witness.config(1), {})
  })

  test('a look for readers names the ACLs on the offsets, the cluster and each group', async () => {
    const [name, group] = [unique(), unique('group')]
    await new Admin({ brokers: secure.cluster.brokers }).createTopic(name, 1, 1)
    await secure.witness.commit(group, name, { 0: 0 })
    const acls = await new Newcomer(secure).aclsFor((admin) => admin.describeTopics([name], { only: 'no-consumers' }))
    assert.ok(acls.includes(`Describe on group '${group}'`), acls.join())
    assert.deepEqual(
      acls.filter((acl) => !acl.startsWith('Describe on group')),
      [`Describe on topic '${name}'`, "Describe on topic '__consumer_offsets'", SEE_CLUSTER],
    )
  })

  test('a warning names the ACL that ends it, and comes once for many topics', async (t) => {
    const [user, seen, names] = [new Newcomer(secure), warnings(t), [unique(), unique()]]
    const specs = names.map((name) => ({ name, partitions: 1, replicationFactor: 1 }))
    for (const spec of specs) await user.aclsFor((admin) => admin.createTopic(spec))
    assert.equal(seen.length, 2)
    for (const { message } of seen) await user.grantWhatIsNamedIn(message)
    await eventually(() => user.admin.describeTopics(names))

    for (const call of [() => user.admin.checkHealth(names), () => user.admin.describeTopics(names)]) {
      seen.length = 0
      await call()
      assert.equal(seen.length, 1)
      assert.match(seen[0].message, /needs the ACL DescribeConfigs on topic 't-\d+'/)
    }
    await eventually(async () => {
      seen.length = 0
      await user.admin.describeTopics(names)
      for (const { message } of seen) await user.grantWhatIsNamedIn(message)
      assert.deepEqual(seen, [])
    })
    const expected = ['Create', 'Describe', 'DescribeConfigs'].flatMap((operation) =>
      names.map((name) => `${operation} on topic '${name}'`),
    )
    assert.deepEqual(user.granted.sort(), expected.sort())
  })

  test('a topic that someone else manages is not taken for missing when it is hidden', async (t) => {
    const [name, seen] = [unique(), warnings(t)]
    await new Newcomer(secure).admin.ensureTopic({ name, managed: false })
    assert.match(seen[0].message, new RegExp(`needs the ACL Describe on topic '${name}'`))
  })
}

/** For a secured cluster in ZooKeeper mode. `zookeeperAddress` gives the options of a client with all rights there. */
export function aclsBesideZooKeeper(secure, zookeeperAddress) {
  test('through ZooKeeper, what only a broker can tell names the ACL that it needs there', async (t) => {
    const { name } = await new Admin({ brokers: secure.cluster.brokers }).createTopic(unique(), 1, 1)
    const [user, seen] = [new Newcomer(secure, zookeeperAddress()), warnings(t)]
    await user.admin.checkHealth([name])
    assert.deepEqual(seen.map(({ message }) => NAMED_ACL.exec(message)?.[1]).sort(), [
      `Describe on topic '${name}'`,
      `DescribeConfigs on topic '${name}'`,
    ])
    assert.deepEqual(await user.aclsFor((admin) => admin.describeTopic(name, { offsets: true })), [
      `Describe on topic '${name}'`,
    ])
  })
}

/** For a secured cluster with two brokers or more. */
export function aclsOfMoves(secure) {
  const move = (admin, topic, replicas, options) => admin.reassign([{ topic, partition: 0, replicas }], options)
  const TO_MOVE = [SEE_CLUSTER, SEE, 'Alter on the cluster']
  testEach(secure, [
    ['a move', (admin, name) => move(admin, name, [2]), TO_MOVE],
    ['a dry run of a move', (admin, name) => move(admin, name, [2], { dryRun: true }), TO_MOVE],
    [
      'an election',
      async (admin, name) => {
        await move(new Admin({ brokers: secure.cluster.brokers }), name, [2, 1])
        await admin.electPreferredLeaders([name])
      },
      [SEE, 'Alter on the cluster'],
    ],
  ])
}
