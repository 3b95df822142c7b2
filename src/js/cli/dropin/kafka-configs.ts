// For someone who types the flags of kafka-configs.sh, or asks kafka-topics.sh for what it cannot do: our command.
import { parseLines } from 'dot-properties'
import { readText } from '../../config/file'
import { isKafkasKey } from '../../config/topic-keys'
import { takesValue } from './flags'
import { type Option, splitOptions } from './options'
import { NAMES } from './values'

const OTHER_ENTITIES = ['broker', 'broker-logger', 'user', 'client', 'client-metrics', 'ip', 'group']
const DEFAULT_ENTITIES = ['entity-default', 'broker-defaults', 'user-defaults', 'client-defaults', 'ip-defaults']
/** The flags that kafka-configs.sh has and kafka-topics.sh lacks. */
const WITH_VALUE = ['entity-type', 'entity-name', 'add-config', 'add-config-file', ...OTHER_ENTITIES]
const WITHOUT_VALUE = ['all', ...DEFAULT_ENTITIES]

/** How to connect: each of their flags, and ours for it. */
const CONNECTING = {
  'bootstrap-server': '-b',
  zookeeper: '-z',
  'command-config': '--command-config',
  'jaas-file': '--jaas-file',
  'zk-tls-config-file': '--zk-tls-config-file',
  'token-command': '--token-command',
}

/** What an `alter` can stand for. Without any other flag, such as a `--dry-run`, it might do more than was meant. */
const ALTERING = [
  ...['alter', 'entity-type', 'entity-name', 'topic', 'if-exists', 'force', 'partitions', 'replication-factor'],
  ...['add-config', 'add-config-file', 'config', 'delete-config', ...Object.keys(CONNECTING)],
]

const CONFIG_KEY = /^([a-z][a-z0-9_-]*(\.[a-z0-9_-]+)+|preallocate)$/
const TOPICS_ONLY = [
  'kafka-topic-admin manages topics only.',
  'Use kafka-configs.sh for brokers and their defaults, users, clients, groups and IP addresses.',
]
const GENERAL_FORM = [
  "To change a topic's configs, write:",
  '  kafka-topic-admin alter TOPIC -c KEY=VALUE --delete-config KEY',
]

type Pair = [key: string, value: string]

/** Lines of advice for these arguments, or none if they ask for nothing that a subcommand does instead. */
export function pointToSubcommand(args: string[]): string[] {
  const typed = new Typed(splitOptions(args, (name) => WITH_VALUE.includes(name) || takesValue(name)))
  if (typed.has('list', 'create', 'delete')) return []
  const isAboutTopics = typed.all('entity-type').every((type) => /^topics?$/.test(type))
  if (!isAboutTopics || typed.has(...OTHER_ENTITIES, ...DEFAULT_ENTITIES)) return TOPICS_ONLY

  const isForConfigsTool = typed.has(...WITH_VALUE, ...WITHOUT_VALUE)
  const changesConfigs = typed.has('add-config', 'add-config-file', 'config', 'delete-config')
  if (isForConfigsTool && !changesConfigs && !typed.has('alter')) return describeCommand(typed).advice()
  const isBeyondTopicsTool = typed.has('replication-factor') || (changesConfigs && !typed.has('zookeeper'))
  if (isForConfigsTool || (typed.has('alter') && isBeyondTopicsTool))
    return alterCommand(typed, isForConfigsTool)?.advice() ?? GENERAL_FORM
  return []
}

function describeCommand(typed: Typed): Command {
  const command = new Command('describe', typed.all('entity-name', 'topic'))
  if (typed.has('all')) command.add('--all-configs')
  return connected(command, typed)
}

/** `undefined` unless the command would do all that was asked, to the topics that were named. */
function alterCommand(typed: Typed, isForConfigsTool: boolean): Command | undefined {
  const [topic, second] = typed.all('entity-name', 'topic')
  const added = addedConfigs(typed)
  const deleted = typed.all('delete-config').flatMap((keys) => keys.split(',').map((key) => key.trim()))
  if (!topic || second !== undefined || !added || !typed.hasOnly(ALTERING)) return undefined
  if (![...added.map(([key]) => key), ...deleted].every((key) => CONFIG_KEY.test(key))) return undefined
  if (added.length + deleted.length === 0 && !typed.has('replication-factor')) return undefined

  // Only kafka-topics.sh takes a list or a pattern.
  const names = isForConfigsTool ? [topic] : NAMES.test(topic) ? topic.split(',') : []
  const command = new Command('alter', names)
  if (names.length === 0) command.add('--match', topic.replaceAll(',', '|').replaceAll(' ', ''))
  for (const count of typed.all('partitions')) command.add('-p', count)
  for (const count of typed.all('replication-factor')) command.add('-r', count)
  for (const [key, value] of added) {
    if (isNoSecret(key, value)) command.add('-c', `${key}=${value}`)
    else command.addSecret('-c', key, `${key}=`)
  }
  if (deleted.length > 0) command.add('--delete-config', deleted.join())
  return connected(command, typed)
}

/** None of Kafka's own topic configs is a secret. A vendor's key, or one that was meant for a broker, may be. */
function isNoSecret(key: string, value: string): boolean {
  if (isKafkasKey(key)) return !value.includes('=')
  return /^(true|false)$/.test(value) || (/\.(ms|bytes)$/.test(key) && /^-?\d+$/.test(value))
}

function connected(command: Command, typed: Typed): Command {
  for (const [theirs, ours] of Object.entries(CONNECTING)) {
    for (const value of typed.all(theirs)) {
      // A command may hold its token, and an address a login.
      const mayBeSecret = theirs === 'token-command' || (['-b', '-z'].includes(ours) && value.includes('@'))
      if (mayBeSecret) command.addSecret(ours, theirs)
      else command.add(ours, value)
    }
  }
  return command
}

/** `undefined` if one cannot be read. */
function addedConfigs(typed: Typed): Pair[] | undefined {
  // A comma separates two configs, except in a list such as [compact,delete].
  const listed = typed.all('add-config').flatMap((list) => list.split(/,(?![^[]*\])/).filter((item) => item !== ''))
  const pairs = [...listed, ...typed.all('config')].map(splitPair)
  try {
    pairs.push(...typed.all('add-config-file').flatMap(pairsInFile))
  } catch {
    return undefined
  }
  return pairs.every((pair) => pair !== undefined) ? pairs : undefined
}

function splitPair(text: string): Pair | undefined {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  return key === undefined ? undefined : [key.trim(), value.trim().replace(/^\[(.*)\]$/s, '$1')]
}

function pairsInFile(file: string): Pair[] {
  const entries = parseLines(readText(file)).filter((line) => Array.isArray(line))
  return entries.map(([key = '', value = '']) => [key, value.trim()])
}

/** The options that someone has typed. Unlike `Flags`, it refuses nothing. */
class Typed {
  constructor(private readonly options: Option[]) {}

  has(...names: string[]): boolean {
    return this.options.some(({ name }) => names.includes(name))
  }

  hasOnly(names: string[]): boolean {
    return this.options.every(({ name }) => names.includes(name))
  }

  all(...names: string[]): string[] {
    return this.options.filter(({ name }) => names.includes(name)).map(({ value }) => value ?? '')
  }
}

/** A command line of ours, to paste into a POSIX shell. */
class Command {
  readonly #flags: string[] = []
  readonly #variables: string[] = []

  constructor(
    private readonly subcommand: string,
    private readonly topics: string[],
  ) {}

  add(...words: string[]): void {
    this.#flags.push(...words.map(quote))
  }

  /** A variable stands for the value. The shell refuses the line while that is unset, so no placeholder is written. */
  addSecret(flag: string, about: string, prefix = ''): void {
    const variable = about.toUpperCase().replace(/\W/g, '_')
    this.#variables.push(variable)
    this.#flags.push(flag, `${prefix}"\${${variable}:?}"`)
  }

  advice(): string[] {
    const topics = this.topics.map(quote)
    const looksLikeFlag = this.topics.some((topic) => topic.startsWith('-'))
    const words = looksLikeFlag ? [...this.#flags, '--', ...topics] : [...topics, ...this.#flags]
    const lines = ['The command for this is:', `  kafka-topic-admin ${[this.subcommand, ...words].join(' ')}`]
    if (this.#variables.length === 0) return lines
    return [...lines, `Set ${this.#variables.join(' and ')} first. A value that may be a secret is not repeated here.`]
  }
}

function quote(word: string): string {
  return /^[\w.,:/@+-][\w.,:/@+=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
