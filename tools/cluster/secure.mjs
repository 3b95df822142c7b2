// A cluster with TLS, every SASL mechanism and an authorizer, and with the KDC and the token issuer that they need. In
// ZooKeeper mode its ZooKeeper is locked down. Its keys and passwords are made now and go with its folder.
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Cluster } from './cluster.mjs'
import { AUDIENCE, Issuer } from './issuer.mjs'
import { makeKeys, secret } from './keys.mjs'
import { digestModules, enableSasl, enableTls, kerberosModules } from './locked-zookeeper.mjs'
import { keytabModule, Realm } from './realm.mjs'
import { isAtLeast } from './toolchain.mjs'

/** @typedef {import('./properties.mjs').Properties} Properties */

/** How long a login lasts on SASL_PLAINTEXT, KERBEROS and MSK. */
export const LOGIN_MS = 2000

const SCRAM = ['SCRAM-SHA-256', 'SCRAM-SHA-512']
const MECHANISMS = ['PLAIN', ...SCRAM, 'OAUTHBEARER']
const SECURITY = 'org.apache.kafka.common.security'
/** Beside PLAINTEXT. There and on SSL a client is anonymous, and is allowed everything. */
const LISTENERS = {
  SSL: { protocol: 'SSL' },
  // Needs a client certificate.
  MTLS: { protocol: 'SSL' },
  // With MECHANISMS, and tokens from `tokenFor`.
  SASL_SSL: { protocol: 'SASL_SSL' },
  SASL_PLAINTEXT: { protocol: 'SASL_PLAINTEXT' },
  // A ticket is for a host's name.
  KERBEROS: { protocol: 'SASL_PLAINTEXT', host: 'localhost' },
  KERBEROS_SSL: { protocol: 'SASL_SSL', host: 'localhost' },
  // With a certificate of X.509 version 1, and with a P-521 key.
  V1: { protocol: 'SSL', host: 'localhost' },
  P521: { protocol: 'SSL' },
}
/** For tokens from the issuer, and for Amazon MSK's. Kafka has this validator from release 3.4 on. */
const TOKEN_LISTENERS = { OIDC: { protocol: 'SASL_PLAINTEXT' }, MSK: { protocol: 'SASL_PLAINTEXT' } }

/**
 * An unsigned JWT, which this cluster takes as proof of being `user`.
 * @param {string} user
 */
export function tokenFor(user) {
  const iat = Math.floor(Date.now() / 1000)
  const parts = [{ alg: 'none' }, { sub: user, iat, exp: iat + 3600 }]
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`
}

/**
 * `admin` is allowed everything on the brokers, and `nobody` nothing. ZooKeeper grants its rights to `kafka`.
 * @param {{ release: string, kraft?: boolean, brokers?: number, racks?: string[],
 *   zookeeperLogin?: 'kerberos' | 'digest' }} options
 */
export async function startSecure({ release, kraft, brokers = 1, racks, zookeeperLogin = 'kerberos' }) {
  const validatesTokens = isAtLeast(release, '3.4')
  const listeners = { ...LISTENERS, ...(validatesTokens && TOKEN_LISTENERS) }
  const cluster = await Cluster.prepare({ release, kraft, brokers, racks, listeners })
  const file = (/** @type {string} */ name) => join(cluster.folder, name)
  const passphrase = secret()
  const passwords = { admin: secret(), creator: secret(), describer: secret(), nobody: secret(), kafka: secret() }
  const [realm, issuer] = await Promise.all([Realm.start(cluster), Issuer.start()])
  const names = ['admin', 'nobody', 'kafka/localhost', 'zookeeper/localhost']
  const accounts = Object.fromEntries(names.map((name) => [name.split('/')[0], realm.addAccount(name)]))
  makeKeys(cluster, passphrase)

  cluster.systemProperties['java.security.krb5.conf'] = realm.env.KRB5_CONFIG
  cluster.configure({
    broker: {
      'ssl.keystore.type': 'PKCS12',
      'ssl.keystore.location': file('broker.p12'),
      'ssl.keystore.password': passphrase,
      'ssl.truststore.location': file('trust.jks'),
      'ssl.truststore.password': passphrase,
      'listener.name.mtls.ssl.client.auth': 'required',
      'listener.name.v1.ssl.keystore.location': file('broker-v1.p12'),
      'listener.name.p521.ssl.keystore.location': file('broker-p521.p12'),
      ...passwordListeners(passwords),
      ...kerberosListeners(accounts.kafka),
      'authorizer.class.name': cluster.kraft
        ? 'org.apache.kafka.metadata.authorizer.StandardAuthorizer'
        : 'kafka.security.authorizer.AclAuthorizer',
      'super.users': 'User:ANONYMOUS;User:admin;User:CN=admin',
    },
  })
  if (validatesTokens) validateTokens(cluster, issuer)
  if (!cluster.kraft) {
    enableSasl(cluster, zookeeperLogin === 'digest' ? digestModules(passwords) : kerberosModules(accounts))
    enableTls(cluster, passphrase)
  }
  await cluster.bootAll()
  return { cluster, passwords, passphrase, file, realm, accounts, issuer }
}

/**
 * Lets `creator` only create topics and `describer` only describe them, and gives `admin` a SCRAM login.
 * @param {{ cluster: Cluster, passwords: Record<string, string> }} secure
 */
export async function enrolUsers({ cluster, passwords }) {
  /** @type {(user: string, operation: string) => Promise<void>} */
  const allow = (user, operation) =>
    runTool(cluster, 'AclCommand', [
      '--add',
      '--allow-principal',
      `User:${user}`,
      '--operation',
      operation,
      '--topic',
      '*',
    ])
  await Promise.all([allow('creator', 'Create'), allow('describer', 'Describe'), enrolAdmin(cluster, passwords.admin)])
}

/** @param {Record<string, string>} passwords */
function passwordListeners(passwords) {
  const users = Object.entries(passwords).map(([user, password]) => `user_${user}="${password}"`)
  /** @type {Properties} */
  const properties = { 'sasl.enabled.mechanisms': MECHANISMS.join() }
  for (const mechanism of MECHANISMS.map((name) => name.toLowerCase())) {
    const module =
      {
        plain: `plain.PlainLoginModule required ${users.join(' ')}`,
        oauthbearer: 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
      }[mechanism] ?? 'scram.ScramLoginModule required'
    for (const listener of ['sasl_ssl', 'sasl_plaintext'])
      properties[`listener.name.${listener}.${mechanism}.sasl.jaas.config`] = `${SECURITY}.${module};`
    properties[`listener.name.sasl_plaintext.${mechanism}.connections.max.reauth.ms`] = LOGIN_MS
  }
  return properties
}

/** @param {import('./realm.mjs').Account} account */
function kerberosListeners(account) {
  /** @type {Properties} */
  const properties = {
    'sasl.kerberos.service.name': 'kafka',
    'listener.name.kerberos.gssapi.connections.max.reauth.ms': LOGIN_MS,
  }
  for (const listener of ['kerberos', 'kerberos_ssl']) {
    properties[`listener.name.${listener}.sasl.enabled.mechanisms`] = 'GSSAPI'
    properties[`listener.name.${listener}.gssapi.sasl.jaas.config`] = keytabModule(account)
  }
  return properties
}

/** @type {(cluster: Cluster, issuer: Issuer) => void} */
function validateTokens(cluster, issuer) {
  cluster.compile(fileURLToPath(new URL('MskStandIn.java', import.meta.url)))
  const keys = `${issuer.url}/keys`
  const module = `${SECURITY}.oauthbearer.OAuthBearerLoginModule required`
  cluster.systemProperties['org.apache.kafka.sasl.oauthbearer.allowed.urls'] = keys
  cluster.configure({
    broker: {
      'listener.name.oidc.sasl.enabled.mechanisms': 'OAUTHBEARER',
      'listener.name.oidc.oauthbearer.sasl.jaas.config': `${module};`,
      'listener.name.oidc.oauthbearer.sasl.server.callback.handler.class': `${SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler`,
      'sasl.oauthbearer.jwks.endpoint.url': keys,
      'sasl.oauthbearer.expected.audience': AUDIENCE,
      'sasl.oauthbearer.expected.issuer': issuer.url,
      'listener.name.msk.oauthbearer.connections.max.reauth.ms': LOGIN_MS,
      'listener.name.msk.sasl.enabled.mechanisms': 'OAUTHBEARER',
      'listener.name.msk.oauthbearer.sasl.jaas.config': `${module} unsecuredLoginStringClaim_sub="broker" judge="${issuer.url}/msk";`,
      'listener.name.msk.oauthbearer.sasl.server.callback.handler.class': 'MskStandIn',
    },
  })
}

/**
 * Only admin has SCRAM credentials. KRaft takes one mechanism at a time.
 * @type {(cluster: Cluster, password: string) => Promise<void>}
 */
async function enrolAdmin(cluster, password) {
  for (const mechanism of SCRAM) {
    const credential = `${mechanism}=[password=${password}]`
    await runTool(cluster, 'ConfigCommand', [
      '--alter',
      '--entity-type',
      'users',
      '--entity-name',
      'admin',
      '--add-config',
      credential,
    ])
  }
}

/**
 * Kafka's tools have been moving from one package to another, a few per release.
 * @type {(cluster: Cluster, name: string, args: string[]) => Promise<void>}
 */
export async function runTool(cluster, name, args) {
  for (const prefix of ['org.apache.kafka.tools', 'kafka.admin']) {
    const { status, stdout, stderr } = await cluster.java(`${prefix}.${name}`, [
      '--bootstrap-server',
      cluster.brokers,
      ...args,
    ])
    if (status === 0) return
    if (!stderr.includes('ClassNotFoundException')) throw new Error(`${name} failed:\n${stdout}${stderr}`)
  }
  throw new Error(`Kafka ${cluster.release} has no ${name}.`)
}
