// Installs the package into empty projects, every way that a user would, and runs the main job there.
import assert from 'node:assert/strict'
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { freePort } from '../tools/cluster/ports.mjs'
import { ROOT } from '../tools/run.mjs'
import { eventually, exec, folderWith, unique } from './support/helpers.mjs'
import { cached, nodeOfRelease } from './support/runtimes.mjs'
import { Stage } from './support/stage.mjs'

const stage = await Stage.start({ release: '3.9.2', brokers: 2 })
const work = stage.cluster.folder
const NODE = process.execPath
const JOB = 'createTopic(process.env.TOPIC, 2, 2)'
/** Jest and Vitest have the same globals, but for the one that fakes timers. */
const unitTest = (runner) => `test('in memory', async () => {
  ${runner}.useFakeTimers()
  const cluster = new MemoryCluster({ brokers: [{ id: 1 }, { id: 2 }] })
  const admin = new Admin(cluster.options)
  const topic = await temporaryTopic(admin, { name: 'orders', replicationFactor: 2 })
  expect(topic).toEqual(await admin.describeTopic(topic.name))
  await expect(admin.createTopic(topic.name)).rejects.toBeInstanceOf(AdminError)
  await expect(temporaryTopic(admin, { replicationFactor: 3 })).rejects.toMatchObject({ code: 'INVALID_REPLICATION_FACTOR' })
  cluster.stopBroker(1)
  expect((await admin.describeTopic(topic.name)).partitions[0].isr).toEqual([2])
  await topic[Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')]()
  expect(await admin.listTopics()).toEqual([])
})`
const PROJECT = {
  'package.json': '{ "private": true }',
  'job.mjs': `import { createTopic } from 'kafka-topic-admin'\n${JOB}`,
  'job.cjs': `require('kafka-topic-admin').${JOB}`,
  'jest.test.cjs': `const { Admin, AdminError, createTopic } = require('kafka-topic-admin')
    const { MemoryCluster, temporaryTopic } = require('kafka-topic-admin/testing')
    test('job', () => ${JOB})
    ${unitTest('jest')}`,
  'vitest.test.mjs': `import { Admin, AdminError, createTopic } from 'kafka-topic-admin'
    import { MemoryCluster, temporaryTopic } from 'kafka-topic-admin/testing'
    test('job', () => ${JOB})
    ${unitTest('vi')}`,
  'typed.mts': `import { Admin, AdminError, createTopic, type Topic } from 'kafka-topic-admin'
    import { MemoryCluster, temporaryTopic } from 'kafka-topic-admin/testing'
    export const temporary: Topic = await temporaryTopic(new Admin(new MemoryCluster().options))
    export const topic: Topic = await createTopic('s3', 2, 2, { config: { 'retention.ms': '7d' } })
    // @ts-expect-error
    await new Admin().createTopic('s3', '2')
    export const isTaken = (error: unknown) => error instanceof AdminError && error.code === 'TOPIC_EXISTS'`,
}

async function ok(program, args, options) {
  const { status, stdout, stderr } = await exec(program, args, { timeout: 900_000, ...options })
  assert.equal(status, 0, `${program} ${args.join(' ')}\n${stdout}${stderr}`)
  return stdout
}

async function runsTheJob(cwd, program, ...args) {
  const TOPIC = unique()
  await ok(program, args, { cwd, env: { TOPIC, KAFKA_ZOOKEEPER_CONNECT: stage.cluster.zookeeper } })
  assert.deepEqual(
    (await stage.stored(TOPIC)).replicas.map((list) => list.length),
    [2, 2],
  )
}

async function worksIn(cwd) {
  for (const file of ['job.mjs', 'job.cjs']) await runsTheJob(cwd, NODE, file)
  await ok(
    NODE,
    [
      join(ROOT, 'node_modules/typescript/bin/tsc'),
      '--strict',
      '--noEmit',
      '--module',
      'node16',
      '--target',
      'es2022',
      'typed.mts',
    ],
    { cwd },
  )
  assert.match(
    await ok(join(cwd, 'node_modules/.bin/kafka-topic-admin'), ['list', '-b', stage.cluster.brokers], { cwd }),
    /^t-\d+$/m,
  )
}

async function pack(folder) {
  const report = await ok('npm', ['pack', folder, '--ignore-scripts', '--silent', '--pack-destination', work], {
    cwd: work,
  })
  return join(work, report.trim().split('\n').at(-1))
}

test('from npm pack’s tarball', async (t) => {
  const cwd = folderWith(t, PROJECT)
  await ok('npm', ['install', await pack(ROOT)], { cwd })
  await worksIn(cwd)
})

/**
 * The environment of a build that saves minutes: it reuses the compiled dependencies, and does not optimise our crate.
 * It works in a copy of the target folder, or the next real build would take the slow addon for its own.
 */
function quickBuild() {
  const target = join(work, 'target')
  cpSync(resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target'), target, {
    recursive: true,
    preserveTimestamps: true,
    // A release build has no use for what the lint and the unit tests compiled.
    filter: (path) => basename(path) !== 'debug',
  })
  // Cargo wraps only our own crate in this. A changed profile would compile the dependencies again.
  const wrapper = join(work, 'unoptimised')
  writeFileSync(wrapper, '#!/bin/sh\nexec "$@" -C opt-level=0\n', { mode: 0o755 })
  return { CARGO_TARGET_DIR: target, RUSTC_WORKSPACE_WRAPPER: wrapper }
}

test('from a git URL', async (t) => {
  const cwd = folderWith(t, PROJECT)
  await ok('npm', ['install', `git+${pathToFileURL(ROOT)}`, '--allow-git=all'], { cwd, env: quickBuild() })
  await worksIn(cwd)
})

test('from a registry, with no Rust and no scripts', async (t) => {
  const address = `127.0.0.1:${await freePort()}`
  const settings = {
    storage: join(work, 'registry'),
    web: { enable: false },
    max_body_size: '100mb',
    packages: { '**': { access: '$all', publish: '$all' } },
  }
  writeFileSync(join(work, 'verdaccio.yaml'), JSON.stringify(settings))
  const registry = exec(
    NODE,
    [join(cached('verdaccio', '6.1'), 'bin/verdaccio'), '--config', join(work, 'verdaccio.yaml'), '--listen', address],
    { timeout: 0 },
  )
  after(() => registry.child.kill())
  await eventually(() => fetch(`http://${address}/-/ping`))
  const npmrc = `registry=http://${address}/\n//${address}/:_authToken=unused\ncache=${join(work, 'npm-cache')}\naudit=false\n`

  const staged = join(work, 'release')
  await ok(NODE, ['tools/release.mjs'])
  cpSync(join(ROOT, 'npm'), staged, { recursive: true })
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json')))
  const publisher = folderWith(t, { '.npmrc': npmrc, 'package.json': '{}' })
  const tarballs = []
  for (const folder of readdirSync(staged)) tarballs.push(await pack(join(staged, folder)))
  // The registry has no uplink, so it gets copies of our dependencies too.
  for (const name of Object.keys(dependencies)) {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'node_modules', name, 'package.json')))
    tarballs.push(await pack(`${name}@${version}`))
  }
  for (const tarball of tarballs)
    await ok('npm', ['publish', tarball, '--registry', `http://${address}/`, '--provenance=false', '--tag', 'latest'], {
      cwd: publisher,
    })

  const bare = join(work, 'bin')
  mkdirSync(bare)
  symlinkSync(NODE, join(bare, 'node'))
  const npm = (await ok('sh', ['-c', 'command -v npm'])).trim()
  async function installed(program, ...args) {
    const cwd = folderWith(t, { ...PROJECT, '.npmrc': npmrc })
    await ok(NODE, [program, ...args, 'kafka-topic-admin'], { cwd, env: { PATH: bare } })
    return cwd
  }
  const cwd = await installed(npm, 'install', '--ignore-scripts')

  await t.test('with npm and pnpm', async () => {
    await worksIn(cwd)
    await runsTheJob(await installed(npm, 'install'), NODE, 'job.mjs')
    await runsTheJob(
      await installed(
        join(cached('pnpm', '10'), 'bin/pnpm.cjs'),
        'add',
        '--store-dir',
        join(work, 'pnpm'),
        `--config.cache-dir=${join(work, 'pnpm')}`,
      ),
      NODE,
      'job.mjs',
    )
  })

  await t.test('on Node 20, 22 and 24, and on Bun', async () => {
    const bun = join(
      cached(`@oven/bun-${process.platform}-${process.arch.replace('arm64', 'aarch64')}`, '1'),
      'bin/bun',
    )
    for (const runtime of [...[20, 22, 24].map(nodeOfRelease), bun]) await runsTheJob(cwd, runtime, 'job.mjs')
  })

  await t.test('under Jest and Vitest', async () => {
    await runsTheJob(
      cwd,
      NODE,
      join(cached('jest', '29'), 'bin/jest.js'),
      '--no-cache',
      '--testRegex',
      'jest.test.cjs',
      '--moduleFileExtensions',
      'js',
      'cjs',
    )
    await runsTheJob(cwd, NODE, join(cached('vitest', '2'), 'vitest.mjs'), 'run', '--globals', 'vitest.test.mjs')
  })

  await t.test('bundled by esbuild and webpack', async () => {
    await ok(
      NODE,
      [
        join(cached('esbuild', '0.25'), 'bin/esbuild'),
        'job.mjs',
        '--bundle',
        '--platform=node',
        '--external:kafka-topic-admin',
        '--outfile=out/esbuild.cjs',
      ],
      { cwd },
    )
    const config = {
      mode: 'production',
      target: 'node',
      entry: './job.mjs',
      output: { path: join(cwd, 'out') },
      externals: { 'kafka-topic-admin': 'commonjs kafka-topic-admin' },
    }
    await ok(NODE, ['-e', `require(${JSON.stringify(cached('webpack', '5'))})(${JSON.stringify(config)}, () => {})`], {
      cwd,
    })
    for (const bundle of ['out/esbuild.cjs', 'out/main.js']) await runsTheJob(cwd, NODE, bundle)
  })

  await t.test('publint and attw pass, and the main package has no binary', async () => {
    const main = join(staged, 'main')
    await ok(NODE, ['node_modules/publint/src/cli.js', '--strict', main])
    await ok(NODE, ['node_modules/@arethetypeswrong/cli/dist/index.js', await pack(main)])
    assert.deepEqual(
      readdirSync(join(main, 'dist')).filter((file) => file.endsWith('.node')),
      [],
    )
  })

  await t.test('a wrong or missing binary names the platform and the fix', async () => {
    const folders = readdirSync(join(cwd, 'node_modules'))
      .filter((name) => name.startsWith('kafka-topic-admin-'))
      .map((name) => join(cwd, 'node_modules', name))
    const complaint = async () =>
      (await exec(NODE, ['-e', "require('kafka-topic-admin').partitionFor('a', 1)"], { cwd })).stderr
    const expected = new RegExp(`no working binary for ${process.platform}-${process.arch}.*optional dependencies`)
    for (const folder of folders)
      writeFileSync(
        join(
          folder,
          readdirSync(folder).find((file) => file.endsWith('.node')),
        ),
        'not a binary',
      )
    assert.match(await complaint(), expected)
    for (const folder of folders) rmSync(folder, { recursive: true })
    assert.match(await complaint(), expected)
  })
})
