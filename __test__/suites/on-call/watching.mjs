// watchTopics. `faults.mjs` takes it through controller changes and outages.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { eventually, range, unique, warnings } from '../../support/helpers.mjs'
import { METADATA, relayFor } from '../../support/proxy.mjs'
import { gistOf, record } from '../../support/watching.mjs'

export function watching({ stage, cluster, admin, address, witness, route, test }) {
  test('a watch starts with what exists, and follows a topic’s life', async (t) => {
    const prefix = `${unique('watched')}.`
    const [old, fresh] = [`${prefix}old`, `${prefix}new`]
    await admin.createTopic(old, 1, 1, { config: { 'flush.ms': 1 } })
    const watch = record(t, admin, { include: new RegExp(`^${prefix}`) }, { config: true })
    const plain = record(t, admin, [fresh, old])
    const [existing] = await watch.next(`existing ${old}`)
    assert.deepEqual(existing, { type: 'existing', topic: await admin.describeTopic(old) })
    assert.equal((await plain.next(`existing ${old}`))[0].topic.config, null)

    await admin.createTopic(unique('unwatched'), 1, 1)
    await admin.createTopic(fresh, 3, 2, { wait: false })
    await watch.next(`created ${fresh}`)
    await witness.firstWrites(fresh, 3)
    await admin.increasePartitions(fresh, 5, { wait: false })
    const [grown] = await watch.next(`partitions-added ${fresh}`)
    await witness.firstWrites(fresh, 5)
    assert.deepEqual([grown.previous.partitions.length, grown.topic.partitions.length], [3, 5])
    await admin.alterTopicConfig(old, { 'flush.ms': 2 })
    const [altered] = await watch.next(`config-changed ${old}`)
    assert.deepEqual([altered.previous.config, altered.topic.config], [{ 'flush.ms': '1' }, { 'flush.ms': '2' }])
    await admin.deleteTopic(old)
    assert.equal((await watch.next(`deleted ${old}`))[0].topic.id, existing.topic.id)
    await eventually(() => assert.equal(gistOf(plain.events.at(-1)), `deleted ${old}`))
    assert.ok(!plain.events.some(({ type }) => type === 'config-changed'))
  })

  test('a reader that stalls gets the net change, with a replaced topic as deleted and created', async (t) => {
    const prefix = `${unique('stalled')}.`
    const [grown, replaced, passing, last] = ['grown', 'replaced', 'passing', 'z'].map((name) => prefix + name)
    await admin.createTopics([grown, replaced].map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    const events = admin.watchTopics({ prefix }, { intervalMs: 1 })[Symbol.asyncIterator]()
    t.after(() => events.return())
    async function take(count) {
      const taken = []
      for (const _ of range(count)) taken.push((await events.next()).value)
      return taken
    }
    await take(2)
    await admin.createTopic(passing, 1, 1)
    for (const total of [2, 3]) await admin.increasePartitions(grown, total)
    await admin.deleteTopics([passing, replaced])
    const namesake = await admin.createTopic(replaced, 1, 1)
    await admin.createTopic(last, 1, 1)
    const net = await take(4)
    assert.deepEqual(net.map(gistOf), [
      `partitions-added ${grown}`,
      `deleted ${replaced}`,
      `created ${replaced}`,
      `created ${last}`,
    ])
    assert.deepEqual([net[0].topic.partitions.length, net[2].topic.id], [3, namesake.id])
  })

  test('a move is no change of health', { needs: 'moves' }, async (t) => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
    await witness.write(name, (await witness.partitions(name))[0], ['x'.repeat(500_000)])
    const watch = record(t, new Admin(address), [name], { intervalMs: 1 })
    await watch.next(`existing ${name}`)
    await admin.reassign([{ topic: name, partition: 0, replicas: [2, 3] }])
    await admin.increasePartitions(name, 2)
    await watch.next(`partitions-added ${name}`)
  })

  test('an idle watch reads no topic again', { needs: 'sockets' }, async (t) => {
    const prefix = `${unique('idle')}.`
    const names = range(10).map((index) => prefix + index)
    await admin.createTopics(names.map((name) => ({ name, partitions: 2, replicationFactor: 1 })))
    const relay = await relayFor(t, cluster, route)
    const intervalMs = 50
    const watch = record(t, new Admin(relay.address), { prefix }, { intervalMs })
    await watch.next(...names.map((name) => `existing ${name}`))
    const looks = () => relay.requests.filter(({ type, frame }) => type === METADATA || frame.includes('/brokers/ids'))
    relay.requests = []
    await eventually(() => assert.ok(looks().length > 25))
    relay.requests = []
    const began = performance.now()
    await eventually(() => assert.ok(looks().length > 10))
    assert.equal(relay.requests.filter(({ frame }) => frame.includes(prefix)).length, 0)
    if (route === 'broker') assert.ok(relay.requests.length <= (performance.now() - began) / intervalMs + 2)
  })

  if (route === 'broker') {
    test('a broker that lags gives a warning, and no event until it has caught up', { needs: 'sockets' }, async (t) => {
      const [name, relay, seen] = [unique(), await relayFor(t, cluster, route), warnings(t)]
      const lag = lagging(relay)
      const watch = record(t, new Admin(relay.address), [name])
      await eventually(() => assert.equal(lag.servers(), cluster.ids.length))
      const beforeCreation = lag.snapshot()
      await admin.createTopic(name, 1, 1)
      await watch.next(`created ${name}`)

      // No real broker goes back, but to a watch that turns to one which is behind it looks just so.
      lag.replay(beforeCreation, cluster.ids.slice(1))
      await eventually(() => assert.match(seen[0].message, /holding a change back. Brokers \[1\] and \[2, 3/))
      lag.replay(beforeCreation, [2])
      await admin.increasePartitions(name, 2)
      await sleep(500)
      await watch.next()
      lag.replay(beforeCreation, [])
      await watch.next(`partitions-added ${name}`)
      assert.deepEqual(new Set(seen.map(({ code }) => code)), new Set(['BROKERS_UNREACHABLE']))
      assert.notEqual(await stage.stored(name), null)
    })
  }
}

/** Has brokers give their earlier answers again to the requests for named topics. */
function lagging(relay) {
  const replies = new Map()
  let [old, behind] = [new Map(), []]
  relay.onReply = (reply, _, { type, frame, server }) => {
    if (type !== METADATA || !frame.includes('t-')) return
    replies.set(server, reply)
    // The length comes first, and then the id of the request.
    const earlier = behind.includes(server) && old.get(server)
    if (earlier) return Buffer.concat([earlier.subarray(0, 4), reply.subarray(4, 8), earlier.subarray(8)])
  }
  return {
    servers: () => replies.size,
    snapshot: () => new Map(replies),
    replay(snapshot, servers) {
      ;[old, behind] = [snapshot, servers]
    },
  }
}
