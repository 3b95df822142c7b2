import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  addressFlags,
  atTerminal,
  cli,
  eventually,
  folderWith,
  namesOf,
  onTerminal,
  unique,
} from '../support/helpers.mjs'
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

  test('alter takes several topics or a pattern, and checks all before it changes one', async () => {
    const stem = unique()
    const [a, b, wide, other] = ['a', 'b', 'wide', 'other'].map((part) => `${stem}-${part}`)
    await admin.createTopics(
      [a, b, wide, other].map((name) => ({ name, partitions: name === wide ? 4 : 1, replicationFactor: 1 })),
    )
    const stored = async (name) => {
      const { replicas, config } = await stage.stored(name)
      return { partitions: replicas.length, config }
    }
    for (const picking of [`${a} ${wide}`, `${a} none`, `none --match ${a}`])
      assert.equal((await run(`alter ${picking} -p 2 -c flush.ms=5`)).status, 1, picking)
    assert.equal((await json(`alter ${a} ${b} -p 2 -c flush.ms=5 --dry-run`)).length, 2)
    assert.match((await run(`alter --match ${a} -p 2`)).stderr, /key-remap.*pass --yes/s)
    assert.deepEqual(await stored(a), { partitions: 1, config: {} })

    assert.equal(
      await ok(`alter ${a} ${b} ${a} -p 2`),
      `Changed ${a}: partitions to 2\nChanged ${b}: partitions to 2\n`,
    )
    const altered = await json(`alter ${a} --match ${stem}-(b|w.*) -c flush.ms=5`)
    assert.deepEqual(namesOf(altered), [a, b, wide])
    await eventually(async () => {
      assert.deepEqual(await stored(a), { partitions: 2, config: { 'flush.ms': '5' } })
      assert.deepEqual(await stored(b), { partitions: 2, config: { 'flush.ms': '5' } })
      assert.deepEqual(await stored(wide), { partitions: 4, config: { 'flush.ms': '5' } })
    })
    assert.deepEqual(await stored(other), { partitions: 1, config: {} })
    assert.deepEqual(namesOf(await json(`alter --match ${a} -c flush.ms=5`)), [a])
    assert.equal(
      await ok(`alter ${a} ${other} -c flush.ms=5 --dry-run`),
      `Already as asked: ${a}\nWould change ${other}: config\n`,
    )
    assert.deepEqual(await json('alter --match nothing -p 2'), [])
  })

  test('a question names the cluster, and alter takes only the topics that it has shown', {
    needs: 'terminal',
  }, async (t) => {
    const stem = unique()
    const [shown, late] = [`${stem}-a`, `${stem}-b`]
    await admin.createTopic(shown, 1, 1)
    const contexts = { KAFKA_TOPIC_ADMIN_CONTEXTS: join(folderWith(t), 'contexts.json') }
    await ok(`context add staging ${addressFlags(address).join(' ')}`, { env: contexts })
    await ok('context use staging', { env: contexts })
    const args = ['alter', '--match', `${stem}-.*`, '-c', 'flush.ms=5']
    const { status, screen } = await atTerminal(args, 'y', () => admin.createTopic(late, 1, 1), contexts)
    assert.equal(status, 0, screen)
    assert.match(screen, /^Using the current context, staging\./)
    const { id } = await admin.describeCluster()
    const last = (address.brokers ?? address.zookeeper).split(',').at(-1)
    assert.match(screen, new RegExp(`\\nCluster: staging at ${last}( and \\d more)?, id ${id}\\r\\n`))
    await eventually(async () => assert.deepEqual((await stage.stored(shown)).config, { 'flush.ms': '5' }))
    assert.deepEqual((await stage.stored(late)).config, {})
  })

  test('alter of several topics that is killed between its writes is finished by a rerun', {
    needs: ['sockets', 'process'],
  }, async (t) => {
    const names = [unique(), unique()]
    await admin.createTopics(names.map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    const args = ['alter', ...names, '-c', 'flush.ms=5', '-p', '2']
    const relay = await relayFor(t, cluster, route)
    const killed = cli([...args, ...addressFlags(relay.address)])
    let writes = 0
    relay.onRequest = ({ isChange }) =>
      isChange && ++writes > 1 && killed.child.kill('SIGKILL') && killed.then(() => 'lose-request')
    assert.equal((await killed).status, null)
    for (const name of names) assert.equal((await stage.stored(name)).replicas.length, 1)

    await ok(args.join(' '))
    for (const name of names) {
      const { replicas, config } = await stage.stored(name)
      assert.equal(replicas.length, 2)
      assert.deepEqual(config, { 'flush.ms': '5' })
    }
  })

  test('alter does not undo what another client does to a topic that needed no change', {
    needs: ['terminal', 'moves'],
  }, async () => {
    const [due, fine] = [unique(), unique()]
    await admin.createTopic(due, 1, 1, { config: { 'retention.ms': 1000 } })
    await admin.createTopic(fine, 1, 2, { config: { 'retention.ms': 5000 } })
    const races = [
      [['-c', 'retention.ms=5000'], () => admin.alterTopicConfig(fine, { 'retention.ms': -1 })],
      [['-r', '2'], () => admin.setReplicationFactor(fine, 3)],
    ]
    for (const [flags, meanwhile] of races) {
      const args = ['alter', '--match', `${due}|${fine}`, ...flags, ...addressFlags(address)]
      const { status, screen } = await atTerminal(args, 'y', meanwhile)
      assert.equal(status, 1, screen)
      assert.match(screen, /has been changed by someone else/)
    }
    const { replicas, config } = await stage.stored(fine)
    assert.equal(replicas[0].length, 3)
    assert.deepEqual(config, { 'retention.ms': '-1' })
  })

  test('a question shows what it is about when standard output goes to a file', { needs: 'terminal' }, async (t) => {
    const { name } = await admin.createTopic(unique(), 1, 1)
    const line = `"$0" dist/cli/main.js delete ${name} > "$1"`
    const asking = onTerminal(['sh', '-c', line, process.execPath, join(folderWith(t), 'log')], { env })
    await eventually(() => assert.match(asking.output.stdout, /\[y\/N\]/), 20_000)
    asking.child.stdin.write('n\n')
    assert.ok((await asking).stdout.includes(name))
  })

  test('a delete that fails for one topic says that it has deleted another', { needs: 'terminal' }, async () => {
    const [deleted, gone] = [unique(), unique()]
    await admin.createTopics([deleted, gone].map((name) => ({ name, partitions: 1, replicationFactor: 1 })))
    const args = ['delete', deleted, gone, '--json', ...addressFlags(address)]
    const { screen } = await atTerminal(args, 'y', () => admin.deleteTopic(gone))
    assert.equal(JSON.parse(/\{"name".*\}/.exec(screen)[0]).outcome, 'applied')
    assert.equal(await stage.stored(deleted), null)
  })

  test('a context guards its cluster by its id, and against writes', async (t) => {
    const name = unique()
    const folder = folderWith(t)
    const { id } = await admin.describeCluster()
    const fields = address.brokers ? { bootstrapServer: address.brokers } : address
    const contexts = { prod: { ...fields, clusterId: id, readOnly: true }, moved: { ...fields, clusterId: 'other' } }
    writeFileSync(join(folder, 'contexts.json'), JSON.stringify({ version: 1, contexts }))
    // The address in the environment is outranked.
    const options = { env: { ...env, KAFKA_TOPIC_ADMIN_CONTEXTS: join(folder, 'contexts.json') } }
    const codeOf = async (line) => JSON.parse((await run(`${line} --json`, options)).stderr).code
    assert.equal(await codeOf(`--context moved create ${name} -p 1 -r 1`), 'WRONG_CLUSTER')
    assert.equal(await codeOf(`--context prod create ${name} -p 1 -r 1`), 'READ_ONLY')
    await ok(`--context prod create ${name} -p 1 -r 1 --dry-run`, options)
    assert.equal(await stage.stored(name), null)
    await ok(`--context prod create ${name} -p 1 -r 1 --no-read-only`, options)
    assert.match((await run(`delete ${name} --yes --context prod`, options)).stderr, /context prod is read-only/)
    assert.notEqual(await stage.stored(name), null)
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
}
