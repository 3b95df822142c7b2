import type * as Api from '../../../index'
import { type Data, encodeData } from '../encode'
import type { Failure } from '../error'
import { offline, offlineEncoded } from '../offline'
import { otherKind, type Skipped } from './bystanders'
import { invalidFile, type Located } from './located'

const VERSION = 1
const COUNTS = ['partitions', 'replicationFactor']
const STRIMZI_FIELDS: Record<string, string> = {
  topicName: 'name',
  partitions: 'partitions',
  replicas: 'replicationFactor',
  config: 'config',
}

type Fields = Map<string, Located>

export interface Declaration {
  spec: Api.TopicSpec
  at: Located
}

export type Finding = Declaration | Skipped

/** What one document holds: our topics, a Strimzi KafkaTopic, a Kubernetes list, or something to pass over. */
export function findingsIn(document: Located): Finding[] {
  if (document.value === null) return []
  const fields = fieldsOf(document, 'the document')
  const kind = fields.get('kind')?.value
  if (kind === 'KafkaTopic') return [strimziTopic(document, fields)]
  if (kind === 'List' || kind === 'KafkaTopicList') {
    if (!fields.has('items')) return [{ at: document, what: 'a list without items', mayDeclareTopics: true }]
    return itemsOf(fields.get('items'), 'items').flatMap(findingsIn)
  }
  const isResource = (kind !== undefined || fields.has('apiVersion')) && !fields.has('topics')
  return isResource ? [otherKind(document, kind)] : ownTopics(document, fields)
}

function ownTopics(document: Located, fields: Fields): Finding[] {
  const version = fields.get('version')
  if (version && numeric(version.value) !== VERSION) {
    throw invalidFile(
      version,
      `this release reads version ${VERSION} only. Upgrade kafka-topic-admin for a newer file.`,
      'version',
    )
  }
  checkFields(document, ['version', 'defaults', 'topics', '$schema'], 'a topic file')
  if (!version) throw invalidFile(document, `missing. Start the file with "version: ${VERSION}".`, 'version')
  const given = fields.get('defaults')
  if (given) checkFields(given, [...COUNTS, 'config', 'placement', 'rackAware'], 'defaults')
  const defaults = fieldsOf(given, 'defaults')
  // A file that was cut short looks like this. One that means "none" says `topics: []`.
  if (!fields.has('topics')) return [{ at: document, what: 'a topic file without topics', mayDeclareTopics: true }]
  return itemsOf(fields.get('topics'), 'topics').map((topic) => declare(topic, withDefaults(topic, defaults)))
}

/** An assignment overrules every default but the config. */
function withDefaults(topic: Located, defaults: Fields): Fields {
  const own = fieldsOf(topic, 'topics')
  const config = overlay(fieldsOf(defaults.get('config'), 'config'), fieldsOf(own.get('config'), 'config'))
  const merged = new Map<string, Located>()
  for (const [key, field] of defaults) if (key === 'config' || !own.has('assignment')) merged.set(key, field)
  for (const [key, field] of own) merged.set(key, field)
  return merged.set('config', { file: topic.file, line: topic.line, value: config, size: topic.size })
}

function overlay(under: Fields, over: Fields): Fields {
  if (under.size === 0) return over
  const fields = new Map(under)
  for (const [key, field] of over) fields.set(key, field)
  return fields
}

function strimziTopic(document: Located, fields: Fields): Finding {
  checkFields(document, ['apiVersion', 'kind', 'metadata', 'spec', 'status'], 'a KafkaTopic')
  const given = fields.get('spec')
  if (given) checkFields(given, Object.keys(STRIMZI_FIELDS), 'spec')
  const spec: Fields = new Map()
  for (const [key, field] of fieldsOf(given, 'spec')) spec.set(STRIMZI_FIELDS[key] ?? key, field)
  const name = spec.get('name') ?? fieldsOf(fields.get('metadata'), 'metadata').get('name')
  if (name) spec.set('name', name)
  const theirName = (field: string) => (field === 'replicationFactor' ? 'replicas' : field)
  try {
    return declare(document, spec, theirName)
  } catch (error) {
    // Older operators made a resource for each of Kafka's own topics too, so dumps have them.
    if ((error as { cause?: unknown }).cause !== 'INTERNAL_TOPIC') throw error
    return { at: document, what: "the resource for one of Kafka's own topics", mayDeclareTopics: false }
  }
}

/** The addon judges the spec, and names the field that is wrong. */
function declare(at: Located, fields: Fields, rename = (field: string) => field): Declaration {
  const spec = recordOf(fields, specValue)
  const fail = ({ code, message, field = [] }: Failure) => {
    const path = field.slice(1)
    const error = invalidFile(descend({ ...at, value: fields }, path), message, path.map(rename).join('.'))
    return Object.defineProperty(error, 'cause', { value: code })
  }
  return { spec: offlineEncoded('readSpec', encodeData({ spec }), { fail }), at: fields.get('name') ?? at }
}

function specValue(value: Located['value'], key: string): Data {
  return COUNTS.includes(key) || key === 'assignment' ? numeric(value) : plain(value)
}

function descend(from: Located, [key, ...rest]: string[]): Located {
  const next = key !== undefined && from.value instanceof Map ? from.value.get(key) : undefined
  return next ? descend(next, rest) : from
}

/** The addon is asked only for the words of the error, with the name that was probably meant. */
function checkFields(at: Located, known: string[], label: string): void {
  const keys = at.value instanceof Map ? [...at.value.keys()] : []
  if (keys.every((key) => known.includes(key))) return
  const value = Object.fromEntries(keys.map((key) => [key, true]))
  const fail = ({ message, field = [] }: Failure) => invalidFile(descend(at, field), message, field[0])
  offline('checkFields', { value, known, label }, { fail })
}

/** An empty value, as templates leave behind, counts as absent. A config key without one is an error later on. */
function fieldsOf(at: Located | undefined, field: string): Fields {
  if (!at || at.value === null) return new Map()
  if (!(at.value instanceof Map)) throw invalidFile(at, 'expected a map of fields here.', field)
  if (field === 'config' || !hasEmptyValue(at.value)) return at.value
  return new Map([...at.value].filter(([, { value }]) => value !== null))
}

function hasEmptyValue(fields: Fields): boolean {
  for (const { value } of fields.values()) if (value === null) return true
  return false
}

function itemsOf(at: Located | undefined, field: string): Located[] {
  if (at && !Array.isArray(at.value)) throw invalidFile(at, 'expected a list here.', field)
  return (at?.value as Located[] | undefined) ?? []
}

function recordOf(fields: Fields, read: (value: Located['value'], key: string) => Data): Record<string, Data> {
  // Without a prototype, `__proto__` is a key like any other.
  const record: Record<string, Data> = Object.create(null)
  for (const [key, { value }] of fields) record[key] = read(value, key)
  return record
}

function plain(value: Located['value']): Data {
  if (value instanceof Map) return recordOf(value, plain)
  return Array.isArray(value) ? value.map((item) => plain(item.value)) : value
}

/** Counts and broker ids are small, so a double holds them. */
function numeric(value: Located['value']): Data {
  if (Array.isArray(value)) return value.map((item) => numeric(item.value))
  return typeof value === 'string' && /^[+-]?\d+(\.\d*)?(e[+-]?\d+)?$/i.test(value) ? Number(value) : plain(value)
}
