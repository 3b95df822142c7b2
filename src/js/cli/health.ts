// When a partition is unhealthy. The library's `only` picks whole topics by the same rules, and tests compare the two.
import type * as Api from '../../../index'

/** What a partition is measured against. */
export interface Expected {
  /** Without the replicas that a move is adding. */
  replicationFactor: number
  minInSync: number
  observers: number
}

/** Confluent Server's key for where replicas lie, and how many of them are observers, which are never in sync. */
export const PLACEMENT_CONSTRAINTS = 'confluent.placement.constraints'

export function observersIn(constraints: string | null | undefined): number {
  try {
    const { observers }: { observers: { count: number }[] } = JSON.parse(constraints ?? '')
    return observers.reduce((sum, { count }) => sum + count, 0) || 0
  } catch {
    return 0
  }
}

export function isUnderReplicated(
  { isr }: Api.Partition,
  { replicationFactor, observers }: Omit<Expected, 'minInSync'>,
): boolean {
  return isr.length < replicationFactor - observers
}

export function isUnavailable({ leader }: Api.Partition): boolean {
  return leader === null
}

/** In ZooKeeper mode the last replica still counts as in sync after it has gone down. */
function isUnderMinIsr(partition: Api.Partition, { minInSync }: Expected): boolean {
  return isUnavailable(partition) || partition.isr.length < minInSync
}

function isAtMinIsr({ isr }: Api.Partition, { minInSync }: Expected): boolean {
  return isr.length === minInSync
}

interface PartitionFilter {
  /** The name of the same filter in kafka-topics.sh. */
  flag: string
  matches(partition: Api.Partition, expected: Expected): boolean
}

const TOPIC_FILTERS = ['with-overrides', 'empty', 'no-consumers'] as const

export const PARTITION_FILTERS = {
  'under-replicated': { flag: 'under-replicated-partitions', matches: isUnderReplicated },
  unavailable: { flag: 'unavailable-partitions', matches: isUnavailable },
  'under-min-isr': { flag: 'under-min-isr-partitions', matches: isUnderMinIsr },
  'at-min-isr': { flag: 'at-min-isr-partitions', matches: isAtMinIsr },
} as const satisfies Record<Exclude<Api.HealthFilter, (typeof TOPIC_FILTERS)[number]>, PartitionFilter>

/** The values of `--only`. */
export const HEALTH_FILTERS = [...Object.keys(PARTITION_FILTERS), ...TOPIC_FILTERS]
