// export.
import type * as Api from '../../../../index'
import { safe, toJson } from '../output'
import { inLargestUnit } from '../units'
import { type Picking, selectorOf } from './picking'
import type { Session } from './session'

type Shared = Pick<Api.TopicSpec, 'partitions' | 'replicationFactor' | 'config'>

export async function exportTopics(
  session: Session,
  names: string[],
  flags: Picking & Api.ReleaseOptions,
): Promise<void> {
  const { release } = flags
  const topics = await session.admin.exportTopics(selectorOf(names, flags), { release, ...session.call })
  // Without a release every topic is whole and in Kafka's spelling, which scripts rely on.
  const file = { version: 1, ...(release === undefined ? { topics } : withDefaults(topics.map(asWrittenByHand))) }
  const { stringify } = require('yaml') as typeof import('yaml')
  // Double quotes throughout, in which YAML reads the escapes of `safe`, wherever a value needs them.
  const hasControls = toJson(file).includes('\\')
  const text = stringify(file, {
    lineWidth: 0,
    ...(hasControls && { defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'QUOTE_DOUBLE' }),
  })
  session.result(file, text.trimEnd().split('\n').map(safe))
}

function asWrittenByHand({ config = {}, ...spec }: Api.TopicSpec): Api.TopicSpec {
  const entries = Object.entries(config).map(([key, value]) => [key, readable(key, String(value))])
  return { ...spec, ...configOf(entries) }
}

/** Numbers and booleans as such, so that YAML needs no quotes around them. */
function readable(key: string, value: string): Api.ConfigValue {
  if (value === 'true' || value === 'false') return value === 'true'
  const inUnit = inLargestUnit(key, value)
  if (inUnit && !inUnit.endsWith('ms')) return inUnit
  return /^-?\d{1,15}(\.\d+)?$/.test(value) && String(Number(value)) === value ? Number(value) : value
}

/** Lifts what all the topics share. */
function withDefaults(topics: Api.TopicSpec[]): { defaults?: Shared; topics: Api.TopicSpec[] } {
  if (topics.length < 2) return { topics }
  const counts = sharedEntries(topics.map(({ partitions, replicationFactor }) => ({ partitions, replicationFactor })))
  const config = sharedEntries(topics.map((topic) => topic.config ?? {}))
  if (counts.size + config.size === 0) return { topics }
  const without = (shared: Map<string, unknown>, record: object) =>
    Object.entries(record).filter(([key]) => !shared.has(key))
  return {
    defaults: { ...Object.fromEntries(counts), ...configOf([...config]) },
    topics: topics.map(({ name, config: own = {}, ...rest }) => ({
      name,
      ...Object.fromEntries(without(counts, rest)),
      ...configOf(without(config, own)),
    })),
  }
}

function sharedEntries([first = {}, ...others]: Record<string, unknown>[]): Map<string, unknown> {
  const isShared = ([key, value]: [string, unknown]) =>
    value !== undefined && others.every((other) => other[key] === value)
  return new Map(Object.entries(first).filter(isShared))
}

function configOf(entries: unknown[][]): Pick<Api.TopicSpec, 'config'> {
  return entries.length > 0 ? { config: Object.fromEntries(entries) } : {}
}
