// cluster and rebalance.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { bar, count, paint, table } from './format'
import type { Session } from './session'
import { type Picking, selectorOf } from './topics'

interface Load {
  replicas: number
  /** Preferred leaders. */
  leaders: number
}

const NO_LOAD = { replicas: 0, leaders: 0 }

/** By broker, as it will be after `moves`. */
function loadOf(topics: Api.Topic[], moves: Api.Move[] = []): Map<number, Load> {
  const targets = new Map(moves.map(({ topic, partition, replicas }) => [`${topic} ${partition}`, replicas]))
  const loads = new Map<number, Load>()
  for (const { name, partitions } of topics) {
    for (const { id, replicas } of partitions) {
      for (const [position, broker] of (targets.get(`${name} ${id}`) ?? replicas).entries()) {
        const load = loads.get(broker) ?? NO_LOAD
        loads.set(broker, { replicas: load.replicas + 1, leaders: load.leaders + Number(position === 0) })
      }
    }
  }
  return loads
}

async function survey({ admin, call }: Session) {
  const [cluster, topics] = await Promise.all([
    admin.describeCluster(call),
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
  const { cluster, topics, load, live, ids } = await survey(session)
  const rows = ids.map((id) => {
    const [broker, { replicas, leaders }] = [live.get(id), load.get(id) ?? NO_LOAD]
    const address = broker ? safe(`${broker.host}:${broker.port}`) : paint.red('down')
    return [id, address, safe(broker?.rack ?? '-'), leaders, replicas, bar(replicas, fullest(load), 20)]
  })
  const controller = cluster.controller === null ? '' : `, controller ${cluster.controller}`
  session.result(
    { ...cluster, brokers: cluster.brokers.map((broker) => ({ ...broker, ...(load.get(broker.id) ?? NO_LOAD) })) },
    [
      `${paint.bold(`Cluster ${safe(cluster.id ?? 'without an id')}`)}  ${count(topics.length, 'topic')}, ${cluster.route} route${controller}`,
      ...table(['BROKER', 'ADDRESS', 'RACK', 'LEADERS', 'REPLICAS', ''], rows),
    ],
  )
}

export async function rebalance(
  session: Session,
  names: string[],
  flags: Picking & { drain?: number[]; throttle?: string },
): Promise<void> {
  const { admin, call } = session
  const picked = names.length > 0 || flags.match || flags.internal ? selectorOf(names, flags) : undefined
  const [plan, { topics, load, ids }] = await Promise.all([
    admin.planRebalance({ topics: picked, drain: flags.drain, ...call }),
    survey(session),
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
  const copies = plan.moves.flatMap(({ replicas, from }) => replicas.filter((id) => !from?.includes(id))).length
  const summary = `${count(plan.moves.length, 'partition')} to change, ${count(copies, 'replica')} to copy.`
  session.show([
    ...table(['BROKER', 'BEFORE', '', 'AFTER', '', 'LEADERS'], rows),
    '',
    plan.moves.length > 0 ? summary : 'Nothing to move.',
  ])
  if (plan.moves.length === 0 || session.flags.dryRun) return session.result(plan, [])

  await session.confirm('Move them?')
  const moves = await admin.reassign(plan, { throttleBytesPerSecond: flags.throttle, ...session.tracked })
  session.done(`Moved ${count(moves.length, 'partition')}.`)
  await admin.electPreferredLeaders([...new Set(moves.map(({ topic }) => topic))], call)
  session.result({ ...plan, moves }, ['Their preferred replicas lead.'])
}
