/// <reference lib="es2018.asynciterable" />
/// <reference lib="esnext.disposable" />

// #region Connecting

/**
 * A connection to one cluster. It has every function of this module that talks to a cluster as a method.
 * Connections open on first use and never keep the process alive, so closing is optional.
 */
export class Admin {
  /** Without an address it looks where the default connection does. Throws an `AdminError` on a bad option. */
  constructor(options?: AdminOptions)
  createTopic: typeof createTopic
  createTopics: typeof createTopics
  describeTopic: typeof describeTopic
  describeTopics: typeof describeTopics
  listTopics: typeof listTopics
  topicExists: typeof topicExists
  describeCluster: typeof describeCluster
  describeTopicConfig: typeof describeTopicConfig
  alterTopicConfig: typeof alterTopicConfig
  increasePartitions: typeof increasePartitions
  deleteTopic: typeof deleteTopic
  deleteTopics: typeof deleteTopics
  purgeTopic: typeof purgeTopic
  checkHealth: typeof checkHealth
  watchTopics: typeof watchTopics
  setReplicationFactor: typeof setReplicationFactor
  planRebalance: typeof planRebalance
  reassign: typeof reassign
  listReassignments: typeof listReassignments
  cancelReassignments: typeof cancelReassignments
  electPreferredLeaders: typeof electPreferredLeaders
  clearThrottles: typeof clearThrottles
  exportTopics: typeof exportTopics
  plan: typeof plan
  apply: typeof apply
  ensureTopic: typeof ensureTopic
  ensureTopics: typeof ensureTopics
  /** Lets pending calls finish, and ends the watches. Later calls reject with `CLOSED`. */
  close(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

/**
 * Sets the default connection, which the module's functions use. Pending calls finish on the old one, and its
 * watches end.
 * Without it they try `KAFKA_BOOTSTRAP_SERVERS`, `KAFKA_BROKERS`, `KAFKA_ZOOKEEPER_CONNECT`, then `localhost`.
 */
export function configure(options?: AdminOptions): void

/** Ends the watches of the default connection, and closes it after its pending calls. The next call opens it again. */
export function close(): Promise<void>

/**
 * The options in a client's properties file, in Java's keys or librdkafka's: what `--command-config` reads. Rejects with
 * `INVALID_FILE`, also for a security key that cannot be honoured. The result holds the file's secrets.
 */
export function readClientConfig(path: string): Promise<AdminOptions>

export interface AdminOptions {
  /** `host:port,host:port/chroot`, for Kafka 0.8.2 to 3.9. */
  zookeeper?: string
  /** Bootstrap addresses, for Kafka 2.0 and later. A scheme that says TLS, such as `SASL_SSL://`, turns `tls` on. */
  brokers?: string | readonly string[]
  /** How long a call may go without progress. Default 30000. */
  timeoutMs?: number
  clientId?: string
  /** TLS to the brokers. `true` trusts Node's own roots, `NODE_EXTRA_CA_CERTS` included. */
  tls?: boolean | TlsOptions
  /** The login to the brokers. Beside `zookeeper`, this and `tls` need `zookeeperTls` or `zookeeperSasl` to be stated. */
  sasl?: SaslOptions
  /** TLS to ZooKeeper. `false` states that ZooKeeper has none, while the brokers have `tls` or `sasl`. */
  zookeeperTls?: boolean | TlsOptions
  /** The SASL login to ZooKeeper. With `zookeeper.set.acl=true`, a write needs the brokers' own. */
  zookeeperSasl?: { mechanism: 'digest-md5' | 'DIGEST-MD5'; username: string; password: string } | KerberosOptions
  /** For ACLs of ZooKeeper's `digest` scheme, which is not SASL. */
  zookeeperAuth?: { username: string; password: string }
  /** Any other cluster is refused with `WRONG_CLUSTER`. */
  expectedClusterId?: string
  /** Any write is refused with `READ_ONLY`. Dry runs work. */
  readOnly?: boolean
}

/** As in `node:tls`. Certificates and keys are contents, not paths: PEM or DER, or either in Base64. */
export interface TlsOptions {
  ca?: string | Uint8Array | readonly (string | Uint8Array)[]
  cert?: string | Uint8Array | readonly (string | Uint8Array)[]
  key?: string | Uint8Array
  /** A PKCS12 store, in place of `cert` and `key`. Without `ca`, the authorities in it are trusted too. */
  pfx?: string | Uint8Array
  /** Of `key` or `pfx`. */
  passphrase?: string
  servername?: string
  rejectUnauthorized?: boolean
  /** `false` checks the certificate's chain but not its host name. */
  verifyHostname?: boolean
}

export type SaslOptions =
  | {
      mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512' | 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512'
      username: string
      password: string
    }
  | {
      mechanism: 'oauthbearer' | 'OAUTHBEARER'
      /** Called for each new connection. If it takes 8 s, the connections of the next 8 s use the same token. */
      token: () => Promise<string | (({ token: string } | { value: string }) & { extensions?: Record<string, string> })>
    }
  | {
      mechanism: 'oauthbearer' | 'OAUTHBEARER'
      /** The URL at which the issuer grants tokens for client credentials. */
      tokenEndpoint: string
      clientId: string
      clientSecret: string
      scope?: string
      /** Sent to the broker with the token. */
      extensions?: Record<string, string>
    }
  | {
      mechanism: 'aws-msk-iam' | 'AWS_MSK_IAM'
      /** Default: the one in the brokers' names, then `AWS_REGION`. */
      region?: string
      /** Default: the `AWS_*` key variables. For a role or a profile, pass the AWS SDK's provider. */
      credentials?: AwsCredentials | (() => Promise<AwsCredentials>)
    }
  | KerberosOptions

/** Without a keytab or a password, the ticket cache is used. Linux only, and it needs MIT's Kerberos library. */
export interface KerberosOptions {
  mechanism: 'gssapi' | 'GSSAPI'
  /** The first part of the server's principal. Default `kafka`, or `zookeeper` in `zookeeperSasl`. */
  serviceName?: string
  /** Needed with a password. Default: the ticket cache's, or the first in the keytab. */
  principal?: string
  /** The path of the file. */
  keytab?: string
  password?: string
}

export interface AwsCredentials {
  accessKeyId: string
  secretAccessKey: string
  sessionToken?: string
}

export interface CallOptions {
  /** A hard limit for this call. */
  timeoutMs?: number
  /** An abort never undoes a write or cancels a move. */
  signal?: AbortSignal
}

export interface WriteOptions extends CallOptions {
  /** Check everything and write nothing. */
  dryRun?: boolean
}

export interface WaitOptions extends WriteOptions {
  /** `false` resolves as soon as the cluster has accepted the change. */
  wait?: boolean
}

export interface ProgressOptions {
  onProgress?: (progress: Progress) => void
}

export interface Progress {
  done: number
  total: number
  unit: 'topics' | 'partitions' | 'steps'
  /** Of moves, where the sizes of all can be read. It is updated every second, and `total` grows with the partitions. */
  bytes?: Bytes
}

/** How much of a copy has been made. */
export interface Bytes {
  done: number
  total: number
}

/** The result of a change. A dry run's has `replicas: []` where the broker would choose. */
export type Changed<T> = T & { dryRun?: true }

// #region Topics

/** Creates a topic, and resolves once a producer's first write would be accepted. */
export function createTopic(
  name: string,
  partitions?: number,
  replicationFactor?: number,
  options?: CreateOptions & Pick<TopicSpec, 'assignment' | 'config' | 'placement' | 'rackAware'>,
): Promise<CreatedTopic>
export function createTopic(spec: TopicSpec, options?: CreateOptions): Promise<CreatedTopic>

/** Tries every spec. Resolves in input order, or rejects with `BATCH_FAILED`. */
export function createTopics(
  specs: readonly TopicSpec[],
  options?: CreateOptions & ProgressOptions,
): Promise<CreatedTopic[]>

export function describeTopic(name: string, options?: DescribeOptions): Promise<Topic>

/** Sorted by name. Rejects if a listed name is missing. `only` picks topics and leaves them whole. */
export function describeTopics(
  selector?: Selector,
  options?: DescribeOptions & { only?: HealthFilter | readonly HealthFilter[] },
): Promise<Topic[]>

/** Sorted names. */
export function listTopics(selector?: Selector, options?: CallOptions): Promise<string[]>

export function topicExists(name: string, options?: CallOptions): Promise<boolean>

/** With `disks`, each broker also has `usedBytes` and `freeBytes`. */
export function describeCluster(options?: CallOptions & { disks?: boolean }): Promise<Cluster>

/** Every value in force and where it comes from. The ZooKeeper route sees only the topic's overrides. */
export function describeTopicConfig(name: string, options?: CallOptions): Promise<Record<string, ConfigEntry>>

/** Sets the given keys, removes those that are `null`, and keeps the others. */
export function alterTopicConfig(name: string, patch: ConfigPatch, options?: WriteOptions): Promise<Changed<Topic>>

/** Grows a topic to `total` partitions, which changes where keys go. `assignment` lists the new ones only. */
export function increasePartitions(
  name: string,
  total: number,
  options?: WaitOptions & Pick<TopicSpec, 'assignment' | 'placement'>,
): Promise<Changed<Topic>>

/** Resolves once the topic is gone from every broker and its name is free. */
export function deleteTopic(name: string, options?: DeleteOptions): Promise<DeletedTopic>

/** Tries every name. Resolves in input order, or rejects with `BATCH_FAILED`. */
export function deleteTopics(names: readonly string[], options?: DeleteOptions): Promise<DeletedTopic[]>

/**
 * Drops every record acknowledged so far, or with `before` or `beforeOffsets` only the older ones. It keeps the topic's
 * id, layout and config. The result has offsets.
 */
export function purgeTopic(name: string, options?: PurgeOptions): Promise<PurgedTopic>

/** Kafka's own placement, without a cluster. The start is random unless given; `shift` defaults to `startIndex`. */
export function assignReplicas(
  brokers: readonly (number | { id: number; rack?: string | null })[],
  partitions: number,
  replicationFactor: number,
  options?: { startIndex?: number; shift?: number; startPartition?: number; rackAware?: RackMode },
): number[][]

/** The partition that Java's producer picks for a key. A string counts as UTF-8. */
export function partitionFor(key: string | Uint8Array, partitionCount: number): number

export interface TopicSpec {
  name: string
  /** Left out: the cluster's default, on the broker route from Kafka 2.4 on. */
  partitions?: number
  /** Left out: as `partitions`. */
  replicationFactor?: number
  /** Instead of the counts: the brokers of each partition, preferred leader first. */
  assignment?: readonly (readonly number[])[]
  config?: TopicConfig
  /** `'default'` places as the cluster's own tool would; `'balanced'` counts what each broker holds. */
  placement?: 'default' | 'balanced'
  rackAware?: RackMode
  /** For people. It is never sent to Kafka. */
  description?: string
  /** For people and for `requireLabels`. They are never sent to Kafka. */
  labels?: Record<string, string>
  /** `false` declares a topic that is never created, changed or pruned. */
  managed?: boolean
}

/** When only some brokers have a rack, `'enforced'` fails and `'safe'` ignores racks. */
export type RackMode = 'enforced' | 'safe' | 'disabled'

export interface CreateOptions extends WaitOptions {
  /** An existing topic resolves with `created: false`, whatever its layout. */
  ifNotExists?: boolean
}

export interface DescribeOptions extends CallOptions {
  offsets?: boolean
  sizes?: boolean
  eligibleLeaders?: boolean
  /** The groups that read the topic, and their lag. */
  consumers?: boolean
  /** Needs Kafka 3.0. */
  lastWrite?: boolean
  /** `false` skips the costly config read. */
  config?: boolean
}

export interface DeleteOptions extends WaitOptions {
  /** A missing topic resolves with `deleted: false`. */
  ifExists?: boolean
  /** A topic with another id counts as missing. */
  expectedId?: string
  /** Rejects with `TOPIC_IN_USE` while a group has a member on the topic, and also where that cannot be found out. */
  ifUnused?: boolean
}

export interface PurgeOptions extends WriteOptions, Pick<DeleteOptions, 'expectedId' | 'ifUnused'> {
  /** Each partition keeps its first record that is not older than this, and all that follow it. */
  before?: Date
  /** By partition, the first offset to keep. The other partitions keep everything. */
  beforeOffsets?: Record<number, number>
}

/**
 * Exact names, or a filter whose fields all have to hold. A name is never a pattern. Internal topics are left out unless
 * named or asked for.
 */
export type Selector = readonly string[] | { include?: Matcher; exclude?: Matcher; prefix?: string; internal?: boolean }

export type Matcher = string | RegExp | readonly (string | RegExp)[]

/** `'no-consumers'` picks the topics on which no group has a member or an offset. */
export type HealthFilter =
  'under-replicated' | 'unavailable' | 'under-min-isr' | 'at-min-isr' | 'with-overrides' | 'empty' | 'no-consumers'

export interface Topic {
  name: string
  /** `null` where the cluster has no topic ids. */
  id: string | null
  internal: boolean
  markedForDeletion: boolean
  /** Not counting replicas that are being added. */
  replicationFactor: number
  /** This topic's overrides; `null` where they were not or may not be read. */
  config: Record<string, string> | null
  /** Empty where this user may not describe the topic, or its znode is damaged. */
  partitions: Partition[]
  /** When asked for: each group with a member on the topic or an offset in it. `null` where groups cannot be read. */
  consumers?: Consumer[] | null
  /**
   * When asked for: the highest timestamp among its records, in milliseconds. `null` without records. Where it is
   * unknown it is left out, with a warning.
   */
  lastWrite?: number | null
}

export interface Partition {
  id: number
  leader: number | null
  replicas: number[]
  isr: number[]
  offlineReplicas: number[]
  /** When asked for; `null` without a leader. */
  offsets?: { earliest: number; latest: number } | null
  /** The leader's copy, when asked for; `null` without a leader. */
  sizeBytes?: number | null
  /** When asked for; `null` before Kafka 4. */
  eligibleLeaders?: { current: number[]; lastKnown: number[] } | null
}

export type CreatedTopic = Changed<Topic & { created: boolean }>

/**
 * With `before` or `beforeOffsets` it has `droppedRecords`, and its dry run has the offsets that the real run would
 * leave.
 */
export type PurgedTopic = Changed<Topic & { droppedRecords?: number }>

export type DeletedTopic = Changed<{ name: string; deleted: boolean }>

export interface Cluster {
  id: string | null
  route: 'zookeeper' | 'broker'
  /** `null` on KRaft, which does not tell. */
  controller: number | null
  /** The live brokers, by id. */
  brokers: {
    id: number
    host: string
    port: number
    rack: string | null
    /** When asked for: what its replicas take. `null` if it does not answer. */
    usedBytes?: number | null
    /** When asked for: what is left in its log directories. `null` also before Kafka 3.3. */
    freeBytes?: number | null
  }[]
}

// #region Usage, health and watching

/** What is wrong with these topics, by cause. Without a selector it checks all, internal ones too. */
export function checkHealth(selector?: Selector, options?: CallOptions): Promise<Health>

/**
 * One `existing` for each topic, and then the changes. A slow reader gets the net change. It keeps the process alive
 * until `break`, an abort or `close()` ends it quietly.
 */
export function watchTopics(selector?: Selector, options?: WatchOptions): AsyncIterable<TopicEvent>

export interface Consumer {
  group: string
  /** Those on this topic. */
  members: number
  /** The records that are still there and that the group has not committed. */
  lag: number
  /** Those that have a leader. `offset` is `null` before the first commit. */
  partitions: { id: number; offset: number | null; lag: number }[]
}

export interface Health {
  ok: boolean
  problems: HealthProblem[]
}

/**
 * The problems of one cause share their message. A partition that takes no writes is always listed under `UNAVAILABLE`
 * or `REFUSING_WRITES`, also if `BROKER_DOWN` lists it too.
 */
export interface HealthProblem {
  code: 'BROKER_DOWN' | 'UNAVAILABLE' | 'REFUSING_WRITES' | 'UNDER_REPLICATED'
  message: string
  /** The broker that is the cause, if one is. */
  broker?: number
  partitions: PartitionRef[]
}

export interface WatchOptions {
  signal?: AbortSignal
  /** From one look at the cluster to the next. Default 1000. */
  intervalMs?: number
  /** Also follow the topics' overrides, which costs a read of them all in each interval. */
  config?: boolean
  /** The limit for each look. If the first runs out the watch rejects, and if a later one does it warns. */
  timeoutMs?: number
}

export interface TopicEvent {
  /** `created` comes once the topic takes writes. A replaced topic is `deleted`, and then `created`. */
  type: 'existing' | 'created' | 'deleted' | 'partitions-added' | 'config-changed' | 'health-changed'
  /** For `deleted`, as it was last seen. */
  topic: Topic
  /** Before the change, for the last three types. */
  previous?: Topic
}

// #region Replicas

/** Moves as few replicas as it can, keeps those in sync, and refuses to go below `min.insync.replicas`. */
export function setReplicationFactor(name: string, factor: number, options?: MoveOptions): Promise<Changed<Topic>>

/**
 * The moves that empty the `drain` brokers and even out the others and their leaders, with those that are running
 * already. Writes nothing.
 */
export function planRebalance(options?: RebalanceOptions): Promise<RebalancePlan>

/** Checks every move, then runs them in waves that fill no disk. Running it again resumes. */
export function reassign(
  moves: readonly Move[] | RebalancePlan | KafkaReassignment,
  options?: MoveOptions,
): Promise<MoveResult[]>

/** With how much of each move has been copied. */
export function listReassignments(
  selector: Selector | undefined,
  options: CallOptions & { sizes: true },
): Promise<SizedReassignment[]>
/** Without a selector, of all topics, internal ones too. */
export function listReassignments(
  selector?: Selector,
  options?: CallOptions & { sizes?: boolean },
): Promise<Reassignment[]>

/** Resolves with the partitions that went back to their old replicas. Throttles stay until `clearThrottles`. */
export function cancelReassignments(selector: Selector | 'all', options?: CallOptions): Promise<PartitionRef[]>

/** Hands each partition's leadership to its first replica. */
export function electPreferredLeaders(selector?: Selector, options?: CallOptions): Promise<Election[]>

/** Removes the throttles of partitions that are not moving, and the brokers' rates once nothing is, whoever set them. */
export function clearThrottles(options?: CallOptions): Promise<void>

export interface PartitionRef {
  topic: string
  partition: number
}

export interface Move extends PartitionRef {
  /** The target, preferred leader first. */
  replicas: number[]
  /** If the partition is no longer here, the call rejects with `STALE_PLAN`. */
  from?: number[]
}

export interface MoveOptions extends WaitOptions, ProgressOptions {
  /** Per broker: a number, or a size such as `'10MB'`. Needs `wait`. */
  throttleBytesPerSecond?: number | string
}

export interface RebalanceOptions extends CallOptions {
  /** What may move. All topics count as load. */
  topics?: Selector
  /** The brokers to empty. */
  drain?: readonly number[]
  /** Whether the brokers are to hold equally many replicas, which is the default, or bytes. */
  by?: 'count' | 'bytes'
  /** Gives each move its `bytes`, as `by: 'bytes'` does. */
  sizes?: boolean
}

export interface PlannedMove extends Move {
  /** To copy, with `sizes` or `by: 'bytes'`. It is left out, with a warning, if no broker shows the size. */
  bytes?: number
}

export interface RebalancePlan {
  /** Of a plan that the command line has saved. */
  version?: 1
  clusterId: string | null
  moves: PlannedMove[]
}

/** A file of `kafka-reassign-partitions.sh`. Each of the `log_dirs` has to be `'any'`. */
export interface KafkaReassignment {
  version?: number
  clusterId?: string | null
  partitions: readonly (Move & { log_dirs?: readonly string[] })[]
}

export type MoveResult = Changed<Move & { status: 'completed' | 'started' | 'unchanged' }>

/** The two lists are `null` before Kafka 2.4. */
export type Reassignment = Move & { adding: number[] | null; removing: number[] | null }

/** `bytes` is left out, with a warning, if a broker of the move does not answer. */
export type SizedReassignment = Reassignment & { bytes?: Bytes }

export type Election = PartitionRef & { leader: number | null; status: 'elected' | 'unchanged' | 'unavailable' }

// #region Topics as code

/** For a service's start-up: creates a missing topic, and reports how an existing one differs. Drift never fails it. */
export function ensureTopic(spec: TopicSpec, options?: EnsureOptions): Promise<EnsuredTopic>

/** `ensureTopic` for many, in shared requests. If any fails, it rejects with `BATCH_FAILED`, whose `results` list them all. */
export function ensureTopics(specs: readonly TopicSpec[], options?: EnsureOptions): Promise<EnsuredTopic[]>

/**
 * Reads files and folders of topic files, as YAML or JSON: ours, and those of Strimzi, Jikkou, Confluent for Kubernetes,
 * Redpanda's operator and topicctl. Rejects with `INVALID_FILE`, or with `POLICY_VIOLATION` for a breach of their rules.
 */
export function readTopicFiles(paths: string | readonly string[], options?: ReadOptions): Promise<TopicSpec[]>

/** Every problem of these files, by file and line. It needs no cluster, and rejects only for a bad argument. */
export function validateTopicFiles(
  paths: string | readonly string[],
  options?: ReadOptions & ReleaseOptions,
): Promise<Problem[]>

/** Every problem of these specs, in their order. It needs no cluster, and throws only for a bad option. */
export function validateTopics(specs: readonly TopicSpec[], options?: ReleaseOptions & { rules?: Rules }): Problem[]

/**
 * The cluster's topics as specs, ready to save as a topic file. With `release`, the config keys that it would refuse are
 * left out, each with a warning, and equal values are spelt alike.
 */
export function exportTopics(selector?: Selector, options?: CallOptions & ReleaseOptions): Promise<TopicSpec[]>

/**
 * Writes nothing, and finds the plan's `problems` by dry runs. `prune.config` also removes undeclared keys, and
 * `prune.topics` the undeclared topics that it picks.
 */
export function plan(
  specs: readonly TopicSpec[],
  options?: CallOptions & { prune?: { config?: boolean; topics?: Selector } },
): Promise<Plan>

/**
 * Checks every step and its risk before the first write, and again before its own. Steps that are done are skipped, so
 * a rerun resumes.
 */
export function apply(plan: Plan, options?: ApplyOptions): Promise<AppliedStep[]>

export interface ReadOptions {
  /** One of the files' `environments`. Files that have any need one to be chosen. */
  environment?: string
  /**
   * Of manifests that are for several clusters, reads those for this one. Write `namespace/name` if the name is in
   * several namespaces, with a star for the namespace if they are one cluster.
   */
  strimziCluster?: string
  /** A file or resource that is passed over, and might have declared a topic, is an error and not a warning. */
  strict?: boolean
}

export interface ReleaseOptions {
  /** The Apache Kafka release that the configs have to suit, such as `'4.0'`. */
  release?: string
}

/** What every managed topic has to keep to. A count that a spec leaves to the cluster is not checked. */
export interface Rules {
  /** Has to match the whole name. */
  name?: string | RegExp
  maxPartitions?: number
  minReplicationFactor?: number
  requireLabels?: readonly string[]
}

export interface Problem {
  code: ErrorCode
  message: string
  topic?: string
  file?: string
  line?: number
  /** Such as `partitions` or `config.retention.ms`. */
  field?: string
}

export interface EnsureOptions extends WriteOptions {
  /** Also apply the differences that have no risk, or an allowed one. */
  update?: boolean
  allow?: readonly Risk[]
}

export interface ApplyOptions extends WriteOptions, ProgressOptions, Pick<MoveOptions, 'throttleBytesPerSecond'> {
  allow?: readonly Risk[]
}

/** `drift` holds the differences that remain, or what the server has changed of a create. Both counts of a spec are minimums. */
export type EnsuredTopic = Changed<Topic & { action: 'created' | 'updated' | 'unchanged'; drift: Step[] }>

/** Plain JSON, made to be saved and reviewed. */
export interface Plan {
  version: 1
  clusterId: string | null
  steps: Step[]
  /** What the cluster would refuse. It is absent when there is nothing, and `apply` refuses a plan that has any. */
  problems?: Problem[]
}

export type Risk = 'data-loss' | 'key-remap' | 'data-movement' | 'topic-deletion'

/** `incarnation` is the topic's id, else its znode's czxid. An `impossible` step asks for fewer partitions. */
export type Step = { topic: string; incarnation: string | null; risk: Risk | null } & (
  | { action: 'create'; from: null; to: TopicSpec }
  | { action: 'set-config' | 'unset-config'; key: string; from: string | null; to: string | null }
  | { action: 'add-partitions' | 'set-replication-factor' | 'impossible'; from: number; to: number }
  | { action: 'delete'; from: TopicSpec; to: null }
)

export type AppliedStep = Changed<Step & { status: 'applied' | 'skipped' }>

// #region Errors and diagnostics

/** Every failure. The message says what failed, why, and what to do. */
export class AdminError extends Error {
  constructor(code: ErrorCode, message: string, details?: ErrorDetails)
  readonly code: ErrorCode
  /** `'applied'`: written, but the wait failed. `'unknown'`: a reply was lost; look before you act. */
  readonly outcome: 'not-applied' | 'applied' | 'unknown'
  /** Whether the same call may succeed later. */
  readonly retriable: boolean
  readonly topic?: string
  /** Kafka's own error number. */
  readonly kafkaCode?: number
  /** For a batch: one outcome per input, in order. */
  readonly results?: BatchResult[]
  /** For a mistake in a file: where. */
  readonly file?: string
  readonly line?: number
  readonly field?: string
}

export type ErrorDetails = Partial<
  Pick<AdminError, 'outcome' | 'topic' | 'kafkaCode' | 'results' | 'file' | 'line' | 'field'>
> & { cause?: unknown }

export type BatchResult<T = unknown> =
  { name: string; value: T; error?: undefined } | { name: string; value?: undefined; error: AdminError }

/** Later releases may add codes. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_TOPIC_NAME'
  | 'INVALID_PARTITIONS'
  | 'INVALID_REPLICATION_FACTOR'
  | 'INVALID_ASSIGNMENT'
  | 'INVALID_CONFIG'
  | 'INVALID_FILE'
  | 'TOPIC_EXISTS'
  | 'TOPIC_COLLISION'
  | 'TOPIC_NOT_FOUND'
  | 'TOPIC_IN_USE'
  | 'INTERNAL_TOPIC'
  | 'DELETION_DISABLED'
  | 'REASSIGNMENT_IN_PROGRESS'
  | 'CONNECTION_FAILED'
  | 'TIMEOUT'
  | 'ABORTED'
  | 'CLOSED'
  | 'AUTHENTICATION_FAILED'
  | 'NOT_AUTHORIZED'
  | 'POLICY_VIOLATION'
  | 'WRONG_CLUSTER'
  | 'READ_ONLY'
  | 'UNSUPPORTED'
  | 'LIMIT_EXCEEDED'
  | 'UNSAFE_CHANGE'
  | 'STALE_PLAN'
  | 'BATCH_FAILED'
  | 'CLUSTER_ERROR'
  | 'INTERNAL_ERROR'

/** What the diagnostics channel `kafka-topic-admin:warning` carries. */
export interface Warning {
  code:
    | 'BROKERS_UNREACHABLE'
    | 'CALLBACK_FAILED'
    | 'CHECK_SKIPPED'
    | 'CONFIG_OVERWRITTEN'
    | 'DAMAGED_ZNODE'
    | 'DRIFT'
    | 'FILE_SKIPPED'
    | 'MOVE_STALLED'
    | 'THROTTLE_KEPT'
    | 'TOO_FEW_IN_SYNC'
    | 'TOPIC_RECREATED'
    | 'UNBALANCED'
  message: string
  operation: string
  topic?: string
}

/** The context of the tracing channel `kafka-topic-admin:operation`. */
export interface OperationContext {
  operation: string
  /** The topics that the call names; empty for a filter. */
  topics: string[]
  result?: unknown
  error?: AdminError
}

// #region Configs

/** Kafka's keys, and any other that the broker knows. */
export type TopicConfig = KnownConfig & { [key: string]: ConfigValue | undefined }

export type ConfigPatch = { [Key in keyof KnownConfig]?: KnownConfig[Key] | null } & {
  [key: string]: ConfigValue | null | undefined
}

export type ConfigValue = string | number | bigint | boolean | readonly string[]

/** A number beyond 2^53 is refused: use a bigint or a string. */
export type Whole = number | bigint | string

/** Milliseconds, or `'500ms'`, `'30s'`, `'15m'`, `'12h'`, `'7d'`. */
export type Duration = Whole

/** Bytes, or `'10MB'` in powers of 1000, or `'1GiB'` in powers of 1024. */
export type Size = Whole

/** Suggests these words, and takes any string. */
export type Choice<Word extends string> = Word | (string & Record<never, never>)

export interface ConfigEntry {
  value: string | null
  source: 'topic' | 'broker' | 'cluster' | 'static' | 'default' | 'unknown'
}

/** Made from the addon's catalogue by `npm run generate`. */
export interface KnownConfig {
  /** Drop old records, keep the latest per key, or both. */
  'cleanup.policy'?: Choice<'delete' | 'compact'> | readonly string[]
  /** The gzip level; -1 is gzip's default. */
  'compression.gzip.level'?: Whole
  /** The LZ4 level. */
  'compression.lz4.level'?: Whole
  /** How the broker stores batches. */
  'compression.type'?: Choice<'producer' | 'uncompressed' | 'gzip' | 'snappy' | 'lz4' | 'zstd'>
  /** The Zstandard level. */
  'compression.zstd.level'?: Whole
  /** How long compaction keeps tombstones. */
  'delete.retention.ms'?: Duration
  /** Whether share groups may use the topic for dead letters. */
  'errors.deadletterqueue.group.enable'?: boolean | string
  /** How long a dropped segment stays on disk. */
  'file.delete.delay.ms'?: Duration
  /** Records between forced writes to disk. */
  'flush.messages'?: Whole
  /** Time between forced writes to disk. */
  'flush.ms'?: Duration
  /** Replicas that are throttled as followers. */
  'follower.replication.throttled.replicas'?: string | readonly string[]
  /** Bytes between entries of the offset index. */
  'index.interval.bytes'?: Size
  /** Replicas that are throttled as leaders. */
  'leader.replication.throttled.replicas'?: string | readonly string[]
  /** Bytes kept on the broker with tiered storage; -2 follows retention.bytes. */
  'local.retention.bytes'?: Size
  /** Time kept on the broker with tiered storage; -2 follows retention.ms. */
  'local.retention.ms'?: Duration
  /** The longest that a record waits for compaction. */
  'max.compaction.lag.ms'?: Duration
  /** The largest record after decompression. */
  'max.decompressed.message.bytes'?: Size
  /** The largest batch that a producer may send. */
  'max.message.bytes'?: Size
  /** Whether old consumers get old formats. Removed in Kafka 4. */
  'message.downconversion.enable'?: boolean | string
  /** The record format on disk. Removed in Kafka 4. */
  'message.format.version'?: string
  /** How far ahead a record's timestamp may be. */
  'message.timestamp.after.max.ms'?: Duration
  /** How far behind a record's timestamp may be. */
  'message.timestamp.before.max.ms'?: Duration
  /** How far off a record's timestamp may be. Removed in Kafka 4. */
  'message.timestamp.difference.max.ms'?: Duration
  /** Whose clock stamps a record. */
  'message.timestamp.type'?: Choice<'CreateTime' | 'LogAppendTime'>
  /** The uncompacted share of the log at which compaction starts. */
  'min.cleanable.dirty.ratio'?: number | string
  /** How long a record is safe from compaction. */
  'min.compaction.lag.ms'?: Duration
  /** Replicas that must be in sync for acks=all. */
  'min.insync.replicas'?: Whole
  /** Whether a new segment takes its full size at once. */
  preallocate?: boolean | string
  /** Bytes that may wait before going to tiered storage. */
  'remote.copy.lag.bytes'?: Size
  /** How long a segment waits before going to tiered storage. */
  'remote.copy.lag.ms'?: Duration
  /** Stops copying to tiered storage. */
  'remote.log.copy.disable'?: boolean | string
  /** Drops remote data when tiered storage is turned off. */
  'remote.log.delete.on.disable'?: boolean | string
  /** Whether the topic uses tiered storage. */
  'remote.storage.enable'?: boolean | string
  /** Bytes kept per partition; -1 is unlimited. */
  'retention.bytes'?: Size
  /** How long records are kept; -1 is for ever. */
  'retention.ms'?: Duration
  /** The size of a segment file; at least 1MiB on Kafka 4. */
  'segment.bytes'?: Size
  /** The size of a segment's index. */
  'segment.index.bytes'?: Size
  /** The most that is taken off segment.ms at random. */
  'segment.jitter.ms'?: Duration
  /** The age at which a segment is closed. */
  'segment.ms'?: Duration
  /** Whether a replica that is behind may lead, losing records. */
  'unclean.leader.election.enable'?: boolean | string
}
