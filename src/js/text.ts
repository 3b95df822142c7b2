import { offline } from './offline'

interface Decoded {
  /** With U+FFFD in place of bytes that make no character. */
  text: string
  isMalformed: boolean
}

/** A file's bytes as text. A byte-order mark gives the encoding, and without one it is `unmarked`. */
export function decodeText(bytes: Uint8Array, unmarked: 'utf-8' | 'utf-16le' | 'utf-16be' = 'utf-8'): Decoded {
  return offline('decodeText', { unmarked }, { bytes })
}
