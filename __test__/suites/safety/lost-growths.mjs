import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { eventually, refused, settle, unique, warnings } from '../../support/helpers.mjs'
import { followsChange, interpose, relayFor } from '../../support/proxy.mjs'

/** In ZooKeeper mode a broker can write the smaller of two growths last. */
export function lostGrowths({ stage, cluster, admin, witness, route }) {
  if (route !== 'broker' || cluster.kraft) return

  /** Grows a topic to six partitions, and runs `meanwhile` once they take writes, before the call has checked them. */
  async function growDuring(t, name, meanwhile, options) {
    const relay = await relayFor(t, cluster, route)
    const whenRunning = () => eventually(() => witness.firstWrites(name, 6)).then(() => meanwhile(relay))
    interpose(relay, whenRunning, { isAwaited: followsChange(relay) })
    return new Admin(relay.address).increasePartitions(name, 6, options)
  }

  /** Leaves `count` partitions in the znode, as a growth to that many would. Returns the replicas that it had. */
  function overwrite(name, count) {
    return stage.zk(async (zk) => {
      const znode = await zk.json(`/brokers/topics/${name}`)
      const partitions = Object.fromEntries(Object.entries(znode.partitions).slice(0, count))
      await zk.set(`/brokers/topics/${name}`, { ...znode, partitions })
      return Object.values(znode.partitions)
    })
  }

  test('running partitions that a smaller growth has erased are put back, on their brokers', async (t) => {
    const { name } = await admin.createTopic(unique(), 1, 2)
    let running
    await growDuring(t, name, async () => {
      running = await overwrite(name, 3)
    })
    assert.deepEqual(await stage.layout(name), running)
  })

  test('another client’s partitions that our growth has erased are put back', async (t) => {
    const { name } = await admin.createTopic(unique(), 1, 2)
    let running
    await growDuring(t, name, async () => {
      await admin.increasePartitions(name, 7, { assignment: [[3, 1]] })
      running = await overwrite(name, 6)
    })
    assert.deepEqual([running.length, await stage.layout(name)], [7, running])
  })

  /** Has a growth erased down to three partitions, and holds its repair until `atRepair` has run. */
  async function repairAfter(t, atRepair, { fate, signal } = {}) {
    const { name } = await admin.createTopic(unique(), 1, 2)
    let running
    let isRepairSent = false
    async function erase(relay) {
      running = await overwrite(name, 3)
      const meanwhile = async () => {
        isRepairSent = true
        await atRepair(name, running)
      }
      interpose(relay, meanwhile, { isAwaited: ({ isChange }) => isChange, fate })
    }
    const { error } = await settle(growDuring(t, name, erase, { signal }))
    assert.ok(isRepairSent)
    return { name, running, error }
  }

  const repairThroughZooKeeper = (name, running) =>
    new Admin(stage.address('zookeeper')).increasePartitions(name, 6, { assignment: running.slice(3) })

  test('a repair holds when its reply is lost', async (t) => {
    const { error, name, running } = await repairAfter(t, () => {}, { fate: 'lose-reply' })
    assert.deepEqual([error, await stage.layout(name)], [undefined, running])
  })

  test('a growth succeeds when another client makes its repair first', async (t) => {
    const { error, name, running } = await repairAfter(t, repairThroughZooKeeper)
    assert.deepEqual([error, await stage.layout(name)], [undefined, running])
  })

  test('an aborted repair is not made up for by a rerun, but by a growth through ZooKeeper', async (t) => {
    const abort = new AbortController()
    const options = { fate: 'lose-request', signal: abort.signal }
    const { error, name, running } = await repairAfter(t, () => abort.abort(), options)
    assert.deepEqual([error.code, error.outcome], ['ABORTED', 'unknown'])
    await refused(admin.increasePartitions(name, 6), 'INVALID_PARTITIONS', /already has 6/)
    assert.deepEqual(await stage.layout(name), running.slice(0, 3))
    await repairThroughZooKeeper(name, running)
    assert.deepEqual(await stage.layout(name), running)
    await witness.firstWrites(name, 6)
  })

  test('a growth that a smaller one has replaced before the controller saw it is sent again', async (t) => {
    const [{ name }, relay] = [await admin.createTopic(unique(), 1, 1), await relayFor(t, cluster, route)]
    // The total follows the topic's name in the request.
    relay.onRequest = ({ isChange, frame }) => {
      if (!isChange) return
      frame.writeInt32BE(3, frame.indexOf(name) + name.length)
      relay.onRequest = () => {}
    }
    await new Admin(relay.address).increasePartitions(name, 6)
    assert.equal(relay.requests.filter(({ isChange }) => isChange).length, 2)
    assert.equal((await stage.layout(name)).length, 6)
    await witness.firstWrites(name, 6)
  })

  test('a growth whose partitions run on other brokers than it has named fails', async (t) => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
    const relay = await relayFor(t, cluster, route)
    // As if the controller had seen a rival's write, the request names broker 3 in place of broker 2.
    relay.onRequest = ({ isChange, frame }) => {
      if (isChange) frame.writeInt32BE(3, frame.lastIndexOf(Buffer.from([0, 0, 0, 2])))
    }
    const growing = new Admin(relay.address).increasePartitions(name, 2, { assignment: [[2]] })
    assert.equal((await refused(growing, 'INVALID_PARTITIONS', /other brokers/)).outcome, 'applied')
    assert.deepEqual(await stage.layout(name), [[1], [3]])
  })

  test('a smaller namesake is not taken for a lost growth', async (t) => {
    const [{ name }, seen] = [await admin.createTopic({ name: unique(), assignment: [[1]] }), warnings(t)]
    async function replace() {
      await admin.deleteTopic(name)
      await admin.createTopic({ name, assignment: [[2]] })
    }
    const abort = new AbortController()
    const growing = settle(growDuring(t, name, replace, { signal: abort.signal }))
    await eventually(() => assert.match(seen[0].message, /Could not check that ZooKeeper has kept/))
    abort.abort()
    assert.equal((await growing).error.outcome, 'applied')
    assert.deepEqual(await stage.layout(name), [[2]])
  })
}
