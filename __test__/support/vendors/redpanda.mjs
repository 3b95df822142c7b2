// Redpanda, as redpanda-data/redpanda has it at 1c6cff34 (December 2024). Paths that do not start with src/ are in
// src/v/kafka/server/handlers/.
import { MockCluster, refusal } from './cluster.mjs'
import { SOURCES, versionsOf } from './messages.mjs'

/** Some of the sixteen keys that are accepted and dropped: `allowlist_topic_noop_confs` in topics/types.h. */
const IGNORED_KEYS = [
  'follower.replication.throttled.replicas',
  'leader.replication.throttled.replicas',
  'min.compaction.lag.ms',
  'min.insync.replicas',
  'unclean.leader.election.enable',
]

export class Redpanda extends MockCluster {
  static LOCAL_BYTES = 1000
  static REMOTE_BYTES = 9_000_000

  // handlers.h has no LeaderAndIsr, DescribeQuorum, DescribeCluster or ElectLeaders. metadata.h and create_topics.h
  // end before the versions with topic ids.
  apis = {
    ...versionsOf('ApiVersions', 'ListOffsets', 'DeleteTopics', 'DeleteRecords', 'CreatePartitions'),
    ...versionsOf('DescribeConfigs', 'AlterConfigs', 'IncrementalAlterConfigs', 'DescribeLogDirs'),
    ...versionsOf('AlterPartitionReassignments', 'ListPartitionReassignments'),
    Metadata: 8,
    CreateTopics: 6,
  }
  // configs/config_response_utils.cc lists none of the ignored keys.
  defaults = {
    'cleanup.policy': 'delete',
    'max.message.bytes': '1048576',
    'retention.bytes': '-1',
    'retention.ms': '604800000',
  }
  /** Whether the user has the Describe permission on the cluster. */
  mayDescribeCluster = true
  /** Whether a move runs until `finishMoves`. Otherwise it ends at once. */
  holdsMoves = false

  finishMoves() {
    for (const { partitions } of this.topics.values()) for (const partition of partitions) delete partition.previous
  }

  create(asked, validateOnly, broker) {
    // src/v/cluster/topics_frontend.cc does not forward a create. create_topics.cc validates at any broker.
    if (!validateOnly && broker !== this.controller) return refusal('NOT_CONTROLLER')
    // create_topics.cc only logs a key that it does not support, whether Kafka has it or not.
    const configs = asked.configs.filter(({ name }) => name in this.defaults)
    const result = super.create({ ...asked, configs }, validateOnly)
    if (result.error || !validateOnly) return result
    // It answers a validation with the cluster's defaults, which src/v/cluster/metadata_cache.cc holds as overrides.
    const defaults = Object.entries(this.defaults).map(([name, value]) => ({ name, value, source: SOURCES.TOPIC }))
    return { partitions: asked.partitions, factor: asked.factor, configs: defaults }
  }

  // `delete_topics` in src/v/cluster/topics_frontend.cc.
  delete(name, broker) {
    return broker === this.controller ? super.delete(name) : refusal('NOT_CONTROLLER')
  }

  grow(topic, asked, validateOnly, broker) {
    // `create_partitions` in src/v/cluster/topics_frontend.cc turns Raft's "not the leader" into an error for which
    // src/v/kafka/server/errors.h has no code.
    if (!validateOnly && broker !== this.controller) return refusal('UNKNOWN_SERVER_ERROR')
    return super.grow(topic, asked, validateOnly)
  }

  // incremental_alter_configs.cc skips the ignored keys and refuses unknown ones. Any broker takes it, since
  // `update_topic_properties` in src/v/cluster/topics_frontend.cc forwards.
  patch(topic, changes, validateOnly) {
    const heeded = changes.filter(({ name }) => !IGNORED_KEYS.includes(name))
    const unknown = heeded.find(({ name }) => !(name in this.defaults))
    if (unknown) return refusal('INVALID_CONFIG', `invalid topic property: ${unknown.name}`)
    return super.patch(topic, heeded, validateOnly)
  }

  // `alter_broker_configuration` in incremental_alter_configs.cc.
  patchBroker() {
    return refusal('INVALID_CONFIG', 'Setting broker properties on named brokers is unsupported')
  }

  move(partition, replicas, broker) {
    const previous = partition.replicas
    // `validate_partitions` in alter_partition_reassignments.cc.
    if (replicas.length !== previous.length) {
      return refusal('INVALID_REPLICATION_FACTOR', 'Number of replicas does not match the topic replication factor')
    }
    // `map_errc_to_response` there has no code for Raft's "not the leader", nor for a partition that is moving already.
    if (broker !== this.controller || partition.previous) return refusal('UNKNOWN_SERVER_ERROR')
    // `change_partition_replicas` in src/v/cluster/topic_table.cc ignores the same set, and shows another one at once.
    if (replicas.every((id) => previous.includes(id))) return
    // `make_allocation_request` in src/v/cluster/topics_frontend.cc leaves the order to the allocator. Ours sorts.
    const allocated = replicas.toSorted((a, b) => a - b)
    super.move(partition, allocated)
    if (this.holdsMoves) partition.previous = previous
  }

  // list_partition_reassignments.cc: unlike Kafka's, `replicas` lacks those that are being removed.
  showMove({ replicas, previous }) {
    if (!previous) return
    const adding = replicas.filter((id) => !previous.includes(id))
    return { replicas, adding, removing: previous.filter((id) => !replicas.includes(id)) }
  }

  // describe_log_dirs.cc lists tiered storage as a second directory, and both without topics to a user who may not ask.
  onDescribeLogDirs(request) {
    const all = [...this.topics].map(([name, { partitions }]) => ({ name, partitions: [...partitions.keys()] }))
    const topics = this.mayDescribeCluster ? (request.topics ?? all) : []
    const logsOf = (size) =>
      topics.map(({ name, partitions }) => ({ name, partitions: partitions.map((index) => ({ index, size })) }))
    const local = { path: '/var/lib/redpanda/data', topics: logsOf(Redpanda.LOCAL_BYTES) }
    return { dirs: [local, { path: 'remote://bucket', topics: logsOf(Redpanda.REMOTE_BYTES) }] }
  }
}
