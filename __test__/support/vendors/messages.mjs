// The requests and replies that the mocks know. A mock lists one version of each: `version`, unless the vendor has
// its own. An API without layouts can be listed, and a request for it fails the test.
import { since } from './codec.mjs'

export const ERRORS = {
  UNKNOWN_SERVER_ERROR: -1,
  UNKNOWN_TOPIC_OR_PARTITION: 3,
  NOT_LEADER_OR_FOLLOWER: 6,
  UNSUPPORTED_VERSION: 35,
  TOPIC_ALREADY_EXISTS: 36,
  INVALID_PARTITIONS: 37,
  INVALID_REPLICATION_FACTOR: 38,
  INVALID_REPLICA_ASSIGNMENT: 39,
  INVALID_CONFIG: 40,
  NOT_CONTROLLER: 41,
}
export const SOURCES = { TOPIC: 1, DEFAULT: 5 }
export const BROKER_RESOURCE = 4

const throttleMs = 'int32'
const ids = ['int32']
const status = { error: 'int16', message: 'string' }
const resource = { type: 'int8', name: 'string' }
const setting = { name: 'string', value: 'string' }
const entry = { ...setting, readOnly: 'bool', source: 'int8', sensitive: 'bool' }
const brokers = [{ id: 'int32', host: 'string', port: 'int32', rack: 'string' }]
const byTopic = (partition) => [{ name: 'string', partitions: [{ index: 'int32', ...partition }] }]

export const APIS = {
  ListOffsets: {
    key: 2,
    version: 2,
    request: { replica: 'int32', isolation: 'int8', topics: byTopic({ timestamp: 'int64' }) },
    reply: { throttleMs, topics: byTopic({ error: 'int16', timestamp: 'int64', offset: 'int64' }) },
  },
  // From version 5.
  Metadata: {
    key: 3,
    version: 12,
    flexibleSince: 9,
    request: {
      topics: [{ id: since(10, 'uuid'), name: 'string' }],
      mayCreate: 'bool',
      wantsClusterPermissions: since(8, 'bool', 10),
      wantsTopicPermissions: since(8, 'bool'),
    },
    reply: {
      throttleMs,
      brokers,
      clusterId: 'string',
      controller: 'int32',
      topics: [
        {
          error: 'int16',
          name: 'string',
          id: since(10, 'uuid'),
          internal: 'bool',
          partitions: [
            {
              error: 'int16',
              index: 'int32',
              leader: 'int32',
              epoch: since(7, 'int32'),
              replicas: ids,
              isr: ids,
              offline: ids,
            },
          ],
          permissions: since(8, 'int32'),
        },
      ],
      permissions: since(8, 'int32', 10),
    },
  },
  ApiVersions: {
    key: 18,
    version: 0,
    request: {},
    reply: { error: 'int16', apis: [{ key: 'int16', oldest: 'int16', newest: 'int16' }] },
  },
  // From version 2.
  CreateTopics: {
    key: 19,
    version: 7,
    flexibleSince: 5,
    request: {
      topics: [
        {
          name: 'string',
          partitions: 'int32',
          factor: 'int16',
          assignment: [{ index: 'int32', replicas: ids }],
          configs: [setting],
        },
      ],
      timeoutMs: 'int32',
      validateOnly: 'bool',
    },
    reply: {
      throttleMs,
      topics: [
        {
          name: 'string',
          id: since(7, 'uuid'),
          ...status,
          partitions: since(5, 'int32'),
          factor: since(5, 'int16'),
          configs: since(5, [entry]),
        },
      ],
    },
  },
  // Versions 1 to 3 have this layout.
  DeleteTopics: {
    key: 20,
    version: 3,
    request: { names: ['string'], timeoutMs: 'int32' },
    reply: { throttleMs, topics: [{ name: 'string', error: 'int16' }] },
  },
  DeleteRecords: { key: 21, version: 1 },
  DescribeConfigs: {
    key: 32,
    version: 2,
    request: { resources: [{ ...resource, keys: ['string'] }], wantsSynonyms: 'bool' },
    reply: {
      throttleMs,
      resources: [{ ...status, ...resource, configs: [{ ...entry, synonyms: [{ ...setting, source: 'int8' }] }] }],
    },
  },
  AlterConfigs: {
    key: 33,
    version: 1,
    request: { resources: [{ ...resource, configs: [setting] }], validateOnly: 'bool' },
    reply: { throttleMs, resources: [{ ...status, ...resource }] },
  },
  DescribeLogDirs: {
    key: 35,
    version: 1,
    request: { topics: [{ name: 'string', partitions: ids }] },
    reply: {
      throttleMs,
      dirs: [{ error: 'int16', path: 'string', topics: byTopic({ size: 'int64', lag: 'int64', isFuture: 'bool' }) }],
    },
  },
  CreatePartitions: {
    key: 37,
    version: 1,
    request: {
      topics: [{ name: 'string', total: 'int32', assignment: [ids] }],
      timeoutMs: 'int32',
      validateOnly: 'bool',
    },
    reply: { throttleMs, topics: [{ name: 'string', ...status }] },
  },
  ElectLeaders: { key: 43, version: 1 },
  IncrementalAlterConfigs: {
    key: 44,
    version: 0,
    request: {
      resources: [{ ...resource, configs: [{ name: 'string', operation: 'int8', value: 'string' }] }],
      validateOnly: 'bool',
    },
    reply: { throttleMs, resources: [{ ...status, ...resource }] },
  },
  AlterPartitionReassignments: {
    key: 45,
    version: 0,
    flexibleSince: 0,
    request: { timeoutMs: 'int32', topics: byTopic({ replicas: ids }) },
    reply: { throttleMs, ...status, topics: byTopic(status) },
  },
  ListPartitionReassignments: {
    key: 46,
    version: 0,
    flexibleSince: 0,
    request: { timeoutMs: 'int32', topics: [{ name: 'string', partitions: ids }] },
    reply: { throttleMs, ...status, topics: byTopic({ replicas: ids, adding: ids, removing: ids }) },
  },
  DescribeQuorum: { key: 55, version: 0 },
  DescribeCluster: {
    key: 60,
    version: 1,
    flexibleSince: 0,
    request: { wantsPermissions: 'bool', endpointType: 'int8' },
    reply: {
      throttleMs,
      ...status,
      endpointType: 'int8',
      clusterId: 'string',
      controller: 'int32',
      brokers,
      permissions: 'int32',
    },
  },
}

/** These APIs, each with its usual version. */
export const versionsOf = (...names) => Object.fromEntries(names.map((name) => [name, APIS[name].version]))
