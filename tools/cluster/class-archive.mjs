// An archive of the classes that a broker loads, from which Java starts brokers and tools in half the time.
import { spawnSync } from 'node:child_process'
import { existsSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { CACHE, classPath, jdkProgram, needsJava8 } from './toolchain.mjs'

/** @type {(release: string) => string} */
const archiveOf = (release) => join(CACHE, `kafka-${release}.jsa`)

/**
 * An archive only serves the JDK and the jars that it was made with. Java 8 cannot write one, and neither can a JDK
 * that has no archive of its own classes.
 * @param {string} release
 */
export function needsArchive(release) {
  /** @type {(...flags: string[]) => boolean} */
  const startsFromArchive = (...flags) =>
    spawnSync(jdkProgram(release), ['-Xshare:on', ...flags, '-cp', classPath(release), '-version']).status === 0
  if (needsJava8(release) || startsFromArchive(`-XX:SharedArchiveFile=${archiveOf(release)}`)) return false
  return startsFromArchive()
}

/**
 * Java passes over an archive that it cannot use. It would say so in the output of Kafka's tools.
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
  if (existsSync(partial)) renameSync(partial, archiveOf(release))
  else console.error(`Java has written no class archive for Kafka ${release}, so its clusters start more slowly.`)
}
