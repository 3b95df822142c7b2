// What calls cost on a slow link, in counts and never in time.
import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { range, refused, unique, warnings } from '../support/helpers.mjs'
import { connectedTo, interpose, LIST_OFFSETS, METADATA, relayFor } from '../support/proxy.mjs'

/** So long that the cluster has mostly done its work by the time we ask. */
const DELAY_MS = 120
/** A busy cluster adds polls, and nothing takes a round trip away. So the least of several tries counts. */
const TRIES = 6

const specOf = (name, flush = 1000) => ({ name, partitions: 2, replicationFactor: 2, config: { 'flush.ms': flush } })
const freshSpecs = (count) => range(count).map(() => specOf(unique()))

export function roundTrips({ stage, cluster, admin, witness, route, test }) {
  async function assertAtMost(t, limits, call) {
    const relay = await relayFor(t, cluster, route)
    const relayed = new Admin(relay.address)
    t.after(() => relayed.close())
    await call(relayed)
    const counts = []
    while (counts.length < TRIES && !(counts.at(-1) <= limits[route])) {
      await relayed.describeCluster()
      Object.assign(relay, { delayMs: DELAY_MS, roundTrips: 0 })
      await call(relayed)
      counts.push(relay.roundTrips)
    }
    assert.ok(counts.at(-1) <= limits[route], `It took ${counts.join(', ')} round trips.`)
  }

  // In ZooKeeper mode the config is read back, since the loser of a race can overwrite it.
  test('a create takes 2 round trips on KRaft, 3 through other brokers and 8 through ZooKeeper', (t) =>
    assertAtMost(t, { broker: cluster.kraft ? 2 : 3, zookeeper: 8 }, async (relayed) => {
      const { name } = await relayed.createTopic(specOf(unique()))
      await witness.firstWrites(name, 2)
    }))

  test('a create of 20 topics takes 3 round trips, or 9 through ZooKeeper', async (t) => {
    await assertAtMost(t, { broker: 3, zookeeper: 9 }, async (relayed) => {
      const topics = await relayed.createTopics(freshSpecs(20).map((spec) => ({ ...spec, replicationFactor: 1 })))
      await witness.firstWrites(topics.at(-1).name, 2)
    })
    await stage.sweep()
  })

  test('a describe takes 1 round trip through brokers and 2 through ZooKeeper', async (t) => {
    const { name } = await admin.createTopic(specOf(unique()))
    await assertAtMost(t, { broker: 1, zookeeper: 2 }, async (relayed) => {
      const { config, partitions } = await relayed.describeTopic(name)
      assert.deepEqual({ replicas: partitions.map(({ replicas }) => replicas), config }, await stage.stored(name))
    })
  })

  test('ensuring 20 topics with nothing to change takes 2 round trips, or 3 through ZooKeeper', async (t) => {
    const specs = freshSpecs(20)
    await admin.createTopics(specs)
    await assertAtMost(t, { broker: 2, zookeeper: 3 }, async (relayed) => {
      const ensured = await relayed.ensureTopics(specs, { update: true })
      assert.deepEqual(new Set(ensured.map(({ action }) => action)), new Set(['unchanged']))
    })
  })

  if (route !== 'broker') return

  test('offsets that are asked ahead follow the metadata on one connection', async (t) => {
    const relay = await relayFor(t, cluster, route)
    await new Admin(relay.address).createTopic(specOf(unique()))
    for (const id of cluster.ids) {
      const first = relay.requests.findIndex(({ type, server }) => type === LIST_OFFSETS && server === id)
      const before = relay.requests.slice(0, first).findLast(({ server }) => server === id)
      assert.deepEqual([before.type, before.connection], [METADATA, relay.requests[first].connection])
    }
  })
}

/** Topics that are updated in one call share its requests, and not their failures. */
export function sharedUpdates({ stage, cluster, admin, route, test }) {
  const COUNT = 40
  const grown = (spec) => ({ ...spec, partitions: 3 })
  const retuned = ({ name }) => specOf(name, 5)
  const actionsOf = (ensured) => ensured.map(({ action }) => action)

  async function existing(count) {
    const specs = freshSpecs(count)
    await admin.createTopics(specs)
    return specs
  }

  async function assertStored(specs) {
    for (const { name, partitions, config } of specs) {
      const stored = await stage.stored(name)
      assert.deepEqual([stored.replicas.length, stored.config], [partitions, { 'flush.ms': `${config['flush.ms']}` }])
    }
  }

  if (route === 'broker') {
    test('many config changes and growths go out in one request each', async (t) => {
      const [specs, relay] = [await existing(COUNT), await relayFor(t, cluster, route)]
      const relayed = await connectedTo(relay)
      const changesSent = () => relay.requests.splice(0).filter(({ isChange }) => isChange).length

      await relayed.ensureTopics(specs.map(retuned), { update: true })
      assert.equal(changesSent(), 1)
      await relayed.apply(await admin.plan(specs.map(retuned).map(grown)), { allow: ['key-remap'] })
      assert.equal(changesSent(), 1)
      await assertStored(specs.map(retuned).map(grown))
      await stage.sweep()
    })

    test('a config that the cluster refuses keeps no other topic from its update', async (t) => {
      const [[first, bad, last], seen] = [await existing(3), warnings(t)]
      const wanted = [retuned(first), { ...bad, config: { 'no.such.key': 1 } }, retuned(last)]
      assert.deepEqual(actionsOf(await admin.ensureTopics(wanted, { update: true })), [
        'updated',
        'unchanged',
        'updated',
      ])
      assert.deepEqual(new Set(seen.map(({ code, topic }) => `${code} ${topic}`)), new Set([`DRIFT ${bad.name}`]))
      await assertStored([wanted[0], bad, wanted[2]])
    })
  }

  for (const [what, change] of Object.entries({ configs: retuned, growths: grown })) {
    test(`shared ${what} count as updated although their reply is lost`, async (t) => {
      const [wanted, relay] = [(await existing(3)).map(change), await relayFor(t, cluster, route)]
      interpose(relay, async () => {}, { isAwaited: ({ isChange }) => isChange, fate: 'lose-reply' })
      const ensured = await new Admin(relay.address).ensureTopics(wanted, { update: true, allow: ['key-remap'] })
      assert.deepEqual(actionsOf(ensured), ['updated', 'updated', 'updated'])
      await assertStored(wanted)
    })
  }

  test('a new topic that waits for more brokers keeps no other from its update', async () => {
    const wanted = (await existing(2)).map(retuned)
    const tooWide = { name: unique(), partitions: 1, replicationFactor: 9 }
    const ensuring = admin.ensureTopics([tooWide, ...wanted], { update: true, timeoutMs: 3000 })
    const { results } = await refused(ensuring, 'BATCH_FAILED')
    assert.deepEqual(
      results.map(({ value }) => value?.action),
      [undefined, 'updated', 'updated'],
    )
    await assertStored(wanted)
  })

  test('after an abort in a shared write, only the topics in it may have been written', async (t) => {
    const [[first, untouched, last], relay] = [await existing(3), await relayFor(t, cluster, route)]
    const abort = new AbortController()
    interpose(relay, async () => abort.abort(), { isAwaited: ({ isChange }) => isChange, fate: 'lose-reply' })
    const options = { update: true, signal: abort.signal }
    const ensuring = new Admin(relay.address).ensureTopics([retuned(first), untouched, retuned(last)], options)
    const { results } = await refused(ensuring, 'ABORTED')
    assert.deepEqual(
      results.map(({ value, error }) => value?.action ?? error.outcome),
      ['unknown', 'unchanged', 'unknown'],
    )
  })

  test('a topic that is deleted under a shared growth fails alone', async (t) => {
    const [[first, doomed, last], relay] = [(await existing(3)).map(grown), await relayFor(t, cluster, route)]
    const plan = await admin.plan([first, doomed, last])
    interpose(relay, () => admin.deleteTopic(doomed.name), { isAwaited: ({ isChange }) => isChange })
    const { results } = await refused(new Admin(relay.address).apply(plan, { allow: ['key-remap'] }), 'STALE_PLAN')
    const failed = results.filter(({ error }) => error).map(({ name }) => name)
    assert.deepEqual(failed, [doomed.name])
    await assertStored([first, last])
    assert.equal(await stage.stored(doomed.name), null)
  })
}
