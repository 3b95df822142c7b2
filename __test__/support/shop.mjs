// The cluster and the files that the examples of the typings and of docs/everyday.md assume.
import { Admin } from 'kafka-topic-admin'
import { folderWith, range } from './helpers.mjs'
import { MemoryStage } from './memory.mjs'
import { fill, throttleOnLeader } from './moves.mjs'

const FIVE_DAYS_MS = 5 * 86_400_000

/** Each partition of `orders` has 100 records from five days ago and 20 new ones, and `billing` has read 110. */
export async function openShop(t) {
  const { cluster, witness } = MemoryStage.start({})
  const admin = new Admin({ brokers: cluster.brokers })
  t.after(() => admin.close())
  const assignment = range(3).map((index) => [index + 1, ((index + 1) % 3) + 1])
  await admin.createTopics([
    { name: 'orders', assignment, config: { 'retention.ms': '7d' } },
    { name: 'payments', assignment: [[1, 2]] },
  ])
  for (const partition of await witness.partitions('orders')) {
    await witness.write('orders', partition, range(100).map(String), 1, Date.now() - FIVE_DAYS_MS)
    await witness.write('orders', partition, range(20).map(String))
  }
  await witness.commit('billing', 'orders', { 0: 110, 1: 110, 2: 110 })
  return { admin, cluster, witness }
}

export function stopBroker({ cluster }, id) {
  return cluster.kill(id, 'SIGTERM')
}

/** Moves `payments` from brokers 1 and 2 to brokers 1 and 3, at a rate that outlasts any test. */
export async function startSlowMove(shop) {
  await fill(shop.witness, 'payments')
  await throttleOnLeader(shop, 'payments')
  await shop.admin.reassign([{ topic: 'payments', partition: 0, replicas: [1, 3] }], { wait: false })
}

export function shopFiles(t, { cluster }) {
  return folderWith(t, {
    'client.properties': `bootstrap.servers=${cluster.brokers}\n`,
    'topics/shop.yaml': 'version: 1\ntopics:\n  - name: orders\n    partitions: 3\n  - name: invoices\n',
    'draft.yaml': 'version: 1\ntopics:\n  - name: refunds\n    partitions: 0\n',
  })
}
