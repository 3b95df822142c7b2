// npm run cluster -- [release] [--kraft] [--brokers 3] [--racks a,a,b] [--secure [--digest]]: keeps a cluster up until
// Ctrl-C. With --secure its ZooKeeper takes Kerberos, or with --digest a password.
import { parseArgs } from 'node:util'
import { Cluster } from './cluster.mjs'
import { enrolUsers, startSecure } from './secure.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    kraft: { type: 'boolean' },
    brokers: { type: 'string', default: '3' },
    racks: { type: 'string' },
    secure: { type: 'boolean' },
    digest: { type: 'boolean' },
  },
})
const release = positionals[0] ?? '3.9.2'
const options = { release, kraft: values.kraft, brokers: Number(values.brokers), racks: values.racks?.split(',') }
const secure =
  values.secure && (await startSecure({ ...options, zookeeperLogin: values.digest ? 'digest' : 'kerberos' }))
const cluster = secure ? secure.cluster : await Cluster.start(options)
if (secure) await enrolUsers(secure)
const alive = setInterval(() => {}, 1 << 30)
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => cluster.stop().then(() => clearInterval(alive)))
console.log(`Kafka ${release} is up, with its logs in ${cluster.folder}. Ctrl-C stops and removes it.`)
console.log(`export KAFKA_BOOTSTRAP_SERVERS=${cluster.brokers}`)
if (!cluster.kraft)
  console.log(`export KAFKA_ZOOKEEPER_CONNECT=${cluster.addresses('zk', [1], secure ? 'localhost' : undefined)}`)
if (secure) describeLogins(secure)

/** @param {Awaited<ReturnType<typeof startSecure>>} secure */
function describeLogins({ passwords, passphrase, realm, accounts, issuer }) {
  for (const [name, value] of Object.entries(realm.env)) console.log(`export ${name}=${value}`)
  const listeners = Object.keys(cluster.options.listeners ?? {}).map((name) => [name, cluster.addresses(name)])
  const zookeeper = {
    tls: cluster.addresses('zk-tls', [1], 'localhost'),
    files: 'zookeeper.jaas and zookeeper-tls.properties, in the folder',
  }
  console.log({
    listeners: Object.fromEntries(listeners),
    ...(!cluster.kraft && { zookeeper }),
    passwords,
    kerberos: accounts,
    oauth: issuer.addClient().login,
    keys: { passphrase, files: 'ca.pem, and broker.*, client*.* and trust.*, in the folder' },
  })
}
