// cluster, rebalance and moves.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { isRuledOut, partitionKey } from '../results'
import { bar, count, paint, size, table, UNKNOWN } from './format'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

interface Load {
  replicas: number
  leaders: number
}

const NO_LOAD = { replicas: 0, leaders: 0 }
const DISK_BAR = 40

/** By broker, as it will be after `moves` and an election of the preferred leaders. */
function loadOf(topics: Api.Topic[], moves: Api.Move[] = []): Map<number, Load> {
  const targets = new Map(moves.map((move) => [partitionKey(move), move.replicas]))
  const loads = new Map<number, Load>()
  for (const { name, partitions } of topics) {
    for (const { id, replicas } of partitions) {
      const target = targets.get(partitionKey({ topic: name, partition: id })) ?? replicas
      for (const [position, broker] of target.entries()) {
        const load = loads.get(broker) ?? NO_LOAD
        loads.set(broker, { replicas: load.replicas + 1, leaders: load.leaders + Number(position === 0) })
      }
    }
  }
  return loads
}

async function survey({ admin, call }: Session, describing = admin.describeCluster(call)) {
  const [cluster, topics] = await Promise.all([
    describing,
    admin.describeTopics({ internal: true }, { config: false, ...call }),
  ])
  const load = loadOf(topics)
  const live = new Map(cluster.brokers.map((broker) => [broker.id, broker]))
  const ids = [...new Set([...live.keys(), ...load.keys()])].sort((a, b) => a - b)
  return { cluster, topics, load, live, ids }
}

const fullest = (...loads: Map<number, Load>[]) =>
  Math.max(1, ...loads.flatMap((load) => [...load.values()].map(({ replicas }) => replicas)))

export async function cluster(session: Session): Promise<void> {
  const { cluster, topics, load, live, ids } = await survey(session, describeWithDisks(session))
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

async function describeWithDisks(session: Session): Promise<Api.Cluster> {
  try {
    return await session.admin.describeCluster({ disks: true, ...session.call })
  } catch (error) {
    const failure = error as Api.AdminError
    if (!isRuledOut(failure) && failure.code !== 'CLUSTER_ERROR') throw error
    const cluster = await session.admin.describeCluster(session.call)
    session.note(`warning: The disks cannot be shown. ${safe(failure.message)}`)
    return cluster
  }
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

export async function rebalance(
  session: Session,
  names: string[],
  flags: Picking & { drain?: number[]; throttle?: string },
): Promise<void> {
  const { admin, call } = session
  const picked = names.length > 0 || flags.match || flags.internal ? selectorOf(names, flags) : undefined
  // The topics that the plan may move. A rerun cannot tell which of them an earlier run has moved, so it elects in all.
  const scope = picked ?? { internal: flags.drain !== undefined }
  const [plan, { topics, load, ids }, running, inScope] = await Promise.all([
    admin.planRebalance({ topics: picked, drain: flags.drain, ...call }),
    survey(session),
    admin.listReassignments(scope, call),
    admin.listTopics(scope, call),
  ])
  const after = loadOf(topics, plan.moves)
  const most = fullest(load, after)
  const rows = ids.map((id) => {
    const [was, will] = [load.get(id) ?? NO_LOAD, after.get(id) ?? NO_LOAD]
    return [
      id,
      was.replicas,
      bar(was.replicas, most, 18),
      will.replicas,
      bar(will.replicas, most, 18),
      `${was.leaders} → ${will.leaders}`,
    ]
  })
  session.show([...table(['BROKER', 'BEFORE', '', 'AFTER', '', 'LEADERS'], rows), '', summaryOf(plan.moves, running)])
  const options = { throttleBytesPerSecond: flags.throttle, ...session.tracked }
  if (plan.moves.length === 0) {
    if (!session.flags.dryRun && session.mayWrite) await admin.reassign(plan, options)
    await electIfDue(session, scope, awaitingElection(topics, new Set(inScope)))
    return session.result(plan, [])
  }
  if (session.flags.dryRun || session.canAsk) await admin.reassign(plan, { ...options, dryRun: true })
  if (session.flags.dryRun) return session.result(plan, [])

  await session.confirm('Move them, and let the preferred replicas lead?')
  const moves = await admin.reassign(plan, options)
  session.done(`Moved ${count(moves.length, 'partition')}.`)
  await admin.electPreferredLeaders(scope, call)
  session.result({ ...plan, moves }, ['Their preferred replicas lead.'])
}

function summaryOf(moves: Api.Move[], running: Api.Reassignment[]): string {
  if (moves.length === 0) return 'Nothing to move.'
  const copies = moves.flatMap(({ replicas, from }) => replicas.filter((id) => !from?.includes(id))).length
  const isRunning = new Set(running.map(partitionKey))
  const started = moves.filter((move) => isRunning.has(partitionKey(move))).length
  const already = started > 0 ? ` (${started} moving already)` : ''
  return `${count(moves.length, 'partition')} to change${already}, ${count(copies, 'replica')} to copy.`
}

/** How many partitions of these topics are led by another replica than their first, which could lead. */
function awaitingElection(topics: Api.Topic[], names: Set<string>): number {
  const partitions = topics.filter(({ name }) => names.has(name)).flatMap((topic) => topic.partitions)
  const isDue = ({ leader, replicas: [first = -1], isr, offlineReplicas }: Api.Partition) =>
    leader !== first && isr.includes(first) && !offlineReplicas.includes(first)
  return partitions.filter(isDue).length
}

/** The last part of a run that was interrupted, and whose moves have ended since. */
async function electIfDue(session: Session, scope: Api.Selector, due: number): Promise<void> {
  if (due === 0) return
  session.show([`${count(due, 'partition')} not led by the preferred replica.`])
  if (session.flags.dryRun) return
  // Without a terminal or --yes, an empty plan is a success that changes nothing.
  if (!session.mayWrite) return session.note('To let the preferred replicas lead, pass --yes.')
  await session.confirm('Let the preferred replicas lead?')
  await session.admin.electPreferredLeaders(scope, session.call)
  session.done('Their preferred replicas lead.')
}

export async function moves(session: Session, flags: { clearThrottles?: boolean }): Promise<void> {
  const { admin, call } = session
  if (flags.clearThrottles) {
    await session.confirm('Remove every throttle that no running move needs, whoever set it?')
    await admin.clearThrottles(call)
    session.done('Cleared the throttles that no running move needs.')
  }
  const running = await admin.listReassignments(undefined, call)
  const rows = running.map(({ topic, partition, replicas, adding, removing }) => [
    safe(topic),
    partition,
    ...[replicas, adding, removing].map((ids) => ids?.join() || '-'),
  ])
  const head = ['TOPIC', 'PARTITION', 'TARGET', 'ADDING', 'REMOVING']
  session.result(running, rows.length > 0 ? table(head, rows) : ['Nothing is moving.'])
}
