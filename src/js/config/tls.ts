// The TLS settings in a client's properties, in Java's keys or in librdkafka's. Those for ZooKeeper are Java's, with
// another prefix.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type * as Api from '../../../index'
import { reasonOf } from '../error'
import { PEM_START, plainKey } from '../pem'
import { withoutUndefined } from '../records'
import { readBytes } from './file'
import { ADVICE, anyValue, type Harmless, type Settings } from './settings'
import { readPem, type Store } from './store'

const JKS_MAGIC = 'feedfeed'

/** The keys are written without their prefix, `ssl.` or `zookeeper.ssl.`. */
const HARMLESS: Harmless = {
  // The newest version to offer, and the JVM's own plumbing.
  ...anyValue('protocol keymanager.algorithm trustmanager.algorithm secure.random.implementation'),
  // TLSv1.2 and TLSv1.3 are always both offered.
  'enabled.protocols': /TLSv1\.2/,
  'crl.enable': /^false$/i,
  'ocsp.enable': /^false$/i,
  // What a broker goes by, in a file that is its own too.
  ...anyValue('client.auth principal.mapping.rules'),
}

/** `prefix` is `ssl` or `zookeeper.ssl`. */
export function tlsOptions(properties: Settings, prefix: string): Api.TlsOptions {
  const algorithm = properties.raw(`${prefix}.endpoint.identification.algorithm`)
  const options = {
    ca: authoritiesIn(properties, prefix),
    ...identityIn(properties, prefix),
    rejectUnauthorized: properties.flag(`enable.${prefix}.certificate.verification`),
    verifyHostname: algorithm !== '' && algorithm?.toLowerCase() !== 'none',
  }
  const harmless = Object.fromEntries(Object.entries(HARMLESS).map(([key, values]) => [`${prefix}.${key}`, values]))
  properties.refuseUnread(new RegExp(`^(enable\\.)?${prefix}\\.|^https\\.`), harmless, adviceOn)
  return withoutUndefined(options)
}

function adviceOn(key: string): string {
  if (key.endsWith('.enabled.protocols')) return 'TLSv1.2 and TLSv1.3 are always both offered.'
  if (key.startsWith('https.')) return ADVICE.endpointAuthority
  return key.endsWith('.class') ? ADVICE.needsJvm : ADVICE.unknown
}

function authoritiesIn(properties: Settings, prefix: string): string[] | undefined {
  const certificatesIn = ({ certificates }: Store) => {
    if (certificates.length === 0) throw new Error('it holds no certificate')
    return certificates
  }
  const all = [
    withJavaStore(properties, `${prefix}.truststore`, undefined, certificatesIn),
    withInline(properties, [`${prefix}.truststore.certificates`, `${prefix}.ca.pem`], certificatesIn),
    // librdkafka's `probe` means the system's authorities, which is what we take without any.
    properties.get(`${prefix}.ca.location`) === 'probe'
      ? undefined
      : withLocation(properties, `${prefix}.ca.location`, (location) => certificatesIn(readPemFiles(location))),
  ]
  return all.some(Boolean) ? [...new Set(all.flatMap((certificates) => certificates ?? []))] : undefined
}

function identityIn(properties: Settings, prefix: string): { key: string; cert: string } | undefined {
  const keyPassword = properties.get(`${prefix}.key.password`)
  const identityOf = (store: Store) => {
    if (!store.identity) throw new Error('it holds no private key')
    if (store.certificates.length === 0) throw new Error('there is no certificate for the key')
    const { key: stored, cert } = store.identity()
    const key = plainKey(stored, keyPassword ?? properties.get(`${prefix}.keystore.password`))
    if (!key) throw new Error(`its key is damaged, or ${prefix}.key.password is missing or wrong`)
    return { key, cert }
  }
  const fromStore = withJavaStore(properties, `${prefix}.keystore`, keyPassword, identityOf)
  // The key and its certificates may each be a file or text.
  const files = ['key.location', 'certificate.location'].map((name) => `${prefix}.${name}`)
  const texts = ['keystore.key', 'keystore.certificate.chain', 'key.pem', 'certificate.pem'].map(
    (name) => `${prefix}.${name}`,
  )
  const fromFiles = files.map((key) => withLocation(properties, key, (location) => String(readBytes(location))))
  const pem = [...fromFiles, ...texts.map((key) => inlineText(properties, key))].join('\n')
  if (pem.trim() === '') return fromStore
  const given = [...files, ...texts].filter((key) => properties.get(key))
  const fromPem = explained(given.join(' with '), () => identityOf(readPem(pem)))
  // A file for clients of both kinds has one key in two forms.
  if (fromStore && fromStore.key !== fromPem.key)
    throw new Error(`${prefix}.keystore.location and ${given.join(' with ')} hold different keys. Keep one.`)
  return fromStore ?? fromPem
}

/** Goes by the contents, not by the declared type, as recent JDKs do. */
function withJavaStore<T>(
  properties: Settings,
  prefix: string,
  keyPassword: string | undefined,
  use: (store: Store) => T,
) {
  const [type = 'JKS', password] = [properties.get(`${prefix}.type`), properties.get(`${prefix}.password`)]
  if (!/^(JKS|PKCS12|PEM)$/i.test(type)) throw new Error(`${prefix}.type must be JKS, PKCS12 or PEM.`)
  return withLocation(properties, `${prefix}.location`, (location) => {
    const bytes = readBytes(location)
    if (bytes.includes(PEM_START)) return use(readPem(bytes.toString()))
    if (bytes.toString('hex', 0, 4) === JKS_MAGIC)
      return use((require('./jks') as typeof import('./jks')).readJks(bytes, password, keyPassword))
    return use((require('./pkcs12') as typeof import('./pkcs12')).readPkcs12(bytes, password))
  })
}

function withLocation<T>(properties: Settings, key: string, use: (location: string) => T): T | undefined {
  const location = properties.get(key)
  // The system's error would quote it.
  if (location?.includes(PEM_START)) throw new Error(`${key} must be the path of a file, and not its contents.`)
  return location === undefined ? undefined : explained(`${key} ${location}`, () => use(location))
}

function withInline<T>(properties: Settings, keys: string[], use: (store: Store) => T): T | undefined {
  const given = keys.filter((key) => properties.get(key))
  const pem = given.map((key) => inlineText(properties, key)).join('\n')
  return given.length === 0 ? undefined : explained(given.join(' with '), () => use(readPem(pem)))
}

/** In librdkafka's dialect no escape has been read yet. */
function inlineText(properties: Settings, key: string): string {
  return properties.get(key)?.replaceAll('\\n', '\n') ?? ''
}

/** A file, or a folder of them. */
function readPemFiles(location: string): Store {
  if (!statSync(location).isDirectory()) return readPem(String(readBytes(location)))
  const paths = readdirSync(location).map((name) => join(location, name))
  const files = paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
  return { certificates: [...new Set(files.flatMap((file) => readPem(String(readBytes(file))).certificates))] }
}

function explained<T>(subject: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw new Error(`${subject} cannot be used: ${reasonOf(error)}.`)
  }
}
