// Reads the caller's objects as JavaScript would: through prototypes, getters and proxies.
// No `instanceof` here: Jest runs its tests in another realm.
import { types } from 'node:util'
import { unreadableArguments } from './error'
import { native, parse } from './native'

/** The fields of specs, plans, selectors and an Admin's options, and those that a write has to refuse. */
const ARGUMENT_FIELDS = `accessKeyId action brokers ca cert clientId clientSecret clusterId credentials description
  environment exclude expectedClusterId extensions field from id include incarnation internal key keytab labels log_dirs managed
  maxPartitions mechanism message minReplicationFactor moves name partition partitions passphrase password pfx prefix
  principal problems rack readOnly region rejectUnauthorized replicas replicationFactor requireLabels rules sasl scope
  secretAccessKey servername serviceName sessionToken shift startIndex startPartition steps strict strimziCluster tls to
  token tokenEndpoint topic username validateOnly verifyHostname version zookeeper zookeeperAuth zookeeperSasl
  zookeeperTls`.split(/\s+/)

let allFields: string[] | undefined

/**
 * Every field that the API reads from an object. A proxy cannot be asked what it holds, and running every getter of a
 * class could do anything, so only these names are looked up. A test holds the list to `index.d.ts`.
 */
export function fieldNames(): string[] {
  allFields ??= [...new Set([...ARGUMENT_FIELDS, ...Object.values(optionNames()).flat()])]
  return allFields
}

/** The options of each call, as the addon's structs declare them. */
export function optionNames(): Record<string, string[]> {
  return parse<{ value: Record<string, string[]> }>(native().runOffline('optionNames', '{}')).value
}

export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

/** A module's namespace counts too, as in `import * as config`. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return ['Object', 'Module'].includes(tagOf(value))
}

/** A copy that can be spread over defaults without erasing any of them. */
export function withoutUndefined<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T
}

/**
 * A plain copy, for which each field is read once. `$inherited` names the fields that `Object.keys` would not show:
 * the addon takes those that it knows, and passes over the rest, since a class or shared defaults may hold anything.
 */
export function snapshot(record: Record<string, unknown>): Record<string, unknown> {
  try {
    const own = Object.fromEntries(Object.entries(record))
    const inherited = inheritedFields(record, own)
    if (inherited.length === 0) return own
    return { ...own, ...Object.fromEntries(inherited), $inherited: inherited.map(([name]) => name) }
  } catch (error) {
    throw unreadableArguments(error)
  }
}

function inheritedFields(record: Record<string, unknown>, own: object): [string, unknown][] {
  const names = namesOnChain(record).filter((name) => !Object.hasOwn(own, name) && isFieldName(name))
  if (types.isProxy(record) || prototypesOf(record).some(types.isProxy)) {
    names.push(...fieldNames().filter((name) => !Object.hasOwn(own, name) && answersTo(record, name)))
  }
  return [...new Set(names)].map((name) => [name, record[name]])
}

/** Config keys are fields too, and all but one have a dot. */
function isFieldName(name: string): boolean {
  return fieldNames().includes(name) || name.includes('.') || name === 'preallocate'
}

function namesOnChain(record: object): string[] {
  return [record, ...prototypesOf(record)].flatMap((link) => Object.getOwnPropertyNames(link))
}

/** Without any realm's `Object.prototype`, through which a polluted process could allow a risk. */
function prototypesOf(record: object): object[] {
  const prototype = Object.getPrototypeOf(record)
  if (prototype === null || Object.hasOwn(prototype, 'isPrototypeOf')) return []
  return [prototype, ...prototypesOf(prototype)]
}

function answersTo(proxy: Record<string, unknown>, name: string): boolean {
  if (name in proxy) return true
  try {
    return proxy[name] !== undefined
  } catch {
    // Strict wrappers around settings throw on a name that they do not have.
    return false
  }
}
