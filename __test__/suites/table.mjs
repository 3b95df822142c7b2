import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { Admin } from 'kafka-topic-admin'
import { unique } from '../support/helpers.mjs'
import { ALL_RISKS } from '../support/plans.mjs'

const PAGE = readFileSync(new URL('../../docs/compatibility.md', import.meta.url), 'utf8')

/** Each name in a row of the table under this heading, and the first release for each route. */
function tableUnder(heading) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(`${heading}\n`))
  return [...section.matchAll(/^\| (.*`.*) \| ([\d.]+|no) \| ([\d.]+|no) \|$/gm)].flatMap(
    ([, names, zookeeper, broker]) => [...names.matchAll(/`(.*?)`/g)].map(([, name]) => ({ name, zookeeper, broker })),
  )
}

export const ROUTE_TABLE = tableUnder('Calls and options')
const STEP_TABLE = tableUnder('The steps of a plan')

/** For each step that changes a topic: how a declaration has to differ from the topic to need it. */
const DIFFERENCES = {
  'add-partitions': { partitions: 2 },
  'set-config': { config: { 'flush.ms': 2 } },
  'unset-config': { config: {} },
  'set-replication-factor': { replicationFactor: 2 },
}

const actionsOf = (steps) => steps.map(({ action }) => action)

export function routeTable({ stage, admin, route, test }) {
  const spec = (name = unique()) => ({ name, partitions: 1, replicationFactor: 1 })
  const isRecentEnough = (row) => row[route] !== 'no' && stage.since(row[route])
  // A server that cannot move replicas has the request all the same, so it skips this step and does not refuse it.
  const isIgnored = (row) => row.name === 'set-replication-factor' && stage.unsupported?.includes('reassign')

  async function existingSpec() {
    const existing = { ...spec(), config: { 'flush.ms': 1 } }
    await admin.createTopic(existing)
    return existing
  }

  async function planWithStep(action) {
    if (action === 'create') return admin.plan([{ ...spec(), config: { 'flush.ms': 1 } }])
    const existing = await existingSpec()
    if (action === 'delete') return admin.plan([], { prune: { topics: [existing.name] } })
    return admin.plan([{ ...existing, ...DIFFERENCES[action] }], { prune: { config: true } })
  }

  test('apply takes each kind of step, or is UNSUPPORTED, as the compatibility table says', async () => {
    const listed = STEP_TABLE.map(({ name }) => name)
    assert.deepEqual(listed.toSorted(), ['create', 'delete', ...Object.keys(DIFFERENCES)].sort())
    for (const row of STEP_TABLE) {
      const plan = await planWithStep(row.name)
      assert.deepEqual(actionsOf(plan.steps), [row.name])
      const result = await admin.apply(plan, { allow: ALL_RISKS }).then(
        ([step]) => step.status,
        (error) => `${error.code ?? error}, ${error.outcome}`,
      )
      const status = isIgnored(row) ? 'skipped' : 'applied'
      assert.deepEqual([row.name, result], [row.name, isRecentEnough(row) ? status : 'UNSUPPORTED, not-applied'])
      const problems = plan.problems?.map(({ code }) => code)
      assert.deepEqual([row.name, problems], [row.name, isRecentEnough(row) ? undefined : ['UNSUPPORTED']])
    }
  })

  test('ensureTopic takes each kind of step, or leaves it as drift, as the compatibility table says', async () => {
    // It never removes a key.
    for (const row of STEP_TABLE.filter(({ name }) => name in DIFFERENCES && name !== 'unset-config')) {
      const declared = { ...(await existingSpec()), ...DIFFERENCES[row.name] }
      const { drift } = await admin.ensureTopic(declared, { update: true, allow: ALL_RISKS })
      const isTaken = isRecentEnough(row) && !isIgnored(row)
      assert.deepEqual([row.name, actionsOf(drift)], [row.name, isTaken ? [] : [row.name]])
    }
  })

  test('each call works, or is UNSUPPORTED, as the compatibility table says', async () => {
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
      const isOffered = isRecentEnough(row) && !stage.unsupported?.includes(row.name)
      assert.deepEqual([row.name, result], [row.name, isOffered ? 'works' : 'UNSUPPORTED'])
    }
  })
}
