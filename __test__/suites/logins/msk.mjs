import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { LOGIN_MS } from '../../../tools/cluster/secure.mjs'
import { AWS_KEYS, signedByAws, signedPart } from '../../support/aws.mjs'
import { cli, refused, unique } from '../../support/helpers.mjs'
import { canCreate, create, fileWith, refusedAtOnce } from '../../support/logins.mjs'

const REGION = 'eu-west-1'
const ACCEPTED = { status: 200, body: 'admin' }

/** The listener MSK is real Kafka, which leaves each token to `judgeMskToken`. So these tests run one at a time. */
export function msk(secure) {
  const via = (credentials = AWS_KEYS) => ({
    brokers: secure.cluster.addresses('MSK'),
    sasl: { mechanism: 'aws-msk-iam', region: REGION, credentials },
  })

  /** Returns the list to which each token's URL is added. `reply` gets that list. */
  function judge(reply = () => ACCEPTED) {
    const seen = []
    secure.issuer.judgeMskToken = async (token) => {
      seen.push(signedPart(token))
      return reply(seen)
    }
    return seen
  }

  test('the broker gets the token that AWS’s signer makes, from keys or from a provider', async (t) => {
    const temporary = { ...AWS_KEYS, sessionToken: "made+up/session=(it's*)" }
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() })
    const expiring = { ...temporary, expiration: new Date(Date.now() + 600_000) }
    for (const [credentials, keys] of [
      [AWS_KEYS, AWS_KEYS],
      [temporary, temporary],
      [async () => expiring, expiring],
    ]) {
      const seen = judge()
      await canCreate(secure.witness, via(credentials))
      assert.equal(seen[0].href, (await signedByAws(REGION, keys)).href)
    }
  })

  test('“Too many connects” is tried again, after longer and longer pauses', async () => {
    const times = []
    judge(() => (times.push(Date.now()) > 3 ? ACCEPTED : { status: 403, body: '[made-up-id]: Too many connects' }))
    await canCreate(secure.witness, via())
    for (const [index, least] of [250, 500, 1000].entries()) assert.ok(times[index + 1] - times[index] >= least)
    judge(() => ({ status: 403, body: 'Too many connects' }))
    const error = await refused(create(via(), { timeoutMs: 1500 }), 'CONNECTION_FAILED', /Too many connects/)
    assert.equal(error.retriable, true)
  })

  test('a kept token that is refused is replaced, and a fresh one that is refused is an error', async () => {
    let calls = 0
    const admin = new Admin(via(async () => ({ ...AWS_KEYS, accessKeyId: `MADEUP${++calls}` })))
    const denied = { status: 403, body: '[made-up-id]: Access denied' }
    judge()
    await admin.listTopics()
    await sleep(LOGIN_MS)
    judge((seen) => (seen.at(-1).href.includes('MADEUP1') ? denied : ACCEPTED))
    await canCreate(secure.witness, admin)
    assert.equal(calls, 2)
    const seen = judge(() => denied)
    await refusedAtOnce(create(via()), 'AUTHENTICATION_FAILED', /refused the login: .*Access denied/)
    assert.equal(seen.length, 1)
    await refusedAtOnce(
      create(via(() => Promise.reject(new Error('no role')))),
      'AUTHENTICATION_FAILED',
      /credentials: no role/,
    )
  })

  test('the command line takes AWS’s own file, with the keys and the region in the environment', async (t) => {
    const file = fileWith(
      t,
      'security.protocol=SASL_PLAINTEXT',
      'sasl.mechanism=AWS_MSK_IAM',
      'sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;',
      'sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler',
    )
    const [name, seen] = [unique(), judge()]
    const connecting = ['--bootstrap-server', secure.cluster.addresses('MSK'), '--command-config', file]
    const env = { AWS_REGION: REGION, AWS_ACCESS_KEY_ID: 'MADEUP', AWS_SECRET_ACCESS_KEY: 'x', AWS_SESSION_TOKEN: 'y' }
    assert.equal((await cli(['--create', '--topic', name, ...connecting], { env })).status, 0)
    await secure.witness.firstWrites(name, 1)
    assert.match(seen[0].searchParams.get('X-Amz-Credential'), /^MADEUP\/\d{8}\/eu-west-1\/kafka-cluster\//)
    assert.equal(seen[0].searchParams.get('X-Amz-Security-Token'), 'y')
    const { status, stderr } = await cli(['list', ...connecting], { env: { ...env, AWS_SECRET_ACCESS_KEY: '' } })
    assert.equal(status, 1)
    assert.match(stderr, /AWS_SECRET_ACCESS_KEY are not both set/)
  })
}
