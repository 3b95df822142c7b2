import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { addressFlags, atTerminal, cli, eventually, range, refused, unique, warnings } from '../../support/helpers.mjs'
import { ALL_RISKS } from '../../support/plans.mjs'
import { connectedTo, followsChange, interpose, relayFor, startsMoveOn } from '../../support/proxy.mjs'

const RETENTION = 'retention.ms'
/** The pause after a patch is as long as the patch took, up to this. */
const LONGEST_PAUSE_MS = 1000

async function replace(admin, name, partitions = 1, replicas = [1]) {
  await admin.deleteTopic(name)
  await admin.createTopic({ name, assignment: range(partitions).map(() => replicas) })
}

/** A write is judged when it is made. */
export function overtaken({ stage, cluster, admin, address, witness, route, test }) {
  const fresh = async (config, partitions = 1) =>
    (await admin.createTopic({ name: unique(), assignment: range(partitions).map(() => [1]), config })).name

  /** An Admin whose first write waits until `meanwhile` has run. */
  function overtakenBy(relay, meanwhile, options) {
    interpose(relay, meanwhile, options)
    return new Admin(relay.address)
  }
  const startsMove = startsMoveOn(route)

  test('what an operator changes during a plan’s factor step makes each kind of later step stale', {
    needs: 'sockets',
  }, async (t) => {
    const relay = await relayFor(t, cluster, route)
    const day = { [RETENTION]: '1d' }
    const cases = [
      [{ config: { [RETENTION]: '7d' } }, (name) => admin.alterTopicConfig(name, { [RETENTION]: -1 })],
      [{ config: { 'flush.ms': 5 } }, (name) => replace(admin, name)],
      [{ partitions: 4 }, (name) => replace(admin, name)],
      [{ partitions: 4 }, (name) => admin.increasePartitions(name, 2)],
      // Steps that raise a factor run together. One that lowers it comes later.
      [{ replicationFactor: 1 }, (name) => replace(admin, name, 1, [1, 2]), [1, 2]],
      [null, (name) => admin.alterTopicConfig(name, { [RETENTION]: -1 })],
      [null, (name) => replace(admin, name)],
    ]
    for (const [fields, change, replicas = [1]] of cases) {
      const slow = await fresh()
      const { name } = await admin.createTopic({ name: unique(), assignment: [replicas], config: day })
      const specs = [{ name: slow, replicationFactor: 2 }, ...(fields ? [{ name, ...fields }] : [])]
      const plan = await admin.plan(specs, { prune: { topics: [name] } })
      let changed
      const meanwhile = async () => {
        await change(name)
        changed = await stage.stored(name)
      }
      const applying = overtakenBy(relay, meanwhile, { isAwaited: startsMove })
      const { outcome, results } = await refused(applying.apply(plan, { allow: ALL_RISKS.slice(1) }), 'STALE_PLAN')
      assert.equal(outcome, 'applied')
      assert.deepEqual(
        results.map(({ value, error }) => value?.status ?? [error.code, error.outcome]),
        ['applied', ['STALE_PLAN', 'not-applied']],
      )
      assert.deepEqual(await stage.stored(name), changed)
    }
  })

  test('the factor steps of several topics go as one request, and spread over the brokers', {
    needs: 'sockets',
  }, async (t) => {
    await stage.sweep()
    const [names, relay] = [[await fresh(), await fresh(), await fresh()], await relayFor(t, cluster, route)]
    const plan = await admin.plan(names.map((name) => ({ name, replicationFactor: 2 })))
    const steps = await new Admin(relay.address).apply(plan, { allow: ALL_RISKS })
    assert.deepEqual(
      steps.map(({ status }) => status),
      ['applied', 'applied', 'applied'],
    )
    assert.equal(relay.requests.filter(startsMove).length, 1)
    const layouts = await Promise.all(names.map(async (name) => (await stage.layout(name))[0]))
    assert.deepEqual(layouts.toSorted(), [
      [1, 2],
      [1, 3],
      [1, 4],
    ])
  })

  test('a factor step that goes stale stops the others of its reassignment', { needs: 'sockets' }, async (t) => {
    const [kept, replaced, relay] = [await fresh(), await fresh(), await relayFor(t, cluster, route)]
    const plan = await admin.plan([kept, replaced].map((name) => ({ name, replicationFactor: 2 })))
    const resending = overtakenBy(relay, () => replace(admin, replaced), {
      isAwaited: startsMove,
      fate: 'lose-request',
    })
    const { results } = await refused(
      resending.apply(plan, { allow: ALL_RISKS }),
      'STALE_PLAN',
      /another topic has that name/,
    )
    assert.match(results[0].error.message, /since another step/)
    assert.match(results[1].error.message, /another topic has that name/)
    for (const name of [kept, replaced]) assert.deepEqual(await stage.layout(name), [[1]])
    await refused(admin.apply(plan, { allow: ALL_RISKS }), 'STALE_PLAN')
    await admin.apply(await admin.plan([{ name: kept, replicationFactor: 2 }]), { allow: ALL_RISKS })
    assert.equal((await stage.layout(kept))[0].length, 2)
    assert.deepEqual(await stage.layout(replaced), [[1]])
  })

  test('a write that is sent again spares a namesake', { needs: 'sockets' }, async (t) => {
    const relay = await relayFor(t, cluster, route)
    const writes = [
      (admin, name) => admin.alterTopicConfig(name, { [RETENTION]: 1 }),
      (admin, name) => admin.increasePartitions(name, 3),
      (admin, name) => admin.setReplicationFactor(name, 2),
      (admin, name) => admin.reassign([{ topic: name, partition: 0, replicas: [2] }]),
    ]
    for (const write of writes) {
      const name = await fresh()
      const resending = overtakenBy(relay, () => replace(admin, name), { fate: 'lose-request' })
      await refused(write(resending, name), 'TOPIC_NOT_FOUND', /another has its name/)
      assert.deepEqual(await stage.stored(name), { replicas: [[1]], config: {} })
    }
  })

  if (route === 'zookeeper') {
    test('a config that changes between the check and the write is judged again', async (t) => {
      const relay = await relayFor(t, cluster, route)
      const name = await fresh({ [RETENTION]: '1d' })
      const plan = await admin.plan([{ name, config: { [RETENTION]: '7d' } }])
      const applying = overtakenBy(relay, () => admin.alterTopicConfig(name, { [RETENTION]: -1 }))
      assert.equal((await refused(applying.apply(plan), 'STALE_PLAN')).outcome, 'not-applied')
      assert.deepEqual((await stage.stored(name)).config, { [RETENTION]: '-1' })
    })
  }

  test('a grow that loses to a smaller one is tried again', { needs: 'sockets' }, async (t) => {
    const relay = await relayFor(t, cluster, route)
    const update = { update: true, allow: ['key-remap'] }
    const grows = [
      (admin, name) => admin.ensureTopic({ name, partitions: 6 }, update),
      (admin, name) => admin.increasePartitions(name, 6),
    ]
    for (const grow of grows) {
      const name = await fresh({}, 2)
      const isAwaited = ({ isChange }) => isChange
      const newer = overtakenBy(relay, () => admin.ensureTopic({ name, partitions: 4 }, update), { isAwaited })
      assert.equal((await grow(newer, name)).partitions.length, 6)
      assert.equal((await stage.layout(name)).length, 6)
    }
  })

  test('a balanced grow that loses to a smaller one is placed afresh', { needs: 'sockets' }, async (t) => {
    const [name, relay] = [await fresh({}, 2), await relayFor(t, cluster, route)]
    const growing = overtakenBy(relay, () => admin.increasePartitions(name, 4))
    await growing.increasePartitions(name, 6, { placement: 'balanced' })
    assert.equal((await stage.layout(name)).length, 6)
  })

  test('old and new services that start at once end at the larger count, with no warning', async (t) => {
    const seen = warnings(t)
    for (const _ of range(3)) {
      const name = await fresh({}, 2)
      const ensure = (partitions) =>
        new Admin(address).ensureTopic({ name, partitions }, { update: true, allow: ['key-remap'] })
      const results = await Promise.all([6, 4, 5, 3, 6, 4].map(ensure))
      assert.deepEqual(
        results.flatMap(({ drift }) => drift),
        [],
      )
      assert.equal((await stage.layout(name)).length, 6)
    }
    assert.deepEqual(seen, [])
  })

  test('a service that starts while another grows its topic can write to every partition', async () => {
    const services = range(6).map(() => new Admin(address))
    for (const round of range(12)) {
      const spec = { name: await fresh(), partitions: 6 }
      // Each round has other gaps between the starts, so that some service meets each stage of the growth.
      const starting = services.map(async (service, n) => {
        await sleep(n * (round + 1) * 2)
        const { partitions } = await service.ensureTopic(spec, { update: true, allow: ['key-remap'] })
        assert.equal(partitions.filter(({ leader }) => leader !== null).length, 6)
        await witness.firstWrites(spec.name, 6)
      })
      await Promise.all(starting)
    }
  })

  test('two applies of one plan at once both succeed', async () => {
    for (const delayMs of [0, 30, 150]) {
      const [created, first, second, pruned] = [unique(), await fresh(), await fresh(), await fresh()]
      const specs = [created, first, second].map((name) => ({
        name,
        partitions: 3,
        replicationFactor: 2,
        config: { 'flush.ms': 5, 'min.insync.replicas': 2 },
      }))
      const plan = await admin.plan(specs, { prune: { topics: [pruned] } })
      const apply = () => new Admin(address).apply(plan, { allow: ALL_RISKS, throttleBytesPerSecond: '50MB' })
      await Promise.all([apply(), sleep(delayMs).then(apply)])
      for (const { name } of specs) {
        const { replicas, config } = await stage.stored(name)
        assert.deepEqual(
          replicas.map((list) => list.length),
          [2, 2, 2],
        )
        assert.deepEqual(config, { 'flush.ms': '5', 'min.insync.replicas': '2' })
      }
      assert.equal(await stage.stored(pruned), null)
    }
  })

  test('steps that another client does during a plan’s factor step are skipped', { needs: 'sockets' }, async (t) => {
    const [slow, changed, pruned] = [await fresh(), await fresh(), await fresh()]
    const specs = [{ name: changed, partitions: 2, config: { 'flush.ms': 5 } }]
    const rest = await admin.plan(specs, { prune: { topics: [pruned] } })
    const { steps } = await admin.plan([{ name: slow, replicationFactor: 2 }])
    const meanwhile = () => admin.apply(rest, { allow: ALL_RISKS })
    const applying = overtakenBy(await relayFor(t, cluster, route), meanwhile, { isAwaited: startsMove })
    const results = await applying.apply({ ...rest, steps: [...steps, ...rest.steps] }, { allow: ALL_RISKS })
    assert.deepEqual(
      results.map(({ status }) => status),
      ['applied', 'skipped', 'skipped', 'skipped'],
    )
  })

  test('four clients that patch one key each at once all get theirs', async () => {
    const keys = ['flush.ms', 'segment.ms', RETENTION, 'delete.retention.ms']
    const [name, clients] = [await fresh(), keys.map(() => new Admin(address))]
    for (const round of range(25)) {
      const value = String(60_000 + round)
      await Promise.all(
        keys.map((key, n) => clients[n].alterTopicConfig(name, { [key]: value }, { timeoutMs: 10_000 })),
      )
      assert.deepEqual((await stage.stored(name)).config, Object.fromEntries(keys.map((key) => [key, value])))
    }
  })

  if (route === 'broker' && !cluster.kraft) {
    test('a lost patch is sent again only for keys at their old values, and only so often', async (t) => {
      const [name, relay] = [await fresh({ 'flush.ms': 1 }), await relayFor(t, cluster, route)]
      const path = `/config/topics/${name}`
      /** After each of the first `count` patches, the znode is overwritten as by a broker that had read it earlier. */
      function overwrite(config, count) {
        let [overwritten, writing] = [0]
        relay.requests.length = 0
        relay.onRequest = async ({ isWrite }) => {
          const patches = relay.requests.filter((request) => request.isWrite).length
          if (!isWrite && overwritten < Math.min(patches, count)) {
            overwritten += 1
            writing = stage.zk((zk) => zk.set(path, { version: 1, config }))
          }
          await writing
        }
      }
      const patching = new Admin({ ...relay.address, timeoutMs: 10_000 })
      overwrite({ 'flush.ms': '1', 'segment.ms': '77' }, 1)
      await patching.alterTopicConfig(name, { 'flush.ms': 2, 'segment.ms': 2 })
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2', 'segment.ms': '77' })
      overwrite({ 'flush.ms': '2' }, Number.POSITIVE_INFINITY)
      const error = await refused(
        patching.alterTopicConfig(name, { 'flush.ms': 3 }),
        'TIMEOUT',
        /keeps putting back flush.ms/,
      )
      assert.equal(error.outcome, 'applied')
      assert.equal(relay.requests.filter(({ isWrite }) => isWrite).length, 8)
    })

    test('a patch is sent again when a slow broker overwrites it just after its reply', async (t) => {
      const [name, relay] = [await fresh({ 'flush.ms': 1 }), await relayFor(t, cluster, route)]
      const path = `/config/topics/${name}`
      await stage.zk(async (zk) => {
        async function overwriteSoonAfter() {
          await eventually(async () => assert.equal((await zk.json(path)).config['flush.ms'], '2'))
          await sleep(200)
          await zk.set(path, { version: 1, config: { 'flush.ms': '1', 'segment.ms': '77' } })
        }
        const slow = overtakenBy(relay, () => sleep(LONGEST_PAUSE_MS))
        await Promise.all([slow.alterTopicConfig(name, { 'flush.ms': 2 }), overwriteSoonAfter()])
      })
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2', 'segment.ms': '77' })
      assert.equal(relay.requests.filter(({ isWrite }) => isWrite).length, 2)
    })

    // The write is held until a time that is counted from the start of the call, as the deadline is.
    const HELD_MS = 2500
    const IN_PAUSE_MS = HELD_MS + 0.8 * LONGEST_PAUSE_MS
    async function withHeldWrite(relay, call) {
      const relayed = await connectedTo(relay)
      const held = sleep(HELD_MS)
      interpose(relay, () => held, { isAwaited: ({ isChange }) => isChange })
      return call(relayed)
    }

    test('a deadline in the pause after a patch names the pause', async (t) => {
      const [name, relay] = [await fresh({ 'flush.ms': 1 }), await relayFor(t, cluster, route)]
      const patching = withHeldWrite(relay, (admin) =>
        admin.alterTopicConfig(name, { 'flush.ms': 2 }, { timeoutMs: IN_PAUSE_MS }),
      )
      const error = await refused(patching, 'TIMEOUT', new RegExp(`'${name}' was written.* may still overwrite`))
      assert.equal(error.outcome, 'applied')
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2' })
    })

    test('ensureTopic warns when its time runs out in the pause', async (t) => {
      const [name, relay, seen] = [await fresh({ 'flush.ms': 1 }), await relayFor(t, cluster, route), warnings(t)]
      // An update gets four fifths of the call's time.
      const options = { update: true, timeoutMs: IN_PAUSE_MS * 1.25 }
      const { action, drift } = await withHeldWrite(relay, (admin) =>
        admin.ensureTopic({ name, config: { 'flush.ms': 2 } }, options),
      )
      assert.deepEqual([action, drift, seen.map(({ code }) => code)], ['updated', [], ['CHECK_SKIPPED']])
      assert.match(seen[0].message, /may still overwrite/)
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2' })
    })

    test('a patch that is aborted in its pause, and then lost, is finished by a rerun', async (t) => {
      const [name, relay] = [await fresh({ 'flush.ms': 1 }), await relayFor(t, cluster, route)]
      const [relayed, abort] = [new Admin(relay.address), new AbortController()]
      // The first request after the write is the one with which the pause begins.
      interpose(relay, async () => abort.abort(), { isAwaited: followsChange(relay) })
      const patching = relayed.alterTopicConfig(name, { 'flush.ms': 2 }, { signal: abort.signal })
      assert.equal((await refused(patching, 'ABORTED')).outcome, 'applied')
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2' })
      const stale = { version: 1, config: { 'flush.ms': '1', 'segment.ms': '77' } }
      await stage.zk((zk) => zk.set(`/config/topics/${name}`, stale))
      await relayed.alterTopicConfig(name, { 'flush.ms': 2 })
      assert.deepEqual((await stage.stored(name)).config, { 'flush.ms': '2', 'segment.ms': '77' })
    })
  }
}

/** The questions of the command line, on a real terminal. */
export function prompts({ stage, admin, address, witness, test }) {
  const flags = addressFlags(address)
  const fresh = async (config) => (await admin.createTopic({ name: unique(), assignment: [[1]], config })).name

  test('delete, purge and alter spare a topic that was replaced while their question waited', {
    needs: 'terminal',
  }, async () => {
    const [name, other] = [await fresh(), await fresh()]
    const meanwhile = async () => {
      await replace(admin, name)
      await witness.write(name, (await witness.partitions(name))[0], ['new'])
    }
    for (const args of [
      ['delete', other, name],
      ['purge', name],
      ['alter', name, '-p', '3', '--placement', 'balanced'],
    ]) {
      const { status, screen } = await atTerminal([...args, ...flags], 'y', meanwhile)
      assert.equal(status, 1)
      assert.match(screen, /was replaced/)
      assert.equal((await stage.layout(name)).length, 1)
      assert.deepEqual(await witness.records(name, (await witness.partitions(name))[0]), ['new'])
    }
    assert.equal((await atTerminal(['delete', other, name, ...flags], 'y')).status, 0)
    assert.deepEqual([await stage.stored(name), await stage.stored(other)], [null, null])
  })

  test('alter shows from, to and risk, asks only before a risky step, and only at a terminal', {
    needs: 'terminal',
  }, async () => {
    const name = await fresh({ [RETENTION]: '7d' })
    const retention = async () => (await stage.stored(name)).config[RETENTION]
    const alter = (value) => ['alter', name, '-c', `${RETENTION}=${value}`, ...flags]
    const declined = await atTerminal(alter('1d'), 'n')
    assert.match(declined.screen, /retention.ms: 7d → 1d {2}! data-loss/)
    assert.deepEqual([declined.status, await retention()], [1, '604800000'])
    const outdated = await atTerminal(alter('1d'), 'y', () => admin.alterTopicConfig(name, { [RETENTION]: -1 }))
    assert.match(outdated.screen, /out of date/)
    assert.equal(await retention(), '-1')
    assert.equal((await atTerminal(alter('1000'), 'y')).status, 0)
    assert.equal(await retention(), '1000')
    assert.equal((await atTerminal(alter('2000'))).status, 0)
    assert.deepEqual(await cli(alter('500')), { status: 0, stdout: `Changed ${name}: config\n`, stderr: '' })
    assert.equal(await retention(), '500')
  })
}
