import { createReadStream } from 'node:fs'
import { readdir, realpath, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type * as Api from '../../../index'
import { warn } from '../diagnostics'
import { type AdminError, invalidArgument, reasonOf } from '../error'
import { offline } from '../offline'
import { decodeText } from '../text'
import type { Skipped } from './bystanders'
import { parseDocuments } from './documents'
import { type Declaration, type Finding, findingsIn } from './formats'
import { markIncomplete } from './incomplete'
import { invalidFile } from './located'

const MOST_BYTES = 16 << 20
const TOPIC_FILE = /\.(ya?ml|json)$/i
/** Such as `orders.yaml.j2`, `orders.yml~` and `orders.jsonnet`. */
const NEARLY_A_TOPIC_FILE = /\.(ya?ml|json)/i

export const readTopicFiles: typeof Api.readTopicFiles = async (paths, options) => {
  const roots = [paths].flat()
  if (roots.length === 0 || roots.some((root) => typeof root !== 'string' || root === '')) {
    throw invalidArgument('paths must be a file or folder, or a list of them.')
  }
  // `paths.map(readTopicFiles)` passes an index.
  const { strict } = offline<Api.ReadOptions>('readFileOptions', typeof options === 'number' ? {} : { options })
  const declared = new Map<string, Declaration>()
  const visited = new Set<string>()
  let doubt: AdminError | undefined
  for (const root of roots) {
    for await (const finding of findingsUnder(root, visited)) {
      if ('spec' in finding) {
        declare(finding, declared)
        continue
      }
      if (finding.mayDeclareTopics) doubt ??= mayHaveDeclaredTopics(finding)
      if (doubt && strict) throw doubt
      warnOf(finding)
    }
  }
  // An empty result with pruning would delete every topic.
  if (declared.size === 0) throw invalidFile({ file: roots.join(', ') }, 'no topic is declared here.')
  const specs = [...declared.values()].map(({ spec }) => spec)
  if (doubt) markIncomplete(specs, doubt)
  return specs
}

function declare(declaration: Declaration, declared: Map<string, Declaration>): void {
  const { name } = declaration.spec
  const first = declared.get(name)?.at
  if (first)
    throw invalidFile(declaration.at, `topic '${name}' is already declared at ${first.file}:${first.line}.`, 'name')
  declared.set(name, declaration)
}

function mayHaveDeclaredTopics({ at, what }: Skipped): AdminError {
  return invalidFile(
    at,
    `${what} is not read, and may be meant to declare topics, which pruning would delete. Correct it, or move it out.`,
  )
}

function warnOf({ at, what }: Skipped): void {
  const message = `${at.line ? `${at.file}:${at.line}` : at.file}: passed over ${what}.`
  warn({ code: 'FILE_SKIPPED', message, operation: 'readTopicFiles' })
}

/** Each file once, by name. Hidden entries are left out, such as the copies in a mounted ConfigMap. */
async function* findingsUnder(path: string, visited: Set<string>, isNamed = true): AsyncGenerator<Finding> {
  const isWanted = isNamed || TOPIC_FILE.test(path)
  // A pipe, such as a shell's <(...), has no real path.
  const real = await realpath(path).catch(() => path)
  if (visited.has(real)) return
  const isFolder = await reading(path, stat(path)).then((found) => found.isDirectory())
  if (isFolder || isWanted) visited.add(real)
  if (isFolder) {
    for (const entry of (await reading(path, readdir(path))).sort()) {
      if (!entry.startsWith('.') && entry !== 'node_modules') yield* findingsUnder(join(path, entry), visited, false)
    }
  } else if (isWanted) {
    yield* await findingsOf(path)
  } else if (NEARLY_A_TOPIC_FILE.test(basename(path))) {
    yield { at: { file: path }, what: 'a file that does not end in .yaml, .yml or .json', mayDeclareTopics: true }
  }
}

async function findingsOf(file: string): Promise<Finding[]> {
  const documents = await parseDocuments(await readText(file), file)
  const isEmpty = documents.every(({ value }) => value === null)
  return isEmpty ? [{ at: { file }, what: 'an empty file', mayDeclareTopics: true }] : documents.flatMap(findingsIn)
}

async function readText(file: string): Promise<string> {
  const bytes = await reading(file, buffer(createReadStream(file, { end: MOST_BYTES })))
  if (bytes.length > MOST_BYTES) throw invalidFile({ file }, `larger than ${MOST_BYTES >> 20} MiB. Split it.`)
  // Without a mark, YAML goes by the zero half of a first ASCII character (YAML 1.2, section 5.2).
  const unmarked = bytes[0] === 0 ? 'utf-16be' : bytes[1] === 0 ? 'utf-16le' : 'utf-8'
  return decodeText(bytes, unmarked).text.replace(/\r\n?/g, '\n')
}

function reading<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw invalidFile({ file }, `cannot be read: ${reasonOf(error)}.`)
  })
}
