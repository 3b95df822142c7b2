// The settings of each server: small, quick to notice a death, and on loopback only.
import { join } from 'node:path'
import { isAtLeast } from './toolchain.mjs'

/** @typedef {import('./cluster.mjs').Cluster} Cluster */
/** @typedef {Record<string, string | number | boolean>} Properties */

export const HOST = '127.0.0.1'

/** @type {(cluster: Cluster, id: number) => Properties} */
export function brokerProperties(cluster, id) {
  const { release, options } = cluster
  const rack = options.racks?.[id - 1]
  /** @type {(name: string, port?: string, host?: string) => string} */
  const listener = (name, port = name, host = HOST) => `${name}://${host}:${cluster.port(port, id)}`
  const extra = Object.entries(options.listeners ?? {})
  const bound = [listener('PLAINTEXT'), ...extra.map(([name]) => listener(name))]
  const advertised = [
    listener('PLAINTEXT'),
    ...extra.map(([name, { relayed, host }]) => listener(name, relayed ? `${name}-relay` : name, host)),
  ]
  const protocols = [
    'PLAINTEXT:PLAINTEXT',
    'CONTROLLER:PLAINTEXT',
    ...extra.map(([name, { protocol }]) => `${name}:${protocol}`),
  ]
  const isVoter = cluster.kraft && cluster.voters.includes(id)
  return {
    'log.dirs': join(cluster.folder, `data-${id}`),
    'log.cleaner.dedupe.buffer.size': 2 << 20,
    'log.index.size.max.bytes': 64 << 10,
    'num.network.threads': 2,
    'num.io.threads': 4,
    'delete.topic.enable': true,
    'auto.leader.rebalance.enable': false,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'group.initial.rebalance.delay.ms': 0,
    'replica.fetch.backoff.ms': 100,
    ...(rack && { 'broker.rack': rack }),
    ...(isAtLeast(release, '0.9')
      ? {
          listeners: [...bound, ...(isVoter ? [listener('CONTROLLER')] : [])].join(),
          'advertised.listeners': advertised.join(),
          'listener.security.protocol.map': protocols.join(),
        }
      : { 'host.name': HOST, port: cluster.port('PLAINTEXT', id) }),
    ...(cluster.kraft
      ? {
          'node.id': id,
          'process.roles': isVoter ? 'broker,controller' : 'broker',
          'controller.listener.names': 'CONTROLLER',
          'controller.quorum.voters': cluster.voters
            .map((voter) => `${voter}@${HOST}:${cluster.port('CONTROLLER', voter)}`)
            .join(),
          'broker.heartbeat.interval.ms': 500,
          'broker.session.timeout.ms': 6000,
        }
      : {
          'broker.id': id,
          'zookeeper.connect': cluster.zookeeper,
          'zookeeper.session.timeout.ms': 6000,
          'zookeeper.connection.timeout.ms': 60_000,
        }),
    ...options.properties,
  }
}

/** @type {(cluster: Cluster, id: number) => Properties} */
export function zookeeperProperties(cluster, id) {
  const peers = cluster.voters.map((peer) => [
    `server.${peer}`,
    `${HOST}:${cluster.port('quorum', peer)}:${cluster.port('election', peer)}`,
  ])
  return {
    dataDir: join(cluster.folder, `data-zk${id}`),
    clientPort: cluster.port('zk', id),
    clientPortAddress: HOST,
    tickTime: 500,
    initLimit: 20,
    syncLimit: 10,
    maxSessionTimeout: 60_000,
    maxClientCnxns: 0,
    forceSync: 'no',
    'admin.enableServer': false,
    '4lw.commands.whitelist': '*',
    ...(peers.length > 1 && Object.fromEntries(peers)),
    ...cluster.options.zookeeperProperties,
  }
}

/** @type {(release: string, level: string, stream: 'out' | 'err') => Properties} */
export function loggingProperties(release, level, stream) {
  return isAtLeast(release, '4.0')
    ? {
        'rootLogger.level': level,
        'rootLogger.appenderRef.console.ref': 'console',
        'logger.states.name': 'state.change.logger',
        'logger.states.level': 'WARN',
        'appender.console.type': 'Console',
        'appender.console.name': 'console',
        'appender.console.target': `SYSTEM_${stream.toUpperCase()}`,
      }
    : {
        'log4j.rootLogger': `${level},console`,
        'log4j.logger.state.change.logger': 'WARN',
        'log4j.appender.console': 'org.apache.log4j.ConsoleAppender',
        'log4j.appender.console.Target': `System.${stream}`,
        'log4j.appender.console.layout': 'org.apache.log4j.SimpleLayout',
      }
}
