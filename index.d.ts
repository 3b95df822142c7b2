/// <reference lib="es2018.asynciterable" />
/// <reference lib="esnext.disposable" />

// #region Connecting

/**
 * A connection to one cluster. Every function of this module that talks to a cluster is also a method of it.
 * Sockets open on first use and never keep the process alive, so closing is optional. Without an address in `options`,
 * it looks in the places that `configure` lists.
 *
 * @throws `INVALID_ARGUMENT` from the constructor, if an option or a `KAFKA_*` variable is wrong.
 * @example
 * const admin = new Admin({ brokers: 'kafka:9092', readOnly: true })
 * console.log(await admin.listTopics()) // => [ 'orders', 'payments' ]
 * await admin.close()
 */
export class Admin {
  constructor(options?: AdminOptions)
  /** Creates a topic, and resolves once a producer's first write would be accepted. */
  createTopic: typeof createTopic
  /** Creates several topics, and returns them in the order of `specs`. */
  createTopics: typeof createTopics
  /** Returns a topic's partitions, replicas and config overrides. */
  describeTopic: typeof describeTopic
  /** Describes several topics, sorted by name. */
  describeTopics: typeof describeTopics
  /** Returns the names of the topics, sorted. */
  listTopics: typeof listTopics
  /** Says whether a topic exists. */
  topicExists: typeof topicExists
  /** Returns the cluster's id and its live brokers. */
  describeCluster: typeof describeCluster
  /** Returns every config value that applies to a topic, and where each comes from. */
  describeTopicConfig: typeof describeTopicConfig
  /** Changes a topic's config. */
  alterTopicConfig: typeof alterTopicConfig
  /** Adds partitions until the topic has `total`, and resolves once they take writes. */
  increasePartitions: typeof increasePartitions
  /** Deletes a topic and its records. */
  deleteTopic: typeof deleteTopic
  /** Deletes several topics, and returns the results in the order of `names`. */
  deleteTopics: typeof deleteTopics
  /** Drops a topic's records and keeps the topic, with its id, partitions and config. */
  purgeTopic: typeof purgeTopic
  /** Finds the partitions that are unavailable, refuse writes or lack replicas, and says why. */
  checkHealth: typeof checkHealth
  /** Follows topics as they change. */
  watchTopics: typeof watchTopics
  /** Changes how many replicas each partition of a topic has, and resolves once the new ones are in sync. */
  setReplicationFactor: typeof setReplicationFactor
  /**
   * Plans the moves that spread replicas and leaders evenly over the brokers, and that empty the brokers in `drain`.
   */
  planRebalance: typeof planRebalance
  /** Moves partitions to other brokers, and resolves once they have arrived. */
  reassign: typeof reassign
  /** Lists the partitions that are being moved, whoever started the moves. */
  listReassignments: typeof listReassignments
  /** Cancels running moves, and returns the partitions that went back to their old replicas. */
  cancelReassignments: typeof cancelReassignments
  /** Makes the first replica of each partition its leader, if that replica is in sync. */
  electPreferredLeaders: typeof electPreferredLeaders
  /** Removes the replication throttles that no move needs, whoever set them. */
  clearThrottles: typeof clearThrottles
  /** Returns the cluster's topics as specs, ready to save as a topic file. */
  exportTopics: typeof exportTopics
  /** Compares specs with the cluster, and returns the steps that would make the cluster match them. */
  plan: typeof plan
  /** Carries out the steps of a plan. */
  apply: typeof apply
  /** Creates a topic if it is missing, and otherwise reports how it differs from the spec. */
  ensureTopic: typeof ensureTopic
  /** Does what `ensureTopic` does for several topics, in few requests. */
  ensureTopics: typeof ensureTopics
  /** Lets pending calls finish, ends the watches and closes the sockets. Later calls reject with `CLOSED`. */
  close(): Promise<void>
  /** Calls `close()` at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>
}

/**
 * Sets the default connection, which this module's functions use. Pending calls finish on the old connection, and its
 * watches end.
 *
 * If you give no address or never call this, the address comes from `KAFKA_BOOTSTRAP_SERVERS`, `KAFKA_BROKERS` or
 * `KAFKA_ZOOKEEPER_CONNECT`, in that order. With none of them set it is `localhost`.
 *
 * @throws `INVALID_ARGUMENT` if an option or a `KAFKA_*` variable is wrong.
 * @example
 * configure({ brokers: 'kafka-1:9092,kafka-2:9092', timeoutMs: 10_000 })
 * console.log(await listTopics()) // => [ 'orders', 'payments' ]
 */
export function configure(options?: AdminOptions): void

/**
 * Closes the default connection. It ends the watches and lets pending calls finish. The next call connects again.
 *
 * @throws Nothing. It never rejects.
 * @example
 * await createTopic('invoices', 6, 3)
 * await close()
 * console.log(await topicExists('invoices')) // => true
 */
export function close(): Promise<void>

/**
 * Reads a Kafka client's properties file, and returns it as options for `configure` or an `Admin`. It takes the keys of
 * Java's client and of librdkafka, as `--command-config` does: see [Client files](docs/client-files.md). The result
 * holds the file's secrets.
 *
 * @throws `INVALID_FILE` if the file is unreadable or wrong, or has a security setting that this package cannot honour.
 * @throws `INVALID_ARGUMENT` if `path` is empty or not a string.
 * @example
 * const admin = new Admin(await readClientConfig('client.properties'))
 * console.log(await admin.topicExists('orders')) // => true
 */
export function readClientConfig(path: string): Promise<AdminOptions>

/**
 * Where the cluster is, and how to log in. `brokers` or `zookeeper` chooses the route: whether calls go to the brokers,
 * or read and write ZooKeeper directly. [Connecting](docs/connecting.md) has recipes.
 */
export interface AdminOptions {
  /** ZooKeeper's address, as `host:port,host:port/chroot`. It works with Kafka 0.8.2 to 3.9. */
  zookeeper?: string
  /** Bootstrap addresses, for Kafka 2.0 and later. A scheme that says TLS, such as `SASL_SSL://`, turns `tls` on. */
  brokers?: string | readonly string[]
  /** How many milliseconds a call may go without progress before it fails. Default 30000. */
  timeoutMs?: number
  /** The name of this client in the brokers' logs and quotas. Default `kafka-topic-admin`. */
  clientId?: string
  /** Connects to the brokers with TLS. `true` trusts the authorities that Node does, `NODE_EXTRA_CA_CERTS` included. */
  tls?: boolean | TlsOptions
  /**
   * The login to the brokers. If you pass `sasl` or `tls` together with `zookeeper`, you must also pass `zookeeperTls`
   * or `zookeeperSasl`, since the first two do not protect the connection to ZooKeeper.
   */
  sasl?: SaslOptions
  /** Connects to ZooKeeper with TLS. Pass `false` if ZooKeeper is plain while the brokers need `tls` or `sasl`. */
  zookeeperTls?: boolean | TlsOptions
  /** The SASL login to ZooKeeper. If the brokers have `zookeeper.set.acl=true`, a write needs their own login. */
  zookeeperSasl?: { mechanism: 'digest-md5' | 'DIGEST-MD5'; username: string; password: string } | KerberosOptions
  /** The login for ACLs of ZooKeeper's `digest` scheme, which is not SASL. */
  zookeeperAuth?: { username: string; password: string }
  /** Calls reject with `WRONG_CLUSTER` unless the cluster has this id. `describeCluster` shows the id. */
  expectedClusterId?: string
  /** Every write rejects with `READ_ONLY`. Dry runs still work. */
  readOnly?: boolean
}

/**
 * TLS settings, named as in `node:tls`. Pass the contents of certificates and keys, not their paths. They may be PEM or
 * DER, or either of those in Base64.
 */
export interface TlsOptions {
  /** The certificate authorities to trust, in place of Node's. */
  ca?: string | Uint8Array | readonly (string | Uint8Array)[]
  /** This client's certificate and its chain, for a server that asks for one. */
  cert?: string | Uint8Array | readonly (string | Uint8Array)[]
  /** The private key of `cert`. */
  key?: string | Uint8Array
  /** A PKCS12 store, in place of `cert` and `key`. Without `ca`, the authorities in it are trusted too. */
  pfx?: string | Uint8Array
  /** The password that decrypts `key` or `pfx`. */
  passphrase?: string
  /** The name to expect in the server's certificate, in place of the host in its address. */
  servername?: string
  /** `false` accepts any certificate, so it does not prove who the server is. */
  rejectUnauthorized?: boolean
  /** `false` checks the certificate's chain but not its host name. */
  verifyHostname?: boolean
}

/** A login to the brokers: a password, an OAuth token, OAuth client credentials, Amazon MSK's IAM, or Kerberos. */
export type SaslOptions =
  | {
      mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512' | 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512'
      username: string
      password: string
    }
  | {
      mechanism: 'oauthbearer' | 'OAUTHBEARER'
      /**
       * Returns a token. It is called for each new connection, but the token of a slow call is reused for as long as
       * that call took: after a call of 8 seconds, for the next 8 seconds.
       */
      token: () => Promise<string | (({ token: string } | { value: string }) & { extensions?: Record<string, string> })>
    }
  | {
      mechanism: 'oauthbearer' | 'OAUTHBEARER'
      /** The URL at which the issuer grants tokens for client credentials. */
      tokenEndpoint: string
      /** This client's id at the issuer. */
      clientId: string
      /** This client's secret at the issuer. */
      clientSecret: string
      /** The scope to ask the issuer for. */
      scope?: string
      /** SASL extensions, which are sent to the broker with the token. */
      extensions?: Record<string, string>
    }
  | {
      mechanism: 'aws-msk-iam' | 'AWS_MSK_IAM'
      /** The AWS region. By default it is taken from the brokers' host names, or else from `AWS_REGION`. */
      region?: string
      /** By default the keys come from the `AWS_*` variables. For a role or a profile, pass the AWS SDK's provider. */
      credentials?: AwsCredentials | (() => Promise<AwsCredentials>)
    }
  | KerberosOptions

/**
 * A Kerberos login. Without a keytab or a password, it uses the ticket cache. It works on Linux only, and needs MIT's
 * Kerberos library.
 */
export interface KerberosOptions {
  /** Kafka's name for Kerberos. */
  mechanism: 'gssapi' | 'GSSAPI'
  /** The first part of the server's principal. Default `kafka`, or `zookeeper` in `zookeeperSasl`. */
  serviceName?: string
  /** Who to log in as. A password needs it. By default it is the ticket cache's principal, or the keytab's first. */
  principal?: string
  /** The path of a keytab file to log in with. */
  keytab?: string
  /** The password of `principal`. */
  password?: string
}

/** The keys that sign a login to Amazon MSK. */
export interface AwsCredentials {
  /** The id of the access key. */
  accessKeyId: string
  /** The secret of the access key. */
  secretAccessKey: string
  /** The token that comes with temporary credentials. */
  sessionToken?: string
}

// #region Shared by many calls

/** The options of every call to a cluster. */
export interface CallOptions {
  /** The most milliseconds that the whole call may take, whether or not it makes progress. */
  timeoutMs?: number
  /** Ends the call with `ABORTED`. An abort never undoes a write or cancels a move. */
  signal?: AbortSignal
}

/** The options of a call that has a dry run. */
export interface WriteOptions extends CallOptions {
  /** Makes the checks of the real call, and writes nothing. */
  dryRun?: boolean
}

/** The options of a call that waits for its change to take effect. */
export interface WaitOptions extends WriteOptions {
  /** `false` resolves as soon as the cluster has accepted the change, without waiting for it to take effect. */
  wait?: boolean
}

/** The options of a call that can take long. */
export interface ProgressOptions {
  /** Called as the work advances. If it throws, the call goes on, with the warning `CALLBACK_FAILED`. */
  onProgress?: (progress: Progress) => void
}

/** How far a call has come. */
export interface Progress {
  /** How many items are finished. */
  done: number
  /** How many items there are. */
  total: number
  /** What the items are: the topics of a create, the partitions of a move, or the steps of a plan. */
  unit: 'topics' | 'partitions' | 'steps'
  /**
   * How much the moves have copied, if the sizes of all their partitions can be read. It is updated every second, and
   * its `total` grows while producers write to those partitions.
   */
  bytes?: Bytes
}

/** How much of a copy has been made. */
export interface Bytes {
  /** The bytes copied so far. */
  done: number
  /** The bytes to copy in all. */
  total: number
}

/**
 * The result of a call that changes something. After a dry run it has `dryRun: true`, and a new partition has
 * `replicas: []` if the cluster would choose its brokers.
 */
export type Changed<T> = T & { dryRun?: true }

// #region Creating topics

/**
 * Creates a topic, and resolves once a producer's first write would be accepted. Pass a name and the two counts, or a
 * `TopicSpec`. A count that you leave out is the cluster's default, which needs the broker route and Kafka 2.4.
 *
 * @throws `TOPIC_EXISTS` if the name is taken, unless you pass `ifNotExists`.
 * @throws `TOPIC_COLLISION` if the name differs from another topic's only in `.` and `_`.
 * @throws `INTERNAL_TOPIC` if the name is that of one of Kafka's own topics.
 * @throws `INVALID_PARTITIONS` if `partitions` is below 1.
 * @throws `INVALID_REPLICATION_FACTOR` if the factor is below 1, or above the number of brokers.
 * @throws `INVALID_ASSIGNMENT` if `assignment` is uneven or names a wrong broker, or `rackAware` cannot be met.
 * @throws `INVALID_CONFIG` if a config key is unknown, or its value is wrong.
 * @example
 * await createTopic('invoices', 6, 3) // 6 partitions, 3 replicas of each
 *
 * const spec = { name: 'refunds', partitions: 3, config: { 'retention.ms': '30d' } }
 * const { created } = await createTopic(spec, { ifNotExists: true })
 * console.log(created) // => true
 */
export function createTopic(
  name: string,
  partitions?: number,
  replicationFactor?: number,
  options?: CreateOptions & Pick<TopicSpec, 'assignment' | 'config' | 'placement' | 'rackAware'>,
): Promise<CreatedTopic>
export function createTopic(spec: TopicSpec, options?: CreateOptions): Promise<CreatedTopic>

/**
 * Creates several topics, and returns them in the order of `specs`. One that fails does not stop the others.
 *
 * @throws `BATCH_FAILED` if any topic fails. The error's `results` has each topic, or its error from `createTopic`.
 * @example
 * const topics = await createTopics([
 *   { name: 'invoices', partitions: 6, replicationFactor: 3 },
 *   { name: 'customers', partitions: 3, config: { 'cleanup.policy': 'compact' } },
 * ])
 * console.log(topics.map(({ name }) => name)) // => [ 'invoices', 'customers' ]
 */
export function createTopics(
  specs: readonly TopicSpec[],
  options?: CreateOptions & ProgressOptions,
): Promise<CreatedTopic[]>

// #region Listing and describing

/**
 * Returns a topic's partitions, replicas and config overrides. Options add its offsets, sizes and consumer groups.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic.
 * @example
 * const { partitions, config } = await describeTopic('orders', { offsets: true })
 * console.log(partitions[0].replicas) // => [ 1, 2 ]
 * console.log(partitions[0].offsets) // => { earliest: 0, latest: 120 }
 * console.log(config) // => { 'retention.ms': '604800000' }
 */
export function describeTopic(name: string, options?: DescribeOptions): Promise<Topic>

/**
 * Describes several topics, sorted by name. Without a selector it describes all but Kafka's internal topics.
 *
 * @throws `TOPIC_NOT_FOUND` if the selector is a list of names, and one of them does not exist.
 * @example
 * const empty = await describeTopics({ exclude: /^test-/ }, { only: 'empty' })
 * console.log(empty.map(({ name }) => name)) // => [ 'payments' ]
 */
export function describeTopics(
  selector?: Selector,
  options?: DescribeOptions & {
    /** Keeps the topics that match any of these filters. Each still lists all its partitions. */
    only?: HealthFilter | readonly HealthFilter[]
  },
): Promise<Topic[]>

/**
 * Returns the names of the topics, sorted. Without a selector it lists all but Kafka's internal topics. Given a list of
 * names, it returns those that exist.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists.
 * @example
 * console.log(await listTopics()) // => [ 'orders', 'payments' ]
 * console.log(await listTopics({ prefix: 'pay' })) // => [ 'payments' ]
 */
export function listTopics(selector?: Selector, options?: CallOptions): Promise<string[]>

/**
 * Says whether a topic exists. Like every read, it never makes a broker auto-create the topic.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists.
 * @example
 * console.log(await topicExists('orders')) // => true
 */
export function topicExists(name: string, options?: CallOptions): Promise<boolean>

/**
 * Returns the cluster's id and its live brokers.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists.
 * @example
 * const { brokers } = await describeCluster()
 * console.log(brokers.map(({ id }) => id)) // => [ 1, 2, 3 ]
 */
export function describeCluster(
  options?: CallOptions & {
    /** Adds `usedBytes` and `freeBytes` to each broker. */
    disks?: boolean
  },
): Promise<Cluster>

/**
 * Returns every config value that applies to a topic, and where each comes from. On the ZooKeeper route it returns only
 * the topic's own overrides.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic.
 * @example
 * const config = await describeTopicConfig('orders')
 * console.log(config['retention.ms']) // => { value: '604800000', source: 'topic' }
 * console.log(config['cleanup.policy']) // => { value: 'delete', source: 'default' }
 */
export function describeTopicConfig(name: string, options?: CallOptions): Promise<Record<string, ConfigEntry>>

// #region Changing and deleting

/**
 * Changes a topic's config. It sets the keys in `patch`, removes the overrides whose value is `null`, and keeps all
 * other keys as they are.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic.
 * @throws `INVALID_CONFIG` if a key is unknown, or its value is wrong.
 * @example
 * const { config } = await alterTopicConfig('orders', { 'max.message.bytes': '2MiB', 'retention.ms': null })
 * console.log(config) // => { 'max.message.bytes': '2097152' }
 */
export function alterTopicConfig(name: string, patch: ConfigPatch, options?: WriteOptions): Promise<Changed<Topic>>

/**
 * Adds partitions until the topic has `total`, and resolves once they take writes. Producers then send many keys to
 * another partition than before, and Kafka cannot undo it. An `assignment` lists only the new partitions.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic.
 * @throws `INVALID_PARTITIONS` if the topic already has `total` partitions or more.
 * @throws `INVALID_ASSIGNMENT` if `assignment` has the wrong number of partitions or replicas, or names a wrong broker.
 * @throws `INVALID_REPLICATION_FACTOR` if too few brokers are left for the topic's factor.
 * @throws `REASSIGNMENT_IN_PROGRESS` if the topic's replicas are being moved.
 * @throws `INTERNAL_TOPIC` if it is one of Kafka's own topics.
 * @example
 * const { partitions } = await increasePartitions('orders', 12)
 * console.log(partitions.length) // => 12
 */
export function increasePartitions(
  name: string,
  total: number,
  options?: WaitOptions & Pick<TopicSpec, 'assignment' | 'placement'>,
): Promise<Changed<Topic>>

/**
 * Deletes a topic and its records. It resolves once the topic is gone from every broker and its name is free.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic, or none with `expectedId`, unless you pass `ifExists`.
 * @throws `TOPIC_IN_USE` if you pass `ifUnused`, and a consumer group has a member on the topic.
 * @throws `INTERNAL_TOPIC` if it is one of Kafka's own topics.
 * @throws `DELETION_DISABLED` if the cluster has `delete.topic.enable=false`.
 * @example
 * console.log(await deleteTopic('payments', { ifUnused: true })) // => { name: 'payments', deleted: true }
 * console.log(await deleteTopic('payments', { ifExists: true })) // => { name: 'payments', deleted: false }
 */
export function deleteTopic(name: string, options?: DeleteOptions): Promise<DeletedTopic>

/**
 * Deletes several topics, and returns the results in the order of `names`. One that fails does not stop the others.
 *
 * @throws `BATCH_FAILED` if any topic fails. The error's `results` has each result, or its error from `deleteTopic`.
 * @example
 * const results = await deleteTopics(['payments', 'refunds'], { ifExists: true })
 * console.log(results.map(({ deleted }) => deleted)) // => [ true, false ]
 */
export function deleteTopics(names: readonly string[], options?: DeleteOptions): Promise<DeletedTopic[]>

/**
 * Drops a topic's records and keeps the topic, with its id, partitions and config. It drops every record that has been
 * acknowledged so far, or with `before` or `beforeOffsets` only the older ones. The result has the new offsets.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic, or none with `expectedId`.
 * @throws `TOPIC_IN_USE` if you pass `ifUnused`, and a consumer group has a member on the topic.
 * @throws `INTERNAL_TOPIC` if it is one of Kafka's own topics.
 * @throws `POLICY_VIOLATION` if the topic is compacted, and its `cleanup.policy` does not include `delete`.
 * @throws `CLUSTER_ERROR` if a partition has no leader.
 * @example
 * const threeDaysAgo = new Date(Date.now() - 3 * 86_400_000)
 * const { droppedRecords } = await purgeTopic('orders', { before: threeDaysAgo })
 * console.log(droppedRecords) // => 300
 */
export function purgeTopic(name: string, options?: PurgeOptions): Promise<PurgedTopic>

// #region Placing replicas and keys

/**
 * Places replicas on brokers by Kafka's own algorithm, without a cluster. It returns the broker ids of each partition,
 * which you can pass as an `assignment`.
 *
 * @throws `INVALID_PARTITIONS` if `partitions` is below 1.
 * @throws `INVALID_REPLICATION_FACTOR` if the factor is below 1, or above the number of brokers.
 * @throws `INVALID_ASSIGNMENT` if only some brokers have a rack, and `rackAware` is `'enforced'`.
 * @throws `INVALID_ARGUMENT` if a broker is listed twice, or an option is wrong.
 * @throws `LIMIT_EXCEEDED` if there are too many partitions or replicas.
 * @example
 * console.log(assignReplicas([1, 2, 3], 3, 2, { startIndex: 0 })) // => [ [ 1, 2 ], [ 2, 3 ], [ 3, 1 ] ]
 */
export function assignReplicas(
  brokers: readonly (number | { id: number; rack?: string | null })[],
  partitions: number,
  replicationFactor: number,
  options?: {
    /** The position, among the brokers, of the one that leads partition 0. By default it is random. */
    startIndex?: number
    /** How many brokers to skip between a leader and its first follower. Default `startIndex`, or else random. */
    shift?: number
    /** The id of the first partition to place, for adding partitions to a topic. Default 0. */
    startPartition?: number
    /** Whether to spread each partition over racks. Default `'enforced'`. */
    rackAware?: RackMode
  },
): number[][]

/**
 * Returns the partition to which Java's producer sends a key, without a cluster. A string is encoded as UTF-8.
 *
 * @throws `INVALID_PARTITIONS` if `partitionCount` is below 1.
 * @throws `INVALID_ARGUMENT` if `key` is neither a string nor bytes.
 * @example
 * console.log(partitionFor('customer-42', 3)) // => 0
 * console.log(partitionFor('customer-42', 12)) // => 9
 */
export function partitionFor(key: string | Uint8Array, partitionCount: number): number

// #region Topics

/** What a topic should look like. */
export interface TopicSpec {
  /** 1 to 249 of the characters `a-z A-Z 0-9 . _ -`. */
  name: string
  /** The number of partitions. Leave it out for the cluster's default, which needs the broker route and Kafka 2.4. */
  partitions?: number
  /** The replicas of each partition. Leave it out for the cluster's default, which needs the same as `partitions`. */
  replicationFactor?: number
  /** The broker ids of each partition, with its preferred leader first. In a spec it replaces the two counts. */
  assignment?: readonly (readonly number[])[]
  /** The topic's config overrides, such as `{ 'retention.ms': '7d' }`. */
  config?: TopicConfig
  /** `'default'` places replicas as the cluster's own tool would. `'balanced'` prefers the brokers with the fewest. */
  placement?: 'default' | 'balanced'
  /** Whether to spread each partition over racks. By default it does as the cluster would. */
  rackAware?: RackMode
  /** A note for people. It is never sent to Kafka. */
  description?: string
  /** Labels for people, and for the rule `requireLabels`. They are never sent to Kafka. */
  labels?: Record<string, string>
  /** `false` declares a topic that someone else looks after. It is never created, changed or pruned. */
  managed?: boolean
}

/**
 * How racks affect placement. `'enforced'` and `'safe'` spread each partition over the racks. If only some brokers have
 * a rack, `'enforced'` fails and `'safe'` ignores racks. `'disabled'` always ignores them.
 */
export type RackMode = 'enforced' | 'safe' | 'disabled'

/** The options of `createTopic` and `createTopics`. */
export interface CreateOptions extends WaitOptions {
  /** If the topic exists, resolves with it and `created: false`. It is not compared with what you asked for. */
  ifNotExists?: boolean
}

/** The options of `describeTopic` and `describeTopics`. */
export interface DescribeOptions extends CallOptions {
  /** Adds each partition's earliest and latest offset. */
  offsets?: boolean
  /** Adds each partition's `sizeBytes`. */
  sizes?: boolean
  /** Adds each partition's `eligibleLeaders`, which Kafka has from release 4 on. */
  eligibleLeaders?: boolean
  /** Adds the consumer groups that read the topic, and their lag. */
  consumers?: boolean
  /** Adds the time of the topic's newest record. It needs Kafka 3.0. */
  lastWrite?: boolean
  /** `false` skips reading the config, which is the costly part. The result then has `config: null`. */
  config?: boolean
}

/** The options of `deleteTopic` and `deleteTopics`. */
export interface DeleteOptions extends WaitOptions {
  /** If the topic does not exist, resolves with `deleted: false`. */
  ifExists?: boolean
  /** The `id` that the topic must have. A topic with the same name and another id is treated as missing. */
  expectedId?: string
  /**
   * Rejects with `TOPIC_IN_USE` while a consumer group has a member on the topic. If the groups cannot be read, the
   * call fails too.
   */
  ifUnused?: boolean
}

/** The options of `purgeTopic`. Pass `before` or `beforeOffsets`, not both. */
export interface PurgeOptions extends WriteOptions, Pick<DeleteOptions, 'expectedId' | 'ifUnused'> {
  /** Drops only older records. Each partition keeps its first record from this time or later, and all after it. */
  before?: Date
  /** The first offset to keep in each partition, such as `{ 0: 100 }`. The other partitions keep everything. */
  beforeOffsets?: Record<number, number>
}

/**
 * Chooses topics: a list of exact names, or a filter. A topic has to pass every field of a filter. Kafka's internal
 * topics are left out, unless you name them or pass `internal`.
 */
export type Selector =
  | readonly string[]
  | {
      /** Takes only the topics that match. */
      include?: Matcher
      /** Leaves out the topics that match. */
      exclude?: Matcher
      /** Takes only the topics whose names start with this. */
      prefix?: string
      /** Takes Kafka's internal topics too. */
      internal?: boolean
    }

/** A name, a `RegExp`, or a list of them. A string is always an exact name, and never a pattern. */
export type Matcher = string | RegExp | readonly (string | RegExp)[]

/**
 * A filter for the option `only` of `describeTopics`. It matches a topic in these cases:
 *
 * - `'under-replicated'`: a partition has a replica that is out of sync.
 * - `'unavailable'`: a partition has no leader.
 * - `'under-min-isr'`: a partition has fewer replicas in sync than `min.insync.replicas`, or has no leader.
 * - `'at-min-isr'`: a partition has exactly `min.insync.replicas` replicas in sync.
 * - `'with-overrides'`: the topic overrides a config key.
 * - `'empty'`: the topic has no records.
 * - `'no-consumers'`: no consumer group has a member on the topic or an offset in it.
 */
export type HealthFilter =
  'under-replicated' | 'unavailable' | 'under-min-isr' | 'at-min-isr' | 'with-overrides' | 'empty' | 'no-consumers'

/** A topic as the cluster has it. */
export interface Topic {
  /** The topic's name. */
  name: string
  /** Kafka's id for the topic, or `null` if the cluster has no topic ids. */
  id: string | null
  /** Whether it is one of Kafka's own topics, such as `__consumer_offsets`. */
  internal: boolean
  /** Whether its deletion has been requested, and has not finished. */
  markedForDeletion: boolean
  /** The replicas of each partition. It does not count those that a move is adding. */
  replicationFactor: number
  /** The topic's own overrides. It is `null` if you passed `config: false`, or this user may not read them. */
  config: Record<string, string> | null
  /** Its partitions. The list is empty if this user may not describe the topic, or its znode is damaged. */
  partitions: Partition[]
  /**
   * With the option `consumers`: the groups that have a member on the topic or an offset in it. It is `null` if the
   * groups cannot be read.
   */
  consumers?: Consumer[] | null
  /**
   * With the option `lastWrite`: the highest timestamp among its records, in milliseconds, or `null` if it has none. If
   * the time cannot be found out, the field is left out, with a warning.
   */
  lastWrite?: number | null
}

/** One partition of a topic. Brokers are given by their ids. */
export interface Partition {
  /** The partition's number, from 0. */
  id: number
  /** The broker that leads it, or `null` if none does. */
  leader: number | null
  /** The brokers that hold it, with the preferred leader first. */
  replicas: number[]
  /** The replicas that are in sync. */
  isr: number[]
  /** The replicas whose broker or log directory is down. */
  offlineReplicas: number[]
  /** With the option `offsets`: the first offset, and the one after the last record. `null` if it has no leader. */
  offsets?: { earliest: number; latest: number } | null
  /** With the option `sizes`: the size of the leader's copy. `null` if it has no leader. */
  sizeBytes?: number | null
  /** With the option `eligibleLeaders`: Kafka's eligible leader replicas, and the last known. `null` before Kafka 4. */
  eligibleLeaders?: { current: number[]; lastKnown: number[] } | null
}

/** The result of a create. `created` is `false` if you passed `ifNotExists` and the topic was already there. */
export type CreatedTopic = Changed<Topic & { created: boolean }>

/**
 * The result of a purge. With `before` or `beforeOffsets`, `droppedRecords` counts the records that went, and a dry run
 * shows the offsets that the real run would leave.
 */
export type PurgedTopic = Changed<Topic & { droppedRecords?: number }>

/** The result of a delete. `deleted` is `false` if you passed `ifExists` and there was no such topic. */
export type DeletedTopic = Changed<{ name: string; deleted: boolean }>

/** The result of `describeCluster`. */
export interface Cluster {
  /** The cluster's id, or `null` if it has none. */
  id: string | null
  /** Whether this connection goes through ZooKeeper or to the brokers. */
  route: 'zookeeper' | 'broker'
  /** The id of the broker that is the controller. It is `null` on KRaft, which does not tell clients. */
  controller: number | null
  /** The live brokers, sorted by id. */
  brokers: {
    id: number
    host: string
    port: number
    rack: string | null
    /** With the option `disks`: the size of the broker's replicas. `null` if it does not answer. */
    usedBytes?: number | null
    /** With `disks`: the free space in its log directories. `null` if it does not answer, and before Kafka 3.3. */
    freeBytes?: number | null
  }[]
}

// #region Health and watching

/**
 * Finds the partitions that are unavailable, refuse writes or lack replicas, and says why. Without a selector it checks
 * every topic, Kafka's internal ones too. [On call](docs/on-call.md) explains each cause.
 *
 * @throws `TOPIC_NOT_FOUND` if the selector is a list of names, and one of them does not exist.
 * @example
 * // While broker 3 is down:
 * const { ok, problems } = await checkHealth(['orders'])
 * console.log(ok, problems[0].code, problems[0].broker) // => false BROKER_DOWN 3
 */
export function checkHealth(selector?: Selector, options?: CallOptions): Promise<Health>

/**
 * Follows topics as they change. It first yields an `existing` event for each topic, and then an event for each change.
 * If your loop is slow, it gets the net change since its last event. The watch keeps the process alive until `break`,
 * an abort or `close()` ends it, and none of those is an error.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists. They are thrown from the loop.
 * @example
 * // Wait until the topic is there.
 * for await (const { type, topic } of watchTopics(['orders'])) {
 *   console.log(type, topic.name) // => existing orders
 *   if (type === 'existing' || type === 'created') break
 * }
 */
export function watchTopics(selector?: Selector, options?: WatchOptions): AsyncIterable<TopicEvent>

/** A consumer group, as it concerns one topic. */
export interface Consumer {
  /** The group's id. */
  group: string
  /** How many of the group's members read this topic. */
  members: number
  /** How many of the records that the topic still holds the group has yet to commit. */
  lag: number
  /** The group's offset and lag in each partition that has a leader. `offset` is `null` before its first commit. */
  partitions: { id: number; offset: number | null; lag: number }[]
}

/** The result of `checkHealth`. */
export interface Health {
  /** Whether there are no problems. */
  ok: boolean
  /** What is wrong. */
  problems: HealthProblem[]
}

/**
 * Something that is wrong with some partitions. One cause can give several problems, which then have the same message.
 * A partition that takes no writes is always listed under `UNAVAILABLE` or `REFUSING_WRITES`, even if `BROKER_DOWN`
 * lists it too.
 */
export interface HealthProblem {
  /** Whether the partitions miss a broker, take no reads or writes, refuse `acks=all`, or have a replica that lags. */
  code: 'BROKER_DOWN' | 'UNAVAILABLE' | 'REFUSING_WRITES' | 'UNDER_REPLICATED'
  /** The cause and its effects, for people. */
  message: string
  /** The broker that causes the problem, if one does. */
  broker?: number
  /** The partitions that have the problem. */
  partitions: PartitionRef[]
}

/** The options of `watchTopics`. */
export interface WatchOptions {
  /** Ends the watch, without an error. */
  signal?: AbortSignal
  /** The milliseconds between two polls of the cluster. Default 1000. */
  intervalMs?: number
  /** Also reports changes to config overrides. Each poll then reads the config of every watched topic. */
  config?: boolean
  /** The limit for each poll. If the first poll runs out of time the watch rejects. A later one only warns. */
  timeoutMs?: number
}

/** What `watchTopics` yields. */
export interface TopicEvent {
  /** What has happened. `created` comes once the topic takes writes. A replaced topic is `deleted`, then `created`. */
  type: 'existing' | 'created' | 'deleted' | 'partitions-added' | 'config-changed' | 'health-changed'
  /** The topic after the change. For `deleted`, it is the topic as it was last seen. */
  topic: Topic
  /** The topic before the change, for `partitions-added`, `config-changed` and `health-changed`. */
  previous?: Topic
}

// #region Moving replicas

/**
 * Changes how many replicas each partition of a topic has, and resolves once the new ones are in sync. It moves as few
 * replicas as it can. When it lowers the factor, it keeps the replicas that are in sync.
 *
 * @throws `TOPIC_NOT_FOUND` if there is no such topic.
 * @throws `INVALID_REPLICATION_FACTOR` if the factor is above the number of brokers, or below `min.insync.replicas`.
 * @throws `INVALID_ASSIGNMENT` if a partition has no leader, a broker that it keeps is down, or a disk would fill up.
 * @throws `REASSIGNMENT_IN_PROGRESS` if a partition is already being moved to another number of replicas.
 * @throws `STALE_PLAN` if someone else cancels the moves or changes the factor during the call.
 * @example
 * const topic = await setReplicationFactor('orders', 3, { throttleBytesPerSecond: '50MB' })
 * console.log(topic.replicationFactor) // => 3
 */
export function setReplicationFactor(name: string, factor: number, options?: MoveOptions): Promise<Changed<Topic>>

/**
 * Plans the moves that spread replicas and leaders evenly over the brokers, and that empty the brokers in `drain`. It
 * writes nothing: pass the plan to `reassign`. The plan also lists the running moves that it has to wait for.
 * [Replicas](docs/replicas.md) is the guide.
 *
 * @throws `TOPIC_NOT_FOUND` if `topics` is a list of names, and one of them does not exist.
 * @throws `INVALID_ARGUMENT` if `drain` names a broker that the cluster does not know.
 * @throws `INVALID_REPLICATION_FACTOR` if a drain would leave fewer brokers than a partition has replicas.
 * @throws `INVALID_ASSIGNMENT` if a partition to drain has no leader, has a replica on another broker that is down, or
 * fits on no other disk.
 * @throws `REASSIGNMENT_IN_PROGRESS` if a partition is being moved to a broker in `drain`.
 * @example
 * const rebalance = await planRebalance({ drain: [3] })
 * console.log(rebalance.moves.some(({ replicas }) => replicas.includes(3))) // => false
 * await reassign(rebalance, { throttleBytesPerSecond: '50MB' })
 * await electPreferredLeaders()
 */
export function planRebalance(options?: RebalanceOptions): Promise<RebalancePlan>

/**
 * Moves partitions to other brokers, and resolves once they have arrived. It checks every move before it starts the
 * first, and runs them in waves, in an order that fills no disk. If the call is interrupted, make it again to finish.
 *
 * @throws `TOPIC_NOT_FOUND` if a topic does not exist, or is deleted during its move.
 * @throws `INVALID_PARTITIONS` if a topic has no partition with that number.
 * @throws `INVALID_ASSIGNMENT` if a move names a broker twice or one that is down, has no leader to copy from, keeps a
 * lagging replica over one in sync, or would fill a disk.
 * @throws `REASSIGNMENT_IN_PROGRESS` if a partition is already being moved to other brokers, or ZooKeeper is running
 * another reassignment.
 * @throws `STALE_PLAN` if a partition is not on the brokers in `from`, or someone else cancels its move.
 * @throws `WRONG_CLUSTER` if the plan was made for another cluster.
 * @example
 * const [move] = await reassign([{ topic: 'orders', partition: 0, replicas: [1, 3] }])
 * console.log(move.status) // => completed
 */
export function reassign(
  moves: readonly Move[] | RebalancePlan | KafkaReassignment,
  options?: MoveOptions,
): Promise<MoveResult[]>

/**
 * Lists the partitions that are being moved, whoever started the moves. Without a selector it covers every topic,
 * Kafka's internal ones too.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists.
 * @example
 * // While payments is moving from brokers 1 and 2 to brokers 1 and 3:
 * const [move] = await listReassignments()
 * console.log(move.topic, move.adding, move.removing) // => payments [ 3 ] [ 2 ]
 */
export function listReassignments(
  selector: Selector | undefined,
  options: CallOptions & { sizes: true },
): Promise<SizedReassignment[]>
export function listReassignments(
  selector?: Selector,
  options?: CallOptions & {
    /** Adds `bytes` to each move, which says how much of it has been copied. */
    sizes?: boolean
  },
): Promise<Reassignment[]>

/**
 * Cancels running moves, and returns the partitions that went back to their old replicas. Their throttles stay until
 * you call `clearThrottles`.
 *
 * @throws `UNSUPPORTED` on the ZooKeeper route, and before Kafka 2.4.
 * @example
 * // While payments is moving:
 * console.log(await cancelReassignments('all')) // => [ { topic: 'payments', partition: 0 } ]
 * await clearThrottles()
 */
export function cancelReassignments(selector: Selector | 'all', options?: CallOptions): Promise<PartitionRef[]>

/**
 * Makes the first replica of each partition its leader, if that replica is in sync. Without a selector it covers all
 * but Kafka's internal topics.
 *
 * @throws `TOPIC_NOT_FOUND` if the selector is a list of names, and one of them does not exist.
 * @example
 * // After broker 1 has restarted:
 * const elections = await electPreferredLeaders(['orders'])
 * console.log(elections.map(({ status }) => status)) // => [ 'elected', 'unchanged', 'unchanged' ]
 */
export function electPreferredLeaders(selector?: Selector, options?: CallOptions): Promise<Election[]>

/**
 * Removes the replication throttles that no move needs, whoever set them. It takes them off every partition that is not
 * moving. If nothing is moving, it also removes the brokers' rates.
 *
 * @throws Only the codes of any call, which {@link AdminError} lists.
 * @example
 * await cancelReassignments(['payments'])
 * await clearThrottles()
 * console.log((await describeTopic('payments')).config) // => {}
 */
export function clearThrottles(options?: CallOptions): Promise<void>

/** Names one partition. */
export interface PartitionRef {
  /** The topic's name. */
  topic: string
  /** The partition's number, from 0. */
  partition: number
}

/** Where one partition should go. */
export interface Move extends PartitionRef {
  /** The brokers that should hold it, with the preferred leader first. */
  replicas: number[]
  /** The brokers that you expect to hold it now. If it is elsewhere, the call rejects with `STALE_PLAN`. */
  from?: number[]
}

/** The options of `reassign` and `setReplicationFactor`. */
export interface MoveOptions extends WaitOptions, ProgressOptions {
  /**
   * Limits how fast each broker copies replicas: a number, or a size such as `'10MB'`. The call removes the throttle
   * when the moves end, so it cannot be combined with `wait: false`.
   */
  throttleBytesPerSecond?: number | string
}

/** The options of `planRebalance`. */
export interface RebalanceOptions extends CallOptions {
  /** The topics that may move. The others stay where they are, and still count towards each broker's load. */
  topics?: Selector
  /** The ids of the brokers to empty. */
  drain?: readonly number[]
  /** What to even out: the number of replicas on each broker, which is the default, or their size. */
  by?: 'count' | 'bytes'
  /** Adds `bytes` to each move. `by: 'bytes'` does so too. */
  sizes?: boolean
}

/** A move of a `RebalancePlan`. */
export interface PlannedMove extends Move {
  /** With `sizes` or `by: 'bytes'`: how much it copies. If no broker shows the size, it is left out, with a warning. */
  bytes?: number
}

/** The result of `planRebalance`. It is plain JSON, which you can save and review. */
export interface RebalancePlan {
  /** The version of the format. Only a plan that the command line has saved has it. */
  version?: 1
  /** The cluster that the plan was made for. `reassign` refuses it on any other. */
  clusterId: string | null
  /** The moves to make. */
  moves: PlannedMove[]
}

/** The contents of a JSON file for `kafka-reassign-partitions.sh`. */
export interface KafkaReassignment {
  /** The version of the format, which has to be 1. */
  version?: number
  /** If it is given, `reassign` refuses the file on any other cluster. */
  clusterId?: string | null
  /** The moves to make. Every entry of `log_dirs` has to be `'any'`. */
  partitions: readonly (Move & { log_dirs?: readonly string[] })[]
}

/**
 * What became of a move. It is `'started'` with `wait: false` and in a dry run, and `'unchanged'` if the partition was
 * already there.
 */
export type MoveResult = Changed<Move & { status: 'completed' | 'started' | 'unchanged' }>

/** A running move, with the brokers that it adds and removes. Those two lists are `null` before Kafka 2.4. */
export type Reassignment = Move & { adding: number[] | null; removing: number[] | null }

/**
 * A running move, and how much it has copied. If one of its brokers does not answer, `bytes` is left out, with a
 * warning.
 */
export type SizedReassignment = Reassignment & { bytes?: Bytes }

/**
 * Who leads a partition after `electPreferredLeaders`. The status is `'unchanged'` if its first replica was already the
 * leader, and `'unavailable'` if that replica cannot lead.
 */
export type Election = PartitionRef & { leader: number | null; status: 'elected' | 'unchanged' | 'unavailable' }

// #region Topics as code

/**
 * Creates a topic if it is missing, and otherwise reports how it differs from the spec. It is made for a service's
 * start-up: many processes may call it at once, and a difference never makes it fail. A topic that already has more
 * partitions or replicas than the spec is left as it is.
 *
 * @throws `TOPIC_COLLISION` if the name differs from another topic's only in `.` and `_`.
 * @throws `INTERNAL_TOPIC` if the name is that of one of Kafka's own topics.
 * @throws `INVALID_PARTITIONS` if `partitions` is below 1.
 * @throws `INVALID_REPLICATION_FACTOR` if the factor is below 1, or there are still too few brokers when time runs out.
 * @throws `INVALID_ASSIGNMENT` if `assignment` is uneven or names a wrong broker, or `rackAware` cannot be met.
 * @throws `INVALID_CONFIG` if a config value is malformed, or the cluster refuses the config of a new topic.
 * @example
 * const { action, drift } = await ensureTopic({ name: 'orders', partitions: 3, config: { 'retention.ms': '30d' } })
 * console.log(action) // => unchanged
 * console.log(drift[0].action, drift[0].from, drift[0].to) // => set-config 604800000 2592000000
 */
export function ensureTopic(spec: TopicSpec, options?: EnsureOptions): Promise<EnsuredTopic>

/**
 * Does what `ensureTopic` does for several topics, in few requests. The results are in the order of `specs`.
 *
 * @throws `BATCH_FAILED` if any topic fails. The error's `results` has each topic, or its error from `ensureTopic`.
 * @example
 * const specs = [
 *   { name: 'orders', partitions: 3, config: { 'retention.ms': '30d' } },
 *   { name: 'invoices', partitions: 6 },
 * ]
 * const topics = await ensureTopics(specs, { update: true })
 * console.log(topics.map(({ action }) => action)) // => [ 'updated', 'created' ]
 */
export function ensureTopics(specs: readonly TopicSpec[], options?: EnsureOptions): Promise<EnsuredTopic[]>

/**
 * Reads [topic files](docs/topics-as-code.md), or folders of them, and returns their topics as specs. The files are
 * YAML or JSON, in this package's format or that of Strimzi, Jikkou, Confluent for Kubernetes, Redpanda's operator or
 * topicctl.
 *
 * @throws `INVALID_FILE` if a file is unreadable or wrong, or no topic is declared. The error has `file` and `line`.
 * @throws `POLICY_VIOLATION` if a topic breaks the files' `rules`.
 * @throws `INVALID_ARGUMENT` if `paths` is empty, or an option is wrong.
 * @example
 * const specs = await readTopicFiles('topics/')
 * console.log(specs.map(({ name }) => name)) // => [ 'orders', 'invoices' ]
 */
export function readTopicFiles(paths: string | readonly string[], options?: ReadOptions): Promise<TopicSpec[]>

/**
 * Checks topic files without a cluster, and returns every problem with its file and line. An empty list means that the
 * files are valid.
 *
 * @throws `INVALID_ARGUMENT` if `paths` is empty, or an option is wrong. A mistake in a file never makes it reject.
 * @example
 * const problems = await validateTopicFiles('draft.yaml', { release: '4.0' })
 * for (const { code, line, field } of problems) console.log(code, line, field) // => INVALID_PARTITIONS 4 partitions
 */
export function validateTopicFiles(
  paths: string | readonly string[],
  options?: ReadOptions & ReleaseOptions,
): Promise<Problem[]>

/**
 * Checks specs without a cluster, and returns every problem, in the order of `specs`. An empty list means that they are
 * valid.
 *
 * @throws `INVALID_ARGUMENT` if `specs` is not a list, or an option is wrong. A mistake in a spec never makes it throw.
 * @example
 * const problems = validateTopics([{ name: 'invoices', partitions: 100 }], { rules: { maxPartitions: 48 } })
 * for (const { code, topic } of problems) console.log(code, topic) // => POLICY_VIOLATION invoices
 */
export function validateTopics(
  specs: readonly TopicSpec[],
  options?: ReleaseOptions & {
    /** Your own rules, which every topic has to keep. */
    rules?: Rules
  },
): Problem[]

/**
 * Returns the cluster's topics as specs, ready to save as a topic file. With `release`, it leaves out the config keys
 * that this Kafka release would refuse, each with a warning. It then also writes each value in one standard spelling,
 * so that the exports of two clusters can be compared.
 *
 * @throws `TOPIC_NOT_FOUND` if the selector is a list of names, and one of them does not exist.
 * @example
 * console.log(await exportTopics(['payments'])) // => [ { name: 'payments', partitions: 1, replicationFactor: 2 } ]
 */
export function exportTopics(selector?: Selector, options?: CallOptions & ReleaseOptions): Promise<TopicSpec[]>

/**
 * Compares specs with the cluster, and returns the steps that would make the cluster match them. It writes nothing:
 * pass the plan to `apply`. It tries each step as a dry run, and lists what the cluster would refuse in the plan's
 * `problems`. A mistake in a spec makes it reject only if that shows without asking the cluster.
 *
 * @throws `INVALID_PARTITIONS` if a spec has fewer than 1 partition.
 * @throws `INVALID_REPLICATION_FACTOR` if a spec has a factor below 1.
 * @throws `INVALID_ASSIGNMENT` if a spec's `assignment` is malformed.
 * @throws `INVALID_CONFIG` if a config value is malformed.
 * @throws `TOPIC_COLLISION` if the names of two specs differ only in `.` and `_`.
 * @throws `INTERNAL_TOPIC` if a spec names one of Kafka's own topics.
 * @throws `INVALID_FILE` if you prune topics, and `readTopicFiles` passed over a file that might declare some.
 * @example
 * const { steps } = await plan([{ name: 'orders', partitions: 12 }, { name: 'invoices', partitions: 6 }])
 * for (const { topic, action, risk } of steps) console.log(topic, action, risk)
 * // => orders add-partitions key-remap
 * // => invoices create null
 */
export function plan(
  specs: readonly TopicSpec[],
  options?: CallOptions & {
    /** Also plans to remove what the specs do not declare. By default that is left alone. */
    prune?: {
      /** Removes the config overrides that a declared topic has and its spec does not. */
      config?: boolean
      /** Deletes the topics that this selector chooses and no spec declares. */
      topics?: Selector
    }
  },
): Promise<Plan>

/**
 * Carries out the steps of a plan. It checks every step and its risk before the first write, and checks each again just
 * before it is written. Steps that are already done are skipped, so an interrupted call can be made again. If the first
 * check refuses a step, nothing is written, and the error has the code that the call for that step would give:
 * `createTopic`, `alterTopicConfig`, `increasePartitions`, `setReplicationFactor` or `deleteTopic`.
 *
 * @throws `UNSAFE_CHANGE` if a step has a risk that is not in `allow`, is impossible, or would stop `acks=all` writes.
 * @throws `STALE_PLAN` if a topic has changed since the plan was made, or a problem that the plan lists has gone.
 * @throws `WRONG_CLUSTER` if the plan was made for another cluster.
 * @throws `BATCH_FAILED` if a step fails after the first check. The error's `results` says what became of every step.
 * @example
 * const changes = await plan([{ name: 'orders', partitions: 12 }])
 * const [step] = await apply(changes, { allow: ['key-remap'] })
 * console.log(step.action, step.status) // => add-partitions applied
 */
export function apply(plan: Plan, options?: ApplyOptions): Promise<AppliedStep[]>

/** The options of `readTopicFiles` and `validateTopicFiles`. */
export interface ReadOptions {
  /** Which of the files' `environments` to read. It is required if the files declare any. */
  environment?: string
  /**
   * Which cluster's manifests to read, if they are for several. If that name is in several namespaces, write
   * `namespace/name`. Write a star as the namespace if they are all one cluster.
   */
  strimziCluster?: string
  /** Fails, instead of warning, when it passes over a file or a resource that might declare a topic. */
  strict?: boolean
}

/** The options of a call that can check configs against a Kafka release. */
export interface ReleaseOptions {
  /** The Apache Kafka release that the configs have to suit, such as `'4.0'`. */
  release?: string
}

/** Rules that every managed topic has to keep. A count that a spec leaves to the cluster is not checked. */
export interface Rules {
  /** A regular expression that has to match the whole name. */
  name?: string | RegExp
  /** The most partitions that a topic may have. */
  maxPartitions?: number
  /** The lowest replication factor that a topic may have. */
  minReplicationFactor?: number
  /** The keys that every topic has to have in its `labels`. */
  requireLabels?: readonly string[]
}

/** A mistake in a spec or a topic file, or a step that the cluster would refuse. */
export interface Problem {
  /** What kind of mistake it is. */
  code: ErrorCode
  /** What is wrong, for people. */
  message: string
  /** The topic that it concerns. */
  topic?: string
  /** The file that it is in. */
  file?: string
  /** The line in that file, from 1. */
  line?: number
  /** The field that is wrong, such as `partitions` or `config.retention.ms`. */
  field?: string
}

/** The options of `ensureTopic` and `ensureTopics`. */
export interface EnsureOptions extends WriteOptions {
  /** Also changes an existing topic to match its spec. A change with a risk is made only if `allow` lists that risk. */
  update?: boolean
  /** The risks that `update` may take. By default it takes none. */
  allow?: readonly Risk[]
}

/** The options of `apply`. */
export interface ApplyOptions extends WriteOptions, ProgressOptions, Pick<MoveOptions, 'throttleBytesPerSecond'> {
  /** The risks that the steps may have. By default a plan with any risk is refused. */
  allow?: readonly Risk[]
}

/**
 * The result of `ensureTopic`. `action` says what the call did. `drift` lists how the topic still differs from its
 * spec, which includes anything that the server changed when it created the topic. It is not drift if the topic has
 * more partitions or replicas than the spec.
 */
export type EnsuredTopic = Changed<Topic & { action: 'created' | 'updated' | 'unchanged'; drift: Step[] }>

/** The result of `plan`. It is plain JSON, which you can save and review. */
export interface Plan {
  /** The version of the format. */
  version: 1
  /** The cluster that the plan was made for. `apply` refuses it on any other. */
  clusterId: string | null
  /** The changes to make. The list is empty if the cluster matches the specs. */
  steps: Step[]
  /** What the cluster would refuse. It is left out if there is nothing. `apply` refuses a plan that has problems. */
  problems?: Problem[]
}

/**
 * The harm that a step can do:
 *
 * - `'data-loss'`: it changes a config so that records can be lost, as a shorter retention does.
 * - `'key-remap'`: it adds partitions, so keys go to other partitions than before.
 * - `'data-movement'`: it changes the replication factor.
 * - `'topic-deletion'`: it deletes a topic.
 */
export type Risk = 'data-loss' | 'key-remap' | 'data-movement' | 'topic-deletion'

/**
 * One change to one topic, with the value before it in `from` and after it in `to`. The action is `'impossible'` if the
 * spec has fewer partitions than the topic. `incarnation` tells the topic from a later one with the same name: it is
 * the topic's id, or without ids the `czxid` of its znode.
 */
export type Step = { topic: string; incarnation: string | null; risk: Risk | null } & (
  | { action: 'create'; from: null; to: TopicSpec }
  | { action: 'set-config' | 'unset-config'; key: string; from: string | null; to: string | null }
  | { action: 'add-partitions' | 'set-replication-factor' | 'impossible'; from: number; to: number }
  | { action: 'delete'; from: TopicSpec; to: null }
)

/** A step after `apply`. It is `'skipped'` if it was already done. */
export type AppliedStep = Changed<Step & { status: 'applied' | 'skipped' }>

// #region Errors and diagnostics

/**
 * The error that every function of this package throws or rejects with. Its message says what failed, why, and what to
 * do. [Errors and warnings](docs/errors.md) has the remedy for each code.
 *
 * Each function lists the codes that are particular to it. Any call to a cluster can also give these:
 *
 * - `INVALID_ARGUMENT` if an argument has the wrong type, or an option is unknown.
 * - `INVALID_TOPIC_NAME` if a name is not one that Kafka allows.
 * - `LIMIT_EXCEEDED` if a list, a topic or a config is too large.
 * - `CONNECTION_FAILED` if the cluster cannot be reached.
 * - `TIMEOUT` if time runs out.
 * - `ABORTED` if the call's `signal` fires.
 * - `CLOSED` if the `Admin` has been closed.
 * - `AUTHENTICATION_FAILED` if a login or a certificate is refused.
 * - `NOT_AUTHORIZED` if this user lacks an ACL.
 * - `WRONG_CLUSTER` if the cluster's id is not `expectedClusterId`.
 * - `READ_ONLY` if the call writes, and the `Admin` is `readOnly`.
 * - `POLICY_VIOLATION` if the call writes, and the cluster's policy refuses that.
 * - `UNSUPPORTED` if this route, Kafka release, server or platform cannot do it.
 * - `CLUSTER_ERROR` if the cluster fails in a way that no other code fits.
 * - `INTERNAL_ERROR` if this package has a bug.
 *
 * @example
 * try {
 *   await createTopic('orders', 3, 2)
 * } catch (error) {
 *   if (!(error instanceof AdminError)) throw error
 *   console.log(error.code, error.outcome, error.retriable) // => TOPIC_EXISTS not-applied false
 * }
 */
export class AdminError extends Error {
  constructor(code: ErrorCode, message: string, details?: ErrorDetails)
  /** What went wrong. Act on this, and not on the message. */
  readonly code: ErrorCode
  /**
   * Whether the call changed anything. `'not-applied'`: it did not. `'applied'`: some or all of the change was written,
   * and what came after failed. `'unknown'`: a write had no reply, so look at the cluster before you act.
   */
  readonly outcome: 'not-applied' | 'applied' | 'unknown'
  /** Whether the same call may succeed later. */
  readonly retriable: boolean
  /** The topic that the error concerns. */
  readonly topic?: string
  /** Kafka's own error number, if a broker sent the error. */
  readonly kafkaCode?: number
  /** For a batch: what became of each item, in the order of the input. */
  readonly results?: BatchResult[]
  /** For a mistake in a topic file: the file's path. */
  readonly file?: string
  /** For a mistake in a topic file: the line, from 1. */
  readonly line?: number
  /** For a mistake in a topic file: the field, such as `partitions`. */
  readonly field?: string
}

/** The fields that you can give to a new `AdminError`. */
export type ErrorDetails = Partial<
  Pick<AdminError, 'outcome' | 'topic' | 'kafkaCode' | 'results' | 'file' | 'line' | 'field'>
> & { cause?: unknown }

/** What became of one item of a batch: it has a `value` if it succeeded, and an `error` if it failed. */
export type BatchResult<T = unknown> =
  { name: string; value: T; error?: undefined } | { name: string; value?: undefined; error: AdminError }

/** The code of an `AdminError`. [Errors and warnings](docs/errors.md) explains each. Later releases may add codes. */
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

/** Something that did not fail a call, and that you may want to log. See the channel `kafka-topic-admin:warning`. */
export interface Warning {
  /** What kind of warning it is. [Errors and warnings](docs/errors.md) explains each. */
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
  /** What has happened, for people. */
  message: string
  /** The name of the function that gave the warning. */
  operation: string
  /** The topic that it concerns. */
  topic?: string
}

/** What the tracing channel `kafka-topic-admin:operation` publishes for each call. */
export interface OperationContext {
  /** The name of the function that was called. */
  operation: string
  /** The topics that the call names. The list is empty if it chooses them with a filter. */
  topics: string[]
  /** What the call resolved with, once it has. */
  result?: unknown
  /** What the call rejected with, once it has. */
  error?: AdminError
}

// #region Configs

/** A topic's config overrides. It takes the keys of `KnownConfig`, and any other key that your brokers know. */
export type TopicConfig = KnownConfig & { [key: string]: ConfigValue | undefined }

/** Changes to a topic's config. A value sets its key, and `null` removes the override, so that the default applies. */
export type ConfigPatch = { [Key in keyof KnownConfig]?: KnownConfig[Key] | null } & {
  [key: string]: ConfigValue | null | undefined
}

/** A config value. Kafka gets it as a string, and a list as its items with commas between them. */
export type ConfigValue = string | number | bigint | boolean | readonly string[]

/** A whole number. Beyond 2^53 a `number` loses digits and is refused, so use a bigint or a string there. */
export type Whole = number | bigint | string

/** A number of milliseconds, or a string with a unit: `'500ms'`, `'30s'`, `'15m'`, `'12h'`, `'7d'`. */
export type Duration = Whole

/** A number of bytes, or a string with a unit: `'10MB'` counts in powers of 1000, and `'1GiB'` in powers of 1024. */
export type Size = Whole

/** Any string. Your editor suggests the given words. */
export type Choice<Word extends string> = Word | (string & Record<never, never>)

/** One value in the result of `describeTopicConfig`. */
export interface ConfigEntry {
  /** The value that applies, or `null` if there is none or the broker hides it. */
  value: string | null
  /**
   * Where it is set: on the `'topic'`, dynamically on one `'broker'` or on the whole `'cluster'`, in the broker's
   * `'static'` properties file, or nowhere, so that it is Kafka's `'default'`.
   */
  source: 'topic' | 'broker' | 'cluster' | 'static' | 'default' | 'unknown'
}

// `npm run generate` writes these keys from the addon's catalogue.
/** The topic config keys of Apache Kafka. */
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
