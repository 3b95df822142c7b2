import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { before } from 'node:test'
import { commandsFor } from '../../support/commands.mjs'
import { addressFlags, atTerminal, cli, eventually, folderWith, refused, unique } from '../../support/helpers.mjs'
import { assertBrokerConfigs, heavyTopic, untilMoving } from '../../support/moves.mjs'
import { sizedTopic } from '../../support/sizes.mjs'

const kafkaFile = (...partitions) => JSON.stringify({ version: 1, partitions })

export function moveFiles(context) {
  const { stage, cluster, admin, address, witness, route, test } = context
  const { ok } = commandsFor(address)
  const start = (args, options) => cli([...args, ...addressFlags(address)], options)
  const assertLayout = (name, expected) =>
    eventually(async () => assert.deepEqual(await stage.layout(name), expected), 5000)

  before(() => stage.sweep())

  test('a saved rebalance is run later, elects, and is undone by its way back', async (t) => {
    const original = [1, 2, 3, 4].map(() => [1, 3])
    const name = await sizedTopic(
      context,
      original.map((replicas) => [100, ...replicas]),
    )
    const folder = folderWith(t)
    const [plan, wayBack] = [join(folder, 'plan.json'), join(folder, 'plan.rollback.json')]
    assert.match(await ok('rebalance', '--by', 'bytes', '--out', plan, '--yes'), /Nothing was moved/)
    const saved = JSON.parse(readFileSync(plan, 'utf8'))
    assert.deepEqual(Object.keys(saved), ['version', 'clusterId', 'moves'])
    assert.equal(saved.version, 1)
    assert.match((await start(['reassign', plan])).stderr, /pass --yes/)
    assert.match(await ok('reassign', plan, '--dry-run'), /KiB to copy, without a throttle/)
    assert.equal(existsSync(wayBack), false)
    assert.deepEqual(await stage.layout(name), original)

    await ok('reassign', plan, '--yes')
    const partitions = await witness.partitions(name)
    assert.deepEqual(partitions.map(({ leader }) => leader).sort(), cluster.ids)
    assert.match(await ok('reassign', plan, '--yes'), /Nothing to move/)
    assert.match(await ok('reassign', wayBack, '--yes', '--no-rollback'), /run the command elect/)
    await assertLayout(name, original)
    await stage.sweep()
  })

  test('the plans that earlier releases have saved still run', async (t) => {
    const name = await sizedTopic(
      context,
      [0, 1].map(() => [1, 1, 3]),
      'saved-moves',
    )
    const { id } = await admin.describeCluster()
    const sample = (file) =>
      readFileSync(new URL(`../../fixtures/${file}`, import.meta.url), 'utf8').replace('CLUSTER', id)
    for (const file of ['rebalance-unversioned.json', 'rebalance-v1.json']) {
      assert.equal((await admin.reassign(JSON.parse(sample(file)), { dryRun: true }))[0].status, 'started')
      await ok('reassign', join(folderWith(t, { [file]: sample(file) }), file), '--yes')
    }
    await assertLayout(name, [
      [2, 3],
      [3, 2],
    ])
    await refused(admin.reassign({ version: 2, clusterId: id, moves: [] }), 'INVALID_ARGUMENT', /version 2.*Upgrade/)
    await stage.sweep()
  })

  test('a file of Kafka’s tool runs, and one that names a log directory or is no such file is refused', async (t) => {
    const topic = await sizedTopic(context, [
      [10, 1],
      [10, 1],
    ])
    const good = { topic, partition: 0, replicas: [1, 2, 3], log_dirs: ['any', 'any', 'any'], comment: 'passed over' }
    const other = { topic, partition: 1, replicas: [2] }
    const refusals = {
      'directory.json': [kafkaFile(good, { ...other, log_dirs: ['/data/2'] }), /log_dirs of .*-1 name '\/data\/2'/],
      'short.json': [kafkaFile(good, { ...other, log_dirs: [] }), /Move 2: The log_dirs of .*-1 must be as many/],
      'topics.json': [JSON.stringify({ version: 1, topics: [{ topic }] }), /topics\.json: it lists topics/],
      'generated.json': [`Proposed partition reassignment configuration\n${kafkaFile(good)}`, /output of --generate/],
      'cut.json': [kafkaFile(good).slice(0, -5), /cut\.json: it is not JSON/],
    }
    const folder = folderWith(t, { 'windows.json': Buffer.from(`\ufeff${kafkaFile(other)}\r\n`, 'utf16le') })
    for (const [file, [text, reason]] of Object.entries(refusals)) {
      writeFileSync(join(folder, file), text)
      const { status, stderr } = await start(['reassign', join(folder, file), '--yes'])
      assert.equal(status, 1, file)
      assert.match(stderr, reason)
    }
    const taken = await start(['reassign', join(folder, 'windows.json'), '--rollback', join(folder, 'cut.json'), '-y'])
    assert.match(taken.stderr, /cut\.json exists, and is not the way back/)
    const unusable = await start(['reassign', join(folder, 'windows.json'), '--rollback', 'x'.repeat(300), '-y'])
    assert.match(unusable.stderr, /: its path is too long\.\n$/)
    assert.deepEqual(await stage.layout(topic), [[1], [1]])

    assert.equal((await admin.reassign(JSON.parse(kafkaFile(good))))[0].status, 'completed')
    await ok('reassign', join(folder, 'windows.json'), '--yes')
    await assertLayout(topic, [[1, 2, 3], [2]])
    const lower = { input: kafkaFile({ topic, partition: 0, replicas: [1] }) }
    assert.match(
      (await start(['reassign', '-', '--dry-run'], lower)).stdout,
      /lowers the replication factor of 1 partition/,
    )
  })

  test('a killed run keeps its way back through the rerun, and Kafka’s tool reads that', {
    needs: ['process', 'tools'],
  }, async (t) => {
    const slow = await heavyTopic(context, [[1, 3]])
    const quick = await sizedTopic(context, [[0, 4]])
    const moves = [
      { topic: slow, partition: 0, replicas: [3, 2] },
      { topic: quick, partition: 0, replicas: [3, 4] },
    ]
    const folder = folderWith(t, { 'm.json': kafkaFile(...moves) })
    const [file, wayBack] = [join(folder, 'm.json'), join(folder, 'm.rollback.json')]
    const first = start(['reassign', file, '--throttle', '10KB', '--yes'])
    await untilMoving(context, slow, 3)
    first.child.kill('SIGKILL')
    await first
    const saved = readFileSync(wayBack, 'utf8')
    assert.deepEqual(
      JSON.parse(saved).partitions.map(({ replicas }) => replicas),
      [[1, 3], [4]],
    )

    assert.match(await ok('reassign', file, '--throttle', '100MB', '--yes'), /moving already/)
    assert.equal(readFileSync(wayBack, 'utf8'), saved)
    await assertBrokerConfigs(context)
    const tool = ['--bootstrap-server', cluster.brokers, '--execute', '--reassignment-json-file', wayBack]
    const { status, stderr } = await cluster.java('org.apache.kafka.tools.reassign.ReassignPartitionsCommand', tool)
    assert.equal(status, 0, stderr)
    await eventually(async () =>
      assert.deepEqual([await stage.layout(slow), await stage.layout(quick)], [[[1, 3]], [[4]]]),
    )

    // Other moves under the old name must not take the place of that way back.
    await eventually(async () => assert.deepEqual(await admin.listReassignments(), []))
    writeFileSync(file, kafkaFile({ topic: quick, partition: 0, replicas: [1] }))
    await ok('reassign', file, '--yes')
    assert.deepEqual(readdirSync(folder).sort(), ['m.json', 'm.rollback-2.json', 'm.rollback.json'])
    assert.equal(readFileSync(wayBack, 'utf8'), saved)
  })

  test('a cancelled run is undone by its way back, although Kafka has reordered the replicas', {
    needs: 'process',
  }, async (t) => {
    if (route === 'zookeeper') return assert.match((await start(['moves', '--cancel'])).stderr, /broker route/)
    const topic = await heavyTopic(context, [[1, 3]])
    const folder = folderWith(t, { 'm.json': kafkaFile({ topic, partition: 0, replicas: [2, 3] }) })
    const first = start(['reassign', join(folder, 'm.json'), '--throttle', '10KB', '--yes'])
    await untilMoving(context, topic, 3)
    await ok('moves', '--cancel', '--yes')
    first.child.kill('SIGKILL')
    await first
    await assertLayout(topic, [[3, 1]])
    await ok('reassign', join(folder, 'm.rollback.json'), '--yes')
    await assertLayout(topic, [[1, 3]])
    const { stderr } = await start(['rebalance', '--out', join(folder, 'm.rollback.json')])
    assert.match(stderr, /exists, and is not a saved rebalance/)
  })

  test('a partition that moves while the question stands stops the run', { needs: 'terminal' }, async (t) => {
    const { name: topic } = await admin.createTopic({ name: unique(), assignment: [[1]] })
    const file = join(folderWith(t, { 'm.json': kafkaFile({ topic, partition: 0, replicas: [2] }) }), 'm.json')
    const meanwhile = () => admin.reassign([{ topic, partition: 0, replicas: [3] }])
    const { status, screen } = await atTerminal(['reassign', file, ...addressFlags(address)], 'y', meanwhile)
    assert.equal(status, 1)
    assert.match(screen, /is on \[3\] now/)
    assert.deepEqual(await stage.layout(topic), [[3]])
  })
}
