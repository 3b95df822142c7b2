import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Admin, readTopicFiles } from 'kafka-topic-admin'
import { parse } from 'yaml'
import { unitsOf } from '../dist/cli/units.js'
import { ROOT } from '../tools/run.mjs'
import { folderWith, namesOf, range, refused, settle, warnings } from './support/helpers.mjs'
import { compileSchema } from './support/schema.mjs'

const fixture = (name) => readFileSync(join(ROOT, '__test__/fixtures', name), 'utf8')
const read = (t, contents) => readTopicFiles(join(folderWith(t, { 'topics.yaml': contents }), 'topics.yaml'))
const utf16 = (text) => Buffer.from(text, 'utf16le')
const isr = { 'min.insync.replicas': '2' }
const SAMPLE = [
  { name: 'orders', partitions: 12, replicationFactor: 3, config: { ...isr, 'retention.ms': '604800000' } },
  {
    name: 'audit',
    partitions: 1,
    replicationFactor: 3,
    placement: 'balanced',
    rackAware: 'safe',
    config: { ...isr, 'retention.ms': '9223372036854775807', 'cleanup.policy': 'compact,delete' },
  },
  {
    name: '007',
    assignment: [
      [1, 2],
      [2, 3],
    ],
    config: isr,
  },
]

test('version 1 reads the same however it was saved', async (t) => {
  const text = fixture('topics-v1.yaml')
  const json = JSON.stringify({ version: 1, topics: SAMPLE }, null, '\t').replace(
    '"9223372036854775807"',
    '9223372036854775807',
  )
  const forms = [
    text,
    `\ufeff${text}`,
    text.replaceAll('\n', '  \r\n'),
    text.replaceAll('\n', '\r'),
    utf16(`\ufeff${text}`),
    utf16(`\ufeff${text}`).swap16(),
    utf16(text),
    utf16(text).swap16(),
    `---\n${text}---\n`,
    json,
    Buffer.from(`# é\n${text}`, 'latin1'),
  ]
  for (const form of forms) assert.deepEqual(await read(t, form), SAMPLE)
})

test('Strimzi manifests read as Helm renders and kubectl dumps them', async (t) => {
  assert.deepEqual(await read(t, fixture('strimzi.yaml')), [
    { name: 'rendered', partitions: 3, replicationFactor: 2, config: { 'retention.ms': '604800000' } },
    { name: 'Dumped_Topic', partitions: 1 },
  ])
})

test('a folder is read in order, each file once, without hidden or other files', async (t) => {
  const file = (name) => `version: 1\ntopics: [{ name: ${name} }]`
  const folder = folderWith(t, {
    'b.yml': file('b'),
    'a dir/é.yaml': file('a'),
    '..data/b.yml': file('b'),
    'README.md': '# x',
  })
  assert.deepEqual(namesOf(await readTopicFiles([folder, join(folder, 'b.yml')])), ['a', 'b'])
  await refused(readTopicFiles(join(folder, 'none.yaml')), 'INVALID_FILE', /none.yaml: cannot be read/)
})

test('what is passed over is a warning; if it might declare a topic, it stops a strict read and any pruning', async (t) => {
  const topic = 'apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaTopic\nmetadata: { name: kept }'
  const doubtful = [
    ['b.yaml', '', /an empty file/],
    ['b.yaml', '# only a comment\n---\n', /an empty file/],
    ['b.yaml', 'version: 1\ntopics:', /without topics/],
    ['b.yaml', topic.replace('KafkaTopic', 'kafkatopic'), /'kafkatopic' \(not 'KafkaTopic'\)/],
    ['b.yaml', topic.replace('KafkaTopic', 'KafkaTopc'), /'KafkaTopc'/],
    ['b.yaml', topic.replace('kind', 'Kind'), /without a kind/],
    ['b.yaml', 'apiVersion: v1\nkind: List', /without items/],
    ['b.yaml', 'apiVersion: topics.example/v1\nkind: Topic\nmetadata: { name: b }', /'Topic'/],
    ['b.yaml', 'kind: Template\nobjects: [{ kind: KafkaTopic, metadata: { name: b } }]', /'Template'/],
    ['b.yaml', 'kind: ConfigMap\ndata:\n  t.yaml: |\n    version: 1\n    topics: [{ name: b }]', /'ConfigMap'/],
    ['b.yaml.j2', topic, /does not end in/],
    ['b.tf', 'resource "kubectl_manifest" "b" {\n  yaml_body = <<E\nkind: KafkaTopic\nE\n}', /does not end in/],
    ...['b.ymal', 'b.j2', 'b.txt', 'b', 'pay.orders', 'b.jsn', 'b.conf', 'audit.log', 'orders.patch'].map((name) => [
      name,
      topic,
      /does not end in/,
    ]),
    ['b.jsno', '{ "version": 1, "topics": [{ "name": "b" }] }', /does not end in/],
  ]
  const admin = new Admin({ brokers: '127.0.0.1:1' })
  // Closed, so that a plan that is not refused for the files fails at once, and dials nothing.
  await admin.close()
  const seen = warnings(t)
  for (const [name, text, message] of doubtful) {
    const folder = folderWith(t, { 'a.yaml': topic, [name]: text })
    const specs = await readTopicFiles(folder)
    assert.deepEqual(namesOf(specs), ['kept'])
    assert.deepEqual(
      seen.map(({ code }) => code),
      ['FILE_SKIPPED'],
      text,
    )
    assert.match(seen.pop().message, message)
    assert.equal(
      (await refused(readTopicFiles(folder, { strict: true }), 'INVALID_FILE', message)).file,
      join(folder, name),
    )
    await refused(admin.plan([...specs], { prune: { topics: { include: /./ } } }), 'INVALID_FILE', message)
    await refused(admin.plan(specs, { prune: { config: true } }), 'CLOSED')
  }
  const harmless = folderWith(t, {
    'a.yaml': `---\n---\n${topic}`,
    'b.yaml': 'kind: KafkaUser\nspec: { authorization: { acls: [{ resource: { type: topic } }] } }',
    'c.yaml': 'version: 1\ntopics: []',
    'README.md': `# Topics\n\n${topic}`,
    CODEOWNERS: '* @platform',
    'main.tf': 'locals { a = { topics = [] } }',
    'App.tsx': 'const a = { topics: [] }',
    'a.yaml:Zone.Identifier': '[ZoneTransfer]',
  })
  assert.deepEqual(namesOf(await readTopicFiles(harmless, { strict: true })), ['kept'])
  assert.match(seen.map(({ message }) => message).join(), /^\S+b.yaml:1: passed over a resource of kind 'KafkaUser'.$/)
  await refused(readTopicFiles(harmless, { stict: true }), 'INVALID_ARGUMENT', /Did you mean 'strict'/)
  assert.equal((await Promise.all([harmless].map(readTopicFiles))).length, 1)
})

test('a saved plan stops no pruning, whatever its name and length', async (t) => {
  const steps = Array(3000).fill({ topic: 'a', action: 'delete', risk: 'topic-deletion' })
  const plan = JSON.stringify({ version: 1, clusterId: null, steps }, null, 2)
  const seen = warnings(t)
  for (const name of ['prod.plan', 'plan', 'plan.json.bak']) {
    const folder = folderWith(t, { 'a.yaml': 'version: 1\ntopics: [{ name: a }]', [name]: plan })
    assert.deepEqual(namesOf(await readTopicFiles(folder, { strict: true })), ['a'])
    assert.match(seen.pop().message, /passed over a saved plan/)
  }
})

test('a comment, a standard tag, a field of metadata and the tag of a bystander are no mistakes', async (t) => {
  const text = `#@ team: pay
#@for the pay team
#@ load is low
kind: KafkaTopic
metadata: { name: !!str a, description: ours, generation: 2 }
spec: { partitions: !!int 2 }
---
kind: Secret
data: { key: !vault x }`
  warnings(t)
  assert.deepEqual(await read(t, text), [{ name: 'a', partitions: 2 }])
})

test('an exported file that declares the topic of tiered storage still reads', async (t) => {
  assert.deepEqual(namesOf(await read(t, 'version: 1\ntopics: [{ name: __remote_log_metadata }]')), [
    '__remote_log_metadata',
  ])
})

test('a mistake is given with its file, line and field', async (t) => {
  const topics = 'version: 1\ntopics:\n  - name: a\n'
  const cases = [
    [`${topics}    partitons: 3`, 4, 'partitons', /Did you mean 'partitions'/],
    [`${topics}  - name: !env ORDERS`, 4, undefined, /the tag !env/],
    [`${topics}    config: !include shared.yaml`, 4, undefined, /the tag !include/],
    [`${topics}    partitions: #@ data.values.partitions`, 4, undefined, /unrendered template/],
    [`#@ if data.values.wanted:\n${topics}#@ end`, 1, undefined, /unrendered template/],
    [`${topics}    labels:\n      owner: x\n      managed: false`, 6, 'labels.managed', /Indent it less/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  spec:\n    topicName: b', 4, 'spec', /Indent it less/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  topicName: b', 4, 'topicName', /belongs in spec/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  annotation: { a: b }', 4, 'annotation', /annotations or labels/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  strimzi.io/managed: "false"', 4, 'strimzi.io/managed', /or labels/],
    [`${topics}  - name: !!env ORDERS`, 4, undefined, /the tag \S+env/],
    [`${topics}    config: { !env retention.ms: 1 }`, 4, undefined, /the tag !env/],
    [`${topics}    partitions: #@data.values.partitions`, 4, undefined, /unrendered template/],
    [`${topics}  #@if/end data.values.prod:\n  - name: b`, 4, undefined, /unrendered template/],
    [`#@ load("@ytt:data", "data")\n${topics}`, 1, undefined, /unrendered template/],
    [`${topics}  #@ if a or \\\n  - name: b\n  #@ end`, 6, undefined, /unrendered template/],
    [`${topics}  #@ if/end (a and\n  - name: b`, 4, undefined, /unrendered template/],
    [`${topics}  #@ if False: # off\n  - name: b\n  #@ end # off`, 4, undefined, /unrendered template/],
    [`#@ load ("@ytt:data", "data")\n${topics}`, 1, undefined, /unrendered template/],
    [`${topics}    labels:\n      rackAware: enforced`, 5, 'labels.rackAware', /Indent it less/],
    [`${topics}defaults:\n  labels:\n    partitions: 3`, 6, 'labels.partitions', /Indent it less/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  topicname: b', 4, 'topicname', /belongs in spec/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  Spec: { topicName: b }', 4, 'Spec', /Indent it less/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  labels:\n    annotations: { a: b }', 5, 'annotations', /inside labels/],
    ['kind: KafkaTopic\nmetadata:\n  name: a\n  annotations:\n    spec: { a: b }', 5, 'spec', /inside annotations/],
    [`${topics}    partitions: many`, 4, 'partitions', /whole number/],
    [`${topics}    config:\n      retention.ms: 7 days`, 5, 'config.retention.ms', /7 days/],
    [`${topics}    config:\n      retention.ms: 9.223372036854776e+18`, 5, 'config.retention.ms', /whole/],
    [`${topics}    config:\n      retention.ms:`, 5, 'config.retention.ms', /no value/],
    [`${topics}    name: b`, 4, 'name', /twice/],
    [`${topics}  - name: a`, 4, 'name', /already declared at .*topics.yaml:3/],
    [`${topics}defaults:\n  partitions: 0`, 5, 'partitions', /at least 1/],
    ['version: 2\nnovel: true', 1, 'version', /Upgrade/],
    ['topics: []', 1, 'version', /missing/],
    ['version: 1\ntopic: []', 2, 'topic', /Did you mean 'topics'/],
    ['kind: KafkaTopic\nmetadata: { name: a }\nspec:\n  replicas: 0', 4, 'replicas', /from 1/],
    ['kind: KafkaTopic\nmetadata: { name: a }\nspec:\n  replica: 3', 4, 'replica', /Did you mean 'replicas'/],
    ['version: 1\ntopics: [', 2, undefined, /not valid YAML/],
    ['kind: ConfigMap', undefined, undefined, /no topic is declared/],
  ]
  for (const [text, line, field, message] of cases) {
    const error = await refused(read(t, text), 'INVALID_FILE', message)
    assert.deepEqual([error.file.endsWith('topics.yaml'), error.line, error.field], [true, line, field], text)
  }
})

test('size, nesting and aliases have limits, above what people write', async (t) => {
  const laughs = range(12).map((n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`)
  await refused(read(t, ['a0: &a0 x', ...laughs].join('\n')), 'INVALID_FILE', /aliases/)
  await refused(read(t, '['.repeat(100_000)), 'INVALID_FILE', /nested/)
  await refused(read(t, '#'.repeat((16 << 20) + 1)), 'INVALID_FILE', /16 MiB/)
  const shared = range(3000)
    .map((n) => `  - { name: t${n}, config: *c }\n`)
    .join('')
  assert.equal((await read(t, `version: 1\ndefaults: { config: &c { flush.ms: 1 } }\ntopics:\n${shared}`)).length, 3000)
})

/** Enough topics for the reader to take several batches out of the list before it ends. */
const MANY = 1500
const manyTopics = () => range(MANY).map((n) => `{ name: t${n}, partitions: 1 }`)
/** In both styles, topic `n` is on line `n + 3`. */
const LIST_STYLES = [
  (topics) => `version: 1\ntopics:\n${topics.map((topic) => `  - ${topic} # note\n`).join('')}`,
  (topics) => `{ version: 1,\ntopics: [\n${topics.join(', # note\n')}\n] }\n`,
]

test('a long list keeps its order, and an alias means the last anchor before it', async (t) => {
  const topics = manyTopics()
  topics[300] = '&base { name: t300, partitions: &count 2 }'
  topics[600] = '{ name: t600, partitions: *count }'
  topics[900] = '{ name: t900, partitions: &count 3 }'
  topics[1200] = '{ <<: *base, name: t1200 }'
  topics[MANY - 1] = `{ name: t${MANY - 1}, partitions: *count }`
  const counts = { 300: 2, 600: 2, 900: 3, 1200: 2, [MANY - 1]: 3 }
  const expected = range(MANY).map((n) => [`t${n}`, counts[n] ?? 1])
  for (const style of LIST_STYLES) {
    const specs = await read(t, style(topics))
    assert.deepEqual(
      specs.map(({ name, partitions }) => [name, partitions]),
      expected,
    )
  }
})

test('in a long list, bad syntax comes first, and otherwise the first mistake', async (t) => {
  const mistakes = [
    [200, '{ name: a, partitions: 0 }', /at least 1/],
    [150, '{ name: a, name: b }', /twice/],
    [100, '*nowhere', /no anchor/],
    [1100, '{ name: "\\q" }', /Invalid escape/],
    [1400, '['.repeat(70), /nested/],
  ]
  for (const style of LIST_STYLES) {
    const topics = manyTopics()
    for (const [index, topic, message] of mistakes) {
      topics[index] = topic
      const error = await refused(read(t, style(topics)), 'INVALID_FILE', message)
      assert.equal(error.line, index + 3)
    }
  }
})

test('a long list that is used as a key is refused for its one line break', async (t) => {
  const topics = manyTopics()
  topics[700] = `\n ${topics[700]}`
  await refused(read(t, `[${topics.join(', ')}]: 1`), 'INVALID_FILE', /single line/)
})

test('nesting that is too deep comes before a mistake in an earlier document', async (t) => {
  await refused(read(t, `a: *nowhere\n---\nb: 1\n---\nc: 1\n---\n${'['.repeat(70)}`), 'INVALID_FILE', /nested/)
})

test('directives and the tag of a list hold for all of a long list', async (t) => {
  for (const style of LIST_STYLES) {
    const topics = manyTopics()
    topics[700] = '{ name: t700, partitions: !null null }'
    const specs = await read(t, `%TAG ! tag:yaml.org,2002:\n---\n${style(topics)}`)
    assert.equal(specs[700].partitions, undefined)
  }
  const keys = range(MANY).map((n) => `  - key${n === 700 ? 0 : n}: 1\n`)
  await refused(read(t, `version: 1\ntopics: !!omap\n${keys.join('')}`), 'INVALID_FILE', /duplicate keys/)
})

test('a key named __proto__ and a number past any double reach the checks', async (t) => {
  await refused(read(t, 'version: 1\ntopics: [{ name: a, __proto__: x }]'), 'INVALID_FILE', /__proto__/)
  await refused(read(t, 'version: 1\ntopics: [{ name: a, partitions: 1e999 }]'), 'INVALID_FILE', /Infinity/)
})

const fileWith = (config) => ({ version: 1, topics: [{ name: 'a', config }] })

test('each unit that the command line shows is read back as the same amount', async (t) => {
  for (const key of ['retention.ms', 'retention.bytes']) {
    for (const [unit, amount] of Object.entries(unitsOf(key))) {
      const [{ config }] = await read(t, JSON.stringify(fileWith({ [key]: `1${unit}` })))
      assert.equal(config[key], String(amount), unit)
    }
  }
})

test('the JSON Schema takes the same units as the reader', async (t) => {
  const check = compileSchema()
  const sizes = ['', 'k', 'K', 'M', 'G', 'T', 'P'].flatMap((prefix) => [`${prefix}B`, `${prefix}iB`])
  for (const key of ['retention.ms', 'retention.bytes', 'flush.messages']) {
    for (const unit of ['us', 'ms', 's', 'm', 'min', 'h', 'd', 'w', 'y', 'M', ...sizes]) {
      const file = fileWith({ [key]: `1${unit}` })
      const { error } = await settle(read(t, JSON.stringify(file)))
      assert.equal(check(file), error === undefined, `${key}: 1${unit}`)
    }
  }
})

test('the JSON Schema takes a good file and refuses mistakes', () => {
  const check = compileSchema()
  assert.equal(
    check(parse(fixture('topics-v1.yaml').replace('007', '"007"'), { merge: true })),
    true,
    JSON.stringify(check.errors),
  )
  for (const fields of [
    { partitons: 1 },
    { config: { 'retention.ms': '7 days' } },
    { config: { 'cleanup.policy': 'shred' } },
  ]) {
    assert.equal(check({ version: 1, topics: [{ name: 'a', ...fields }] }), false)
  }
})
