// kafka-topic-admin/testing as a user has it. package.test.mjs installs it, and runs it under Jest and Vitest.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { Admin, AdminError, configure, listTopics } from 'kafka-topic-admin'
import * as testing from 'kafka-topic-admin/testing'
import ts from 'typescript'
import { ROOT } from '../tools/run.mjs'
import { exec, folderWith, namesOf, range, refused, replicasOf, resultOf } from './support/helpers.mjs'
import { assertExamplesPass, UNIT_EXAMPLES } from './support/manual.mjs'

const { MemoryCluster, temporaryTopic } = testing
const freshAdmin = (options) => new Admin(new MemoryCluster(options).options)
const brokerIds = async (admin) => (await admin.describeCluster()).brokers.map(({ id }) => id)

describe('the entry point', () => {
  test('import and require give what testing.d.ts declares', () => {
    const declarations = readFileSync(join(ROOT, 'testing.d.ts'), 'utf8')
    const declared = [...declarations.matchAll(/^export (?:function|class) (\w+)/gm)].map(([, name]) => name)
    const required = createRequire(import.meta.url)('kafka-topic-admin/testing')
    assert.deepEqual(Object.keys(required).sort(), declared.sort())
    for (const name of declared) assert.equal(Reflect.get(testing, name), required[name], name)
  })

  const TYPED = `import { Admin, type Topic } from 'kafka-topic-admin'
    import { MemoryCluster, temporaryTopic } from 'kafka-topic-admin/testing'
    export function mistakes(cluster: MemoryCluster, admin: Admin) {
      // @ts-expect-error
      new MemoryCluster({ brokers: 'localhost:9092' })
      // @ts-expect-error
      cluster.options = {}
      // @ts-expect-error
      cluster.options.timeoutMs = 200
      const address: string = new MemoryCluster({ brokers: [{ id: 1, rack: null }] }).options.brokers
      // @ts-expect-error
      temporaryTopic(admin, { name: address, partitions: '3' })
    }
    async function main() {
      const admin = new Admin(new MemoryCluster({ brokers: [{ id: 1, rack: 'a' }, { id: 2, rack: 'b' }] }).options)
      {
        await using topic = await temporaryTopic(admin, { config: { 'retention.ms': '1h' } })
        const plain: Topic = topic
        console.log(await admin.topicExists(plain.name))
      }
      console.log(await admin.listTopics())
    }
    main()`

  for (const { moduleResolution, module, files } of [
    { moduleResolution: 'node16', module: 'node16', files: ['esm.mts', 'common.cts'] },
    { moduleResolution: 'node10', module: 'commonjs', files: ['old.ts'] },
  ]) {
    test(`its types resolve under ${moduleResolution}, and await using deletes a topic`, async (t) => {
      const folder = folderWith(t, Object.fromEntries(files.map((file) => [file, TYPED])))
      mkdirSync(join(folder, 'node_modules'))
      symlinkSync(ROOT, join(folder, 'node_modules/kafka-topic-admin'))
      const settings = {
        moduleResolution,
        module,
        target: 'es2022',
        strict: true,
        types: [],
        skipDefaultLibCheck: true,
      }
      const paths = files.map((file) => join(folder, file))
      const program = ts.createProgram(paths, ts.convertCompilerOptionsFromJson(settings, folder).options)
      assert.deepEqual(
        ts.getPreEmitDiagnostics(program).map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n')),
        [],
      )
      program.emit()
      for (const path of paths) {
        const result = await exec(process.execPath, [path.replace(/ts$/, 'js')])
        assert.deepEqual(result, { status: 0, stdout: 'true\n[]\n', stderr: '' })
      }
    })
  }

  test('the unit tests in docs/testing.md pass', () => assertExamplesPass(UNIT_EXAMPLES))
})

describe('MemoryCluster', () => {
  test('it has three brokers, or the count or the list that it is given', async () => {
    assert.deepEqual(await brokerIds(freshAdmin()), [1, 2, 3])
    assert.deepEqual(await brokerIds(freshAdmin({ brokers: 1 })), [1])
    const { route, brokers } = await freshAdmin({ brokers: [{ id: 7, rack: 'a' }, { id: 0 }] }).describeCluster()
    assert.equal(route, 'broker')
    assert.deepEqual(
      brokers.map(({ id, rack }) => ({ id, rack })),
      [
        { id: 0, rack: null },
        { id: 7, rack: 'a' },
      ],
    )
  })

  test('bad options and broker ids throw', () => {
    const cases = [
      [3, /must be an object/],
      [{ broker: 1 }, /Did you mean 'brokers'/],
      [{ brokers: 0 }, /from 1/],
      [{ brokers: [] }, /at least one broker/],
      [{ brokers: 'localhost:9092' }, /a number, or a list/],
      [{ brokers: [{ id: 1 }, { id: 1 }] }, /listed twice/],
      [{ brokers: [{ rack: 'a' }] }, /id is missing/],
    ]
    for (const [options, message] of cases)
      assert.throws(() => new MemoryCluster(options), { name: 'AdminError', code: 'INVALID_ARGUMENT', message })
    assert.throws(() => new MemoryCluster({ brokers: 1001 }), { code: 'LIMIT_EXCEEDED' })
    const cluster = new MemoryCluster()
    for (const method of ['stopBroker', 'startBroker']) {
      assert.throws(() => cluster[method](4), { code: 'INVALID_ARGUMENT', message: /Its brokers are 1, 2, 3/ })
      assert.throws(() => cluster[method]('1'), { code: 'INVALID_ARGUMENT' })
    }
  })

  test('Admins, configure and the environment share a cluster, and no other sees its topics', async () => {
    const { options } = new MemoryCluster()
    assert.deepEqual(Object.keys(options), ['brokers'])
    assert.ok(Object.isFrozen(options))
    const first = new Admin(options)
    await first.createTopic('orders', 1, 1)
    await first.close()
    assert.deepEqual(await new Admin({ ...options, readOnly: true }).listTopics(), ['orders'])
    configure(options)
    assert.deepEqual(await listTopics(), ['orders'])
    const env = { KAFKA_BOOTSTRAP_SERVERS: options.brokers }
    assert.deepEqual(await resultOf((lib) => lib.listTopics(), [], { env }), ['orders'])
    assert.deepEqual(await freshAdmin().listTopics(), [])
  })

  test('a stop and a start show in the very next read, and can be repeated', async () => {
    const cluster = new MemoryCluster()
    const admin = new Admin(cluster.options)
    await admin.createTopic({ name: 'orders', assignment: [[1, 2]] })
    const partition = async () => (await admin.describeTopic('orders')).partitions[0]
    for (const _ of range(2)) {
      cluster.stopBroker(1)
      assert.deepEqual(await brokerIds(admin), [2, 3])
      assert.deepEqual(await partition(), { id: 0, leader: 2, replicas: [1, 2], isr: [2], offlineReplicas: [1] })
    }
    for (const _ of range(2)) {
      cluster.startBroker(1)
      assert.deepEqual(await brokerIds(admin), [1, 2, 3])
      assert.deepEqual(await partition(), { id: 0, leader: 2, replicas: [1, 2], isr: [2, 1], offlineReplicas: [] })
    }
  })

  test('with every broker stopped a call fails in its time, or goes on when one starts', async () => {
    const cluster = new MemoryCluster({ brokers: 2 })
    const admin = new Admin(cluster.options)
    await admin.createTopic('orders', 1, 2)
    for (const id of [1, 2]) cluster.stopBroker(id)
    const waiting = admin.listTopics()
    const error = await refused(admin.createTopic('more', 1, 1, { timeoutMs: 500 }), 'CONNECTION_FAILED', /stopped/)
    assert.equal(error.outcome, 'not-applied')
    cluster.startBroker(2)
    assert.deepEqual(await waiting, ['orders'])
  })

  test('a child process that is given its address is told why that cannot work', async () => {
    const job = async ({ Admin }, options) => new Admin(options).listTopics()
    const { error, message } = await resultOf(job, [new MemoryCluster().options], { inWorker: false })
    assert.equal(error, 'INVALID_ARGUMENT')
    assert.match(message, /is a MemoryCluster of another process/)
  })

  if (process.platform === 'linux') {
    test('it opens no socket, and lets its process end', async () => {
      const job = async ({ Admin }) => {
        const { readdirSync, readFileSync, statSync } = require('node:fs')
        const { MemoryCluster, temporaryTopic } = require('kafka-topic-admin/testing')
        function countSockets() {
          const tables = readdirSync('/proc/self/net').filter((name) => /^(tcp|udp)6?$/.test(name))
          const rows = tables.flatMap((name) => readFileSync(`/proc/self/net/${name}`, 'utf8').split('\n'))
          const inodes = rows.map((row) => Number(row.trim().split(/\s+/)[9]))
          const open = readdirSync('/proc/self/fd').map((fd) =>
            statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }),
          )
          return open.filter((file) => file?.isSocket() && inodes.includes(file.ino)).length
        }
        const admin = new Admin(new MemoryCluster().options)
        const { name } = await temporaryTopic(admin, { replicationFactor: 3 })
        await admin.describeTopic(name, { offsets: true, sizes: true })
        const withCluster = countSockets()
        // A socket of our own shows that the count would see one.
        const server = require('node:net').createServer().listen(0, '127.0.0.1').unref()
        await require('node:events').once(server, 'listening')
        return { withCluster, withServer: countSockets() }
      }
      assert.deepEqual(await resultOf(job), { withCluster: 0, withServer: 1 })
    })
  }
})

describe('temporaryTopic', () => {
  test('its result is a plain Topic, with two methods that are not enumerable', async () => {
    const admin = freshAdmin()
    const topic = await temporaryTopic(admin)
    assert.match(topic.name, /^test-[0-9a-f]{16}$/)
    assert.deepEqual(topic, await admin.describeTopic(topic.name))
    assert.deepEqual(Reflect.ownKeys({ ...topic }), Object.keys(JSON.parse(JSON.stringify(topic))))
    const { delete: remove } = topic
    assert.equal(await remove(), undefined)
    assert.deepEqual(await admin.listTopics(), [])
  })

  test('names differ although Math.random and the clock stand still', async (t) => {
    t.mock.method(Math, 'random', () => 0.5)
    t.mock.method(Date, 'now', () => 0)
    const { options } = new MemoryCluster()
    const topics = await Promise.all(range(20).map(() => temporaryTopic(new Admin(options), { name: 'same' })))
    const job = ({ Admin }, options) => require('kafka-topic-admin/testing').temporaryTopic(new Admin(options))
    topics.push(await resultOf(job, [options]), await resultOf(job, [options]))
    assert.equal(new Set(namesOf(topics)).size, 22)
  })

  test('each count that is left out is 1, and the spec is read as JavaScript reads it', async () => {
    const admin = freshAdmin()
    const shapeOf = async (spec) => replicasOf(await temporaryTopic(admin, spec)).map((list) => list.length)
    assert.deepEqual(await shapeOf(Object.freeze({ partitions: 2 })), [1, 1])
    assert.deepEqual(await shapeOf({ name: undefined, partitions: undefined, replicationFactor: 3 }), [3])
    const fields = { name: 'orders', assignment: [[3, 1]], config: { 'flush.ms': 5 } }
    for (const spec of [
      Object.create({ ...fields, unrelated: 1 }),
      new Proxy({}, { get: (_, key) => fields[key] }),
      runInNewContext(`(${JSON.stringify(fields)})`),
    ]) {
      const topic = await temporaryTopic(admin, spec)
      assert.match(topic.name, /^orders-/)
      assert.deepEqual(replicasOf(topic), [[3, 1]])
      assert.deepEqual(topic.config, { 'flush.ms': '5' })
    }
  })

  test('in a realm without Symbol.asyncDispose it has the symbol that compilers fall back on', async () => {
    const file = join(ROOT, 'dist/testing.js')
    const realm = { exports: {}, require: createRequire(file), Symbol: { for: Symbol.for } }
    runInNewContext(readFileSync(file, 'utf8'), realm)
    const admin = freshAdmin()
    const topic = await realm.exports.temporaryTopic(admin)
    await topic[Symbol.for('Symbol.asyncDispose')]()
    assert.deepEqual(await admin.listTopics(), [])
  })

  test('bad arguments reject, and create nothing', async () => {
    const admin = freshAdmin()
    const cases = [
      [[], 'INVALID_ARGUMENT', /admin must be an Admin/],
      [[{ name: 'orders' }], 'INVALID_ARGUMENT', /admin must be an Admin/],
      [[admin, 'orders'], 'INVALID_ARGUMENT', /spec must be an object/],
      [[admin, {}, { dryRun: true }], 'INVALID_ARGUMENT', /Too many arguments/],
      [[admin, { name: 5 }], 'INVALID_ARGUMENT', /spec.name must be a string/],
      [[admin, { name: '' }], 'INVALID_ARGUMENT', /not empty/],
      [[admin, { name: 'a b' }], 'INVALID_TOPIC_NAME', /contains ' '/],
      [[admin, { name: 'x'.repeat(233) }], 'INVALID_TOPIC_NAME', /233 characters. Use at most 232/],
      [[admin, { numPartitions: 2 }], 'INVALID_ARGUMENT', /Did you mean 'partitions'/],
      [[admin, { partitions: null }], 'INVALID_ARGUMENT', /whole number/],
      [[admin, { replicationFactor: 4 }], 'INVALID_REPLICATION_FACTOR'],
    ]
    for (const [args, code, message] of cases) await refused(temporaryTopic(...args), code, message)
    assert.deepEqual(await admin.listTopics(), [])
    assert.equal((await temporaryTopic(admin, { name: 'x'.repeat(232) })).name.length, 249)
  })

  test('a deletion that has failed can be tried again, and one that has worked is not', async () => {
    const cluster = new MemoryCluster({ brokers: 1 })
    const admin = new Admin({ ...cluster.options, timeoutMs: 1000 })
    const topic = await temporaryTopic(admin)
    cluster.stopBroker(1)
    await refused(topic.delete(), 'CONNECTION_FAILED')
    cluster.startBroker(1)
    await Promise.all([topic.delete(), topic.delete()])
    assert.deepEqual(await admin.listTopics(), [])
    await admin.close()
    await topic[Symbol.asyncDispose]()
  })

  test('a failed create is taken back only if it may have written, and keeps its own error', async (t) => {
    for (const [outcome, topicsLeft] of Object.entries({ applied: 0, unknown: 0, 'not-applied': 1 })) {
      const admin = freshAdmin()
      const failure = new AdminError('TIMEOUT', 'Timed out.', { outcome })
      // No reply is lost in memory, so the failure is added to a create that has worked.
      t.mock.method(admin, 'createTopic', async (spec) => {
        await Admin.prototype.createTopic.call(admin, spec)
        throw failure
      })
      assert.equal(await refused(temporaryTopic(admin), 'TIMEOUT'), failure)
      assert.equal((await admin.listTopics()).length, topicsLeft, outcome)
      t.mock.method(admin, 'deleteTopic', () => Promise.reject(new AdminError('CONNECTION_FAILED', 'Gone.')))
      assert.equal(await refused(temporaryTopic(admin), 'TIMEOUT'), failure)
    }
  })

  test('taking a create back keeps to the Admin’s timeout', async (t) => {
    const cluster = new MemoryCluster({ brokers: 1 })
    const admin = new Admin({ ...cluster.options, timeoutMs: 200 })
    const deleting = t.mock.method(admin, 'deleteTopic')
    t.mock.method(admin, 'createTopic', async () => {
      cluster.stopBroker(1)
      throw new AdminError('TIMEOUT', 'Timed out.', { outcome: 'unknown' })
    })
    await refused(temporaryTopic(admin), 'TIMEOUT')
    await refused(deleting.mock.calls[0].result, 'CONNECTION_FAILED', / 200 ms/)
  })
})
