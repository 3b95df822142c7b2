// Each test gets a topic of its own, usable at once and gone afterwards.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { temporaryTopic } from 'kafka-topic-admin/testing'

const admin = new Admin()

test('a new topic is empty', async (t) => {
  const topic = await temporaryTopic(admin)
  t.after(() => topic.delete())
  const { partitions } = await admin.describeTopic(topic.name, { offsets: true })
  assert.deepEqual(partitions[0].offsets, { earliest: 0, latest: 0 })
})
