// The jobs, on one cluster. Each yields rows of { job, unit, target?, against?, results }.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { cli, range, unique } from '../__test__/support/helpers.mjs'
import { Relay } from '../__test__/support/proxy.mjs'
import { Witness } from '../__test__/support/witness.mjs'
import { Admin } from '../dist/index.js'
import { coldStart, interleaved, startWorker, summarise, timed, untilUsable } from './harness.mjs'

const CLIENTS = ['ours', 'kafkajs', 'platformatic']
const fresh = (count) => range(count).map(() => unique('bench'))
const ms = (sample) => sample.ms

export class Arena {
  constructor(cluster) {
    this.cluster = cluster
    this.witness = new Witness(cluster)
    this.admin = new Admin({ brokers: cluster.brokers, timeoutMs: 300_000 })
    this.route = cluster.kraft ? 'broker' : 'zookeeper'
    this.workers = this.each((client) => startWorker(client, this.addressOf(client)))
  }

  addressOf(client) {
    return client === 'ours' && !this.cluster.kraft
      ? { zookeeper: this.cluster.zookeeper }
      : { brokers: this.cluster.brokers }
  }

  each(make) {
    return Object.fromEntries(CLIENTS.map((client) => [client, make(client)]))
  }

  async sweep() {
    await this.admin.deleteTopics(await this.admin.listTopics())
    // Brokers go on removing logs after the topics are gone. A create waits in line behind that work.
    await this.admin.deleteTopic((await this.admin.createTopic(unique('settle'), 3, 3)).name)
    await sleep(300)
  }

  async close() {
    for (const worker of Object.values(this.workers)) worker.stop()
    await Promise.all([this.witness.close(), this.admin.close()])
  }

  /** Times a create by one worker until the topics are usable. */
  async created(client, job, names, partitions) {
    const sample = await this.workers[client].run(job, [names, partitions, 2])
    return { ...sample, ms: sample.ms + (await untilUsable(this.witness, names, partitions)) }
  }
}

export async function* warmCreate(arena) {
  const create = (client, job) => async () => {
    const [name] = fresh(1)
    const sample = await arena.created(client, job, [name], 6)
    await arena.admin.deleteTopic(name)
    await sleep(30)
    return sample
  }
  const samples = await interleaved(
    { rounds: 41, warmUps: 25 },
    { ...arena.each((client) => create(client, 'create')), floor: create('ours', 'createUnwaited') },
  )
  yield {
    job: 'A warm create, 6 partitions by 2, until usable',
    unit: 'ms',
    target: 0.65,
    against: 'kafkajs',
    results: summarise(samples, ms),
  }

  const write = (client) => async () => {
    const [name] = fresh(1)
    const { result } = await arena.workers[client].run('create', [[name], 6, 2])
    const refused = await arena.witness.firstWrites(name, 6).then(
      () => 0,
      () => 1,
    )
    await untilUsable(arena.witness, [name], 6)
    await arena.admin.deleteTopic(name)
    return { refused, askedAgain: Number(result === 'asked again') }
  }
  const writes = await interleaved({ rounds: 50, warmUps: 0 }, arena.each(write))
  const total = (field) =>
    arena.each((client) => ({ median: writes[client].reduce((sum, sample) => sum + sample[field], 0) }))
  yield { job: 'Creates, of 50, whose first write was refused', results: total('refused') }
  yield { job: 'Creates, of 50, whose own wait threw', results: total('askedAgain') }
}

export async function* coldCreate(arena) {
  const create = (client) => async () => {
    const [name] = fresh(1)
    const sample = await coldStart(client, JSON.stringify(arena.addressOf(client)), name)
    await untilUsable(arena.witness, [name], 2)
    await sleep(30)
    return sample
  }
  const samples = await interleaved({ rounds: 21 }, { ...arena.each(create), floor: () => coldStart() })
  yield { job: 'A new process creates one topic and exits', unit: 'ms', target: 0.6, results: summarise(samples, ms) }
  const { floor, ...clients } = samples
  const empty = summarise({ floor }, ({ stdout }) => Number(stdout)).floor.median
  yield {
    job: 'Its peak memory above an empty node',
    unit: 'MB',
    target: 0.6,
    results: summarise(clients, ({ stdout }) => (stdout - empty) / 1024),
  }

  const { zookeeper, brokers } = arena.addressOf('ours')
  const tools = {
    ours: () =>
      timed(() => cli([...(zookeeper ? ['--zookeeper', zookeeper] : ['--bootstrap-server', brokers]), '--list'])),
    'kafka-topics.sh': () => timed(() => arena.cluster.topics(['--list'])),
  }
  const lists = await interleaved({ rounds: 7 }, { ...tools, floor: () => coldStart() })
  assert.equal(lists.ours[0].stdout, lists['kafka-topics.sh'][0].stdout)
  yield { job: '--list', unit: 'ms', target: 0.15, results: summarise(lists, ms) }
}

export async function* batches(arena) {
  const create = (client, job, count) => () => arena.sweep().then(() => arena.created(client, job, fresh(count), 1))
  const merged = await interleaved(
    { rounds: 7 },
    { ours: create('ours', 'createEach', 170), 'our batch': create('ours', 'create', 170) },
  )
  yield { job: '170 concurrent createTopic calls', unit: 'ms', target: 1.5, results: summarise(merged, ms) }
  const samples = await interleaved(
    { rounds: 5 },
    { ...arena.each((client) => create(client, 'create', 500)), floor: create('ours', 'createUnwaited', 500) },
  )
  yield { job: '500 topics in a batch, until all are usable', unit: 'ms', target: 1, results: summarise(samples, ms) }
}

async function populate(arena, count) {
  const names = fresh(count)
  await arena.admin.createTopics(
    names.map((name) => ({ name, partitions: 1, replicationFactor: 1, config: { 'flush.ms': '1h' } })),
  )
  return names
}

async function described(worker, names) {
  const sample = await worker.run('describe', [names], true)
  assert.deepEqual(sample.result, [names.length, names.length])
  return sample
}

export async function* latency(arena) {
  const names = await populate(arena, 100)
  const relays = { broker: await Relay.start(arena.cluster, 'broker') }
  relays[arena.route] ??= await Relay.start(arena.cluster, arena.route)
  const relayOf = (client) => relays[client === 'ours' ? arena.route : 'broker']
  const workers = arena.each((client) => startWorker(client, relayOf(client).address))
  const jobs = {
    'create 1': (client) => workers[client].run('create', [fresh(1), 1, 1]),
    'create 20': (client) => workers[client].run('create', [fresh(20), 1, 1]),
    'describe 1': (client) => described(workers[client], names.slice(0, 1)),
    'describe 100': (client) => described(workers[client], names),
  }
  for (const [name, job] of Object.entries(jobs)) {
    const measure = (client) => async () => {
      await sleep(100)
      const relay = Object.assign(relayOf(client), { delayMs: 20, roundTrips: 0 })
      return { ...(await job(client)), roundTrips: relay.roundTrips }
    }
    const samples = await interleaved({ rounds: 5, warmUps: 2 }, arena.each(measure))
    yield { job: `With 20 ms added: ${name}`, unit: 'ms', results: summarise(samples, ms) }
    yield { job: 'Its round trips', results: summarise(samples, ({ roundTrips }) => roundTrips) }
  }
  for (const worker of Object.values(workers)) worker.stop()
  await Promise.all(Object.values(relays).map((relay) => relay.close()))
}

/** Last, since it leaves the cluster large. */
export async function* describing(arena) {
  const names = []
  const bystander = startWorker('ours', arena.addressOf('ours'))
  for (const count of [100, 1000, 10_000]) {
    names.push(...(await populate(arena, count - names.length)))
    const rounds = count > 1000 ? { rounds: 3 } : { rounds: 21, warmUps: 20 }
    const samples = await interleaved(
      rounds,
      arena.each((client) => () => described(arena.workers[client], names)),
    )
    const [isHeadline, job] = [count === 1000, `Describe ${count.toLocaleString('en')} topics with their configs`]
    yield { job, unit: 'ms', target: isHeadline ? 0.5 : undefined, results: summarise(samples, ms) }
    // The brokers keep the cores busy, so even a process with nothing to do is kept waiting.
    const idle = () =>
      Promise.all([bystander.run('idle', [samples.ours[0].ms], true), described(arena.workers.ours, names)])
    const floor = await interleaved({ rounds: rounds.rounds }, { floor: async () => (await idle())[0] })
    yield {
      job: 'The longest event-loop stall meanwhile',
      unit: 'ms',
      target: isHeadline ? 0.25 : undefined,
      results: summarise({ ...samples, ...floor }, ({ stall }) => stall),
    }
    const once = arena.each((client) => async () => {
      const worker = startWorker(client, arena.addressOf(client))
      const [before, after] = [await described(worker, names.slice(0, 1)), await described(worker, names)]
      worker.stop()
      return after.megabytes - before.megabytes
    })
    yield {
      job: 'The memory that it adds to a new process',
      unit: 'MB',
      results: summarise(await interleaved({ rounds: 1, warmUps: 0 }, once), Number),
    }
  }
  bystander.stop()
}
