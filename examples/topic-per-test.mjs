// Each test gets a topic of its own, usable at once and gone afterwards.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { test } from 'node:test'
import { createTopic, deleteTopic, describeTopic } from 'kafka-topic-admin'

/** @param {import('node:test').TestContext} t */
async function freshTopic(t) {
  const { name } = await createTopic(`test-${randomUUID()}`, 1, 1)
  t.after(() => deleteTopic(name))
  return name
}

test('a new topic is empty', async (t) => {
  const { partitions } = await describeTopic(await freshTopic(t), { offsets: true })
  assert.deepEqual(partitions[0].offsets, { earliest: 0, latest: 0 })
})
