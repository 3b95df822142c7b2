// The examples in the typings' comments, docs/everyday.md and docs/from-kafkajs.md, as an editor shows them and as they
// run on a cluster in memory. What an example prints has to be what its `// =>` comments say.
import assert from 'node:assert/strict'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import ts from 'typescript'
import { commentOf, programOf, readTypings, summaryOf } from '../tools/generate/typings.mjs'
import { ROOT } from '../tools/run.mjs'
import { cli, eventually, exec } from './support/helpers.mjs'
import { blocksOfPage } from './support/manual.mjs'
import { openShop, shopFiles, startSlowMove, stopBroker } from './support/shop.mjs'
import { found, read } from './support/source.mjs'

const { entries } = readTypings()
const values = entries.filter(({ isValue }) => isValue)

/** What has happened before an example, where its comment says so. */
const SCENES = {
  checkHealth: (shop) => stopBroker(shop, 3),
  listReassignments: startSlowMove,
  cancelReassignments: startSlowMove,
  clearThrottles: startSlowMove,
  async electPreferredLeaders(shop) {
    await stopBroker(shop, 1)
    await shop.cluster.boot(1)
    await eventually(async () => assert.equal((await shop.admin.checkHealth()).ok, true))
  },
}

const oneLine = (text) => text.replace(/\s+/g, ' ').trim()

/** No example may reach a real host, so every address becomes that of the cluster in memory. */
function onShop(text, { cluster }) {
  assert.doesNotMatch(text, /zookeeper| -z /i)
  return text.replace(/[\w.-]+:\d{4}(,[\w.-]+:\d{4})*/g, cluster.brokers)
}

async function assertPrintsItsComments(t, program, scene) {
  const shop = await openShop(t)
  await scene?.(shop)
  const folder = shopFiles(t, shop)
  mkdirSync(join(folder, 'node_modules'))
  symlinkSync(ROOT, join(folder, 'node_modules/kafka-topic-admin'))
  const file = join(folder, 'example.mjs')
  writeFileSync(file, onShop(program, shop))

  // A worker shares this process's clusters in memory, and its working directory.
  process.chdir(folder)
  const options = { inWorker: true, env: { KAFKA_BOOTSTRAP_SERVERS: shop.cluster.brokers } }
  const running = exec(process.execPath, ['-e', `import(${JSON.stringify(pathToFileURL(file))})`], options)
  const { status, stdout, stderr } = await running.finally(() => process.chdir(ROOT))

  const promised = [...program.matchAll(/\/\/ => (.*)/g)].map(([, output]) => output)
  assert.notEqual(promised.length, 0, 'The example shows no result')
  assert.equal(stderr, '')
  assert.equal(status, 0)
  assert.equal(oneLine(stdout), oneLine(promised.join(' ')))
}

/** TypeScript's language service, on programs that are not on disk. Their names are relative to the project. */
function editorOf(programs) {
  const texts = new Map(Object.entries(programs).map(([name, text]) => [join(ROOT, name), text]))
  const { options } = ts.convertCompilerOptionsFromJson(
    { strict: true, module: 'node16', target: 'es2022', lib: ['es2022'], types: ['node'] },
    ROOT,
  )
  const readFile = (file) => texts.get(file) ?? ts.sys.readFile(file)
  return ts.createLanguageService({
    getCompilationSettings: () => options,
    getCurrentDirectory: () => ROOT,
    getDefaultLibFileName: ts.getDefaultLibFilePath,
    getScriptFileNames: () => [...texts.keys()],
    getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(readFile(file) ?? ''),
    getScriptVersion: () => '1',
    fileExists: (file) => texts.has(file) || ts.sys.fileExists(file),
    readFile,
  })
}

describe('the example in the comment of', () => {
  for (const entry of values) {
    test(entry.name, async (t) => {
      const code = entry.example.replace(/\/\/.*/g, '')
      const use = new RegExp(`(?<![.\\w])${entry.name}\\(|instanceof ${entry.name}\\b`)
      assert.match(code, use, `${entry.name} needs an @example that uses it`)
      await assertPrintsItsComments(t, programOf(entry, entries), SCENES[entry.name])
    })
  }
})

describe('in an editor', () => {
  const methods = found(read('index.d.ts'), /^ {2}(\w+): typeof/gm)
  const importOf = ({ name, module }) => `import { ${name} } from '${module}'`
  const overloadCalls = [
    "createTopic('a', 1, 1)",
    "createTopic({ name: 'a' })",
    'listReassignments(undefined, { sizes: true })',
    'listReassignments()',
  ]
  // Each line is one use, whose name comes just before its first parenthesis.
  const uses = [
    ...values.map(({ name }) => (/^[A-Z]/.test(name) ? `new ${name}()` : `${name}()`)),
    ...methods.map((name) => `admin.${name}()`),
    ...overloadCalls.flatMap((call) => [call, `admin.${call}`]),
  ]
  const usesText = [...values.map(importOf), 'declare const admin: Admin', ...uses, 'admin.'].join('\n')
  const usesFile = join(ROOT, 'uses.mts')
  const examples = Object.fromEntries(values.map((entry) => [`${entry.name}.example.mts`, programOf(entry, entries)]))
  const editor = editorOf({ ...examples, 'uses.mts': usesText })
  const entryNamed = (name) => values.find((entry) => entry.name === name)

  test('every example type-checks', () => {
    for (const name of Object.keys(examples)) {
      const file = join(ROOT, name)
      const diagnostics = [...editor.getSyntacticDiagnostics(file), ...editor.getSemanticDiagnostics(file)]
      const messages = diagnostics.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'))
      assert.deepEqual(messages, [], name)
    }
  })

  test('hovering over a function, a method or an overload shows its sentence, its errors and its example', () => {
    for (const use of uses) {
      const entry = entryNamed(/(\w+)\(/.exec(use)[1])
      const position = usesText.indexOf(`\n${use}\n`) + use.indexOf('(')
      const { documentation, tags = [] } = editor.getQuickInfoAtPosition(usesFile, position)
      const tagged = (tag) => tags.filter(({ name }) => name === tag).map(({ text }) => ts.displayPartsToString(text))
      assert.equal(ts.displayPartsToString(documentation), entry.about, use)
      assert.equal(tagged('throws').length, entry.errors.length, use)
      assert.deepEqual(tagged('example'), [entry.example], use)
    }
  })

  test('the completions after admin. say what each method does', () => {
    assert.ok(methods.includes('createTopic'))
    for (const name of methods) {
      const { documentation } = editor.getCompletionEntryDetails(usesFile, usesText.length, name)
      assert.equal(oneLine(ts.displayPartsToString(documentation)), summaryOf(entryNamed(name)))
    }
  })

  test('every name, and every member of a class or an interface, has a comment', () => {
    for (const { name, about, declarations } of entries) {
      assert.notEqual(about, '', name)
      // A constructor with a comment would hide that of its class, which has the example.
      const members = declarations[0].members?.filter((member) => !ts.isConstructorDeclaration(member)) ?? []
      for (const member of members) assert.notEqual(commentOf(member), '', `${name}.${member.name.getText()}`)
    }
  })
})

// project.test.mjs type-checks the code of these pages.
for (const page of ['docs/everyday.md', 'docs/from-kafkajs.md']) {
  describe(`the code in ${page}`, () => {
    for (const [index, program] of blocksOfPage(page, 'js').entries()) {
      const [, names] = /import \{ (.*) \} from 'kafka-topic-admin'/.exec(program)
      test(`example ${index + 1}, with ${names}`, (t) => assertPrintsItsComments(t, program))
    }
  })
}

describe('the commands in docs/everyday.md', () => {
  for (const block of blocksOfPage('docs/everyday.md', 'sh')) {
    const lines = block.replace(/ +#.*/g, '').trim().split('\n')
    test(lines[0], async (t) => {
      const shop = await openShop(t)
      for (const line of lines) {
        const [program, ...args] = onShop(line, shop).replaceAll("'", '').split(' ')
        assert.equal(program, 'kafka-topic-admin')
        // Stands for the answer that a reader gives at the terminal.
        const answer = ['delete', 'purge'].includes(args[0]) ? ['--yes'] : []
        const env = { KAFKA_BOOTSTRAP_SERVERS: shop.cluster.brokers }
        const { status, stdout, stderr } = await cli([...args, ...answer], { env })
        assert.equal(status, 0, `${line}\n${stderr}`)
        assert.notEqual(stdout, '', line)
      }
    })
  }
})

test('docs/from-kafkajs.md covers every member of kafkajs’s Admin, and every option of its client', () => {
  const theirs = ts.createSourceFile(
    'kafkajs.d.ts',
    read('node_modules/kafkajs/types/index.d.ts'),
    ts.ScriptTarget.Latest,
  )
  const declared = (wanted) => theirs.statements.find(({ name }) => name?.text === wanted)
  const names = [...declared('Admin').type.members, ...declared('KafkaConfig').members].map(({ name }) => name.text)
  assert.ok(names.includes('createAcls') && names.includes('socketFactory'))
  const firstCells = found(read('docs/from-kafkajs.md'), /^\| ([^|]*)\|/gm)
  const covered = found(firstCells.join(' '), /`(\w+)[^`]*`/g)
  const missing = names.filter((name) => !covered.includes(name))
  assert.deepEqual(missing, [])
})
