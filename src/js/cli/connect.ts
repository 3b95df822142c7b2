import type * as Api from '../../../index'
import type { ClientFile } from '../config/client'
import { invalidArgument } from '../error'
import { type JavaSettings, javaSettings } from './kafka-opts'
import { printError } from './output'

export interface Connecting {
  bootstrapServer?: string
  zookeeper?: string
  commandConfig?: string
  tokenCommand?: string
  jaasFile?: string
  zkTlsConfigFile?: string
}

/** By path. A file may be a pipe, as in `--command-config <(vault …)`, and can then be read only once. */
const clientFiles = new Map<string, ClientFile>()

export function clientFile(path: string): ClientFile {
  const { ClientFile } = require('../config/client') as typeof import('../config/client')
  const file = clientFiles.get(path) ?? new ClientFile(path)
  clientFiles.set(path, file)
  return file
}

/** The address that an `Admin` takes when its options have none. */
export function addressInEnvironment(): string | undefined {
  const { KAFKA_BOOTSTRAP_SERVERS, KAFKA_BROKERS, KAFKA_ZOOKEEPER_CONNECT } = process.env
  return KAFKA_BOOTSTRAP_SERVERS ?? KAFKA_BROKERS ?? KAFKA_ZOOKEEPER_CONNECT
}

/** Flags outrank the properties file. What neither says is left to the environment. */
export function adminOptions(flags: Connecting): Api.AdminOptions {
  const java = javaSettings(flags.jaasFile)
  // The Kerberos library takes its settings from the environment.
  if (java.krb5Config !== undefined) process.env.KRB5_CONFIG = java.krb5Config
  const options = flags.zookeeper === undefined ? withoutZooKeeperFlag(flags, java) : withZooKeeperFlag(flags, java)
  if (flags.bootstrapServer !== undefined) options.brokers = flags.bootstrapServer
  if (flags.tokenCommand !== undefined) {
    const { tokenFrom } = require('./token-command') as typeof import('./token-command')
    options.sasl = { mechanism: 'oauthbearer', token: tokenFrom(flags.tokenCommand) }
    // A token only travels in the clear when a properties file or the environment says so.
    if (!environmentNamesProtocol(options)) options.tls ??= true
  }
  return options
}

function withZooKeeperFlag(flags: Connecting, java: JavaSettings): Api.AdminOptions {
  const security = zookeeperSecurity(flags, java)
  if (security) {
    const { brokers: _, ...forBrokers } = fromCommandConfig(flags, java)
    return { ...forBrokers, ...security, zookeeper: flags.zookeeper }
  }
  // Kafka's tools pass over this file beside --zookeeper, so scripts may name one that does not work.
  if (flags.commandConfig !== undefined)
    printError('--command-config has no effect with --zookeeper, unless a JAAS or TLS file for ZooKeeper is given.')
  return { zookeeper: flags.zookeeper }
}

function withoutZooKeeperFlag(flags: Connecting, java: JavaSettings): Api.AdminOptions {
  const options = fromCommandConfig(flags, java)
  if (flags.bootstrapServer === undefined && options.brokers === undefined && environmentNamesOnlyZooKeeper())
    return { ...options, ...zookeeperSecurity(flags, java) }
  // Passing over these would leave the connection less secure than the user believes.
  if (flags.zkTlsConfigFile !== undefined) throw invalidArgument('--zk-tls-config-file needs --zookeeper.')
  if (flags.jaasFile !== undefined && !options.sasl)
    throw invalidArgument('--jaas-file needs --zookeeper, or a --command-config whose security.protocol has SASL.')
  return options
}

function fromCommandConfig(flags: Connecting, { jaasFile }: JavaSettings): Api.AdminOptions {
  const { bootstrapServer, commandConfig, tokenCommand } = flags
  if (commandConfig === undefined) return {}
  return clientFile(commandConfig).options({ bootstrapServer, hasTokenCommand: tokenCommand !== undefined, jaasFile })
}

/** `undefined` where nothing is said of it. */
function zookeeperSecurity(flags: Connecting, { jaasFile, properties }: JavaSettings): Api.AdminOptions | undefined {
  if (flags.zkTlsConfigFile === undefined && !jaasFile && !process.env.KAFKA_OPTS) return undefined
  const read = require('../config/zookeeper') as typeof import('../config/zookeeper')
  const zookeeperSasl = jaasFile && read.zookeeperSasl(jaasFile)
  const zookeeperTls =
    flags.zkTlsConfigFile === undefined
      ? read.zookeeperTlsInProperties(properties)
      : read.zookeeperTlsInFile(flags.zkTlsConfigFile)
  if (zookeeperSasl || zookeeperTls !== undefined) return { zookeeperSasl, zookeeperTls }
  if (flags.jaasFile !== undefined && !properties.has('zookeeper.sasl.client'))
    throw invalidArgument(`${flags.jaasFile} has no section Client, for ZooKeeper.`)
  return undefined
}

function environmentNamesOnlyZooKeeper(): boolean {
  const { KAFKA_BOOTSTRAP_SERVERS, KAFKA_BROKERS, KAFKA_ZOOKEEPER_CONNECT } = process.env
  return (KAFKA_BOOTSTRAP_SERVERS ?? KAFKA_BROKERS) === undefined && KAFKA_ZOOKEEPER_CONNECT !== undefined
}

/** `KAFKA_SECURITY_PROTOCOL` holds neither beside an address from elsewhere, nor through ZooKeeper. */
function environmentNamesProtocol({ brokers, zookeeper }: Api.AdminOptions): boolean {
  return Boolean(process.env.KAFKA_SECURITY_PROTOCOL) && !brokers && !zookeeper && !environmentNamesOnlyZooKeeper()
}
