const STEERS_TERMINAL = /[\p{Cc}\p{Bidi_Control}]/gu
/** The runner takes a line that starts with `::`, or holds `##[`, for a command. */
const STEERS_GITHUB = /:(?<=^\s*:)(?=:)|#(?=#\[)/g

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

export function printAll(lines: string[], stream: NodeJS.WriteStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`)
}

/** For output without an end. It waits for a slow reader, and resolves with `false` once that has gone. */
export function printAndDrain(lines: string[]): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(`${lines.join('\n')}\n`, (error) => resolve(!error)))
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
