// The suites for someone on call, on the cluster in memory, and what a watch does that no cluster has a part in.
import assert from 'node:assert/strict'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { describe, test } from 'node:test'
import { Worker } from 'node:worker_threads'
import { Admin } from 'kafka-topic-admin'
import { MemoryCluster } from 'kafka-topic-admin/testing'
import { NEWEST_STAGE } from './suites/newest.mjs'
import { runOnCall } from './suites/on-call/index.mjs'
import { cli, eventually, refused, resultOf } from './support/helpers.mjs'
import { MemoryStage } from './support/memory.mjs'
import { record } from './support/watching.mjs'

runOnCall(MemoryStage.start(NEWEST_STAGE))

describe('the end of a watch', () => {
  const DONE = { done: true, value: undefined }

  async function withTopics(...names) {
    const cluster = new MemoryCluster()
    const admin = new Admin(cluster.options)
    await admin.createTopics(names.map((name) => ({ name })))
    return { cluster, admin }
  }

  const iterate = (watch) => watch[Symbol.asyncIterator]()

  test('an abort, close() and return() end it quietly, while it waits and while it has events left', async () => {
    const endings = [({ stop }) => stop.abort(), ({ admin }) => admin.close(), ({ events }) => events.return()]
    for (const end of endings) {
      for (const hasEventsLeft of [false, true]) {
        const [{ admin }, stop] = [await withTopics('a', 'b'), new AbortController()]
        const events = iterate(admin.watchTopics(hasEventsLeft ? {} : ['a'], { signal: stop.signal }))
        assert.equal((await events.next()).value.topic.name, 'a')
        const waiting = hasEventsLeft ? undefined : events.next()
        await end({ admin, stop, events })
        assert.deepEqual(await (waiting ?? events.next()), DONE)
        await admin.close()
      }
    }
  })

  test('a mistake, a closed Admin and a cluster that is not there reject the first next()', async () => {
    const { cluster, admin } = await withTopics('a')
    const first = (...values) => iterate(admin.watchTopics(...values)).next()
    await refused(first({}, { intervalMs: 0 }), 'INVALID_ARGUMENT', /intervalMs/)
    await refused(first({}, { interval: 5 }), 'INVALID_ARGUMENT', /Did you mean 'intervalMs'/)
    await refused(first({}, 5), 'INVALID_ARGUMENT', /options must be an object/)
    await refused(first(['a b']), 'INVALID_TOPIC_NAME')
    assert.deepEqual(await first({}, { signal: AbortSignal.abort() }), DONE)
    for (const id of [1, 2, 3]) cluster.stopBroker(id)
    await refused(first({}, { timeoutMs: 50 }), 'CONNECTION_FAILED')
    await admin.close()
    await refused(first(), 'CLOSED')
  })

  test('each outage gives one warning, and the watch goes on', async (t) => {
    const cluster = new MemoryCluster({ brokers: 1 })
    const admin = new Admin(cluster.options)
    const seen = []
    const listener = (warning) => warning.operation === 'watchTopics' && seen.push(warning.code)
    subscribe('kafka-topic-admin:warning', listener)
    t.after(() => unsubscribe('kafka-topic-admin:warning', listener))
    await admin.createTopic('a')
    const watch = record(t, admin, {}, { timeoutMs: 100 })
    await watch.next('existing a')
    for (const name of ['b', 'c']) {
      cluster.stopBroker(1)
      await eventually(() => assert.notEqual(seen.length, 0))
      cluster.startBroker(1)
      await admin.createTopic(name)
      await watch.next(`created ${name}`)
      assert.deepEqual(seen.splice(0), ['BROKERS_UNREACHABLE'])
    }
  })

  test('the command line warns of each outage too', async (t) => {
    const cluster = new MemoryCluster({ brokers: 1 })
    const admin = new Admin(cluster.options)
    await admin.createTopic('first')
    const watching = cli(['watch', '--interval', '10ms', '--timeout', '1', '-b', cluster.options.brokers])
    t.after(() => watching.child.kill())
    for (const [index, name] of ['first', 'second'].entries()) {
      await admin.createTopic(name, 1, 1, { ifNotExists: true })
      await eventually(() => assert.match(watching.output.stdout, new RegExp(name)))
      cluster.stopBroker(1)
      await eventually(() => assert.equal(watching.output.stderr.match(/lost the cluster/g).length, index + 1), 10_000)
      cluster.startBroker(1)
    }
  })

  test('it keeps the process alive until break, and no longer', async () => {
    async function program({ Admin }) {
      const admin = new Admin(new (require('kafka-topic-admin/testing').MemoryCluster)().options)
      setTimeout(() => admin.createTopic('late'), 300).unref()
      for await (const { type } of admin.watchTopics({}, { intervalMs: 10 })) return type
    }
    assert.equal(await resultOf(program), 'created')
  })

  test('a worker can be ended in mid-watch', async () => {
    const { cluster, admin } = await withTopics('a')
    async function program() {
      const { parentPort, workerData } = require('node:worker_threads')
      const watch = new (require('kafka-topic-admin').Admin)(workerData).watchTopics(
        { include: /./ },
        { intervalMs: 1 },
      )
      for await (const { type } of watch) parentPort.postMessage(type)
    }
    for (let round = 0; round < 5; round++) {
      const worker = new Worker(`(${program})()`, { eval: true, workerData: cluster.options })
      assert.deepEqual(await once(worker, 'message'), ['existing'])
      const [status] = await Promise.all([worker.terminate(), admin.createTopic(`during-${round}`)])
      assert.equal(status, 1)
    }
  })

  test('10,000 events leave nothing behind', async () => {
    async function program({ Admin }) {
      const admin = new Admin(new (require('kafka-topic-admin/testing').MemoryCluster)({ brokers: 1 }).options)
      const events = admin.watchTopics({ include: /^t/ }, { intervalMs: 1 })[Symbol.asyncIterator]()
      await admin.createTopic('the-first')
      await events.next()
      let made = 0
      async function churn(count) {
        for (let seen = 0; seen < count; seen += 100) {
          const names = Array.from({ length: 50 }, () => `t${made++}`.padEnd(200, '-'))
          await admin.createTopics(names.map((name) => ({ name })))
          for (const _ of names) await events.next()
          await admin.deleteTopics(names)
          for (const _ of names) await events.next()
        }
        global.gc()
        return process.memoryUsage().heapUsed
      }
      const warm = await churn(2000)
      const grown = (await churn(10_000)) - warm
      await admin.close()
      return grown
    }
    // To keep only the name of each topic would take more.
    const grown = await resultOf(program, [], { flags: ['--expose-gc'] })
    assert.ok(grown < 700_000, `${JSON.stringify(grown)} bytes`)
  })
})
