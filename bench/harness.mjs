// Runs contestants in turn, and checks their work with a client of its own.
import { fork } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { exec, range } from '../__test__/support/helpers.mjs'

export const CLIENTS = ['ours', 'kafkajs', 'platformatic']
/** Broker settings under which a broker that is frozen, or starved of CPU, stays in its cluster. */
export const LONG_SESSIONS = { 'broker.session.timeout.ms': 60_000, 'zookeeper.session.timeout.ms': 60_000 }

const here = (file) => fileURLToPath(new URL(file, import.meta.url))

export function startWorker(client, address) {
  const child = fork(here('worker.cjs'), [client, JSON.stringify(address)], { execArgv: ['--no-warnings'] })
  const run = (job, args, watchLoop = false) =>
    new Promise((resolve, reject) => {
      const died = () => reject(new Error(`${client} failed at ${job}`))
      child.once('exit', died).once('message', (reply) => child.off('exit', died) && resolve(reply))
      child.send({ job, args, watchLoop })
    })
  return { run, stop: () => child.disconnect() }
}

export async function timed(work) {
  const started = performance.now()
  const { status, stdout, stderr } = await work()
  if (status !== 0) throw new Error(stderr)
  return { ms: performance.now() - started, stdout }
}

/** Times a new process that does one job. Without arguments it does nothing. */
export async function coldStart(...task) {
  const { ms, stdout } = await timed(() =>
    exec(process.execPath, ['--no-warnings', here('cold.cjs'), JSON.stringify(task)]),
  )
  return { ms, ...JSON.parse(stdout) }
}

/** Each contestant's samples. The order rotates from round to round, and the first `warmUps` rounds are dropped. */
export async function interleaved({ rounds, warmUps = 1 }, contestants) {
  const entries = Object.entries(contestants)
  const samples = Object.fromEntries(entries.map(([name]) => [name, []]))
  for (const round of range(warmUps + rounds)) {
    for (const turn of range(entries.length)) {
      const [name, measure] = entries[(round + turn) % entries.length]
      const sample = await measure()
      if (round >= warmUps) samples[name].push(sample)
    }
  }
  return samples
}

/** The median and the quartiles of one field, by contestant. */
export function summarise(samples, pick) {
  const of = (list) => {
    const sorted = list.map(pick).sort((a, b) => a - b)
    const [low, median, high] = [0.25, 0.5, 0.75].map((share) => sorted[Math.round(share * (sorted.length - 1))])
    return { low, median, high }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, of(list)]))
}

/** How long from now until a check begins that finds every broker showing the topics and answering for those it leads. */
export async function untilUsable(witness, names, partitions) {
  const check = async (id) => {
    const broker = await witness.broker(id)
    const { topicMetadata } = await broker.metadata(names)
    if (topicMetadata.some(({ partitionMetadata }) => partitionMetadata.length !== partitions))
      throw new Error('Incomplete')
    const topics = topicMetadata.map(({ topic, partitionMetadata }) => ({
      topic,
      partitions: partitionMetadata
        .filter(({ leader }) => leader === id)
        .map(({ partitionId }) => ({ partition: partitionId, timestamp: -1 })),
    }))
    await broker.listOffsets({ replicaId: -1, topics: topics.filter(({ partitions }) => partitions.length > 0) })
  }
  for (const started = performance.now(); ; ) {
    const waited = performance.now() - started
    const checks = await Promise.allSettled(witness.cluster.ids.map(check))
    if (checks.every(({ status }) => status === 'fulfilled')) return waited
    if (waited > 300_000) throw checks.find(({ reason }) => reason).reason
    // A check of a large batch is itself a load on the brokers.
    if (names.length > 1) await sleep(25)
  }
}
