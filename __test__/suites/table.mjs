import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { Admin } from 'kafka-topic-admin'
import { unique } from '../support/helpers.mjs'

const README = readFileSync(new URL('../../README.md', import.meta.url), 'utf8')

/** The README's table by route: each name in a row, and the first release for each route. */
export const ROUTE_TABLE = [...README.matchAll(/^\| (.*`.*) \| ([\d.]+|no) \| ([\d.]+|no) \|$/gm)].flatMap(
  ([, names, zookeeper, broker]) => [...names.matchAll(/`(.*?)`/g)].map(([, name]) => ({ name, zookeeper, broker })),
)

export function routeTable({ stage, admin, route, test }) {
  test('each call works, or is UNSUPPORTED, as the README’s table says', async () => {
    const spec = (name = unique()) => ({ name, partitions: 1, replicationFactor: 1 })
    const fresh = async () => (await admin.createTopic(spec())).name
    const name = await fresh()
    const argumentsOf = {
      createTopic: () => [spec()],
      createTopics: () => [[spec()]],
      alterTopicConfig: () => [name, { 'flush.ms': 1 }],
      increasePartitions: async () => [await fresh(), 2],
      deleteTopic: async () => [await fresh()],
      deleteTopics: async () => [[await fresh()]],
      setReplicationFactor: () => [name, 2],
      reassign: () => [[{ topic: name, partition: 0, replicas: [3, 1] }]],
      ensureTopic: () => [spec()],
      ensureTopics: () => [[spec()]],
      plan: () => [[spec()]],
      apply: async () => [await admin.plan([spec()])],
      ...Object.fromEntries(
        ['describeTopic', 'topicExists', 'describeTopicConfig', 'purgeTopic'].map((call) => [call, () => [name]]),
      ),
      // Only a partition that is led by another replica than its first calls for an election.
      async electPreferredLeaders() {
        const { name: topic } = await admin.createTopic({ name: unique(), assignment: [[1, 2]] })
        if (stage.unsupported?.includes('reassign')) return [[topic]]
        await new Admin(stage.address(stage.routes[0])).reassign([{ topic, partition: 0, replicas: [2, 1] }])
        return [[topic]]
      },
      cancelReassignments: () => ['all'],
    }
    const options = {
      offsets: () => admin.describeTopic(name, { offsets: true }),
      sizes: () => admin.describeTopic(name, { sizes: true }),
      lastWrite: () => admin.describeTopic(name, { lastWrite: true }),
      by: () => admin.planRebalance({ by: 'bytes' }),
      disks: () => admin.describeCluster({ disks: true }),
      ifUnused: async () => admin.deleteTopic(await fresh(), { ifUnused: true }),
      // Where groups cannot be read, `consumers` is null and only the filter fails.
      consumers: () => admin.describeTopics([name], { consumers: true, only: 'no-consumers' }),
      async watchTopics() {
        for await (const event of admin.watchTopics([name])) return event
      },
      replicationFactor: () => admin.createTopic(unique(), 1),
      throttleBytesPerSecond: () => admin.setReplicationFactor(name, 3, { throttleBytesPerSecond: '9MB' }),
    }
    assert.ok(ROUTE_TABLE.length > 25)
    for (const row of ROUTE_TABLE) {
      const call = options[row.name] ?? (async () => admin[row.name](...((await argumentsOf[row.name]?.()) ?? [])))
      const result = await call().then(
        () => 'works',
        (error) => error.code ?? error,
      )
      const isOffered = row[route] !== 'no' && stage.since(row[route]) && !stage.unsupported?.includes(row.name)
      assert.deepEqual([row.name, result], [row.name, isOffered ? 'works' : 'UNSUPPORTED'])
    }
  })
}
