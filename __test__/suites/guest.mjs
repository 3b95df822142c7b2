import assert from 'node:assert/strict'
import { tracingChannel } from 'node:diagnostics_channel'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { refused, resultOf, unique, warnings } from '../support/helpers.mjs'
import { nodeOfRelease } from '../support/runtimes.mjs'

export function guest({ admin, address }) {
  test('300 clients and 10,000 calls leak no thread, socket or memory', async () => {
    const job = async ({ Admin }, address) => {
      const { readdirSync } = require('node:fs')
      const count = (what) => (process.platform === 'linux' ? readdirSync(`/proc/self/${what}`).length : 0)
      const round = async (clients) => {
        for (let n = 0; n < clients; n++) {
          const admin = new Admin(address)
          await Promise.all(Array.from({ length: 34 }, () => admin.topicExists('none')))
          if (n % 10) await admin.close()
        }
        // A client that is not closed goes when it is collected.
        for (const _ of [1, 2, 3]) await new Promise((resolve) => setTimeout(resolve, 300, globalThis.gc()))
        return { threads: count('task'), descriptors: count('fd'), megabytes: process.memoryUsage.rss() >> 20 }
      }
      return [await round(100), await round(300)]
    }
    const [warm, after] = await resultOf(job, [address], { flags: ['--expose-gc', '--max-semi-space-size=2'] })
    assert.ok(
      after.threads <= warm.threads && after.descriptors <= warm.descriptors && after.megabytes < warm.megabytes + 30,
      JSON.stringify([warm, after]),
    )
  })

  for (const release of [20, 24]) {
    test(`workers that alone load the addon can be ended in mid-call, on Node ${release}`, async () => {
      const job = async (_, address) => {
        const { Worker } = require('node:worker_threads')
        const source = `const { parentPort, workerData } = require('node:worker_threads')
          const admin = new (require('kafka-topic-admin').Admin)(workerData)
          const loop = async () => { for (;;) parentPort.postMessage(await admin.listTopics({ include: /^none$/ })) }
          for (let n = 0; n < 5; n++) loop()`
        const life = () =>
          new Promise((resolve, reject) => {
            const worker = new Worker(source, { eval: true, workerData: address })
            worker.on('error', reject).once('message', (names) => worker.terminate().then(() => resolve(names)))
          })
        const answers = []
        for (let n = 0; n < 6; n++) answers.push(await life(), ...(await Promise.all([life(), life()])))
        return answers
      }
      assert.deepEqual(await resultOf(job, [address], { node: nodeOfRelease(release) }), Array(18).fill([]))
    })
  }

  test('a callback that throws is a warning, and a shared signal prints nothing', async (t) => {
    const seen = warnings(t)
    const throwing = () => {
      throw new Error('oops')
    }
    for (const onProgress of [throwing, async () => throwing()]) {
      assert.equal(
        (await admin.createTopics([{ name: unique(), partitions: 1, replicationFactor: 1 }], { onProgress })).length,
        1,
      )
    }
    assert.deepEqual(
      seen.map(({ code }) => code),
      ['CALLBACK_FAILED', 'CALLBACK_FAILED'],
    )
    const job = ({ Admin }, address) => {
      const [admin, { signal }] = [new Admin(address), new AbortController()]
      return Promise.all(Array.from({ length: 50 }, () => admin.topicExists('none', { signal })))
    }
    assert.deepEqual(await resultOf(job, [address]), Array(50).fill(false))
  })

  test('operations appear on the tracing channel, and values may come from another realm', async (t) => {
    const [name, events] = [unique(), []]
    const handlers = { asyncEnd: ({ operation, topics, error }) => events.push([operation, topics, error?.code]) }
    tracingChannel('kafka-topic-admin:operation').subscribe(handlers)
    t.after(() => tracingChannel('kafka-topic-admin:operation').unsubscribe(handlers))
    await admin.createTopic(runInNewContext(`({ name: '${name}', assignment: [[1]] })`))
    assert.deepEqual(await admin.listTopics(runInNewContext(`({ include: /^${name}$/ })`)), [name])
    await refused(admin.describeTopic('none'), 'TOPIC_NOT_FOUND')
    assert.deepEqual(events, [
      ['createTopic', [name], undefined],
      ['listTopics', [], undefined],
      ['describeTopic', ['none'], 'TOPIC_NOT_FOUND'],
    ])
  })
}
