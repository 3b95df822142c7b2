import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { temporaryTopic } from 'kafka-topic-admin/testing'
import { eventually, refused } from '../support/helpers.mjs'
import { relayFor } from '../support/proxy.mjs'

export function temporaryTopics({ stage, cluster, admin, witness, route, test }) {
  test('a temporary topic needs no counts, takes writes, and is gone once it is disposed of', async () => {
    const topic = await temporaryTopic(admin)
    assert.deepEqual(topic, await admin.describeTopic(topic.name))
    assert.deepEqual(await stage.stored(topic.name), { replicas: [topic.partitions[0].replicas], config: {} })
    assert.equal(topic.replicationFactor, 1)
    await witness.firstWrites(topic.name, 1)
    await topic[Symbol.asyncDispose]()
    assert.equal(await stage.stored(topic.name), null)
    await topic.delete()
  })

  test('a temporary topic has its spec, and the test may delete it first', { needs: 'assignments' }, async () => {
    const topic = await temporaryTopic(admin, { name: 'orders', assignment: [[2, 1]], config: { 'flush.ms': '1s' } })
    assert.match(topic.name, /^orders-/)
    assert.deepEqual(await stage.stored(topic.name), { replicas: [[2, 1]], config: { 'flush.ms': '1000' } })
    await admin.deleteTopic(topic.name)
    await topic.delete()
  })

  if (stage.since('2.8')) {
    test('deleting a temporary topic spares a namesake', async () => {
      const topic = await temporaryTopic(admin)
      await admin.deleteTopic(topic.name)
      await admin.createTopic(topic.name, 5, 1)
      await topic.delete()
      assert.equal((await stage.layout(topic.name)).length, 5)
    })
  }

  if (route === 'broker') {
    test('a temporary topic whose create loses its reply is handed over', { needs: 'sockets' }, async (t) => {
      const relay = await relayFor(t, cluster, route)
      const relayed = new Admin(relay.address)
      t.after(() => relayed.close())
      let changes = 0
      relay.onRequest = ({ isChange }) => isChange && changes++ === 0 && 'lose-reply'
      const topic = await temporaryTopic(relayed)
      assert.ok(changes > 0)
      await witness.firstWrites(topic.name, 1)
    })

    test('a temporary topic whose create times out after its write is deleted', { needs: 'sockets' }, async (t) => {
      const relay = await relayFor(t, cluster, route)
      const relayed = new Admin({ ...relay.address, timeoutMs: 3000 })
      t.after(() => relayed.close())
      // Nothing gets through from the write until the call has given up, which is when the deletion starts.
      let isDeleting = false
      relay.onRequest = ({ isChange }) =>
        !isChange && !isDeleting && relay.requests.some((request) => request.isChange) && 'lose-request'
      const watched = {
        createTopic: (spec, options) => relayed.createTopic(spec, options),
        async deleteTopic(name, options) {
          await eventually(() => witness.firstWrites(name, 1))
          isDeleting = true
          return relayed.deleteTopic(name, { ...options, signal: undefined, timeoutMs: 30_000 })
        },
      }
      await relayed.describeCluster({ timeoutMs: 30_000 })
      const { topic, outcome } = await refused(temporaryTopic(watched), 'TIMEOUT')
      assert.notEqual(outcome, 'not-applied')
      assert.ok(isDeleting)
      await eventually(async () => assert.equal(await stage.stored(topic), null))
    })
  }
}
