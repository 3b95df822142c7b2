import { createHash, createPrivateKey } from 'node:crypto'
import { bytesOf, child, decode } from './asn1'
import { type Store, toPem } from './store'

const KEY_ENTRY = 1
const SHA1_BYTES = 20

const sha1 = (...parts: Uint8Array[]) => createHash('sha1').update(Buffer.concat(parts)).digest()
const javaChars = (password: string) => Buffer.from(password, 'utf16le').swap16()

/** Java's own key store format. Without a password its certificates can be read, unchecked, as Java allows. */
export function readJks(bytes: Buffer, password: string | undefined, keyPassword = password): Store {
  const [body, digest] = [bytes.subarray(0, -SHA1_BYTES), bytes.subarray(-SHA1_BYTES)]
  // The phrase is part of the format.
  if (password !== undefined && !sha1(javaChars(password), Buffer.from('Mighty Aphrodite'), body).equals(digest)) {
    throw new Error('its password is wrong, or the file is damaged')
  }
  let offset = 8
  const take = (length: number) => {
    offset += length
    if (offset > body.length) throw new Error('the file is cut short')
    return body.subarray(offset - length, offset)
  }
  const int = () => take(4).readUInt32BE()
  const skipText = () => take(take(2).readUInt16BE())
  const certificate = () => skipText() && toPem('CERTIFICATE', take(int()))

  const store: Store = { certificates: [] }
  for (let entries = int(); entries > 0; entries--) {
    const tag = int()
    skipText() // the alias
    take(8) // the date
    if (tag !== KEY_ENTRY) {
      store.certificates.push(certificate())
      continue
    }
    const sealed = take(int())
    const chain: string[] = []
    for (let links = int(); links > 0; links--) chain.push(certificate())
    store.certificates.push(...chain)
    store.identity ??= () => ({ key: unseal(sealed, keyPassword ?? ''), cert: chain.join('') })
  }
  return store
}

/** A salt, the key XORed with a chain of SHA-1 hashes of the password, and a checksum. */
function unseal(sealed: Buffer, password: string): string {
  // A sequence of the algorithm's name and the data.
  const data = bytesOf(child(decode(sealed), 1))
  const secret = javaChars(password)
  let pad = data.subarray(0, SHA1_BYTES)
  const key = data.subarray(SHA1_BYTES, -SHA1_BYTES).map((byte, index) => {
    if (index % SHA1_BYTES === 0) pad = sha1(secret, pad)
    return byte ^ (pad[index % SHA1_BYTES] ?? 0)
  })
  if (!sha1(secret, key).equals(data.subarray(-SHA1_BYTES))) throw new Error('ssl.key.password is wrong')
  return String(
    createPrivateKey({ key: Buffer.from(key), format: 'der', type: 'pkcs8' }).export({ type: 'pkcs8', format: 'pem' }),
  )
}
