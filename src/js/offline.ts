import { types } from 'node:util'
import type * as Api from '../../index'
import { encode } from './encode'
import { type Failure, invalidArgument, toAdminError } from './error'
import { native, parse } from './native'

interface CallOptions {
  bytes?: Uint8Array
  fail?: (failure: Failure) => Error
}

/** Runs an operation that needs no cluster. */
export function offline<T>(operation: string, args: object, options?: CallOptions): T {
  return offlineEncoded(operation, encode(args), options)
}

/** The same, for arguments that are JSON already. */
export function offlineEncoded<T>(operation: string, args: string, options: CallOptions = {}): T {
  const { bytes, fail = toAdminError } = options
  const { value, error } = parse(native().runOffline(operation, args, bytes))
  if (error) throw fail(error)
  return value as T
}

export const assignReplicas: typeof Api.assignReplicas = (brokers, partitions, replicationFactor, options) =>
  offline('assignReplicas', { brokers, partitions, replicationFactor, options })

export const partitionFor: typeof Api.partitionFor = (key, partitionCount) => {
  if (typeof key !== 'string' && !types.isUint8Array(key)) {
    throw invalidArgument('key must be a string or bytes. A record without a key has no fixed partition.')
  }
  // Java encodes half a surrogate pair as '?', and Node as U+FFFD.
  const bytes = typeof key === 'string' ? Buffer.from(key.replace(/\p{Surrogate}/gu, '?')) : key
  return offline('partitionFor', { partitionCount }, { bytes })
}
