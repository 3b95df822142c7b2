// Just enough of ASN.1 to take a key store's envelope apart, and to put it together again.

/** Its contents are bytes, or other elements. */
export interface Element {
  tag: number
  contents: Buffer | Element[]
}

export const OCTET_STRING = 0x04
export const SEQUENCE = 0x30
/** The bit in a tag for contents that are other elements. */
const CONSTRUCTED = 0x20
/** In a length, the bit for "this many bytes follow". With none, the contents run up to two zero bytes. */
const LONG_FORM = 0x80

/** From BER, of which DER is the strict form. */
export function decode(bytes: Buffer): Element {
  let offset = 0
  function take(count: number): Buffer {
    offset += count
    if (offset > bytes.length) throw new Error('the file is cut short')
    return bytes.subarray(offset - count, offset)
  }
  function takeElement(): Element {
    const [tag = 0, first = 0] = take(2)
    const length = first > LONG_FORM ? take(first - LONG_FORM).readUIntBE(0, first - LONG_FORM) : first
    if (!(tag & CONSTRUCTED)) return { tag, contents: take(length) }
    const [end, contents] = [offset + length, [] as Element[]]
    while (first === LONG_FORM ? bytes[offset] !== 0 : offset < end) contents.push(takeElement())
    if (first === LONG_FORM) take(2)
    return { tag, contents }
  }
  return takeElement()
}

/** As DER. */
export function encode({ tag, contents }: Element): Buffer {
  const body = Array.isArray(contents) ? Buffer.concat(contents.map(encode)) : contents
  const length: number[] = []
  for (let rest = body.length; rest > 0; rest >>= 8) length.unshift(rest & 0xff)
  const header = body.length < LONG_FORM ? [tag, body.length] : [tag, LONG_FORM + length.length, ...length]
  return Buffer.concat([Buffer.from(header), body])
}

/** The element at these positions, from the outside in. */
export function child(element: Element, ...positions: number[]): Element {
  let found: Element | undefined = element
  for (const position of positions) found = Array.isArray(found?.contents) ? found.contents[position] : undefined
  if (!found) throw new Error('the file is damaged')
  return found
}

/** BER may have cut a string of bytes into pieces. */
export function bytesOf({ contents }: Element): Buffer {
  return Array.isArray(contents) ? Buffer.concat(contents.map(bytesOf)) : contents
}
