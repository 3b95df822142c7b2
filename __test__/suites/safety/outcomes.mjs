import assert from 'node:assert/strict'
import { Admin } from 'kafka-topic-admin'
import { addressFlags, cli, eventually, range, refused, settle, unique, warnings } from '../../support/helpers.mjs'
import {
  heavyTopic,
  NO_THROTTLE_LISTS,
  throttleOnLeader,
  untilMoving,
  untilNoMoves,
  untilSettled,
} from '../../support/moves.mjs'
import { blackHole, connectedTo, DESCRIBE_CONFIGS, LIST_OFFSETS, relayFor } from '../../support/proxy.mjs'

/** Outcomes, results, risks and previews are true. */
export function outcomes(context) {
  const { stage, cluster, admin, address, witness, route, test } = context

  test('ensureTopic resolves with what remains when its time runs out, and an abort says that it wrote', async (t) => {
    const [seen, update] = [warnings(t), { update: true, allow: ['data-movement'] }]
    t.after(() => admin.clearThrottles())
    async function withSlowTopic(work) {
      const name = await heavyTopic(context)
      await throttleOnLeader(context, name)
      try {
        await work({ name, replicationFactor: 2, config: { 'flush.ms': 5 } })
      } finally {
        // A move that is left running keeps the broker's rates, and fails later tests.
        await admin.alterTopicConfig(name, NO_THROTTLE_LISTS)
        await untilNoMoves(context, [name])
      }
      await untilSettled(context, name, 2)
    }
    await withSlowTopic(async (spec) => {
      const { action, drift } = await admin.ensureTopic(spec, { ...update, timeoutMs: 3000 })
      assert.equal(action, 'updated')
      assert.deepEqual(
        drift.map(({ action }) => action),
        ['set-config', 'set-replication-factor'],
      )
      assert.match(seen[0].message, /may have been updated, in whole or in part.* is still moving/)
    })
    await withSlowTopic(async (spec) => {
      const [abort, untouched] = [new AbortController(), await admin.createTopic(unique(), 1, 1)]
      // Growing is not allowed, so this item ends with a warning. Nothing else shows that it is done before the abort.
      const drifted = { name: untouched.name, partitions: 2 }
      const ensuring = admin.ensureTopics([spec, drifted], { ...update, signal: abort.signal })
      await untilMoving(context, spec.name, 2)
      await eventually(() => assert.ok(seen.some(({ topic }) => topic === drifted.name)))
      abort.abort()
      const { outcome, results } = await refused(ensuring, 'ABORTED')
      assert.notEqual(outcome, 'not-applied')
      assert.equal(results[0].error.outcome, outcome)
      assert.equal(results[1].value.action, 'unchanged')
    })
  })

  test('after an abort at any write, or just after it, no call says not-applied', { needs: 'sockets' }, async (t) => {
    const relay = await relayFor(t, cluster, route)
    const calls = [
      (admin, name, options) => admin.alterTopicConfig(name, { 'flush.ms': 5 }, options),
      (admin, name, options) => admin.increasePartitions(name, 2, options),
      (admin, name, options) => admin.setReplicationFactor(name, 2, { throttleBytesPerSecond: '9MB', ...options }),
      (admin, name, options) => admin.ensureTopic({ name, config: { 'flush.ms': 5 } }, { update: true, ...options }),
    ]
    for (const call of calls) {
      for (const requestsLater of [0, 1, 6]) {
        const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
        const abort = new AbortController()
        let since = -1
        relay.onRequest = (request) => {
          if ((since >= 0 || request.isChange) && ++since === requestsLater) abort.abort()
        }
        const { error } = await settle(call(new Admin(relay.address), name, { signal: abort.signal }))
        assert.ok(since >= 0)
        assert.equal(error?.code ?? 'ABORTED', 'ABORTED')
        assert.notEqual(error?.outcome, 'not-applied')
      }
    }
    await admin.clearThrottles()
  })

  /** A relay that lets no change through while the test lasts. */
  async function relayHoldingChanges(t) {
    const relay = await relayFor(t, cluster, route)
    const ended = blackHole(t)
    relay.onRequest = ({ isChange }) => isChange && ended
    return relay
  }

  test('a call whose time runs out in its write says TIMEOUT and unknown, since it has reached the cluster', {
    needs: 'sockets',
  }, async (t) => {
    const [relay, options] = [await relayHoldingChanges(t), { timeoutMs: 3000 }]
    const calls = {
      alter: (admin, name) => admin.alterTopicConfig(name, { 'flush.ms': 5 }, options),
      grow: (admin, name) => admin.increasePartitions(name, 2, options),
      delete: (admin, name) => admin.deleteTopic(name, options),
      reassign: (admin, topic) => admin.reassign([{ topic, partition: 0, replicas: [2] }], options),
    }
    const running = Object.entries(calls).map(async ([label, call]) => {
      const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
      const { error } = await settle(call(await connectedTo(relay), name))
      return [label, error?.code, error?.outcome]
    })
    assert.deepEqual(
      await Promise.all(running),
      Object.keys(calls).map((label) => [label, 'TIMEOUT', 'unknown']),
    )
  })

  test('ensureTopic whose time runs out in its write warns that it may have updated', {
    needs: 'sockets',
  }, async (t) => {
    const [relay, seen] = [await relayHoldingChanges(t), warnings(t)]
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
    const spec = { name, config: { 'flush.ms': 5 } }
    const relayed = await connectedTo(relay)
    const { action, drift } = await relayed.ensureTopic(spec, { update: true, timeoutMs: 3000 })
    assert.deepEqual([action, drift.length, seen[0].code], ['unchanged', 1, 'DRIFT'])
    assert.match(seen[0].message, /may have been updated, in whole or in part\. Timed out/)
  })

  if (route === 'broker') {
    test('ensureTopic that cannot read its update back says so, and not that the update failed', {
      needs: 'sockets',
    }, async (t) => {
      const [relay, seen] = [await relayFor(t, cluster, route), warnings(t)]
      const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
      const relayed = await connectedTo(relay)
      // A grow reads no config after its write, so the next such read is the comparison's.
      const isReadBack = ({ type }) => type === DESCRIBE_CONFIGS && relay.requests.some(({ isChange }) => isChange)
      relay.onRequest = (request) => isReadBack(request) && 'lose-request'
      const options = { update: true, allow: ['key-remap'], timeoutMs: 5000 }
      const { action } = await relayed.ensureTopic({ name, partitions: 2 }, options)
      assert.deepEqual([action, (await stage.layout(name)).length], ['updated', 2])
      assert.match(seen[0].message, /may have been updated.* could not be read back/)
    })

    test('ensureTopic that cannot confirm new partitions, its own or another’s, shows them and warns', {
      needs: 'sockets',
    }, async (t) => {
      const [relay, seen] = [await relayFor(t, cluster, route), warnings(t)]
      const [own, anothers] = await admin.createTopics(range(2).map(() => ({ name: unique(), assignment: [[1]] })))
      const isConfirmation = ({ type, frame }, name) =>
        type === LIST_OFFSETS && frame.includes(name) && hasChanged(name)
      const hasChanged = (name) => relay.requests.some(({ isChange, frame }) => isChange && frame.includes(name))
      relay.onRequest = async (request) => {
        if (request.isChange && request.frame.includes(anothers.name)) await admin.increasePartitions(anothers.name, 2)
        return [own, anothers].some(({ name }) => isConfirmation(request, name)) && 'lose-request'
      }
      const specs = [
        { name: own.name, partitions: 2 },
        { name: anothers.name, config: { 'flush.ms': 5 } },
      ]
      const options = { update: true, allow: ['key-remap'], timeoutMs: 6000 }
      const ensuring = specs.map(async (spec) => {
        const { action, drift, partitions } = await (await connectedTo(relay)).ensureTopic(spec, options)
        const codes = seen.filter(({ topic }) => topic === spec.name).map(({ code }) => code)
        assert.deepEqual([action, drift, partitions.length, codes], ['updated', [], 2, ['CHECK_SKIPPED']])
      })
      await Promise.all(ensuring)
    })

    test('a broker that never shows another client’s partitions is a warning, and keeps no service from starting', {
      needs: 'sockets',
    }, async (t) => {
      const [relay, seen] = [await relayFor(t, cluster, route), warnings(t)]
      const { name } = await admin.createTopic({ name: unique(), assignment: [[1]] })
      let firstMetadata
      relay.onReply = (frame, port) => {
        const isMetadata = frame.includes(name) && frame.includes('127.0.0.1')
        if (port !== cluster.port('RELAYED', 1) || !isMetadata) return
        firstMetadata ??= Buffer.from(frame)
        // Bytes 4 to 8 are the correlation id.
        return Buffer.concat([firstMetadata.subarray(0, 4), frame.subarray(4, 8), firstMetadata.subarray(8)])
      }
      const relayed = new Admin(relay.address)
      await relayed.ensureTopic({ name })
      await admin.increasePartitions(name, 2, { assignment: [[2]] })
      const { action, drift, partitions } = await relayed.ensureTopic({ name, partitions: 2 })
      assert.deepEqual([action, drift, partitions.length], ['unchanged', [], 2])
      assert.match(seen[0].message, /Broker 1 shows only 1 of the 2 partitions/)
    })
  }

  test('a purge drops the records that were acknowledged just before it', async () => {
    for (const _ of range(6)) {
      const { name } = await admin.createTopic(unique(), 1, 3)
      const [partition] = await witness.partitions(name)
      await witness.write(name, partition, ['a', 'b', 'c'], 1)
      assert.deepEqual((await admin.purgeTopic(name)).partitions[0].offsets, { earliest: 3, latest: 3 })
      await assert.rejects(witness.records(name, partition), { type: 'OFFSET_OUT_OF_RANGE' })
    }
  })

  test('each change that can lose records has the risk data-loss', async () => {
    const lags = { 'min.compaction.lag.ms': '1h', 'delete.retention.ms': '1h' }
    const [compacted, plain] = await admin.createTopics(
      ['compact', 'delete'].map((policy) => ({
        name: unique(),
        assignment: [[1]],
        config: { 'cleanup.policy': policy, ...lags },
      })),
    )
    const cases = [
      [compacted, 'min.compaction.lag.ms', '1m', 'data-loss'],
      [compacted, 'delete.retention.ms', '1m', 'data-loss'],
      [compacted, 'delete.retention.ms', '9d', null],
      [plain, 'delete.retention.ms', '1m', null],
      [plain, 'unclean.leader.election.enable', true, 'data-loss'],
      [plain, 'unclean.leader.election.enable', false, null],
      [plain, 'remote.log.delete.on.disable', true, 'data-loss'],
      [plain, 'remote.storage.enable', false, null],
    ]
    for (const [{ name }, key, value, risk] of cases) {
      const plan = await admin.plan([{ name, config: { [key]: value } }])
      assert.equal(plan.steps[0].risk, risk, `${key}=${value}`)
      if (risk) await refused(admin.apply(plan), 'UNSAFE_CHANGE', /data-loss/)
    }
  })

  test('a dry run makes the checks of the real run, and writes nothing', async (t) => {
    await stage.sweep()
    const seen = warnings(t)
    const { name } = await admin.createTopic({ name: unique(), assignment: [[1], [1]] })
    const before = await stage.stored(name)
    const badThrottle = await cli(['rebalance', '--dry-run', '--throttle', 'fast', ...addressFlags(address)])
    assert.match(badThrottle.stderr, /throttle must be .* not 'fast'/)
    const reader = new Admin({ ...address, readOnly: true })
    const options = { allow: ['data-movement', 'key-remap'], throttleBytesPerSecond: '1MB', dryRun: true }
    const applyDry = async (spec) => reader.apply(await reader.plan([{ name, ...spec }]), options)
    const steps = await applyDry({ partitions: 3, replicationFactor: 2, config: { 'flush.ms': 5 } })
    assert.deepEqual(
      steps.map(({ status, dryRun }) => [status, dryRun]),
      Array(3).fill(['applied', true]),
    )
    await refused(applyDry({ replicationFactor: 9 }), 'INVALID_REPLICATION_FACTOR')
    await reader.deleteTopic(name, { dryRun: true })
    await reader.purgeTopic(name, { dryRun: true })
    assert.deepEqual(await stage.stored(name), before)
    assert.deepEqual(await witness.config(1), {})
    assert.deepEqual(seen, [])
  })
}
