// ZooKeeper takes a versioned write for a znode that has been deleted and made again.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { eventually, refused, unique } from '../support/helpers.mjs'
import { interpose, relayFor } from '../support/proxy.mjs'

const [GET_DATA, SET_DATA] = [4, 5]
const THEIR_CONFIG = { 'cleanup.policy': 'compact' }

const patch = (admin, name) => admin.alterTopicConfig(name, { 'flush.ms': 5 })
const grow = (admin, name) => admin.increasePartitions(name, 3)

export function namesakesUnderWrites({ stage, cluster, admin }) {
  const create = async () => (await admin.createTopic(unique(), 2, 1)).name
  const znodeOf = (name) => stage.zk((zk) => zk.json(`/brokers/topics/${name}`))
  const countOf = (relay, kind, name) =>
    relay.requests.filter(({ type, frame }) => type === kind && frame.includes(name)).length

  /**
   * Replaces a topic while the flight with the call's write is held, or with `holdsOnlyWrite` just that write.
   * `atWrite` gets the number of each write to it and its name, and may give that write a fate.
   */
  async function replacedUnder(
    t,
    call,
    { partitions, holdsOnlyWrite = false, atWrite, code = 'TOPIC_NOT_FOUND', writes = 2 },
  ) {
    const relay = await relayFor(t, cluster, 'zookeeper')
    const [relayed, twin, name] = [new Admin(relay.address), await create(), await create()]
    // The same call on a twin shows which read is the last before the write.
    let reads
    interpose(relay, async () => {
      reads = countOf(relay, GET_DATA, twin)
    })
    await call(relayed, twin)

    let theirs
    async function replace() {
      await admin.deleteTopic(name)
      await admin.createTopic(name, partitions, 1, { config: THEIR_CONFIG })
      theirs = await znodeOf(name)
    }
    interpose(relay, replace, holdsOnlyWrite ? {} : { isAwaited: () => countOf(relay, GET_DATA, name) === reads })
    const hold = relay.onRequest
    relay.onRequest = async (request) => {
      await hold(request)
      return request.type === SET_DATA && atWrite?.(countOf(relay, SET_DATA, name), name)
    }
    const error = await refused(call(relayed, name), code)
    // An aborted call returns before its undo.
    await eventually(() => assert.equal(countOf(relay, SET_DATA, name), writes, 'The write, and any that undoes it'))
    return { name, theirs, error }
  }

  test('a patch that hits a namesake puts its config back', async (t) => {
    const { name, error } = await replacedUnder(t, patch, { partitions: 2 })
    assert.deepEqual([(await stage.stored(name)).config, error.outcome], [THEIR_CONFIG, 'not-applied'])
  })

  test('a growth that hits a larger namesake puts its id and its partitions back', async (t) => {
    const { name, theirs, error } = await replacedUnder(t, grow, { partitions: 6 })
    assert.deepEqual([await znodeOf(name), error.outcome], [theirs, 'not-applied'])
  })

  test('a smaller namesake keeps the partition that the controller may have started', async (t) => {
    const { name, theirs, error } = await replacedUnder(t, grow, { partitions: 2 })
    const now = await znodeOf(name)
    assert.deepEqual(now, { ...theirs, partitions: { ...theirs.partitions, 2: now.partitions[2] } })
    assert.deepEqual([now.partitions[2].length, error.outcome], [1, 'applied'])
    assert.match(error.message, /has added 1 to its partitions/)
  })

  test('a growth that is aborted as it hits a namesake is undone all the same', async (t) => {
    const abort = new AbortController()
    // The twin's growth has ended before the abort.
    const call = (admin, name) => admin.increasePartitions(name, 3, { signal: abort.signal })
    const atWrite = () => abort.abort()
    const { name, theirs } = await replacedUnder(t, call, { partitions: 6, atWrite, code: 'ABORTED' })
    await eventually(async () => assert.deepEqual(await znodeOf(name), theirs))
  })

  test('an undo that is cut off quotes what was overwritten', async (t) => {
    const atWrite = (number) => number === 2 && 'lose-request'
    const { error } = await replacedUnder(t, patch, { partitions: 2, atWrite, code: 'CLUSTER_ERROR' })
    assert.match(error.message, /may not have been undone.*"cleanup.policy":"compact"/)
    assert.equal(error.outcome, 'applied')
  })

  test('an undo leaves a config that another client has written since', async (t) => {
    const later = { version: 1, config: { 'segment.ms': '9' } }
    const atWrite = (number, name) => number === 2 && stage.zk((zk) => zk.set(`/config/topics/${name}`, later))
    const { name, error } = await replacedUnder(t, patch, { partitions: 2, atWrite, code: 'CLUSTER_ERROR' })
    assert.match(error.message, /may not have been undone/)
    assert.deepEqual((await stage.stored(name)).config, later.config)
  })

  test('a write that hits a namesake and loses its reply is not sent again, and is in doubt', async (t) => {
    const { error } = await replacedUnder(t, patch, { partitions: 2, atWrite: () => 'lose-reply', writes: 1 })
    assert.equal(error.outcome, 'unknown')
  })

  test('a write that has hit a namesake and cannot be undone says so', async (t) => {
    const { error } = await replacedUnder(t, patch, {
      partitions: 2,
      holdsOnlyWrite: true,
      code: 'CLUSTER_ERROR',
      writes: 1,
    })
    assert.match(error.message, /our write has hit the new one/)
    assert.equal(error.outcome, 'applied')
  })
}
