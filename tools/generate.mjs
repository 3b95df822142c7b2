// Writes what is made from other files. With --check it only fails if one is out of date.
//   index.d.ts           the config keys, from the addon's catalogue, and the comments of Admin's methods
//   topics.schema.json   from the same catalogue
//   docs/api.md          from index.d.ts and testing.d.ts
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { schema, withConfigKeys } from './generate/config-keys.mjs'
import { reference } from './generate/reference.mjs'
import { readTypings, withMethodSummaries } from './generate/typings.mjs'
import { ROOT } from './run.mjs'

const declarations = withMethodSummaries(withConfigKeys(readFileSync(join(ROOT, 'index.d.ts'), 'utf8')))
const outputs = {
  'index.d.ts': declarations,
  'topics.schema.json': `${JSON.stringify(schema(), null, 2)}\n`,
  'docs/api.md': reference(readTypings(declarations)),
}
for (const [file, text] of Object.entries(outputs)) {
  const path = join(ROOT, file)
  if (!process.argv.includes('--check')) writeFileSync(path, text)
  else if (!existsSync(path) || readFileSync(path, 'utf8') !== text) {
    console.error(`${file} is out of date: npm run generate`)
    process.exitCode = 1
  }
}
