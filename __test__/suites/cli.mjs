import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { addressFlags, atTerminal, cli, folderWith, unique } from '../support/helpers.mjs'
import { LIST_OFFSETS, relayFor } from '../support/proxy.mjs'

export function subcommands({ stage, cluster, admin, address, route, test }) {
  const env =
    route === 'broker' ? { KAFKA_BOOTSTRAP_SERVERS: cluster.brokers } : { KAFKA_ZOOKEEPER_CONNECT: cluster.zookeeper }
  const run = (line, options) => cli(line.split(' '), { env, ...options })
  async function ok(line, options) {
    const { status, stdout, stderr } = await run(line, options)
    assert.equal(status, 0, stderr)
    assert.ok(!stdout.includes('\x1b'))
    return stdout
  }
  const json = async (line) => JSON.parse(await ok(`${line} --json`))

  test('a topic is created, shown, altered, purged and deleted', { needs: 'moves' }, async () => {
    const name = unique()
    assert.equal(
      await ok(`create ${name} -p 2 -r 1 -c retention.ms=7d`),
      `Created ${name} (2 partitions, replication factor 1)\n`,
    )
    assert.deepEqual(await json(`list --match ${name}`), [name])
    assert.match(await ok(`list -l ${name}`), /PARTITIONS +REPLICAS .* HEALTH\n\S+ +2 +1 +0 B +empty +0 +ok\n$/)
    assert.match(await ok(`describe ${name}`), /retention.ms = 7d\n.*RECORDS +SIZE\n.* 0 B\n/)
    assert.equal((await run(`alter ${name} -c flush.ms=1 -p 1`)).status, 1)
    assert.match((await run(`alter ${name} -c retention.ms=1d --delete-config retention.ms`)).stderr, /both set and/)
    assert.deepEqual((await json(`alter ${name} -p 3 -r 2 --delete-config retention.ms`)).config, {})
    assert.match(
      (await run(`delete ${name} none --yes`)).stderr,
      /^error: 1 of 2 failed.\n {2}\S+: not done\n {2}none: not done/,
    )
    for (const verb of ['purge', 'delete']) assert.match((await run(`${verb} ${name}`)).stderr, /pass --yes/)
    assert.deepEqual(
      (await stage.stored(name)).replicas.map((list) => list.length),
      [2, 2, 2],
    )
    assert.equal((await json(`purge ${name} --yes`)).name, name)
    assert.deepEqual(await json(`delete ${name} none --if-exists --yes`), [
      { name, deleted: true },
      { name: 'none', deleted: false },
    ])
    assert.equal(await stage.stored(name), null)
  })

  test('plan, apply and export go round, with an exit status for drift', async (t) => {
    const name = unique()
    const file = (retention) =>
      `version: 1\ntopics:\n  - { name: ${name}, partitions: 2, replicationFactor: 9, config: { retention.ms: ${retention} } }`
    const saved = join(folderWith(t), 'plan.json')
    const planned = await run(`plan - -r 1 --out ${saved}`, { input: file('7d') })
    assert.deepEqual(
      [planned.status, planned.stdout.split('\n')[0], JSON.parse(readFileSync(saved)).steps.length],
      [2, `+ ${name}`, 1],
    )
    await ok(`apply ${saved} --yes`)
    assert.equal(await ok('plan -', { input: await ok(`export ${name}`) }), 'No changes.\n')
    const risky = await run('apply - -r 1 --yes', { input: file('1d') })
    assert.deepEqual(
      [risky.status, /7d → 1d {2}! data-loss/.test(risky.stdout), /--allow data-loss/.test(risky.stderr)],
      [1, true, true],
    )
    await ok('apply - -r 1 --yes --allow data-loss', { input: file('1d') })
    assert.deepEqual((await stage.stored(name)).config, { 'retention.ms': '86400000' })
    const { stderr } = await run('plan -', { input: 'version: 1\ntopics: [{ name: a, "\\e[2Jx": 1 }]' })
    assert.deepEqual([/<stdin>:2/.test(stderr), stderr.includes('\x1b')], [true, false])
  })

  test('cluster and rebalance draw the load', { needs: 'moves' }, async () => {
    await stage.sweep()
    const { name } = await admin.createTopic({ name: unique(), assignment: cluster.ids.map(() => [1]) })
    assert.match(await ok('cluster'), /█{20}\n.*·{20}\n/)
    assert.match(await ok('rebalance --yes'), /BEFORE +AFTER/)
    assert.deepEqual((await stage.stored(name)).replicas.flat().sort(), cluster.ids)
    assert.deepEqual((await json('rebalance')).moves, [])
    // The command line counts the load by itself, and has to find even what the planner has evened out.
    for (const { id, replicas, leaders } of (await json('cluster')).brokers)
      assert.deepEqual({ replicas, leaders }, { replicas: 1, leaders: 1 }, `broker ${id}`)
  })

  /** A topic, and the arguments that delete it through a relay that loses every request for offsets. */
  async function uncountableTopic(t) {
    const name = unique()
    await admin.createTopic(name, 1, 1)
    const relay = await relayFor(t, cluster, 'broker')
    relay.onRequest = ({ type }) => type === LIST_OFFSETS && 'lose-request'
    return { name, relay, args: ['delete', name, '--timeout', '3', ...addressFlags(relay.address)] }
  }

  if (route === 'broker') {
    const needs = ['sockets', 'process']

    test('a topic whose leader gives no offsets can be deleted, also after a Ctrl-C', { needs }, async (t) => {
      const { name, relay, args } = await uncountableTopic(t)
      const loseOffsets = relay.onRequest
      const interrupted = cli([...args, '-y'])
      relay.onRequest = (request) => {
        if (request.type === LIST_OFFSETS && !interrupted.child.killed) interrupted.child.kill('SIGINT')
        return loseOffsets(request)
      }
      assert.equal((await interrupted).status, 130)
      assert.notEqual(await stage.stored(name), null)

      const { status, stdout, stderr } = await cli([...args, '-y'])
      assert.equal(status, 0, stderr)
      assert.match(stdout, /READERS\n\S+ +1 +\? +\? +\? +unknown\n/)
      assert.match(stderr, /records could not be counted/)
      assert.equal(await stage.stored(name), null)
    })

    test('a topic that replaces an uncounted one during the question is not deleted', { needs }, async (t) => {
      const { name, args } = await uncountableTopic(t)
      const { status, screen } = await atTerminal(args, 'y', async () => {
        await admin.deleteTopic(name)
        await admin.createTopic(name, 2, 1)
      })
      assert.equal(status, 1, screen)
      assert.match(screen, /could not be counted.*was replaced/s)
      assert.equal((await stage.stored(name)).replicas.length, 2)
    })
  }

  test('Ctrl-C says what may have been done, and a closed pipe ends quietly', {
    needs: ['sockets', 'process'],
  }, async (t) => {
    const relay = await relayFor(t, cluster, route)
    const interrupted = cli(['create', 'x', 'y', '-p', '1', '-r', '1', ...addressFlags(relay.address)])
    relay.onRequest = ({ isWrite }) =>
      isWrite && interrupted.child.kill('SIGINT') && interrupted.then(() => 'lose-request')
    const { status, stderr } = await interrupted
    assert.deepEqual(
      [status, stderr],
      [130, 'Interrupted.\n  x: may or may not be done\n  y: may or may not be done\n'],
    )
    const piped = cli(['--list', ...addressFlags(address)])
    piped.child.stdout.destroy()
    assert.deepEqual(await piped, { status: 0, stdout: '', stderr: '' })
  })

  test('help has examples and fits 80 columns, and a slip gets a suggestion', async () => {
    const names = [...(await ok('help')).matchAll(/^ {2}([a-z]+) {2,}/gm)]
      .map(([, name]) => name)
      .filter((name) => name !== 'help')
    assert.equal(names.length, 17)
    for (const name of names) {
      const help = await ok(`${name} --help`)
      assert.deepEqual([help.includes('Examples:'), help.split('\n').filter((line) => line.length > 80)], [true, []])
    }
    assert.match((await run('create a --partition 3')).stderr, /Did you mean --partitions/)
    assert.match((await run('lsit')).stderr, /Did you mean list/)
  })
}
