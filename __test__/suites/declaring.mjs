import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { Admin } from 'kafka-topic-admin'
import { range, refused, resultOf, script, seeded, unique, warnings } from '../support/helpers.mjs'
import { ALL_RISKS } from '../support/plans.mjs'
import { relayFor } from '../support/proxy.mjs'

const saved = (plan) => JSON.parse(JSON.stringify(plan))
const actions = ({ steps }) => steps.map(({ action, risk }) => (risk ? `${action} (${risk})` : action))

export function declaring({ stage, cluster, admin, address, witness, route, test }) {
  test('of eight services that start at once, one creates and all get a usable topic', async () => {
    const spec = { name: unique(), partitions: 3, replicationFactor: 2, config: { 'retention.ms': '7d' } }
    const job = ({ Admin }, address, spec) => new Admin(address).ensureTopic(spec)
    const results = await Promise.all(range(8).map(() => resultOf(job, [address, spec])))
    assert.deepEqual(results.map((result) => result.action ?? result.message).sort(), [
      'created',
      ...Array(7).fill('unchanged'),
    ])
    assert.ok(
      results.every(
        ({ partitions, drift }) => drift.length === 0 && partitions.filter(({ leader }) => leader).length === 3,
      ),
    )
    await witness.firstWrites(spec.name, 3)
  })

  test('other spellings and undeclared keys are no drift, and nothing is written', { needs: 'sockets' }, async (t) => {
    const name = unique()
    const stored = {
      'retention.ms': 604800000,
      'cleanup.policy': 'delete,compact',
      'min.cleanable.dirty.ratio': 0.5,
      'flush.ms': 5,
    }
    await admin.createTopic(name, 2, 2, { config: stored })
    const relay = await relayFor(t, cluster, route)
    const watched = new Admin(relay.address)
    const spec = {
      name,
      partitions: 2,
      config: { 'retention.ms': '7d', 'cleanup.policy': ['compact', 'delete'], 'min.cleanable.dirty.ratio': '0.50' },
    }
    assert.deepEqual((await watched.plan([spec])).steps, [])
    const { action, drift } = await watched.ensureTopic(spec, { update: true, allow: ALL_RISKS })
    assert.deepEqual([action, drift, relay.requests.filter(({ isWrite }) => isWrite)], ['unchanged', [], []])
    assert.deepEqual(actions(await admin.plan([spec], { prune: { config: true } })), ['unset-config'])
    await watched.close()
  })

  test('a service starts, and undoes nothing, after an operator has raised things', async (t) => {
    const [name, seen] = [unique(), warnings(t)]
    await admin.createTopic(name, 4, 3, { config: { 'retention.ms': '30d' } })
    const spec = { name, partitions: 2, replicationFactor: 2, config: { 'retention.ms': '7d', 'flush.ms': 9 } }
    assert.deepEqual(actions({ steps: (await admin.ensureTopic(spec)).drift }), [
      'set-config',
      'set-config (data-loss)',
    ])
    const [{ action, drift }] = await admin.ensureTopics([spec], { update: true })
    assert.deepEqual(
      [action, drift.map(({ key }) => key), seen.map(({ code }) => code)],
      ['updated', ['retention.ms'], ['DRIFT', 'DRIFT']],
    )
    const { replicas, config } = await stage.stored(name)
    assert.deepEqual(
      [replicas.length, replicas[0].length, config],
      [4, 3, { 'retention.ms': '2592000000', 'flush.ms': '9' }],
    )
  })

  test('apply checks every step before it writes, whatever the saved labels say', { needs: 'validation' }, async () => {
    const [old, fresh] = [unique(), unique()]
    await admin.createTopic(old, 3, 1, { config: { 'retention.ms': '7d' } })
    const before = await stage.stored(old)
    const planFor = async (fields) =>
      saved(
        await admin.plan([
          { name: fresh, partitions: 1, replicationFactor: 1 },
          { name: old, ...fields },
        ]),
      )

    const risky = await planFor({ replicationFactor: 2, config: { 'retention.ms': '1d' } })
    assert.deepEqual(actions(risky), ['create', 'set-config (data-loss)', 'set-replication-factor (data-movement)'])
    for (const step of risky.steps) step.risk = null
    await refused(admin.apply(risky, { allow: ['data-movement'] }), 'UNSAFE_CHANGE', /data-loss/)
    await refused(admin.apply(risky, { allow: ['data-loss'] }), 'UNSAFE_CHANGE', /replication factor/)
    await refused(admin.apply({ ...risky, clusterId: 'another' }), 'WRONG_CLUSTER')
    await refused(
      admin.apply(await planFor({ partitions: 2 }), { allow: ALL_RISKS }),
      'UNSAFE_CHANGE',
      /cannot remove partitions/,
    )
    await refused(admin.apply(await planFor({ config: { 'no.such.key': 1 } })), 'INVALID_CONFIG', /no\.such\.key/)
    await refused(
      admin.apply(await planFor({ replicationFactor: 9 }), { allow: ALL_RISKS }),
      'INVALID_REPLICATION_FACTOR',
    )
    assert.deepEqual([await stage.stored(old), await stage.stored(fresh)], [before, null])

    await admin.alterTopicConfig(old, { 'retention.ms': '8d' })
    await refused(admin.apply(risky, { allow: ALL_RISKS }), 'STALE_PLAN', /691200000 now/)
    await admin.deleteTopic(old)
    await admin.createTopic(old, 3, 1, { config: { 'retention.ms': '7d' } })
    await refused(admin.apply(risky, { allow: ALL_RISKS }), 'STALE_PLAN', /another topic/)
    assert.equal(await stage.stored(fresh), null)
  })

  test('after apply there is nothing to plan, for generated declarations', { needs: 'moves' }, async () => {
    const [random, stem] = [seeded(7), unique('gen')]
    const prune = { config: true, topics: { include: new RegExp(`^${stem}-`) } }
    for (const round of range(5)) {
      const specs = range(4)
        .filter((n) => n === 0 || random(4) > 0)
        .map((n) => {
          const replicationFactor = 1 + random(3)
          const pairs = [
            ['retention.ms', `${1 + random(3)}d`],
            ['cleanup.policy', ['delete', 'compact'][random(2)]],
            ['min.insync.replicas', replicationFactor],
          ]
          return {
            name: `${stem}-${n}`,
            partitions: 1 + round,
            replicationFactor,
            config: Object.fromEntries(pairs.filter(() => random(2))),
          }
        })
      const plan = saved(await admin.plan(specs, { prune }))
      assert.ok((await admin.apply(plan, { allow: ALL_RISKS })).every(({ status }) => status === 'applied'))
      assert.deepEqual((await admin.plan(specs, { prune })).steps, [])
      assert.ok((await admin.apply(plan)).every(({ status }) => status === 'skipped'))
      for (const { name, partitions, replicationFactor, config } of specs) {
        const stored = await stage.stored(name)
        assert.deepEqual(
          [stored.replicas.map((list) => list.length), Object.keys(stored.config).sort()],
          [Array(partitions).fill(replicationFactor), Object.keys(config).sort()],
        )
      }
      assert.deepEqual((await admin.plan(await admin.exportTopics(prune.topics), { prune })).steps, [])
    }
  })

  test('a plan saved by version 1 applies', { needs: 'moves' }, async () => {
    const create = (name) => admin.createTopic(name, 1, 1, { config: { 'flush.ms': 5 } })
    const [kept, old] = [await create('v1-kept'), await create('v1-old')]
    const text = readFileSync(new URL('../fixtures/plan-v1.json', import.meta.url), 'utf8')
    await admin.apply(JSON.parse(text.replaceAll('KEPT', kept.id).replaceAll('OLD', old.id)), { allow: ALL_RISKS })
    assert.deepEqual(await admin.exportTopics({ include: /^v1-/ }), [
      { name: 'v1-kept', partitions: 2, replicationFactor: 2, config: { 'retention.ms': '60000' } },
      { name: 'v1-new', partitions: 1, replicationFactor: 1, config: { 'flush.ms': '5' } },
    ])
    await admin.deleteTopics(['v1-kept', 'v1-new'])
  })

  test('an apply that is killed resumes', { needs: ['process', 'moves'] }, async () => {
    const [old, fresh] = [unique(), unique()]
    await admin.createTopic(old, 2, 1)
    const specs = [
      { name: fresh, partitions: 2, replicationFactor: 2 },
      { name: old, partitions: 4, replicationFactor: 2, config: { 'flush.ms': 5 } },
    ]
    const plan = await admin.plan(specs)
    const job = ({ Admin }, address, plan, allow) =>
      new Admin(address).apply(plan, {
        allow,
        throttleBytesPerSecond: '9MB',
        onProgress: ({ done }) => done > 0 && process.kill(process.pid, 'SIGKILL'),
      })
    assert.equal((await script(job, [address, plan, ALL_RISKS])).status, null)
    const steps = await admin.apply(plan, { allow: ALL_RISKS, throttleBytesPerSecond: '9MB' })
    assert.deepEqual(
      [steps[0].status, steps.at(-2).status, (await admin.plan(specs)).steps],
      ['skipped', 'applied', []],
    )
    assert.deepEqual((await stage.stored(old)).config, { 'flush.ms': '5' })
  })
}
