// What Kafka's tools take to reach a secured ZooKeeper: a JAAS file, and TLS settings in a file or as system properties.
import type * as Api from '../../../index'
import { withoutUndefined } from '../records'
import { inFile } from './file'
import { type JaasFile, type LoginModule, readJaasSection } from './jaas'
import { KERBEROS_MODULE, kerberosLogin, refuseUnreadOptions, requireClass } from './modules'
import { readProperties } from './properties'
import { Settings } from './settings'
import { tlsOptions } from './tls'

type ZooKeeperSasl = NonNullable<Api.AdminOptions['zookeeperSasl']>

/** ZooKeeper takes a username and a password from any module, and many files have Kafka's here. */
const DIGEST_MODULE =
  /^org\.apache\.(zookeeper\.server\.auth\.Digest|kafka\.common\.security\.(plain\.Plain|scram\.Scram))LoginModule$/
const ENABLE_TLS = 'zookeeper.ssl.client.enable'
/** ZooKeeper's own system properties, by Kafka's keys. The others differ only in case. */
const KAFKA_KEYS: Record<string, string> = {
  'zookeeper.client.secure': ENABLE_TLS,
  'zookeeper.ssl.enabledProtocols': 'zookeeper.ssl.enabled.protocols',
  'zookeeper.ssl.crl': 'zookeeper.ssl.crl.enable',
  'zookeeper.ssl.ocsp': 'zookeeper.ssl.ocsp.enable',
}

export function zookeeperTlsInFile(file: string): Api.TlsOptions | false {
  return inFile(file, () => zookeeperTls(readProperties(file)))
}

/** `undefined` if they say nothing of TLS. */
export function zookeeperTlsInProperties(properties: Map<string, string>): Api.TlsOptions | false | undefined {
  const settings: [string, string][] = []
  for (const [name, value] of properties) {
    if (name === 'zookeeper.ssl.hostnameVerification')
      settings.push(['zookeeper.ssl.endpoint.identification.algorithm', value === 'false' ? '' : 'https'])
    // A ZooKeeper server's own properties for its peers may stand beside a client's.
    else if (/^zookeeper\.(client\.secure$|ssl\.(?!quorum\.))/.test(name))
      settings.push([KAFKA_KEYS[name] ?? name.toLowerCase(), value])
  }
  const isEnabled = settings.some(([key]) => key === ENABLE_TLS)
  return isEnabled ? inFile('KAFKA_OPTS', () => zookeeperTls(new Settings(settings))) : undefined
}

function zookeeperTls(settings: Settings): Api.TlsOptions | false {
  const isEnabled = settings.flag(ENABLE_TLS)
  if (isEnabled === undefined) throw new Error(`it lacks ${ENABLE_TLS}. Set that to true, or to false for no TLS.`)
  return isEnabled && tlsOptions(settings, 'zookeeper.ssl')
}

/** `undefined` if the file has no section for ZooKeeper, or a system property turns the login off. */
export function zookeeperSasl(file: JaasFile): ZooKeeperSasl | undefined {
  const { path, properties } = file
  if (properties.get('zookeeper.sasl.client')?.toLowerCase() === 'false') return undefined
  const named = properties.get('zookeeper.sasl.clientconfig')
  const [module, second] = readJaasSection(file, named ?? 'Client')
  return inFile(path, () => {
    if (!module && named) throw new Error(`it lacks the section ${named}, which zookeeper.sasl.clientconfig names.`)
    if (!module) return undefined
    if (second) throw new Error(`${module.place} must have one login module.`)
    const login = KERBEROS_MODULE.test(module.name) ? withKerberos(module, properties) : withPassword(module)
    refuseUnreadOptions(module)
    return login
  })
}

/** ZooKeeper's client pays no heed to the module's `serviceName`, which files have copied from the brokers' section. */
function withKerberos(module: LoginModule, properties: Map<string, string>): ZooKeeperSasl {
  if (properties.has('zookeeper.server.principal'))
    throw new Error('zookeeper.server.principal in KAFKA_OPTS cannot be honoured. Use zookeeper.sasl.client.username.')
  const serviceName = properties.get('zookeeper.sasl.client.username')
  return withoutUndefined({ mechanism: 'gssapi', ...kerberosLogin(module), serviceName })
}

function withPassword(module: LoginModule): ZooKeeperSasl {
  requireClass(module, DIGEST_MODULE, 'ZooKeeper')
  const [username, password] = [module.options.get('username'), module.options.raw('password')]
  if (username === undefined || password === undefined)
    throw new Error(`${module.place} needs a username and a password.`)
  return { mechanism: 'digest-md5', username, password }
}
