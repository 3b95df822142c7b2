// A throttled move's real rate against the one asked for, read from the new replica's files. `npm run bench:throttle`
import { setTimeout as sleep } from 'node:timers/promises'
import { sizedTopic } from '../__test__/support/sizes.mjs'
import { Witness } from '../__test__/support/witness.mjs'
import { Admin } from '../dist/index.js'
import { Cluster } from '../tools/cluster/cluster.mjs'

const MB = 1_000_000
/** Each as MB a second, and the seconds that the copy should take. */
const RUNS = [
  [0.2, 60],
  [2, 10],
  [2, 60],
  [10, 60],
]

async function measure(admin, witness, rate, seconds) {
  const topic = await sizedTopic({ admin, witness }, [[rate * seconds * 1000, 1]])
  const bytes = await witness.bytesOn(1, topic)
  // Kafka would count the last run's bytes against this one.
  await sleep(12_000)
  const moving = admin.reassign([{ topic, partition: 0, replicas: [2] }], { throttleBytesPerSecond: rate * MB })
  while ((await witness.bytesOn(2, topic)) === 0) await sleep(20)
  const started = performance.now()
  while ((await witness.bytesOn(2, topic)) < bytes) await sleep(100)
  const took = (performance.now() - started) / 1000
  await moving
  await admin.deleteTopic(topic)
  const real = bytes / MB / took
  return [rate, Math.round(bytes / MB), seconds, took.toFixed(0), real.toFixed(2), (real / rate).toFixed(2)]
}

console.log('| Kafka and route | Asked, MB/s | MB | Foreseen, s | Took, s | Real, MB/s | Real over asked |')
console.log(`${'|---'.repeat(7)}|`)
for (const [release, route] of [
  ['4.4.0', 'brokers'],
  ['3.9.2', 'zookeeper'],
]) {
  const cluster = await Cluster.start({ release, brokers: 2 })
  const [admin, witness] = [new Admin({ [route]: cluster[route] }), new Witness(cluster)]
  try {
    for (const run of RUNS)
      console.log(`| ${release}, ${route} | ${(await measure(admin, witness, ...run)).join(' | ')} |`)
  } finally {
    await Promise.all([admin.close(), witness.close()])
    await cluster.stop()
  }
}
