// Installs the package into empty projects, every way that a user would, and runs the main job there.
import assert from 'node:assert/strict'
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { environmentFor } from '../tools/cargo.mjs'
import { ROOT } from '../tools/run.mjs'
import { exec, folderWith, unique } from './support/helpers.mjs'
import { Registry } from './support/registry.mjs'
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

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json')))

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
    // A release build has no use for what the lint, the unit tests and `npm run platforms` compiled.
    filter: (path) => !['debug', 'platforms'].includes(basename(path)),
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

/** Takes a release through each way in which publishing can fail, and leaves it published. */
async function publishes(t, registry, staged) {
  const { version, optionalDependencies } = manifestIn(join(staged, 'main'))
  const platforms = Object.keys(optionalDependencies).sort()
  const publish = (NPM_TOKEN) =>
    exec(NODE, ['tools/publish.mjs', staged], { env: { ...registry.npmSettings, NPM_TOKEN } })
  async function fails(token, complaint) {
    const { status, stderr } = await publish(token)
    assert.match(stderr, complaint)
    assert.equal(status, 1)
  }

  await t.test('a release that lacks a platform is not published', async () => {
    await fails(registry.token, /Nothing was published, because .* lacks .*kafka-topic-admin-win32-x64-msvc@/)
    assert.deepEqual(registry.stored, [])
  })

  // This machine has built only its own binary. No package manager picks these stand-ins for the others.
  for (const name of platforms) {
    const folder = join(staged, name.replace('kafka-topic-admin-', ''))
    if (existsSync(folder)) continue
    mkdirSync(folder)
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version, os: [`!${process.platform}`] }))
  }

  await t.test('a missing or wrong token publishes nothing, and says what to do', async () => {
    // A secret that is not set reaches the workflow as an empty string.
    await fails('', /Set NPM_TOKEN, which the first release of a package needs/)
    await fails('made-up', /Check that NPM_TOKEN is valid/)
    assert.deepEqual(registry.stored, [])
  })

  await t.test('an interrupted run holds the main package back', async () => {
    registry.loseReplyTo = platforms[1]
    await fails(registry.token, /has failed. Run this again/)
    assert.deepEqual(registry.stored, platforms.slice(0, 2))
  })

  await t.test('a failing registry is not taken for one that lacks the package', async () => {
    registry.failsReads = true
    await fails(registry.token, new RegExp(`Cannot tell whether ${platforms[0]}@${version} is published`))
    registry.failsReads = false
    assert.deepEqual(registry.stored, platforms.slice(0, 2))
  })

  await t.test('a rerun skips what is published, and ends with the main package', async () => {
    const { status, stdout, stderr } = await publish(registry.token)
    assert.equal(status, 0, stderr)
    assert.equal(stdout.match(/is published already/g).length, 2)
    assert.deepEqual(registry.stored, [...platforms, 'kafka-topic-admin'])
  })
}

test('from a registry, with no Rust and no scripts', async (t) => {
  const registry = await Registry.start(t, work)
  const npmrc = `registry=${registry.url}\ncache=${join(work, 'npm-cache')}\naudit=false\n`

  const staged = join(work, 'release')
  await ok(NODE, ['tools/release.mjs'])
  cpSync(join(ROOT, 'npm'), staged, { recursive: true })
  await publishes(t, registry, staged)
  // The registry has no uplink, so it gets copies of our dependencies too.
  for (const name of Object.keys(manifestIn(ROOT).dependencies)) {
    const tarball = await pack(`${name}@${manifestIn(join(ROOT, 'node_modules', name)).version}`)
    await ok('npm', ['publish', tarball, '--registry', registry.url, '--tag', 'latest'], {
      cwd: work,
      env: { ...registry.npmSettings, [`npm_config_${registry.url.replace('http:', '')}:_authToken`]: registry.token },
    })
  }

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

  await t.test('the manual is installed, and its links lead somewhere', () => {
    const home = join(cwd, 'node_modules/kafka-topic-admin')
    const files = readdirSync(home, { recursive: true })
    assert.ok(files.includes('docs/install.md'))
    for (const page of files.filter((file) => file.endsWith('.md'))) {
      for (const [, link] of readFileSync(join(home, page), 'utf8').matchAll(/\]\(([^):#]+)(?:#[^)]*)?\)/g))
        assert.ok(existsSync(join(home, dirname(page), link)), `${link} in ${page}`)
    }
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

test('a build for Windows links its C runtime in, whatever flags the machine has set', () => {
  const flagsWith = (env) => environmentFor('x86_64-pc-windows-msvc', env).CARGO_ENCODED_RUSTFLAGS.split('\x1f')
  const ours = '-Ctarget-feature=+crt-static'
  assert.deepEqual(flagsWith({}), [ours])
  assert.deepEqual(flagsWith({ RUSTFLAGS: ' -D  warnings' }), ['-D', 'warnings', ours])
  assert.deepEqual(flagsWith({ RUSTFLAGS: '-g', CARGO_ENCODED_RUSTFLAGS: '-L\x1fa b' }), ['-L', 'a b', ours])
})

test('the check of a Windows binary refuses one that names VCRUNTIME140.dll, and any other kind of file', async (t) => {
  const cwd = folderWith(t, {
    static: 'MZ\0KERNEL32.dll\0msvcrt.dll\0',
    dynamic: 'MZ\0KERNEL32.dll\0VCRUNTIME140.dll\0',
    empty: '',
  })
  const check = (file) => exec(NODE, [join(ROOT, 'tools/check-dlls.mjs'), file], { cwd })
  assert.equal((await check('static')).status, 0)
  for (const [file, complaint] of Object.entries({ dynamic: /needs vcruntime140\.dll/, empty: /no Windows binary/ })) {
    const { status, stderr } = await check(file)
    assert.match(stderr, complaint)
    assert.equal(status, 1)
  }
})

test('a JAAS file’s user.home and user.name come from Windows’ variables too', async () => {
  const source = "JSON.stringify(Object.fromEntries(require('./dist/cli/kafka-opts.js').javaSettings().properties))"
  const env = { HOME: undefined, USER: undefined, USERPROFILE: 'C:\\Users\\tester', USERNAME: 'tester' }
  const properties = JSON.parse(await ok(NODE, ['-p', source], { env }))
  assert.equal(properties['user.home'], 'C:\\Users\\tester')
  assert.equal(properties['user.name'], 'tester')
})
