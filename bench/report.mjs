// The results as Markdown tables and as a chart.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../tools/run.mjs'
import { CLIENTS } from './harness.mjs'

/** The lines for one generated part of docs/performance.md. Each is printed as it is added. */
export class Section {
  #lines

  /** `unprinted` are its first lines. */
  constructor(...unprinted) {
    this.#lines = unprinted
  }

  add(text) {
    this.#lines.push(text)
    console.log(text)
  }

  /** Replaces what the page has between the HTML comments with these words. */
  saveBetween(start, end) {
    const file = join(ROOT, 'docs/performance.md')
    const old = new RegExp(`(?<=<!-- ${start} -->\n)[\\s\\S]*?(?=\n<!-- ${end} -->)`)
    writeFileSync(file, readFileSync(file, 'utf8').replace(old, this.#lines.join('\n')))
  }
}

const number = (value) =>
  value >= 20 || Number.isInteger(value) ? Math.round(value).toLocaleString('en') : value.toFixed(1)

function cell(result) {
  if (!result) return ''
  return result.low === result.high || result.low === undefined
    ? number(result.median)
    : `${number(result.median)} (${number(result.low)}–${number(result.high)})`
}

/** Ours over the best peer, or over the one that the row names. */
function ratioOf({ results, against }) {
  const { ours, floor: _, ...peers } = results
  return ours.median / Math.min(...(against ? [results[against]] : Object.values(peers)).map(({ median }) => median))
}

const tableRow = (cells) => `| ${cells.join(' | ')} |`
const tableHead = (...titles) => `${tableRow(titles)}\n|${'---|'.repeat(titles.length)}`

export const HEAD = tableHead('Job', 'Ours', 'kafkajs', 'platformatic', 'Other', 'Ratio')

export function line(row) {
  const others = Object.entries(row.results)
    .filter(([name]) => !CLIENTS.includes(name))
    .map(([name, result]) => `${name} ${cell(result)}`)
  const [job, ratio] = row.unit ? [`${row.job}, ${row.unit}`, ratioOf(row).toFixed(2)] : [row.job, '']
  return tableRow([job, ...CLIENTS.map((name) => cell(row.results[name])), others.join('; '), ratio])
}

/** What one call costs us, with the sizes of each job together. */
export function costTable(rows) {
  const lines = Object.values(Object.groupBy(rows, ({ job }) => job))
    .flat()
    .map(({ job, size, cost }) => tableRow([job, size, ...[cost.ms, cost.cpuMs, cost.megabytes].map(number)]))
  return [tableHead('Call', 'Size', 'Time, ms', 'Our CPU, ms', 'Memory added, MB'), ...lines].join('\n')
}

export function chart(rows) {
  const [left, scale, step, top] = [450, 160, 30, 50]
  const x = (ratio) => Math.round(left + Math.min(ratio, 1.8) * scale)
  const height = top + rows.length * step + 10
  const bars = rows.flatMap((row, index) => {
    const [y, ratio] = [top + index * step, ratioOf(row)]
    return [
      `<text x="${left - 10}" y="${y + 14}" text-anchor="end">${row.job}</text>`,
      `<rect x="${left}" y="${y}" width="${x(ratio) - left}" height="20" fill="${Number(ratio.toFixed(2)) <= 1 ? '#2a7ab0' : '#d08a2e'}"/>`,
      `<text x="${x(1.85) + 10}" y="${y + 14}">${ratio.toFixed(2)}</text>`,
    ]
  })
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" width="800" height="${height}" font-family="sans-serif" font-size="13" fill="#222">`,
    '<title>Ours over the peer</title><rect width="100%" height="100%" fill="#fff"/>',
    '<text x="10" y="20" font-weight="bold">Ours over the peer, on Kafka 4.4 unless it says ZooKeeper. Shorter is better.</text>',
    `<path d="M${x(1)} ${top - 6}V${height - 10}" stroke="#999" stroke-dasharray="3"/><text x="${x(1)}" y="${top - 10}" text-anchor="middle" fill="#666">peer</text>`,
    ...bars,
    '</svg>',
  ].join('\n')}\n`
}
