// The Rust tests and the Node tests.
//   PART...       only the Node test files that have one of these in their names
//   --name TEXT   only the Node tests that have this in their names
//   --fast        only what needs no Java, with a small simulation
// KAFKA_RELEASES=all adds old releases, a migration to KRaft, and kfake. They need Java 8 and Go.
import { readdirSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { basename, join } from 'node:path'
import { parseArgs } from 'node:util'
import { quit, ROOT, runTogether } from './run.mjs'

const WITHOUT_JAVA = [
  'api-errors',
  'api-examples',
  'client-config',
  'contexts',
  'files',
  'kafka-configs',
  'layout',
  'memory',
  'memory-bytes',
  'memory-moves',
  'memory-on-call',
  'memory-safety',
  'offline',
  'other-formats',
  'project',
  'recent-cluster',
  'settings',
  'shared-updates',
  'terminal',
  'testing',
  'validate',
  'vendors',
  'wrong-servers',
]
const FAST_SIMULATION_HISTORIES = '100'

const { values, positionals: picks } = readArguments()
const { fast, name } = values
if (name === '') quit('--name is empty. Give it a part of the name of a test.')

const folders = ['__test__', ...(process.env.KAFKA_RELEASES === 'all' ? ['__test__/all-releases'] : [])]
const files = folders
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.test.mjs') && (picks.length === 0 || picks.some((pick) => file.includes(pick))))
  .filter((file) => !fast || !needsJava(file))
if (files.length === 0) quit(`No test file ${fast ? 'that runs without Java ' : ''}matches ${picks.join(', ')}.`)

const env = { ...(fast && { SIMULATION_HISTORIES: FAST_SIMULATION_HISTORIES }), ...process.env }
const rustTests = { name: 'the Rust tests', program: 'cargo', args: ['test', '--lib', '--quiet'], options: { env } }
if (picks.length > 0 || name !== undefined) await runTogether([nodeTests(files)])
else if (fast) await runTogether([rustTests, nodeTests(files)])
else {
  const inTurn = [rustTests, nodeTests(files.filter((file) => !needsJava(file))), nodeTests(files.filter(needsJava))]
  for (const job of inTurn) await runTogether([job])
}

/** @param {string} file */
function needsJava(file) {
  return !WITHOUT_JAVA.includes(basename(file, '.test.mjs'))
}

/**
 * @param {string[]} files
 * @returns {import('./run.mjs').Job}
 */
function nodeTests(files) {
  // A file that starts a cluster needs the machine to itself. The others spend about half of their time waiting.
  const concurrency = files.some(needsJava) ? 1 : 2 * availableParallelism()
  const args = ['--test', `--test-concurrency=${concurrency}`, ...selection(), ...files]
  return { name: 'the Node tests', program: process.execPath, args }
}

function readArguments() {
  try {
    return parseArgs({ allowPositionals: true, options: { fast: { type: 'boolean' }, name: { type: 'string' } } })
  } catch (error) {
    return quit(/** @type {Error} */ (error).message)
  }
}

function selection() {
  if (name === undefined) return ['--test-reporter=spec']
  // Names have typographic apostrophes, which few keyboards do.
  const pattern = name.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replace(/['’]/g, "['’]")
  return [`--test-name-pattern=${pattern}`, `--test-reporter=${new URL('report-named.mjs', import.meta.url)}`]
}
