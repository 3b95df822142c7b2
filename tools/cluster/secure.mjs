// A one-broker cluster with TLS, SASL and an authorizer. Its keys and passwords are made now and go with its folder.
//
// Listeners: PLAINTEXT and SSL (anonymous, allowed everything), MTLS (needs client.pem), SASL_SSL, and SASL_PLAINTEXT,
// whose logins last LOGIN_MS. Users: admin, creator (only Create on topics) and describer (only Describe on topics).
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { Cluster } from './cluster.mjs'
import { jdkProgram } from './toolchain.mjs'

export const LOGIN_MS = 2000

const SCRAM = ['SCRAM-SHA-256', 'SCRAM-SHA-512']
const MECHANISMS = ['PLAIN', ...SCRAM, 'OAUTHBEARER']
const LISTENERS = {
  SSL: { protocol: 'SSL' },
  MTLS: { protocol: 'SSL' },
  SASL_SSL: { protocol: 'SASL_SSL' },
  SASL_PLAINTEXT: { protocol: 'SASL_PLAINTEXT' },
}

/**
 * An unsigned JWT, which this cluster takes as proof of being `user`.
 * @param {string} user
 */
export function tokenFor(user) {
  const iat = Math.floor(Date.now() / 1000)
  const parts = [{ alg: 'none' }, { sub: user, iat, exp: iat + 3600 }]
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`
}

/** @param {{ release: string, kraft?: boolean }} options */
export async function startSecure(options) {
  const secret = () => randomBytes(12).toString('hex')
  const passwords = { admin: secret(), creator: secret(), describer: secret() }
  const passphrase = secret()
  const cluster = await Cluster.prepare({ ...options, brokers: 1, listeners: LISTENERS })
  const file = (/** @type {string} */ name) => join(cluster.folder, name)
  makeKeys(cluster, passphrase)
  cluster.options.properties = {
    'ssl.keystore.type': 'PKCS12',
    'ssl.keystore.location': file('broker.p12'),
    'ssl.keystore.password': passphrase,
    'ssl.truststore.location': file('trust.jks'),
    'ssl.truststore.password': passphrase,
    'listener.name.mtls.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': MECHANISMS.join(),
    ...loginModules(passwords),
    'authorizer.class.name': cluster.kraft
      ? 'org.apache.kafka.metadata.authorizer.StandardAuthorizer'
      : 'kafka.security.authorizer.AclAuthorizer',
    'super.users': 'User:ANONYMOUS;User:admin;User:CN=admin',
  }
  await cluster.bootAll()
  await Promise.all([
    ...[
      ['creator', 'Create'],
      ['describer', 'Describe'],
    ].map(([user, operation]) =>
      runTool(cluster, 'AclCommand', [
        '--add',
        '--allow-principal',
        `User:${user}`,
        '--operation',
        operation,
        '--topic',
        '*',
      ]),
    ),
    enrolAdmin(cluster, passwords.admin),
  ])
  return { cluster, passwords, passphrase, file }
}

/** @type {(cluster: Cluster, passphrase: string) => void} */
function makeKeys(cluster, passphrase) {
  /** @type {(program: string, line: string) => unknown} */
  const run = (program, line) =>
    execFileSync(program, line.split(' '), {
      cwd: cluster.folder,
      stdio: 'pipe',
      env: { ...process.env, SECRET: passphrase },
    })
  const keytool = jdkProgram(cluster.release, 'keytool')
  run('openssl', 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test-ca -keyout ca.key -out ca.pem')
  const holders = [
    ['broker', 'broker', 'rsa:2048', 'subjectAltName=IP:127.0.0.1'],
    ['client', 'admin', 'rsa:2048', 'extendedKeyUsage=clientAuth'],
    ['client-ec', 'admin', 'ec -pkeyopt ec_paramgen_curve:P-256', 'extendedKeyUsage=clientAuth'],
  ]
  for (const [name, subject, algorithm, extension] of holders) {
    const signed = `-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext ${extension}`
    run(
      'openssl',
      `req -x509 -newkey ${algorithm} -nodes -days 2 -subj /CN=${subject} ${signed} -keyout ${name}.key -out ${name}.pem`,
    )
    run(
      'openssl',
      `pkcs12 -export -in ${name}.pem -inkey ${name}.key -certfile ca.pem -name ${name} -passout env:SECRET -out ${name}.p12`,
    )
  }
  run('openssl', 'pkcs8 -topk8 -in client.key -passout env:SECRET -out client-encrypted.key')
  run(
    keytool,
    '-importkeystore -srckeystore client.p12 -srcstorepass:env SECRET -destkeystore client.jks -deststoretype JKS -deststorepass:env SECRET',
  )
  run(keytool, '-importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass:env SECRET')
  run(keytool, '-importcert -noprompt -file ca.pem -keystore trust.p12 -storetype PKCS12 -storepass:env SECRET')
}

/** @param {Record<string, string>} passwords */
function loginModules(passwords) {
  const users = Object.entries(passwords).map(([user, password]) => `user_${user}="${password}"`)
  /** @type {Record<string, string | number>} */
  const properties = {}
  for (const mechanism of MECHANISMS.map((name) => name.toLowerCase())) {
    const module =
      {
        plain: `plain.PlainLoginModule required ${users.join(' ')}`,
        oauthbearer: 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
      }[mechanism] ?? 'scram.ScramLoginModule required'
    for (const listener of ['sasl_ssl', 'sasl_plaintext']) {
      properties[`listener.name.${listener}.${mechanism}.sasl.jaas.config`] =
        `org.apache.kafka.common.security.${module};`
    }
    properties[`listener.name.sasl_plaintext.${mechanism}.connections.max.reauth.ms`] = LOGIN_MS
  }
  return properties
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
