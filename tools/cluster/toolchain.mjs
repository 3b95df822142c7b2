// Java, Maven, Go, Kerberos, shells and Kafka's jars: found on this machine, or fetched once into a cache outside the
// repository.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { has, quit } from '../run.mjs'

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kafka-topic-admin')

/** @type {(release: string, least: string) => boolean} */
export const isAtLeast = (release, least) => release.localeCompare(least, 'en', { numeric: true }) >= 0

/** @type {(release: string) => boolean} */
export const needsJava8 = (release) => !isAtLeast(release, '2.1')

/** @type {Map<number, string>} */
const homes = new Map()

/**
 * A program of the JDK that runs this release.
 * @param {string} release
 * @param {'java' | 'javac' | 'keytool'} [program]
 */
export function jdkProgram(release, program = 'java') {
  const major = needsJava8(release) ? 8 : 17
  const home = homes.get(major) ?? findJdk(major)
  homes.set(major, home)
  return join(home, 'bin', program)
}

/** @param {number} major */
function findJdk(major) {
  const own = join(CACHE, `java-${major}`)
  const roots = [process.env[`JAVA${major}_HOME`], process.env.JAVA_HOME, own]
  const candidates = [...roots.flatMap((root) => (root ? [join(root, 'bin', 'java')] : [])), 'java']
  const found = candidates.map((java) => homeOf(java, major)).find(Boolean)
  if (found) return found
  conda(own, `openjdk=${major}`, `Install JDK ${major}, and set JAVA${major}_HOME if it is not the default java.`)
  return (
    homeOf(join(own, 'bin', 'java'), major) ?? quit(`The JDK in ${own} does not run. Delete that folder and try again.`)
  )
}

/**
 * Newer JDKs have dropped a security API that Kafka before 4 needs, so 17 stands for 17 to 21.
 * @type {(java: string, major: number) => string | undefined}
 */
function homeOf(java, major) {
  const report = spawnSync(java, ['-XshowSettings:properties', '-version'], { encoding: 'utf8' }).stderr ?? ''
  const version = Number(/java\.specification\.version = (?:1\.)?(\d+)/.exec(report)?.[1])
  const home = /java\.home = (.*)/.exec(report)?.[1].trim()
  if (major === 8) return version === 8 ? home : undefined
  return home && version >= major && version <= 21 && has(join(home, 'bin', 'javac')) ? home : undefined
}

function maven() {
  const own = join(CACHE, 'maven')
  if (has('mvn')) return 'mvn'
  if (!existsSync(join(own, 'bin', 'mvn')))
    conda(own, 'maven', 'Install Maven, which fetches Kafka: mvn has to be on the PATH.')
  return join(own, 'bin', 'mvn')
}

/**
 * A Go of at least this version.
 * @param {string} least
 */
export function go(least) {
  const own = join(CACHE, 'go', 'bin', 'go')
  const isRecent = (/** @type {string} */ program) => {
    const version = /go([\d.]+)/.exec(spawnSync(program, ['version'], { encoding: 'utf8' }).stdout ?? '')?.[1]
    return version !== undefined && isAtLeast(version, least)
  }
  const found = ['go', own].find(isRecent)
  if (!found) conda(join(CACHE, 'go'), `go-nocgo>=${least}`, `Install Go ${least} or later: go has to be on the PATH.`)
  return found ?? own
}

/** A PATH on which MIT's KDC and its tools are. */
export function kerberosPath() {
  const own = join(CACHE, 'krb5')
  const folders = [join(own, 'sbin'), join(own, 'bin'), ...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  const isThere = (/** @type {string} */ program) => folders.some((folder) => existsSync(join(folder, program)))
  if (!['krb5kdc', 'kadmin.local', 'kinit'].every(isThere))
    conda(own, 'krb5', "Install MIT's KDC and its tools: on Debian, krb5-kdc, krb5-admin-server and krb5-user.")
  return folders.join(delimiter)
}

/**
 * A shell for the tests of completion.
 * @param {'bash' | 'zsh' | 'fish'} name
 */
export function shell(name) {
  const own = join(CACHE, name, 'bin', name)
  if (has(name)) return name
  if (!existsSync(own)) conda(join(CACHE, name), name, `Install ${name}: it has to be on the PATH.`)
  return own
}

/** The file to preload, for a process that is to run on jemalloc. */
export function jemalloc() {
  const own = join(CACHE, 'jemalloc')
  const system = ['x86_64', 'aarch64'].map((cpu) => `/usr/lib/${cpu}-linux-gnu/libjemalloc.so.2`).find(existsSync)
  const file = system ?? join(own, 'lib/libjemalloc.so.2')
  if (!existsSync(file)) conda(own, 'libjemalloc', 'Install jemalloc: on Debian, libjemalloc2.')
  return file
}

/** @type {(prefix: string, spec: string, advice: string) => void} */
function conda(prefix, spec, advice) {
  if (!has('micromamba')) quit(advice)
  console.error(`Fetching ${spec} into ${prefix}...`)
  rmSync(prefix, { recursive: true, force: true })
  execFileSync('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', spec], {
    stdio: ['ignore', 2, 2],
  })
}

/** @param {string} release */
function artifacts(release) {
  const scala = isAtLeast(release, '2.4') ? '2.13' : isAtLeast(release, '1.0') ? '2.12' : '2.11'
  const log4j2 = ['log4j-slf4j-impl', 'log4j-core'].map((name) => ['org.apache.logging.log4j', name, '2.25.1'])
  return [
    ['org.apache.kafka', `kafka_${scala}`, release],
    ...(isAtLeast(release, '3.7') ? [['org.apache.kafka', 'kafka-tools', release]] : []),
    // A logger, without which a node cannot tell us that it has started.
    ...(isAtLeast(release, '4.0')
      ? log4j2
      : isAtLeast(release, '1.0')
        ? [['org.slf4j', 'slf4j-reload4j', '1.7.36']]
        : []),
  ]
}

/**
 * The class path of a release: the broker, its tools, and its ZooKeeper.
 * @param {string} release
 */
export function classPath(release) {
  const folder = join(CACHE, `kafka-${release}`)
  if (!existsSync(folder)) {
    const [mvn, JAVA_HOME] = [maven(), dirname(dirname(jdkProgram('4.0')))]
    console.error(`Fetching Kafka ${release} into ${folder}...`)
    mkdirSync(CACHE, { recursive: true })
    const work = mkdtempSync(`${folder}.partial-`)
    /** @type {(parts: string[]) => string} */
    const coordinates = ([group, name, version]) =>
      `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`
    const dependencies = artifacts(release).map((artifact) => `<dependency>${coordinates(artifact)}</dependency>`)
    const pom = `<modelVersion>4.0.0</modelVersion>${coordinates(['local', 'kafka', '1'])}<dependencies>${dependencies.join('')}</dependencies>`
    try {
      writeFileSync(join(work, 'pom.xml'), `<project>${pom}</project>`)
      const args = ['--batch-mode', '--quiet', 'dependency:copy-dependencies', '-DoutputDirectory=jars']
      // Java's optimising compiler costs so short a run more than it gains.
      const MAVEN_OPTS = `-XX:TieredStopAtLevel=1 ${process.env.MAVEN_OPTS ?? ''}`
      execFileSync(mvn, args, { cwd: work, env: { ...process.env, JAVA_HOME, MAVEN_OPTS }, stdio: ['ignore', 2, 2] })
      if (!existsSync(folder)) renameSync(join(work, 'jars'), folder)
    } finally {
      rmSync(work, { recursive: true, force: true })
    }
  }
  return join(folder, '*')
}
