import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { creating } from '../suites/creating.mjs'
import { lifecycle } from '../suites/lifecycle.mjs'
import { noGroupsYet } from '../suites/on-call/usage.mjs'
import { readiness } from '../suites/readiness.mjs'
import { routeTable } from '../suites/table.mjs'
import { znodes } from '../suites/zookeeper.mjs'
import { refused, replicasOf, unique } from '../support/helpers.mjs'
import { Stage } from '../support/stage.mjs'

const stage = await Stage.start({ release: '0.10.2.2' })
const modern = await Stage.start({ release: '4.4.0', brokers: 2 })
stage.run([noGroupsYet, creating, routeTable, readiness(25), lifecycle, znodes])

test('topics exported from Kafka 0.10 apply to Kafka 4.4, and a key that is gone is named', async () => {
  const [from, to] = [new Admin(stage.address('zookeeper')), new Admin(modern.address('broker'))]
  const config = {
    'cleanup.policy': 'compact,delete',
    'min.cleanable.dirty.ratio': '0.25',
    'retention.ms': '9223372036854775807',
  }
  await from.createTopic('carried', 3, 2, { config })
  await from.createTopic('dated', 1, 1, { config: { 'message.format.version': '0.9.0' } })
  const specs = await from.exportTopics(['carried', 'dated'])
  await refused(to.apply(await to.plan(specs)), 'INVALID_CONFIG', /message.format.version/)
  assert.equal(await modern.stored('carried'), null)
  await to.apply(await to.plan(specs.slice(0, 1)))
  assert.deepEqual([(await to.plan(specs.slice(0, 1))).steps, (await modern.stored('carried')).config], [[], config])
})

test('the broker route lists and describes, and points to the ZooKeeper route for the rest', async () => {
  const admin = new Admin(stage.address('broker'))
  const { name } = await new Admin(stage.address('zookeeper')).createTopic(unique(), 2, 2)
  const sorted = (assignment) => assignment.map((replicas) => replicas.toSorted())
  assert.ok((await admin.listTopics()).includes(name))
  assert.deepEqual(sorted(replicasOf(await admin.describeTopic(name))), sorted(await stage.layout(name)))
  assert.equal(await admin.topicExists('missing'), false)
  assert.equal(await stage.stored('missing'), null)
  await refused(admin.createTopic(unique(), 1, 1), 'UNSUPPORTED', /CreateTopics needs Kafka 0.11. The ZooKeeper route/)
})
