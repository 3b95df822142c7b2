// Goes through files and folders, and hands each document to the reader of its format.
import { createReadStream } from 'node:fs'
import { readdir, realpath, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { reasonOf } from '../error'
import { decodeText } from '../text'
import { parseDocuments } from './documents'
import { Findings } from './findings'
import { knownByName, looksLikeSavedPlan, looksLikeTopics, SAVED_PLAN } from './formats/bystanders'
import { isAboutTopics, readDocument } from './formats/dispatch'
import { RENDER_IT } from './located'
import { invalidFile, Mistake } from './problems'

const MOST_BYTES = 16 << 20
const BYTES_TO_RECOGNISE = 64 << 10
const TOPIC_FILE = /\.(ya?ml|json)$|^Kustomization$/i
/** Such as `orders.yaml.j2`, `orders.yml~` and `orders.jsonnet`. */
const NEARLY_A_TOPIC_FILE = /\.(ya?ml|json)/i
/**
 * These quote topic files without being any. Every other ending may be a slip, or the end of a dotted topic name.
 * Terraform's is not among them, since it deploys the manifests that it quotes.
 */
const DOC_OR_CODE =
  /\.(mdx?|markdown|rst|adoc|html?|diff|(ba|z)?sh|ps1|bat|[cm]?[jt]sx?|py|rb|go|rs|java|kts?|scala|groovy|gradle|cs|php)$/i
/** What Windows notes about a download, which WSL shows as a file beside it. */
const DOWNLOAD_MARK = /Zone\.Identifier$/
/** Helm's and Jinja's. */
const TEMPLATE_SYNTAX = /\{\{|\{%/
/** ytt writes its code in comments, so its templates parse, with values missing. */
const YTT_SYNTAX =
  /:[ \t]+#@( |data\.)|^[ \t]*#@( ?(load *\(|(if|for)\/end\b|((if|for|def)\b.*:|end)[ \t]*(#|$))|(overlay|yaml)\/)/m

/** A path, or what the command line has read from a pipe. */
export type Source = string | { name: string; bytes: Uint8Array }

export async function readSources(sources: Source[]): Promise<Findings> {
  const findings = new Findings()
  for (const source of sources) {
    const visiting = typeof source === 'string' ? visit(source, true, findings) : readPiped(source, findings)
    await visiting.catch((error) => findings.problems.record(error))
  }
  return findings
}

function readPiped({ name, bytes }: Exclude<Source, string>, findings: Findings): Promise<void> {
  findings.visited.set(name, name)
  return readFile(name, bytes, true, findings)
}

/** Each file once, by name. Hidden entries are left out, such as the copies in a mounted ConfigMap. */
async function visit(path: string, isNamed: boolean, findings: Findings): Promise<void> {
  const isWanted = isNamed || TOPIC_FILE.test(basename(path))
  // A pipe, such as a shell's <(...), has no real path.
  const real = await realpath(path).catch(() => path)
  if (findings.visited.has(real)) return
  const stats = await reading(path, stat(path))
  const isFolder = stats.isDirectory()
  if (isFolder || isWanted) findings.visited.set(real, path)
  if (isFolder) {
    for (const entry of (await reading(path, readdir(path))).sort()) {
      if (entry.startsWith('.') || entry === 'node_modules' || DOWNLOAD_MARK.test(entry)) continue
      await visit(join(path, entry), false, findings).catch((error) => findings.problems.record(error))
    }
  } else if (isWanted) {
    await readFile(path, await reading(path, bytesOf(path)), isNamed, findings)
  } else {
    const isWorthALook = stats.isFile() && !DOC_OR_CODE.test(basename(path))
    passOverFile(path, isWorthALook ? await startOf(path) : '', findings)
  }
}

/** For a file with another ending. Most are of no interest, and go without a warning. */
function passOverFile(file: string, start: string, findings: Findings): void {
  if (looksLikeSavedPlan(start)) findings.skip({ file }, SAVED_PLAN)
  else if (NEARLY_A_TOPIC_FILE.test(basename(file)) || looksLikeTopics(start))
    findings.doubt({ file }, 'a file that does not end in .yaml, .yml or .json')
}

/** Empty for an unreadable file, or a private key in the folder would stop every strict read. */
function startOf(path: string): Promise<string> {
  return bytesOf(path, BYTES_TO_RECOGNISE).then(textOf, () => '')
}

/** Up to `most` bytes and one more, by which the caller can tell that the file is longer. */
function bytesOf(path: string, most = MOST_BYTES): Promise<Uint8Array> {
  return buffer(createReadStream(path, { end: most }))
}

function textOf(bytes: Uint8Array): string {
  // Without a mark, YAML goes by the zero half of a first ASCII character (YAML 1.2, section 5.2).
  const unmarked = bytes[0] === 0 ? 'utf-16be' : bytes[1] === 0 ? 'utf-16le' : 'utf-8'
  return decodeText(bytes.subarray(0, MOST_BYTES), unmarked).text.replace(/\r\n?/g, '\n')
}

async function readFile(file: string, bytes: Uint8Array, isNamed: boolean, findings: Findings): Promise<void> {
  const text = textOf(bytes)
  const known = knownByName(basename(file))
  if (known && !(await isTopicFileAfterAll(text, file))) return findings.skip({ file }, known)
  if (bytes.length > MOST_BYTES) throw invalidFile({ file }, `larger than ${MOST_BYTES >> 20} MiB. Split it.`)
  refuseYtt(text, file)
  try {
    const documents = await parseDocuments(text, file)
    if (documents.every(({ value, flaws }) => value === null && !flaws)) findings.doubt({ file }, 'an empty file')
    for (const document of documents) findings.problems.attempt(() => readDocument(document, isNamed, findings))
  } catch (error) {
    if (!(error instanceof Mistake)) throw error
    const at = { file, line: error.problem.line }
    const isTemplate = TEMPLATE_SYNTAX.test(text)
    if (isNamed || looksLikeTopics(text)) throw isTemplate ? invalidFile(at, `${error.message} ${RENDER_IT}`) : error
    findings.doubt(at, isTemplate ? 'an unrendered template' : 'a file that is not valid YAML or JSON')
  }
}

function refuseYtt(text: string, file: string): void {
  const offset = text.search(YTT_SYNTAX)
  if (offset < 0 || !looksLikeTopics(text)) return
  const line = text.slice(0, offset).split('\n').length
  throw invalidFile({ file, line }, `a comment that starts with #@ is ytt's code. ${RENDER_IT}`)
}

/** For a file with the name of another tool's. It is parsed only if it may be one, since a lock file is long. */
async function isTopicFileAfterAll(text: string, file: string): Promise<boolean> {
  if (!looksLikeTopics(text) && !/\btopics["']?\s*:/.test(text)) return false
  return parseDocuments(text, file).then(
    (documents) => documents.some(isAboutTopics),
    () => looksLikeTopics(text),
  )
}

function reading<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw invalidFile({ file }, `cannot be read: ${reasonOf(error)}.`)
  })
}
