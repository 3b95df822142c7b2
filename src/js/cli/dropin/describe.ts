import type * as Api from '../../../../index'
import { safe } from '../output'
import { type Flags, PARTITION_FILTERS } from './flags'
import { inHashOrder } from './hash-order'

type Config = Record<string, Api.ConfigEntry>

/** The lines of --describe for these topics. */
export async function describe(admin: Api.Admin, names: string[], flags: Flags): Promise<string[]> {
  const { viaZooKeeper } = flags
  const [topics, moves] = await Promise.all([
    admin.describeTopics(names, { config: false, eligibleLeaders: !viaZooKeeper && !flags.has('topic-id') }),
    viaZooKeeper ? [] : admin.listReassignments(names).catch(ignoreIfUnavailable),
  ])
  const moving = new Map(moves.map((move) => [`${move.topic} ${move.partition}`, move]))
  const ordered = viaZooKeeper ? topics : inHashOrder(topics, ({ name }) => name, topics.length)
  const blocks = ordered.map(async (topic) => {
    const config = await admin.describeTopicConfig(topic.name)
    const rows = topic.partitions.map((partition) => ({ partition, move: moving.get(`${topic.name} ${partition.id}`) }))
    const filters = PARTITION_FILTERS.filter((filter) => flags.has(filter))
    const picked = rows.filter((row) => filters.length === 0 || filters.some((filter) => matches(filter, row, config)))
    const ending = topic.markedForDeletion ? '\tMarkedForDeletion: true' : ''
    const configs = shown(config)
    if (flags.has('topics-with-overrides')) return configs === '' ? [] : [header(topic, configs) + ending]
    const lines = picked.map((row) => line(topic, row, viaZooKeeper) + ending)
    return filters.length > 0 ? lines : [header(topic, configs) + ending, ...lines]
  })
  return (await Promise.all(blocks)).flat()
}

function ignoreIfUnavailable(error: Api.AdminError): Api.Reassignment[] {
  if (error.code !== 'UNSUPPORTED' && error.code !== 'NOT_AUTHORIZED') throw error
  return []
}

interface Row {
  partition: Api.Partition
  move?: Api.Reassignment
}

function matches(filter: (typeof PARTITION_FILTERS)[number], { partition, move }: Row, config: Config): boolean {
  const { leader, isr, replicas } = partition
  const least = Number(config['min.insync.replicas']?.value ?? 1)
  return {
    'under-replicated-partitions': isr.length < replicas.length - (move?.adding?.length ?? 0),
    'unavailable-partitions': leader === null,
    'under-min-isr-partitions': leader === null || isr.length < least,
    'at-min-isr-partitions': isr.length === least,
  }[filter]
}

/** Every value that is not Kafka's built-in default, so the brokers' own settings too. */
function shown(config: Config): string {
  const entries = inHashOrder(Object.entries(config), ([key]) => key).filter(([, { source }]) => source !== 'default')
  return safe(entries.map(([key, { value }]) => `${key}=${value}`).join(','))
}

function header({ name, id, partitions, replicationFactor }: Api.Topic, configs: string): string {
  const counts = `PartitionCount: ${partitions.length}\tReplicationFactor: ${replicationFactor}`
  return `Topic: ${safe(name)}${id ? `\tTopicId: ${id}` : ''}\t${counts}\tConfigs: ${configs}`
}

function line({ name }: Api.Topic, { partition, move }: Row, viaZooKeeper: boolean): string {
  const { id, leader, replicas, isr, eligibleLeaders } = partition
  return [
    `\tTopic: ${safe(name)}\tPartition: ${id}\tLeader: ${leader ?? 'none'}\tReplicas: ${replicas}\tIsr: ${isr}`,
    move ? `\tAdding Replicas: ${move.adding}\tRemoving Replicas: ${move.removing}` : '',
    viaZooKeeper
      ? ''
      : `\tElr: ${eligibleLeaders?.current ?? 'N/A'}\tLastKnownElr: ${eligibleLeaders?.lastKnown ?? 'N/A'}`,
  ].join('')
}
