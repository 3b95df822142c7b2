// Runs the package on another platform's Node against real Kafka, and reads the results back with kafkajs.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import kafkajs from 'kafkajs'
import { Cluster } from '../cluster/cluster.mjs'
import { makeKeys } from '../cluster/keys.mjs'
import { ROOT } from '../run.mjs'

/**
 * @typedef {{ cwd: string, env: NodeJS.ProcessEnv, timeout: number }} RunOptions
 * @typedef {{ status: number | null, stdout: string, stderr: string }} Outcome
 * @typedef {object} Runtime Another platform's Node.
 * @property {string} platform As in the name of the addon's package.
 * @property {(args: string[], options: RunOptions) => Outcome} run
 */

const NAME = 'kafka-topic-admin'
const CLI = `node_modules/${NAME}/dist/cli/main.js`
const RUN_LIMIT_MS = 180_000

const PROJECT = {
  'job.mjs': `import { createTopic } from '${NAME}'
    await createTopic('s3', 2, 2)`,
  // The allocator keeps state for each thread, which each system sets up in its own way.
  'workers.mjs': `import { once } from 'node:events'
    import { isMainThread, Worker } from 'node:worker_threads'
    import { describeTopic } from '${NAME}'
    if (isMainThread) for (let count = 0; count < 3; count++) await once(new Worker(new URL(import.meta.url)), 'exit')
    await describeTopic('s3')`,
  'memory.mjs': `import { Admin } from '${NAME}'
    import { MemoryCluster } from '${NAME}/testing'
    const admin = new Admin(new MemoryCluster().options)
    await admin.createTopic('in-memory')
    console.log(JSON.stringify(await admin.listTopics()))`,
  'tls.properties': 'security.protocol=SSL\r\nssl.ca.location=ca.pem\r\n',
  'topics/shop/orders.yaml':
    'version: 1\r\ntopics:\r\n  - name: orders\r\n    partitions: 3\r\n    replicationFactor: 2\r\n',
}

/** In ZooKeeper mode, which serves both routes, and with a listener for TLS. */
export async function startCluster() {
  const cluster = await Cluster.prepare({ release: '3.9.2', brokers: 2, listeners: { SSL: { protocol: 'SSL' } } })
  const passphrase = randomBytes(12).toString('hex')
  makeKeys(cluster, passphrase)
  const broker = {
    'ssl.keystore.type': 'PKCS12',
    'ssl.keystore.location': join(cluster.folder, 'broker.p12'),
    'ssl.keystore.password': passphrase,
  }
  cluster.configure({ broker })
  return cluster.bootAll()
}

/**
 * Throws at the first check that fails.
 * @param {Cluster} cluster
 * @param {Runtime} runtime
 * @param {string} addon
 */
export async function runTrial(cluster, runtime, addon) {
  const cwd = join(cluster.folder, runtime.platform)
  install(cwd, runtime.platform, addon)
  cpSync(join(cluster.folder, 'ca.pem'), join(cwd, 'ca.pem'))

  /** @type {(args: string[], variables?: NodeJS.ProcessEnv, expected?: number) => Outcome} */
  function node(args, variables = {}, expected = 0) {
    // None of this machine's variables, which may name a real cluster.
    const outcome = runtime.run(args, { cwd, env: { HOME: cwd, ...variables }, timeout: RUN_LIMIT_MS })
    assert.equal(outcome.status, expected, `node ${args.join(' ')}\n${outcome.stdout}${outcome.stderr}`)
    return outcome
  }

  const routes = {
    ZooKeeper: { KAFKA_ZOOKEEPER_CONNECT: cluster.zookeeper },
    brokers: { KAFKA_BOOTSTRAP_SERVERS: cluster.brokers },
  }
  for (const [route, address] of Object.entries(routes)) {
    node(['job.mjs'], address)
    assert.deepEqual(await replicaCounts(cluster), { s3: [2, 2] })
    console.log(`  ok: createTopic('s3', 2, 2) through ${route}`)

    node(['workers.mjs'], address)
    console.log('  ok: worker threads describe it')

    assert.equal(JSON.parse(node([CLI, 'describe', 's3', '--json'], address).stdout)[0].replicationFactor, 2)
    assert.match(node([CLI, 'create', 's3', '-p', '2', '-r', '2'], address, 1).stderr, /already exists/)
    node([CLI, 'apply', 'topics', '--yes'], address)
    assert.deepEqual(await replicaCounts(cluster), { s3: [2, 2], orders: [2, 2, 2] })
    node([CLI, 'delete', 's3', 'orders', '--yes'], address)
    assert.deepEqual(await replicaCounts(cluster), {})
    console.log('  ok: the command line describes it, refuses it a second time, applies a folder and deletes')
  }

  const overTls = ['--bootstrap-server', cluster.addresses('SSL'), '--command-config', 'tls.properties']
  node([CLI, ...overTls, '--create', '--topic', 'secret', '--partitions', '1', '--replication-factor', '2'])
  assert.deepEqual(await replicaCounts(cluster), { secret: [2] })
  node([CLI, ...overTls, '--delete', '--topic', 'secret'])
  assert.deepEqual(await replicaCounts(cluster), {})
  console.log('  ok: the flags of kafka-topics.sh create and delete over TLS')

  assert.deepEqual(JSON.parse(node(['memory.mjs']).stdout), ['in-memory'])
  console.log('  ok: a cluster in memory')
}

/**
 * Makes a project that has the package, with this addon and no other.
 * @type {(project: string, platform: string, addon: string) => void}
 */
function install(project, platform, addon) {
  const modules = join(project, 'node_modules')
  const isNoAddon = (/** @type {string} */ file) => !file.endsWith('.node')
  cpSync(join(ROOT, 'dist'), join(modules, NAME, 'dist'), { recursive: true, filter: isNoAddon })
  cpSync(join(ROOT, 'package.json'), join(modules, NAME, 'package.json'))
  cpSync(addon, join(modules, `${NAME}-${platform}`, 'index.node'))
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  for (const name of Object.keys(dependencies)) {
    cpSync(join(ROOT, 'node_modules', name), join(modules, name), { recursive: true })
  }
  for (const [file, text] of Object.entries(PROJECT)) {
    mkdirSync(dirname(join(project, file)), { recursive: true })
    writeFileSync(join(project, file), text)
  }
}

/**
 * For each topic, how many replicas each of its partitions has.
 * @param {Cluster} cluster
 */
async function replicaCounts(cluster) {
  const admin = new kafkajs.Kafka({ brokers: cluster.brokers.split(','), logLevel: kafkajs.logLevel.NOTHING }).admin()
  await admin.connect()
  try {
    const { topics } = await admin.fetchTopicMetadata()
    return Object.fromEntries(topics.map(({ name, partitions }) => [name, partitions.map((p) => p.replicas.length)]))
  } finally {
    await admin.disconnect()
  }
}
