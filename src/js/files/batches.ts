// Reads the finished items of a long sequence while the parser is still in it, and takes them out of its syntax tree,
// which is many times the size of the values. Whatever might read differently on its own is left where it is.
import {
  Composer,
  CST,
  type Document,
  isAlias,
  isCollection,
  isPair,
  isScalar,
  isSeq,
  type ParsedNode,
  Parser,
} from 'yaml'
import { COMPOSER_OPTIONS } from './library'
import { type Located, Locator, type Source, type TakenItems } from './located'

/** The parser adds to the last item, and may move a comment from there to the one before. */
const OPEN_ITEMS = 2
/** The last item of a batch is composed twice, so a shorter batch would save little. */
const FEWEST_ITEMS = 16
/** The start of a sequence from which nothing more is taken. */
const NEVER = Number.POSITIVE_INFINITY

type Sequence = CST.BlockSequence | CST.FlowCollection

export class BatchReader {
  /** For each sequence, the index at which its next batch starts. */
  readonly #starts = new WeakMap<Sequence, number>()
  readonly #withLineBreak = new WeakSet<Sequence>()

  /** `directives` are those of the text's own composer, which keeps them up to date. */
  constructor(
    readonly source: Source,
    readonly directives: NonNullable<Document['directives']>,
  ) {}

  takeFinishedItems(stack: CST.Token[]): void {
    for (const [depth, token] of stack.entries()) {
      if (!isSequence(token)) continue
      // The first item always stays, because it alone has no comma before it.
      const start = this.#starts.get(token) ?? (mayTagItsChild(stack[depth - 1]) ? NEVER : 1)
      this.#starts.set(token, this.#takeBatch(token, start))
    }
  }

  /** Returns the start of the next batch. */
  #takeBatch(sequence: Sequence, start: number): number {
    const end = sequence.items.length - OPEN_ITEMS
    if (end - start < FEWEST_ITEMS) return start
    const document = this.#compose(documentOf(sequence, start, end))
    // A mistake is left for the composer of the whole document to report, since an earlier one may come before it.
    if (!document || document.errors.length > 0) return end + 1
    const nodes = isSeq(document.contents) ? document.contents.items.slice(1) : []
    // An item that is only a comment makes no node, so the indexes would be out of step from here on.
    if (nodes.length !== end - start) return NEVER
    // The last item stays too: a mistake in the next one may be reported at its end.
    const last = nodes.pop()
    if (last && this.#isFirstLineBreak(sequence, last.range[2])) return end
    const taken = this.#takenFrom(sequence, start)
    for (const node of nodes) taken.push(this.#locateAlone(node) ?? node)
    sequence.items.splice(start, nodes.length)
    return start
  }

  /** A flow sequence may turn out to be a key. The composer must then find a line break in it, if it had one. */
  #isFirstLineBreak(sequence: Sequence, batchEnd: number): boolean {
    if (sequence.type === 'block-seq' || this.#withLineBreak.has(sequence)) return false
    const { lines } = this.source
    if (lines.linePos(batchEnd).line === lines.linePos(sequence.offset).line) return false
    this.#withLineBreak.add(sequence)
    return true
  }

  #compose(tokens: CST.Token[]): Document.Parsed | undefined {
    const composer = new Composer(COMPOSER_OPTIONS)
    const { yaml, tags } = this.directives.clone()
    Object.assign(composer.streamInfo().directives, { yaml, tags })
    const [document] = composer.compose(tokens)
    return document
  }

  #takenFrom({ offset }: Sequence, index: number): TakenItems {
    const byIndex = this.source.taken.get(offset) ?? new Map<number, TakenItems>()
    const items = byIndex.get(index) ?? []
    this.source.taken.set(offset, byIndex.set(index, items))
    return items
  }

  /** Nothing if the item depends on the rest of its document, or has a mistake, which has to wait for its turn. */
  #locateAlone(node: ParsedNode): Located | undefined {
    if (this.#hasLinks(node)) return undefined
    try {
      return new Locator(this.source).locate(node, 0)
    } catch {
      return undefined
    }
  }

  /** Whether it has an anchor or an alias, or has had items taken out that may hold one. */
  #hasLinks(node: unknown): boolean {
    if (isScalar(node)) return node.anchor !== undefined
    if (isPair(node)) return this.#hasLinks(node.key) || this.#hasLinks(node.value)
    if (!isCollection(node)) return isAlias(node)
    if (node.anchor !== undefined || (node.range && this.source.taken.has(node.range[0]))) return true
    return node.items.some((item) => this.#hasLinks(item))
  }
}

function isSequence(token: CST.Token): token is Sequence {
  return token.type === 'block-seq' || (token.type === 'flow-collection' && token.start.type === 'flow-seq-start')
}

/** A tag such as `!!omap` changes what the items of a sequence are. */
function mayTagItsChild(parent: CST.Token | undefined): boolean {
  if (parent?.type === 'document') return parent.start.some(isTag)
  const item = CST.isCollection(parent) ? parent.items.at(-1) : undefined
  return !item || item.start.some(isTag) || (item.sep ?? []).some(isTag)
}

function isTag({ type }: CST.SourceToken): boolean {
  return type === 'tag'
}

/** A document that holds a part of the sequence, after an empty item that stands for those before it. */
function documentOf(sequence: Sequence, start: number, end: number): CST.Token[] {
  const { offset, indent } = sequence
  const document: CST.Document = { type: 'document', offset, start: [] }
  const empty: CST.FlowScalar = { type: 'scalar', offset, indent, source: '' }
  if (sequence.type === 'block-seq') {
    const dash: CST.SourceToken = { type: 'seq-item-ind', offset, indent, source: '-' }
    const items = [{ start: [dash], value: empty }, ...sequence.items.slice(start, end)]
    return [{ ...document, value: { ...sequence, items } }]
  }
  const part: CST.FlowCollection = {
    ...sequence,
    items: [{ start: [], value: empty }, ...sequence.items.slice(start, end)],
    end: [{ type: 'flow-seq-end', offset, indent, source: ']' }],
  }
  // The parser holds the items of a flow sequence as keys, and makes them values when it closes the sequence.
  const parser = new Parser()
  parser.stack.push(document, part)
  const tokens = [...parser.end()]
  // Closing it at the top of a document has reset its indentation.
  part.indent = indent
  return tokens
}
