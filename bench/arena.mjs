// One cluster, with a worker for each contestant and a client that checks their work.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { range, unique } from '../__test__/support/helpers.mjs'
import { Witness } from '../__test__/support/witness.mjs'
import { Admin } from '../dist/index.js'
import { CLIENTS, startWorker, untilUsable } from './harness.mjs'

export const fresh = (count) => range(count).map(() => unique('bench'))
export const ms = (sample) => sample.ms
export const specOf = (name, flush = 3_600_000) => ({
  name,
  partitions: 1,
  replicationFactor: 1,
  config: { 'flush.ms': flush },
})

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

  /** Times a create by one worker: the call alone, and until the start and the end of a check that finds it usable. */
  async created(client, job, names, partitions) {
    const sample = await this.workers[client].run(job, [names, partitions, 2])
    const returned = performance.now()
    const ms = sample.ms + (await untilUsable(this.witness, names, partitions))
    return { ms, callMs: sample.ms, provenMs: sample.ms + performance.now() - returned }
  }

  async populate(count) {
    const names = fresh(count)
    await this.admin.createTopics(names.map((name) => specOf(name)))
    return names
  }
}

export async function described(worker, names) {
  const sample = await worker.run('describe', [names], true)
  assert.deepEqual(sample.result, [names.length, names.length])
  return sample
}

export async function ensured(worker, spec) {
  const sample = await worker.run('ensure', [spec])
  assert.equal(sample.result, 'unchanged')
  return sample
}
