import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { runTool } from '../../tools/cluster/secure.mjs'
import { eventually, range, refused, unique } from '../support/helpers.mjs'
import { ALTER_PARTITION_REASSIGNMENTS, API_VERSIONS, CREATE_TOPICS, listen, relayFor } from '../support/proxy.mjs'

/** In version 3 of an ApiVersions reply the list starts at byte 11, and each entry has 7 bytes, with its key first. */
function hideApi(reply, key) {
  const UNKNOWN_KEY = 9999
  let offset = 11
  while (reply.readInt16BE(offset) !== key) offset += 7
  reply.writeInt16BE(UNKNOWN_KEY, offset)
}

export function brokerRoute({ stage, cluster, admin, address, test }) {
  test('a policy’s refusal keeps its own words', { needs: 'properties' }, async () => {
    const error = await refused(
      admin.createTopic('forbidden', 1, 1),
      'POLICY_VIOLATION',
      /Ask the platform team about forbidden/,
    )
    assert.equal(error.kafkaCode, 44)
  })

  test('a silent first address does not hold up a healthy one', { needs: 'sockets' }, async (t) => {
    const silent = await listen(() => {})
    t.after(silent.close)
    for (const _ of range(4)) {
      const { brokers } = await new Admin({
        brokers: [silent.address, cluster.addresses('PLAINTEXT', [1])],
      }).describeCluster({ timeoutMs: 4000 })
      assert.equal(brokers.length, cluster.ids.length)
    }
  })

  test('a refusal to cancel moves does not outlast the brokers’ upgrade', { needs: 'sockets' }, async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    relay.onReply = (reply, _, { type }) => {
      if (type === API_VERSIONS) hideApi(reply, ALTER_PARTITION_REASSIGNMENTS)
    }
    const longLived = new Admin(relay.address)
    await refused(longLived.cancelReassignments('all'), 'UNSUPPORTED', /needs AlterPartitionReassignments/)
    relay.onReply = () => {}
    relay.dropAll()
    assert.deepEqual(await longLived.cancelReassignments('all'), [])
  })

  test('an advertised address that is out of reach is named, and nothing is written', {
    needs: 'sockets',
  }, async () => {
    const name = unique()
    const error = await refused(
      new Admin({ brokers: cluster.addresses('RELAYED') }).createTopic(name, 1, 1, { timeoutMs: 1500 }),
      'TIMEOUT',
      /advertised\.listeners/,
    )
    assert.ok(
      cluster
        .addresses('RELAYED-relay')
        .split(',')
        .some((address) => error.message.includes(address)),
    )
    assert.equal(await stage.stored(name), null)
  })

  test('idle connections that were closed cost no doubt, and the bootstrap list is the way back', {
    needs: 'sockets',
  }, async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const relayed = new Admin({ brokers: cluster.addresses('RELAYED', [1]) })
    await relayed.createTopic(unique(), 1, 1)
    relay.dropAll()
    assert.equal((await relayed.createTopic(unique(), 1, 1)).created, true)
    await relay.close()
    assert.notEqual((await relayed.listTopics()).length, 0)
  })

  test('concurrent creates share requests', { needs: 'sockets' }, async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const relayed = new Admin(relay.address)
    await Promise.all(range(40).map(() => relayed.createTopic(unique(), 1, 1)))
    assert.ok(relay.requests.filter(({ type }) => type === CREATE_TOPICS).length < 15)
  })

  if (cluster.kraft) {
    test('batches are split under KRaft’s record cap, and one topic over it is refused', {
      needs: 'quorum',
    }, async () => {
      const specs = range(30).map(() => ({ name: unique(), partitions: 1000, replicationFactor: 1 }))
      assert.equal((await admin.createTopics(specs, { dryRun: true })).length, 30)
      assert.equal((await admin.createTopic(unique(), 9999, 1, { dryRun: true })).partitions.length, 9999)
      await refused(admin.createTopic(unique(), 10_000, 1), 'LIMIT_EXCEEDED', /increasePartitions/)
    })
  }

  test('a mutation quota slows creates down, and fails none', { needs: ['sockets', 'tools'] }, async (t) => {
    await runTool(cluster, 'ConfigCommand', [
      '--alter',
      '--entity-type',
      'clients',
      '--entity-name',
      'hasty',
      '--add-config',
      'controller_mutation_rate=1',
    ])
    const relay = await relayFor(t, cluster, 'broker')
    const hasty = new Admin({ ...relay.address, clientId: 'hasty' })
    const specs = [6, 6, 6].map((partitions) => ({ name: unique(), partitions, replicationFactor: 1 }))
    assert.ok((await hasty.createTopics(specs)).every(({ created }) => created))
    const sent = relay.requests.filter(({ type }) => type === CREATE_TOPICS).length
    assert.ok(sent > 1 && sent < 8, `${sent} requests`)
    await eventually(async () => assert.equal(await new Admin(address).topicExists(specs[2].name), true))
  })
}
