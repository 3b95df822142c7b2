// Brokers that are frozen or slow towards one client, and connections that something on the way has forgotten.
// Calls get the limits that a health check has. Otherwise the tests count requests, and do not look at the clock.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { runTool } from '../../tools/cluster/secure.mjs'
import { eventually, exec, range, refused, script, settle, unique, warnings } from '../support/helpers.mjs'
import {
  blackHole,
  CREATE_TOPICS,
  interpose,
  LIST_PARTITION_REASSIGNMENTS,
  METADATA,
  relayFor,
} from '../support/proxy.mjs'

const HEALTH_CHECK = { timeoutMs: 800 }

/** Clients that have each made a call, and so have chosen a broker. */
async function warmClients(t, relay, count, options) {
  const clients = range(count).map(() => new Admin({ ...relay.address, ...options }))
  t.after(() => Promise.all(clients.map((client) => client.close())))
  for (const client of clients) await client.topicExists('warm-up')
  return clients
}

/** The messages of the calls that did not find the topic. */
async function failedChecks(clients, name, rounds) {
  const failures = []
  const check = async (client) => {
    for (const _ of range(rounds)) {
      const { value, error } = await settle(client.topicExists(name, HEALTH_CHECK))
      if (value !== true) failures.push(error?.message ?? 'It was not found.')
    }
  }
  await Promise.all(clients.map(check))
  return failures
}

export function sickBroker({ cluster, admin, stage, test }) {
  const sicknesses = { frozen: blackHole, slow: () => sleep(1500) }
  for (const [sickness, hold] of Object.entries(sicknesses)) {
    test(`no health check of 24 warm clients fails while a broker is ${sickness}`, async (t) => {
      const { name } = await admin.createTopic(unique(), 1, 3)
      const relay = await relayFor(t, cluster, 'broker')
      const clients = await warmClients(t, relay, 24)
      const sick = relay.requests.at(-1).server
      relay.requests = []
      relay.onRequest = ({ server }) => server === sick && hold(t)
      assert.deepEqual(await failedChecks(clients, name, 10), [])

      const askedOfSick = relay.requests.filter(({ server, type }) => server === sick && type === METADATA)
      assert.ok(askedOfSick.length > 0 && askedOfSick.length <= 2 * clients.length, `${askedOfSick.length} reads`)
    })
  }

  test('a broker is remembered as slow although every call to it gave up', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    const [sick, held] = [relay.requests.at(-1).server, blackHole(t)]
    relay.onRequest = ({ server }) => server === sick && held
    await eventually(() => client.topicExists('missing', { timeoutMs: 100 }), 3000)
  })

  test('a healthy cluster gets each read once, at one broker', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    relay.requests = []
    for (const _ of range(20)) await client.topicExists('missing')
    assert.equal(relay.requests.length, 20)
    assert.equal(new Set(relay.requests.map(({ connection }) => connection)).size, 1)
  })

  test('a network that is slow to every broker is soon not taken for a sick one', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    relay.delayMs = 300
    const [client] = await warmClients(t, relay, 1)
    await client.topicExists('missing')
    relay.requests = []
    for (const _ of range(5)) await client.topicExists('missing')
    assert.equal(relay.requests.length, 5)
  })

  test('a question that is slow at every broker is soon asked only once', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    relay.onRequest = ({ type }) => type === LIST_PARTITION_REASSIGNMENTS && sleep(500)
    for (const _ of range(2)) await client.listReassignments()
    await sleep(600)
    relay.requests = []
    await client.listReassignments()
    assert.equal(relay.requests.filter(({ type }) => type === LIST_PARTITION_REASSIGNMENTS).length, 1)
  })

  test('a write that is slow is not sent a second time', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    relay.onRequest = ({ isWrite }) => isWrite && sleep(2000)
    const { name } = await client.createTopic(unique(), 1, 1)
    assert.equal(relay.requests.filter(({ isWrite }) => isWrite).length, 1)
    assert.equal((await stage.layout(name)).length, 1)
  })

  test('ensureTopic does without a silent broker, whatever its timeout', async (t) => {
    const seen = warnings(t)
    const controller = cluster.kraft ? undefined : await stage.controller()
    const silent = cluster.ids.find((id) => id !== controller)
    const others = cluster.ids.filter((id) => id !== silent)
    const [relay, held] = [await relayFor(t, cluster, 'broker'), blackHole(t)]
    relay.onRequest = ({ server }) => server === silent && held

    const ensure = async (timeoutMs) => {
      const client = new Admin(relay.address)
      t.after(() => client.close())
      const spec = { name: unique(), assignment: [others] }
      assert.equal((await client.ensureTopic(spec, { timeoutMs })).action, 'created')
      assert.equal((await client.ensureTopic(spec, { timeoutMs })).action, 'unchanged')
      assert.deepEqual(await stage.layout(spec.name), [others])
    }
    await Promise.all([undefined, 10_000, 40_000, 60_000].map(ensure))
    const unreachable = seen.filter(({ code }) => code === 'BROKERS_UNREACHABLE')
    assert.match(unreachable[0].message, new RegExp(`Broker ${silent} has not confirmed`))
  })

  test('a leader that is slow enough to pass for silent is waited for', async (t) => {
    const controller = cluster.kraft ? undefined : await stage.controller()
    const slow = cluster.ids.find((id) => id !== controller)
    const { name } = await admin.createTopic({ name: unique(), assignment: [[slow]] })
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    relay.onRequest = ({ server, type }) => server === slow && type === METADATA && sleep(4500)
    assert.equal((await client.ensureTopic({ name }, { timeoutMs: 20_000 })).action, 'unchanged')
  })

  test('a timeout names the leader that is silent', async (t) => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[2]] })
    const [relay, held] = [await relayFor(t, cluster, 'broker'), blackHole(t)]
    const [client] = await warmClients(t, relay, 1)
    relay.onRequest = ({ server }) => server === 2 && held
    const error = await refused(client.describeTopic(name, { offsets: true, timeoutMs: 1500 }), 'TIMEOUT')
    const named = cluster.ids.filter((id) => error.message.includes(cluster.addresses('RELAYED-relay', [id])))
    assert.deepEqual(named, [2], error.message)
  })
}

export function droppedConnections({ cluster, admin, stage, test }) {
  /** A client with several connections to each broker, which are then all forgotten without a word. */
  async function withDroppedPool(t) {
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    relay.delayMs = 20
    const { name } = await client.createTopic(unique(), 3, 3)
    await Promise.all(range(4).map(() => client.describeTopic(name, { offsets: true, sizes: true })))
    relay.delayMs = 0
    await sleep(1100)
    const [forgotten, held] = [relay.connections, blackHole(t)]
    assert.ok(forgotten > cluster.ids.length)
    relay.requests = []
    relay.onRequest = ({ connection }) => connection <= forgotten && held
    return { client, relay, name, isLost: ({ connection }) => connection <= forgotten }
  }

  test('no health check fails, and only the first is held up', async (t) => {
    const { client, relay, name, isLost } = await withDroppedPool(t)
    assert.deepEqual(await failedChecks([client], name, 1), [])
    relay.requests = []
    await client.describeTopic(name, { offsets: true, ...HEALTH_CHECK })
    assert.deepEqual(await failedChecks([client], name, 10), [])
    assert.deepEqual(relay.requests.filter(isLost), [])
  })

  const writes = {
    create: (client) => client.createTopic(unique(), 1, 1, { timeoutMs: 4000 }),
    patch: (client, name) => client.alterTopicConfig(name, { 'retention.ms': 1000 }, { timeoutMs: 4000 }),
  }
  for (const [kind, write] of Object.entries(writes)) {
    test(`a ${kind} is sent once, on a connection that answers`, async (t) => {
      const { client, relay, name, isLost } = await withDroppedPool(t)
      const topic = await write(client, name)
      assert.deepEqual(relay.requests.filter(({ isWrite }) => isWrite).map(isLost), [false])
      assert.deepEqual((await stage.stored(topic.name)).config, topic.config)
    })
  }

  test('a process that was suspended meanwhile reads and writes again', async (t) => {
    const relay = await relayFor(t, cluster, 'broker')
    const job = async ({ Admin }, address, name) => {
      const client = new Admin(address)
      await client.describeTopics()
      process.kill(process.pid, 'SIGSTOP')
      const wasThere = await client.topicExists(name, { timeoutMs: 800 })
      return [wasThere, (await client.createTopic(name, 1, 1, { timeoutMs: 4000 })).created]
    }
    const name = unique()
    const running = script(job, [relay.address, name])
    await eventually(async () => assert.match((await exec('ps', ['-o', 'stat=', '-p', running.child.pid])).stdout, /T/))
    const [forgotten, held] = [relay.connections, blackHole(t)]
    relay.onRequest = ({ connection }) => connection <= forgotten && held
    running.child.kill('SIGCONT')
    assert.deepEqual(JSON.parse((await running).stdout), [false, true])
    assert.equal((await stage.layout(name)).length, 1)
  })

  test('a write tests a connection of its own that has been idle', async (t) => {
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1], [2], [3]] })
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1)
    await client.purgeTopic(name)
    await client.createTopic(unique(), 1, 1)
    const { connection: forgotten } = relay.requests.findLast(({ type }) => type === CREATE_TOPICS)
    await sleep(1100)
    const held = blackHole(t)
    relay.requests = []
    relay.onRequest = ({ connection }) => connection === forgotten && held
    await client.createTopic(unique(), 1, 1, { timeoutMs: 4000 })
    assert.ok(relay.requests.every(({ isWrite, connection }) => !isWrite || connection !== forgotten))
  })
}

export function causesOfTimeouts({ cluster, admin, test }) {
  test('a RegExp that is slow is named, and not the cluster', async () => {
    await admin.createTopic(unique(), 1, 1)
    const slow = /./
    slow.exec = () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, isFirst ? 1000 : 0)
      isFirst = false
      return null
    }
    let isFirst = true
    await refused(admin.listTopics({ include: [slow] }, { timeoutMs: 500 }), 'TIMEOUT', /RegExp/)
  })

  test('a quota is named by the timeout that it causes, and is not dodged at another broker', async (t) => {
    const entity = ['--entity-type', 'clients', '--entity-name', 'over-quota']
    await runTool(cluster, 'ConfigCommand', ['--alter', ...entity, '--add-config', 'controller_mutation_rate=1'])
    const relay = await relayFor(t, cluster, 'broker')
    const [client] = await warmClients(t, relay, 1, { clientId: 'over-quota' })
    await client.createTopic(unique(), 30, 1, { wait: false })
    const { server } = relay.requests.findLast(({ type }) => type === CREATE_TOPICS)
    await refused(client.createTopic(unique(), 1, 1, { timeoutMs: 2000 }), 'TIMEOUT', /quota/)
    assert.ok(relay.requests.every((request) => request.type !== CREATE_TOPICS || request.server === server))
  })

  test('a quota is named by a client that meets it in its first handshake', async (t) => {
    const entity = ['--entity-type', 'clients', '--entity-name', 'always-over-quota']
    await runTool(cluster, 'ConfigCommand', ['--alter', ...entity, '--add-config', 'request_percentage=0.00001'])
    const relay = await relayFor(t, cluster, 'broker')
    const firstCall = () => {
      const client = new Admin({ ...relay.address, clientId: 'always-over-quota' })
      t.after(() => client.close())
      return client.topicExists('missing', { timeoutMs: 500 })
    }
    await eventually(() => refused(firstCall(), 'TIMEOUT'))
    await refused(firstCall(), 'TIMEOUT', /quota/)
  })
}

export function silentSession({ cluster, admin, stage, test }) {
  test('no health check fails when the session’s connection is forgotten', async (t) => {
    const { name } = await admin.createTopic(unique(), 1, 1)
    const relay = await relayFor(t, cluster, 'zookeeper')
    const clients = await warmClients(t, relay, 4)
    const [forgotten, held] = [relay.connections, blackHole(t)]
    relay.onRequest = ({ connection }) => connection <= forgotten && held
    assert.deepEqual(await failedChecks(clients, name, 10), [])
    const created = await clients[0].createTopic(unique(), 1, 1, { timeoutMs: 4000 })
    assert.equal((await stage.layout(created.name)).length, 1)
  })

  test('no health check fails while a server of the ensemble is frozen', async (t) => {
    const { name } = await admin.createTopic(unique(), 1, 1)
    const relay = await relayFor(t, cluster, 'zookeeper')
    const clients = await warmClients(t, relay, 4)
    const [sick, held] = [relay.requests.at(-1).server, blackHole(t)]
    relay.onRequest = ({ server }) => server === sick && held
    assert.deepEqual(await failedChecks(clients, name, 10), [])
  })

  test('a session whose write is slow is kept', async (t) => {
    const relay = await relayFor(t, cluster, 'zookeeper')
    const [client] = await warmClients(t, relay, 1)
    const { name } = await admin.createTopic(unique(), 1, 1)
    const before = relay.connections
    let check
    interpose(relay, async () => {
      check = client.topicExists(name)
      await sleep(1000)
    })
    await client.alterTopicConfig(name, { 'retention.ms': 1000 })
    assert.equal(await check, true)
    assert.equal(relay.connections, before)
  })
}
