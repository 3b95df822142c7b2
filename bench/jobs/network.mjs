// Behind a relay, which adds a delay and counts requests and round trips.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Relay } from '../../__test__/support/proxy.mjs'
import { Admin } from '../../dist/index.js'
import { described, ensured, fresh, ms, specOf } from '../arena.mjs'
import { interleaved, startWorker, summarise } from '../harness.mjs'
import { coldEnsure } from './starting.mjs'

const DELAY_MS = 20
/** Long enough for us to test a connection before a write. */
const IDLE_MS = 1200

export async function* latency(arena) {
  const names = await arena.populate(100)
  const [one, spec] = [names.slice(0, 1), specOf(names[0])]
  const relays = { broker: await Relay.start(arena.cluster, 'broker') }
  relays[arena.route] ??= await Relay.start(arena.cluster, arena.route)
  const relayOf = (client) => relays[client === 'ours' ? arena.route : 'broker']
  const workers = arena.each((client) => startWorker(client, relayOf(client).address))
  const create = (count) => (client) => workers[client].run('create', [fresh(count), 1, 1])
  const jobs = [
    { name: 'create 1', run: create(1), against: 'kafkajs', charted: true },
    { name: 'create 1 after a second of rest', run: create(1), against: 'kafkajs', restMs: IDLE_MS, rounds: 3 },
    { name: 'create 20', run: create(20), against: 'kafkajs' },
    { name: 'describe 1', run: (client) => described(workers[client], one) },
    { name: 'describe 100', run: (client) => described(workers[client], names) },
    { name: 'ensureTopic with nothing to change', run: (client) => ensured(workers[client], spec), charted: true },
    { name: 'a new process ensures it', run: (client) => coldEnsure(client, relayOf(client).address, spec), rounds: 5 },
  ]
  for (const { name, run, restMs = 50, rounds = 9, ...row } of jobs) {
    const measure = (client) => async () => {
      // The others' turns must not decide how long a client has rested.
      await described(workers[client], one)
      await sleep(restMs)
      const relay = Object.assign(relayOf(client), { delayMs: DELAY_MS, roundTrips: 0 })
      return { ...(await run(client)), roundTrips: relay.roundTrips }
    }
    const samples = await interleaved({ rounds }, arena.each(measure))
    const job = `With ${DELAY_MS} ms added: ${name}`
    yield { ...row, job, unit: 'ms', isSlowLink: true, results: summarise(samples, ms) }
    yield { job: 'Its round trips', results: summarise(samples, ({ roundTrips }) => roundTrips) }
  }
  for (const worker of Object.values(workers)) worker.stop()
  await Promise.all(Object.values(relays).map((relay) => relay.close()))
}

export async function* requests(arena) {
  if (!arena.cluster.kraft) return
  const names = await arena.populate(1000)
  const relay = await Relay.start(arena.cluster, 'broker')
  const admin = new Admin({ ...relay.address, timeoutMs: 120_000 })
  async function counted(work) {
    relay.requests = []
    const results = await work()
    assert.equal(
      results.filter(({ action, status }) => action === 'updated' || status === 'applied').length,
      names.length,
    )
    return relay.requests.length
  }
  async function applied(specs) {
    const plan = await arena.admin.plan(specs)
    return counted(() => admin.apply(plan, { allow: ['key-remap'] }))
  }

  let changes = 0
  function changed() {
    changes += 1
    return names.map((name) => specOf(name, changes))
  }
  const configs = await interleaved(
    { rounds: 7 },
    {
      ours: () => counted(() => admin.ensureTopics(changed(), { update: true })),
      'our apply': () => applied(changed()),
    },
  )
  yield { job: 'ensureTopics changes 1,000 configs', unit: 'requests', results: summarise(configs, Number) }

  let partitions = 1
  function grown() {
    partitions += 1
    return names.map((name) => ({ name, partitions }))
  }
  const growths = await interleaved({ rounds: 3, warmUps: 0 }, { ours: () => applied(grown()) })
  yield { job: 'One apply grows 1,000 topics, requests', results: summarise(growths, Number) }
  await Promise.all([admin.close(), relay.close()])
}
