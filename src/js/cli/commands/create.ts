import type * as Api from '../../../../index'
import { shapeOf } from './format'
import type { Session } from './session'

export interface Shape {
  partitions?: number
  replicationFactor?: number
  config?: Record<string, string>
  placement?: 'default' | 'balanced'
}

export async function create(
  session: Session,
  names: string[],
  flags: Shape & { ifNotExists?: boolean },
): Promise<void> {
  const { partitions, replicationFactor, config, placement, ifNotExists } = flags
  const specs = names.map((name) => ({ name, partitions, replicationFactor, config, placement }))
  const topics = await session.admin.createTopics(specs, {
    ifNotExists,
    dryRun: session.flags.dryRun,
    ...session.tracked,
  })
  const verb = ({ created, dryRun }: Api.CreatedTopic) =>
    !created ? 'Already there:' : dryRun ? 'Would create' : 'Created'
  // A user who may create a topic but not describe it learns nothing of its partitions.
  const shape = (topic: Api.Topic) => (topic.partitions.length > 0 ? ` (${shapeOf(topic)})` : '')
  session.result(
    topics,
    topics.map((topic) => `${verb(topic)} ${topic.name}${shape(topic)}`),
  )
}
