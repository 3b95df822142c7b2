// Topics that share the requests of one call, in cases that are too large or too slow to stage on a real cluster.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { refused, warnings } from './support/helpers.mjs'
import { MockCluster } from './support/vendors/cluster.mjs'
import { GrowingTansu } from './support/vendors/invented.mjs'
import { serve } from './support/vendors/serve.mjs'

const allow = ['key-remap']

async function adminOf(t, server, names) {
  for (const name of names) server.addTopic(name, [[1]])
  const admin = new Admin({ brokers: await serve(t, server), timeoutMs: 20_000 })
  t.after(() => admin.close())
  return admin
}

test('a topic that is replaced while an earlier request grows another is not grown', async (t) => {
  class Replacing extends MockCluster {
    grow(topic, asked, validateOnly) {
      if (asked.name === 'first' && !validateOnly) this.addTopic('second', [[2]])
      return super.grow(topic, asked, validateOnly)
    }
  }
  const [server, names] = [new Replacing(), ['first', 'second']]
  const admin = await adminOf(t, server, names)
  const plan = await admin.plan(names.map((name) => ({ name, partitions: 2600 })))
  await refused(admin.apply(plan, { allow }), 'STALE_PLAN')
  assert.deepEqual([server.replicasOf('first').length, server.replicasOf('second')], [2600, [[2]]])
})

test('a config that never shows keeps no other topic from growing', async (t) => {
  class Deaf extends MockCluster {
    patch() {}
  }
  const [server, seen] = [new Deaf(), warnings(t)]
  const admin = await adminOf(t, server, ['slow', 'a', 'b'])
  const specs = [
    { name: 'slow', partitions: 2, config: { 'retention.ms': 5 } },
    { name: 'a', partitions: 2 },
    { name: 'b', partitions: 2 },
  ]
  await admin.ensureTopics(specs, { update: true, allow: [...allow, 'data-loss'], timeoutMs: 1500 })
  assert.deepEqual([server.replicasOf('a').length, server.replicasOf('b').length], [2, 2])
  assert.deepEqual(new Set(seen.map(({ topic }) => topic)), new Set(['slow']))
})

test('topics that a server grows in the rehearsal count as updated', async (t) => {
  const [server, names] = [new GrowingTansu(), ['a', 'b']]
  const admin = await adminOf(t, server, names)
  const specs = names.map((name) => ({ name, partitions: 2 }))
  for (const { name, action } of await admin.ensureTopics(specs, { update: true, allow }))
    assert.deepEqual([action, server.replicasOf(name).length], ['updated', 2])
})
