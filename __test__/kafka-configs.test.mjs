// What someone is told who types the flags of kafka-configs.sh. None of it needs a cluster.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { after, test } from 'node:test'
import { cli, folderWith } from './support/helpers.mjs'
import { pastedWords } from './support/pasting.mjs'

let connections = 0
const server = createServer((socket) => {
  connections++
  socket.destroy()
}).listen(0, '127.0.0.1')
await once(server, 'listening')
after(() => server.close())
const ADDRESS = `127.0.0.1:${server.address().port}`
const BROKERS = `--bootstrap-server ${ADDRESS}`
const ORDERS = `${BROKERS} --alter --entity-type topics --entity-name orders`

/** `whole` are arguments with spaces in them. */
async function adviceFor(line, whole = [], options = {}) {
  const { status, stdout, stderr } = await cli([...line.split(' '), ...whole], options)
  assert.equal(status, 1, line)
  assert.equal(stdout, '')
  assert.equal(connections, 0)
  return stderr
}

test('a line about a topic gets our command, with its own arguments', async () => {
  const cases = {
    [`${ORDERS} --add-config retention.ms=1000`]: `alter orders -c retention.ms=1000 -b ${ADDRESS}`,
    [`${ORDERS} --add-config cleanup.policy=[compact,delete],flush.ms=5 --delete-config segment.ms,segment.bytes`]: `alter orders -c cleanup.policy=compact,delete -c flush.ms=5 --delete-config segment.ms,segment.bytes -b ${ADDRESS}`,
    [`--zookeeper=${ADDRESS}/k --alter --topic=a.b --add-config=preallocate=true`]: `alter a.b -c preallocate=true -z ${ADDRESS}/k`,
    [`${BROKERS} --describe --all --topic orders --command-config c.properties`]: `describe orders --all-configs -b ${ADDRESS} --command-config c.properties`,
    [`--describe --entity-type topics ${BROKERS}`]: `describe -b ${ADDRESS}`,
    [`${BROKERS} --alter --topic -x --add-config flush.ms=5`]: `alter -c flush.ms=5 -b ${ADDRESS} -- -x`,
    [`${BROKERS} --alter --topic a,b --config flush.ms=5 --partitions 4`]: `alter a b -p 4 -c flush.ms=5 -b ${ADDRESS}`,
    [`${BROKERS} --alter --topic a-.* --delete-config flush.ms`]: `alter --match a-.* --delete-config flush.ms -b ${ADDRESS}`,
    [`${BROKERS} --alter --topic a --replication-factor 3`]: `alter a -r 3 -b ${ADDRESS}`,
  }
  for (const [line, command] of Object.entries(cases))
    assert.deepEqual(await pastedWords(await adviceFor(line)), command.split(' '))
})

test('the command survives a shell, whatever the arguments hold', async () => {
  const [file, throttled] = ["Ann's $HOME/`id` *.properties", 'leader.replication.throttled.replicas=*']
  const advice = await adviceFor(`${ORDERS} --add-config ${throttled} --command-config`, [file])
  const expected = ['alter', 'orders', '-c', throttled, '-b', ADDRESS, '--command-config', file]
  assert.deepEqual(await pastedWords(advice), expected)
})

test('the configs of --add-config-file become flags', async (t) => {
  const cwd = folderWith(t, { configs: '# Short-lived\nretention.ms = 1000\ncleanup.policy: compact,delete\n' })
  assert.deepEqual(
    await pastedWords(await adviceFor(`${ORDERS} --add-config-file configs`, [], { cwd })),
    `alter orders -c retention.ms=1000 -c cleanup.policy=compact,delete -b ${ADDRESS}`.split(' '),
  )
})

test('a line that our command would not fully stand for gets the general form', async () => {
  for (const rest of [
    '--add-config flush.ms',
    '--add-config flush.ms=5 --dry-run',
    '--add-config flush.ms=5 --entity-name another',
    '--add-config-file no-such-file',
  ])
    assert.match(await adviceFor(`${ORDERS} ${rest}`), /alter TOPIC -c KEY=VALUE/, rest)
})

test('a line about anything but a topic is told that we manage topics only, and is not repeated', async () => {
  for (const entity of [
    '--entity-type users --entity-name ann',
    '--broker 1',
    '--entity-type topics --entity-default',
  ]) {
    const advice = await adviceFor(`${BROKERS} --alter --add-config SCRAM-SHA-256=[password=hunter2] ${entity}`)
    assert.match(advice, /manages topics only/)
    assert.doesNotMatch(advice, /hunter2/)
  }
})

test('what may be a secret becomes a variable, without which the shell refuses the command', async (t) => {
  const cwd = folderWith(t, { configs: 'ssl.key.password=hunter2' })
  const advice = await adviceFor(`${ORDERS} --add-config-file configs --token-command`, ['echo hunter2'], { cwd })
  assert.doesNotMatch(advice, /hunter2/)
  await assert.rejects(pastedWords(advice), /SSL_KEY_PASSWORD/)
  const words = await pastedWords(advice, { SSL_KEY_PASSWORD: 'a b', TOKEN_COMMAND: 'echo c' })
  assert.deepEqual(words, ['alter', 'orders', '-c', 'ssl.key.password=a b', '-b', ADDRESS, '--token-command', 'echo c'])

  for (const line of [
    `${ORDERS} --add-config SCRAM-SHA-256=[password=hunter2]`,
    `${ORDERS} --add-config vendor.user.info=ann:hunter2`,
    `--describe --all --bootstrap-server ann:hunter2@${ADDRESS}`,
  ])
    assert.doesNotMatch(await adviceFor(line), /hunter2/)
})
