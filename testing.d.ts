/// <reference lib="esnext.disposable" />

import type { Admin, AdminOptions, Topic, TopicSpec } from './index'

// #region Testing

/**
 * From `kafka-topic-admin/testing`. A Kafka 4 cluster in this process's memory, for unit tests. Calls get the same
 * validation and error codes as on real brokers. It opens no socket, so no producer or other process can reach it.
 * It needs no closing, and lasts until the process ends.
 */
export class MemoryCluster {
  /** `brokers` is a count, with ids from 1, or a list. Default 3. Throws an `AdminError` on a bad option. */
  constructor(options?: { brokers?: number | readonly { id: number; rack?: string | null }[] })
  /** For `new Admin()` or `configure()`. Several Admins may share it, in worker threads too. */
  readonly options: Readonly<AdminOptions & { brokers: string }>
  /** A clean shutdown: its partitions get other leaders at once. Does nothing to a broker that is stopped. */
  stopBroker(id: number): void
  /** Does nothing to a broker that is running. */
  startBroker(id: number): void
}

/**
 * From `kafka-topic-admin/testing`. Creates a topic with a unique name, on any cluster. `spec.name` is the start of
 * that name, `test` by default. Without an assignment, a count that is left out is 1.
 * `delete()`, or the end of an `await using` block, deletes the topic if it is still there.
 */
export function temporaryTopic(
  admin: Admin,
  spec?: Partial<TopicSpec>,
): Promise<Topic & AsyncDisposable & { delete(): Promise<void> }>
