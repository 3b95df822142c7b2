// Turns the parser's nodes into values that know their file and line, with aliases and merge keys resolved.
import { isAlias, isMap, isScalar, isSeq, type LineCounter, type Node, type YAMLMap, type YAMLSeq } from 'yaml'
import { type Flaw, fileProblem, invalidFile } from './problems'

/** Values in one document, counting each alias as what it stands for. */
const MOST_VALUES = 2_000_000

/** A value and its line. Every scalar but null is its text as written, so no number passes through a double. */
export interface Located {
  file: string
  line: number
  value: string | null | Located[] | Map<string, Located>
  /** How many values it holds, itself included. */
  size: number
  /** For a scalar in quotes or with a tag, which no YAML parser takes for a number or a boolean. */
  isQuoted?: boolean
  /** The mistakes in it that leave the rest readable. They count only where it turns out to be about topics. */
  flaws?: Flaw[]
}

/** A value keeps only its first flaws, which are enough to correct at one go. */
const MOST_FLAWS = 100
/** Any other, such as `!env` or `!Ref`, says that the value is not what is written. */
const STANDARD_TAG = /^!$|^tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|merge|map|seq|omap|pairs|set)$/
export const RENDER_IT = 'This looks like an unrendered template: render it first.'

/** Items that were taken out of a sequence. One is still a node if it has to be located in its document's order. */
export type TakenItems = (Located | Node)[]

/** The text that nodes come from. */
export interface Source {
  file: string
  lines: LineCounter
  /** By the offset of the sequence, then by the index of the remaining item that they come before. */
  taken: Map<number, Map<number, TakenItems>>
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
    const tag = (node as Node | null)?.tag
    if (tag && !STANDARD_TAG.test(tag))
      addGap(located, located, `the tag ${tag} is for another tool to resolve. Write the value itself.`)
    if (isScalar(node)) {
      if (node.value !== null) located.value = String(node.source).trim()
      if (node.type !== 'PLAIN' || tag?.endsWith(':str')) located.isQuoted = true
    } else if (isAlias(node)) {
      const target = this.#anchors.get(node.source)
      if (target) return target
      addGap(located, located, `the alias *${node.source} has no anchor before it.`)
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
    for (const item of items) include(list, item)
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
      if (typeof key.value !== 'string') addGap(map, key, `a key must be plain text. ${RENDER_IT}`)
      else if (own.has(key.value)) repeatKey(map, key, key.value)
      if (key.flaws && typeof key.value === 'string') addFlaws(map, key.flaws)
      const value = this.locate(pair.value, key.line)
      if (typeof key.value === 'string') own.set(key.value, { ...value, line: key.line })
      include(map, value)
    }
    map.value = merge(own)
  }
}

function repeatKey(map: Located, at: Located, key: string): void {
  // Two resources without a `---` between them. Neither can be passed over for its kind.
  if (key === 'kind') throw invalidFile(at, 'this key is given twice. Is a line with --- missing?', key)
  addFlaws(map, [{ problem: fileProblem(at, 'this key is given twice.', key), leavesGap: false }])
}

function addGap(owner: Located, at: Located, message: string): void {
  addFlaws(owner, [{ problem: fileProblem(at, message), leavesGap: true }])
}

function addFlaws(owner: Located, flaws: Flaw[]): void {
  owner.flaws = [...(owner.flaws ?? []), ...flaws].slice(0, MOST_FLAWS)
}

function include(parent: Located, child: Located): void {
  parent.size += child.size
  if (child.flaws) addFlaws(parent, child.flaws)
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
