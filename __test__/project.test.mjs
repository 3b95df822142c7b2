// Holds the declarations and the docs to the code.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import * as imported from 'kafka-topic-admin'
import ts from 'typescript'
import { fieldNames, optionNames } from '../dist/records.js'
import { ROOT } from '../tools/run.mjs'
import { ROUTE_TABLE } from './suites/table.mjs'
import { exec, folderWith } from './support/helpers.mjs'
import { blocksOfPage } from './support/manual.mjs'
import { filesIn, found, read } from './support/source.mjs'

const declarations = read('index.d.ts')
const pages = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...filesIn('docs', '.md')]

test('import and require give what index.d.ts declares, and the compatibility table has every operation', () => {
  const declared = found(declarations, /^export (?:function|class) (\w+)/gm)
  const required = createRequire(import.meta.url)('kafka-topic-admin')
  assert.deepEqual(Object.keys(required).sort(), declared)
  for (const name of declared) assert.equal(Reflect.get(imported, name), required[name], name)
  const operations = found(declarations, /^ {2}(\w+): typeof/gm)
  assert.deepEqual(
    Object.getOwnPropertyNames(required.Admin.prototype).sort(),
    [...operations, 'close', 'constructor'].sort(),
  )
  assert.deepEqual(
    operations.filter((name) => !ROUTE_TABLE.some((row) => row.name === name)),
    [],
  )
})

test('error and warning codes are the same in Rust, the declarations and the docs', () => {
  const variants = (file, name) =>
    found(new RegExp(`enum ${name} \\{[^}]*`).exec(read(file))[0], /^ {4}(\w+),/gm).map((word) =>
      word.replace(/\B[A-Z]/g, '_$&').toUpperCase(),
    )
  const codes = [
    ...variants('src/model/error.rs', 'Code'),
    ...variants('src/engine/caller.rs', 'WarningCode'),
    'CALLBACK_FAILED',
    'FILE_SKIPPED',
  ].sort()
  assert.deepEqual(found(declarations, /^ +\| '([A-Z_]+)'$/gm), codes)
  assert.deepEqual(found(read('docs/errors.md'), /^\| `([A-Z_]+)` \|/gm), codes)
})

test('every field that a caller can pass is looked up on prototypes and proxies', () => {
  const source = ts.createSourceFile('index.d.ts', declarations, ts.ScriptTarget.Latest, true)
  const named = new Map(source.statements.map((statement) => [statement.name.text, statement]))
  const [fields, visited] = [new Set(), new Set(['KnownConfig', 'Progress'])]
  const visit = (node) => {
    if (ts.isPropertySignature(node)) fields.add(node.name.text)
    if (ts.isIdentifier(node) && named.has(node.text) && !visited.has(node.text)) {
      visited.add(node.text)
      visit(named.get(node.text))
    }
    // What a callback resolves with is read by plain JavaScript.
    if (!ts.isFunctionTypeNode(node)) ts.forEachChild(node, visit)
  }
  for (const { type } of source.statements.filter(ts.isFunctionDeclaration).flatMap(({ parameters }) => parameters))
    visit(type)
  assert.ok(fields.has('readOnly') && fields.has('prune'))
  // These fields of a saved plan's moves, steps and problems are never read.
  assert.deepEqual(
    [...fields].filter((name) => !fieldNames().includes(name)),
    ['bytes', 'risk', 'code', 'file', 'line'],
  )
})

test('each call takes the same options in index.d.ts and in the addon', () => {
  const file = join(ROOT, 'index.d.ts')
  const program = ts.createProgram([file], { types: [], lib: ['lib.es2022.d.ts'] })
  const checker = program.getTypeChecker()
  const operations = found(declarations, /^ {2}(\w+): typeof/gm)
  const declared = {}
  for (const { name, parameters } of program.getSourceFile(file).statements.filter(ts.isFunctionDeclaration)) {
    if (!operations.includes(name.text)) continue
    const isByName = name.text === 'createTopic' && parameters[0].name.text === 'name'
    const options = checker.getTypeFromTypeNode(parameters.at(-1).type).getProperties()
    declared[isByName ? 'createTopicByName' : name.text] = options.map((option) => option.name).sort()
  }
  const commandLineOnly = ['inspectMoves', 'throttleMoves', 'cancelMoves']
  const taken = Object.entries(optionNames())
    .filter(([name]) => !commandLineOnly.includes(name))
    .map(([name, options]) => [name, options.toSorted()])
  assert.deepEqual(Object.fromEntries(taken), declared)
})

test('generated files are up to date, and both manifests have one version', async () => {
  assert.deepEqual(await exec(process.execPath, ['tools/generate.mjs', '--check']), {
    status: 0,
    stdout: '',
    stderr: '',
  })
  assert.equal(/^version = "(.*)"/m.exec(read('Cargo.toml'))[1], JSON.parse(read('package.json')).version)
})

test('every example in the docs type-checks or reads', async (t) => {
  const blocks = (language) =>
    pages.filter((page) => page !== 'docs/api.md').flatMap((page) => blocksOfPage(page, language))
  const programs = Object.fromEntries(blocks('js').map((code, index) => [`example-${index}.mts`, code]))
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'node16',
    target: 'es2022',
    types: ['node'],
    // Others' declarations would take most of the time. testing.test.mjs checks ours.
    skipLibCheck: true,
  }
  const theirs = "declare module '@aws-sdk/credential-providers'"
  const folder = folderWith(t, {
    ...programs,
    'theirs.d.ts': theirs,
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  })
  mkdirSync(join(folder, 'node_modules'))
  symlinkSync(ROOT, join(folder, 'node_modules/kafka-topic-admin'))
  for (const name of ['@types', 'kafkajs'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name))
  assert.ok(Object.keys(programs).length > 10)
  assert.equal((await exec(process.execPath, ['node_modules/typescript/bin/tsc', '-p', folder])).stdout, '')
  // The files of a folder start with their path, and the suite `teams` runs them.
  for (const text of blocks('yaml').filter((text) => !/^# \S+\n/.test(text)))
    assert.notEqual((await imported.readTopicFiles(folderWith(t, { 'a.yaml': text }))).length, 0)
})

test('every link leads to a heading or a file that is in node_modules too', () => {
  const shipped = [...JSON.parse(read('package.json')).files, 'README.md', 'LICENSE']
  const prose = (page) => read(page).replace(/```.*?```/gs, '')
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  for (const page of [...pages, 'index.d.ts', 'testing.d.ts']) {
    for (const link of found(prose(page), /\]\(([^):]+)\)/g)) {
      const [path, anchor] = link.split('#')
      const file = path === '' ? page : join(dirname(page), path)
      assert.ok(existsSync(join(ROOT, file)), `${link} in ${page}`)
      assert.ok(shipped.includes(file.split('/')[0]), `${link} in ${page} is not in the package`)
      if (anchor)
        assert.ok(
          found(prose(file), /^#+ (.*)/gm)
            .map(anchorOf)
            .includes(anchor),
          `${link} in ${page}`,
        )
    }
  }
})
