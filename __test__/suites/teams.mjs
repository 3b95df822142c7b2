// Topic files as a team uses them: environments, topics that are someone else's, reviews, and docs/teams.md.
import assert from 'node:assert/strict'
import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { readTopicFiles } from 'kafka-topic-admin'
import { parse } from 'yaml'
import { ROOT } from '../../tools/run.mjs'
import { addressVariables } from '../support/commands.mjs'
import { addressFlags, cli, exec, folderWith, refused, unique, warnings } from '../support/helpers.mjs'
import { filesOfPage } from '../support/manual.mjs'
import { deletions } from '../support/plans.mjs'

const small = (name, fields) => ({ name, partitions: 1, replicationFactor: 1, ...fields })
const fileOf = (sections) => JSON.stringify({ version: 1, ...sections }, null, 2)

export function teams({ stage, admin, address, route, test }) {
  const run = (args, options) => cli([...args, ...addressFlags(address)], options)

  test('a topic that is not managed is never created, changed or pruned', async (t) => {
    const [stem, seen] = [unique(), warnings(t)]
    const [present, absent] = [`${stem}-present`, `${stem}-absent`]
    await admin.createTopic(small(present, { config: { 'flush.ms': 1 } }))
    const before = await stage.stored(present)
    const specs = [present, absent].map((name) =>
      small(name, { partitions: 2, config: { 'flush.ms': 2 }, managed: false }),
    )
    assert.deepEqual((await admin.plan(specs, { prune: { config: true, topics: { prefix: `${stem}-` } } })).steps, [])
    const ensured = await admin.ensureTopics(specs, { update: true, allow: ['key-remap'] })
    assert.deepEqual(
      ensured.map(({ action, partitions, drift }) => [action, partitions.length, drift]),
      [
        ['unchanged', 1, []],
        ['unchanged', 0, []],
      ],
    )
    assert.deepEqual(
      seen.map(({ code, topic }) => [code, topic]),
      [['DRIFT', absent]],
    )
    assert.equal((await admin.createTopic(specs[0], { ifNotExists: true })).created, false)
    await refused(admin.createTopic(specs[1], { ifNotExists: true }), 'INVALID_ARGUMENT', /managed: false/)
    assert.deepEqual([await stage.stored(present), await stage.stored(absent)], [before, null])
  })

  test('labels and a description reach neither a plan nor the cluster', async () => {
    const name = unique()
    const plan = await admin.plan([small(name, { description: 'Orders', labels: { owner: 'pay' }, managed: true })])
    assert.deepEqual(plan.steps[0].to, small(name))
    await admin.ensureTopic(small(name, { labels: { owner: 'pay' } }))
    assert.deepEqual((await stage.stored(name)).config, {})
  })

  test('pruning stays inside its environment', async (t) => {
    const stem = unique('env')
    const [dev, eu] = [`${stem}.`, `${stem}.eu.`]
    const schemas = `${dev}_schemas`
    await admin.createTopics([`${dev}old`, `${eu}old`, `${stem}-old`, schemas].map((name) => small(name)))
    const environments = { dev: { prefix: dev }, eu: { prefix: eu }, prod: {} }
    const folder = folderWith(t, { 'a.json': fileOf({ environments, topics: [small(`${stem}-new`)] }) })
    const pruned = async (environment, topics) =>
      deletions(await admin.plan(await readTopicFiles(folder, { environment }), { prune: { topics } }))
    assert.deepEqual(await pruned('dev', {}), [`${dev}old`])
    assert.deepEqual(await pruned('dev', [`${stem}-old`]), [])
    assert.deepEqual(await pruned('dev', [schemas]), [schemas])
    assert.deepEqual(await pruned('eu', { include: /./ }), [`${eu}old`])
    assert.deepEqual(await pruned('prod', { prefix: stem }), [`${stem}-old`])
    for (const prefix of [undefined, '']) await refused(pruned('prod', { prefix }), 'INVALID_ARGUMENT', /prefix is/)

    const named = await run(['plan', folder, '--env', 'dev', '--prune-topics', `${schemas}|${dev}_absent`, '--json'])
    assert.deepEqual(deletions(JSON.parse(named.stdout)), [schemas])

    const flags = ['--env', 'dev', '-r', '2', '--prune-topics', '.*', '--allow', 'topic-deletion', '--yes']
    const { status, stderr } = await run(['apply', folder, ...flags])
    assert.equal(status, 0, stderr)
    const left = [`${stem}-old`, `${dev}${stem}-new`, `${eu}old`, schemas]
    assert.deepEqual(await admin.listTopics({ prefix: stem }), left.sort())
    assert.equal(await stage.stored(`${dev}old`), null)
  })

  test('a dry run of ensureTopics or apply says what would happen, and writes nothing', async (t) => {
    const [old, fresh] = [unique(), unique()]
    await admin.createTopic(small(old))
    const before = await stage.stored(old)
    const specs = [small(old, { partitions: 2, config: { 'flush.ms': 5 } }), small(fresh)]
    const ensured = await admin.ensureTopics(specs, { update: true, dryRun: true })
    assert.deepEqual(
      ensured.map(({ action, dryRun, drift }) => [action, dryRun, drift.map((step) => step.action)]),
      [
        ['updated', true, ['add-partitions']],
        ['created', true, []],
      ],
    )
    const folder = folderWith(t, { 'a.json': fileOf({ topics: specs }) })
    const { status, stdout } = await run(['apply', folder, '--dry-run', '--allow', 'key-remap'])
    assert.equal(status, 0)
    assert.match(stdout, /Would apply 3 steps.\n$/)
    assert.deepEqual([await stage.stored(old), await stage.stored(fresh)], [before, null])
  })

  test('a plan says what it leaves alone, and what happens to the value in force', {
    needs: 'validation',
  }, async (t) => {
    const prefix = `${unique()}.`
    const stored = { 'flush.ms': 1, 'segment.ms': '7d', 'flush.messages': 5 }
    await admin.createTopics([small(`${prefix}a`, { config: stored }), small(`${prefix}b`)])
    const topics = [{ name: 'a', config: { 'flush.ms': 1, 'cleanup.policy': 'delete', 'retention.bytes': '1GiB' } }]
    const folder = folderWith(t, { 'a.json': fileOf({ environments: { dev: { prefix } }, topics }) })
    const kept = await run(['plan', folder, '--env', 'dev'])
    assert.equal(kept.stderr, 'Left alone: 2 undeclared keys and 1 undeclared topic.\n')
    const pruning = await run(['plan', folder, '--env', 'dev', '--prune-config'])
    assert.equal(pruning.stderr, 'Left alone: 1 undeclared topic.\n')
    const noteOn = (key) => new RegExp(`${key}: .* {2}\\((.*)\\)\n`).exec(pruning.stdout)?.[1]
    assert.deepEqual(
      ['cleanup.policy', 'retention.bytes'].map(noteOn),
      route === 'zookeeper'
        ? ['default not known', 'default not known']
        : ['same value in force', 'in force: -1 (unlimited) → 1GiB'],
    )
  })

  test('users’ text stays text in a comment and in the log of a workflow', { needs: 'validation' }, async (t) => {
    const name = unique()
    const config = { '::warning::x': '```\n</details> @everyone ##[error]', '````': '![x](y)' }
    const folder = folderWith(t, { 'a,b.json': fileOf({ topics: [small(name, { config })] }) })
    const env = { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: folder }
    const { status, stdout, stderr } = await run(['plan', folder, '--format', 'markdown'], { env })
    assert.equal(status, 1)
    const outside = stdout.replace(/^(`{5,})\w+\n.*?^\1\n/gms, '')
    assert.match(
      outside,
      /^### Kafka topics\n+\*\*2 problems.\*\* [\w .]+\n+\*\*1 step.\*\*\n+(Left alone: [\w ]+.\n)?$/,
    )
    const commands = (stdout + stderr).split('\n').filter((line) => /^\s*::|##\[/.test(line))
    assert.deepEqual(
      commands.map((line) => /^::error file=a%2Cb.json,line=(\d+),title=INVALID_CONFIG /.exec(line)?.[1]).sort(),
      ['10', '9'],
    )
  })

  test('a comment says so if the cluster could not be planned against', async (t) => {
    const folder = folderWith(t, { 'a.json': fileOf({ environments: { dev: {} }, topics: [small(unique())] }) })
    const { status, stdout } = await run(['plan', folder, '-e', 'dev', '--format', 'markdown', '--cluster-id', 'other'])
    assert.equal(status, 1)
    assert.match(stdout, /^### Kafka topics in `dev`\n.*1 problem.*other/s)
  })

  test('a plan can be saved among the topics, and applied from a pipe', { needs: 'process' }, async (t) => {
    const name = unique()
    const folder = folderWith(t, { 'a.json': fileOf({ topics: [small(name)] }) })
    const saved = join(folder, 'plan.json')
    // Each run reads the plans that those before it have saved.
    for (const out of [join(folder, 'prod.plan'), saved, saved])
      assert.equal((await run(['plan', folder, '-o', out, '--strict'])).status, 2)
    const program = [process.execPath, join(ROOT, 'dist/cli/main.js'), ...addressFlags(address)]
    const script = '"$1" "$2" apply <(cat "$0") --yes "$3" "$4"'
    assert.match((await exec('bash', ['-c', script, saved, ...program])).stdout, /Applied 1 step/)
    assert.notEqual(await stage.stored(name), null)
  })

  test('the workflow of docs/teams.md stops a bad change, and applies a good one', {
    needs: ['process', 'validation'],
  }, async (t) => {
    const files = filesOfPage('docs/teams.md')
    const folder = folderWith(t, {
      ...files,
      'bin/npx': `#!/bin/sh\nshift\nexec '${process.execPath}' '${join(ROOT, 'dist/cli/main.js')}' "$@"`,
      'bin/npm': '#!/bin/sh',
      'bin/gh': '#!/bin/sh\nfor file; do :; done\ncp "$file" posted.md',
    })
    for (const program of ['npx', 'npm', 'gh']) chmodSync(join(folder, 'bin', program), 0o755)
    const env = {
      ...addressVariables(address),
      PATH: join(folder, 'bin') + delimiter + process.env.PATH,
      GITHUB_ACTIONS: 'true',
      GITHUB_WORKSPACE: folder,
      GITHUB_STEP_SUMMARY: join(folder, 'summary.md'),
    }
    const { jobs } = parse(files['.github/workflows/topics.yml'])
    /** As the runner does: after a failure, only the steps that ask for it. */
    async function runJob({ steps }) {
      const job = { hasFailed: false, log: '' }
      for (const step of steps.filter((step) => step.run)) {
        if (job.hasFailed && !step.if?.includes('!cancelled()')) continue
        const { status, stdout, stderr } = await exec('bash', ['-e', '-c', step.run], { cwd: folder, env })
        job.hasFailed ||= status !== 0
        job.log += stdout + stderr
      }
      return job
    }
    const posted = () => readFileSync(join(folder, 'posted.md'), 'utf8')
    const good = files['topics/pay.yaml']
    const bad = good
      .replace('retention.ms', 'retension.ms')
      .replace('compact', 'compcat')
      .replace('replicationFactor: 3', 'replicationFactor: 9')

    writeFileSync(join(folder, 'topics/pay.yaml'), bad)
    const failed = await runJob(jobs.plan)
    assert.ok(failed.hasFailed)
    for (const mistake of ['retension.ms', 'compcat', 'replicationFactor: 9']) {
      const line = bad.split('\n').findIndex((text) => text.includes(mistake)) + 1
      assert.ok(failed.log.includes(`::error file=topics/pay.yaml,line=${line},`), `${mistake} in ${failed.log}`)
      assert.ok(posted().includes(`topics/pay.yaml:${line}: `), `${mistake} in ${posted()}`)
    }

    writeFileSync(join(folder, 'topics/pay.yaml'), good)
    for (const job of [jobs.plan, jobs.apply]) {
      const { hasFailed, log } = await runJob(job)
      assert.ok(!hasFailed, log)
    }
    assert.match(posted(), /\*\*2 steps.\*\*/)
    const { replicas, config } = await stage.stored('pay.orders')
    assert.deepEqual([replicas.length, replicas[0].length], [12, 3])
    assert.deepEqual(config, { 'min.insync.replicas': '2', 'retention.ms': '604800000' })
    assert.equal(await stage.stored('pay.legacy'), null)
    await admin.deleteTopics(['pay.orders', 'pay.customers'])
  })
}
