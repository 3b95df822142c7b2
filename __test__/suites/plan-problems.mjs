// What `plan` finds out by dry runs.
import assert from 'node:assert/strict'
import { Admin, validateTopics } from 'kafka-topic-admin'
import { addressFlags, cli, range, refused, seeded, settle, unique, warnings } from '../support/helpers.mjs'
import { ALL_RISKS } from '../support/plans.mjs'
import { CREATE_TOPICS, relayFor } from '../support/proxy.mjs'

const ROUNDS = 14
const WRONG_CONFIGS = [
  ['retension.ms', 1],
  ['cleanup.policy', 'compcat'],
  ['segment.ms', 0],
  ['message.max.bytes', 9],
]
const subjectsOf = ({ problems = [] }) => problems.map(({ topic, field }) => `${topic} ${field}`).sort()

export function planProblems({ stage, cluster, admin, address, route, test }) {
  const needs = ['validation', 'moves']

  test('a plan lists every refusal, of new topics and of old, and writes nothing', { needs }, async () => {
    const [old, other, fresh, good] = ['a', 'b', 'c', 'd'].map((stem) => unique(stem))
    await admin.createTopics([old, other].map((name) => ({ name, partitions: 2, replicationFactor: 1 })))
    const before = await stage.stored(old)
    const config = { 'retension.ms': 5, 'cleanup.policy': 'compcat', 'log.retention.hours': 24, 'flush.ms': 1 }
    const plan = await new Admin({ ...address, readOnly: true }).plan([
      { name: old, partitions: 1, replicationFactor: 9, config },
      { name: other, replicationFactor: 9 },
      { name: fresh, partitions: 1, replicationFactor: 9, config },
      { name: good, partitions: 1, replicationFactor: 1 },
    ])
    const shared = ['config.cleanup.policy', 'config.log.retention.hours', 'config.retension.ms', 'replicationFactor']
    assert.deepEqual(
      subjectsOf(plan),
      [
        `${old} partitions`,
        `${other} replicationFactor`,
        ...[old, fresh].flatMap((name) => shared.map((field) => `${name} ${field}`)),
      ].sort(),
    )
    for (const name of [old, fresh]) {
      const about = (field) => plan.problems.find((problem) => problem.topic === name && problem.field === field)
      assert.match(about('config.log.retention.hours').message, /write 'retention.ms: 24h'/)
      assert.match(about('config.retension.ms').message, /Did you mean 'retention.ms'/)
      assert.equal(about('config.cleanup.policy').code, 'INVALID_CONFIG')
      assert.equal(about('replicationFactor').code, 'INVALID_REPLICATION_FACTOR')
    }
    await refused(admin.apply(plan, { allow: ALL_RISKS }), 'UNSAFE_CHANGE', /cannot remove partitions/)
    assert.deepEqual(await stage.stored(old), before)
    assert.deepEqual([await stage.stored(fresh), await stage.stored(good)], [null, null])
  })

  test('a plan with a problem stays refused, unless its step is taken out', { needs }, async () => {
    const stem = unique()
    const [taken, colliding, good] = [`${stem}.x`, `${stem}_x`, unique()]
    await admin.createTopic(taken, 1, 1)
    const planned = await admin.plan([colliding, good].map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    const plan = JSON.parse(JSON.stringify(planned))
    assert.deepEqual(
      plan.problems.map(({ code, topic }) => [code, topic]),
      [['TOPIC_COLLISION', colliding]],
    )
    await refused(admin.apply(plan), 'TOPIC_COLLISION')
    await admin.deleteTopic(taken)
    await refused(admin.apply(plan), 'STALE_PLAN', /had a problem when it was made/)
    assert.deepEqual([await stage.stored(colliding), await stage.stored(good)], [null, null])
    await admin.apply({ ...plan, steps: plan.steps.filter(({ topic }) => topic === good) })
    assert.notEqual(await stage.stored(good), null)
  })

  test('an index that holds no entry is refused, though Kafka would take it', { needs: 'validation' }, async () => {
    const [old, fresh] = [unique('a'), unique('b')]
    const config = { 'segment.index.bytes': 11 }
    await admin.createTopic(old, 1, 1, { config: { 'segment.index.bytes': 12 } })
    const specs = [old, fresh].map((name) => ({ name, partitions: 1, replicationFactor: 1, config }))
    const expected = [old, fresh].map((name) => `${name} config.segment.index.bytes`)
    assert.deepEqual(subjectsOf(await admin.plan(specs)), expected)
    assert.deepEqual(subjectsOf({ problems: validateTopics(specs) }), expected)
    await refused(admin.createTopic(specs[1]), 'INVALID_CONFIG', /at least 12/)
    await refused(admin.alterTopicConfig(old, config), 'INVALID_CONFIG', /at least 12/)
    // A service whose spec has it still starts.
    const { drift } = await admin.ensureTopic(specs[0], { update: true })
    assert.deepEqual(
      drift.map(({ key }) => key),
      ['segment.index.bytes'],
    )
    assert.deepEqual((await stage.stored(old)).config, { 'segment.index.bytes': '12' })
    assert.equal(await stage.stored(fresh), null)
  })

  test('a plan says so if it has stopped looking for problems', { needs: 'validation' }, async (t) => {
    const seen = warnings(t)
    const config = Object.fromEntries(range(60).map((n) => [`unknown.${n}.key`, 1]))
    const { problems } = await admin.plan([{ name: unique(), partitions: 1, replicationFactor: 1, config }])
    assert.equal(problems.length, 50)
    assert.match(seen.at(-1).message, /may have more problems than it lists/)
  })

  test('alter is judged with the overrides that it keeps', { needs: 'validation' }, async () => {
    const name = unique()
    await admin.createTopic(name, 1, 1, { config: { 'retention.ms': '30d' } })
    const { status, stderr } = await cli(['alter', name, '-c', 'local.retention.ms=10d', ...addressFlags(address)])
    assert.equal(stderr, '')
    assert.equal(status, 0)
    const { config } = await stage.stored(name)
    assert.deepEqual(config, { 'retention.ms': '2592000000', 'local.retention.ms': '864000000' })
  })

  if (route === 'broker') {
    test('a topic that another client creates during a plan is a problem only if it differs', {
      needs: 'sockets',
    }, async (t) => {
      const relay = await relayFor(t, cluster, route)
      const [alike, different] = [unique(), unique()].map((name) => ({ name, partitions: 1, replicationFactor: 1 }))
      let creating
      relay.onRequest = async ({ type }) => {
        if (type !== CREATE_TOPICS) return
        creating ??= admin.createTopics([alike, { ...different, partitions: 2 }])
        await creating
      }
      const { problems } = await new Admin(relay.address).plan([alike, different])
      assert.deepEqual(
        problems.map(({ code, topic }) => [code, topic]),
        [['STALE_PLAN', different.name]],
      )
    })

    test('a plan that is aborted in its dry run has written nothing, and can be made again', {
      needs: 'sockets',
    }, async (t) => {
      const [relay, abort] = [await relayFor(t, cluster, route), new AbortController()]
      const [relayed, spec] = [new Admin(relay.address), { name: unique(), partitions: 1, replicationFactor: 1 }]
      relay.onRequest = ({ type }) => type === CREATE_TOPICS && abort.abort()
      assert.equal((await refused(relayed.plan([spec], { signal: abort.signal }), 'ABORTED')).outcome, 'not-applied')
      const again = await relayed.plan([spec])
      assert.equal(again.steps[0].action, 'create')
      assert.equal(again.problems, undefined)
      assert.equal(await stage.stored(spec.name), null)
    })

    test('a plan does without dry runs that get no answer, and says so', { needs: 'sockets' }, async (t) => {
      const [relay, seen] = [await relayFor(t, cluster, route), warnings(t)]
      relay.onRequest = ({ type }) => type === CREATE_TOPICS && new Promise(() => {})
      const plan = await new Admin({ ...relay.address, timeoutMs: 2500 }).plan([{ name: unique(), partitions: 1 }])
      assert.equal(plan.steps.length, 1)
      assert.equal(plan.problems, undefined)
      assert.match(seen[0].message, /Could not check .* the cluster did not answer/)
    })

    test('a policy’s refusal is a problem', { needs: 'properties' }, async () => {
      const { problems } = await admin.plan([{ name: 'forbidden', partitions: 1, replicationFactor: 1 }])
      assert.deepEqual(
        problems.map(({ code }) => code),
        ['POLICY_VIOLATION'],
      )
    })
  }

  /** Plans and applies one generated declaration after another. Returns how many were refused. */
  async function applyGenerated(seed) {
    const [random, stem] = [seeded(seed), unique('mixed')]
    const prune = { config: true, topics: { prefix: `${stem}-` } }
    let refusals = 0
    for (const round of range(ROUNDS)) {
      const names = range(3).flatMap((n) => (n === 0 || random(5) > 0 ? `${stem}-${n}` : []))
      const generated = names.map((name) => generate(name, round, cluster.ids, random))
      const specs = generated.map(({ spec }) => spec)
      const unmanaged = () => Promise.all(specs.filter(({ managed }) => !managed).map(({ name }) => stage.stored(name)))
      const before = await unmanaged()
      const plan = await admin.plan(specs, { prune })
      const context = JSON.stringify({ seed, round, specs, problems: plan.problems })
      for (const subject of generated.flatMap(({ mistakes }) => mistakes))
        assert.ok(subjectsOf(plan).includes(subject), `${subject} in ${context}`)
      // Without its list of problems, so that the cluster has to refuse it.
      const { error } = await settle(admin.apply({ ...plan, problems: undefined }, { allow: ALL_RISKS }))
      assert.equal(error?.outcome, plan.problems && 'not-applied', `${error?.message} in ${context}`)
      if (error) refusals++
      assert.deepEqual(await unmanaged(), before, context)
      for (const { spec, factors } of error ? [] : generated.filter(({ spec }) => spec.managed)) {
        const { replicas } = await stage.stored(spec.name)
        assert.deepEqual(
          replicas.map((list) => list.length),
          factors,
        )
      }
    }
    return refusals
  }

  test('apply is refused exactly when the plan has problems, for generated declarations', { needs }, async () => {
    const seeds = stage.isInMemory ? range(8) : [19]
    let refusals = 0
    for (const seed of seeds) refusals += await applyGenerated(seed)
    const share = refusals / (seeds.length * ROUNDS)
    assert.ok(share > 0.2 && share < 0.8, `${share} of the plans were refused`)
  })
}

/** A spec, the mistakes in it that any plan has to list, and the factor of each of its partitions. */
function generate(name, round, brokers, random) {
  const oneIn = (count) => random(count) === 0
  const partitions = oneIn(15) ? 1 : 2 + (round >> 2)
  const factor = oneIn(15) ? brokers.length + 1 : 1 + random(3)
  const good = [
    ['min.insync.replicas', 1 + random(2)],
    ['retention.ms', `${1 + random(2)}d`],
  ].filter(() => oneIn(2))
  const wrong = WRONG_CONFIGS.filter(() => oneIn(30))
  const layout =
    factor <= brokers.length && oneIn(4)
      ? { assignment: range(partitions).map(() => brokers.slice(0, factor)) }
      : { partitions, replicationFactor: factor, placement: oneIn(3) ? 'balanced' : 'default' }
  const managed = !oneIn(10)
  const fields = [...wrong.map(([key]) => `config.${key}`), ...(factor > brokers.length ? ['replicationFactor'] : [])]
  return {
    spec: { name, ...layout, managed, config: Object.fromEntries([...good, ...wrong]) },
    mistakes: managed ? fields.map((field) => `${name} ${field}`) : [],
    factors: Array(partitions).fill(factor),
  }
}
