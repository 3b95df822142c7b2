// npm run bench [-- 4.4.0 | 3.9.2 | a job's name...]: races us against the peers on real clusters.
// A full run rewrites the tables in docs/performance.md and its chart.
import { existsSync, writeFileSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { join } from 'node:path'
import { RELAYED } from '../__test__/support/proxy.mjs'
import { nodeOfRelease } from '../__test__/support/runtimes.mjs'
import { Cluster } from '../tools/cluster/cluster.mjs'
import { ROOT, run } from '../tools/run.mjs'
import { Arena } from './arena.mjs'
import { LONG_SESSIONS } from './harness.mjs'
import { batches, warmCreate } from './jobs/creating.mjs'
import { latency, requests } from './jobs/network.mjs'
import { files, sizes } from './jobs/sizes.mjs'
import { coldCreate, ensuring, newCluster } from './jobs/starting.mjs'
import { chart, costTable, HEAD, line, Section } from './report.mjs'

/** Each yields rows of { job, unit?, against?, charted?, isSlowLink?, results }, or of { job, size, cost }. */
const JOBS = [newCluster, warmCreate, coldCreate, ensuring, batches, latency, requests, files, sizes]

const picks = process.argv.slice(2)
const picked = (all, nameOf) =>
  all.some((item) => picks.includes(nameOf(item))) ? all.filter((item) => picks.includes(nameOf(item))) : all

// @platformatic/kafka needs a newer Node than we do, and all run on the same one.
if (nodeOfRelease(24) !== process.execPath) {
  run(nodeOfRelease(24), ['--no-warnings', 'bench/run.mjs', ...picks])
  process.exit()
}
if (!existsSync(join(ROOT, 'bench/node_modules')))
  run('npm', ['install', '--loglevel=error'], { cwd: join(ROOT, 'bench') })

const section = new Section(
  `${cpus().length} cores (${cpus()[0].model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, Node ${process.versions.node}.`,
)
const [charted, costs] = [[], []]
for (const release of picked(['4.4.0', '3.9.2'], String)) {
  const jvm = ['-Xmx2g', '-Xms1g', '-XX:+UseSerialGC']
  const cluster = await Cluster.start({
    release,
    jvm,
    listeners: RELAYED,
    properties: LONG_SESSIONS,
  })
  const arena = new Arena(cluster)
  section.add(`\n### Kafka ${release}, our ${arena.route} route\n\n${HEAD}`)
  try {
    for (const job of picked(JOBS, ({ name }) => name)) {
      if (job !== newCluster) await arena.sweep()
      for await (const row of job(arena)) {
        if (row.cost) costs.push(row)
        else section.add(line(row))
        if (row.charted && cluster.kraft) charted.push(row)
        else if (row.charted && row.isSlowLink) charted.push({ ...row, job: `ZooKeeper. ${row.job}` })
      }
    }
  } finally {
    await arena.close()
    await cluster.stop()
  }
}
if (costs.length > 0) section.add(`\n### Growth with size, on Kafka 4.4.0\n\n${costTable(costs)}`)
if (picks.length === 0) {
  section.saveBetween('results', 'end')
  writeFileSync(join(ROOT, 'docs/performance.svg'), chart(charted))
}
