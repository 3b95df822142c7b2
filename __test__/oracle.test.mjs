// The two pure functions, against Kafka's own code. This needs Java and Kafka's jars, and starts no cluster.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { runInNewContext } from 'node:vm'
import { assignReplicas, partitionFor } from 'kafka-topic-admin'
import { Cluster } from '../tools/cluster/cluster.mjs'
import { range, seeded } from './support/helpers.mjs'

const jars = await Cluster.prepare({ release: '3.9.2' })
after(() => jars.stop())

async function askKafka(questions) {
  const oracle = fileURLToPath(new URL('fixtures/Oracle.java', import.meta.url))
  const { stdout, stderr } = await jars.java(oracle, [], questions.join('\n'))
  assert.notEqual(stdout, '', stderr)
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

test('assignReplicas equals Kafka’s AdminUtils, with and without racks', async () => {
  const random = seeded(1)
  const cases = range(1000).map((n) => {
    const ids = [...new Set(range(1 + random(14)).map(() => random(25)))]
    const racks = 1 + random(12)
    const brokers = ids.map((id) => (n % 2 ? { id, rack: `rack${random(racks)}` } : id))
    return {
      brokers,
      partitions: 1 + random(40),
      factor: 1 + random(Math.min(5, ids.length)),
      startIndex: random(ids.length),
      startPartition: random(3) * random(20),
    }
  })
  const questions = cases.map(({ brokers, partitions, factor, startIndex, startPartition }) => {
    const sorted = brokers
      .toSorted((a, b) => (a.id ?? a) - (b.id ?? b))
      .map((broker) => (broker.rack ? `${broker.id}:${broker.rack}` : broker))
    return ['assign', partitions, factor, startIndex, startPartition, sorted].join(' ')
  })
  assert.deepEqual(
    cases.map(({ brokers, partitions, factor, ...start }) => assignReplicas(brokers, partitions, factor, start)),
    await askKafka(questions),
  )
})

test('partitionFor equals Java’s partitioner, on strings and bytes', async () => {
  const random = seeded(2)
  const cases = range(2000).map((n) => {
    const units = range(random(20)).map(() => random(n % 4 === 1 ? 0x10000 : 256))
    return [n % 2 ? String.fromCharCode(...units) : Uint8Array.from(units), 1 + random(500)]
  })
  const hex = (key) =>
    (typeof key === 'string' ? Buffer.from(key, 'utf16le').swap16() : Buffer.from(key)).toString('hex')
  const answers = await askKafka(
    cases.map(([key, count]) => `${typeof key === 'string' ? 'string' : 'bytes'} ${count} ${hex(key)}`),
  )
  assert.deepEqual(
    cases.map(([key, count]) => partitionFor(key, count)),
    answers,
  )
  assert.equal(partitionFor(runInNewContext('Uint8Array.of(97, 98, 99)'), 12), 3)
  assert.throws(() => partitionFor(null, 3), { code: 'INVALID_ARGUMENT' })
  assert.throws(() => partitionFor('a', 0), { code: 'INVALID_PARTITIONS' })
})
