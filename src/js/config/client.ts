// A client's properties file, as Java's tools or librdkafka take it. Keys that concern other clients are ignored.
import { inspect } from 'node:util'
import type * as Api from '../../../index'
import { impliesTls, PROTOCOLS } from '../addresses'
import { invalidArgument } from '../error'
import { withoutUndefined } from '../records'
import { inFile } from './file'
import type { JaasFile } from './jaas'
import { readProperties } from './properties'
import { saslOptions } from './sasl'
import { ADVICE, anyValue, refusal, type Settings } from './settings'
import { tlsOptions } from './tls'

/** What the command line adds to the file. */
interface Surroundings {
  /** It takes the place of the file's addresses. */
  bootstrapServer?: string
  /** It takes the place of the file's login. */
  hasTokenCommand?: boolean
  jaasFile?: JaasFile
}

/** The keys that hold a login or a certificate, which nobody writes down in order to go without. */
const CREDENTIALS = /^(sasl\.(jaas\.config|username|.*\.(keytab|url))|ssl\..*\.(location|pem|certificates|key))$/
const SECRETS = ['password', 'clientSecret', 'key']

export const readClientConfig: typeof Api.readClientConfig = async (path) => {
  if (typeof path !== 'string' || path === '') throw invalidArgument('path must be the path of a properties file.')
  const options = new ClientFile(path).options()
  for (const holder of [options.tls, options.sasl]) if (typeof holder === 'object') hideSecrets(holder)
  return options
}

export class ClientFile {
  readonly #properties: Settings

  constructor(readonly path: string) {
    this.#properties = inFile(path, () => readProperties(path))
  }

  get brokers(): string | undefined {
    return brokersIn(this.#properties)
  }

  options(surroundings: Surroundings = {}): Api.AdminOptions {
    return inFile(this.path, () => toOptions(this.#properties, surroundings))
  }
}

function brokersIn(properties: Settings): string | undefined {
  return properties.get('bootstrap.servers') ?? properties.get('metadata.broker.list')
}

function toOptions(
  properties: Settings,
  { bootstrapServer, hasTokenCommand, jaasFile }: Surroundings,
): Api.AdminOptions {
  const brokers = brokersIn(properties)
  // No other scheme stands in for `security.protocol`, so that no login goes in the clear unasked.
  const saysTls = impliesTls(bootstrapServer ?? brokers)
  const stated = properties.raw('security.protocol')?.toUpperCase()
  const protocol = stated ?? (hasTokenCommand ? 'SASL_SSL' : saysTls ? impliedProtocol(properties) : 'PLAINTEXT')
  if (!PROTOCOLS.includes(protocol)) throw new Error(`security.protocol must be one of ${PROTOCOLS.join(', ')}.`)
  const [usesTls, usesSasl] = [protocol.endsWith('SSL'), protocol.startsWith('SASL')]
  if (saysTls && !usesTls)
    throw new Error(`the scheme of the brokers' address says TLS, but security.protocol is ${protocol}. Change one.`)
  if (hasTokenCommand && !usesSasl)
    throw new Error('--token-command needs security.protocol SASL_SSL or SASL_PLAINTEXT.')
  properties.refuseUnread(/^(security\.|config\.providers$)/, anyValue('security.inter.broker.protocol'), (key) =>
    key.endsWith('.providers') ? ADVICE.needsJvm : ADVICE.unknown,
  )
  if (!stated && !usesTls) refuseSignsOfSecurity(properties)
  const timeout = properties.get('default.api.timeout.ms')
  if (timeout && !/^[1-9]\d*$/.test(timeout)) throw new Error('default.api.timeout.ms must be a whole number above 0.')
  return withoutUndefined({
    brokers,
    timeoutMs: timeout ? Number(timeout) : undefined,
    clientId: properties.get('client.id'),
    // A file that names no protocol must not turn off the TLS that the environment asks for.
    tls: usesTls ? tlsOptions(properties, 'ssl') : stated ? false : undefined,
    sasl: usesSasl && !hasTokenCommand ? saslOptions(properties, jaasFile) : undefined,
  })
}

/** For a file without `security.protocol`, beside a scheme that says TLS. */
function impliedProtocol(properties: Settings): string {
  const isLogin = (key: string) => /^sasl\.mechanisms?$/.test(key) || (key.startsWith('sasl.') && CREDENTIALS.test(key))
  return properties.keys().some(isLogin) ? 'SASL_SSL' : 'SSL'
}

/** For a file without `security.protocol`, whose author may not have meant it to go in the clear. */
function refuseSignsOfSecurity(properties: Settings): void {
  properties.refuseUnread(CREDENTIALS, {}, () => 'The file lacks security.protocol.')
  // Known by its value, since the key comes in many forms: `security_protocol`, `spring.kafka.security.protocol`, typos.
  const namesProtocol = (key: string) => /^\W*(SSL|SASL_SSL|SASL_PLAINTEXT)\W*$/i.test(properties.get(key) ?? '')
  const misnamed = properties.unread(/^(?!(client|group)\.id$|ssl\.protocol$|.*\binter\.broker\.)/).find(namesProtocol)
  if (misnamed) throw refusal(misnamed, 'The file lacks security.protocol, in just that spelling.')
}

/** Hides the secrets from `console.log`. The fields stay as they are, so that the options can still be copied. */
function hideSecrets(holder: object): void {
  const masks = () => SECRETS.filter((name) => name in holder).map((name) => [name, '***'])
  Object.defineProperty(holder, inspect.custom, { value: () => ({ ...holder, ...Object.fromEntries(masks()) }) })
}
