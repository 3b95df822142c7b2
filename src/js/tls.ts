import { rootCertificates } from 'node:tls'
import { types } from 'node:util'
import { invalidArgument, reasonOf } from './error'
import { certificatesAsPem, plainKey, withoutBase64 } from './pem'
import { isRecord, snapshot } from './records'
import { nodeRoots } from './roots'

type Fields = Record<string, unknown>

interface Identity {
  cert?: string
  key?: string
  /** The other certificates in a `pfx`, which Node trusts as authorities. */
  authorities?: string[]
}

/** PEM text for the addon: Node's roots where no CA is given, and the key decrypted. */
export function resolveTls(tls: unknown, option: string): Fields {
  if (tls !== true && !isRecord(tls)) throw invalidArgument(`${option} must be true, false or an object.`)
  const { ca, cert, key, pfx, passphrase, ...rest } = tls === true ? ({} as Fields) : snapshot(tls)
  if (isGiven(pfx) && (isGiven(cert) || isGiven(key)))
    throw invalidArgument(`Pass ${option}.pfx, or ${option}.cert and ${option}.key, but not both.`)
  const { authorities = [], ...identity } = isGiven(pfx)
    ? fromPfx(pfx, passphrase, option)
    : fromPair(cert, key, passphrase, option)
  const trusted = ca ?? defaultRoots(authorities, rest.rejectUnauthorized !== false, option)
  return { ...rest, ...identity, ca: certificates(trusted, `${option}.ca`) }
}

/** Node takes `null` for a field that is left out. */
function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null
}

function defaultRoots(authorities: string[], areChecked: boolean, option: string): readonly string[] {
  const roots = [...nodeRoots(), ...authorities]
  if (roots.length > 0) return roots
  if (!areChecked) return rootCertificates
  throw invalidArgument(
    `Node trusts no certificate authority here. Pass ${option}.ca, or with --use-openssl-ca set SSL_CERT_FILE.`,
  )
}

function contents(value: unknown, option: string): (string | Uint8Array)[] {
  return [value].flat().map((part) => {
    if (typeof part === 'string' || types.isUint8Array(part)) return part
    throw invalidArgument(`${option} must be the contents of a file, as text or bytes.`)
  })
}

function certificates(value: unknown, option: string): string {
  return contents(value, option).map(certificatesAsPem).join('\n')
}

function fromPair(cert: unknown, key: unknown, passphrase: unknown, option: string): Identity {
  return {
    cert: isGiven(cert) ? certificates(cert, `${option}.cert`) : undefined,
    key: isGiven(key) ? decrypt(key, passphrase, option) : undefined,
  }
}

function decrypt(key: unknown, passphrase: unknown, option: string): string {
  const parts = contents(key, `${option}.key`)
  const plain = parts.map((part) => plainKey(part, passphrase as string | undefined)).find(Boolean)
  if (plain) return plain
  const cause = parts.some((part) => withoutBase64(part).includes('ENCRYPTED'))
    ? `is encrypted, and ${option}.passphrase is missing or wrong`
    : "holds no PEM private key, nor one in DER that can be opened. Pass the file's whole contents, not its path"
  throw invalidArgument(`${option}.key ${cause}.`)
}

function fromPfx(pfx: unknown, passphrase: unknown, option: string): Identity {
  const [store, second] = contents(pfx, `${option}.pfx`)
  if (store === undefined || second !== undefined) throw invalidArgument(`${option}.pfx must be one PKCS12 store.`)
  if (isGiven(passphrase) && typeof passphrase !== 'string')
    throw invalidArgument(`${option}.passphrase must be a string.`)
  const { readPkcs12 } = require('./config/pkcs12') as typeof import('./config/pkcs12')
  const { readPem } = require('./config/store') as typeof import('./config/store')
  const bytes = withoutBase64(store)
  // Every store starts with the tag of a sequence.
  if (bytes[0] !== 0x30) {
    throw invalidArgument(
      `${option}.pfx must be the bytes of a PKCS12 file, not its path. PEM goes into cert and key, and readClientConfig reads JKS.`,
    )
  }
  try {
    const identity = readPkcs12(bytes, (passphrase as string | null) ?? '').identity?.()
    if (!identity) throw new Error('it holds no private key. For a trust store, use readClientConfig')
    return { ...identity, authorities: readPem(identity.cert).certificates.slice(1) }
  } catch (error) {
    throw invalidArgument(`${option}.pfx cannot be used: ${reasonOf(error)}.`)
  }
}
