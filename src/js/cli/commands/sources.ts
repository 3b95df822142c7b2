// The files that validate, plan and apply are given.
import { createReadStream } from 'node:fs'
import { readFile, realpath, stat } from 'node:fs/promises'
import { sep } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type * as Api from '../../../../index'
import { invalidArgument } from '../../error'
import type { Source } from '../../files/read'
import { readTopicFiles } from '../../index'
import { decodeText } from '../../text'

export const STDIN = '<stdin>'
/** For a file of ours that cannot be read by itself, as one with environments. */
const OWN_SECTION = /^(topics|rules|environments):|"(topics|rules|environments)"\s*:/m

/** A pipe can be read only once, and may be looked at as a plan and then as topic files. */
export async function sourcesOf(paths: string[]): Promise<Source[]> {
  if (paths.includes('')) throw invalidArgument('A path is empty. Is the variable that it comes from set?')
  const sources: Source[] = []
  for (const path of new Set(paths)) {
    const found = await stat(path).catch(() => undefined)
    if (path === '-') sources.push({ name: STDIN, bytes: await buffer(process.stdin) })
    else if (found?.isFIFO()) sources.push({ name: path, bytes: await buffer(createReadStream(path)) })
    else sources.push(path)
  }
  return sources
}

/** Nothing if the source is not one, in which case the reader of topic files will say what is wrong with it. */
export async function savedPlanIn(source: Source): Promise<Api.Plan | undefined> {
  try {
    if (typeof source === 'string' && !(await stat(source)).isFile()) return undefined
    const saved = JSON.parse(decodeText(typeof source === 'string' ? await readFile(source) : source.bytes).text)
    return Array.isArray(saved?.steps) ? saved : undefined
  } catch {
    return undefined
  }
}

/** Spares what the plan is made from, and any other file that declares topics, as standard input's source may. */
export async function refuseToOverwrite(out: string, paths: string[]): Promise<void> {
  const found = await stat(out).catch(() => undefined)
  if (!found?.isFile() || (await savedPlanIn(out))) return
  const target = await realpath(out)
  const sources = await Promise.all(paths.map((path) => realpath(path).catch(() => path)))
  const isSource = sources.some(
    (source) => target === source || (target.startsWith(source + sep) && /\.ya?ml$/i.test(target)),
  )
  if (isSource || (found.size > 0 && (await isTopicFile(out))))
    throw invalidArgument(`--out ${out} would overwrite a topic file. Save the plan under another name.`)
}

async function isTopicFile(file: string): Promise<boolean> {
  return OWN_SECTION.test(decodeText(await readFile(file)).text) || readTopicFiles(file).then(Boolean, () => false)
}
