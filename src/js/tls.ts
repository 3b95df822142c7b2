import { createPrivateKey } from 'node:crypto'
import { readFileSync } from 'node:fs'
import nodeTls from 'node:tls'
import { types } from 'node:util'
import { invalidArgument } from './error'
import { isRecord, snapshot } from './records'

/** PEM text for the addon: Node's roots where no CA is given, since slim images have no system store, and the key decrypted. */
export function resolveTls(tls: unknown, option: string): Record<string, unknown> {
  if (tls !== true && !isRecord(tls)) throw invalidArgument(`${option} must be true, false or an object.`)
  const { ca, cert, key, passphrase, ...rest } = tls === true ? ({} as Record<string, unknown>) : snapshot(tls)
  return {
    ...rest,
    ca: pem(ca ?? nodeRoots(), `${option}.ca`),
    cert: cert === undefined ? undefined : pem(cert, `${option}.cert`),
    key: key === undefined ? undefined : decrypt(pem(key, `${option}.key`), passphrase, option),
  }
}

function pem(value: unknown, option: string): string {
  const parts = [value].flat().map((part) => {
    if (typeof part !== 'string' && !types.isUint8Array(part))
      throw invalidArgument(`${option} must be PEM text or bytes.`)
    return typeof part === 'string' ? part : Buffer.from(part).toString()
  })
  return tidied(parts.join('\n'))
}

/** Undoes what editors and environment variables do to PEM: a byte-order mark, indentation, or no line breaks. */
function tidied(text: string): string {
  return text.replace(/\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*/g, '\n$1\n').replace(/^[ \t]+/gm, '')
}

function decrypt(key: string, passphrase: unknown, option: string): string {
  const plain = plainKey(key, passphrase as string | undefined)
  if (plain) return plain
  const cause = key.includes('ENCRYPTED')
    ? `is encrypted, and ${option}.passphrase is missing or wrong`
    : 'holds no PEM private key'
  throw invalidArgument(`${option}.key ${cause}.`)
}

/** As PKCS#8 without a passphrase, or `undefined` if it cannot be opened. */
export function plainKey(key: string, passphrase: string | undefined): string | undefined {
  try {
    const opened = createPrivateKey({ key: tidied(key), passphrase: passphrase ?? '' })
    return String(opened.export({ type: 'pkcs8', format: 'pem' }))
  } catch {
    return undefined
  }
}

function nodeRoots(): readonly string[] {
  const { getCACertificates } = nodeTls as { getCACertificates?: (kind: string) => string[] }
  if (getCACertificates) return getCACertificates('default')
  const extra = process.env.NODE_EXTRA_CA_CERTS
  try {
    return extra ? [...nodeTls.rootCertificates, readFileSync(extra, 'utf8')] : nodeTls.rootCertificates
  } catch {
    // Node has warned of the unreadable file already, and goes on without it too.
    return nodeTls.rootCertificates
  }
}
