// What is wrong, and what can still be known meanwhile. Each test tries every route, so that a broker stops only once.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { Admin } from 'kafka-topic-admin'
import { freePort } from '../../../tools/cluster/ports.mjs'
import { commandsFor } from '../../support/commands.mjs'
import { addressFlags, cli, eventually, exec, range, refused, unique, warnings } from '../../support/helpers.mjs'
import { takesWrites } from '../../support/moves.mjs'
import { DESCRIBE_CONFIGS, relayFor } from '../../support/proxy.mjs'
import { record } from '../../support/watching.mjs'

const MIN_ISR_2 = { 'min.insync.replicas': 2 }

export function health({ stage, cluster, admin, witness, address, test }) {
  const admins = stage.routes.map((route) => new Admin(stage.address(route)))
  const onEachRoute = (work) => Promise.all(admins.map(work))
  const { run } = commandsFor(address)
  const create = async (assignment, config) => (await admin.createTopic({ name: unique(), assignment, config })).name
  const first = (topic) => ({ topic, partition: 0 })
  const sorted = (...names) => names.sort().map(first)

  /** Resolves with a function that asks the health example. */
  async function healthExample(t, ...names) {
    const PORT = await freePort()
    const env = { PORT, KAFKA_BOOTSTRAP_SERVERS: cluster.brokers }
    const server = exec(process.execPath, ['examples/health-endpoint.mjs', ...names], { env })
    t.after(() => server.child.kill())
    const status = async () => (await fetch(`http://127.0.0.1:${PORT}/`)).status
    await eventually(status)
    return status
  }

  test('a minimum above the factor is a problem only where the release refuses writes for it', async () => {
    await stage.sweep()
    const name = await create([[1]], MIN_ISR_2)
    const message = 'min.insync.replicas exceeds the replicas: 1 partition refusing acks=all'
    const problems = (await takesWrites(witness, name))
      ? []
      : [{ code: 'REFUSING_WRITES', message, partitions: [first(name)] }]
    assert.equal(problems.length, stage.since('3.7') ? 0 : 1)
    await onEachRoute(async (admin) => assert.deepEqual(await admin.checkHealth(), { ok: !problems.length, problems }))
    const { status, stdout } = await run('health')
    assert.deepEqual([status, stdout], problems.length ? [2, `${message}\n`] : [0, 'No problems.\n'])
    await refused(admin.checkHealth([unique('missing')]), 'TOPIC_NOT_FOUND')
    await admin.deleteTopic(name)
  })

  test('a frozen broker is found within a health check’s time', { needs: 'process' }, async (t) => {
    const frozen = cluster.ids.at(-1)
    const [led, elsewhere] = [await create([[frozen]]), await create([[1]], stage.since('3.7') ? MIN_ISR_2 : {})]
    const examples = [await healthExample(t, led), await healthExample(t, elsewhere)]
    const statuses = () => Promise.all(examples.map((status) => status()))
    await eventually(async () => assert.deepEqual(await statuses(), [200, 200]))
    await onEachRoute((admin) => admin.checkHealth([led]))
    cluster.freeze(frozen)
    try {
      const message = `broker ${frozen} does not answer: 1 partition unavailable`
      const problem = (code) => ({ code, message, broker: frozen, partitions: [first(led)] })
      const isFound = async (admin) => {
        const { problems } = await admin.checkHealth([led, elsewhere], { timeoutMs: 800 })
        assert.deepEqual(problems, [problem('BROKER_DOWN'), problem('UNAVAILABLE')])
      }
      // On a busy machine a healthy broker can miss such a limit too. The frozen one stays listed for longer than this.
      const soon = (check) => eventually(check, 2500)
      const [listed, described] = await Promise.all([
        run('list', '-l', led, elsewhere),
        run('describe', led),
        onEachRoute((admin) => soon(() => isFound(admin))),
        soon(async () => assert.deepEqual(await statuses(), [503, 200])),
      ])
      assert.match(described.stdout, /groups unknown\n$/)
      assert.equal(listed.status, 0, listed.stderr)
      assert.match(listed.stdout, new RegExp(`^${led} .* 1 offline$`, 'm'))
      assert.match(listed.stdout, new RegExp(`^${elsewhere} .* 0 B .* ok$`, 'm'))
    } finally {
      cluster.freeze(frozen, false)
    }
    await stage.healthy()
    await admin.deleteTopics([led, elsewhere])
  })

  if (!cluster.kraft) {
    // Such a broker asks ZooKeeper for a topic's config, and while that is down each request takes one of its few threads.
    test('checks, watches and listings do not pile up config reads that brokers leave unanswered', async (t) => {
      const [name, relay, seen] = [await create([[1, 2]]), await relayFor(t, cluster, 'broker'), warnings(t)]
      const relayed = new Admin({ ...relay.address, timeoutMs: 4000 })
      const watch = record(t, relayed, [name], { config: true })
      await watch.next(`existing ${name}`)
      const back = new AbortController()
      const isBack = once(back.signal, 'abort')
      t.after(() => back.abort())
      let held = 0
      relay.onRequest = ({ type }) => type === DESCRIBE_CONFIGS && ++held && isBack
      const describing = cli(['describe', name, ...addressFlags(relay.address)])
      for (const _ of range(4)) assert.equal((await relayed.checkHealth([name], { timeoutMs: 800 })).ok, true)
      const { status, stdout, stderr } = await describing
      assert.equal(status, 0, stderr)
      assert.match(stdout, /PARTITION/)
      assert.match(stderr, /ZooKeeper may be down/)
      assert.ok(seen.some(({ message }) => /ZooKeeper may be down/.test(message)))
      // One for each client, and one more if that has turned to another broker meanwhile.
      assert.ok(held <= 3, `${held} requests`)
      back.abort()
      await admin.alterTopicConfig(name, { 'flush.ms': 5 })
      await watch.next(`config-changed ${name}`)
    })
  }

  test('a broker that is down is one cause, and its groups are unknown', async (t) => {
    const group = unique('group')
    const unread = await create(cluster.ids.map((id) => [id]))
    await witness.commit(group, unread, { 0: 0 })
    // A cluster in memory has no such topic, and always a coordinator.
    const coordinator = (await witness.partitions('__consumer_offsets'))?.[0].leader
    const down = coordinator ?? cluster.ids.at(-1)
    const other = cluster.ids.find((id) => id !== down)
    const [thin, strict, whole] = [
      await create([[down, other]]),
      await create([[other, down]], MIN_ISR_2),
      await create([[other]]),
    ]
    const names = [thin, strict, whole, unread]
    const watches = admins.map((admin) => record(t, admin, [strict, whole]))
    for (const watch of watches) await watch.next(...[strict, whole].sort().map((name) => `existing ${name}`))

    await stage.without(down, async () => {
      const message = `broker ${down} is down: 2 partitions under-replicated, 1 refusing acks=all, 1 unavailable`
      const lost = { topic: unread, partition: cluster.ids.indexOf(down) }
      const problem = (code, partitions) => ({ code, message, broker: down, partitions })
      const all = [...sorted(thin, strict), lost].sort((a, b) => (a.topic < b.topic ? -1 : 1))
      const problems = [
        problem('BROKER_DOWN', all),
        problem('UNAVAILABLE', [lost]),
        problem('REFUSING_WRITES', [first(strict)]),
      ]
      await onEachRoute((admin) =>
        eventually(async () => assert.deepEqual(await admin.checkHealth(names), { ok: false, problems })),
      )
      assert.equal((await witness.partitions(strict, other))[0].isr.length, 1)
      for (const watch of watches)
        assert.deepEqual((await watch.next(`health-changed ${strict}`))[0].topic.partitions[0].isr, [other])

      const seen = warnings(t)
      if (stage.since('3.0')) {
        assert.equal('lastWrite' in (await admin.describeTopic(unread, { lastWrite: true })), false)
        assert.match(seen[0].message, /last write .* is not known/)
      }
      const [shown, listed, brokers] = await Promise.all([
        run('health', ...names),
        run('list', '-l', strict),
        run('cluster'),
        onEachRoute((admin) =>
          refused(admin.describeTopics([unread], { only: 'empty' }), 'CLUSTER_ERROR', /no leader/),
        ),
        coordinator &&
          onEachRoute(async (admin) => {
            const short = { timeoutMs: 3000 }
            const [{ consumers }] = await Promise.all([
              admin.describeTopic(whole, { consumers: true }),
              refused(admin.deleteTopic(whole, { ifUnused: true, ...short }), 'TIMEOUT', /no coordinator/),
              refused(admin.describeTopics([whole], { only: 'no-consumers', ...short }), 'TIMEOUT', /no coordinator/),
            ])
            assert.equal(consumers, null)
            assert.ok(seen.some(({ code, message }) => code === 'CHECK_SKIPPED' && /no coordinator/.test(message)))
          }),
      ])
      assert.deepEqual([shown.status, shown.stdout], [2, `${message}\n`])
      assert.match(listed.stdout, /1 refusing acks=all\n$/)
      assert.match(brokers.stdout, new RegExp(`^ +${down} +down +- +0 +[1-9]`, 'm'))
    })
    for (const watch of watches) await watch.next(`health-changed ${strict}`)
    assert.deepEqual(await admin.checkHealth(names), { ok: true, problems: [] })
    assert.equal((await admin.describeTopic(unread, { consumers: true })).consumers[0].group, group)
  })
}
