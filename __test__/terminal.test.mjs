// What every subcommand shares: help, where flags may stand, advice, failures as JSON, and lost output.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { MemoryCluster } from 'kafka-topic-admin/testing'
import { inUsersTerms } from '../dist/cli/advice.js'
import { ROOT } from '../tools/run.mjs'
import { cli, exec, folderWith } from './support/helpers.mjs'
import { blocksOfPage } from './support/manual.mjs'
import { filesIn, found, read } from './support/source.mjs'

const MAIN = join(ROOT, 'dist/cli/main.js')
const { options } = new MemoryCluster()
await new Admin(options).createTopic('orders', 2, 1)
const run = (line, others) => cli(line.split(' '), { env: { KAFKA_BROKERS: options.brokers }, ...others })
const lastLineOf = ({ stderr }) => JSON.parse(stderr.trimEnd().split('\n').at(-1))

test('help starts with the subcommands, and the flags of kafka-topics.sh are one step away', async () => {
  const overview = await cli([])
  assert.equal(overview.status, 0)
  assert.match(overview.stdout, /^Usage: .*\n\n.*\n\n.*:\n {2}create /)
  for (const word of ['-h', '--help', 'help']) assert.deepEqual(await cli([word]), overview)
  const theirs = await cli(/kafka-topic-admin (help \S+) /.exec(overview.stdout)[1].split(' '))
  assert.equal(theirs.status, 0)
  assert.match(theirs.stdout, /--replica-assignment/)
})

test('help has examples and fits 80 columns, and a slip gets a suggestion', async () => {
  const namesIn = (help) => found(help, /^ {2}([a-z]+) {2,}/gm).filter((name) => name !== 'help')
  const overview = (await run('help')).stdout
  const names = namesIn(overview).filter((name) => name !== 'context')
  names.push(...namesIn((await run('help context')).stdout).map((name) => `context ${name}`))
  assert.equal(names.length, 22)
  assert.doesNotMatch(overview, /.{81}/)
  for (const name of names) {
    const { stdout } = await run(`${name} --help`)
    assert.ok(stdout.includes(`Examples:\n  kafka-topic-admin ${name} `), name)
    assert.doesNotMatch(stdout, /.{81}/)
  }
  assert.match((await run('create a --partition 3')).stderr, /Did you mean --partitions/)
  assert.deepEqual(await run('help context add'), await run('context add --help'))
  assert.match((await run('lsit')).stderr, /Did you mean list/)
})

test('connection flags work before the subcommand, and a stray word leaves kafka-topics.sh’s flags alone', async (t) => {
  const { brokers } = options
  for (const flags of [
    ['-b', brokers],
    [`--bootstrap-server=${brokers}`, '--timeout', '5', '--read-only'],
  ])
    assert.equal((await cli([...flags, 'list'])).stdout, 'orders\n')
  assert.equal((await cli(['--json', '-b', brokers, 'list'])).stdout, '[\n  "orders"\n]\n')
  const folder = folderWith(t, { 'a.yaml': 'version: 1\ntopics: [{ name: a }]' })
  assert.equal((await cli(['--context', 'none', 'validate', folder])).status, 0)
  assert.equal((await cli(['--bootstrap-server', brokers, 'delete', '--list'])).stdout, 'orders\n')
  assert.match((await cli(['--bootstrap-server', brokers])).stderr, /must include exactly one action/)
})

test('advice names flags and commands', async () => {
  const cases = {
    'create orders': /Pass --if-not-exists to accept/,
    'create orders other --dry-run': /Pass --if-not-exists to accept/,
    'create a -r 99999': /'a': --replication-factor must be/,
    'alter orders -p 1': /--partitions is the new total/,
    'list --only slow': /Each value of --only must be/,
    'watch --interval 0s': /--interval must be from 1 to \d+ ms/,
    'purge orders --before-offsets 7:1': /--before-offsets names partition 7/,
    'list -b a:1 -z b:1': /Pass --zookeeper or --bootstrap-server, not both/,
    '--context prod --list': /That flag goes with a subcommand/,
    'alter orders --add-config a=b': /pass -c key=value/,
    'describe --topic orders': /name without a flag/,
    '-b a:1 --dry-run delete orders': /^error: --dry-run goes after the subcommand/,
    'delete none --yes': /or pass --if-exists/,
    'help lsit': /unknown command 'lsit'/,
    'alter orders -p 3 --dry-run': /2 → 3 {2}! key-remap/,
    'describe ifNotExists': /Topic 'ifNotExists' does not exist/,
  }
  for (const [line, advice] of Object.entries(cases)) assert.match((await run(line)).stderr, advice)
})

test('no message that the command line can meet names an option or a function of the library', () => {
  const declarations = read('index.d.ts').replace(/\/\*\*.*?\*\//gs, '')
  // These are fields of topic files too.
  const inFiles = ['replicationFactor', 'rackAware']
  const names = found(declarations, /\b([a-z]+[A-Z]\w*)/g).filter((name) => !inFiles.includes(name))
  const term = new RegExp(`\\b(${names.join('|')})\\b|\\w: (true|'\\w+')|\\btls\\.|[Pp]ass (sasl|brokers|zookeeper)\\b`)
  // They check what only a program can pass.
  const forPrograms = /simulation|tests|fixtures|api\/offline|model\/(options|security)\.rs|purge\/options/
  const neverShown = /A throttle needs wait|brokers mixes a|This Admin is readOnly|The PEM in|holds no PEM certificate/
  let seen = 0
  for (const file of filesIn('src', '.rs').filter((file) => !forPrograms.test(file))) {
    const code = read(file)
      .split('#[cfg(test)]\nmod tests')[0]
      .replace(/^\s*\/\/.*|'"'/gm, '')
    for (const literal of found(code, /"((?:[^"\\]|\\.)*)"/gs).filter((text) => / .* /.test(text))) {
      for (const option of ['tls', 'zookeeperTls']) {
        const message = literal.replace(/\\\n\s*/g, '').replaceAll('{option}', option)
        if (!term.test(message) || neverShown.test(message)) continue
        seen++
        assert.ok(!term.test(inUsersTerms(message, 'create')), `${file}: ${message}`)
      }
    }
  }
  assert.ok(seen > 50, seen)
})

test('with --json a failure is JSON with its code, on standard error', async (t) => {
  const exists = await run('create orders --json')
  assert.equal(exists.status, 1)
  assert.equal(exists.stdout, '')
  const { message, ...fields } = JSON.parse(exists.stderr)
  assert.match(message, /--if-not-exists/)
  const expected = { name: 'AdminError', code: 'TOPIC_EXISTS', outcome: 'not-applied', retriable: false }
  assert.deepEqual(fields, { ...expected, topic: 'orders', kafkaCode: 36 })

  const batch = lastLineOf(await run('create orders fresh --json'))
  assert.equal(batch.code, 'BATCH_FAILED')
  assert.equal(batch.outcome, 'applied')
  assert.equal(batch.results[0].error.message, message)
  assert.equal(batch.results[1].value.created, true)

  const folder = folderWith(t, {
    'bad.yaml': 'version: 1\ntopics: [{ name: a, partitons: 1 }]',
    'risky.yaml': 'version: 1\ntopics: [{ name: orders, partitions: 3 }]',
  })
  const codes = {
    'create a -p x': 'INVALID_ARGUMENT',
    lsit: 'INVALID_ARGUMENT',
    'help lsit': 'INVALID_ARGUMENT',
    context: 'INVALID_ARGUMENT',
    delete: 'INVALID_ARGUMENT',
    'list --context none': 'INVALID_ARGUMENT',
    'list --jaas-file none': 'INVALID_ARGUMENT',
    'describe none': 'TOPIC_NOT_FOUND',
    'delete orders': 'UNSAFE_CHANGE',
    [`apply ${folder}/risky.yaml --yes`]: 'UNSAFE_CHANGE',
    [`apply ${folder}/bad.yaml --yes`]: 'INVALID_FILE',
    [`reassign ${folder}/bad.yaml`]: 'INVALID_FILE',
  }
  for (const [line, code] of Object.entries(codes))
    assert.equal(lastLineOf(await run(`${line} --json`)).code, code, line)
  assert.equal(lastLineOf(await run(`plan ${folder}/bad.yaml --json`)).problems[0].line, 2)
})

test('output that a disk has no room for, in whole or in part, is a failure', async (t) => {
  const file = join(folderWith(t), 'out')
  // Node leaves the signal of this limit alone, so a write past it is cut short as on a full disk.
  const limited = (blocks, line) =>
    exec('bash', ['-c', `ulimit -f ${blocks}; exec "$0" "$1" ${line} > "$2"`, process.execPath, MAIN, file])
  for (const [blocks, line] of [
    [0, '--version'],
    [0, 'completion bash'],
    [1, '--help'],
    [1, 'help kafka-topics'],
  ]) {
    const { status, stderr } = await limited(blocks, line)
    assert.equal(status, 1, line)
    assert.match(stderr, /^error: Standard output is incomplete: it has reached the limit/)
  }
  assert.equal(lastLineOf(await limited(0, 'context list --json')).code, 'INVALID_FILE')
  assert.equal((await limited(100, '--help')).status, 0)
  assert.equal(readFileSync(file, 'utf8'), (await cli(['--help'])).stdout)
})

test('the README’s plan and the manual’s failure are what the commands print', async (t) => {
  const outputIn = (page) => blocksOfPage(page, 'console')[0].replace(/^\$ .*\n/, '')
  const cluster = new MemoryCluster()
  await new Admin(cluster.options).createTopic('orders', 12, 3, { config: { 'retention.ms': '7d' } })
  const folder = folderWith(t, { 'topics.yaml': blocksOfPage('README.md', 'yaml')[0] })
  assert.equal((await cli(['plan', folder, '-b', cluster.options.brokers])).stdout, outputIn('README.md'))
  assert.equal((await run('describe nope --json')).stderr, outputIn('docs/cli.md'))
})
