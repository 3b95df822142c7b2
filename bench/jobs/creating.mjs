// Creating topics on loopback, with a warm client.
import { setTimeout as sleep } from 'node:timers/promises'
import { fresh, ms } from '../arena.mjs'
import { interleaved, summarise, untilUsable } from '../harness.mjs'

export async function* warmCreate(arena) {
  const create = (client, job) => async () => {
    const [name] = fresh(1)
    const sample = await arena.created(client, job, [name], 6)
    await arena.admin.deleteTopic(name)
    await sleep(30)
    return sample
  }
  const samples = await interleaved(
    { rounds: arena.cluster.kraft ? 101 : 41, warmUps: 25 },
    { ...arena.each((client) => create(client, 'create')), floor: create('ours', 'createUnwaited') },
  )
  const results = summarise(samples, ms)
  yield {
    job: 'A warm create, 6 partitions by 2, until usable',
    unit: 'ms',
    against: 'kafkajs',
    charted: true,
    results,
  }
  yield {
    job: 'The same over the floor',
    unit: 'ms',
    against: 'floor',
    results: { ours: results.ours, floor: results.floor },
  }
  yield untilProven(samples)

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

export async function* batches(arena) {
  const create = (client, job, count) => () => arena.sweep().then(() => arena.created(client, job, fresh(count), 1))
  const merged = await interleaved(
    { rounds: 5 },
    { ours: create('ours', 'createEach', 170), 'our batch': create('ours', 'create', 170) },
  )
  yield { job: '170 concurrent createTopic calls', unit: 'ms', results: summarise(merged, ms) }
  const samples = await interleaved(
    { rounds: arena.cluster.kraft ? 5 : 3 },
    arena.each((client) => create(client, 'create', 500)),
  )
  yield {
    job: '500 topics in a batch, until all are usable',
    unit: 'ms',
    charted: true,
    results: summarise(samples, ms),
  }
  if (!arena.cluster.kraft) return
  // Nearly all the time is the brokers', and varies by more than the two differ.
  const pairs = await interleaved(
    { rounds: 31, warmUps: 0 },
    { ours: create('ours', 'create', 500), floor: create('ours', 'createUnwaited', 500) },
  )
  yield { job: 'The same over the floor', unit: 'ms', against: 'floor', results: summarise(pairs, ms) }
  yield untilProven(pairs)
}

/** Our call includes the check that proves the topics usable, so here the floor includes its own. */
function untilProven({ ours, floor }) {
  const results = {
    ...summarise({ ours }, ({ callMs }) => callMs),
    ...summarise({ floor }, ({ provenMs }) => provenMs),
  }
  return { job: 'The same, until each has its proof', unit: 'ms', against: 'floor', results }
}
