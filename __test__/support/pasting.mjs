import assert from 'node:assert/strict'
import { exec } from './helpers.mjs'

/** The arguments that a shell gives us when someone pastes the command that this text suggests. */
export async function pastedWords(text, env) {
  const [, line] = /^ {2}kafka-topic-admin (.*)$/m.exec(text) ?? assert.fail(`No command in: ${text}`)
  const { status, stdout, stderr } = await exec('sh', ['-c', `printf '%s\\0' ${line}`], { env })
  assert.equal(status, 0, stderr)
  return stdout.split('\0').slice(0, -1)
}
