// Checking topics without a cluster: every problem at once, environments and rules.
import assert from 'node:assert/strict'
import { basename } from 'node:path'
import { test } from 'node:test'
import { readTopicFiles, validateTopicFiles, validateTopics } from 'kafka-topic-admin'
import { parse } from 'yaml'
import { markdown } from '../dist/cli/commands/markdown.js'
import { cli, folderWith, range, refused, warnings } from './support/helpers.mjs'
import { filesOfPage } from './support/manual.mjs'
import { compileSchema } from './support/schema.mjs'

const brief = ({ file, line, topic, field, code }) => [`${basename(file)}:${line}`, topic, field, code]
const problemsIn = async (t, files, options) => (await validateTopicFiles(folderWith(t, files), options)).map(brief)

const TEAM = `version: 1
rules: { name: '[a-z]+\\.[a-z-]+', maxPartitions: 48, minReplicationFactor: 2, requireLabels: [owner] }
environments:
  dev: { prefix: dev., replicationFactor: 1, config: { min.insync.replicas: 1 }, rules: { minReplicationFactor: 1 } }
  prod:
defaults: { replicationFactor: 3, config: { min.insync.replicas: 2 }, labels: { tier: gold } }
topics:
  - name: pay.orders
    description: One record per order
    labels: { owner: pay }
    partitions: 3
    config: { retention.ms: 1d }
    environments: { prod: { partitions: 24, config: { retention.ms: 7d }, labels: { tier: platinum } } }
  - { name: Legacy, managed: false }
`

test('every problem of every file is listed, with its topic and line', async (t) => {
  const files = {
    'a.yaml': `version: 1
defaults:
  config: { segment.ms: 0 }
topics:
  - name: orders
    partitons: 3
    replicationFactor: many
    config:
      retension.ms: 1d
      cleanup.policy: compcat
      retention.bytes: lots
      confluent.value.schema.validation: true
  - name: bad name
    partitions: 0
  - partitions: 1
  - { name: a.b, partitions: 1, partitions: 2, managed: }`,
    'b.yaml': 'version: 1\ntopics:\n  - name: orders\n  - name: a_b',
    'c.yaml': 'version: 1\ntopics: [',
    'd.yaml': 'version: 1\ndefaults: { partitions: 0 }\ntopics: [{ name: d, partitions: 1 }]',
  }
  assert.deepEqual(await problemsIn(t, files), [
    ['a.yaml:3', 'orders', 'config.segment.ms', 'INVALID_CONFIG'],
    ['a.yaml:6', 'orders', 'partitons', 'INVALID_FILE'],
    ['a.yaml:7', 'orders', 'replicationFactor', 'INVALID_FILE'],
    ['a.yaml:9', 'orders', 'config.retension.ms', 'INVALID_CONFIG'],
    ['a.yaml:10', 'orders', 'config.cleanup.policy', 'INVALID_CONFIG'],
    ['a.yaml:11', 'orders', 'config.retention.bytes', 'INVALID_CONFIG'],
    ['a.yaml:13', 'bad name', 'name', 'INVALID_TOPIC_NAME'],
    ['a.yaml:14', 'bad name', 'partitions', 'INVALID_PARTITIONS'],
    ['a.yaml:15', undefined, undefined, 'INVALID_FILE'],
    ['a.yaml:16', 'a.b', 'partitions', 'INVALID_FILE'],
    ['a.yaml:16', 'a.b', 'managed', 'INVALID_FILE'],
    ['b.yaml:3', 'orders', 'name', 'INVALID_FILE'],
    ['b.yaml:4', 'a_b', 'name', 'TOPIC_COLLISION'],
    ['c.yaml:2', undefined, undefined, 'INVALID_FILE'],
    ['d.yaml:2', undefined, 'partitions', 'INVALID_PARTITIONS'],
  ])
})

test('a read leaves to the cluster what only validating refuses', async (t) => {
  const text =
    'version: 1\ndefaults: { partitions: 0 }\ntopics: [{ name: a, partitions: 1, owner:, config: { x.y: 1 } }]'
  assert.deepEqual(await readTopicFiles(folderWith(t, { 'a.yaml': text })), [
    { name: 'a', partitions: 1, config: { 'x.y': '1' } },
  ])
})

test('specs in code get the same checks, and those of a release', () => {
  const cyclic = { name: 'c' }
  cyclic.config = cyclic
  const specs = [
    { name: 'a', partitions: 99, config: { 'log.retention.hours': 24, 'message.format.version': '2.8' } },
    { name: 'a', labels: { owner: 'x' } },
    { name: 'B', assignment: [[1]], labels: { owner: 'x', tier: 1 } },
    null,
    cyclic,
  ]
  const rules = { name: /[a-z]/g, maxPartitions: 9, minReplicationFactor: 2, requireLabels: ['owner'] }
  const problems = validateTopics(specs, { rules, release: '4.0' })
  assert.deepEqual(
    problems.map(({ topic, field, code }) => [topic, field, code]),
    [
      ['a', 'config.log.retention.hours', 'INVALID_CONFIG'],
      ['a', 'config.message.format.version', 'INVALID_CONFIG'],
      ['a', 'partitions', 'POLICY_VIOLATION'],
      ['a', 'labels', 'POLICY_VIOLATION'],
      ['a', 'name', 'INVALID_ARGUMENT'],
      ['B', 'labels.tier', 'INVALID_ARGUMENT'],
      ['B', 'name', 'POLICY_VIOLATION'],
      ['B', 'assignment', 'POLICY_VIOLATION'],
      [undefined, undefined, 'INVALID_ARGUMENT'],
      [undefined, undefined, 'INVALID_ARGUMENT'],
    ],
  )
  assert.match(problems[0].message, /write 'retention.ms: 24h'/)
  assert.deepEqual(validateTopics([{ name: 'a', config: { 'message.format.version': '2.8' } }]), [])
  for (const options of [{ release: '7.6' }, { rules: { maxPartition: 1 } }, { rules: { name: '(' } }, { rule: {} }])
    assert.throws(() => validateTopics([], options), { code: 'INVALID_ARGUMENT' }, JSON.stringify(options))
})

test('a factor that is left to the cluster does not pass minReplicationFactor in silence', async (t) => {
  const seen = warnings(t)
  const topics = [
    { name: 'a', replicationFactor: 2 },
    { name: 'b', assignment: [[1, 2]] },
    { name: 'c', managed: false },
    { name: 'd' },
    { name: 'e' },
  ]
  for (const minReplicationFactor of [1, 2]) {
    const rules = { minReplicationFactor }
    assert.deepEqual(validateTopics(topics, { rules }), [])
    assert.deepEqual(await problemsIn(t, { 'a.json': JSON.stringify({ version: 1, rules, topics }) }), [])
  }
  assert.deepEqual(
    seen.map(({ code, operation }) => [code, operation]),
    [
      ['CHECK_SKIPPED', 'validateTopics'],
      ['CHECK_SKIPPED', 'validateTopicFiles'],
    ],
  )
  for (const { message } of seen) assert.match(message, /minReplicationFactor .*\(2, such as 'd'\)/)
})

test('later wins: defaults, the topic, the environment, the topic’s entry for it', async (t) => {
  const folder = folderWith(t, { 'a.yaml': TEAM })
  const description = 'One record per order'
  const [dev, legacy] = await readTopicFiles(folder, { environment: 'dev' })
  assert.deepEqual(dev, {
    name: 'dev.pay.orders',
    description,
    labels: { owner: 'pay', tier: 'gold' },
    partitions: 3,
    replicationFactor: 1,
    config: { 'min.insync.replicas': '1', 'retention.ms': '86400000' },
  })
  assert.deepEqual([legacy.name, legacy.managed], ['dev.Legacy', false])
  assert.deepEqual((await readTopicFiles(folder, { environment: 'prod' }))[0], {
    name: 'pay.orders',
    description,
    labels: { owner: 'pay', tier: 'platinum' },
    partitions: 24,
    replicationFactor: 3,
    config: { 'min.insync.replicas': '2', 'retention.ms': '604800000' },
  })
})

test('an environment’s count takes the place of an assignment', async (t) => {
  const folder = folderWith(t, {
    'a.yaml': `version: 1
environments: { dev: { replicationFactor: 1 }, prod: { placement: balanced } }
topics: [{ name: a, assignment: [[1, 2], [2, 3], [3, 1]] }]`,
  })
  assert.deepEqual(await readTopicFiles(folder, { environment: 'dev' }), [
    { name: 'a', partitions: 3, replicationFactor: 1 },
  ])
  assert.deepEqual(Object.keys((await readTopicFiles(folder, { environment: 'prod' }))[0]).sort(), [
    'assignment',
    'name',
  ])
})

test('an environment has to be chosen, and a slip in its name or its fields is an error', async (t) => {
  const cases = [
    [TEAM, undefined, /choose one of 'dev', 'prod'/],
    [TEAM, 'prd', /no environment 'prd'. The files have 'dev', 'prod'/],
    [TEAM.replace('{ prod: {', '{ prd: {'), 'dev', /:13: environments.prd: there is no environment 'prd'/],
    [TEAM.replace('partitions: 24', 'partitions: 0'), 'dev', /:13: partitions: .* at least 1/],
    [TEAM.replace('prefix', 'prefx'), 'prod', /Did you mean 'prefix'/],
    [TEAM.replace('dev.,', ','), 'dev', /prefix: expected/],
    [TEAM.replace('dev.,', '"",'), 'dev', /prefix: expected/],
    [TEAM.replace('  prod:', '  prod: { managed: true }'), 'prod', /Unknown field 'managed'/],
    [TEAM.replace('pay.orders', 'dev.orders'), 'prod', /starts with the prefix of the environment 'dev'/],
    [TEAM.replace('pay.orders', 'dev.orders'), 'dev', /starts with the prefix of the environment 'dev'/],
    [
      TEAM.replace('Legacy', 'dev.legacy').replace('prod:\n', 'prod: { prefix: p. }\n'),
      'dev',
      /Write 'legacy'[^.]*\.$/,
    ],
    [TEAM.replace('Legacy', 'devices').replace('dev.,', 'dev,'), 'dev', /If not, end the prefix in/],
    [TEAM.replace('prefix: dev.', 'labels: { prefix: dev. }'), 'dev', /labels.prefix: .* Indent it less/],
    [TEAM.replace('prod:\n', 'prod: { labels: { partitions: 9 } }\n'), 'dev', /labels.partitions: .* Indent it less/],
    [TEAM.split('topics:')[0], 'dev', /defaults: .* Put them in an environment/],
    ['version: 1\ntopics: [{ name: a }]', 'dev', /no environment 'dev'. The files have none/],
  ]
  for (const [text, environment, message] of cases)
    await refused(readTopicFiles(folderWith(t, { 'a.yaml': text }), { environment }), 'INVALID_FILE', message)
})

test('a problem in the entry for another environment has its topic', async (t) => {
  const files = { 'a.yaml': TEAM.replace('tier: platinum', 'partitions: 9') }
  assert.deepEqual(await problemsIn(t, files, { environment: 'dev' }), [
    ['a.yaml:13', 'pay.orders', 'labels.partitions', 'INVALID_FILE'],
  ])
})

test('rules hold for every file, may have one of their own, and go by the name without its prefix', async (t) => {
  const [settings] = TEAM.split('defaults:')
  const files = {
    'a.yaml':
      'version: 1\ntopics:\n  - name: pay.orders!x\n  - name: pay.a.b\n    partitions: 49\n    replicationFactor: 1',
    'b.yaml': 'kind: KafkaTopic\nmetadata: { name: pay.b, labels: { owner: pay } }\nspec: { replicas: 1 }',
    'z.yaml': settings,
  }
  const breaches = async (environment) =>
    (await problemsIn(t, files, { environment, strict: true }))
      .filter(([, , , code]) => code === 'POLICY_VIOLATION')
      .map(([place, , field]) => `${place} ${field}`)
  const inBoth = ['a.yaml:4 name', 'a.yaml:4 labels', 'a.yaml:5 partitions']
  assert.deepEqual(await breaches('dev'), inBoth)
  assert.deepEqual(await breaches('prod'), [...inBoth, 'a.yaml:6 replicationFactor', 'b.yaml:3 replicas'])

  const folder = folderWith(t, { 'b.yaml': files['b.yaml'], 'y.yaml': settings, 'z.yaml': settings })
  assert.equal((await readTopicFiles(folder, { environment: 'dev', strict: true })).length, 1)
  const error = await refused(readTopicFiles(folder, { environment: 'prod' }), 'POLICY_VIOLATION')
  assert.deepEqual([error.topic, error.line], ['pay.b', 3])
  const laxer = { 'a.yaml': TEAM, 'b.yaml': 'version: 1\nrules: { maxPartitions: 99 }' }
  assert.deepEqual(await problemsIn(t, laxer, { environment: 'dev' }), [
    ['b.yaml:2', undefined, 'rules.maxPartitions', 'INVALID_FILE'],
  ])
})

test('the JSON Schema takes a team’s files, and refuses slips in them', () => {
  const check = compileSchema()
  const { 'topics/pay.yaml': topics, 'topics/settings.yaml': settings } = filesOfPage('docs/teams.md')
  for (const text of [TEAM, topics, settings]) assert.ok(check(parse(text)), JSON.stringify(check.errors))
  for (const word of ['prefix', 'maxPartitions', 'managed', 'description', 'partitions: 24'])
    assert.equal(check(parse(TEAM.replace(word, `x${word}`))), false, word)
  assert.equal(check(parse(TEAM.replace('tier: gold', 'managed: false'))), false)
})

test('validate needs no cluster, exits with 1 on a problem, and annotates it under GitHub Actions', async (t) => {
  const cwd = folderWith(t, { 'topics/a.yaml': 'version: 1\ntopics:\n  - name: a\n    config: { "50%\\e": 1 }' })
  const line = "topics/a.yaml:4: config.50%\\u001b: Topic 'a': Unknown topic config '50%\\u{1b}'.\n1 problem.\n"
  assert.deepEqual(await cli(['validate', 'topics'], { cwd }), { status: 1, stdout: line, stderr: '' })
  const { stdout } = await cli(['validate', 'topics'], { cwd, env: { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: cwd } })
  assert.match(stdout, /^::error file=topics\/a.yaml,line=4,title=INVALID_CONFIG .*::Topic 'a': .*'50%25/m)
  assert.equal(JSON.parse((await cli(['validate', 'topics', '--json'], { cwd })).stdout)[0].line, 4)
  const piped = await cli(['validate', '-', '--env', 'dev', '--release', '4.0'], { input: TEAM })
  assert.deepEqual(piped, { status: 0, stdout: 'No problems in 2 topics.\n', stderr: '' })
})

test('--out spares a topic file that cannot be read by itself', async (t) => {
  const cwd = folderWith(t, { 'topics/a.json': JSON.stringify(parse(TEAM)) })
  const { stderr } = await cli(['plan', 'topics', '--out', 'topics/a.json'], { cwd })
  assert.match(stderr, /would overwrite a topic file/)
})

test('a long comment stays within GitHub’s limit, and keeps its summary and its risks', () => {
  const steps = range(5000).map((n) => ({ topic: `topic-${n}`, action: 'create', to: {} }))
  for (const n of range(1000)) steps.push({ topic: `grown-${n}`, action: 'add-partitions', risk: 'key-remap' })
  steps.push({ topic: 'last', action: 'delete', risk: 'topic-deletion' })
  const problems = range(5000).map(() => ({ message: '`'.repeat(5000) }))
  const review = { undeclaredKeys: 0, undeclaredTopics: 0, defaults: {} }
  const warnings = Array(500).fill({ code: 'FILE_SKIPPED', message: 'w'.repeat(99) })
  warnings.push({ code: 'CHECK_SKIPPED', message: 'Could not check' })
  const text = markdown({ planned: { steps, review, copies: [] }, problems, warnings }).join('\n')
  assert.ok(text.length < 65_536, `${text.length}`)
  assert.match(text, /6001 steps, 1001 with a risk.*\n- last .*more lines did not fit here.*--allow key-remap,topic-/s)
  assert.match(text, /Could not check/)
})

test('a comment says so if a path is empty', async () => {
  const { status, stdout } = await cli(['plan', '', '--format', 'markdown'])
  assert.equal(status, 1)
  assert.match(stdout, /1 problem.*A path is empty/s)
})

test('the command line takes one environment', async (t) => {
  const { status, stderr } = await cli(['validate', folderWith(t, { 'a.yaml': TEAM }), '-e', 'dev', '-e', 'prod'])
  assert.deepEqual([status, /one environment at a time/.test(stderr)], [1, true])
})
