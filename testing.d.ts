/// <reference lib="esnext.disposable" />

import type { Admin, AdminOptions, Topic, TopicSpec } from './index'

// #region Testing

/**
 * A Kafka 4 cluster in this process's memory, for unit tests. Calls get the same validation and error codes as on real
 * brokers. It opens no socket, so no producer or other process can reach it. It needs no closing, and lasts until the
 * process ends. [Testing your code](docs/testing.md) is the guide.
 *
 * @throws `INVALID_ARGUMENT` if an option is wrong, or `stopBroker` or `startBroker` gets an unknown id.
 * @throws `LIMIT_EXCEEDED` if there are more than 1,000 brokers.
 * @example
 * const cluster = new MemoryCluster({ brokers: 3 })
 * const admin = new Admin(cluster.options)
 * await admin.createTopic('orders', 1, 3)
 *
 * cluster.stopBroker(2)
 * console.log((await admin.checkHealth()).ok) // => false
 */
export class MemoryCluster {
  constructor(options?: {
    /** The number of brokers, which get ids from 1, or a list of their ids and racks. Default 3. */
    brokers?: number | readonly { id: number; rack?: string | null }[]
  })
  /** Pass these to `new Admin()` or `configure()`. Several Admins may share the cluster, in worker threads too. */
  readonly options: Readonly<AdminOptions & { brokers: string }>
  /** Shuts a broker down cleanly, so its partitions get other leaders at once. It does nothing to a stopped broker. */
  stopBroker(id: number): void
  /** Starts a stopped broker again. It does nothing to a running broker. */
  startBroker(id: number): void
}

/**
 * Creates a topic with a unique name for one test, on any cluster. The name starts with `spec.name`, or by default with
 * `test`. A count that you leave out is 1, unless you give an `assignment`. The result's `delete()`, or the end of an
 * `await using` block, deletes the topic if it is still there.
 *
 * It can reject with the codes of `createTopic`, and `delete()` with those of `deleteTopic`.
 *
 * @throws `INVALID_ARGUMENT` if `admin` is not an `Admin`, or `spec.name` is empty.
 * @throws `INVALID_TOPIC_NAME` if `spec.name` has more than 232 characters, which leaves no room for the unique part.
 * @example
 * const admin = new Admin({ brokers: 'kafka:9092' })
 * const topic = await temporaryTopic(admin, { name: 'orders', partitions: 3 })
 * console.log(await admin.topicExists(topic.name)) // => true
 * await topic.delete()
 */
export function temporaryTopic(
  admin: Admin,
  spec?: Partial<TopicSpec>,
): Promise<Topic & AsyncDisposable & { delete(): Promise<void> }>
