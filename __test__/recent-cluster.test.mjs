// A create goes by the brokers that a reply has listed a moment ago. Real clusters cannot change that quickly on cue.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { refused } from './support/helpers.mjs'
import { MockCluster } from './support/vendors/cluster.mjs'
import { serve } from './support/vendors/serve.mjs'

/** Its fourth broker is listed once it has joined, and then lags for some requests. */
class Expanding extends MockCluster {
  hasJoined = false
  lag = 3

  constructor() {
    super({ brokers: 4 })
  }

  onDescribeCluster() {
    return { ...super.onDescribeCluster(), brokers: this.brokers.slice(0, this.hasJoined ? 4 : 3) }
  }

  onMetadata(request, broker) {
    const isBehind = broker === 4 && this.lag-- > 0
    return super.onMetadata(isBehind ? { topics: [] } : request, broker)
  }
}

class Replaceable extends MockCluster {
  clusterId = 'production'

  onDescribeCluster() {
    return { ...super.onDescribeCluster(), clusterId: this.clusterId }
  }
}

async function justListed(t, server, options) {
  const admin = new Admin({ brokers: await serve(t, server), timeoutMs: 10_000, ...options })
  t.after(() => admin.close())
  await admin.describeCluster()
  return admin
}

test('a broker that has joined since is waited for', async (t) => {
  const server = new Expanding()
  const admin = await justListed(t, server)
  server.hasJoined = true
  await admin.createTopic('orders', 1, 1)
  const { reply } = server.received('Metadata').findLast(({ broker }) => broker === 4)
  assert.equal(reply.topics[0].partitions.length, 1)
})

test('a broker that has joined since counts for the factor, an assignment and a placement of ours', async (t) => {
  const specs = [
    { replicationFactor: 4 },
    { assignment: [[4, 3, 2, 1]] },
    { replicationFactor: 4, placement: 'balanced' },
  ]
  for (const spec of specs) {
    const server = new Expanding()
    const admin = await justListed(t, server)
    server.hasJoined = true
    await admin.createTopic({ name: 'orders', ...spec })
    assert.deepEqual(server.replicasOf('orders')[0].toSorted(), [1, 2, 3, 4])
  }
})

test('nothing is written to another cluster that has taken over the addresses since', async (t) => {
  const server = new Replaceable()
  const admin = await justListed(t, server, { expectedClusterId: 'production' })
  server.clusterId = 'staging'
  await server.dropConnections()
  await refused(admin.createTopic('orders', 1, 1), 'WRONG_CLUSTER')
  assert.deepEqual(server.received('CreateTopics'), [])
})
