// Files of moves: a saved rebalance plan, and the file of kafka-reassign-partitions.sh.
import { statSync } from 'node:fs'
import type * as Api from '../../../../index'
import { inFile, readBytes } from '../../config/file'
import { invalidArgument } from '../../error'
import type { Source } from '../../files/read'
import { decodeText } from '../../text'

const VERSION = 1
/** Room for the most moves that a call takes, even if they are indented as other tools write them. */
const MOST_BYTES = 64 << 20

/** The library checks what is in the lists. */
export type MoveFile = Api.RebalancePlan | Api.KafkaReassignment

export function readMoveFile(source: Source): MoveFile {
  return inFile(typeof source === 'string' ? source : source.name, () => {
    const file = parse(decodeText(typeof source === 'string' ? readBytes(source, MOST_BYTES) : source.bytes).text)
    if (Array.isArray(file?.moves === undefined ? file?.partitions : file.moves)) return file as unknown as MoveFile
    if (file?.steps) throw new Error('it is a plan for topics. Run it with the command apply')
    if (file?.topics) throw new Error('it lists topics, and no moves. To plan their moves, use the command rebalance')
    throw new Error('it has neither the "moves" of a saved rebalance nor the "partitions" of Kafka\'s tool')
  })
}

function parse(text: string): Record<string, unknown> | null {
  if (text.trim() === '') throw new Error('it is empty')
  if (text.includes('Proposed partition reassignment'))
    throw new Error('it is the whole output of --generate. Keep only the line after "Proposed partition reassignment"')
  try {
    return JSON.parse(text)
  } catch (error) {
    throw new Error(`it is not JSON: ${(error as Error).message}`)
  }
}

/** `--out` may overwrite only a saved rebalance. Any other file, such as a rollback, may be somebody's only copy. */
export function refuseUnlessPlanOrFree(out: string): void {
  if (out === '-') throw invalidArgument('--out takes a file. To print the plan, pass --json and --dry-run.')
  const found = inFile(out, () => statSync(out, { throwIfNoEntry: false }))
  if (!found?.isFile() || found.size === 0) return
  try {
    if ('moves' in readMoveFile(out)) return
  } catch {
    // It is no file of moves at all.
  }
  throw invalidArgument(`--out ${out} exists, and is not a saved rebalance. Save the plan under another name.`)
}

export function planText({ clusterId, moves }: Api.RebalancePlan): string {
  return textOf(clusterId, 'moves', moves)
}

/** Kafka's tool reads it too, and passes over the cluster's id and each `from`. */
export function kafkaText(clusterId: string | null, moves: Api.Move[]): string {
  return textOf(clusterId, 'partitions', moves)
}

/** A move on each line, so that a long file can be read and cut. */
function textOf(clusterId: string | null, list: string, moves: Api.Move[]): string {
  const lines = moves.map((move) => `\n    ${JSON.stringify(move)}`)
  return `{\n  "version": ${VERSION},\n  "clusterId": ${JSON.stringify(clusterId)},\n  "${list}": [${lines.join(',')}\n  ]\n}\n`
}
