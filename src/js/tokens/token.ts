/** An OAUTHBEARER token, as the addon takes it. */
export interface Token {
  token: unknown
  extensions?: unknown
  /** For how long later connections may use it too. */
  reuseMs: number
}

/** `mayPass` has the login tried again until the call's deadline. Without it the call fails at once. */
export interface NoToken {
  failure: string
  mayPass?: boolean
}

/** Never rejects. */
export type TokenSource = () => Promise<Token | NoToken>

const LONGEST_MARGIN_MS = 60_000
const LONGEST_REUSE_MS = 24 * 3_600_000

/** A token is replaced shortly before it ends, so that no login starts with one that is about to. */
export function reuseFor(lifetimeMs: number): number {
  const margin = Math.min(lifetimeMs / 5, LONGEST_MARGIN_MS)
  return Math.floor(Math.min(Math.max(lifetimeMs - margin, 0), LONGEST_REUSE_MS))
}
