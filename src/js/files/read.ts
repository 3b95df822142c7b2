import { createReadStream } from 'node:fs'
import { readdir, realpath, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type * as Api from '../../../index'
import { invalidArgument, messageOf } from '../error'
import { invalidFile, parseDocuments } from './documents'
import { type Declaration, declarationsIn } from './formats'

const MOST_BYTES = 16 << 20

export const readTopicFiles: typeof Api.readTopicFiles = async (paths) => {
  const roots = [paths].flat()
  if (roots.length === 0 || roots.some((root) => typeof root !== 'string' || root === '')) {
    throw invalidArgument('paths must be a file or folder, or a list of them.')
  }
  const declared = new Map<string, Declaration>()
  const visited = new Set<string>()
  for (const root of roots) {
    for await (const file of filesUnder(root, visited)) {
      const documents = await parseDocuments(await readText(file), file)
      for (const declaration of documents.flatMap(declarationsIn)) {
        const { name } = declaration.spec
        const first = declared.get(name)?.at
        if (first)
          throw invalidFile(
            declaration.at,
            `topic '${name}' is already declared at ${first.file}:${first.line}.`,
            'name',
          )
        declared.set(name, declaration)
      }
    }
  }
  // An empty result with pruning would delete every topic.
  if (declared.size === 0) throw invalidFile({ file: roots.join(', ') }, 'no topic is declared here.')
  return [...declared.values()].map(({ spec }) => spec)
}

/** Each file once, by name. Hidden entries are left out, such as the copies in a mounted ConfigMap. */
async function* filesUnder(path: string, visited: Set<string>, isNamed = true): AsyncGenerator<string> {
  const isWanted = isNamed || /\.(ya?ml|json)$/i.test(path)
  // A pipe, such as a shell's <(...), has no real path.
  const real = await realpath(path).catch(() => path)
  if (visited.has(real)) return
  const isFolder = await reading(path, stat(path)).then((found) => found.isDirectory())
  if (isFolder || isWanted) visited.add(real)
  if (isFolder) {
    for (const entry of (await reading(path, readdir(path))).sort()) {
      if (!entry.startsWith('.') && entry !== 'node_modules') yield* filesUnder(join(path, entry), visited, false)
    }
  } else if (isWanted) yield path
}

async function readText(file: string): Promise<string> {
  const bytes = await reading(file, buffer(createReadStream(file, { end: MOST_BYTES })))
  if (bytes.length > MOST_BYTES) throw invalidFile({ file }, `larger than ${MOST_BYTES >> 20} MiB. Split it.`)
  // YAML's own rule: a byte-order mark, or the zero half of a first ASCII character, gives the encoding.
  const encoding =
    bytes[0] === 0xfe || bytes[0] === 0 ? 'utf-16be' : bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8'
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n')
}

function reading<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw invalidFile({ file }, `cannot be read: ${messageOf(error)}.`)
  })
}
