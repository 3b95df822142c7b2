// Turns the parser's nodes into values that know their file and line, with aliases and merge keys resolved.
import { isAlias, isMap, isScalar, isSeq, type LineCounter, type Node, type YAMLMap, type YAMLSeq } from 'yaml'
import { AdminError } from '../error'

/** Values in one document, counting each alias as what it stands for. */
const MOST_VALUES = 2_000_000

/** A value and its line. Every scalar but null is its text as written, so no number passes through a double. */
export interface Located {
  file: string
  line: number
  value: string | null | Located[] | Map<string, Located>
  /** How many values it holds, itself included. */
  size: number
}

/** Items that were taken out of a sequence. One is still a node if it has to be located in its document's order. */
export type TakenItems = (Located | Node)[]

/** The text that nodes come from. */
export interface Source {
  file: string
  lines: LineCounter
  /** By the offset of the sequence, then by the index of the remaining item that they come before. */
  taken: Map<number, Map<number, TakenItems>>
}

export function invalidFile(
  { file, line }: { file: string; line?: number },
  problem: string,
  field?: string,
): AdminError {
  const place = [line ? `${file}:${line}` : file, field].filter(Boolean).join(': ')
  return new AdminError('INVALID_FILE', `${place}: ${problem}`, {
    file,
    ...(line && { line }),
    ...(field && { field }),
  })
}

/** Locates the nodes of one document, in their order. */
export class Locator {
  readonly #anchors = new Map<string, Located>()

  constructor(readonly source: Source) {}

  locate(node: unknown, fallbackLine: number): Located {
    const { file, lines } = this.source
    const range = (node as Node | null)?.range
    const line = range ? lines.linePos(range[0]).line : fallbackLine
    const located: Located = { file, line, value: null, size: 1 }
    if (isScalar(node)) {
      if (node.value !== null) located.value = String(node.source).trim()
    } else if (isAlias(node)) {
      const target = this.#anchors.get(node.source)
      if (!target) throw invalidFile(located, `the alias *${node.source} has no anchor before it.`)
      return target
    } else if (isMap(node)) this.#addFields(located, node)
    else if (isSeq(node)) this.#addItems(located, node)
    if (located.size > MOST_VALUES)
      throw invalidFile(located, `more than ${MOST_VALUES} values once aliases are expanded.`)
    const anchor = (node as Node | null)?.anchor
    if (anchor) this.#anchors.set(anchor, located)
    return located
  }

  #addItems(list: Located, node: YAMLSeq): void {
    const items = this.#allItems(node).map((item) => (isLocated(item) ? item : this.locate(item, list.line)))
    for (const item of items) list.size += item.size
    list.value = items
  }

  #allItems({ items, range }: YAMLSeq): unknown[] {
    const taken = range && this.source.taken.get(range[0])
    return taken ? items.flatMap((item, index) => [...(taken.get(index) ?? []), item]) : items
  }

  #addFields(map: Located, node: YAMLMap): void {
    const own = new Map<string, Located>()
    for (const pair of node.items) {
      const key = this.locate(pair.key, map.line)
      if (typeof key.value !== 'string')
        throw invalidFile(key, 'a key must be plain text. Is this a template that was not rendered?')
      if (own.has(key.value)) throw invalidFile(key, 'this key is given twice.', key.value)
      const { file, value, size } = this.locate(pair.value, key.line)
      own.set(key.value, { file, line: key.line, value, size })
      map.size += size
    }
    map.value = merge(own)
  }
}

function isLocated(item: unknown): item is Located {
  return (item as Partial<Located> | null)?.file !== undefined
}

/** YAML's `<<`: a map's own keys win, then those of the first map merged. */
function merge(own: Map<string, Located>): Map<string, Located> {
  const sources = own.get('<<')
  if (!sources) return own
  own.delete('<<')
  for (const source of Array.isArray(sources.value) ? sources.value : [sources]) {
    if (!(source.value instanceof Map)) throw invalidFile(source, 'only maps can be merged.', '<<')
    for (const [key, value] of source.value) if (!own.has(key)) own.set(key, value)
  }
  return own
}
