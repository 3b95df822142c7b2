import type * as Api from '../../index'
import { Admin as Implementation } from './admin'
import { snapshot } from './records'

export { AdminError } from './error'
export { assignReplicas, partitionFor } from './offline'

export const Admin: typeof Api.Admin = Implementation

let configured: Api.AdminOptions | undefined
let current: Implementation | undefined

export const configure: typeof Api.configure = (options) => {
  const next = new Implementation(options)
  void current?.close()
  configured = options && snapshot(options as Record<string, unknown>)
  current = next
}

export const close: typeof Api.close = async () => {
  const closing = current?.close()
  current = undefined
  await closing
}

/** Call it inside an `async` function, so that a bad address in the environment rejects and never throws. */
function defaultAdmin(): Implementation {
  current ??= new Implementation(configured)
  return current
}

// One plain assignment each, which is how Node finds the named exports of a CommonJS module.
export const createTopic: typeof Api.createTopic = async (...values: unknown[]) => defaultAdmin().createTopic(...values)
export const createTopics: typeof Api.createTopics = async (...values) => defaultAdmin().createTopics(...values)
export const describeTopic: typeof Api.describeTopic = async (...values) => defaultAdmin().describeTopic(...values)
export const describeTopics: typeof Api.describeTopics = async (...values) => defaultAdmin().describeTopics(...values)
export const listTopics: typeof Api.listTopics = async (...values) => defaultAdmin().listTopics(...values)
export const topicExists: typeof Api.topicExists = async (...values) => defaultAdmin().topicExists(...values)
export const describeCluster: typeof Api.describeCluster = async (...values) =>
  defaultAdmin().describeCluster(...values)
export const describeTopicConfig: typeof Api.describeTopicConfig = async (...values) =>
  defaultAdmin().describeTopicConfig(...values)
export const alterTopicConfig: typeof Api.alterTopicConfig = async (...values) =>
  defaultAdmin().alterTopicConfig(...values)
export const increasePartitions: typeof Api.increasePartitions = async (...values) =>
  defaultAdmin().increasePartitions(...values)
export const deleteTopic: typeof Api.deleteTopic = async (...values) => defaultAdmin().deleteTopic(...values)
export const deleteTopics: typeof Api.deleteTopics = async (...values) => defaultAdmin().deleteTopics(...values)
export const purgeTopic: typeof Api.purgeTopic = async (...values) => defaultAdmin().purgeTopic(...values)
export const checkHealth: typeof Api.checkHealth = async (...values) => defaultAdmin().checkHealth(...values)
export const watchTopics: typeof Api.watchTopics = (...values) => ({
  [Symbol.asyncIterator]: () =>
    defaultAdmin()
      .watchTopics(...values)
      [Symbol.asyncIterator](),
})
export const setReplicationFactor: typeof Api.setReplicationFactor = async (...values) =>
  defaultAdmin().setReplicationFactor(...values)
export const planRebalance: typeof Api.planRebalance = async (...values) => defaultAdmin().planRebalance(...values)
export const reassign: typeof Api.reassign = async (...values) => defaultAdmin().reassign(...values)
export const listReassignments: typeof Api.listReassignments = async (...values) =>
  defaultAdmin().listReassignments(...values)
export const cancelReassignments: typeof Api.cancelReassignments = async (...values) =>
  defaultAdmin().cancelReassignments(...values)
export const electPreferredLeaders: typeof Api.electPreferredLeaders = async (...values) =>
  defaultAdmin().electPreferredLeaders(...values)
export const clearThrottles: typeof Api.clearThrottles = async (...values) => defaultAdmin().clearThrottles(...values)
export const exportTopics: typeof Api.exportTopics = async (...values) => defaultAdmin().exportTopics(...values)
export const plan: typeof Api.plan = async (...values) => defaultAdmin().plan(...values)
export const apply: typeof Api.apply = async (...values) => defaultAdmin().apply(...values)
export const ensureTopic: typeof Api.ensureTopic = async (...values) => defaultAdmin().ensureTopic(...values)
export const ensureTopics: typeof Api.ensureTopics = async (...values) => defaultAdmin().ensureTopics(...values)

export const readTopicFiles: typeof Api.readTopicFiles = async (paths, options) =>
  (require('./files/read') as typeof import('./files/read')).readTopicFiles(paths, options)
export const validateTopicFiles: typeof Api.validateTopicFiles = async (paths, options) =>
  (require('./files/read') as typeof import('./files/read')).validateTopicFiles(paths, options)
export const validateTopics: typeof Api.validateTopics = (specs, options) =>
  (require('./validate/specs') as typeof import('./validate/specs')).validateTopics(specs, options)
export const readClientConfig: typeof Api.readClientConfig = async (path) =>
  (require('./config/client') as typeof import('./config/client')).readClientConfig(path)
