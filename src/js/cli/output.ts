/** Text from a cluster, a file or an argument, with whatever could steer a terminal spelt out. */
export function safe(text: unknown): string {
  return String(text).replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

export function print(...lines: string[]): void {
  printAll(lines)
}

export function printAll(lines: string[], stream: NodeJS.WriteStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`)
}

export function printError(...lines: string[]): void {
  printAll(lines, process.stderr)
}

/** JSON escapes only some control characters by itself. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split('\n').map(safe).join('\n')
}

export function version(): string {
  return (require('../../package.json') as { version: string }).version
}
