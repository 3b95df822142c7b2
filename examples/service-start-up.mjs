// A service declares its topics as it starts. Any number of replicas may run this at once.
import { ensureTopics } from 'kafka-topic-admin'

// No replication factor: the cluster's default is 1 on a laptop and 3 in production.
const topics = await ensureTopics([
  { name: 'orders', partitions: 12, config: { 'retention.ms': '7d' } },
  { name: 'customers', partitions: 3, config: { 'cleanup.policy': 'compact' } },
])

for (const { name, action, drift } of topics) console.log(`${name}: ${action}, ${drift.length} differences`)
