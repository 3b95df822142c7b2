// The subcommands, with their flags and examples.
import { Option } from 'commander'
import { SHELLS } from '../completion/scripts'
import { HEALTH_FILTERS } from '../health'
import { alter } from './alter'
import { duration, offsets, oneEnvironment, pair, pastTime, pattern, patternOrNames, whole, words } from './arguments'
import { cluster } from './cluster'
import { completion } from './completion'
import * as context from './context'
import { create } from './create'
import * as declared from './declared'
import { describe } from './describe'
import * as destroy from './destroy'
import { elect } from './elect'
import { exportTopics } from './export'
import { list, SORT_KEYS } from './list'
import * as monitor from './monitor'
import { moves } from './moves'
import { reassign } from './reassign'
import { rebalance } from './rebalance'
import type { Session } from './session'

const option = (flags: string, about: string, parse?: (text: string, earlier: never) => unknown) =>
  parse ? new Option(flags, about).argParser(parse as (text: string) => unknown) : new Option(flags, about)

export const JSON_OUTPUT = option('--json', 'print JSON, for programs')
const DRY_RUN = option('--dry-run', 'check everything, and change nothing')
const YES = option('-y, --yes', 'do not ask')
const MATCH = option('--match <regexp>', 'topics whose whole name matches', pattern)
const PICKING = [MATCH, option('--internal', "Kafka's own topics too")]
const ONLY = option('--only <filters>', HEALTH_FILTERS.join(', '), words)
const IF_UNUSED = option('--if-unused', 'refuse while a group has a member on it')
const THROTTLE = option('--throttle <size>', 'bytes a second per broker, such as 10MB')
const SHAPE = [
  option('-p, --partitions <count>', 'the number of partitions', whole),
  option('-r, --replication-factor <count>', 'replicas of each partition', whole),
  option('-c, --config <key=value>', 'an override; may be repeated', pair),
  option('--placement <how>', 'where replicas go').choices(['default', 'balanced']),
]
const READING = [
  option('-e, --env <name>', "one of the files' environments", oneEnvironment),
  option('--strimzi-cluster <name>', 'only the manifests for this cluster'),
  option('--strict', 'refuse a file that may hold unread topics'),
]
const PLANNING = [
  ...READING,
  option('-r, --replication-factor <count>', "in place of the files' own", whole),
  option('--prune-config', 'remove overrides that are not declared'),
  option('--prune-topics <regexp>', 'delete undeclared topics that match', patternOrNames),
]
/** Those that a context can hold. */
const CLUSTER = [
  option('-b, --bootstrap-server <hosts>', 'the brokers, as host:port,host:port'),
  option('-z, --zookeeper <hosts>', 'ZooKeeper, in place of the brokers'),
  option('--command-config <file>', 'client properties, for TLS and SASL'),
  option('--jaas-file <file>', 'logins; or the one in KAFKA_OPTS'),
  option('--zk-tls-config-file <file>', 'properties for TLS to ZooKeeper'),
  option('--cluster-id <id>', 'refuse any other cluster'),
  option('--read-only', 'refuse every change'),
]
export const CONNECTING = [
  option('--context <context>', 'a cluster that context add has saved'),
  ...CLUSTER,
  option('--no-read-only', 'allow changes in a read-only context'),
  option('--token-command <command>', 'prints an OAUTHBEARER token'),
  option('--timeout <seconds>', 'give up without progress (default: 30)', whole),
]

export interface Subcommand {
  /** Its name and its arguments. Completion knows an argument by what it is called here. */
  usage: string
  about: string
  options: Option[]
  examples: string[]
  /** It takes no flags for connecting. */
  isOffline?: boolean
  handler: (session: Session, ...args: never[]) => Promise<void>
}

/** Subcommands under a common first word. */
export interface Family {
  name: string
  about: string
  members: Subcommand[]
}

const TOPICS: Subcommand[] = [
  {
    usage: 'create <names...>',
    about: 'create topics, and wait until usable',
    options: [...SHAPE, option('--if-not-exists', 'accept a topic that exists'), DRY_RUN],
    examples: ['orders -p 12 -c retention.ms=7d', 'a b c --if-not-exists'],
    handler: create,
  },
  {
    usage: 'list [topics...]',
    about: 'list topics',
    options: [
      ...PICKING,
      option('-l, --long', 'with size, last write, groups and health'),
      option('--sort <key>', 'the largest or newest first').choices(SORT_KEYS),
      option('--idle <duration>', 'without a newer record, such as 30d', duration),
      option('--broker <id>', 'with a replica there; sizes count only those', whole),
      ONLY,
    ],
    examples: ['-l --sort size --broker 2', '--idle 30d --only no-consumers', "--match 'orders-.*' --json"],
    handler: list,
  },
  {
    usage: 'describe [topics...]',
    about: 'show partitions, sizes, configs and consumers',
    options: [...PICKING, option('--all-configs', 'the inherited ones too'), ONLY],
    examples: ['orders', '--only under-replicated,unavailable'],
    handler: describe,
  },
  {
    usage: 'health [topics...]',
    about: 'say what is wrong, by cause; exit 2 if anything is',
    options: [MATCH],
    examples: ['-b localhost:9092', 'orders payments --json'],
    handler: monitor.health,
  },
  {
    usage: 'watch [topics...]',
    about: 'print changes to topics as they come',
    options: [
      ...PICKING,
      option('--config', 'changes of their configs too'),
      option('--interval <duration>', 'between two looks (default: 1s)', duration),
    ],
    examples: ['--config', "--match 'orders-.*' --json"],
    handler: monitor.watch,
  },
  {
    usage: 'alter [topics...]',
    about: 'change configs, partitions or replicas',
    options: [MATCH, ...SHAPE, option('--delete-config <keys>', 'overrides to remove', words), THROTTLE, DRY_RUN, YES],
    examples: ['orders -c retention.ms=30d', 'orders -r 3 --throttle 50MB', "--match 'logs-.*' -p 6 --dry-run"],
    handler: alter,
  },
  {
    usage: 'purge <topic>',
    about: 'drop all records or the older ones, and keep the topic',
    options: [
      option('--older-than <duration>', 'only those, such as 3d', duration).conflicts(['before', 'beforeOffsets']),
      option('--before <time>', 'only those before 2026-03-01T14:30Z, say', pastTime).conflicts('beforeOffsets'),
      option('--before-offsets <list>', 'only those before partition:offset,…', offsets),
      IF_UNUSED,
      DRY_RUN,
      YES,
    ],
    examples: ['orders', 'orders --older-than 3d --dry-run', 'orders --before-offsets 0:100,1:250'],
    handler: destroy.purge,
  },
  {
    usage: 'delete [topics...]',
    about: 'delete topics',
    options: [MATCH, option('--if-exists', 'accept a topic that is missing'), IF_UNUSED, DRY_RUN, YES],
    examples: ['orders', "--match 'test-.*' --yes"],
    handler: destroy.remove,
  },
  {
    usage: 'cluster',
    about: 'show the brokers, their load and their disks',
    options: [],
    examples: ['-b localhost:9092'],
    handler: cluster,
  },
]

const FILES: Subcommand[] = [
  {
    usage: 'validate <paths...>',
    about: 'check topic files, without a cluster',
    options: [...READING, option('--release <version>', 'the Kafka release that they are for')],
    examples: ['topics/', 'topics/ --env prod --release 4.0'],
    isOffline: true,
    handler: declared.validate,
  },
  {
    usage: 'plan <paths...>',
    about: 'compare topic files with the cluster; exit 2 on drift',
    options: [
      ...PLANNING,
      option('-o, --out <file>', 'save the plan'),
      option('--format <format>', 'of the output').choices(['text', 'markdown']).conflicts('json'),
    ],
    examples: ['topics/ --out plan.json', 'topics/ --env prod --format markdown', '- < topics.yaml'],
    handler: declared.plan,
  },
  {
    usage: 'apply <paths...>',
    about: 'apply topic files or a saved plan',
    options: [...PLANNING, option('--allow <risks>', declared.RISKS.join(', '), words), THROTTLE, DRY_RUN, YES],
    examples: ['plan.json --allow key-remap', 'topics/ -r 1 --yes'],
    handler: declared.apply,
  },
  {
    usage: 'export [topics...]',
    about: 'print topics as a topic file',
    options: [MATCH, option('--release <version>', 'tidy, and without what this Kafka refuses')],
    examples: ['> topics.yaml', '--release 4.0 > topics.yaml'],
    handler: exportTopics,
  },
]

const REPLICAS: Subcommand[] = [
  {
    usage: 'rebalance [topics...]',
    about: 'even out the brokers, or empty some',
    options: [
      ...PICKING,
      option('--by <measure>', 'what to even out (default: count)').choices(['count', 'bytes']),
      option('--drain <ids>', 'brokers to empty', (text, earlier: number[] = []) => [
        ...earlier,
        ...words(text).map(whole),
      ]),
      THROTTLE,
      option('-o, --out <file>', 'save the plan, and move nothing'),
      DRY_RUN,
      YES,
    ],
    examples: ['--by bytes --dry-run', '--drain 4 --throttle 50MB', '--by bytes --out plan.json'],
    handler: rebalance,
  },
  {
    usage: 'reassign <file>',
    about: "run a saved rebalance, or a file of Kafka's own tool",
    options: [
      THROTTLE,
      option('--rollback <file>', 'the way back (default: beside the file)'),
      option('--no-rollback', 'do not save the way back'),
      DRY_RUN,
      YES,
    ],
    examples: ['plan.json --throttle 50MB', 'plan.rollback.json'],
    handler: reassign,
  },
  {
    usage: 'moves [topics...]',
    about: 'show, throttle or cancel the running moves',
    options: [
      MATCH,
      option('-w, --watch', 'follow them until they have ended'),
      option('--throttle <size>', 'change their bytes a second per broker'),
      option('--cancel', 'put them back').conflicts(['watch', 'throttle', 'clearThrottles']),
      option('--clear-throttles', 'first remove those that no move needs'),
      YES,
    ],
    examples: ['--watch', '--throttle 100MB', 'orders --cancel', '--clear-throttles'],
    handler: moves,
  },
  {
    usage: 'elect [topics...]',
    about: 'let the preferred replicas lead',
    options: [...PICKING, DRY_RUN, YES],
    examples: ['--dry-run', 'orders'],
    handler: elect,
  },
]

const SET_UP: (Subcommand | Family)[] = [
  {
    name: 'context',
    about: 'save clusters by name, and choose one',
    members: [
      {
        usage: 'add <name>',
        about: 'save a cluster under a name',
        options: CLUSTER,
        examples: ['dev -b localhost:9092', 'prod --command-config p.properties --read-only'],
        isOffline: true,
        handler: context.add,
      },
      {
        usage: 'list',
        about: 'show the contexts, and which is the current one',
        options: [],
        examples: ['--json'],
        isOffline: true,
        handler: context.list,
      },
      {
        usage: 'use [context]',
        about: 'choose the one for commands that are given no address',
        options: [option('--none', 'choose none')],
        examples: ['dev', '--none'],
        isOffline: true,
        handler: context.use,
      },
      {
        usage: 'remove <context>',
        about: 'forget a context',
        options: [],
        examples: ['dev'],
        isOffline: true,
        handler: context.remove,
      },
    ],
  },
  {
    usage: 'completion <shell>',
    about: `print the completion script for ${SHELLS.join(', ')}`,
    options: [],
    examples: ['bash >> ~/.bashrc', 'zsh >> ~/.zshrc', 'fish >> ~/.config/fish/config.fish'],
    isOffline: true,
    handler: completion,
  },
]

/** By their heading in the help. */
export const SUBCOMMANDS: Record<string, (Subcommand | Family)[]> = {
  'Topics and clusters:': TOPICS,
  'Topics as code:': FILES,
  'Replicas:': REPLICAS,
  'Set-up:': SET_UP,
}
