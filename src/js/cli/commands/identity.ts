// Tells the topics that a command has shown from later ones of the same names.
import type * as Api from '../../../../index'
import { AdminError } from '../../error'
import type { Session } from './session'

/**
 * Returns a check that throws if one of these topics, or of those that it is given, has been replaced since. Brokers
 * before Kafka 2.8 tell nothing of a topic but its replicas. With `byReplicas` those are compared instead, which suits
 * a command that moves none itself.
 */
export async function pin(
  session: Session,
  topics: Api.Topic[],
  { byReplicas = false } = {},
): Promise<(names?: string[]) => Promise<void>> {
  const pinned = await identify(session, topics, byReplicas)
  return async (names = [...pinned.keys()]) => {
    const now = await session.admin.describeTopics({ include: names }, { config: false, ...session.call })
    for (const [name, identity] of await identify(session, now, byReplicas)) {
      if (identity !== pinned.get(name))
        throw new AdminError(
          'STALE_PLAN',
          `Topic '${name}' was replaced by another of its name meanwhile, which is left as it is.`,
          { topic: name },
        )
    }
  }
}

async function identify(
  { admin, call }: Session,
  topics: Api.Topic[],
  byReplicas: boolean,
): Promise<Map<string, string | null>> {
  const layoutOf = ({ partitions }: Api.Topic) => JSON.stringify(partitions.map(({ replicas }) => replicas))
  const identities = new Map(topics.map((topic) => [topic.name, topic.id ?? (byReplicas ? layoutOf(topic) : null)]))
  const withoutId = topics.filter(({ id }) => id === null).map(({ name }) => name)
  if (withoutId.length > 0 && (await admin.describeCluster(call)).route === 'zookeeper') {
    // Only a plan tells which znode a topic has. This one is never applied.
    const { steps } = await admin.plan([], { prune: { topics: withoutId }, ...call })
    for (const { topic, incarnation } of steps) identities.set(topic, incarnation)
  }
  return identities
}
