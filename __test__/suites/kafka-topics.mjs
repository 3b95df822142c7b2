import assert from 'node:assert/strict'
import { addressFlags, cli, eventually, unique } from '../support/helpers.mjs'

/** The same arguments through Kafka's own tool and ours. In a write, `@` stands for a name that differs by tool. */
export function dropIn({ stage, cluster, admin, address, test }) {
  async function compare(line) {
    const args = (tool) => [...addressFlags(address), ...line.replaceAll('@', tool).split(' ')]
    const [theirs, ours] = await Promise.all([cluster.topics(args('java')), cli(args('rust'))])
    const shape = ({ status, stdout }) => ({
      line,
      status,
      stdout: stdout.replace(/java|rust/g, '@').replace(/(topic command : ).*/s, '$1'),
    })
    assert.deepEqual(shape(ours), shape(theirs))
    assert.doesNotMatch(ours.stderr, /^\s+at /m)
  }
  async function compareAll(lines) {
    for (const line of lines) await compare(line)
  }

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
    await compareAll([
      '--create --topic @.x --replica-assignment 1:2,2:3 --config retention.ms=5 --config flush.ms=6',
      '--create --topic @.x --partitions 1 --replication-factor 1',
      '--create --topic @.x --partitions 1 --replication-factor 1 --if-not-exists',
      '--create --topic @.x --partitions 1 --replication-factor 9 --if-not-exists',
      '--create --topic @-y',
      '--create --topic @-z --partitions 0 --replication-factor 1',
      '--create --topic @-z --partitions 1 --replication-factor 1 --config retention.ms=7d',
      '--alter --topic @.x --partitions 3 --replica-assignment 1:2,2:3,3:1',
      '--alter --topic @.x --partitions 3',
      '--alter --topic @.x --config segment.ms=60000 --delete-config flush.ms',
      '--alter --topic @.x',
    ])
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
    ]),
  )

  test('deleting a.b spares axb', async () => {
    const stem = unique()
    const [named, lookalike] = [`${stem}-a.b`, `${stem}-axb`]
    await admin.createTopics([named, lookalike].map((name) => ({ name, assignment: [[1]] })))
    assert.equal((await cli([...addressFlags(address), '--delete', '--topic', named])).status, 0)
    await eventually(async () => assert.equal(await stage.stored(named), null))
    assert.notEqual(await stage.stored(lookalike), null)
  })
}
