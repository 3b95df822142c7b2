import assert from 'node:assert/strict'
import { linkSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Admin } from 'kafka-topic-admin'
import { commandsFor } from '../../support/commands.mjs'
import { addressFlags, cli, eventually, folderWith, refused, resultOf, unique } from '../../support/helpers.mjs'
import { deletions } from '../../support/plans.mjs'
import { relayFor } from '../../support/proxy.mjs'

/** The same fields, in each of the ways in which JavaScript can have them without `Object.keys` showing them. */
function disguises(fields) {
  class WithGetters {
    unrelated() {}
  }
  for (const [key, value] of Object.entries(fields))
    Object.defineProperty(WithGetters.prototype, key, { get: () => value })
  const hidden = Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, { value }]))
  return [
    Object.create({ ...fields, unrelated: 1 }),
    new WithGetters(),
    Object.create(null, hidden),
    new Proxy({}, { get: (_, key) => fields[key] }),
  ]
}

/** Doubt never widens a destructive call. */
export function doubt({ stage, cluster, admin, address, witness, route, test }) {
  const fresh = async (name = unique()) => (await admin.createTopic(name, 1, 1)).name
  const { run } = commandsFor(address)

  test('options are read through prototypes, getters and proxies', async () => {
    const [name, other] = [await fresh(), await fresh()]
    for (const options of disguises({ dryRun: true })) {
      assert.equal((await admin.deleteTopic(name, options)).dryRun, true)
      await refused(admin.electPreferredLeaders([name], options), 'INVALID_ARGUMENT', /dryRun/)
    }
    for (const options of disguises({ signal: AbortSignal.abort() }))
      await refused(admin.deleteTopic(name, options), 'ABORTED')
    for (const options of disguises({ ...address, readOnly: true }))
      await refused(new Admin(options).deleteTopic(name), 'READ_ONLY')
    for (const topics of disguises({ include: other }))
      assert.deepEqual(deletions(await admin.plan([], { prune: { topics } })), [other])
    const reopened = async (lib, address, name) => {
      lib.configure(Object.assign(Object.create({ readOnly: true }), address))
      await lib.close()
      return lib.deleteTopic(name)
    }
    assert.equal((await resultOf(reopened, [address, name])).error, 'READ_ONLY')
    assert.notEqual(await stage.stored(name), null)

    await admin.alterTopicConfig(name, { 'flush.ms': 5 })
    const config = Object.create({ 'flush.ms': 5 })
    assert.deepEqual((await admin.plan([{ name, config }], { prune: { config: true } })).steps, [])
  })

  test('a field that narrows a deletion is refused when it is undefined, and is absent for a read', async () => {
    const name = await fresh()
    for (const topics of [
      { include: undefined },
      { include: /./, exclude: undefined },
      Object.create({ include: undefined }),
    ])
      await refused(admin.plan([], { prune: { topics } }), 'INVALID_ARGUMENT', /clude is undefined/)
    await refused(admin.cancelReassignments({ include: undefined }), 'INVALID_ARGUMENT', /include is undefined/)
    for (const key of ['before', 'beforeOffsets'])
      await refused(admin.purgeTopic(name, { [key]: undefined }), 'INVALID_ARGUMENT', /is undefined/)
    assert.ok((await admin.listTopics({ include: undefined })).includes(name))
    assert.deepEqual((await admin.plan([], { prune: { topics: undefined } })).steps, [])
  })

  test('pruning takes a name that starts with _ only when it is named', async (t) => {
    const [kept, hidden] = [await fresh(), await fresh(unique('_schemas'))]
    const pruned = async (topics) => deletions(await admin.plan([], { prune: { topics } })).includes(hidden)
    for (const topics of [{}, { internal: true }, { include: /^_/ }]) assert.equal(await pruned(topics), false)
    for (const topics of [[hidden], { include: [/^x/, hidden] }]) assert.equal(await pruned(topics), true)
    const folder = folderWith(t, { 'a.yaml': `version: 1\ntopics: [{ name: ${kept} }]` })
    const planned = async (pattern) =>
      deletions(JSON.parse((await run('plan', folder, '--prune-topics', pattern, '--json')).stdout))
    assert.deepEqual(await planned('_.*'), [])
    assert.deepEqual(await planned(`none-.*|${hidden}`), [hidden])
  })

  test('a file that was passed over stops the command line from pruning', async (t) => {
    const [kept, meant] = [await fresh(), await fresh()]
    const manifest = (kind, name) => `apiVersion: kafka.strimzi.io/v1beta2\nkind: ${kind}\nmetadata: { name: ${name} }`
    const folder = folderWith(t, { 'a.yaml': manifest('KafkaTopic', kept), 'b.yaml': manifest('Kafkatopic', meant) })
    const pruning = await run('apply', folder, '--prune-topics', meant, '--allow', 'topic-deletion', '--yes')
    assert.equal(pruning.status, 1)
    assert.match(pruning.stderr, /^error: \S+b.yaml:1/)
    assert.notEqual(await stage.stored(meant), null)
    const planning = await run('plan', folder)
    assert.equal(planning.status, 0)
    assert.match(planning.stderr, /^warning: \S+b.yaml:1: passed over/)
  })

  test('a plan is never saved over a topic file', async (t) => {
    const text = `version: 1\ntopics: [{ name: ${unique()}, partitions: 1, replicationFactor: 1 }]`
    const folder = folderWith(t, { 'topics/in.yaml': text, 'topics/empty.yaml': '', 'plan.json': '' })
    const [file, link, saved] = ['topics/in.yaml', 'link', 'plan.json'].map((name) => join(folder, name))
    linkSync(file, link)
    const topics = join(folder, 'topics')
    for (const [path, out] of [
      [file, file],
      [topics, file],
      [file, link],
      ['-', file],
      [topics, join(topics, 'empty.yaml')],
    ]) {
      const { status, stderr } = await cli(['plan', path, '-o', out, ...addressFlags(address)], { input: text })
      assert.equal(status, 1)
      assert.match(stderr, /would overwrite a topic file/)
    }
    assert.equal(readFileSync(file, 'utf8'), text)
    for (const _ of ['new', 'again']) assert.equal((await run('plan', file, '-o', saved)).status, 2)
  })

  async function assertProtected(admin, name) {
    assert.equal((await admin.describeTopic(name)).internal, true)
    assert.equal((await admin.listTopics()).includes(name), false)
    await refused(admin.deleteTopic(name), 'INTERNAL_TOPIC')
    await refused(admin.purgeTopic(name), 'INTERNAL_TOPIC')
    await refused(admin.increasePartitions(name, 2), 'INTERNAL_TOPIC')
    assert.deepEqual((await admin.plan([], { prune: { topics: [name] } })).steps, [])
    const { id } = await admin.describeTopic(name)
    const step = { topic: name, incarnation: id, action: 'delete', from: { name }, to: null }
    await refused(
      admin.apply({ version: 1, clusterId: null, steps: [step] }, { allow: ['topic-deletion'] }),
      'INTERNAL_TOPIC',
    )
    assert.equal((await stage.layout(name)).length, 1)
  }

  test('the topic of tiered storage is protected like Kafka’s other own, and can still be altered', {
    needs: 'client',
  }, async (t) => {
    const [name, theirs] = ['__remote_log_metadata', witness.kafka.admin()]
    await refused(admin.createTopic(name, 1, 1), 'INTERNAL_TOPIC')
    await theirs.createTopics({
      topics: [{ topic: name, numPartitions: 1, replicationFactor: 1 }],
      waitForLeaders: false,
    })
    t.after(async () => {
      await theirs.deleteTopics({ topics: [name] })
      await theirs.disconnect()
      await eventually(async () => assert.equal(await stage.stored(name), null))
    })
    await eventually(() => witness.firstWrites(name, 1))
    await assertProtected(admin, name)
    const { status, stdout } = await run('alter', name, '-c', 'min.insync.replicas=2', '-r', '2')
    assert.equal(status, 0)
    assert.match(stdout, /replication factor to 2\n.*config\n$/)
  })

  if (route === 'broker') {
    test('so is a topic that Metadata flags as internal', { needs: 'sockets' }, async (t) => {
      const [{ name, id }, relay] = [await admin.createTopic(unique(), 1, 1), await relayFor(t, cluster, route)]
      // In Metadata the flag follows the topic's name and id. Only vendors' brokers set it for further names.
      const before = Buffer.concat([Buffer.from(name), Buffer.from(id, 'base64url')])
      relay.onReply = (frame) => {
        if (frame.includes(before)) frame.writeUInt8(1, frame.indexOf(before) + before.length)
      }
      await assertProtected(new Admin(relay.address), name)
    })
  }
}
