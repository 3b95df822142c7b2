import { setImmediate as nextTurn } from 'node:timers/promises'
import { Composer, type CST, isAlias, isMap, isScalar, isSeq, Lexer, LineCounter, type Node, Parser } from 'yaml'
import { AdminError } from '../error'

const MOST_NESTING = 64
/** Values in one document, counting each alias as what it stands for. */
const MOST_VALUES = 2_000_000
const TOKENS_PER_TURN = 5000

/** A value and its line. Every scalar but null is its text as written, so no number passes through a double. */
export interface Located {
  file: string
  line: number
  value: string | null | Located[] | Map<string, Located>
  /** How many values it holds, itself included. */
  size: number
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

/** The documents of a YAML or JSON text. JSON goes through the same parser, for its lines and exact numbers. */
export async function parseDocuments(text: string, file: string): Promise<Located[]> {
  const lines = new LineCounter()
  const at = (offset: number) => ({ file, line: lines.linePos(offset).line })
  const parser = new Parser(lines.addNewLine)
  const tokens: CST.Token[] = []
  let count = 0
  lines.addNewLine(0)
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme))
    if (parser.stack.length > MOST_NESTING)
      throw invalidFile(at(parser.offset), `nested more than ${MOST_NESTING} deep.`)
    if (++count % TOKENS_PER_TURN === 0) await nextTurn()
  }
  tokens.push(...parser.end())

  const documents: Located[] = []
  // The library's own check for repeated keys takes quadratic time.
  for (const document of new Composer({ uniqueKeys: false }).compose(tokens)) {
    const [error] = document.errors
    if (error) throw invalidFile(at(error.pos[0]), `not valid YAML or JSON: ${error.message}.`)
    documents.push(new Locator(at).locate(document.contents, at(document.range[0])))
  }
  return documents
}

type Place = Pick<Located, 'file' | 'line'>

class Locator {
  readonly #anchors = new Map<string, Located>()

  constructor(readonly at: (offset: number) => Place) {}

  locate(node: unknown, fallback: Place): Located {
    const range = (node as Node | null)?.range
    const place = range ? this.at(range[0]) : fallback
    if (isAlias(node)) {
      const target = this.#anchors.get(node.source)
      if (!target) throw invalidFile(place, `the alias *${node.source} has no anchor before it.`)
      return target
    }
    const located = { ...place, ...this.#contents(node, place) }
    if (located.size > MOST_VALUES)
      throw invalidFile(place, `more than ${MOST_VALUES} values once aliases are expanded.`)
    const anchor = (node as Node | null)?.anchor
    if (anchor) this.#anchors.set(anchor, located)
    return located
  }

  #contents(node: unknown, place: Place): Pick<Located, 'value' | 'size'> {
    if (isSeq(node)) {
      const value = node.items.map((item) => this.locate(item, place))
      return { value, size: value.reduce((sum, item) => sum + item.size, 1) }
    }
    if (!isMap(node))
      return { value: isScalar(node) && node.value !== null ? String(node.source).trim() : null, size: 1 }
    const own = new Map<string, Located>()
    for (const pair of node.items) {
      const key = this.locate(pair.key, place)
      if (typeof key.value !== 'string')
        throw invalidFile(key, 'a key must be plain text. Is this a template that was not rendered?')
      if (own.has(key.value)) throw invalidFile(key, 'this key is given twice.', key.value)
      own.set(key.value, { ...this.locate(pair.value, key), line: key.line })
    }
    const size = [...own.values()].reduce((sum, item) => sum + item.size, 1)
    return { value: merge(own), size }
  }
}

/** YAML's `<<`: a map's own keys win, then those of the first map merged. */
function merge(own: Map<string, Located>): Map<string, Located> {
  const sources = own.get('<<')
  own.delete('<<')
  for (const source of !sources ? [] : Array.isArray(sources.value) ? sources.value : [sources]) {
    if (!(source.value instanceof Map)) throw invalidFile(source, 'only maps can be merged.', '<<')
    for (const [key, value] of source.value) if (!own.has(key)) own.set(key, value)
  }
  return own
}
