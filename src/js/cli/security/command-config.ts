import { readFileSync } from 'node:fs'
import { parseLines } from 'dot-properties'
import type * as Api from '../../../../index'
import { decodeText } from '../../text'
import { parseJaas } from './jaas'
import { readPem, type Store } from './store'

type Properties = Map<string, string>

const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']
const JKS_MAGIC = 'feedfeed'
const LOGIN_MODULE = /^org\.apache\.kafka\.common\.security\.(plain\.Plain|scram\.Scram)LoginModule$/
/** Settings that would change who is trusted or how, and that we cannot follow. */
const CANNOT_HONOUR = /^((ssl|sasl)\..*\.class|security\.providers|ssl\.(provider|cipher\.suites)|config\.providers)$/

/** The connection options in a Java client's properties file. Keys that concern other clients are ignored. */
export function readCommandConfig(file: string, hasTokenCommand: boolean): Api.AdminOptions {
  try {
    return toOptions(readProperties(file), hasTokenCommand)
  } catch (error) {
    throw new Error(`${file}: ${(error as Error).message}`)
  }
}

/** Java reads Latin-1; a file that is valid UTF-8 was all but surely saved as that. */
function readProperties(file: string): Properties {
  const bytes = readFileSync(file)
  const decoded = decodeText(bytes)
  const text = decoded.isMalformed ? bytes.toString('latin1') : decoded.text
  // No key would match, and the connection would go without its TLS or its login.
  if (text.includes('\0')) throw new Error('it is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.')
  const pairs = parseLines(text.replace(/\r\n?/g, '\n')).filter((line) => Array.isArray(line)) as string[][]
  return new Map(pairs.map(([key = '', value = '']) => [key, value.trim()]))
}

function toOptions(properties: Properties, hasTokenCommand: boolean): Api.AdminOptions {
  const protocol = properties.get('security.protocol')?.toUpperCase() ?? (hasTokenCommand ? 'SASL_SSL' : 'PLAINTEXT')
  if (!PROTOCOLS.includes(protocol)) throw new Error(`security.protocol must be one of ${PROTOCOLS.join(', ')}.`)
  const [usesTls, usesSasl] = [protocol.endsWith('SSL'), protocol.startsWith('SASL')]
  if (hasTokenCommand && !usesSasl)
    throw new Error('--token-command needs security.protocol SASL_SSL or SASL_PLAINTEXT.')
  const isInUse = (key: string) =>
    key.startsWith('sasl.') ? usesSasl && !hasTokenCommand : usesTls || !key.startsWith('ssl.')
  for (const [key, value] of properties) {
    if (value !== '' && CANNOT_HONOUR.test(key) && isInUse(key)) {
      throw new Error(
        `${key} cannot be honoured without a JVM. Remove it; for OAuth or Amazon MSK IAM, use --token-command.`,
      )
    }
  }
  const [brokers, timeout] = [properties.get('bootstrap.servers'), properties.get('default.api.timeout.ms')]
  if (timeout && !/^[1-9]\d*$/.test(timeout)) throw new Error('default.api.timeout.ms must be a whole number above 0.')
  return {
    ...(brokers && { brokers }),
    ...(timeout && { timeoutMs: Number(timeout) }),
    clientId: properties.get('client.id') || undefined,
    // A file that names no protocol must not turn off the TLS that the environment asks for.
    tls: usesTls ? tlsOptions(properties) : properties.has('security.protocol') ? false : undefined,
    sasl: usesSasl && !hasTokenCommand ? saslOptions(properties) : undefined,
  }
}

function saslOptions(properties: Properties): Api.SaslOptions {
  const name = properties.get('sasl.mechanism') ?? 'GSSAPI'
  const mechanism = name.toLowerCase()
  if (mechanism === 'oauthbearer' || mechanism === 'aws_msk_iam')
    throw new Error(`sasl.mechanism ${name} needs --token-command.`)
  if (mechanism !== 'plain' && mechanism !== 'scram-sha-256' && mechanism !== 'scram-sha-512') {
    const what = mechanism === 'gssapi' ? 'GSSAPI (Kerberos, the default)' : name
    throw new Error(
      `sasl.mechanism ${what} is not supported. Use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or --token-command.`,
    )
  }
  const { module, options } = parseJaas(properties.get('sasl.jaas.config') ?? '')
  if (!LOGIN_MODULE.test(module))
    throw new Error(`sasl.jaas.config names ${module}, which cannot be loaded without a JVM.`)
  if (options.get('tokenauth') === 'true')
    throw new Error('sasl.jaas.config has tokenauth: delegation tokens are not supported.')
  const [username, password] = [options.get('username'), options.get('password')]
  if (username === undefined || password === undefined)
    throw new Error('sasl.jaas.config needs a username and a password.')
  return { mechanism, username, password }
}

function tlsOptions(properties: Properties): Api.TlsOptions {
  if (properties.has('ssl.enabled.protocols') && !properties.get('ssl.enabled.protocols')?.includes('TLSv1.2')) {
    throw new Error('ssl.enabled.protocols cannot be honoured: TLSv1.2 and TLSv1.3 are always both offered.')
  }
  const inline = (...keys: string[]) => keys.map((key) => properties.get(key) ?? '').join('\n')
  const trust = openStore(properties, 'ssl.truststore', inline('ssl.truststore.certificates'), ({ certificates }) => {
    if (certificates.length === 0) throw new Error('it holds no certificate')
    return { ca: certificates }
  })
  const identity = openStore(
    properties,
    'ssl.keystore',
    inline('ssl.keystore.key', 'ssl.keystore.certificate.chain'),
    (store) => {
      if (!store.identity) throw new Error('it holds no private key')
      return store.identity()
    },
  )
  const verifyHostname = properties.get('ssl.endpoint.identification.algorithm') !== ''
  return { ...trust, ...identity, passphrase: properties.get('ssl.key.password'), verifyHostname }
}

/** Goes by the contents, not by the declared type, as recent JDKs do. */
function openStore<T>(properties: Properties, prefix: string, inline: string, use: (store: Store) => T): T | undefined {
  const [location, password] = [properties.get(`${prefix}.location`), properties.get(`${prefix}.password`) || undefined]
  try {
    const type = properties.get(`${prefix}.type`) || 'JKS'
    if (!/^(JKS|PKCS12|PEM)$/i.test(type)) throw new Error(`${prefix}.type ${type} is not supported`)
    if (!location) return inline.trim() === '' ? undefined : use(readPem(inline))
    const bytes = readFileSync(location)
    if (bytes.includes('-----BEGIN ')) return use(readPem(bytes.toString()))
    if (bytes.toString('hex', 0, 4) !== JKS_MAGIC)
      return use((require('./pkcs12') as typeof import('./pkcs12')).readPkcs12(bytes, password))
    return use(
      (require('./jks') as typeof import('./jks')).readJks(
        bytes,
        password,
        properties.get('ssl.key.password') || undefined,
      ),
    )
  } catch (error) {
    throw new Error(
      `${location ? `${prefix}.location ${location}` : prefix} cannot be used: ${(error as Error).message}.`,
    )
  }
}
