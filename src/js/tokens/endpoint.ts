// OAuth's client credentials grant (RFC 6749, section 4.4), asked for as Kafka's own client does.
import { once } from 'node:events'
import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import type { TLSSocket } from 'node:tls'
import type * as Api from '../../../index'
import { invalidArgument, reasonOf } from '../error'
import { type NoToken, reuseFor, type Token, type TokenSource } from './token'

export type EndpointOptions = Extract<Api.SaslOptions, { tokenEndpoint: string }>

const LIMIT_MS = 60_000
const MOST_REPLY_BYTES = 1 << 20
const LONGEST_QUOTE = 500
/** For a token that does not say when it ends. If that is sooner, the broker's refusal has us ask again. */
const ASSUMED_LIFETIME_MS = 60_000
const [REQUEST_TIMEOUT, TOO_MANY_REQUESTS] = [408, 429]
/** The reasons to distrust a certificate that adding an authority would not mend, by Node's error code. */
const DISTRUST: Record<string, string> = {
  CERT_HAS_EXPIRED: 'Its certificate has expired.',
  CERT_NOT_YET_VALID: "Its certificate is not valid yet. Check this machine's clock.",
  ERR_TLS_CERT_ALTNAME_INVALID: 'Its certificate is for another host name.',
}

interface Reply {
  status: number
  text: string
}

export function endpointTokens(options: EndpointOptions): TokenSource {
  const url = URL.canParse(options.tokenEndpoint) ? new URL(options.tokenEndpoint) : undefined
  if (!url || !/^https?:$/.test(url.protocol)) throw invalidArgument('tokenEndpoint must be an https or http URL.')
  if (url.username || url.password)
    throw invalidArgument('tokenEndpoint must not hold credentials. Pass them as clientId and clientSecret.')
  return () => fetchToken(url, options)
}

async function fetchToken(url: URL, options: EndpointOptions): Promise<Token | NoToken> {
  // The query may hold a key.
  const endpoint = `The token endpoint ${url.origin}${url.pathname}`
  const request = post(url, options)
  let reply: Reply
  try {
    reply = await replyTo(request)
  } catch (error) {
    return unanswered(endpoint, error, request.socket as TLSSocket | null)
  }
  const { status, text } = reply
  const { access_token: token, expires_in: expiresIn } = fieldsOf(text)
  if (status >= 500 || status === REQUEST_TIMEOUT || status === TOO_MANY_REQUESTS)
    return { failure: `${endpoint} answered HTTP ${status}: ${wordsOf(text, options)}`, mayPass: true }
  if (status >= 400) return { failure: `${endpoint} refused the login with HTTP ${status}: ${wordsOf(text, options)}` }
  if (status >= 300) return { failure: `${endpoint} redirects, and the secret is sent nowhere else. Check the URL.` }
  if (typeof token !== 'string') return { failure: `${endpoint} answered without an access_token. Check the URL.` }
  return { token, extensions: options.extensions, reuseMs: reuseFor(lifetimeOf(token, Number(expiresIn))) }
}

/** The code stays in the message, for whoever searches for it. */
function unanswered(endpoint: string, error: unknown, socket: TLSSocket | null): NoToken {
  const { code = '' } = error as NodeJS.ErrnoException
  if (code === 'EPROTO') return { failure: `${endpoint} does not speak TLS as we do. Check the URL's scheme and port.` }
  if (socket?.authorizationError) {
    const advice = DISTRUST[code] ?? 'A private authority goes into NODE_EXTRA_CA_CERTS.'
    return { failure: `${endpoint} is not trusted (${code}). ${advice}` }
  }
  const reason = /^(HPE|ERR_SSL)_/.test(code) ? 'its answer is not HTTP, or it ended the TLS session' : reasonOf(error)
  return { failure: `${endpoint} cannot be reached: ${reason}${code && ` (${code})`}.`, mayPass: true }
}

function post(url: URL, options: EndpointOptions): http.ClientRequest {
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...(options.scope && { scope: options.scope }) })
  const headers = {
    accept: 'application/json',
    authorization: `Basic ${basicLogin(options)}`,
    'content-type': 'application/x-www-form-urlencoded',
  }
  const settings = { method: 'POST', headers, signal: AbortSignal.timeout(LIMIT_MS) }
  const request = (url.protocol === 'https:' ? https : http).request(url, settings)
  // Only a pending call keeps the process alive. An error after the reply has begun also ends the reply's stream.
  request.on('socket', (socket) => socket.unref()).on('error', () => {})
  return request.end(String(form))
}

/** Not URL-encoded, whatever the RFC says: so Kafka's client sends it by default, and so issuers expect it. */
function basicLogin({ clientId, clientSecret }: EndpointOptions): string {
  return Buffer.from(`${clientId}:${clientSecret}`).toString('base64')
}

async function replyTo(request: http.ClientRequest): Promise<Reply> {
  const [response] = (await once(request, 'response')) as [IncomingMessage]
  let text = ''
  for await (const piece of response.setEncoding('utf8')) {
    text += piece
    if (text.length > MOST_REPLY_BYTES) break
  }
  return { status: response.statusCode ?? 0, text }
}

/** The fields of a JSON object. Any other text has none. */
function fieldsOf(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text))
  } catch {
    return {}
  }
}

/** The issuer's reason, on one line, and without the secret, which some issuers quote. */
function wordsOf(text: string, options: EndpointOptions): string {
  const { error, error_description: description } = fieldsOf(text)
  let words = typeof error === 'string' ? [error, description].filter(Boolean).join(': ') : text
  const { clientSecret: secret } = options
  for (const form of [basicLogin(options), secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
    words = words.replaceAll(form, '***')
  const line = words.replace(/[\p{Cc}\s]+/gu, ' ').trim()
  return line.slice(0, LONGEST_QUOTE) || 'no reason given'
}

/** The sooner of what the issuer says, and of what a JWT says of itself. */
function lifetimeOf(token: string, expiresInSeconds: number): number {
  const { exp } = fieldsOf(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString())
  const stated = [expiresInSeconds * 1000, Number(exp) * 1000 - Date.now()].filter((ms) => ms > 0)
  return stated.length > 0 ? Math.min(...stated) : ASSUMED_LIFETIME_MS
}
