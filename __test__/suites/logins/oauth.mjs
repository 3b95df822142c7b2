import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:https'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin, readClientConfig } from 'kafka-topic-admin'
import { freePort } from '../../../tools/cluster/ports.mjs'
import { tokenFor } from '../../../tools/cluster/secure.mjs'
import { cli, range, refused, resultOf, unique } from '../../support/helpers.mjs'
import { canCreate, create, fileWith, refusedAtOnce, tlsOf } from '../../support/logins.mjs'
import { listen } from '../../support/proxy.mjs'

const OAUTH = 'org.apache.kafka.common.security.oauthbearer'

/** The listener OIDC has Kafka's own validator, which checks each token against the issuer's key. */
export function oauth(secure) {
  const via = (login) => ({ brokers: secure.cluster.addresses('OIDC'), sasl: { mechanism: 'oauthbearer', ...login } })
  const withCallback = (token) => ({
    brokers: secure.cluster.addresses('SASL_SSL'),
    tls: tlsOf(secure),
    sasl: { mechanism: 'oauthbearer', token },
  })

  test('client credentials log in, and one token serves every connection', async () => {
    const { login, requests } = secure.issuer.addClient({ clientSecret: 'a+b/c=d %e' })
    const admin = new Admin(via({ ...login, scope: 'kafka topics', extensions: { pool: 'p' } }))
    await Promise.all(range(8).map(() => canCreate(secure.witness, admin)))
    assert.deepEqual(requests, ['grant_type=client_credentials&scope=kafka+topics'])
  })

  test('a token is replaced before it ends, and no call notices', async () => {
    const { login, requests } = secure.issuer.addClient({ tokenSeconds: 3 })
    const [admin, started] = [new Admin(via(login)), Date.now()]
    while (requests.length < 3) {
      assert.ok(Date.now() - started < 30_000, 'the token was not replaced')
      await canCreate(secure.witness, admin)
      await sleep(200)
    }
    assert.ok(Date.now() - started > 4000, 'a token was replaced long before its end')
  })

  test('a token that the broker refuses is an error, and is not kept', async () => {
    const client = secure.issuer.addClient()
    client.replies.push({ status: 200, body: { access_token: tokenFor('admin'), expires_in: 3600 } })
    const admin = new Admin(via(client.login))
    await refusedAtOnce(admin.listTopics(), 'AUTHENTICATION_FAILED', /refused the login.*invalid_token/)
    await canCreate(secure.witness, admin)
    assert.equal(client.requests.length, 2)
  })

  test('an issuer’s refusal keeps its words, and loses the secret', async () => {
    const { login, replies } = secure.issuer.addClient({ clientSecret: 'hunter2/"x"' })
    const fails = (changes, message) =>
      refusedAtOnce(create(via({ ...login, ...changes })), 'AUTHENTICATION_FAILED', message)
    await fails(
      { clientSecret: 'wrong' },
      /\/token refused the login with HTTP 401: invalid_client: Unknown id or secret$/,
    )
    await fails({ tokenEndpoint: `${secure.issuer.url}/other?key=hunter2` }, /\/other refused .* 404: No such page$/)
    const cases = [
      [
        400,
        { error: 'invalid_scope', error_description: `Not\r\nfor ${login.clientSecret}\x1b` },
        /invalid_scope: Not for \*\*\*$/,
      ],
      [403, { message: `Bad ${login.clientSecret}` }, /403: {"message":"Bad \*\*\*"}$/],
      [302, '', /redirects/],
      [200, { refresh_token: 'hunter2' }, /answered without an access_token. Check the URL.$/],
    ]
    for (const [status, body, message] of cases) {
      replies.push({ status, body })
      await fails({}, message)
    }
    const { login: unprivileged } = secure.issuer.addClient({ user: 'nobody' })
    await refusedAtOnce(create(via(unprivileged)), 'NOT_AUTHORIZED', /needs the ACL Create/)
  })

  test('an issuer that is overloaded or down is tried again, and is named at the deadline', async () => {
    const { login, replies, requests } = secure.issuer.addClient()
    replies.push({ status: 503, body: 'Busy' }, { status: 429, body: '' })
    await canCreate(secure.witness, via(login))
    assert.equal(requests.length, 3)
    const down = via({ ...login, tokenEndpoint: `http://127.0.0.1:${await freePort()}/token` })
    await refused(
      create(down, { timeoutMs: 2000 }),
      'CONNECTION_FAILED',
      /token endpoint .* cannot be reached.*ECONNREFUSED/,
    )
  })

  test('a silent issuer is named at the deadline, and does not keep the process alive', async (t) => {
    const silent = await listen(() => {})
    t.after(() => silent.close())
    const options = via({ ...secure.issuer.addClient().login, tokenEndpoint: `http://${silent.address}/token` })
    const job = ({ Admin }, options) => new Admin(options).listTopics(undefined, { timeoutMs: 2000 })
    const { message } = await resultOf(job, [options], { timeout: 30_000 })
    assert.match(message, /2000 ms. The token endpoint has not answered/)
  })

  test('an issuer over HTTPS has to be trusted', async (t) => {
    const server = createServer(tlsOf(secure, 'broker'), (request, response) => secure.issuer.serve(request, response))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    t.after(() => server.close())
    const tokenEndpoint = `https://127.0.0.1:${server.address().port}/token`
    const options = via({ ...secure.issuer.addClient().login, tokenEndpoint })
    await refusedAtOnce(create(options), 'AUTHENTICATION_FAILED', /is not trusted.*NODE_EXTRA_CA_CERTS/)
    const plain = via({ ...options.sasl, tokenEndpoint: `${secure.issuer.url.replace('http', 'https')}/token` })
    await refusedAtOnce(create(plain), 'AUTHENTICATION_FAILED', /does not speak TLS/)
    const job = ({ Admin }, options) => new Admin(options).topicExists('none')
    assert.equal(await resultOf(job, [options], { env: { NODE_EXTRA_CA_CERTS: secure.file('ca.pem') } }), false)
  })

  test('a token callback that takes 8 s logs in, and is waited for once', async () => {
    let calls = 0
    const token = () => {
      calls += 1
      return sleep(8000, tokenFor('admin'))
    }
    await canCreate(secure.witness, withCallback(token))
    assert.equal(calls, 1)
  })

  test('a token callback that does not answer is named, and not the firewall', async () => {
    const options = withCallback(() => new Promise(() => {}))
    for (const { message } of await Promise.all(
      [2000, 6000].map((timeoutMs) => refused(create({ ...options, timeoutMs }), 'CONNECTION_FAILED')),
    ))
      assert.match(message, /ms. The token callback has not answered, so the login cannot begin.$/)
  })

  test('a --token-command that hangs does not hold the command line past its deadline', async (t) => {
    const file = fileWith(t, 'security.protocol=SASL_PLAINTEXT', 'default.api.timeout.ms=2000')
    const flags = ['-b', secure.cluster.addresses('OIDC'), '--command-config', file, '--token-command', 'exec sleep 25']
    const { status, stderr } = await cli(['list', ...flags], { timeout: 20_000 })
    assert.equal(status, 1)
    assert.match(stderr, /token callback has not answered/)
  })

  test('files give client credentials in both of Java’s spellings and in librdkafka’s', async (t) => {
    const { tokenEndpoint, clientId, clientSecret } = secure.issuer.addClient().login
    const base = [
      `bootstrap.servers=${secure.cluster.addresses('OIDC')}`,
      'security.protocol=SASL_PLAINTEXT',
      'sasl.mechanism=OAUTHBEARER',
      `sasl.oauthbearer.token.endpoint.url=${tokenEndpoint}`,
    ]
    const handler = `sasl.login.callback.handler.class=${OAUTH}.OAuthBearerLoginCallbackHandler`
    const module = `sasl.jaas.config=${OAUTH}.OAuthBearerLoginModule required`
    const keys = (prefix) => [`${prefix}.client.id=${clientId}`, `${prefix}.client.secret=${clientSecret}`]
    const [inJaas, asKeys, librdkafka] = [
      [handler, `${module} clientId="${clientId}" clientSecret="${clientSecret}";`],
      [handler, `${module};`, ...keys('sasl.oauthbearer.client.credentials')],
      ['sasl.oauthbearer.method=oidc', ...keys('sasl.oauthbearer')],
    ].map((lines) => fileWith(t, ...base, ...lines))
    const names = [unique(), unique()]
    for (const args of [
      ['create', names[0], '-p', '1', '-r', '1', '--command-config', inJaas],
      [
        '--create',
        '--topic',
        names[1],
        '--bootstrap-server',
        secure.cluster.addresses('OIDC'),
        '--command-config',
        asKeys,
      ],
    ]) {
      const { status, stdout, stderr } = await cli(args)
      assert.equal(status, 0, stdout + stderr)
    }
    for (const name of names) await secure.witness.firstWrites(name, 1)
    await canCreate(secure.witness, await readClientConfig(librdkafka))
  })
}
