// What both forms of the command line need in order to read the library's results.
import type * as Api from '../../../index'

/** Names a partition in a `Map` or a `Set`. No topic's name has a space. */
export function partitionKey({ topic, partition }: Api.PartitionRef): string {
  return `${topic} ${partition}`
}

/** The `partitionKey` of one of a topic's partitions. */
export function keyOf({ name }: Api.Topic, partition: number): string {
  return partitionKey({ topic: name, partition })
}

/** Whether two lists of replicas differ in their order at most. */
export function sameBrokers(a: number[], b: number[]): boolean {
  return a.length === b.length && a.every((id) => b.includes(id))
}

/** Whether the release, the route or the user's permissions rule a request out, so that a listing can do without it. */
export function isRuledOut({ code }: Api.AdminError): boolean {
  return code === 'UNSUPPORTED' || code === 'NOT_AUTHORIZED'
}
