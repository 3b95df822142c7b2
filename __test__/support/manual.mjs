// Examples from the manual. Each of those in docs/testing.md is a test file.
import assert from 'node:assert/strict'
import { exec } from './helpers.mjs'
import { read } from './source.mjs'

/** The code blocks of a page that are in this language. */
export function blocksOfPage(page, language) {
  return [...read(page).matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block)
}

const EXAMPLES = blocksOfPage('docs/testing.md', 'js')

export const UNIT_EXAMPLES = EXAMPLES.filter((source) => source.includes('MemoryCluster'))
export const INTEGRATION_EXAMPLES = EXAMPLES.filter((source) => !UNIT_EXAMPLES.includes(source))

export async function assertExamplesPass(sources, env) {
  assert.notEqual(sources.length, 0)
  for (const source of sources) {
    const args = ['--test-reporter=tap', '--input-type=module', '-e', source]
    const { status, stdout, stderr } = await exec(process.execPath, args, { env })
    assert.equal(status, 0, stdout + stderr)
    assert.match(stdout, /^# pass [1-9]/m)
  }
}

/** The YAML examples of a page whose first line is a comment with their path. */
export function filesOfPage(page) {
  const files = blocksOfPage(page, 'yaml').map((text) => [/^# (\S+)\n/.exec(text)?.[1], text])
  return Object.fromEntries(files.filter(([path]) => path !== undefined))
}
