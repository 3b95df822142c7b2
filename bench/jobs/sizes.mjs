// From 100 to 10,000 topics.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { range } from '../../__test__/support/helpers.mjs'
import { described, fresh, ms, specOf } from '../arena.mjs'
import { interleaved, startWorker, summarise } from '../harness.mjs'

const SIZES = [100, 1000, 10_000]

const topics = (count) => `${count.toLocaleString('en')} topics`

/** Last, since it leaves the cluster large. Its rows with a `size` go into a table of their own. */
export async function* sizes(arena) {
  for (const size of SIZES) {
    await arena.sweep()
    // In ZooKeeper mode every broker reads all the recent notices at each change of a config, whoever has made it.
    const names = arena.cluster.kraft ? fresh(size) : await arena.populate(size)
    if (arena.cluster.kraft) yield* declaring(arena, names)
    yield* describing(arena, names)
  }
}

async function* declaring(arena, names) {
  const specs = (flush) => names.map((name) => specOf(name, flush))
  const row = async (job, ...call) => ({ job, size: topics(names.length), cost: await costOf(arena, ...call) })
  yield row('createTopics', 'createTopics', specs(1))
  yield row('ensureTopics with nothing to change', 'ensureTopics', specs(1))
  yield row('ensureTopics changes a config of each', 'ensureTopics', specs(2), { update: true })
  yield row('apply changes a config of each', 'apply', await arena.admin.plan(specs(3)))
}

/** One call, in a process of its own that has connected already. */
async function costOf(arena, method, ...args) {
  const worker = startWorker('ours', arena.addressOf('ours'))
  const before = await worker.run('call', ['describeCluster'])
  const { ms, cpuMs, peakMegabytes } = await worker.run('call', [method, ...args])
  worker.stop()
  return { ms, cpuMs, megabytes: peakMegabytes - before.peakMegabytes }
}

async function* describing(arena, names) {
  const bystander = startWorker('ours', arena.addressOf('ours'))
  const rounds = names.length > 1000 ? { rounds: 3 } : { rounds: 21, warmUps: 20 }
  const samples = await interleaved(
    rounds,
    arena.each((client) => () => described(arena.workers[client], names)),
  )
  const [charted, job] = [names.length === 1000, `Describe ${topics(names.length)} with their configs`]
  yield { job, unit: 'ms', charted, results: summarise(samples, ms) }
  // The brokers keep the cores busy, so even a process with nothing to do is kept waiting.
  const idle = () =>
    Promise.all([bystander.run('idle', [samples.ours[0].ms], true), described(arena.workers.ours, names)])
  const floor = await interleaved({ rounds: rounds.rounds }, { floor: async () => (await idle())[0] })
  yield {
    job: 'The longest event-loop stall meanwhile',
    unit: 'ms',
    charted,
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
  bystander.stop()
}

/** It needs no cluster, and only borrows the folder of one. */
export async function* files(arena) {
  if (!arena.cluster.kraft) return
  const topic = (number) => `  - name: team-${number % 50}.topic-${number}
    partitions: ${1 + (number % 24)}
    replicationFactor: 3
    config:
      retention.ms: 7d
      cleanup.policy: compact
`
  for (const size of [1000, 10_000, 100_000]) {
    const file = join(arena.cluster.folder, 'topics.yaml')
    writeFileSync(file, `version: 1\ntopics:\n${range(size).map(topic).join('')}`)
    yield { job: 'readTopicFiles', size: topics(size), cost: await costOf(arena, 'readTopicFiles', file) }
  }
}
