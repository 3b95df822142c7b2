// The subcommands of someone on call.
import assert from 'node:assert/strict'
import { stripVTControlCharacters } from 'node:util'
import { commandsFor } from '../../support/commands.mjs'
import { addressFlags, atTerminal, eventually, unique } from '../../support/helpers.mjs'
import { heavyTopic, throttleOnLeader, untilMoving, untilNoMoves } from '../../support/moves.mjs'

const DAY = 86_400_000

export function onCallCommands(context) {
  const { stage, admin, witness, address, test } = context
  const { run, ok } = commandsFor(address)

  /** With one record for each of these ages in days, in its first partition. */
  async function topicWith(name, ages, assignment = [[1]]) {
    await admin.createTopic({ name, assignment, config: { 'retention.ms': -1 } })
    const timestamps = ages.map((days) => Date.now() - days * DAY)
    if (ages.length > 0) await witness.writeAt(name, (await witness.partitions(name))[0], timestamps)
    return name
  }

  test('list finds what is large, what is on a broker, and what can go', async () => {
    const stem = unique('list')
    const empty = await topicWith(`${stem}-a`, [])
    const idle = await topicWith(`${stem}-b`, [50, 40], [[2], [1]])
    const busy = await topicWith(`${stem}-c`, [60, 50, 40, 2])
    await witness.commit(unique('group'), idle, { 0: 0 })
    const listed = async (...flags) => (await ok('list', '--match', `${stem}-.*`, ...flags)).trimEnd().split('\n')
    const [long, bySize, idlers, empties, unneeded, onBroker] = await Promise.all([
      listed('-l', '--sort', 'last-write'),
      listed('--sort', 'size'),
      listed('--idle', '30d'),
      listed('--only', 'empty'),
      listed('--idle', '30d', '--only', 'no-consumers'),
      listed('-l', '--broker', '1', '--sort', 'size'),
    ])
    assert.match(long[0], /^TOPIC +PARTITIONS +REPLICAS +SIZE +LAST WRITE +GROUPS +HEALTH$/)
    assert.match(long[1], new RegExp(`^${busy} +1 +1 +[1-9]\\d+ B +2d ago +0 +ok$`))
    assert.match(long[2], new RegExp(`^${idle} +2 +1 +[1-9]\\d+ B +40d ago +1 +ok$`))
    assert.match(long[3], new RegExp(`^${empty} +1 +1 +0 B +empty +0 +ok$`))
    assert.deepEqual(bySize, [busy, idle, empty])
    assert.deepEqual(idlers, [empty, idle])
    assert.deepEqual(empties, [empty])
    assert.deepEqual(unneeded, [empty])
    assert.match(onBroker[3], new RegExp(`^${idle} +2 +1 +0 B`))
    assert.match((await run('list', '--idle', '30')).stderr, /Expected a duration/)
  })

  test('purge and delete show the readers, and --if-unused refuses', async (t) => {
    const [name, group] = [await topicWith(unique(), [9, 5, 1]), unique('group')]
    await witness.commit(group, name, { 0: 1 })
    await witness.join(t, group, [name])
    const preview = new RegExp(`READERS\n${name} +1 +3 +\\d+ B +1d ago +1 member\n[^]*LAG\n +${group} +1 +2\n`)
    const [deleting, trimming, described, guarded, badDay] = await Promise.all([
      ok('delete', name, '--dry-run'),
      ok('purge', name, '--older-than', '3d', '--dry-run'),
      ok('describe', name),
      run('delete', name, '--if-unused', '--yes'),
      run('purge', name, '--before', '2026-02-31', '--yes'),
    ])
    assert.match(deleting, preview)
    assert.match(trimming, preview)
    assert.match(trimming, /Would drop 2 records older than/)
    assert.match(described, new RegExp(`last write 1d ago\n[^]*LAG\n +${group} +1 +2\n$`))
    assert.deepEqual([guarded.status, badDay.status], [1, 1])
    assert.match(guarded.stderr, new RegExp(`being read by group '${group}'`))
    assert.match(badDay.stderr, /Expected a time/)
    assert.match((await run('purge', name, '--before', '2999-01-01', '--yes')).stderr, /lies in the future/)
    assert.deepEqual(await witness.earliestOffsets(name), [0])

    assert.match(
      await ok('purge', name, '--before', new Date(Date.now() - 7 * DAY).toISOString(), '-y'),
      /Dropped 1 record /,
    )
    assert.match(await ok('purge', name, '--before-offsets', '0:2', '-y'), /Dropped 1 record\n/)
    assert.deepEqual(await witness.earliestOffsets(name), [2])
  })

  test('list and describe show a running move, and cluster the disks', async (t) => {
    const name = await heavyTopic(context)
    await throttleOnLeader(context, name)
    t.after(async () => {
      await admin.alterTopicConfig(name, { 'leader.replication.throttled.replicas': null })
      await untilNoMoves(context, [name])
      await admin.clearThrottles()
    })
    await admin.reassign([{ topic: name, partition: 0, replicas: [2] }], { wait: false })
    await untilMoving(context, name, 2)
    const [listed, described, brokers] = await Promise.all([
      ok('list', '-l', name),
      ok('describe', name, '--all-configs'),
      ok('cluster'),
    ])
    assert.match(listed, / 1 moving\n$/)
    assert.match(described, /partition 0 is moving to 2, adding 2, removing 1\n/)
    if (stage.routes[0] === 'broker') assert.match(described, /cleanup.policy = delete \(default\)/)
    assert.match(brokers, /BROKER +USED +FREE\n +1 +\d+\.\d MiB +[\d.]+ [GT]iB +█[█·]{39} \d+%\n/)
  })

  test('watch prints events until Ctrl-C', async () => {
    const name = await topicWith(unique(), [])
    const watching = run('watch', name, '--config', '--interval', '20ms')
    await eventually(() => assert.match(watching.output.stdout, /existing/))
    await admin.alterTopicConfig(name, { 'retention.ms': '7d' })
    await eventually(() =>
      assert.match(watching.output.stdout, /config-changed .* retention.ms -1 \(unlimited\) → 7d\n/),
    )
    watching.child.kill('SIGINT')
    const { status, stderr } = await watching
    assert.deepEqual({ status, stderr }, { status: 130, stderr: '' })
  })

  test('with a name of 70 characters, every line fits a terminal of 80', { needs: 'terminal' }, async () => {
    const name = await topicWith(unique('long').padEnd(70, '-name'), [9, 1])
    await witness.commit(unique('group').padEnd(70, '-name'), name, { 0: 1 })
    const commands = [['list', '-l', name], ['describe', name], ['delete', name, '--dry-run'], ['cluster'], ['health']]
    const screens = await Promise.all([
      ...commands.map((command) => atTerminal([...command, ...addressFlags(address)])),
      atTerminal(['purge', name, '--older-than', '3d', ...addressFlags(address)], 'n'),
    ])
    for (const { screen } of screens)
      assert.deepEqual(
        screen.split('\r\n').filter((line) => stripVTControlCharacters(line).length > 80),
        [],
      )
    for (const { screen } of screens.slice(0, 3)) assert.ok(screen.includes(name), screen)
    assert.match(screens.at(-1).screen, /offsets only.*Drop 1 record older than .*\?/s)
    assert.deepEqual(await witness.earliestOffsets(name), [0])
  })
}
