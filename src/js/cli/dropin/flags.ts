// kafka-topics.sh's flags: those of 2.8 with --zookeeper, and of 4.x with --bootstrap-server.
import { PARTITION_FILTERS } from '../health'
import { ILLEGAL_ARGUMENT, JavaException } from './exceptions'
import { splitOptions } from './options'

const ACTIONS = ['list', 'describe', 'create', 'alter', 'delete'] as const
export type Action = (typeof ACTIONS)[number]

const FILTER_FLAGS: Flag[] = Object.values(PARTITION_FILTERS).map(({ flag }) => flag)

/** Each flag's value, if it takes one, what it does, and the actions that allow it. */
const FLAGS = {
  list: ['', 'List topics.'],
  describe: ['', 'Describe topics.'],
  create: ['', 'Create a topic.'],
  alter: ['', 'Add partitions; with --zookeeper, change configs.'],
  delete: ['', 'Delete topics.'],
  'bootstrap-server': ['host:port,...', 'The brokers.'],
  zookeeper: ['host:port/chroot', 'ZooKeeper, in place of the brokers.'],
  'command-config': ['file', 'Client properties, for TLS and SASL.'],
  'token-command': ['command', 'Prints an OAUTHBEARER token.'],
  'jaas-file': ['file', 'Logins, in place of the one in KAFKA_OPTS.'],
  'zk-tls-config-file': ['file', 'Properties for TLS to ZooKeeper.'],
  topic: ['name', 'A name; except for --create, a pattern too.'],
  'topic-id': ['id', 'The topic to describe.'],
  partitions: ['count', 'For --alter, the new total.', 'create', 'alter'],
  'replication-factor': ['count', 'Replicas of each partition.', 'create'],
  'replica-assignment': ['1:2,2:3', 'The brokers of every partition.', 'create', 'alter'],
  config: ['key=value', 'A config override; may be repeated.', 'create', 'alter'],
  'delete-config': ['key', 'An override to remove; may be repeated.'],
  'if-exists': ['', 'No error when nothing matches.', 'alter', 'delete', 'describe'],
  'if-not-exists': ['', 'No error when the topic exists.', 'create'],
  'under-replicated-partitions': ['', 'Only partitions with a replica out of sync.', 'describe'],
  'unavailable-partitions': ['', 'Only partitions without a leader.', 'describe'],
  'under-min-isr-partitions': ['', 'Only partitions below min.insync.replicas.', 'describe'],
  'at-min-isr-partitions': ['', 'Only partitions just at min.insync.replicas.', 'describe'],
  'topics-with-overrides': ['', 'Only the headers of topics that have configs.', 'describe'],
  'exclude-internal': ['', "Leave out Kafka's own topics.", 'list', 'describe'],
  'partition-size-limit-per-response': ['n', 'Has no effect.'],
  'disable-rack-aware': ['', 'With --zookeeper, ignore racks.'],
  force: ['', 'Has no effect.'],
  help: ['', 'Print this.'],
  version: ['', 'Print the version.'],
} satisfies Record<string, [string, string, ...Action[]]>

export type Flag = keyof typeof FLAGS

function isFlag(name: string): name is Flag {
  return Object.hasOwn(FLAGS, name)
}

export function takesValue(name: string): boolean {
  return isFlag(name) && FLAGS[name][0] !== ''
}

export function usage(): string[] {
  const rows = Object.entries(FLAGS).map(([name, [value, about]]) => {
    const flag = `  --${name} ${value}`.trimEnd()
    return flag.length < 32 ? flag.padEnd(32) + about : `${flag}\n${' '.repeat(32)}${about}`
  })
  return ['Takes the flags of kafka-topics.sh. For the subcommands: kafka-topic-admin --help', '', ...rows]
}

/** Before whatever closes a URL or a list, and not as the end of an IPv6 address. */
const HAS_PORT = /(?<!\[[\da-f]*:[\da-f:]*):\d+[\s/;"'\]]*$/i

const OF_SUBCOMMANDS = ['b', 'z', 'context', 'cluster-id', 'read-only', 'timeout', 'json', 'dry-run']

/** Flags that do not go together, for which Kafka's tool prints its usage and no exception. */
export class UsageError extends Error {}

export class Flags {
  readonly #values = new Map<Flag, string[]>()

  constructor(args: string[]) {
    for (const { name, value } of splitOptions(args, takesValue)) {
      if (!isFlag(name)) {
        const advice = OF_SUBCOMMANDS.includes(name)
          ? 'That flag goes with a subcommand, such as list or describe.'
          : undefined
        throw new JavaException('joptsimple.UnrecognizedOptionException', `${name} is not a recognized option`, advice)
      }
      if (value === undefined) {
        const sentence = `Option ${name} requires an argument`
        throw new JavaException('joptsimple.OptionMissingRequiredArgumentException', sentence)
      }
      this.#values.set(name, [...this.all(name), value])
    }
  }

  get viaZooKeeper(): boolean {
    return this.has('zookeeper')
  }

  has(flag: Flag): boolean {
    return this.#values.has(flag)
  }

  all(flag: Flag): string[] {
    return this.#values.get(flag) ?? []
  }

  text(flag: Flag): string | undefined {
    const [value, second] = this.all(flag)
    if (second === undefined) return value
    const sentence = `Found multiple arguments for option ${flag}, but you asked for only one`
    throw new JavaException('joptsimple.MultipleArgumentsForOptionException', sentence)
  }

  number(flag: Flag): number | undefined {
    const value = this.text(flag)
    if (value === undefined) return undefined
    if (/^[+-]?\d+$/.test(value) && Math.abs(Number(value)) < 2 ** 31) return Number(value)
    const sentence = `Cannot parse argument '${value}' of option ${flag}`
    throw new JavaException('joptsimple.OptionArgumentConversionException', sentence)
  }

  /** The one action, once the flags are known to go together. */
  action(): Action {
    const [action, second] = ACTIONS.filter((name) => this.has(name))
    if (!action || second) {
      throw new UsageError('Command must include exactly one action: --list, --describe, --create, --alter or --delete')
    }
    this.#checkAddress()
    if (action === 'describe' && this.has('if-exists') && !this.has('topic') && !this.has('topic-id')) {
      throw new UsageError(
        this.viaZooKeeper
          ? 'Missing required argument "[topic]"'
          : '--topic or --topic-id is required to describe a topic',
      )
    }
    if (action === 'alter' && this.has('topic') && this.has('config') && !this.viaZooKeeper) {
      throw new UsageError(
        'Option combination "[[bootstrap-server], [config]]" can\'t be used with option "[alter]" ' +
          '(To alter topic configurations, the kafka-configs tool can be used.)',
      )
    }
    for (const flag of this.#required(action)) {
      if (!this.has(flag)) throw new UsageError(`Missing required argument "[${flag}]"`)
    }
    for (const flag of this.#values.keys()) {
      const rival = this.#rivals(flag, action).find((other) => other !== flag && this.has(other))
      if (rival) throw new UsageError(`Option "[${flag}]" can't be used with option "[${rival}]"`)
    }
    return action
  }

  #checkAddress(): void {
    if (this.has('bootstrap-server') === this.viaZooKeeper) {
      const sentence = this.viaZooKeeper
        ? 'Only one of --bootstrap-server or --zookeeper must be specified'
        : '--bootstrap-server must be specified'
      throw new JavaException(ILLEGAL_ARGUMENT, sentence)
    }
    const addresses = this.all('bootstrap-server').flatMap((list) => list.split(','))
    if (addresses.some((address) => address.trim() && !HAS_PORT.test(address))) {
      // Kafka's tool repeats the address, which may hold a password.
      const explanation = 'Invalid url in bootstrap.servers: each address needs a port'
      throw new JavaException(
        'org.apache.kafka.common.KafkaException',
        'Failed to create new KafkaAdminClient',
        explanation,
      )
    }
  }

  #required(action: Action): Flag[] {
    if (action === 'list' || action === 'describe') return []
    if (action === 'alter' && !this.viaZooKeeper) return ['topic', 'partitions']
    const needsCounts = action === 'create' && this.viaZooKeeper && !this.has('replica-assignment')
    return needsCounts ? ['topic', 'partitions', 'replication-factor'] : ['topic']
  }

  #rivals(flag: Flag, action: Action): Flag[] {
    const [, , ...allowed] = FLAGS[flag] as string[]
    if (allowed.length > 0 && !allowed.includes(action)) return [action]
    if (flag === 'delete-config' && action !== 'alter') return ['zookeeper']
    if (flag === 'replica-assignment' && action === 'create') return ['partitions', 'replication-factor']
    if (!FILTER_FLAGS.includes(flag)) return []
    if (!this.viaZooKeeper) return ['topics-with-overrides']
    return flag.includes('min-isr') ? ['zookeeper'] : ['topics-with-overrides', ...FILTER_FLAGS]
  }
}
