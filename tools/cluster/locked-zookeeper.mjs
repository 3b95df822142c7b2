// Settings for a ZooKeeper that takes SASL on both its ports and needs a client certificate on the second, and for
// brokers that log in to it and keep Kafka's znodes to themselves.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { HOST } from './properties.mjs'
import { keytabModule } from './realm.mjs'

/** @typedef {import('./cluster.mjs').Cluster} Cluster */
/** @typedef {{ server: string, client: string }} Modules The JAAS entries of ZooKeeper and of the brokers. */

const DIGEST_MODULE = 'org.apache.zookeeper.server.auth.DigestLoginModule required'

/**
 * The brokers are the user `kafka`.
 * @type {(passwords: Record<string, string>) => Modules}
 */
export function digestModules(passwords) {
  const users = Object.entries(passwords).map(([user, password]) => `user_${user}=${JSON.stringify(password)}`)
  return {
    server: `${DIGEST_MODULE} ${users.join(' ')};`,
    client: `${DIGEST_MODULE} username="kafka" password=${JSON.stringify(passwords.kafka)};`,
  }
}

/** @type {(accounts: Record<string, import('./realm.mjs').Account>) => Modules} */
export function kerberosModules({ zookeeper, kafka }) {
  return { server: keytabModule(zookeeper), client: keytabModule(kafka) }
}

/**
 * Writes `zookeeper.jaas`, whose section `Client` is the brokers' login.
 * @type {(cluster: Cluster, modules: Modules) => void}
 */
export function enableSasl(cluster, { server, client }) {
  const file = join(cluster.folder, 'zookeeper.jaas')
  writeFileSync(file, `Server {\n  ${server}\n};\nClient {\n  ${client}\n};\n`)
  cluster.systemProperties['java.security.auth.login.config'] = file
  cluster.configure({
    zookeeper: {
      'authProvider.sasl': 'org.apache.zookeeper.server.auth.SASLAuthenticationProvider',
      'kerberos.removeHostFromPrincipal': true,
      'kerberos.removeRealmFromPrincipal': true,
    },
    // A ticket is for a host's name.
    broker: { 'zookeeper.connect': cluster.addresses('zk', [1], 'localhost'), 'zookeeper.set.acl': true },
  })
}

/**
 * Opens the port `zk-tls`, with the keys of `keys.mjs`. The brokers use it, so Kafka's ACLs name their certificate too.
 * `zookeeper-tls.properties` has their settings, as Kafka's tools take them.
 * @type {(cluster: Cluster, passphrase: string) => void}
 */
export function enableTls(cluster, passphrase) {
  const file = (/** @type {string} */ name) => join(cluster.folder, name)
  const client = {
    'zookeeper.ssl.client.enable': true,
    'zookeeper.clientCnxnSocket': 'org.apache.zookeeper.ClientCnxnSocketNetty',
    'zookeeper.ssl.keystore.location': file('broker.p12'),
    'zookeeper.ssl.keystore.password': passphrase,
    'zookeeper.ssl.truststore.location': file('trust.jks'),
    'zookeeper.ssl.truststore.password': passphrase,
  }
  cluster.writeProperties('zookeeper-tls', client)
  cluster.configure({
    zookeeper: {
      serverCnxnFactory: 'org.apache.zookeeper.server.NettyServerCnxnFactory',
      secureClientPort: cluster.port('zk-tls', 1),
      secureClientPortAddress: HOST,
      'ssl.keyStore.location': file('broker.p12'),
      'ssl.keyStore.password': passphrase,
      'ssl.trustStore.location': file('ca.pem'),
    },
    broker: {
      ...client,
      'zookeeper.connect': cluster.addresses('zk-tls', [1], 'localhost'),
      'zookeeper.set.acl': true,
    },
  })
}
