// Holds the source to the layout that docs/architecture.md describes.
import assert from 'node:assert/strict'
import { existsSync, readdirSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { test } from 'node:test'
import { ROOT } from '../tools/run.mjs'
import { filesIn, found, read } from './support/source.mjs'

/** Each folder, and those that it may use. */
const LAYERS = {
  model: [],
  placement: ['model'],
  plan: ['model'],
  wire: ['model'],
  brokers: ['model', 'wire'],
  route: ['brokers', 'model', 'placement', 'wire'],
  engine: ['brokers', 'model', 'route', 'wire'],
  ops: ['brokers', 'engine', 'model', 'placement', 'plan', 'route'],
  api: ['engine', 'model', 'ops', 'placement', 'plan', 'route', 'wire'],
  binding: ['api', 'model'],
}
const OPERATION_FOLDERS = ['lookup', 'configs', 'usage', 'topics', 'replicas', 'declare', 'watch']
/** What the crate's root itself holds: macros, and the property tests' seed. */
const IN_ROOT = ['arguments', 'bail', 'error', 'options', 'seeded']
const LIBRARY_HOMES = {
  napi: /src\/binding\//,
  zookeeper_async: /src\/route\/zookeeper\/session.rs/,
  kafka_protocol: /src\/(wire|brokers|route\/broker)\//,
  tokio: /src\/(wire|brokers|route|engine|ops|api|binding)\//,
}

const rustIn = (...folders) => folders.flatMap((folder) => filesIn(`src/${folder}`, '.rs'))
const withoutTests = (file) => read(file).split('#[cfg(test)]\nmod tests {')[0]

/** `a::{b, c::d}` as `a::b` and `a::c::d`. */
function expand(path) {
  const group = /\{([^{}]*)\}/.exec(path)
  if (!group) return [path]
  const items = group[1].split(',').filter(Boolean)
  return items.flatMap((item) => expand(path.replace(group[0], item)))
}

/** Each path from the crate's root that a file names, as the list of its parts. */
function cratePaths(file) {
  const uses = found(read(file), /\buse (crate::[^;]*);/g).flatMap((use) => expand(use.replace(/ as \w+|\s/g, '')))
  return [...uses, ...found(read(file), /(crate(?:::\w+)+)/g)].map((path) => path.split('::').slice(1))
}

function foldersIn(folder) {
  const entries = readdirSync(join(ROOT, folder), { withFileTypes: true })
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name)
}

/** The files from which a Rust file takes something. */
function importsOf(file) {
  const folder = basename(file) === 'mod.rs' ? dirname(dirname(file)) : dirname(file)
  const uses = found(withoutTests(file), /^use ((?:crate|super)::[^;]*);/gm)
  return uses
    .flatMap((use) => expand(use.replace(/\s/g, '')))
    .map((path) => {
      const [root, ...names] = path.split('::')
      const base = root === 'crate' ? 'src' : folder
      const modules = names.map((_, index) => join(base, ...names.slice(0, index + 1)))
      const candidates = modules.flatMap((module) => [`${module}.rs`, `${module}/mod.rs`])
      return candidates.findLast((candidate) => existsSync(join(ROOT, candidate)))
    })
    .filter((target) => target !== undefined && target !== file)
}

test('imports point one way', () => {
  assert.deepEqual(foldersIn('src').sort(), [...Object.keys(LAYERS), 'js', 'simulation'].sort())
  assert.deepEqual(foldersIn('src/ops').sort(), OPERATION_FOLDERS.toSorted())
  for (const [layer, below] of Object.entries(LAYERS)) {
    for (const file of rustIn(layer)) {
      for (const [used] of cratePaths(file))
        assert.ok([layer, ...below, ...IN_ROOT].includes(used), `${file} uses ${used}`)
      for (const [library, home] of Object.entries(LIBRARY_HOMES))
        assert.ok(!read(file).includes(`${library}::`) || home.test(file), `${file} uses ${library}`)
    }
  }
  for (const [index, folder] of OPERATION_FOLDERS.entries()) {
    for (const file of rustIn(`ops/${folder}`)) {
      for (const [, used] of cratePaths(file).filter(([layer]) => layer === 'ops'))
        assert.ok(OPERATION_FOLDERS.indexOf(used) <= index, `${file} uses ${used}`)
    }
  }
  for (const file of filesIn('src/js/cli', '.ts')) {
    for (const path of found(read(file), /(?:from |import\()'(\.[^']*)'/g))
      assert.match(
        join(dirname(file), path),
        /^(src\/js\/(cli|config)\/|index$|src\/js\/(index|error|text|admin|files\/read)$)/,
        file,
      )
  }
})

test('no file of the operations or the wire imports itself through others', () => {
  // A folder's mod.rs holds the types that its files share, and uses those files.
  const isInside = (file, module) => basename(module) === 'mod.rs' && file.startsWith(`${dirname(module)}/`)
  const files = rustIn('ops', 'wire')
  const imports = new Map(files.map((file) => [file, importsOf(file).filter((other) => !isInside(file, other))]))
  assert.ok(imports.get('src/ops/topics/describe.rs').includes('src/ops/lookup/logs.rs'))
  const cleared = new Set()
  function visit(file, path) {
    assert.ok(!path.includes(file), [...path, file].join(' -> '))
    if (cleared.has(file)) return
    for (const next of imports.get(file) ?? []) visit(next, [...path, file])
    cleared.add(file)
  }
  for (const file of files) visit(file, [])
})

test('operations go by capabilities, and not by the kind of route or cluster', () => {
  for (const file of rustIn('ops', 'engine').filter((file) => file !== 'src/ops/fixtures.rs'))
    assert.doesNotMatch(read(file), /RouteKind|\.kraft\b|route::(zookeeper|broker|memory)::/, file)
})

test('what the simulation runs has no clock, chance or hash order of its own', () => {
  const unseeded = /std::time::(\{[^}]*)?(Instant|SystemTime)|rand::(random|rng\b)|Hash(Map|Set)/
  for (const file of rustIn('ops', 'engine', 'plan', 'placement', 'model', 'route/memory')) {
    assert.doesNotMatch(withoutTests(file), unseeded, file)
    assert.doesNotMatch(withoutTests(file), /select! \{(?!\s*biased;)/, file)
  }
})
