// What the brokers hold, and the charts of it before and after moves.
import type * as Api from '../../../../index'
import type { Forecast } from '../../admin'
import { keyOf, partitionKey } from '../results'
import { bar, size, table, UNKNOWN } from './format'
import type { Session } from './session'

export interface Load {
  replicas: number
  leaders: number
}

export interface Survey {
  cluster: Api.Cluster
  /** Why the cluster has no `usedBytes`. */
  disksFailure?: Api.AdminError
  topics: Api.Topic[]
  load: Map<number, Load>
  /** The live brokers, and those that are down and hold a replica. */
  ids: number[]
}

const NO_LOAD = { replicas: 0, leaders: 0 }
const CHART_BAR = 18

export async function survey(session: Session): Promise<Survey> {
  const [described, topics] = await Promise.all([
    describeWithDisks(session),
    session.admin.describeTopics({ internal: true }, { config: false, ...session.call }),
  ])
  const load = loadOf(topics)
  const ids = [...new Set([...described.cluster.brokers.map(({ id }) => id), ...load.keys()])].sort((a, b) => a - b)
  return { ...described, topics, load, ids }
}

async function describeWithDisks({ admin, call }: Session): Promise<Pick<Survey, 'cluster' | 'disksFailure'>> {
  try {
    return { cluster: await admin.describeCluster({ disks: true, ...call }) }
  } catch (error) {
    const disksFailure = error as Api.AdminError
    if (disksFailure.code === 'ABORTED' || disksFailure.code === 'CONNECTION_FAILED') throw error
    return { cluster: await admin.describeCluster(call), disksFailure }
  }
}

/** By broker, as it will be after `moves` and an election of the preferred leaders. */
export function loadOf(topics: Api.Topic[], moves: Api.Move[] = []): Map<number, Load> {
  const targets = new Map(moves.map((move) => [partitionKey(move), move.replicas]))
  const loads = new Map<number, Load>()
  for (const topic of topics) {
    for (const { id, replicas } of topic.partitions) {
      const target = targets.get(keyOf(topic, id)) ?? replicas
      for (const [position, broker] of target.entries()) {
        const load = loads.get(broker) ?? NO_LOAD
        loads.set(broker, { replicas: load.replicas + 1, leaders: load.leaders + Number(position === 0) })
      }
    }
  }
  return loads
}

export function fullest(...loads: Map<number, Load>[]): number {
  return Math.max(1, ...loads.flatMap((load) => [...load.values()].map(({ replicas }) => replicas)))
}

/** The replicas, and under them the bytes where the brokers show those. */
export function charts(surveyed: Survey, moves: Api.Move[], forecast: Forecast | undefined): string[] {
  const { topics, load, ids } = surveyed
  const after = loadOf(topics, moves)
  const most = fullest(load, after)
  const rows = ids.map((id) => {
    const [was, will] = [load.get(id) ?? NO_LOAD, after.get(id) ?? NO_LOAD]
    const counts = [was, will].flatMap(({ replicas }) => [replicas, bar(replicas, most, CHART_BAR)])
    return [id, ...counts, `${was.leaders} → ${will.leaders}`]
  })
  return [...table(['BROKER', 'BEFORE', '', 'AFTER', '', 'LEADERS'], rows), ...bytesChart(surveyed, after, forecast)]
}

function bytesChart({ cluster, ids }: Survey, after: Map<number, Load>, forecast: Forecast | undefined): string[] {
  const bytesOf = (id: number): (number | undefined)[] => {
    const used = cluster.brokers.find((broker) => broker.id === id)?.usedBytes ?? undefined
    if (!after.has(id)) return [used, 0]
    if (used === undefined || !forecast || forecast.unknownSizes > 0) return [used, undefined]
    return [used, Math.max(0, used + (forecast.changes[id] ?? 0))]
  }
  if (ids.every((id) => bytesOf(id)[0] === undefined)) return []
  const most = Math.max(1, ...ids.flatMap(bytesOf).map((bytes) => bytes ?? 0))
  const cells = (bytes: number | undefined) =>
    bytes === undefined ? [UNKNOWN, ''] : [size(bytes), bar(bytes, most, CHART_BAR)]
  const rows = ids.map((id) => [id, ...bytesOf(id).flatMap(cells)])
  return ['', ...table(['BROKER', 'BYTES NOW', '', 'AFTER', ''], rows)]
}
