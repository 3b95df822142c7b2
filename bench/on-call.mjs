// npm run bench:on-call: what groups, health checks and watches cost. It rewrites its tables in docs/performance.md.
// It has clusters of its own, since it needs a `__consumer_offsets` on every broker, and freezes one.
import assert from 'node:assert/strict'
import { cpus } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { Kafka, logLevel } from 'kafkajs'
import { eventually, exec, range } from '../__test__/support/helpers.mjs'
import { RELAYED, Relay } from '../__test__/support/proxy.mjs'
import { Witness } from '../__test__/support/witness.mjs'
import { Admin } from '../dist/index.js'
import { MemoryCluster } from '../dist/testing.js'
import { Cluster } from '../tools/cluster/cluster.mjs'
import { freePort } from '../tools/cluster/ports.mjs'
import { interleaved, LONG_SESSIONS, summarise } from './harness.mjs'
import { HEAD, line, Section } from './report.mjs'

const TOPICS_PER_GROUP = 5
/** One group in so many has a running consumer. */
const GROUPS_PER_MEMBER = 20
const WATCH_INTERVAL_MS = 1000
const WATCHED_INTERVALS = 10

const nameOf = (index) => `topic-${index}`
const once = (value) => ({ median: value })

/** Each group has read one of the two records in each of its topics. */
async function addGroups({ admin, witness, cleanUps }, from, to) {
  for (const group of range(to).slice(from)) {
    const names = range(TOPICS_PER_GROUP).map((index) => nameOf(group * TOPICS_PER_GROUP + index))
    await admin.createTopics(names.map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    for (const name of names) {
      await witness.write(name, (await witness.partitions(name))[0], ['a', 'b'])
      await witness.commit(`group-${group}`, name, { 0: 1 })
    }
    // Its consumer would commit nothing, and keeps the group's offsets.
    if (group % GROUPS_PER_MEMBER === 0)
      await witness.join({ after: (leave) => cleanUps.push(leave) }, `group-${group}`, names)
  }
}

async function lagByUs(admin) {
  const topics = await admin.describeTopics({}, { consumers: true, config: false })
  return topics.flatMap(({ consumers }) => consumers).reduce((sum, { lag }) => sum + lag, 0)
}

/** As its users have to: the offsets of each group, and the ends of each topic. */
async function lagByKafkajs(admin) {
  const groupIds = (await admin.listGroups()).groups.map(({ groupId }) => groupId)
  await admin.describeGroups(groupIds)
  let lag = 0
  for (const groupId of groupIds) {
    for (const { topic, partitions } of await admin.fetchOffsets({ groupId }))
      lag += (await admin.fetchTopicOffsets(topic))[0].high - partitions[0].offset
  }
  return lag
}

async function* lag(arena) {
  const relay = await Relay.start(arena.cluster, 'broker')
  const ours = new Admin(relay.address)
  const theirs = new Kafka({ brokers: relay.address.brokers.split(','), logLevel: logLevel.NOTHING }).admin()
  await theirs.connect()
  let made = 0
  for (const groups of [20, 200]) {
    await addGroups(arena, made, groups)
    made = groups
    const measure = (read) => async () => {
      relay.requests = []
      const began = performance.now()
      assert.equal(await read(), groups * TOPICS_PER_GROUP)
      return { ms: performance.now() - began, requests: relay.requests.length }
    }
    const contestants = { ours: measure(() => lagByUs(ours)), kafkajs: measure(() => lagByKafkajs(theirs)) }
    const samples = await interleaved({ rounds: 3 }, contestants)
    const job = `The lag of ${groups} groups on ${(groups * TOPICS_PER_GROUP).toLocaleString('en')} topics`
    yield { job, unit: 'requests', results: summarise(samples, ({ requests }) => requests) }
    yield { job: 'The same', unit: 'ms', results: summarise(samples, ({ ms }) => ms) }
  }
  await theirs.disconnect()
  await relay.close()
}

async function* idleWatch({ cluster }) {
  const route = cluster.kraft ? 'broker' : 'zookeeper'
  const relay = await Relay.start(cluster, route)
  const admin = new Admin(relay.address)
  const watching = (async () => {
    for await (const { type } of admin.watchTopics({}, { intervalMs: WATCH_INTERVAL_MS }))
      assert.equal(type, 'existing')
  })()
  await sleep(5.5 * WATCH_INTERVAL_MS)
  relay.requests = []
  await sleep(WATCHED_INTERVALS * WATCH_INTERVAL_MS)
  const results = { ours: once(relay.requests.length / WATCHED_INTERVALS) }
  yield { job: `An idle watch of 1,000 topics on the ${route} route, requests in each interval`, results }
  await Promise.all([admin.close(), watching])
  await relay.close()
}

/** Each broker is frozen in turn, so one of them is the one that the example reads from. */
async function* frozenBroker({ cluster, admin, cleanUps }) {
  await admin.createTopic('checked', 3, 3)
  const PORT = await freePort()
  const env = { PORT, KAFKA_BOOTSTRAP_SERVERS: cluster.brokers }
  const server = exec(process.execPath, ['examples/health-endpoint.mjs', 'checked'], { env })
  const status = async () => (await fetch(`http://127.0.0.1:${PORT}/`)).status
  const times = []
  cleanUps.push(() => server.child.kill())
  for (const id of cluster.ids) {
    await eventually(async () => assert.equal(await status(), 200))
    cluster.freeze(id)
    for (const _ of range(5)) {
      const began = performance.now()
      assert.equal(await status(), 503)
      times.push(performance.now() - began)
    }
    cluster.freeze(id, false)
  }
  const job = `The health example with a broker frozen, the slowest of ${times.length} answers, ms`
  yield { job, results: { ours: once(Math.max(...times)) } }
}

/** Of the whole process, so the addon counts too. V8 takes the first 200,000 events to settle on a size for its heap. */
async function memoryOfEvents() {
  const admin = new Admin(new MemoryCluster({ brokers: 1 }).options)
  await admin.createTopic('first')
  const events = admin.watchTopics({}, { intervalMs: 1 })[Symbol.asyncIterator]()
  await events.next()
  let made = 0
  async function megabytesAfter(count) {
    for (let seen = 0; seen < count; seen += 100) {
      const names = range(50).map(() => nameOf(made++).padEnd(200, '-'))
      await admin.createTopics(names.map((name) => ({ name })))
      for (const _ of names) await events.next()
      await admin.deleteTopics(names)
      for (const _ of names) await events.next()
    }
    global.gc()
    return process.memoryUsage.rss() / 2 ** 20
  }
  const [warm, later] = [await megabytesAfter(250_000), await megabytesAfter(250_000)]
  await admin.close()
  return `A watch on a cluster in memory holds ${warm.toFixed(0)} MB with its process after 250,000 events, and ${later.toFixed(0)} MB after 500,000.`
}

const section = new Section()
section.add(`${cpus().length} cores (${cpus()[0].model.trim()}), Node ${process.versions.node}.\n`)
section.add(await memoryOfEvents())
for (const release of ['4.4.0', '3.9.2']) {
  const properties = { 'offsets.topic.num.partitions': 50, ...LONG_SESSIONS }
  const cluster = await Cluster.start({ release, listeners: RELAYED, properties })
  const arena = { cluster, admin: new Admin({ brokers: cluster.brokers }), witness: new Witness(cluster), cleanUps: [] }
  section.add(`\n### Kafka ${release}\n\n${HEAD}`)
  try {
    for (const job of [lag, idleWatch, frozenBroker]) for await (const row of job(arena)) section.add(line(row))
  } finally {
    await Promise.all(arena.cleanUps.map((cleanUp) => cleanUp()))
    await arena.witness.close()
    await cluster.stop()
  }
}
section.saveBetween('on call', 'end of on call')
