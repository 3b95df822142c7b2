// docs/api.md: an index of the functions by job, then each function and class, then the types.
import ts from 'typescript'
import { codeBlock, list, paragraphs, table } from './markdown.mjs'
import { alias, oneLine, signature } from './signatures.mjs'
import { commentOf, programOf, summaryOf } from './typings.mjs'

/**
 * @typedef {import('./typings.mjs').Entry} Entry
 * @typedef {import('./typings.mjs').Typings} Typings
 * @typedef {ts.PropertySignature | ts.PropertyDeclaration} Field
 */

const INTRODUCTION = `Every function, option and type of the package. To learn it, start with
[Everyday work](everyday.md). Your editor shows the same text, since \`npm run generate\` makes this page from
\`index.d.ts\` and \`testing.d.ts\`.

- Every function that talks to a cluster is also a method of \`Admin\`, and takes \`timeoutMs\` and \`signal\` from
\`CallOptions\`.
- Each function lists its own error codes. \`AdminError\` lists those that any call to a cluster can give.
- The examples assume three brokers, a topic \`orders\` with three partitions, and an empty topic \`payments\`.
A comment that starts with \`=>\` shows what is printed.`

/** @param {Typings} typings */
export function reference(typings) {
  return new Page(typings).text()
}

class Page {
  /** @param {Typings} typings */
  constructor({ entries, checker }) {
    this.entries = entries
    this.checker = checker
    this.values = entries.filter(({ isValue }) => isValue)
    this.types = entries.filter(({ isValue }) => !isValue)
    this.anchors = anchorsOf([...this.values, ...this.types])
  }

  text() {
    const blocks = ['# API reference', paragraphs(this.linked(INTRODUCTION)), this.index()]
    for (const [region, entries] of byRegion(this.values)) {
      blocks.push(`## ${region}`, ...entries.flatMap((entry) => this.valueSection(entry)))
    }
    for (const [region, entries] of byRegion(this.types)) {
      blocks.push(`## Types: ${region.toLowerCase()}`, ...entries.flatMap((entry) => this.typeSection(entry)))
    }
    return `${blocks.filter(Boolean).join('\n\n')}\n`
  }

  index() {
    const rows = []
    for (const [region, entries] of byRegion(this.values)) {
      for (const entry of entries) {
        const job = entry === entries[0] ? `**${region}**` : ''
        rows.push([job, this.linked(`\`${entry.name}\``), this.linked(summaryOf(entry))])
      }
    }
    return table(['Job', 'Function or class', 'What it does'], rows)
  }

  /** @param {Entry} entry */
  valueSection(entry) {
    const { name, about, declarations, errors } = entry
    const [first] = declarations
    const members = ts.isClassDeclaration(first) ? [...first.members] : []
    const callables = [...declarations.filter(ts.isFunctionDeclaration), ...members.filter(ts.isConstructorDeclaration)]
    const callName = ts.isClassDeclaration(first) ? `new ${name}` : name
    return [
      `### ${name}`,
      paragraphs(this.linked(about, name)),
      codeBlock('ts', callables.map((callable) => signature(callName, callable)).join('\n')),
      this.optionTable(callables),
      this.memberTable(members),
      ...(errors.length > 0 ? ['Errors:', list(errors.map((error) => this.linked(error)))] : []),
      codeBlock('js', programOf(entry, this.entries)),
    ]
  }

  /**
   * Every option of every overload, wherever it is declared. The introduction has those that all calls take, and an
   * Admin's are too many to repeat.
   * @param {ts.SignatureDeclaration[]} callables
   */
  optionTable(callables) {
    /** @type {Map<string, Field>} */
    const options = new Map()
    for (const { name, type } of callables.flatMap(({ parameters }) => [...parameters])) {
      if (!type || name.getText() !== 'options' || type.getText() === 'AdminOptions') continue
      for (const option of this.checker.getTypeFromTypeNode(type).getProperties()) {
        const field = /** @type {Field} */ (option.declarations?.[0])
        const isShared = ts.isInterfaceDeclaration(field.parent) && field.parent.name.text === 'CallOptions'
        if (!isShared) options.set(option.name, field)
      }
    }
    const rows = [...options.values()].flatMap((field) => this.fieldRows(field))
    return table(['Option', 'Type', 'Meaning'], rows)
  }

  /**
   * Without the methods of Admin that are the module's functions.
   * @param {ts.ClassElement[]} members
   */
  memberTable(members) {
    const rows = []
    for (const member of members) {
      if (ts.isPropertyDeclaration(member) && member.type && !ts.isTypeQueryNode(member.type)) {
        rows.push(...this.fieldRows(member))
      } else if (ts.isMethodDeclaration(member) && member.type) {
        const call = `${member.name.getText()}(${member.parameters.map(oneLine).join(', ')})`
        rows.push([`\`${call}\``, this.typeCell(member.type), this.linked(commentOf(member))])
      }
    }
    return table(['Member', 'Type', 'Meaning'], rows)
  }

  /** @param {Entry} entry */
  typeSection({ name, about, declarations: [declaration] }) {
    const blocks = [`### ${name}`, paragraphs(this.linked(about, name))]
    if (ts.isTypeAliasDeclaration(declaration)) blocks.push(codeBlock('ts', alias(declaration)))
    const rows = commentedFieldsIn(declaration).flatMap((field) => this.fieldRows(field))
    blocks.push(table(['Field', 'Type', 'Meaning'], rows))
    if (ts.isInterfaceDeclaration(declaration) && declaration.heritageClauses) {
      const parents = declaration.heritageClauses[0].types.map((parent) => this.typeCell(parent))
      blocks.push(paragraphs(`It also has the fields of ${parents.join(' and ')}.`))
    }
    return blocks
  }

  /**
   * The field's row, and then one for each field inside it that has a comment.
   * @param {Field} field
   * @returns {string[][]}
   */
  fieldRows(field, path = '') {
    const type = /** @type {ts.TypeNode} */ (field.type)
    const name = path + field.name.getText().replaceAll("'", '')
    const row = [`\`${name}${field.questionToken ? '?' : ''}\``, this.typeCell(type), this.linked(commentOf(field))]
    const innerPath = ts.isArrayTypeNode(type) ? `${name}[].` : `${name}.`
    return [row, ...commentedFieldsIn(type).flatMap((inner) => this.fieldRows(inner, innerPath))]
  }

  /**
   * Markdown has no links inside code, so the whole type links to the first of our types that it names.
   * @param {ts.Node} type
   */
  typeCell(type) {
    const text = oneLine(type)
    const named = text.match(/\b[A-Z]\w+/g)?.find((word) => this.anchors.has(word))
    return named ? `[\`${text}\`](#${this.anchors.get(named)})` : `\`${text}\``
  }

  /**
   * Links the names that a comment mentions. Its own links start at the package's root, and this page is in docs/.
   * @param {string} comment
   * @param {string} [ownName] Is not linked.
   */
  linked(comment, ownName) {
    return comment
      .replaceAll('](docs/', '](')
      .replace(/\{@link (\w+) ?\}/g, '`$1`')
      .replace(/`(\w+)`/g, (code, name) =>
        this.anchors.has(name) && name !== ownName ? `[${code}](#${this.anchors.get(name)})` : code,
      )
  }
}

/**
 * By name. An anchor has no capitals, so GitHub numbers the later of two headings such as `plan` and `Plan`.
 * @param {Entry[]} entries In the order of the page.
 */
function anchorsOf(entries) {
  /** @type {Map<string, string>} */
  const anchors = new Map()
  for (const { name } of entries) {
    const anchor = name.toLowerCase()
    anchors.set(name, [...anchors.values()].includes(anchor) ? `${anchor}-1` : anchor)
  }
  return anchors
}

/** @param {Entry[]} entries */
function byRegion(entries) {
  /** @type {Map<string, Entry[]>} */
  const regions = new Map()
  for (const entry of entries) regions.set(entry.region, [...(regions.get(entry.region) ?? []), entry])
  return regions
}

/**
 * The outermost ones only.
 * @param {ts.Node} node
 */
function commentedFieldsIn(node) {
  /** @type {Field[]} */
  const fields = []
  ts.forEachChild(node, (child) => {
    if (!ts.isPropertySignature(child)) fields.push(...commentedFieldsIn(child))
    else if (commentOf(child)) fields.push(child)
  })
  return fields
}
