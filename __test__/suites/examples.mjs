import assert from 'node:assert/strict'
import { test } from 'node:test'
import { freePort } from '../../tools/cluster/ports.mjs'
import { eventually, exec } from '../support/helpers.mjs'
import { assertExamplesPass, INTEGRATION_EXAMPLES } from '../support/manual.mjs'

export function examples({ cluster, admin, witness }) {
  const run = (name, args = [], env = {}) =>
    exec(process.execPath, [`examples/${name}.mjs`, ...args], {
      env: { KAFKA_BOOTSTRAP_SERVERS: cluster.brokers, ...env },
    })

  test('the scripts run', async () => {
    const expected = {
      'service-start-up': /orders: created, 0 differences/,
      'topic-per-test': /pass 1/,
      'topic-per-tenant': /Skipped.*\n.*'tenant-acme', 'tenant-globex'/,
    }
    for (const [name, output] of Object.entries(expected)) {
      const { status, stdout, stderr } = await run(name)
      assert.deepEqual([status, output.test(stdout)], [0, true], stdout + stderr)
    }
  })

  test('the integration test in docs/testing.md passes, and leaves no topic', async () => {
    await assertExamplesPass(INTEGRATION_EXAMPLES, { KAFKA_BOOTSTRAP_SERVERS: cluster.brokers })
    assert.deepEqual(await admin.listTopics({ include: /^orders-[0-9a-f]{16}$/ }), [])
  })

  test('the health endpoint follows its topics', async (t) => {
    const PORT = await freePort()
    const server = run('health-endpoint', ['watched'], { PORT })
    t.after(() => server.child.kill())
    const status = async () => (await fetch(`http://127.0.0.1:${PORT}/`)).status
    assert.equal(await eventually(status), 503)
    await admin.createTopic('watched', 1, 1)
    assert.equal(await status(), 200)
  })

  test('the consumer reads a topic that is created after it has started, and outlives one that is deleted', async (t) => {
    async function createWith(name, value) {
      await admin.createTopic(name, 1, 1)
      await witness.write(name, (await witness.partitions(name))[0], [value])
    }
    await createWith('followed-old', 'first')
    const follower = run('follow-new-topics', ['followed-'])
    t.after(() => follower.child.kill())
    await eventually(() => assert.equal(follower.output.stdout, 'followed-old: first\n'))
    await admin.deleteTopic('followed-old')
    await createWith('followed-new', 'second')
    await eventually(() => assert.equal(follower.output.stdout, 'followed-old: first\nfollowed-new: second\n'))
    assert.equal(await witness.partitions('followed-old'), null)
  })
}
