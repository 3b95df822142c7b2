// Tries the addon on the platforms that the tests do not run on, from Debian on x64. Its arguments pick platforms.
import { has } from '../run.mjs'
import { buildForMacOs, inspectMachO } from './macos.mjs'
import { buildForMusl, muslNode } from './musl.mjs'
import { runTrial, startCluster } from './trial.mjs'
import { buildForWindows, windowsNode } from './windows.mjs'

/** @type {Record<string, () => void | Promise<void>>} */
const PLATFORMS = {
  musl: () => tryOnKafka(buildForMusl(), muslNode()),
  windows: () => tryOnKafka(buildForWindows(), windowsNode()),
  'macos-x64': () => inspectMachO(buildForMacOs('x86_64'), 'x86_64'),
  'macos-arm64': () => inspectMachO(buildForMacOs('aarch64'), 'aarch64'),
}

const known = Object.keys(PLATFORMS)
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known
const unknown = chosen.find((name) => !known.includes(name))
if (unknown !== undefined) {
  console.error(`There is no platform "${unknown}". Name any of ${known.join(', ')}, or none to try them all.`)
  process.exit(1)
}
if (process.arch !== 'x64' || !['apt-get', 'micromamba', 'python3'].every((program) => has(program))) {
  console.error('This needs Debian 12 or later on x64, with micromamba and with python3 and its pip.')
  process.exit(1)
}

for (const name of chosen) {
  console.log(`\n${name}`)
  await PLATFORMS[name]()
}
console.log(`\nPassed: ${chosen.join(', ')}.`)

/** @type {(addon: string, runtime: import('./trial.mjs').Runtime) => Promise<void>} */
async function tryOnKafka(addon, runtime) {
  const cluster = await startCluster()
  try {
    await runTrial(cluster, runtime, addon)
  } finally {
    await cluster.stop()
  }
}
