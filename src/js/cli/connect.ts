import type * as Api from '../../../index'
import { Admin } from '../index'

export interface Connecting {
  bootstrapServer?: string
  zookeeper?: string
  commandConfig?: string
  tokenCommand?: string
}

/** Flags outrank the properties file, which outranks `defaults` and the environment. */
export function connect(
  flags: Connecting,
  defaults: Api.AdminOptions = {},
  overrides: Api.AdminOptions = {},
): Api.Admin {
  const { bootstrapServer, zookeeper, commandConfig, tokenCommand } = flags
  const options = { ...defaults }
  if (commandConfig !== undefined && zookeeper === undefined) {
    const { readCommandConfig } = require('./security/command-config') as typeof import('./security/command-config')
    Object.assign(options, readCommandConfig(commandConfig, tokenCommand !== undefined))
  }
  if (tokenCommand !== undefined) {
    const { tokenFrom } = require('./security/token') as typeof import('./security/token')
    options.sasl = { mechanism: 'oauthbearer', token: tokenFrom(tokenCommand) }
    // A token only travels in the clear when a properties file says so.
    options.tls ??= process.env.KAFKA_SECURITY_PROTOCOL && bootstrapServer === undefined ? undefined : true
  }
  if (bootstrapServer !== undefined) options.brokers = bootstrapServer
  if (zookeeper !== undefined) options.zookeeper = zookeeper
  return new Admin({ ...options, ...overrides })
}
