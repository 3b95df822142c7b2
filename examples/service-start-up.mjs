// A service declares its topics as it starts. Any number of its instances may run this at once.
import { ensureTopics } from 'kafka-topic-admin'

// The replication factor is left to the cluster's default, so this runs on a laptop's one broker and in production.
const topics = await ensureTopics([
  { name: 'orders', partitions: 12, config: { 'retention.ms': '7d' } },
  { name: 'customers', partitions: 3, config: { 'cleanup.policy': 'compact' } },
])

for (const { name, action, drift } of topics) console.log(`${name}: ${action}, ${drift.length} differences`)
