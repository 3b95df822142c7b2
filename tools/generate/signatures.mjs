// Declarations as text, without their comments.
import ts from 'typescript'
import { LINE_WIDTH } from './markdown.mjs'

const printer = ts.createPrinter({ removeComments: true })

/** @param {ts.Node} node */
export function oneLine(node) {
  const printed = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
  return printed
    .replace(/\s+/g, ' ')
    .replace(/;( }|$)/g, '$1')
    .replace(/^export /, '')
}

/**
 * A function or a constructor. Each parameter gets a line of its own if they do not fit on one.
 * @param {string} name
 * @param {ts.SignatureDeclaration} declaration
 */
export function signature(name, { parameters, type }) {
  const texts = parameters.map(oneLine)
  const result = type ? `: ${oneLine(type)}` : ''
  const whole = `${name}(${texts.join(', ')})${result}`
  return whole.length <= LINE_WIDTH ? whole : `${name}(\n${texts.map((text) => `  ${text},\n`).join('')})${result}`
}

/**
 * On one line if it fits, and otherwise as the typings lay it out.
 * @param {ts.TypeAliasDeclaration} declaration
 */
export function alias(declaration) {
  const whole = oneLine(declaration)
  if (whole.length <= LINE_WIDTH) return whole
  return declaration
    .getText()
    .replace(/^export /, '')
    .replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '')
}
