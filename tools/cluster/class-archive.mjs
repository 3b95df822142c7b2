// An archive of the classes that a broker loads, from which Java starts brokers and tools in half the time.
import { spawnSync } from 'node:child_process'
import { existsSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { CACHE, jdkProgram, needsJava8 } from './toolchain.mjs'

/** @type {(release: string) => string} */
const archiveOf = (release) => join(CACHE, `kafka-${release}.jsa`)

/**
 * Java 8 cannot write one, and neither can a JDK that has no archive of its own classes.
 * @param {string} release
 */
export function needsArchive(release) {
  if (needsJava8(release) || existsSync(archiveOf(release))) return false
  return spawnSync(jdkProgram(release), ['-Xshare:on', '-version']).status === 0
}

/**
 * Java passes over an archive that another JDK has written. It would say so in the output of Kafka's tools.
 * @param {string} release
 */
export function archiveFlags(release) {
  return existsSync(archiveOf(release)) ? [`-XX:SharedArchiveFile=${archiveOf(release)}`, '-Xlog:disable'] : []
}

/**
 * @param {string} release
 * @param {(flag: string) => Promise<void>} runBroker Starts a broker with this flag, and shuts it down cleanly.
 */
export async function recordArchive(release, runBroker) {
  const partial = `${archiveOf(release)}.partial-${process.pid}`
  await runBroker(`-XX:ArchiveClassesAtExit=${partial}`)
  // Without it everything still works, only more slowly.
  if (existsSync(partial)) renameSync(partial, archiveOf(release))
}
