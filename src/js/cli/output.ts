import { writeFileSync } from 'node:fs'
import { Socket } from 'node:net'

const STEERS_TERMINAL = /[\p{Cc}\p{Bidi_Control}]/gu
/** The runner takes a line that starts with `::`, or holds `##[`, for a command. */
const STEERS_GITHUB = /:(?<=^\s*:)(?=:)|#(?=#\[)/g

/** In a worker thread it has no descriptor. */
type Output = NodeJS.WritableStream & { fd?: number }

export function isInGitHubActions(): boolean {
  return process.env.GITHUB_ACTIONS === 'true'
}

/** Text from a cluster, a file or an argument, with whatever could steer a terminal or a CI runner spelt out. */
export function safe(text: unknown): string {
  const shown = String(text).replace(STEERS_TERMINAL, spellOut)
  return isInGitHubActions() ? shown.replace(STEERS_GITHUB, spellOut) : shown
}

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}

export function print(...lines: string[]): void {
  printAll(lines)
}

export function printAll(lines: string[], stream: Output = process.stdout): void {
  if (lines.length > 0) write(`${lines.join('\n')}\n`, stream)
}

/** A failure is an `error` event of the stream, and then goes to `done`. */
export function write(text: string, stream: Output, done?: (error?: Error | null) => void): void {
  const { fd } = stream
  // A terminal and a pipe are sockets to Node.
  if (fd === undefined || stream instanceof Socket) return void stream.write(text, done)
  // Node's own stream drops the rest, without an error, when a disk has room for only a part of the text.
  try {
    writeFileSync(fd, text)
    done?.()
  } catch (error) {
    stream.emit('error', error)
    done?.(error as Error)
  }
}

/** For output without an end. It waits for a slow reader, and resolves with `false` once that has gone. */
export function printAndDrain(lines: string[]): Promise<boolean> {
  return new Promise((resolve) => write(`${lines.join('\n')}\n`, process.stdout, (error) => resolve(!error)))
}

export function printError(...lines: string[]): void {
  printAll(lines, process.stderr)
}

/** JSON escapes only some control characters by itself. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split('\n').map(safe).join('\n')
}

export function toJsonLine(value: unknown): string {
  return safe(JSON.stringify(value))
}

export function version(): string {
  return (require('../../package.json') as { version: string }).version
}
