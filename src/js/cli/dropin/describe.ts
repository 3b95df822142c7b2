import type * as Api from '../../../../index'
import { type Expected, observersIn, PARTITION_FILTERS, PLACEMENT_CONSTRAINTS } from '../health'
import { safe } from '../output'
import { isRuledOut, keyOf, partitionKey } from '../results'
import type { Flags } from './flags'
import { inHashOrder } from './hash-order'

type Config = Record<string, Api.ConfigEntry>

/** The lines of --describe for these topics. */
export async function describe(admin: Api.Admin, names: string[], flags: Flags): Promise<string[]> {
  const { viaZooKeeper } = flags
  const [topics, moves] = await Promise.all([
    admin.describeTopics(names, { config: false, eligibleLeaders: !viaZooKeeper && !flags.has('topic-id') }),
    viaZooKeeper ? [] : admin.listReassignments(names).catch(ignoreIfUnavailable),
  ])
  const moving = new Map(moves.map((move) => [partitionKey(move), move]))
  const ordered = viaZooKeeper ? topics : inHashOrder(topics, ({ name }) => name, topics.length)
  const filters = Object.values(PARTITION_FILTERS).filter(({ flag }) => flags.has(flag))
  const blocks = ordered.map(async (topic) => {
    const config = await admin.describeTopicConfig(topic.name)
    const rows = topic.partitions.map((partition) => ({
      partition,
      move: moving.get(keyOf(topic, partition.id)),
    }))
    const picked = rows.filter(
      (row) => filters.length === 0 || filters.some(({ matches }) => matches(row.partition, expectedOf(row, config))),
    )
    const ending = topic.markedForDeletion ? '\tMarkedForDeletion: true' : ''
    const configs = shown(config)
    if (flags.has('topics-with-overrides')) return configs === '' ? [] : [header(topic, configs) + ending]
    const lines = picked.map((row) => line(topic, row, viaZooKeeper) + ending)
    return filters.length > 0 ? lines : [header(topic, configs) + ending, ...lines]
  })
  return (await Promise.all(blocks)).flat()
}

function ignoreIfUnavailable(error: Api.AdminError): Api.Reassignment[] {
  if (!isRuledOut(error)) throw error
  return []
}

interface Row {
  partition: Api.Partition
  move?: Api.Reassignment
}

function expectedOf({ partition, move }: Row, config: Config): Expected {
  return {
    replicationFactor: partition.replicas.length - (move?.adding?.length ?? 0),
    minInSync: Number(config['min.insync.replicas']?.value ?? 1),
    observers: observersIn(config[PLACEMENT_CONSTRAINTS]?.value),
  }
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
