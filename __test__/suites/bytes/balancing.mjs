import assert from 'node:assert/strict'
import { before } from 'node:test'
import { commandsFor } from '../../support/commands.mjs'
import { eventually, folderWith, range, refused, unique, warnings } from '../../support/helpers.mjs'
import { whileProducing } from '../../support/moves.mjs'
import { KB, sizedTopic, sum } from '../../support/sizes.mjs'

/** Each broker has six replicas. Brokers 1 and 3 have 3 MB, and the others a tenth of that. */
const SKEWED = [...[900, 700, 500, 400, 300, 200].map((kb) => [kb, 1, 3]), ...range(6).map(() => [50, 4, 2])]

export function balancing(context) {
  const { stage, cluster, admin, address, witness, test } = context
  const loads = (name) => Promise.all(cluster.ids.map((id) => witness.bytesOn(id, name)))
  const { run } = commandsFor(address)

  function assertEven(bytes) {
    const share = sum(bytes) / bytes.length
    for (const load of bytes) assert.ok(Math.abs(load - share) <= 0.05 * share, `${bytes}`)
  }

  before(() => stage.sweep())

  test('brokers with equal counts are evened out by bytes, and drained, with no record lost', async (t) => {
    const name = await sizedTopic(context, SKEWED)
    const warned = warnings(t)
    const start = await loads(name)
    const least = sum(start.map((load) => Math.max(0, load - sum(start) / start.length)))
    const byCount = await admin.planRebalance({ sizes: true })
    assert.equal(sum(byCount.moves.map(({ bytes }) => bytes)), 0)
    assert.ok((await admin.planRebalance()).moves.every((move) => !('bytes' in move)))
    await refused(admin.planRebalance({ by: 'size' }), 'INVALID_ARGUMENT', /'count', 'bytes'/)

    await whileProducing(witness, name, async () => {
      const plan = await admin.planRebalance({ by: 'bytes' })
      const planned = sum(plan.moves.map(({ bytes }) => bytes))
      assert.ok(planned > 0.9 * least && planned <= 1.2 * least, `${planned} for ${least}`)
      const progress = []
      await admin.reassign(plan, { onProgress: ({ bytes }) => progress.push(bytes) })
      assert.equal(progress[0].done, 0)
      assert.equal(progress.at(-1).done, progress.at(-1).total)
      assert.ok(Math.abs(progress.at(-1).total - planned) < 50 * KB)
      await eventually(async () => assertEven(await loads(name)), 10_000)
      const { replicas } = await stage.stored(name)
      assert.ok(replicas.every(([a, b]) => cluster.options.racks[a - 1] !== cluster.options.racks[b - 1]))
      for (const id of cluster.ids) assert.ok(replicas.filter(([leader]) => leader === id).length <= 5, `${replicas}`)
      assert.deepEqual((await admin.planRebalance({ by: 'bytes' })).moves, [])
      assert.deepEqual(warned, [])

      await admin.reassign(await admin.planRebalance({ by: 'bytes', drain: [4] }))
      await eventually(async () => assert.equal(await witness.bytesOn(4, name), 0), 10_000)
      assertEven((await loads(name)).slice(0, 2))
      assert.equal(warned[0].code, 'UNBALANCED')
      assert.match(warned[0].message, /3 \(\+50%\) stay over 5% off .* unequal numbers of brokers/)
    })
    await stage.sweep()
  })

  test('every preview says what will be copied, and how long that takes', async (t) => {
    const name = await sizedTopic(context, SKEWED)
    await run('rebalance', '--yes')
    assert.match((await run('rebalance')).stdout, /Nothing to move\.\nThe bytes are uneven.*--by bytes/)

    const { stdout } = await run('rebalance', '--by', 'bytes', '--throttle', '10KB', '--dry-run')
    assert.match(stdout, /BYTES NOW +AFTER.*\n +1 +2\.9 MiB +█{18} +1\.6 MiB.*\n +2 +29\d\.\d KiB +██·+ +1\.6 MiB/)
    // Brokers 2 and 4 each take in 1.35 MB or a little more, and one broker may have to send both.
    assert.match(stdout, /2\.[5-9] MiB to copy, in about [234]m( \d+s)? at the throttle\./)

    const { name: other } = await admin.createTopic({ name: unique(), assignment: [[4]] })
    assert.match(
      (await run('rebalance', name, '--drain', '4', '--dry-run')).stdout,
      /Broker 4 keeps 1 replica of other/,
    )
    await admin.deleteTopic(other)

    // One more replica of all 3.3 MB.
    const copy = /3\.1 MiB to copy/
    assert.match((await run('alter', name, '-r', '3', '--dry-run')).stdout, /3\.1 MiB to copy, without a throttle\./)
    const cwd = folderWith(t, { 'a.yaml': `version: 1\ntopics: [{ name: ${name}, replicationFactor: 3 }]` })
    assert.match((await run('plan', cwd)).stdout, copy)
    assert.match((await run('plan', cwd, '--format', 'markdown')).stdout, copy)
    const applied = await run('apply', cwd, '--allow', 'data-movement', '--throttle', '1MB', '--dry-run')
    assert.match(applied.stdout, /3\.1 MiB to copy, in about \ds at the throttle/)
    assert.ok((await stage.layout(name)).every((replicas) => replicas.length === 2))
    await stage.sweep()
  })
}
