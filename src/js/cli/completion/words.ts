// Splits a command line as a shell would, as far as that can be done without running anything.
import { homedir } from 'node:os'

/** The last quote may still be open. */
const WORD = /(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\])+/gs
const PIECE = /'([^']*)'?|"((?:\\.|[^"\\])*)"?|((?:\\.|[^'"\\])+)/gs
const ESCAPE_OR_VARIABLE = /\\(.)|\$(\w+)|\$\{(\w+)\}/gs
const ASSIGNMENT = /^\w+=/

export interface Typed {
  /** The whole words after the program's name. */
  before: string[]
  /** The start of the word at the cursor. */
  current: string
}

export function split(line: string): Typed {
  // The added letter makes a word at the cursor where none has begun.
  const words = `${line.replaceAll('\\\n', '')}x`.match(WORD) ?? []
  const current = expand((words.pop() ?? '').slice(0, -1))
  const program = words.findIndex((word) => !ASSIGNMENT.test(word))
  return { before: words.slice(program + 1).map(expand), current }
}

/** A variable that the shell has not exported is empty. */
function expand(word: string): string {
  const unquoted = word.replace(PIECE, (_, single?: string, double?: string, bare = '') => {
    const resolve = (_: string, escaped?: string, plain?: string, braced = '') =>
      escaped ?? process.env[plain ?? braced] ?? ''
    return single ?? (double ?? bare).replace(ESCAPE_OR_VARIABLE, resolve)
  })
  return word.startsWith('~/') ? homedir() + unquoted.slice(1) : unquoted
}
