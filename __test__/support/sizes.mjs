// Topics of given sizes, and a producer with a steady rate.
import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { range, unique } from './helpers.mjs'

export const KB = 1000
const BATCH_KB = 500

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

const value = (kilobytes) => randomBytes((kilobytes * KB) / 2).toString('hex')

/** `layout` has each partition's kilobytes, and then its replicas. */
export async function sizedTopic({ admin, witness }, layout, name = unique('sized')) {
  await admin.createTopic({ name, assignment: layout.map(([, ...replicas]) => replicas) })
  for (const partition of await witness.partitions(name)) {
    const [kilobytes] = layout[partition.partitionId]
    for (const batch of range(Math.ceil(kilobytes / BATCH_KB)))
      await witness.write(name, partition, [value(Math.min(BATCH_KB, kilobytes - batch * BATCH_KB))], -1)
  }
  return name
}

/** Writes to the first partition until the result is called, or the test ends. */
export async function produceSteadily(t, witness, name, kilobytesPerSecond) {
  const producer = witness.another()
  const [partition] = await producer.partitions(name)
  let isRunning = true
  const producing = (async () => {
    while (isRunning) await Promise.all([producer.write(name, partition, [value(kilobytesPerSecond / 10)]), sleep(100)])
    await producer.close()
  })()
  const stop = () => {
    isRunning = false
    return producing
  }
  t.after(stop)
  return stop
}
