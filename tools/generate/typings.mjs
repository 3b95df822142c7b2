// Reads index.d.ts and testing.d.ts with their comments, for docs/api.md and for the tests of those comments.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import ts from 'typescript'
import { ROOT } from '../run.mjs'
import { LINE_WIDTH, wrap } from './markdown.mjs'

/**
 * @typedef {ts.InterfaceDeclaration | ts.TypeAliasDeclaration} TypeDeclaration
 * @typedef {ts.FunctionDeclaration | ts.ClassDeclaration | TypeDeclaration} Declaration
 *
 * @typedef {object} Entry One exported name.
 * @property {string} name
 * @property {string} module What a user imports it from.
 * @property {string} region The `// #region` that it is in.
 * @property {boolean} isValue A function or a class, and not a type.
 * @property {Declaration[]} declarations Several for overloads. The first has the comment, which editors show for all.
 * @property {string} about
 * @property {string[]} errors The text of each `@throws`.
 * @property {string} example Empty if it has none.
 *
 * @typedef {{ entries: Entry[], checker: ts.TypeChecker }} Typings
 */

const INDEX = join(ROOT, 'index.d.ts')
const MODULES = { 'kafka-topic-admin': INDEX, 'kafka-topic-admin/testing': join(ROOT, 'testing.d.ts') }

/**
 * @param {string} [indexText] The text of index.d.ts, if it has yet to be written.
 * @returns {Typings}
 */
export function readTypings(indexText = readFileSync(INDEX, 'utf8')) {
  const options = { types: [], lib: ['lib.es5.d.ts'], strict: true }
  const host = ts.createCompilerHost(options, true)
  host.readFile = (file) => (join(file) === INDEX ? indexText : ts.sys.readFile(file))
  const program = ts.createProgram(Object.values(MODULES), options, host)
  const entries = Object.entries(MODULES).flatMap(([module, file]) =>
    entriesOf(/** @type {ts.SourceFile} */ (program.getSourceFile(file)), module),
  )
  return { entries, checker: program.getTypeChecker() }
}

/**
 * @param {ts.SourceFile} source
 * @param {string} module
 */
function entriesOf(source, module) {
  /** @type {Entry[]} */
  const entries = []
  let region = ''
  for (const statement of source.statements) {
    if (ts.isImportDeclaration(statement)) continue
    const declaration = /** @type {Declaration} */ (statement)
    const name = declaration.name?.text ?? ''
    const previous = entries.at(-1)
    if (previous?.name === name) {
      previous.declarations.push(declaration)
      continue
    }
    region = /\/\/ #region (.*)/.exec(source.text.slice(declaration.pos, declaration.getStart()))?.[1] ?? region
    entries.push({
      name,
      module,
      region,
      isValue: ts.isFunctionDeclaration(declaration) || ts.isClassDeclaration(declaration),
      declarations: [declaration],
      about: commentOf(declaration),
      errors: tagsOf(declaration, 'throws'),
      example: tagsOf(declaration, 'example').join('\n\n'),
    })
  }
  return entries
}

/**
 * A node's comment, up to its first tag. Empty if it has none.
 * @param {ts.Node} node
 */
export function commentOf(node) {
  return ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.comment) ?? ''
}

/**
 * @param {ts.Node} node
 * @param {string} name
 */
function tagsOf(node, name) {
  const tags = ts.getJSDocTags(node).filter(({ tagName }) => tagName.text === name)
  return tags.map(({ comment }) => ts.getTextOfJSDocComment(comment) ?? '')
}

/**
 * The first sentence of an entry's comment.
 * @param {Entry} entry
 */
export function summaryOf({ about }) {
  return about.replace(/\s+/g, ' ').split(/(?<=\.) /)[0]
}

/**
 * An entry's example as a whole program. The comment leaves out the imports, to be short in an editor's hover.
 * @param {Entry} entry
 * @param {Entry[]} entries
 */
export function programOf({ example }, entries) {
  const used = entries.filter(({ name }) => new RegExp(`(?<![.\\w])${name}\\(|instanceof ${name}\\b`).test(example))
  const imports = []
  for (const module of Object.keys(MODULES)) {
    const names = used.filter((entry) => entry.module === module).map(({ name }) => name)
    if (names.length > 0) imports.push(`import { ${names.sort().join(', ')} } from '${module}'\n`)
  }
  return `${imports.join('')}\n${example}\n`
}

/**
 * Gives each `name: typeof name` of Admin the first sentence of its function. An editor shows the function's own
 * comment only where the method is called, and so would have nothing to show in its list of completions.
 * @param {string} indexText
 */
export function withMethodSummaries(indexText) {
  const functions = entriesOf(ts.createSourceFile(INDEX, indexText, ts.ScriptTarget.Latest, true), '')
  const summaries = new Map(functions.map((entry) => [entry.name, summaryOf(entry)]))
  const methodWithComment = /^(?: {2}\/\*\*(?:[^*]|\*(?!\/))*\*\/\n)?( {2}(\w+): typeof \2)$/gm
  return indexText.replace(methodWithComment, (_, method, name) => `${asComment(summaries.get(name))}\n${method}`)
}

function asComment(text = '') {
  const oneLine = `  /** ${text} */`
  return oneLine.length <= LINE_WIDTH ? oneLine : `  /**\n${wrap(text, '   * ', '   * ')}\n   */`
}
