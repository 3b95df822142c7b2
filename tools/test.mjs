// The Rust tests, then the Node tests one file at a time, since each file starts a cluster.
// Arguments pick Node test files by a part of their name. KAFKA_RELEASES=all adds the releases that need Java 8.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, run } from './run.mjs'

const picks = process.argv.slice(2)
const folders = ['__test__', ...(process.env.KAFKA_RELEASES === 'all' ? ['__test__/java8'] : [])]
const files = folders
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name)))
  .filter((file) => file.endsWith('.test.mjs') && (picks.length === 0 || picks.some((pick) => file.includes(pick))))
if (files.length === 0) {
  console.error(`No test file matches ${picks.join(', ')}.`)
  process.exit(1)
}
if (picks.length === 0) run('cargo', ['test', '--lib', '--quiet'])
run(process.execPath, ['--test', '--test-concurrency=1', '--test-reporter=spec', ...files])
