// Reading the project's own files.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../../tools/run.mjs'

export const read = (file) => readFileSync(join(ROOT, file), 'utf8')
export const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))].sort()
export const filesIn = (folder, ending) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file))
