// Pieces of a Markdown page.

export const LINE_WIDTH = 120

/**
 * Fills lines with the words of `text`. Code in backticks and the text of a link are never broken.
 * @param {string} text
 * @param {string} [firstPrefix] Starts the first line.
 * @param {string} [prefix] Starts each of the others.
 */
export function wrap(text, firstPrefix = '', prefix = '') {
  const [first = '', ...words] = text.replace(/\s+/g, ' ').match(/(?:`[^`]*`|\[[^\]]*\]|\S)+/g) ?? []
  const lines = [firstPrefix + first]
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`
    if (longer.length <= LINE_WIDTH) lines[lines.length - 1] = longer
    else lines.push(prefix + word)
  }
  return lines.join('\n')
}

/** @param {string[]} items */
export function list(items) {
  return items.map((item) => wrap(item, '- ', '  ')).join('\n')
}

/**
 * Wraps each paragraph and each list of `text` afresh.
 * @param {string} text
 */
export function paragraphs(text) {
  const blocks = text.split('\n\n')
  return blocks.map((block) => (block.startsWith('- ') ? list(block.split(/^- /m).slice(1)) : wrap(block))).join('\n\n')
}

/**
 * Empty if there are no rows.
 * @param {string[]} headings
 * @param {string[][]} rows
 */
export function table(headings, rows) {
  if (rows.length === 0) return ''
  /** @param {string[]} cells */
  const line = (cells) => `| ${cells.map((cell) => cell.replace(/\s+/g, ' ').replaceAll('|', '\\|')).join(' | ')} |`
  return [line(headings), `|${'---|'.repeat(headings.length)}`, ...rows.map(line)].join('\n')
}

/**
 * @param {string} language
 * @param {string} code
 */
export function codeBlock(language, code) {
  return `\`\`\`${language}\n${code.trim()}\n\`\`\``
}
