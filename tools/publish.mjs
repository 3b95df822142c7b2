// Publishes the packages that release.mjs has laid out in the given folder, to the registry that npm is set to. It
// skips those that are there already, so it can be run again after any failure. NPM_TOKEN is the login, if it is set.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { quit } from './run.mjs'

/** @typedef {{ id: string, folder: string, needs: string[] }} Package Its id and those it needs are `name@version`. */

const [release, ...extra] = process.argv.slice(2)
if (!release || extra.length > 0 || !existsSync(join(release, 'main/package.json'))) {
  quit('Name one folder, in which tools/release.mjs has laid out a release: node tools/publish.mjs npm')
}
const packages = inPublishingOrder(resolve(release))

// When the registry fails, npm answers from its cache. An empty one leaves it nothing to answer from.
const cache = mkdtempSync(join(tmpdir(), 'publish-'))
process.on('exit', () => rmSync(cache, { recursive: true, force: true }))
const registry = npm(['config', 'get', 'registry'], release).stdout.trim()
const login = loginTo(registry)

for (const item of packages) {
  if (isPublished(item)) console.log(`${item.id} is published already.`)
  else publish(item)
}

/**
 * The main package goes last, so that nobody installs it before its binary is there.
 * @param {string} folder
 */
function inPublishingOrder(folder) {
  const main = readPackage(join(folder, 'main'))
  const present = readdirSync(folder).map((name) => readPackage(join(folder, name)))
  const missing = main.needs.filter((needed) => !present.some(({ id }) => id === needed))
  if (missing.length > 0) quit(`Nothing was published, because ${folder} lacks ${missing.join(', ')}.`)
  return [...present.filter(({ id }) => main.needs.includes(id)), main]
}

/** @type {(folder: string) => Package} */
function readPackage(folder) {
  const { name, version, optionalDependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const needs = Object.entries(optionalDependencies).map((dependency) => dependency.join('@'))
  return { id: `${name}@${version}`, folder, needs }
}

/**
 * The variable that gives npm the token for this registry alone. Without one, npm uses trusted publishing or its own
 * login.
 * @param {string} address
 */
function loginTo(address) {
  const token = process.env.NPM_TOKEN
  if (!token) return {}
  const { host, pathname } = new URL(address)
  return { [`npm_config_//${host}${pathname.replace(/\/?$/, '/')}:_authToken`]: token }
}

/**
 * Only the registry's "not found" means no. Any other failure leaves the question open, and ends the run.
 * @param {Package} item
 */
function isPublished({ id, folder }) {
  const { status, stdout, stderr } = npm(['view', id, 'version', '--json'], folder, login)
  if (status === 0 && stdout.trim() !== '') return true
  if (errorCodeIn(stdout) === 'E404') return false
  quit(`${stderr}Cannot tell whether ${id} is published. Run this again when ${registry} answers.`)
}

/** @param {Package} item */
function publish({ id, folder }) {
  const { status, stdout, stderr } = npm(['publish', '--access', 'public', '--json'], folder, login)
  if (status !== 0) quit(`${stderr}Publishing ${id} has failed. ${remedyFor(errorCodeIn(stdout))}`)
  console.log(`Published ${id}.`)
}

/** @param {string | undefined} code */
function remedyFor(code) {
  // A registry may answer a login that it refuses with "not found".
  const isLogin = ['ENEEDAUTH', 'EOTP', 'E401', 'E403', 'E404'].includes(code ?? '')
  if (!isLogin) return 'Run this again: it skips what is published.'
  if (process.env.NPM_TOKEN)
    return 'Check that NPM_TOKEN is valid, and may publish this package without a one-time password.'
  return 'Set NPM_TOKEN, which the first release of a package needs, or set up trusted publishing for this package.'
}

/** @type {(report: string) => string | undefined} */
function errorCodeIn(report) {
  try {
    return JSON.parse(report).error?.code
  } catch {
    return undefined
  }
}

/**
 * @param {string[]} args
 * @param {string} cwd
 * @param {NodeJS.ProcessEnv} [variables]
 */
function npm(args, cwd, variables) {
  const env = { ...process.env, ...variables }
  const outcome = spawnSync('npm', [...args, '--cache', cache, '--no-update-notifier'], { cwd, env, encoding: 'utf8' })
  if (outcome.error) quit(`Cannot run npm: ${outcome.error.message}`)
  return outcome
}
