// The entry point `kafka-topic-admin/testing`. No `instanceof` here: Jest runs its tests in another realm.
import { randomBytes } from 'node:crypto'
import type * as Api from '../../index'
import type * as Testing from '../../testing'
import { AdminError, invalidArgument } from './error'
import { offline } from './offline'
import { isRecord, snapshot } from './records'

type TemporaryTopic = Awaited<ReturnType<typeof Testing.temporaryTopic>>

const LONGEST_NAME = 249
/** A cluster that has just let the create time out should not hold the test for as long again. */
const LONGEST_TAKE_BACK_MS = 5000

export class MemoryCluster implements Testing.MemoryCluster {
  readonly options: Testing.MemoryCluster['options']
  readonly #address: string

  constructor(options?: ConstructorParameters<typeof Testing.MemoryCluster>[0]) {
    this.#address = offline('openMemoryCluster', { options })
    this.options = Object.freeze({ brokers: this.#address })
  }

  stopBroker(id: number): void {
    offline('stopBroker', { address: this.#address, id })
  }

  startBroker(id: number): void {
    offline('startBroker', { address: this.#address, id })
  }
}

export const temporaryTopic: typeof Testing.temporaryTopic = async (admin, spec = {}, ...extra: unknown[]) => {
  if (typeof admin?.createTopic !== 'function' || typeof admin.deleteTopic !== 'function') {
    throw invalidArgument('admin must be an Admin: call temporaryTopic(admin, spec).')
  }
  // A misplaced { dryRun: true } must not turn into a real write.
  if (extra.some((value) => value !== undefined)) {
    throw invalidArgument('Too many arguments: call temporaryTopic(admin, spec).')
  }
  return withDeletion(admin, await createOrTakeBack(admin, completeSpec(spec)))
}

/** Gives the spec its name and its counts. The addon checks the rest. */
function completeSpec(spec: unknown): Api.TopicSpec {
  if (!isRecord(spec)) throw invalidArgument("spec must be an object, such as { name: 'orders', partitions: 3 }.")
  const given = snapshot(spec) as Partial<Api.TopicSpec>
  const name = uniqueName(given.name)
  if (given.assignment !== undefined) return { ...given, name }
  // Only the broker route has the cluster's defaults, and only from Kafka 2.4 on.
  const { partitions = 1, replicationFactor = 1 } = given
  return { ...given, name, partitions, replicationFactor }
}

function uniqueName(prefix: unknown = 'test'): string {
  if (typeof prefix !== 'string' || prefix === '') {
    throw invalidArgument("spec.name must be a string that is not empty. It is the start of the topic's name.")
  }
  // Tests often replace Math.random and the clock, and two containers can have the same process id.
  const suffix = `-${randomBytes(8).toString('hex')}`
  const room = LONGEST_NAME - suffix.length
  if (prefix.length > room) {
    throw new AdminError(
      'INVALID_TOPIC_NAME',
      `spec.name has ${prefix.length} characters. Use at most ${room}: Kafka allows ${LONGEST_NAME}, and ${suffix.length} are added to make the name unique.`,
    )
  }
  return prefix + suffix
}

async function createOrTakeBack(admin: Api.Admin, spec: Api.TopicSpec): Promise<Api.Topic> {
  try {
    // The name is random, so a topic that exists comes from an attempt of ours whose reply was lost.
    const { created: _, ...topic } = await admin.createTopic(spec, { ifNotExists: true })
    return topic
  } catch (error) {
    const { outcome } = error as Partial<Api.AdminError>
    if (outcome === 'applied' || outcome === 'unknown') {
      // A signal, since `timeoutMs` would replace a shorter timeout of the Admin's.
      const signal = AbortSignal.timeout(LONGEST_TAKE_BACK_MS)
      // The caller gets nothing to delete the topic with. If this fails too, the first error is the one that says why.
      await admin.deleteTopic(spec.name, { ifExists: true, wait: false, signal }).catch(() => {})
    }
    throw error
  }
}

/** The methods are not enumerable, so the result still equals, prints and serialises as a plain `Topic`. */
function withDeletion(admin: Api.Admin, topic: Api.Topic): TemporaryTopic {
  const { name, id } = topic
  let deletion: Promise<unknown> | undefined

  async function deleteOnce(): Promise<void> {
    deletion ??= admin.deleteTopic(name, { ifExists: true, expectedId: id ?? undefined })
    try {
      await deletion
    } catch (error) {
      deletion = undefined
      throw error
    }
  }

  // On Node 20 a new realm lacks the symbol. Babel and esbuild then compile `await using` to this registered one.
  const asyncDispose = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')
  const method = { value: deleteOnce, writable: true, configurable: true }
  return Object.defineProperties(topic, { delete: method, [asyncDispose]: method }) as TemporaryTopic
}
