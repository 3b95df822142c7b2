// Certificates and keys in the forms that people have them in, as the PEM that the addon takes.
import { createPrivateKey, type PrivateKeyInput, X509Certificate } from 'node:crypto'

export const PEM_START = '-----BEGIN '
const DER_KEY_TYPES = ['pkcs8', 'pkcs1', 'sec1'] as const

/** From PEM or DER, or either in Base64. Anything else stays as it is, for the addon to refuse. */
export function certificatesAsPem(given: string | Uint8Array): string {
  const bytes = withoutBase64(given)
  if (bytes.includes(PEM_START)) return tidied(String(bytes))
  try {
    return String(new X509Certificate(bytes))
  } catch {
    return String(bytes)
  }
}

/** From the same forms, as PKCS#8 without a passphrase, or `undefined` if it cannot be opened. */
export function plainKey(given: string | Uint8Array, passphrase: string | undefined): string | undefined {
  const bytes = withoutBase64(given)
  const readings: PrivateKeyInput[] = bytes.includes(PEM_START)
    ? [{ key: tidied(String(bytes)) }]
    : DER_KEY_TYPES.map((type) => ({ key: bytes, format: 'der', type }))
  for (const reading of readings) {
    try {
      const opened = createPrivateKey({ ...reading, passphrase: passphrase ?? '' })
      return String(opened.export({ type: 'pkcs8', format: 'pem' }))
    } catch {
      // The next reading may fit.
    }
  }
  return undefined
}

/** A secret often reaches a variable in Base64. Neither PEM nor DER can be taken for that. */
export function withoutBase64(given: string | Uint8Array): Buffer {
  const bytes = Buffer.from(given)
  const text = bytes.toString('latin1')
  return /^[\sA-Za-z\d+/=]+$/.test(text) ? Buffer.from(text, 'base64') : bytes
}

/**
 * Undoes what editors and environment variables do to PEM: a byte-order mark, quotes, indentation, and line breaks that
 * are gone or are written as `\n`.
 */
function tidied(text: string): string {
  return text
    .replace(/(\\+r)?\\+n/g, '\n')
    .replace(/\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*/g, '\n$1\n')
    .replace(/^[ \t]+/gm, '')
}
