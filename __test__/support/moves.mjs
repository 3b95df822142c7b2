// Topics that are slow to move, and what a move leaves on the brokers.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually, range, unique } from './helpers.mjs'

export const LEADERS = 'leader.replication.throttled.replicas'
export const FOLLOWERS = 'follower.replication.throttled.replicas'
/** The patch that frees a topic's move from the brokers' rates. */
export const NO_THROTTLE_LISTS = { [LEADERS]: null, [FOLLOWERS]: null }
export const LEADER_RATE = 'leader.replication.throttled.rate'

export const ratesOf = (bytes) => ({
  [LEADER_RATE]: String(bytes),
  'follower.replication.throttled.rate': String(bytes),
})

export async function fill(witness, name, megabytes = 4) {
  for (const partition of await witness.partitions(name)) {
    for (const _ of range(megabytes * 5)) await witness.write(name, partition, [randomBytes(100_000).toString('hex')])
  }
}

/**
 * A topic that takes over half a minute to copy at 10KB, and a moment without a throttle. However low the rate, Kafka
 * lets one fetch of 1 MB through about every ten seconds.
 */
export async function heavyTopic({ admin, witness }, assignment = [[1]], config = {}) {
  const { name } = await admin.createTopic({ name: unique('heavy'), assignment })
  // In ZooKeeper mode a broker heeds throttle lists when they change, and not when a topic is created with them.
  await admin.alterTopicConfig(name, config)
  await fill(witness, name)
  return name
}

let unusedRate = 10_000

/**
 * Holds a topic that broker 1 leads to about 10KB, as an operator would, and waits until that is in force. In ZooKeeper
 * mode a broker hears of changes late but in order, so a rate that is new to it shows that it has the topic's list too.
 */
export async function throttleOnLeader({ admin, witness }, name) {
  const rates = ratesOf(unusedRate++)
  await admin.alterTopicConfig(name, { [LEADERS]: '*' })
  await witness.setBrokerConfig(1, rates)
  await eventually(async () => assert.deepEqual(await witness.config(1), rates))
}

/** Waits until the partition has its old and its new replicas, `count` in all. */
export function untilMoving({ stage }, name, count, partition = 0) {
  return eventually(async () => assert.equal((await stage.stored(name)).replicas[partition].length, count))
}

/** Waits until the partition has `count` replicas, all in sync. */
export function untilSettled({ witness }, name, count) {
  return eventually(async () => {
    const [{ replicas, isr }] = await witness.partitions(name)
    assert.deepEqual([replicas.length, isr.length], [count, count])
  })
}

/** Waits until the controller lists no move of these topics, or of any. That can be later than `untilSettled`. */
export function untilNoMoves({ admin }, names) {
  return eventually(async () => assert.deepEqual(await admin.listReassignments(names), []))
}

/** Lets a topic's move run to its end, and leaves its throttle as if that had taken its time. */
export async function letFinish(context, name, count) {
  const { admin, stage } = context
  const { config } = await stage.stored(name)
  await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
  await untilSettled(context, name, count)
  await untilNoMoves(context, [name])
  await admin.alterTopicConfig(name, { [LEADERS]: config[LEADERS], [FOLLOWERS]: config[FOLLOWERS] })
}

/** Waits until these are all the dynamic settings that the brokers have, by broker id. */
export function assertBrokerConfigs({ cluster, witness }, expected = {}) {
  return eventually(async () => {
    for (const id of cluster.ids) assert.deepEqual(await witness.config(id), expected[id] ?? {}, `broker ${id}`)
  })
}

/** Whether a write with acks=all is taken at the first try. */
export async function takesWrites(witness, name) {
  const [partition] = await witness.partitions(name)
  return witness.write(name, partition, ['probe'], -1).then(
    () => true,
    (error) => (error.type === 'NOT_ENOUGH_REPLICAS' ? false : Promise.reject(error)),
  )
}

/** Writes to a topic while `work` runs, and then reads every acknowledged record back. */
export async function whileProducing(witness, topic, work) {
  // Before Kafka 2.4 a leader that a move removes holds an acks=all write until it times out (KAFKA-9198). So the
  // producer has connections of its own, and does not wait long.
  const producer = witness.another({ ackTimeoutMs: 2000 })
  const acknowledged = []
  let running = true
  const producing = (async () => {
    for (let n = 0; running; n++, await sleep(10)) {
      try {
        const partitions = await producer.partitions(topic, witness.cluster.ids[n % 2])
        await producer.write(topic, partitions[n % partitions.length], [`record ${n}`], -1)
        acknowledged.push(`record ${n}`)
      } catch {
        // A leader has just changed. What was not acknowledged may be lost.
      }
    }
  })()
  try {
    await eventually(() => assert.notEqual(acknowledged.length, 0))
    return await work()
  } finally {
    running = false
    await producing
    await producer.close()
    await eventually(async () => {
      const read = new Set(
        (
          await Promise.all((await witness.partitions(topic)).map((partition) => witness.records(topic, partition)))
        ).flat(),
      )
      assert.deepEqual(
        acknowledged.filter((record) => !read.has(record)),
        [],
      )
    }, 20_000)
  }
}
