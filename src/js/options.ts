import { impliesTls, listItems, obeySchemes, PROTOCOLS } from './addresses'
import { invalidArgument, reasonOf } from './error'
import { isRecord, snapshot, withoutUndefined } from './records'

type Options = Record<string, unknown>

const PASSWORD_MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']
const LOGIN_VARIABLES = ['KAFKA_SASL_MECHANISM', 'KAFKA_SASL_USERNAME']

/** An Admin's options as the addon takes them: with what the environment adds, and TLS as PEM text. */
export function resolveOptions(value: unknown = {}): Options {
  if (!isRecord(value)) throw invalidArgument("options must be an object, such as { brokers: 'localhost:9092' }.")
  const given = snapshot(value)
  const addresses = ['zookeeper', 'brokers'].filter((key) => key in given)
  for (const key of addresses) {
    if (given[key] === undefined) throw invalidArgument(`${key} is undefined. Is the variable that it comes from set?`)
  }
  const defined = withoutUndefined(given)
  const options = addresses.length > 0 ? defined : { ...fromEnvironment(defined), ...defined }
  const { zookeeper, zookeeperTls } = options
  const { brokers, tls } = obeySchemes(options)
  return {
    ...options,
    brokers,
    zookeeper: typeof zookeeper === 'string' ? listItems(zookeeper).join() : zookeeper,
    tls: withPem(tls, 'tls') || undefined,
    // The addon has to see one that is false, since that lets `tls` and `sasl` stand beside `zookeeper`.
    zookeeperTls: withPem(zookeeperTls, 'zookeeperTls'),
  }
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
    return name === 'KAFKA_ZOOKEEPER_CONNECT'
      ? { zookeeper: address }
      : { brokers: address, ...security(given, address) }
  }
  return {}
}

function security(given: Options, brokers: string): Options {
  const protocol = process.env.KAFKA_SECURITY_PROTOCOL?.trim()
    ? choice('KAFKA_SECURITY_PROTOCOL', PROTOCOLS)
    : unstatedProtocol(given, brokers)
  if (protocol === undefined) return {}
  const options: Options = {}
  if (given.tls === undefined) options.tls = protocol.endsWith('SSL') && { ca: readAuthority() }
  if (protocol.startsWith('SASL') && !given.sasl) {
    options.sasl = {
      mechanism: choice('KAFKA_SASL_MECHANISM', PASSWORD_MECHANISMS).toLowerCase(),
      username: required('KAFKA_SASL_USERNAME'),
      password: required('KAFKA_SASL_PASSWORD'),
    }
  }
  return options
}

function unstatedProtocol(given: Options, brokers: string): string | undefined {
  if (given.tls !== undefined) return undefined
  if (impliesTls(brokers)) return LOGIN_VARIABLES.some((name) => process.env[name]) ? 'SASL_SSL' : 'SSL'
  const stray = [...LOGIN_VARIABLES, 'KAFKA_SSL_CA_LOCATION'].find((name) => process.env[name])
  if (!stray || given.sasl) return undefined
  throw invalidArgument(`${stray} is set, so KAFKA_SECURITY_PROTOCOL must be too: one of ${PROTOCOLS.join(', ')}.`)
}

function required(name: string): string {
  const value = process.env[name]
  if (!value) throw invalidArgument(`${name} is not set, and a SASL login needs it.`)
  return value
}

function choice(name: string, choices: string[]): string {
  const value = required(name).trim().toUpperCase().replaceAll('_', '-')
  const chosen = choices.find((choice) => choice.replaceAll('_', '-') === value)
  if (!chosen) throw invalidArgument(`${name} must be one of ${choices.join(', ')}.`)
  return chosen
}

function readAuthority(): Buffer | undefined {
  const file = process.env.KAFKA_SSL_CA_LOCATION?.trim()
  if (file?.includes('-----BEGIN '))
    throw invalidArgument('KAFKA_SSL_CA_LOCATION must be the path of a file. Its contents go into tls.ca.')
  try {
    return file ? (require('node:fs') as typeof import('node:fs')).readFileSync(file) : undefined
  } catch (error) {
    throw invalidArgument(`KAFKA_SSL_CA_LOCATION cannot be read: ${reasonOf(error)}.`)
  }
}
