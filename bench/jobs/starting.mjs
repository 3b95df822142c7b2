// What a service or a script pays each time that it starts.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { addressFlags, cli } from '../../__test__/support/helpers.mjs'
import { ensured, fresh, ms, specOf } from '../arena.mjs'
import { coldStart, interleaved, summarise, timed, untilUsable } from '../harness.mjs'

const coldCreator = (arena) => (client) => async () => {
  const [name] = fresh(1)
  const sample = await coldStart(client, arena.addressOf(client), 'create', [[name], 2, 2])
  await untilUsable(arena.witness, [name], 2)
  await sleep(30)
  return sample
}

/** First, while the brokers' code has yet to be compiled. */
export async function* newCluster(arena) {
  const samples = await interleaved({ rounds: 9, warmUps: 0 }, { ...arena.each(coldCreator(arena)), floor: coldStart })
  yield {
    job: 'On brokers that have just started: a new process creates a topic',
    unit: 'ms',
    results: summarise(samples, ms),
  }
}

export async function* coldCreate(arena) {
  const samples = await interleaved({ rounds: 21 }, { ...arena.each(coldCreator(arena)), floor: coldStart })
  yield { job: 'A new process creates one topic and exits', unit: 'ms', charted: true, results: summarise(samples, ms) }
  const { floor, ...clients } = samples
  const empty = summarise({ floor }, ({ kilobytes }) => kilobytes).floor.median
  yield {
    job: 'Its peak memory above an empty node',
    unit: 'MB',
    charted: true,
    results: summarise(clients, ({ kilobytes }) => (kilobytes - empty) / 1024),
  }

  const tools = {
    ours: () => timed(() => cli([...addressFlags(arena.addressOf('ours')), '--list'])),
    'kafka-topics.sh': () => timed(() => arena.cluster.topics(['--list'])),
  }
  const lists = await interleaved({ rounds: 7 }, { ...tools, floor: coldStart })
  assert.equal(lists.ours[0].stdout, lists['kafka-topics.sh'][0].stdout)
  yield { job: '--list', unit: 'ms', charted: true, results: summarise(lists, ms) }
}

export async function* ensuring(arena) {
  const spec = specOf(...(await arena.populate(1)))
  const warm = await interleaved(
    { rounds: 41, warmUps: 40 },
    arena.each((client) => () => ensured(arena.workers[client], spec)),
  )
  yield { job: 'ensureTopic with nothing to change', unit: 'ms', results: summarise(warm, ms) }
  const cold = await interleaved(
    { rounds: 15 },
    { ...arena.each((client) => () => coldEnsure(client, arena.addressOf(client), spec)), floor: coldStart },
  )
  yield { job: 'A new process ensures it and exits', unit: 'ms', charted: true, results: summarise(cold, ms) }
}

export async function coldEnsure(client, address, spec) {
  const sample = await coldStart(client, address, 'ensure', [spec])
  assert.equal(sample.result, 'unchanged')
  return sample
}
