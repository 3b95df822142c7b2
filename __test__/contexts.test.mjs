// The file of contexts, and which cluster a command takes. The suite `subcommands` has their guards on real clusters.
import assert from 'node:assert/strict'
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { MemoryCluster } from 'kafka-topic-admin/testing'
import { ROOT } from '../tools/run.mjs'
import { cli, exec, folderWith, range } from './support/helpers.mjs'
import { read } from './support/source.mjs'

/** The address of a cluster whose only topic has this name. */
async function clusterWith(topic) {
  const { options } = new MemoryCluster()
  await new Admin(options).createTopic(topic, 1, 1)
  return options.brokers
}

function withFile(t, contents, others = {}) {
  const folder = folderWith(t, others)
  const file = join(folder, 'contexts.json')
  if (contents)
    writeFileSync(file, typeof contents === 'string' ? contents : JSON.stringify({ version: 1, ...contents }))
  const run = (line, { env, ...options } = {}) =>
    cli(line.split(' '), { env: { KAFKA_TOPIC_ADMIN_CONTEXTS: file, ...env }, ...options })
  return { folder, file, run, saved: () => JSON.parse(readFileSync(file, 'utf8')) }
}

test('flags outrank a named context, that the environment, and all of them the current context', async (t) => {
  const [flag, named, variable, client, current] = await Promise.all(
    ['flag', 'named', 'variable', 'client', 'current'].map(clusterWith),
  )
  const contexts = { named: { bootstrapServer: named }, current: { bootstrapServer: current } }
  const files = { 'address.properties': `bootstrap.servers=${client}`, 'other.properties': 'client.id=x' }
  const { folder, run } = withFile(t, { current: 'current', contexts }, files)
  const env = { KAFKA_BROKERS: variable }
  const cases = [
    [`list --context named -b ${flag}`, env, 'flag'],
    [`-b ${flag} --context named list`, env, 'flag'],
    ['list --context named', env, 'named'],
    [`list --context named --command-config ${folder}/address.properties`, env, 'named'],
    ['list', env, 'variable'],
    [`list -b ${flag}`, {}, 'flag'],
    [`list --command-config ${folder}/address.properties`, {}, 'client'],
    [`list --command-config ${folder}/other.properties`, {}, 'current'],
    ['list', {}, 'current'],
  ]
  for (const [line, env, topic] of cases)
    assert.deepEqual(await run(line, { env, inWorker: true }), { status: 0, stdout: `${topic}\n`, stderr: '' }, line)
  assert.match((await run('list', { env: { KAFKA_BROKERS: '' } })).stderr, /KAFKA_BROKERS is set but empty/)
  assert.match((await run('list --context=')).stderr, /name of the context is empty/)
  assert.match((await run('list --context prod')).stderr, /no context 'prod' in .*There are: named, current\./)
})

test('another address keeps the guards of a named context, and takes none of the current one', async (t) => {
  const other = await clusterWith('a')
  const prod = { zookeeper: 'prod.invalid:2181', readOnly: true }
  const { run } = withFile(t, { current: 'prod', contexts: { prod } })
  assert.match((await run(`create b --context prod -b ${other}`)).stderr, /the context prod is read-only/)
  assert.match((await run(`create b --read-only -b ${other}`)).stderr, /because of --read-only/)
  assert.equal((await run(`create b -b ${other}`)).stdout, 'Created b (1 partition, replication factor 1)\n')
})

test('a client file that is a pipe is read once', async (t) => {
  const { file } = withFile(t, { current: 'a', contexts: { a: { bootstrapServer: 'a.invalid:1' } } })
  const line = `"$0" ${join(ROOT, 'dist/cli/main.js')} list --command-config <(echo security.protocol=SLL)`
  const { stderr } = await exec('bash', ['-c', line, process.execPath], { env: { KAFKA_TOPIC_ADMIN_CONTEXTS: file } })
  assert.match(stderr, /security\.protocol must be one of/)
})

test('contexts are added, chosen and removed, and hold no password', async (t) => {
  const login = ['security.protocol=SASL_SSL', 'sasl.mechanisms=PLAIN', 'sasl.username=u', 'sasl.password=s3cret']
  const files = { 'prod.properties': ['bootstrap.servers=prod.invalid:9093', ...login].join('\n') }
  const { folder, run, saved } = withFile(t, undefined, files)
  const addProd = 'context add prod --command-config prod.properties --cluster-id c1 --read-only'
  for (const line of [addProd, addProd, '-z zk.invalid/kafka context add dev', 'context use dev'])
    assert.equal((await run(line, { cwd: folder })).status, 0, line)
  const prod = {
    commandConfig: join(folder, 'prod.properties'),
    clusterId: 'c1',
    readOnly: true,
    bootstrapServer: 'prod.invalid:9093',
  }
  const expected = { version: 1, current: 'dev', contexts: { prod, dev: { zookeeper: 'zk.invalid/kafka' } } }
  assert.deepEqual(saved(), expected)
  assert.match((await run('context list')).stdout, /\n {2}prod +prod.invalid:9093 +c1 +read-only\n\* dev /)

  const refusals = {
    'context add prod -b other.invalid:1': /exists, with other settings/,
    'context add x -b u:s3cret@host:1': /must not hold credentials/,
    'context add x -b a:1 -z b:1': /--zookeeper or --bootstrap-server, not both/,
    'context add x': /needs an address/,
    'context add $(x) -b a:1': /cannot name a context/,
    'context add x -b a:1 --command-config none': /none: there is no such file/,
    '--token-command cat context add x -b a:1': /holds no --token-command/,
    'context use none': /no context 'none'/,
    'context use': /Name one context, or pass --none/,
  }
  for (const [line, message] of Object.entries(refusals)) assert.match((await run(line)).stderr, message)
  assert.deepEqual(saved(), expected)
  assert.deepEqual(readdirSync(folder).sort(), ['contexts.json', 'prod.properties'])

  await run('context remove dev')
  assert.deepEqual(saved(), { version: 1, contexts: { prod } })
})

test('the file lies in the config folder, and stays a link if it is one', async (t) => {
  const folder = folderWith(t, { 'kept.json': '', 'linked/kafka-topic-admin/.keep': '' })
  const add = (env) => cli(['context', 'add', 'a', '-b', 'a:1'], { env: { KAFKA_TOPIC_ADMIN_CONTEXTS: '', ...env } })
  await add({ HOME: folder, XDG_CONFIG_HOME: '' })
  assert.ok(existsSync(join(folder, '.config/kafka-topic-admin/contexts.json')))
  const link = join(folder, 'linked/kafka-topic-admin/contexts.json')
  symlinkSync(join(folder, 'kept.json'), link)
  await add({ XDG_CONFIG_HOME: join(folder, 'linked') })
  assert.ok(lstatSync(link).isSymbolicLink())
  assert.match(readFileSync(join(folder, 'kept.json'), 'utf8'), /"a:1"/)
})

test('contexts that are added at the same time are all kept, and a lock that was left is named', async (t) => {
  const { file, run, saved } = withFile(t)
  const names = range(8).map((index) => `c${index}`)
  await Promise.all(names.map((name) => run(`context add ${name} -b a:1`)))
  assert.deepEqual(Object.keys(saved().contexts).sort(), names)
  writeFileSync(`${file}.lock`, '')
  assert.match((await run('context use c0')).stderr, /If none is running, delete .*contexts\.json\.lock/)
  assert.equal(saved().current, undefined)
  rmSync(`${file}.lock`)
  await run('context use c0')
  assert.equal(saved().current, 'c0')
})

test('version 1 of the file is read, also as Windows saves it, with paths from its own folder', async (t) => {
  const sample = read('__test__/fixtures/contexts-v1.json')
  const { folder, file, run } = withFile(t, sample)
  const listed = JSON.parse((await run('context list --json')).stdout)
  const { contexts } = JSON.parse(sample)
  assert.deepEqual(listed, [
    { name: 'dev', current: true, ...contexts.dev },
    { name: 'prod', current: false, ...contexts.prod },
    { name: 'old', current: false, ...contexts.old },
  ])
  assert.ok((await run('list --context prod')).stderr.includes(`${join(folder, 'prod.properties')}: there is no such`))
  writeFileSync(file, Buffer.from(`\ufeff${sample.replaceAll('\n', '\r\n')}`, 'utf16le'))
  assert.deepEqual(JSON.parse((await run('context list --json')).stdout), listed)
})

test('a file with a mistake is named and left as it is, and stops only the commands that need it', async (t) => {
  const one = (fields) => ({ contexts: { a: { bootstrapServer: 'a.invalid:1', ...fields } } })
  const cases = [
    [{ version: 2 }, /has version 2, and this release reads 1/],
    [one({ readonly: true }), /unknown field 'readonly'/],
    [one({ readOnly: 'false' }), /must be true or false/],
    [one({ password: 's3cret' }), /A context holds no login/],
    [one({ bootstrapServer: 'u:s3cret@a:1' }), /must not hold a login/],
    [one({ zookeeper: 'z:1' }), /needs one address/],
    [{ ...one(), current: 'b' }, /"current" names none/],
    ['{"version":1,"contexts":{"a":{"zookeeper":"z:1","readOnly":true},"a":{"zookeeper":"z:1"}}}', /stands twice/],
    ['sasl.password=s3cret', /not valid JSON/],
    ['{\n"version": 1,\n}', /not valid JSON at line 3/],
  ]
  for (const [contents, message] of cases) {
    const { file, run } = withFile(t, contents)
    const before = readFileSync(file, 'utf8')
    for (const line of ['context list', 'context add b -b b:1']) {
      const { status, stderr } = await run(line)
      assert.equal(status, 1)
      assert.match(stderr, message)
      assert.doesNotMatch(stderr, /s3cret/)
    }
    assert.equal(readFileSync(file, 'utf8'), before)
  }
  const { run } = withFile(t, '{')
  assert.equal((await run(`list -b ${await clusterWith('a')}`)).stdout, 'a\n')
})
