import { closeSync, openSync, readSync } from 'node:fs'
import { AdminError, reasonOf } from '../error'
import { decodeText } from '../text'

const MOST_BYTES = 4 << 20

/** Runs `read`, whose errors are sentences about the contents, and names the file in them. */
export function inFile<T>(file: string, read: () => T): T {
  if (file === '') throw new AdminError('INVALID_FILE', 'The path of a file is empty. Is its variable set?')
  try {
    return read()
  } catch (error) {
    if (error instanceof AdminError) throw error
    throw new AdminError('INVALID_FILE', `${file}: ${reasonOf(error).replace(/\.?$/, '.')}`)
  }
}

/** Its size is not asked for, since it may be a pipe, as in `--command-config <(vault …)`. */
export function readBytes(file: string, most = MOST_BYTES): Buffer {
  const [descriptor, bytes] = [openSync(file, 'r'), Buffer.alloc(most + 1)]
  try {
    for (let length = 0; length <= most; ) {
      const count = readSync(descriptor, bytes, length, bytes.length - length, null)
      if (count === 0) return bytes.subarray(0, length)
      length += count
    }
    throw new Error(`it is larger than the limit of ${most >> 20} MiB`)
  } finally {
    closeSync(descriptor)
  }
}

/** With line feeds only. Java reads Latin-1; a file that is valid UTF-8 was all but surely saved as that. */
export function readText(file: string): string {
  const bytes = readBytes(file)
  const decoded = decodeText(bytes)
  const text = decoded.isMalformed ? bytes.toString('latin1') : decoded.text
  // No key would match, and the connection would go without its TLS or its login.
  if (text.includes('\0')) throw new Error('it is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.')
  return text.replace(/\r\n?/g, '\n')
}
