// npm run cluster -- [release] [--kraft] [--brokers 3] [--racks a,a,b]: keeps a cluster up until Ctrl-C.
import { parseArgs } from 'node:util'
import { Cluster } from './cluster.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { kraft: { type: 'boolean' }, brokers: { type: 'string', default: '3' }, racks: { type: 'string' } },
})
const release = positionals[0] ?? '3.9.2'
const cluster = await Cluster.start({
  release,
  kraft: values.kraft,
  brokers: Number(values.brokers),
  racks: values.racks?.split(','),
})
const alive = setInterval(() => {}, 1 << 30)
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => cluster.stop().then(() => clearInterval(alive)))
console.log(`Kafka ${release} is up, with its logs in ${cluster.folder}. Ctrl-C stops and removes it.`)
console.log(`export KAFKA_BOOTSTRAP_SERVERS=${cluster.brokers}`)
if (!cluster.kraft) console.log(`export KAFKA_ZOOKEEPER_CONNECT=${cluster.zookeeper}`)
