// A reader of a watch, which keeps its events.
import assert from 'node:assert/strict'
import { eventually } from './helpers.mjs'

export const gistOf = ({ type, topic }) => `${type} ${topic.name}`

/** Reads to the end of the test. `next(...gists)` asserts that these, and no others, have come since the last call. */
export function record(t, admin, selector, options) {
  const stop = new AbortController()
  const events = []
  let checked = 0
  const reading = (async () => {
    for await (const event of admin.watchTopics(selector, { intervalMs: 20, ...options, signal: stop.signal }))
      events.push(event)
  })()
  // The end of the test reports it.
  reading.catch(() => {})
  t.after(() => stop.abort() ?? reading)

  async function next(...gists) {
    await Promise.race([reading, eventually(() => assert.ok(events.length >= checked + gists.length, `No ${gists}`))])
    const fresh = events.slice(checked)
    checked = events.length
    assert.deepEqual(fresh.map(gistOf), gists)
    return fresh
  }
  return { events, next }
}

/** The topics that the events leave, by name. It fails on an event that cannot follow those before it. */
export function replay(events) {
  const [topics, deletedIds] = [new Map(), new Set()]
  for (const event of events) {
    const { type, topic } = event
    const isNew = type === 'existing' || type === 'created'
    assert.equal(topics.has(topic.name), !isNew, `${gistOf(event)}: whether it was known`)
    assert.ok(!deletedIds.has(topic.id), `${gistOf(event)}: it was reported as deleted`)
    if (type === 'deleted') {
      topics.delete(topic.name)
      deletedIds.add(topic.id)
    } else topics.set(topic.name, topic)
  }
  return topics
}
