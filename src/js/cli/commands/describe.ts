// describe: a block for each topic.
import type * as Api from '../../../../index'
import { safe } from '../output'
import { keyOf } from '../results'
import { amount, consumerTable, indented, joinIfFits, paint, shapeOf, table, UNKNOWN } from './format'
import { healthOf, type Inspection, inspect, lastWriteOf, recordsIn, sizeOf } from './inspect'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

type Described = Api.Topic & { allConfigs?: Record<string, Api.ConfigEntry> }

export async function describe(
  session: Session,
  names: string[],
  flags: Picking & { only?: Api.HealthFilter[]; allConfigs?: boolean },
): Promise<void> {
  const inspection = await inspect(session, selectorOf(names, flags), { only: flags.only })
  const withAllConfigs = async (topic: Api.Topic) => ({
    ...topic,
    allConfigs: await session.admin.describeTopicConfig(topic.name, session.call),
  })
  const topics = flags.allConfigs ? await Promise.all(inspection.topics.map(withAllConfigs)) : inspection.topics
  const blocks = topics.map((topic) => blockOf(topic, inspection))
  session.result(
    topics,
    blocks.flatMap((block, index) => (index > 0 ? ['', ...block] : block)),
  )
}

function blockOf(topic: Described, inspection: Inspection): string[] {
  return [
    ...joinIfFits(paint.bold(safe(topic.name)), `${shapeOf(topic)}  ${healthOf(topic, inspection)}`),
    ...indented([
      ...(topic.id ? [paint.dim(`id ${topic.id}`)] : []),
      ...(typeof topic.lastWrite === 'number' ? [`last write ${lastWriteOf(topic)}`] : []),
      ...configLines(topic),
      ...partitionTable(topic, inspection),
      ...moveLines(topic, inspection),
    ]),
    ...groupLines(topic),
  ]
}

function groupLines({ consumers }: Api.Topic): string[] {
  if (!consumers) return indented([paint.yellow('groups unknown')])
  return consumers.length > 0 ? consumerTable(consumers) : []
}

function configLines({ config, allConfigs }: Described): string[] {
  const line = (key: string, value: string | null) => `${safe(key)} = ${amount(key, value)}`
  if (!allConfigs) return Object.entries(config ?? {}).map(([key, value]) => line(key, value))
  return Object.entries(allConfigs).map(([key, { value, source }]) =>
    source === 'topic' ? line(key, value) : paint.dim(`${line(key, value)} (${source})`),
  )
}

function partitionTable(topic: Api.Topic, { problems }: Inspection): string[] {
  const rows = topic.partitions.map((partition) => {
    const { id, leader, replicas, isr } = partition
    const inSync = problems.has(keyOf(topic, id)) ? paint.yellow(isr.join() || 'none') : isr.join()
    const logs = [recordsIn([partition]) ?? UNKNOWN, sizeOf([partition])]
    return [id, leader ?? paint.red('none'), replicas.join(), inSync, ...logs]
  })
  return table(['PARTITION', 'LEADER', 'REPLICAS', 'IN SYNC', 'RECORDS', 'SIZE'], rows)
}

function moveLines(topic: Api.Topic, { moves }: Inspection): string[] {
  const running = topic.partitions.flatMap(({ id }) => moves.get(keyOf(topic, id)) ?? [])
  return running.map(({ partition, replicas, adding, removing }) => {
    const steps = [adding?.length ? `, adding ${adding}` : '', removing?.length ? `, removing ${removing}` : '']
    return paint.cyan(`partition ${partition} is moving to ${replicas}${steps.join('')}`)
  })
}
