// The file with which a reassignment can be undone. A rerun must not replace it with the half-moved state.
import { renameSync, statSync, writeFileSync } from 'node:fs'
import type * as Api from '../../../../index'
import { inFile } from '../../config/file'
import { AdminError, invalidArgument } from '../../error'
import type { Source } from '../../files/read'
import { partitionKey, sameBrokers } from '../results'
import { kafkaText, readMoveFile } from './move-files'

interface Rollback {
  path: string
  /** Absent if the file is right as it is. */
  text?: string
  isNew: boolean
}

interface Reassigning {
  /** The file that is being run. */
  source: Source
  clusterId: string | null
  /** From the dry run. */
  moves: Api.MoveResult[]
  /** The partitions that are moving already. */
  running: Set<string>
}

/** Without a `wanted` path it lies beside the source, under the first name that no other file has. */
export function planRollback(reassigning: Reassigning, wanted: string | undefined): Rollback {
  for (let number = 1; ; number++) {
    const path = wanted ?? usualPath(reassigning.source, number)
    const earlier = earlierWayBack(path, reassigning)
    if (earlier) return { path, text: merge(earlier, reassigning), isNew: earlier.length === 0 }
    if (wanted !== undefined)
      throw invalidArgument(`--rollback ${path} exists, and is not the way back from these moves. Choose another name.`)
  }
}

export function saveRollback({ path, text, isNew }: Rollback): void {
  if (text === undefined) return
  const draft = `${path}.${process.pid}.tmp`
  try {
    inFile(path, () => {
      // Another run may have chosen the same name just now.
      if (isNew) return writeFileSync(path, text, { flag: 'wx', flush: true })
      writeFileSync(draft, text, { flag: 'wx', flush: true })
      renameSync(draft, path)
    })
  } catch (error) {
    const advice = 'Pass --rollback with another path, or --no-rollback.'
    throw new AdminError(
      'INVALID_FILE',
      `Nothing was changed: the way back cannot be saved. ${(error as Error).message} ${advice}`,
    )
  }
}

/** A pipe has no folder, so its way back goes into the working directory. */
function usualPath(source: Source, number: number): string {
  const isFile = typeof source === 'string' && !source.startsWith('/dev/')
  return `${isFile ? source.replace(/\.json$/i, '') : 'reassign'}.rollback${number > 1 ? `-${number}` : ''}.json`
}

/** Empty if there is no such file, and nothing if it is not from an earlier run of the same moves. */
function earlierWayBack(path: string, { clusterId, moves }: Reassigning): Api.Move[] | undefined {
  const found = inFile(path, () => statSync(path, { throwIfNoEntry: false }))
  if (!found) return []
  const targets = new Map(moves.map((move) => [partitionKey(move), move.replicas.join()]))
  try {
    const file = found.isFile() ? readMoveFile(path) : undefined
    if (!file || !('partitions' in file) || file.clusterId !== clusterId) return undefined
    const undoesOurs = (back: Api.Move) =>
      back.from !== undefined && back.from.join() === targets.get(partitionKey(back))
    return file.partitions.length > 0 && file.partitions.every(undoesOurs) ? [...file.partitions] : undefined
  } catch {
    return undefined
  }
}

function merge(earlier: Api.Move[], { clusterId, moves, running }: Reassigning): string | undefined {
  const wayBack = new Map(earlier.map((back) => [partitionKey(back), back]))
  for (const move of moves) {
    const { topic, partition, replicas, from = replicas, status } = move
    const known = wayBack.get(partitionKey(move))
    // Only the first run has seen the old order, which Kafka forgets once a move has started.
    const hasStarted = status === 'unchanged' || running.has(partitionKey(move))
    if (known && (hasStarted || sameBrokers(known.replicas, from))) continue
    if (from.join() !== replicas.join())
      wayBack.set(partitionKey(move), { topic, partition, replicas: from, from: replicas })
  }
  const text = kafkaText(clusterId, [...wayBack.values()])
  return text === kafkaText(clusterId, earlier) && earlier.length > 0 ? undefined : text
}
