import { invalidArgument, messageOf } from './error'
import { isRecord, snapshot } from './records'

type Options = Record<string, unknown>

const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']
const SECURITY_VARIABLES = ['KAFKA_SASL_MECHANISM', 'KAFKA_SASL_USERNAME', 'KAFKA_SSL_CA_LOCATION']

/** An Admin's options as the addon takes them: with what the environment adds, and TLS as PEM text. */
export function resolveOptions(value: unknown = {}): Options {
  if (!isRecord(value)) throw invalidArgument("options must be an object, such as { brokers: 'localhost:9092' }.")
  const given = snapshot(value)
  const addresses = ['zookeeper', 'brokers'].filter((key) => key in given)
  for (const key of addresses) {
    if (given[key] === undefined) throw invalidArgument(`${key} is undefined. Is the variable that it comes from set?`)
  }
  const defined = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined))
  const options = addresses.length > 0 ? defined : { ...fromEnvironment(defined), ...defined }
  const { tls, zookeeperTls } = options
  // The addon has to see a `zookeeperTls` that is false, since that lets `tls` and `sasl` stand beside `zookeeper`.
  return { ...options, tls: withPem(tls, 'tls') || undefined, zookeeperTls: withPem(zookeeperTls, 'zookeeperTls') }
}

function withPem(tls: unknown, option: string): Options | false | undefined {
  if (tls === undefined || tls === false) return tls
  // node:tls and node:crypto take longer to load than a whole plain call.
  return (require('./tls') as typeof import('./tls')).resolveTls(tls, option)
}

function fromEnvironment(given: Options): Options {
  for (const name of ['KAFKA_BOOTSTRAP_SERVERS', 'KAFKA_BROKERS', 'KAFKA_ZOOKEEPER_CONNECT']) {
    const address = process.env[name]?.trim()
    if (address === undefined) continue
    if (address === '') throw invalidArgument(`${name} is set but empty. Give it an address, or unset it.`)
    return name === 'KAFKA_ZOOKEEPER_CONNECT' ? { zookeeper: address } : { brokers: address, ...security(given) }
  }
  return {}
}

function security(given: Options): Options {
  if (!process.env.KAFKA_SECURITY_PROTOCOL?.trim()) {
    const stray = SECURITY_VARIABLES.find((name) => process.env[name])
    if (!stray || given.tls !== undefined || given.sasl) return {}
    throw invalidArgument(`${stray} is set, so KAFKA_SECURITY_PROTOCOL must be too: one of ${PROTOCOLS.join(', ')}.`)
  }
  const protocol = choice('KAFKA_SECURITY_PROTOCOL', PROTOCOLS)
  const options: Options = {}
  if (protocol.endsWith('SSL') && given.tls === undefined) options.tls = { ca: readAuthority() }
  if (protocol.startsWith('SASL') && !given.sasl) {
    options.sasl = {
      mechanism: choice('KAFKA_SASL_MECHANISM', MECHANISMS).toLowerCase(),
      username: required('KAFKA_SASL_USERNAME'),
      password: required('KAFKA_SASL_PASSWORD'),
    }
  }
  return options
}

function required(name: string): string {
  const value = process.env[name]
  if (!value) throw invalidArgument(`${name} is not set, and KAFKA_SECURITY_PROTOCOL needs it.`)
  return value
}

function choice(name: string, choices: string[]): string {
  const value = required(name).trim().toUpperCase()
  if (!choices.includes(value)) throw invalidArgument(`${name} must be one of ${choices.join(', ')}.`)
  return value
}

function readAuthority(): Buffer | undefined {
  const file = process.env.KAFKA_SSL_CA_LOCATION?.trim()
  try {
    return file ? (require('node:fs') as typeof import('node:fs')).readFileSync(file) : undefined
  } catch (error) {
    throw invalidArgument(`KAFKA_SSL_CA_LOCATION cannot be read: ${messageOf(error)}.`)
  }
}
