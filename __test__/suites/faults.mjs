import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { eventually, range, script, seeded, settle, unique, warnings } from '../support/helpers.mjs'
import { Relay, relayFor } from '../support/proxy.mjs'
import { gistOf, record, replay } from '../support/watching.mjs'
import { Witness } from '../support/witness.mjs'

const CONFIG = { 'retention.ms': '12345' }
const WHOLE = (stored) => assert.deepEqual([stored?.replicas.length, stored?.config], [2, CONFIG])

export function lostReplies({ stage, cluster, admin, route }) {
  /**
   * Runs an operation once for each of its requests, with that request's reply lost. On ZooKeeper a lost reply can
   * cost a session timeout, so those runs, which have a proxy each, go side by side.
   */
  async function atEachRequest(prepare, operate, check) {
    const run = async (position) => {
      const [name, relay] = [unique(), await Relay.start(cluster, route)]
      const relayed = new Admin(relay.address)
      try {
        await prepare?.(name)
        let count = 0
        relay.onRequest = () => count++ === position && 'lose-reply'
        const result = await settle(operate(relayed, name))
        await check(name, result, relay.requests[position])
        return relay.requests
      } finally {
        await relayed.close()
        await relay.close()
      }
    }
    const requests = await run(-1)
    // Past the first few polls of the wait, every request is one more of the same.
    const positions = range(Math.min(requests.length, requests.findLastIndex(({ isWrite }) => isWrite) + 14))
    if (route === 'zookeeper') await Promise.all(positions.map(run))
    else for (const position of positions) await run(position)
    await stage.sweep()
  }
  const existing = (name) => admin.createTopic(name, 1, 2, { config: { 'flush.ms': 1 } })

  test('a create tells the truth whichever reply is lost', () =>
    atEachRequest(
      null,
      (admin, name) => admin.createTopic(name, 2, 2, { config: CONFIG }),
      async (name, { value, error }, lost) => {
        // A broker cannot say whose topic it is.
        if (route === 'broker' && lost?.isWrite) {
          assert.deepEqual([error?.code, error?.outcome], ['TOPIC_EXISTS', 'unknown'])
          await eventually(async () => WHOLE(await stage.stored(name)))
        } else {
          assert.deepEqual([error, value?.created], [undefined, true])
          WHOLE(await stage.stored(name))
        }
      },
    ))

  test('a config change holds whichever reply is lost', () =>
    atEachRequest(
      existing,
      (admin, name) => admin.alterTopicConfig(name, CONFIG),
      async (name, { value, error }) => {
        const config = { 'flush.ms': '1', ...CONFIG }
        assert.deepEqual([error, value?.config, (await stage.stored(name)).config], [undefined, config, config])
      },
    ))

  test('a topic grows once whichever reply is lost', () =>
    atEachRequest(
      existing,
      (admin, name) => admin.increasePartitions(name, 3),
      async (name, { value, error }) => {
        assert.deepEqual([error, value?.partitions.length, (await stage.layout(name)).length], [undefined, 3, 3])
      },
    ))

  test('a topic is deleted whichever reply is lost', () =>
    atEachRequest(
      existing,
      (admin, name) => admin.deleteTopic(name),
      async (name, { value, error }) => {
        assert.deepEqual([error, value?.deleted, await stage.stored(name)], [undefined, true, null])
      },
    ))

  test('a delete that is sent again spares a namesake', async (t) => {
    const [name, relay] = [unique(), await relayFor(t, cluster, route)]
    await existing(name)
    let replacing
    relay.onRequest = async ({ isWrite }) => {
      if (replacing || !isWrite) return void (await replacing)
      replacing = admin.deleteTopic(name).then(() => admin.createTopic(name, 2, 2, { config: CONFIG }))
      return 'lose-request'
    }
    await new Admin(relay.address).deleteTopic(name)
    WHOLE(await stage.stored(name))
  })

  test('an abort at any request leaves the whole topic or none, as its outcome says', async (t) => {
    const relay = await relayFor(t, cluster, route)
    const outcomes = new Map()
    for (let position = 0; ![...outcomes.values()].includes('applied'); position++) {
      const [name, abort, relayed] = [unique(), new AbortController(), new Admin(relay.address)]
      let count = 0
      relay.onRequest = () => count++ === position && abort.abort('enough')
      const { error } = await settle(relayed.createTopic(name, 2, 2, { config: CONFIG, signal: abort.signal }))
      if (error) assert.deepEqual([error.code, error.cause], ['ABORTED', 'enough'])
      outcomes.set(name, error?.outcome ?? 'applied')
      await relayed.close()
    }
    await eventually(async () => {
      for (const [name, outcome] of outcomes) {
        const stored = await stage.stored(name)
        if (outcome === 'applied' || (outcome === 'unknown' && stored)) WHOLE(stored)
        else assert.equal(stored, null)
      }
    })
  })

  if (route === 'zookeeper') {
    test('after a client is killed at any write, the next create has its own config', () =>
      Promise.all(
        range(4).map(async (position) => {
          const [name, relay] = [unique(), await Relay.start(cluster, route)]
          const client = script(
            ({ Admin }, address, name) => new Admin(address).createTopic(name, 2, 2, { config: { 'flush.ms': 1 } }),
            [relay.address, name],
          )
          let writes = 0
          relay.onRequest = ({ isWrite }) =>
            isWrite && writes++ === position && client.child.kill('SIGKILL') && 'lose-request'
          await client
          await relay.close()
          const topic = await admin.createTopic(name, 2, 2, { config: CONFIG, ifNotExists: true })
          // The last write only frees the lock.
          assert.deepEqual([topic.created, topic.config], position < 3 ? [true, CONFIG] : [false, { 'flush.ms': '1' }])
        }),
      ))
  }
}

/** Each hurts the cluster, and returns once it is whole again. */
function faultsOf(stage, relay) {
  const { cluster } = stage
  const restart = async (server, signal) => {
    await cluster.kill(server, signal)
    await cluster.boot(server)
  }
  const servers = cluster.voters.map((id) => `zk${id}`)
  // A controller that loses the reply to its write of a new partition's state never starts that partition, whoever
  // has created it. The next controller does.
  async function electController() {
    await eventually(() => stage.zk((zk) => zk.remove('/controller')))
    await stage.controller()
  }
  const ofZooKeeper = {
    async 'ZooKeeper is killed and restarted'() {
      await Promise.all(servers.map((server) => cluster.kill(server)))
      await Promise.all(servers.map((server) => cluster.boot(server)))
      await electController()
    },
    async 'the ensemble’s leader is killed'() {
      await restart(await stage.ensembleLeader())
      await electController()
    },
    async 'a session expires'() {
      const silence = sleep(8000)
      relay.onRequest = () => silence
      await silence
    },
  }
  return {
    ...(!cluster.kraft && ofZooKeeper),
    'the controller is killed': async () => restart(await stage.controller()),
    async 'a broker is frozen'() {
      cluster.freeze(2)
      await sleep(9000)
      cluster.freeze(2, false)
    },
    async 'all brokers restart one by one'() {
      for (const id of cluster.ids) {
        await restart(id, 'SIGTERM')
        await stage.healthy()
      }
    },
  }
}

/** Runs `step` over and over on every route at once, until `trouble` has passed. A watch on each has to keep up. */
async function during(t, stage, trouble, stepFor, clientsPerRoute = 1) {
  const relay = stage.cluster.kraft ? null : await relayFor(t, stage.cluster, 'zookeeper')
  const addresses = stage.routes.map((route) => (route === 'zookeeper' ? relay.address : stage.address(route)))
  const watches = addresses.map((address) => record(t, new Admin(address), {}, { intervalMs: 200 }))
  let running = true
  const loops = addresses.flatMap((address) =>
    range(clientsPerRoute).map(async () => {
      const admin = new Admin({ ...address, timeoutMs: 60_000 })
      for (const step = stepFor(admin); running; await sleep(150)) await step()
      await admin.close()
    }),
  )
  const ended = Promise.allSettled(loops)
  try {
    await trouble(faultsOf(stage, relay))
  } finally {
    running = false
    await ended
    await stage.witness.close()
    await stage.healthy()
  }
  await Promise.all(loops)
  for (const { events } of watches) await assertCaughtUp(stage, events)
}

/** No event is false, and together they come to what another client finds. */
async function assertCaughtUp(stage, events) {
  const { topicMetadata } = await (await stage.witness.broker(1)).metadata([])
  const expected = new Map(topicMetadata.map(({ topic, partitionMetadata }) => [topic, partitionMetadata.length]))
  await eventually(() => {
    const told = [...replay(events).values()]
    assert.deepEqual(new Map(told.map(({ name, partitions }) => [name, partitions.length])), expected)
    assert.ok(told.every(({ partitions }) => partitions.every(({ isr, replicas }) => isr.length === replicas.length)))
  })
}

export function outages({ stage }) {
  for (const fault of Object.keys(faultsOf(stage))) {
    test(`no create fails while ${fault}`, async (t) => {
      const names = []
      const stepFor = (admin) => async () =>
        names.push((await admin.createTopic(unique(), 2, 2, { config: CONFIG, ifNotExists: true })).name)
      await during(
        t,
        stage,
        (faults) =>
          sleep(500)
            .then(faults[fault])
            .then(() => sleep(500)),
        stepFor,
      )
      assert.notEqual(names.length, 0)
      for (const name of names) WHOLE(await stage.stored(name))
      await stage.sweep()
    })
  }

  test('a watch warns of a full outage, and reports no topic as gone', async (t) => {
    const { cluster } = stage
    const [admins, seen] = [stage.routes.map((route) => new Admin(stage.address(route))), warnings(t)]
    const { name } = await admins[0].createTopic(unique(), 3, 3)
    const watches = admins.map((admin) => record(t, admin, { prefix: name }))
    for (const watch of watches) await watch.next(`existing ${name}`)
    await Promise.all(cluster.ids.map((id) => cluster.kill(id)))
    const losses = () => seen.filter(({ message }) => /watch has lost the cluster/.test(message))
    await eventually(() => assert.equal(losses().length, watches.length)).finally(() =>
      Promise.all(cluster.ids.map((id) => cluster.boot(id))),
    )
    await stage.witness.close()
    await stage.healthy()
    await admins[0].createTopic(`${name}-after`, 1, 1)
    for (const { events } of watches) {
      const apartFromHealth = () => events.filter(({ type }) => type !== 'health-changed').map(gistOf)
      await eventually(() => assert.ok(apartFromHealth().length > 1))
      assert.deepEqual(apartFromHealth(), [`existing ${name}`, `created ${name}-after`])
    }
  })

  // CHAOS_FAULTS=50 CHAOS_SEED=2 makes a long run.
  const [count, seed] = [Number(process.env.CHAOS_FAULTS ?? 2), Number(process.env.CHAOS_SEED ?? 1)]
  test(`random operations from several clients match a model through ${count} faults, seed ${seed}`, async (t) => {
    const model = new Map()
    let clients = 0
    const stepFor = (admin) => {
      const random = seeded(seed * 100 + clients++)
      const names = range(2).map(() => unique('model'))
      return async () => {
        const name = names[random(names.length)]
        const [before, value] = [model.get(name), String(1 + random(1000))]
        const moves = [
          [() => admin.deleteTopic(name), null],
          [() => admin.alterTopicConfig(name, { 'flush.ms': value }), { ...before, config: { 'flush.ms': value } }],
          [
            () => admin.increasePartitions(name, before.partitions + 1),
            { ...before, partitions: before?.partitions + 1 },
          ],
          [() => admin.describeTopic(name), before],
        ]
        const create = () => admin.createTopic(name, 1, 2, { config: { 'flush.ms': value }, ifNotExists: true })
        const [operate, after] = before
          ? moves[random(moves.length)]
          : [create, { partitions: 1, config: { 'flush.ms': value } }]
        const result = await operate()
        if (after) assert.deepEqual({ partitions: result.partitions.length, config: result.config }, after)
        model.set(name, after)
      }
    }
    const random = seeded(seed)
    const trouble = async (faults) => {
      for (const _ of range(count)) {
        await Object.values(faults)[random(Object.keys(faults).length)]()
        await stage.healthy()
      }
    }
    await during(t, stage, trouble, stepFor, 2)
    for (const [name, expected] of model) {
      const stored = await stage.stored(name)
      assert.deepEqual(stored && { partitions: stored.replicas.length, config: stored.config }, expected)
    }
  })
}

/** Starts the stage's cluster, so it comes first. */
export function lateStart({ stage, cluster }) {
  test('a cluster that starts ten seconds after the call is waited for, on every route', async () => {
    async function create(route) {
      const topic = await new Admin({ ...stage.address(route), timeoutMs: 120_000 }).createTopic(unique(), 6, 3)
      const witness = new Witness(cluster)
      // KRaft places replicas on a broker that has registered and does not listen yet. Such a broker leads nothing.
      const ready = cluster.kraft ? topic.partitions.map(({ leader }) => leader) : cluster.ids
      await witness.firstWrites(topic.name, 6, ready).finally(() => witness.close())
      return topic
    }
    const [topics] = await Promise.all([
      Promise.all(stage.routes.map(create)),
      sleep(10_000).then(() => cluster.bootAll()),
    ])
    for (const { name } of topics)
      assert.deepEqual(
        (await stage.layout(name)).map((list) => list.length),
        Array(6).fill(3),
      )
    await stage.healthy()
  })
}
