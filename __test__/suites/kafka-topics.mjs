import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { after } from 'node:test'
import { addressFlags, cli, eventually, folderWith, unique } from '../support/helpers.mjs'
import { pastedWords } from '../support/pasting.mjs'
import { TopicTool } from '../support/topic-tool.mjs'

const JAVA_EXCEPTION = /(?:[a-z]+\.)+\w+Exception: .*/
const ONE = '--partitions 1 --replication-factor 1'

/** What a script can lean on: the status, standard output, and the exception or the complaint on standard error. */
function asScriptsSee({ status, stdout, stderr }) {
  const complaint = stderr
    .split('\n')
    .find((line) => !line.startsWith('delete-config option is no longer supported'))
    // Kafka names these two in either order.
    .replace('[[config], [bootstrap-server]]', '[[bootstrap-server], [config]]')
  const exception = JAVA_EXCEPTION.exec(stderr)?.[0]
  const alike = (text) => text.replace(/\b(java|rust)(?=[-._,])(?!\.lang)/g, '@')
  return { status, stdout: alike(stdout), stderr: status === 0 ? '' : alike(exception ?? complaint) }
}

/**
 * The same arguments through Kafka's own tool and ours. In a write, `@` stands for a name that differs by tool. `''` is
 * an empty argument, as from a variable that is not set.
 */
export function dropIn({ stage, cluster, admin, address, route, test }) {
  let resident
  after(() => resident?.close())
  function inOneJvm(args) {
    resident ??= new TopicTool(cluster)
    return resident.run(args)
  }

  async function compare(line, { kafka = inOneJvm, connecting = addressFlags(address) } = {}) {
    const words = line.split(' ').map((word) => (word === "''" ? '' : word))
    const args = (tool) => [...connecting, ...words.map((word) => word.replaceAll('@', tool))]
    const [theirs, ours] = await Promise.all([kafka(args('java')), cli(args('rust'))])
    assert.deepEqual({ line, ...asScriptsSee(ours) }, { line, ...asScriptsSee(theirs) })
    assert.doesNotMatch(ours.stderr, /^\s+at /m)
    // Some scripts take any output at all, on either stream, for a failure.
    if (theirs.status === 0 && theirs.stdout + theirs.stderr === '') assert.equal(ours.stderr, '', line)
    return ours
  }
  async function compareAll(lines, options) {
    for (const line of lines) await compare(line, options)
  }
  /** Kafka's tool does not wait for a write to spread. The start of its next process leaves the time for that. */
  const AS_PROCESSES = { kafka: (args) => cluster.topics(args) }

  test('reads print what Kafka’s tool prints', { needs: 'tools' }, async () => {
    await stage.sweep()
    await compare('--list')
    const config = {
      'retention.ms': 5,
      'cleanup.policy': 'compact,delete',
      'min.insync.replicas': 2,
      'segment.bytes': '10MB',
      'max.message.bytes': 2000,
      'compression.type': 'lz4',
    }
    await admin.createTopics(
      ['orders', 'a.b', 'axb', 'users', 'Zed'].map((name, n) => ({
        name,
        partitions: 1 + n,
        replicationFactor: 2,
        config: n % 2 ? {} : config,
      })),
    )
    await compareAll([
      '-list --topic=a.b,users --exclude-internal stray',
      '--describe',
      '--describe --topic or.*',
      '--describe --topics-with-overrides',
      '--describe --at-min-isr-partitions',
      '--describe --topic none',
      '--describe --topic none --if-exists',
      '--list --topic (',
      ...(address.brokers ? [`--describe --topic-id ${(await admin.describeTopic('users')).id}`] : []),
    ])
    await stage.without(3, () =>
      compareAll([
        '--describe',
        '--describe --under-replicated-partitions',
        '--describe --unavailable-partitions',
        '--describe --under-min-isr-partitions',
      ]),
    )
  })

  test('writes print what Kafka’s tool prints, and do the same', { needs: 'tools' }, async () => {
    await compareAll(
      [
        '--create --topic @.x --replica-assignment 1:2,2:3 --config retention.ms=5 --config flush.ms=6',
        '--create --topic @.x --partitions 1 --replication-factor 1',
        '--create --topic @.x --partitions 1 --replication-factor 1 --if-not-exists',
        '--create --topic @.x --partitions 1 --replication-factor 9 --if-not-exists',
        '--create --topic @-y',
        '--alter --topic @.x --partitions 3 --replica-assignment 1:2,2:3,3:1',
        '--alter --topic @.x --partitions 3',
        '--alter --topic @.x --config segment.ms=60000 --delete-config flush.ms',
        '--alter --topic @.x',
      ],
      AS_PROCESSES,
    )
    assert.deepEqual(await stage.stored('rust.x'), await stage.stored('java.x'))
    await compareAll(['--delete --topic @.x,none', '--delete --topic none', '--delete --topic none --if-exists'])
    await eventually(async () => assert.equal(await stage.stored('rust.x'), null))
  })

  test('mistakes in the flags end as in Kafka’s tool', { needs: 'tools' }, () =>
    compareAll([
      '--list --describe',
      '--desc',
      '--list --topic',
      '--list --config a=b',
      '--delete',
      '--list --topic a --topic b',
      '--create --topic a --partitions x --replication-factor 1',
      '--describe --topics-with-overrides --unavailable-partitions',
      '--describe --if-exists',
      '--create --topic a --partition 1 --replication-factor 1',
      '--create --topic a --partitions --replication-factor 1',
      "--create --topic a --partitions '' --replication-factor 1",
      '--create --topic a --partitions 3000000000 --replication-factor 1',
      '--alter --topic a --partitions 3 --replication-factor 3',
      '--alter --topic none --config retention.ms=5',
      '--alter --entity-type topics --entity-name a --add-config retention.ms=5',
    ]),
  )

  test('a create fails with Kafka’s exception and sentence', { needs: 'tools' }, async () => {
    await admin.createTopics(['taken', 'taken.too'].map((name) => ({ name, assignment: [[1]] })))
    const { stderr } = await compare(`--create --topic taken ${ONE}`)
    assert.match(stderr, /TopicExistsException: Topic 'taken' already exists.\nPass --if-not-exists/)
    await compareAll([
      `--create --topic taken ${ONE} --if-not-exists`,
      `--create --topic taken_too ${ONE} --if-not-exists`,
      ...["''", '.', 'a,b', '"a"', 'x'.repeat(250)].map((name) => `--create --topic ${name} ${ONE}`),
      '--create --topic new --partitions 0 --replication-factor 1',
      '--create --topic new --partitions 1 --replication-factor -1',
      '--create --topic new --partitions 1 --replication-factor 9',
      '--create --topic new --replica-assignment 1:1',
      '--create --topic new --replica-assignment 1:x',
    ])
    if (route === 'zookeeper') return
    const forbidden = await cli([...addressFlags(address), '--create', '--topic', 'forbidden'])
    assert.match(forbidden.stderr, /errors.PolicyViolationException: Ask the platform team about forbidden/)
    await compareAll([
      '--create --topic new --replica-assignment 1:2,1',
      '--create --topic new --replica-assignment 77',
      `--create --topic new ${ONE} --config segment.bytes=1024`,
    ])
  })

  test('a bad config fails with Kafka’s exception and sentence', { needs: 'tools' }, async () => {
    const create = (config) => `--create --topic new ${ONE} --config ${config}`
    const { stderr } = await compare(create('log.retention.hours=1'))
    assert.match(stderr, /^(Unknown topic config|Kafka refused) .* On a topic, write 'retention.ms/m)
    const configs = [
      'retention.ms=',
      'retention.ms=1,cleanup.policy=compact',
      'retention.ms=7d',
      'retention.ms=-2',
      'segment.bytes=9999999999',
      'min.insync.replicas=two',
      'cleanup.policy=[compact,delete]',
      'compression.type=zip',
      'min.cleanable.dirty.ratio=2',
      'min.cleanable.dirty.ratio=half',
      'preallocate=yes',
    ]
    await compareAll(configs.map(create))
    await compare(`--create --topic @-format ${ONE} --config message.format.version=2.0`)
  })

  test('an alter, a describe and a delete fail with Kafka’s exception and sentence', { needs: 'tools' }, async () => {
    await admin.createTopic({ name: 'two', assignment: [[1], [2]] })
    await compareAll([
      ...[2, 1, 0].map((total) => `--alter --topic two --partitions ${total}`),
      '--alter --topic two --delete-config retention.mss',
      '--alter --topic none --partitions 3',
      "--describe --topic ''",
      "--delete --topic ''",
      '--delete --topic *',
      ...(route === 'broker' ? ['--alter --topic two --partitions 4 --replica-assignment 1,2,1'] : []),
    ])
  })

  if (route === 'broker') {
    test('a cluster that is not up fails with Kafka’s timeout, and our reason', { needs: 'tools' }, async (t) => {
      const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
      t.after(() => server.close())
      await once(server, 'listening')
      const brokers = `127.0.0.1:${server.address().port}`
      const folder = folderWith(t, { quick: 'default.api.timeout.ms=1000\nrequest.timeout.ms=1000' })
      const connecting = ['--bootstrap-server', brokers, '--command-config', join(folder, 'quick')]
      for (const line of ['--list', '--create --topic a.b'])
        assert.ok((await compare(line, { connecting })).stderr.includes(brokers))
    })
  }

  test('the command for a line of kafka-configs.sh does what that tool does', { needs: 'tools' }, async () => {
    const [theirs, ours] = [unique(), unique()]
    await admin.createTopics([theirs, ours].map((name) => ({ name, assignment: [[1]], config: { 'flush.ms': 5 } })))
    const args = (name) => [
      ...addressFlags(address),
      ...['--alter', '--entity-type', 'topics', '--entity-name', name, '--delete-config', 'flush.ms'],
      ...['--add-config', 'retention.ms=1000,cleanup.policy=[compact,delete]'],
    ]
    const [{ status, stderr }] = await Promise.all([
      cli(args(ours)),
      cluster.java(`${route === 'broker' ? 'org.apache.kafka.tools' : 'kafka.admin'}.ConfigCommand`, args(theirs)),
    ])
    assert.equal(status, 1)
    assert.deepEqual((await stage.stored(ours)).config, { 'flush.ms': '5' })
    assert.equal((await cli(await pastedWords(stderr))).status, 0)
    await eventually(async () => assert.deepEqual(await stage.stored(ours), await stage.stored(theirs)), 10_000)
  })

  test('deleting a.b spares axb', async () => {
    const stem = unique()
    const [named, lookalike] = [`${stem}-a.b`, `${stem}-axb`]
    await admin.createTopics([named, lookalike].map((name) => ({ name, assignment: [[1]] })))
    assert.equal((await cli([...addressFlags(address), '--delete', '--topic', named])).status, 0)
    await eventually(async () => assert.equal(await stage.stored(named), null))
    assert.notEqual(await stage.stored(lookalike), null)
  })
}
