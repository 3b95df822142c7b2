import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Admin } from 'kafka-topic-admin'
import { folderWith, refused, unique } from './helpers.mjs'

/** As `refused`, for a failure that was not tried again until the deadline, and that has written nothing. */
export async function refusedAtOnce(promise, code, message) {
  const error = await refused(promise, code, message)
  assert.doesNotMatch(error.message, / \d+ ms\./)
  assert.equal(error.outcome, 'not-applied')
  return error
}

export const create = (options, callOptions) => new Admin(options).createTopic(unique(), 1, 1, callOptions)

/** Creates a topic with an Admin, or with an Admin's options, and has the witness write to it. */
export async function canCreate(witness, admin) {
  const { name } = await (admin instanceof Admin ? admin : new Admin(admin)).createTopic(unique(), 1, 1)
  await witness.firstWrites(name, 1)
}

export const withKeytab = ({ principal, keytab }) => ({ mechanism: 'gssapi', principal, keytab })

/** TLS options from a secured cluster's files, with the certificate of `holder` if there is one. */
export function tlsOf({ file }, holder) {
  const read = (name) => readFileSync(file(name))
  return { ca: read('ca.pem'), ...(holder && { cert: read(`${holder}.pem`), key: read(`${holder}.key`) }) }
}

/** The path of a file with these lines, which is removed after the test. */
export const fileWith = (t, ...lines) => join(folderWith(t, { file: lines.join('\n') }), 'file')
