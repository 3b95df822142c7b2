// cluster: the brokers, their load and their disks.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { isRuledOut } from '../results'
import { bar, count, paint, size, table, UNKNOWN } from './format'
import { fullest, type Load, survey } from './load'
import type { Session } from './session'

const DISK_BAR = 40

export async function cluster(session: Session): Promise<void> {
  const { cluster, disksFailure, topics, load, ids } = await survey(session)
  if (disksFailure && !isRuledOut(disksFailure) && disksFailure.code !== 'CLUSTER_ERROR') throw disksFailure
  if (disksFailure) session.note(`warning: The disks cannot be shown. ${safe(disksFailure.message)}`)
  const live = new Map(cluster.brokers.map((broker) => [broker.id, broker]))
  const leaders = topics.flatMap(({ partitions }) => partitions.map(({ leader }) => leader))
  const actualLoadOf = (id: number): Load => ({
    replicas: load.get(id)?.replicas ?? 0,
    leaders: leaders.filter((leader) => leader === id).length,
  })
  const rows = ids.map((id) => {
    const [broker, { replicas, leaders }] = [live.get(id), actualLoadOf(id)]
    const address = broker ? safe(`${broker.host}:${broker.port}`) : paint.red('down')
    return [id, address, safe(broker?.rack ?? '-'), leaders, replicas, bar(replicas, fullest(load), 20)]
  })
  const controller = cluster.controller === null ? '' : `, controller ${cluster.controller}`
  session.result(
    { ...cluster, brokers: cluster.brokers.map((broker) => ({ ...broker, ...actualLoadOf(broker.id) })) },
    [
      `${paint.bold(`Cluster ${safe(cluster.id ?? 'without an id')}`)}  ${count(topics.length, 'topic')}, ${cluster.route} route${controller}`,
      ...table(['BROKER', 'ADDRESS', 'RACK', 'LEADERS', 'REPLICAS', ''], rows),
      ...diskTable(cluster),
    ],
  )
}

/** A bar is the share that is used. Where a broker does not say what is free, it is its share of the fullest. */
function diskTable({ brokers }: Api.Cluster): string[] {
  if (brokers.every(({ usedBytes }) => usedBytes === undefined)) return []
  const most = Math.max(1, ...brokers.map(({ usedBytes }) => usedBytes ?? 0))
  const rows = brokers.map(({ id, usedBytes: used, freeBytes: free }) => {
    if (typeof used !== 'number') return [id, UNKNOWN, UNKNOWN]
    if (typeof free !== 'number') return [id, size(used), UNKNOWN, bar(used, most, DISK_BAR)]
    const whole = Math.max(1, used + free)
    return [id, size(used), size(free), `${bar(used, whole, DISK_BAR)} ${Math.round((100 * used) / whole)}%`]
  })
  return ['', ...table(['BROKER', 'USED', 'FREE', ''], rows)]
}
