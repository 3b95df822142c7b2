// An OAuth issuer on loopback, in this process. It grants signed tokens for client credentials, and publishes the key
// by which Kafka's own validator checks them.
import { generateKeyPairSync, sign } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { secret } from './keys.mjs'
import { HOST } from './properties.mjs'

/**
 * @typedef {{ status: number, body: unknown }} Reply
 * @typedef {object} Client
 * @property {{ tokenEndpoint: string, clientId: string, clientSecret: string }} login
 * @property {string} user Whom its tokens are for.
 * @property {number} tokenSeconds
 * @property {string[]} requests The form that each request has posted.
 * @property {Reply[]} replies Are given first, in place of a token.
 */

export const AUDIENCE = 'kafka'
const KEY_ID = 'only'

export class Issuer {
  #keys = generateKeyPairSync('rsa', { modulusLength: 2048 })
  /** @type {Map<string, Client>} */
  #clients = new Map()
  #server = createServer((request, response) => this.serve(request, response))
  /**
   * Answers `MskStandIn.java`, with the user for a token or with the words of a refusal. This one checks no signature.
   * @type {(token: string) => Promise<Reply>}
   */
  judgeMskToken = async () => ({ status: 200, body: 'admin' })

  static async start() {
    const issuer = new Issuer()
    await once(issuer.#server.listen(0, HOST).unref(), 'listening')
    issuer.#server.on('connection', (socket) => socket.unref())
    return issuer
  }

  get url() {
    return `http://${HOST}:${/** @type {import('node:net').AddressInfo} */ (this.#server.address()).port}`
  }

  addClient({ user = 'admin', tokenSeconds = 3600, clientSecret = secret() } = {}) {
    const login = { tokenEndpoint: `${this.url}/token`, clientId: `client-${this.#clients.size}`, clientSecret }
    /** @type {Client} */
    const client = { login, user, tokenSeconds, requests: [], replies: [] }
    this.#clients.set(`Basic ${Buffer.from(`${login.clientId}:${clientSecret}`).toString('base64')}`, client)
    return client
  }

  /** @type {import('node:http').RequestListener} */
  async serve(request, response) {
    const { status, body } = await this.#replyTo(request, await text(request))
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body))
  }

  /** @type {(request: import('node:http').IncomingMessage, form: string) => Promise<Reply>} */
  async #replyTo({ url, headers }, form) {
    const key = { ...this.#keys.publicKey.export({ format: 'jwk' }), kid: KEY_ID, alg: 'RS256' }
    if (url === '/keys') return { status: 200, body: { keys: [key] } }
    if (url === '/msk') return this.judgeMskToken(form)
    if (url !== '/token') return { status: 404, body: 'No such page' }
    const client = this.#clients.get(headers.authorization ?? '')
    if (!client) return { status: 401, body: { error: 'invalid_client', error_description: 'Unknown id or secret' } }
    client.requests.push(form)
    const { user, tokenSeconds, replies } = client
    const grant = { access_token: this.#token(user, tokenSeconds), token_type: 'Bearer', expires_in: tokenSeconds }
    return replies.shift() ?? { status: 200, body: grant }
  }

  /** @type {(user: string, seconds: number) => string} */
  #token(user, seconds) {
    const iat = Math.ceil(Date.now() / 1000)
    const parts = [
      { alg: 'RS256', kid: KEY_ID },
      { iss: this.url, aud: AUDIENCE, sub: user, iat, exp: iat + seconds },
    ]
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
    return `${signed}.${sign('sha256', Buffer.from(signed), this.#keys.privateKey).toString('base64url')}`
  }
}
