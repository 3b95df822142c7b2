import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { AdminError } from 'kafka-topic-admin'
import { ROOT } from '../../tools/run.mjs'
import { spawnWorker } from './worker.mjs'

let counter = 0
export const unique = (stem = 't') => `${stem}-${++counter}`
export const range = (count) => Array.from({ length: count }, (_, index) => index)
export const replicasOf = (topic) => topic.partitions.map((partition) => partition.replicas)
export const namesOf = (topics) => topics.map((topic) => topic.name)

/** Asserts a rejection with this code, and a message that matches. Returns the error. */
export async function refused(promise, code, message = /./) {
  const error = await promise.then(
    (value) => assert.fail(`Expected ${code}, but it resolved with ${JSON.stringify(value)}`),
    (error) => error,
  )
  assert.ok(error instanceof AdminError, error)
  assert.equal(error.code, code, `${error.code}: ${error.message}`)
  assert.match(error.message, message)
  return error
}

/**
 * Polls until `check` stops throwing. The last check is one that starts after the limit, since a slow one may fail on
 * what it read long before.
 */
export async function eventually(check, limitMs = 60_000) {
  for (const deadline = Date.now() + limitMs; ; await sleep(50)) {
    const isLast = Date.now() > deadline
    try {
      return await check()
    } catch (error) {
      if (isLast) throw error
    }
  }
}

/** The warnings published from now to the end of the test. */
export function warnings(t) {
  const seen = []
  const listener = (warning) => seen.push(warning)
  subscribe('kafka-topic-admin:warning', listener)
  t.after(() => unsubscribe('kafka-topic-admin:warning', listener))
  return seen
}

/** A seeded generator of whole numbers below a bound. */
export function seeded(seed) {
  let state = seed >>> 0
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * bound)
  }
}

/** A folder with these files, removed after the test. */
export function folderWith(t, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'topics-'))
  t.after(() => rmSync(folder, { recursive: true, force: true }))
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), contents)
  }
  return folder
}

/** A developer's current context may well be a production cluster. */
const NO_CONTEXTS = { KAFKA_TOPIC_ADMIN_CONTEXTS: join(ROOT, 'dist/no-such-folder/contexts.json') }

/** Runs a program without this machine's Kafka variables and contexts. The promise has the process as `child`. */
export function exec(program, args, { env, input, inWorker, ...options } = {}) {
  const clean = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(KAFKA_|GITHUB_|NODE_TEST|npm_|FORCE_COLOR|NO_COLOR)/.test(name)),
  )
  const settings = { cwd: ROOT, env: { ...clean, ...NO_CONTEXTS, ...env }, timeout: 180_000, ...options }
  const child = inWorker ? spawnWorker(args, { ...settings, input }) : spawn(program, args, settings)
  const output = { stdout: '', stderr: '' }
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text
    })
  }
  if (input !== null && !inWorker) child.stdin.on('error', () => {}).end(input)
  const ended = new Promise((resolve, reject) =>
    child.on('error', reject).on('close', (status) => resolve({ status, ...output })),
  )
  return Object.assign(ended, { child, output })
}

/** As `exec`, for Node. A program that is given a memory cluster's address runs in a worker, where it can reach it. */
function execNode(node, args, options) {
  const inWorker = JSON.stringify([args, options?.env]).includes('.memory-cluster.invalid')
  return exec(node, args, { inWorker, ...options })
}

/** Runs `body(library, ...values)` in a new process, from its source, and prints its result as JSON. */
export function script(body, values = [], { flags = [], node = process.execPath, ...options } = {}) {
  const source = `Promise.resolve((${body})(require('kafka-topic-admin'), ...${JSON.stringify(values)}))
    .catch((error) => ({ error: error.code ?? error.stack, message: error.message }))
    .then((result) => console.log(JSON.stringify(result ?? null)))`
  return execNode(node, [...flags, '-e', source], options)
}

/** As `script`, for one that has to end by itself, cleanly and silently. */
export async function resultOf(...args) {
  const { status, stdout, stderr } = await script(...args)
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' })
  return JSON.parse(stdout)
}

export const cli = (args, options) => execNode(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args], options)

export const addressFlags = ({ zookeeper, brokers }) =>
  zookeeper ? ['--zookeeper', zookeeper] : ['--bootstrap-server', brokers]

/** As `exec`, on a terminal of 80 columns. The screen is its standard output. */
export function onTerminal(command, options) {
  const quoted = command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ')
  const line = `stty cols 80; exec ${quoted}`
  const flags = process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', line] : ['-qec', line, '/dev/null']
  return exec('script', flags, { input: null, ...options })
}

/** Runs the command line on a terminal. At its question `meanwhile` runs, and then `answer` is typed. */
export async function atTerminal(args, answer, meanwhile = () => {}, env = {}) {
  const command = [process.execPath, join(ROOT, 'dist/cli/main.js'), ...args]
  const running = onTerminal(command, { env: { NO_COLOR: '1', ...env } })
  if (answer !== undefined) {
    await eventually(() => assert.match(running.output.stdout, /\[y\/N\]/), 20_000)
    await meanwhile()
    running.child.stdin.write(`${answer}\n`)
  }
  const { status, stdout } = await running
  return { status, screen: stdout }
}

export const settle = (promise) =>
  promise.then(
    (value) => ({ value }),
    (error) => ({ error }),
  )
