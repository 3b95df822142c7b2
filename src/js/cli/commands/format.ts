// Tables, bars and amounts for people.
import { stripVTControlCharacters } from 'node:util'
import { createColors } from 'picocolors'
import type * as Api from '../../../../index'
import { safe } from '../output'
import { inLargestUnit, roughly } from '../units'

export const paint = createColors(Boolean(process.stdout.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb')

const LARGEST_LONG = '9223372036854775807'

type Cell = string | number

/** Stands for what could not be found out. */
export const UNKNOWN = '?'
const GAP = '  '

/** Only a terminal limits the width. Elsewhere a row stays one line, for programs. */
function lineWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY
}

function widthOf(cell: Cell | undefined): number {
  return stripVTControlCharacters(String(cell ?? '')).length
}

/**
 * Numbers align right and text left. Cells must be safe already. A first cell that would make its row too wide for the
 * terminal gets a line of its own, since a name that is cut short cannot be copied.
 */
export function table(head: string[], rows: Cell[][], indent = ''): string[] {
  const all = [head.map((title) => paint.dim(title)), ...rows]
  const widest = (cells: (Cell | undefined)[]) => cells.reduce<number>((most, cell) => Math.max(most, widthOf(cell)), 0)
  const widths = head.map((_, column) => widest(all.map((row) => row[column])))
  const others = widths.slice(1).reduce((sum, width) => sum + GAP.length + width, indent.length)
  const fits = (first: Cell | undefined) => widthOf(first) <= Math.max(lineWidth() - others, widthOf(head[0]))
  widths[0] = widest(all.map(([first]) => first).filter(fits))
  const isNumeric = head.map((_, column) =>
    rows.some((row) => typeof row[column] === 'number' || /^[\d.]+ \w?i?B$/.test(String(row[column]))),
  )
  const pad = (cell: Cell, column: number) => {
    const space = ' '.repeat((widths[column] ?? 0) - widthOf(cell))
    return isNumeric[column] ? space + cell : cell + space
  }
  const line = (row: Cell[]) => indent + row.map(pad).join(GAP).trimEnd()
  return all.flatMap(([first = '', ...rest]) =>
    fits(first) ? [line([first, ...rest])] : [indent + first, line(['', ...rest])],
  )
}

/** On one line as far as the terminal allows, and then on indented ones. */
export function joinIfFits(first: string, ...rest: string[]): string[] {
  const lines: string[] = []
  let line = first
  for (const part of rest.filter(Boolean)) {
    if (widthOf(line + GAP + part) > lineWidth()) {
      lines.push(line.trimEnd())
      line = ''
    }
    line += GAP + part
  }
  return [...lines, line]
}

/** How many rows of the terminal they take. */
export function heightOf(lines: string[]): number {
  return lines.reduce((rows, line) => rows + Math.max(1, Math.ceil(widthOf(line) / lineWidth())), 0)
}

export function indented(lines: string[]): string[] {
  return lines.map((line) => GAP + line)
}

/** Indented, to stand under its topic. */
export function consumerTable(consumers: Api.Consumer[]): string[] {
  const rows = consumers.map(({ group, members, lag }) => [safe(group), members, lag])
  return table(['GROUP', 'MEMBERS', 'LAG'], rows, GAP)
}

export function shapeOf({ partitions, replicationFactor }: Api.Topic): string {
  return `${count(partitions.length, 'partition')}, replication factor ${replicationFactor}`
}

/** Producers set timestamps, so one may lie ahead of this machine's clock. */
export function ago(timestamp: number): string {
  const passed = Date.now() - timestamp
  return passed > -1000 ? `${roughly(Math.max(passed, 0))} ago` : `in ${roughly(-passed)}`
}

export function bar(value: number, most: number, width: number): string {
  const filled = value === 0 ? 0 : Math.max(1, Math.round((value / most) * width))
  return paint.cyan('█'.repeat(filled)) + paint.dim('·'.repeat(width - filled))
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10))
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB`
}

/** A config value in the largest unit that holds it exactly, so that two different values never look alike. */
export function amount(key: string, value: unknown): string {
  if (value === null || value === undefined) return '(default)'
  const text = String(value)
  if (text === LARGEST_LONG || (text === '-1' && key.startsWith('retention.'))) return `${text} (unlimited)`
  return inLargestUnit(key, text) ?? safe(text)
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`
}
