import assert from 'node:assert/strict'
import { tracingChannel } from 'node:diagnostics_channel'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { Admin } from 'kafka-topic-admin'
import { enrolUsers, LOGIN_MS, startSecure, tokenFor } from '../tools/cluster/secure.mjs'
import { acls, aclsBesideZooKeeper } from './suites/logins/acls.mjs'
import { kerberos } from './suites/logins/kerberos.mjs'
import { msk } from './suites/logins/msk.mjs'
import { oauth } from './suites/logins/oauth.mjs'
import { settings } from './suites/logins/settings.mjs'
import { lockedZooKeeper, portsOf } from './suites/logins/zookeeper.mjs'
import { cli, eventually, folderWith, refused, resultOf, unique, warnings } from './support/helpers.mjs'
import { canCreate, create, refusedAtOnce, withKeytab } from './support/logins.mjs'
import { Witness } from './support/witness.mjs'

for (const release of ['3.9.2', '4.4.0']) {
  describe(`security on Kafka ${release}`, () => {
    let [cluster, passwords, passphrase, file, witness, ca] = []
    /** For the suites, once the cluster is up. */
    const secure = {}
    before(async () => {
      Object.assign(secure, await startSecure({ release }))
      await enrolUsers(secure)
      ;({ cluster, passwords, passphrase, file } = secure)
      ;[witness, ca] = [new Witness(cluster), readFileSync(file('ca.pem'))]
      secure.witness = witness
      Object.assign(process.env, secure.realm.env)
    })
    after(() => witness.close().then(() => cluster.stop()))

    const via = (listener, options) => new Admin({ brokers: cluster.addresses(listener), ...options })
    const login = (username, mechanism = 'plain') => ({ mechanism, username, password: passwords[username] })

    test('TLS works with a given CA, client certificates and an encrypted key', async () => {
      const [cert, key, encrypted] = ['client.pem', 'client.key', 'client-encrypted.key'].map((name) =>
        readFileSync(file(name), 'utf8'),
      )
      await canCreate(witness, via('SSL', { tls: { ca: [`\ufeff${String(ca).replaceAll('\n', '\r\n')}`] } }))
      await canCreate(witness, via('SSL', { tls: { rejectUnauthorized: false } }))
      await canCreate(witness, via('SSL', { tls: { ca, servername: 'other', verifyHostname: false } }))
      await canCreate(witness, via('MTLS', { tls: { ca, cert, key } }))
      await canCreate(witness, via('MTLS', { tls: { ca, cert, key: encrypted, passphrase } }))
      assert.throws(() => via('MTLS', { tls: { cert, key: encrypted, passphrase: 'wrong' } }), {
        code: 'INVALID_ARGUMENT',
        message: /passphrase/,
      })
    })

    test('Node’s own roots and the environment’s variables apply', async () => {
      const list = (lib, options) =>
        new lib.Admin(options).listTopics([]).then(() => new lib.Admin(options).topicExists('none'))
      assert.equal(
        await resultOf(list, [{ brokers: cluster.addresses('SSL'), tls: true }], {
          env: { NODE_EXTRA_CA_CERTS: file('ca.pem') },
        }),
        false,
      )
      const env = {
        KAFKA_BOOTSTRAP_SERVERS: cluster.addresses('SASL_SSL'),
        KAFKA_SECURITY_PROTOCOL: 'sasl_ssl',
        KAFKA_SASL_MECHANISM: 'SCRAM-SHA-512',
        KAFKA_SASL_USERNAME: 'admin',
        KAFKA_SASL_PASSWORD: passwords.admin,
        KAFKA_SSL_CA_LOCATION: file('ca.pem'),
      }
      assert.equal(await resultOf(list, [{}], { env }), false)
    })

    test('every mechanism logs in, and again when its login has expired between or during calls', async () => {
      let tokens = 0
      const token = async () =>
        tokens++ ? { token: tokenFor('admin'), extensions: { trace: 'x' } } : tokenFor('admin')
      const logins = [
        ...['plain', 'scram-sha-256', 'scram-sha-512'].map((name) => login('admin', name)),
        { mechanism: 'oauthbearer', token },
      ]
      await Promise.all(
        logins.map(async (sasl) => {
          await canCreate(witness, via('SASL_SSL', { tls: { ca }, sasl }))
          const admin = via('SASL_PLAINTEXT', { sasl })
          await canCreate(witness, admin)
          await sleep(LOGIN_MS + 200)
          for (const end = Date.now() + LOGIN_MS * 1.5; Date.now() < end; await sleep(100))
            await canCreate(witness, admin)
        }),
      )
      assert.ok(tokens > 3)
    })

    test('what cannot be mended by waiting fails at once, and says what it is', async () => {
      const bearer = (token) => ({ sasl: { mechanism: 'oauthbearer', token } })
      const cases = [
        [via('SASL_PLAINTEXT', { sasl: { ...login('admin'), password: 'wrong' } }), /refused the login/],
        [
          via('SASL_PLAINTEXT', { sasl: { ...login('admin', 'scram-sha-256'), password: 'wrong' } }),
          /refused the login/,
        ],
        [
          via(
            'SASL_PLAINTEXT',
            bearer(async () => 'not.a.token'),
          ),
          /refused the login/,
        ],
        [
          via(
            'SASL_PLAINTEXT',
            bearer(() => Promise.reject(new Error('no vault'))),
          ),
          /token callback failed: no vault/,
        ],
        [via('SASL_PLAINTEXT'), /requires a SASL login.*PLAIN/],
        [via('PLAINTEXT', { sasl: login('admin') }), /does not use SASL/],
        [via('SSL', { tls: true }), /unknown certificate authority/],
        [via('SSL', { tls: { verifyHostname: false } }), /unknown certificate authority/],
        [via('SSL', { tls: { ca, servername: 'other' } }), /another host name/],
        [via('MTLS', { tls: { ca } }), /client certificate/],
        [via('SSL'), /speaks TLS/, 'CONNECTION_FAILED'],
      ]
      for (const [admin, message, code = 'AUTHENTICATION_FAILED'] of cases) {
        assert.doesNotMatch((await refused(admin.listTopics(), code, message)).message, / ms\./)
      }
      await refused(
        via('PLAINTEXT', { tls: { ca } }).listTopics(undefined, { timeoutMs: 1000 }),
        'CONNECTION_FAILED',
        /plain listener/,
      )
    })

    test('a user with only Create can create, and one with only Describe can describe', async (t) => {
      const [name, seen] = [unique(), warnings(t)]
      const [creator, describer] = ['creator', 'describer'].map((user) =>
        via('SASL_SSL', { tls: { ca }, sasl: login(user) }),
      )
      const created = await creator.createTopic(name, 2, 1, { config: { 'flush.ms': 1 } })
      assert.deepEqual(
        [created.created, created.partitions, created.config, seen[0].code],
        [true, [], null, 'CHECK_SKIPPED'],
      )
      assert.equal((await creator.ensureTopic({ name })).action, 'unchanged')
      const existing = await describer.createTopic(name, 2, 1, { ifNotExists: true })
      assert.deepEqual([existing.created, existing.partitions.length, existing.config], [false, 2, null])
      assert.equal((await describer.describeTopic(name)).config, null)
      assert.equal((await describer.ensureTopic({ name, config: { 'flush.ms': 2 } })).action, 'unchanged')
      await refused(describer.plan([{ name, config: { 'flush.ms': 2 } }]), 'NOT_AUTHORIZED')
      await refused(describer.createTopic(unique(), 1, 1, { ifNotExists: true }), 'NOT_AUTHORIZED')
      await refused(describer.deleteTopic(name), 'NOT_AUTHORIZED')
    })

    test('a group that the user may not see is not taken for no reader', async (t) => {
      const { name } = await via('PLAINTEXT').createTopic(unique(), 1, 1)
      await witness.join(t, unique('group'), [name])
      const [describer, seen] = [via('SASL_SSL', { tls: { ca }, sasl: login('describer') }), warnings(t)]
      async function assertUnknown(reason) {
        assert.equal((await describer.describeTopic(name, { consumers: true, config: false })).consumers, null)
        assert.match(seen.at(-1).message, reason)
        await refused(describer.describeTopics([name], { only: 'no-consumers' }), 'NOT_AUTHORIZED', reason)
        await refused(describer.deleteTopic(name, { ifUnused: true }), 'NOT_AUTHORIZED', reason)
      }
      // Kafka lists this user no group at all, and without an error.
      await assertUnknown(/needs the ACL Describe on the cluster/)
      // Allow Describe to that user: first on the cluster, and then on the groups.
      const entry = { principal: 'User:describer', host: '*', operation: 8, permissionType: 3, resourcePatternType: 3 }
      const acls = [
        { ...entry, resourceType: 4, resourceName: 'kafka-cluster' },
        { ...entry, resourceType: 3, resourceName: '*' },
      ]
      const broker = await witness.broker(1)
      t.after(() => broker.deleteAcls({ filters: acls }))
      await broker.createAcls({ acl: [acls[0]] })
      await eventually(() => assertUnknown(/needs the ACL Describe on group 'group-/))
      await broker.createAcls({ acl: [acls[1]] })
      await eventually(() => refused(describer.deleteTopic(name, { ifUnused: true }), 'TOPIC_IN_USE'))
    })

    test('a dry run is refused for the permission that the real run lacks', async () => {
      const { name } = await via('PLAINTEXT').createTopic(unique(), 1, 1)
      const describer = via('SASL_SSL', { tls: { ca }, sasl: login('describer') })
      await refused(describer.deleteTopic(name, { dryRun: true }), 'NOT_AUTHORIZED', /needs the ACL Delete on topic/)
      await refused(describer.purgeTopic(name, { dryRun: true }), 'NOT_AUTHORIZED', /needs the ACL Delete on topic/)
      assert.equal((await via('PLAINTEXT').deleteTopic(name, { dryRun: true })).deleted, true)
    })

    test('a plan says so where its user may not try the steps, and another user can apply it', async (t) => {
      const [describer, seen] = [via('SASL_SSL', { tls: { ca }, sasl: login('describer') }), warnings(t)]
      const spec = { name: unique(), partitions: 1, replicationFactor: 1 }
      const plan = await describer.plan([spec])
      assert.equal(plan.problems, undefined)
      assert.equal(seen.length, 1)
      assert.match(
        seen[0].message,
        /Could not check .* this user may not ask.* Create on topic 't-\d+' or on the cluster/,
      )
      await describer.plan([{ ...spec, replicationFactor: 9 }])
      assert.match(seen.at(-1).message, /9 replicas, and only 1 broker is up/)
      assert.equal((await via('PLAINTEXT').apply(plan))[0].status, 'applied')
    })

    test('a plan that moves nothing needs no right to the brokers’ configs, even with a throttle', async (t) => {
      const [describer, seen] = [via('SASL_SSL', { tls: { ca }, sasl: login('describer') }), warnings(t)]
      assert.deepEqual(await describer.apply(await describer.plan([]), { throttleBytesPerSecond: '1MB' }), [])
      assert.deepEqual(seen, [])
    })

    test('no secret shows in an error, in inspect, in JSON or on a channel', async (t) => {
      const [secret, shown] = ['hunter2-secret', warnings(t)]
      const handlers = { asyncEnd: (context) => shown.push(context) }
      tracingChannel('kafka-topic-admin:operation').subscribe(handlers)
      t.after(() => tracingChannel('kafka-topic-admin:operation').unsubscribe(handlers))
      const logins = [
        { ...login('admin'), password: secret },
        { mechanism: 'oauthbearer', token: async () => secret },
      ]
      for (const admin of logins.map((sasl) => via('SASL_PLAINTEXT', { sasl })))
        shown.push(admin, await refused(admin.listTopics(), 'AUTHENTICATION_FAILED'))
      secure.issuer.judgeMskToken = async (token) => ({ status: 403, body: `Not ${token}` })
      const credentials = { accessKeyId: 'MADEUP', secretAccessKey: secret, sessionToken: secret }
      for (const admin of [
        via('KERBEROS', { sasl: { mechanism: 'gssapi', principal: 'admin', password: secret } }),
        via('OIDC', { sasl: { mechanism: 'oauthbearer', ...secure.issuer.addClient().login, clientSecret: secret } }),
        via('MSK', { sasl: { mechanism: 'aws-msk-iam', region: 'eu-west-1', credentials } }),
      ])
        shown.push(admin, await refused(admin.listTopics(), 'AUTHENTICATION_FAILED'))
      assert.match(shown.at(-1).message, /Not \*\*\*\./)
      for (const options of [
        { sasl: secret },
        { tls: { key: secret } },
        { brokers: `admin:${secret}@host` },
        { sasl: { mechanism: 'oauthbearer', token: secret } },
        { sasl: { mechanism: 'oauthbearer', tokenEndpoint: `http://a:${secret}@b`, clientId: 'a', clientSecret: 'b' } },
        { sasl: { mechanism: 'aws-msk-iam', credentials: secret } },
        { zookeeperSasl: secret },
      ]) {
        assert.throws(
          () => via('SSL', options),
          (error) => shown.push(error) > 0,
        )
      }
      assert.doesNotMatch(inspect(shown, { depth: 9, showHidden: true }) + JSON.stringify(shown), /hunter2/)
    })

    async function withProperties(t, listener, lines, ...flags) {
      const properties = join(folderWith(t, { 'client.properties': lines.join('\r\n') }), 'client.properties')
      return cli([
        '--bootstrap-server',
        cluster.addresses(listener),
        '--command-config',
        properties,
        '--create',
        '--topic',
        unique(),
        ...flags,
      ])
    }

    test('--command-config takes logins, and stores as PEM, JKS and PKCS12', async (t) => {
      const store = (kind, name) => [`ssl.${kind}.location=${file(name)}`, `ssl.${kind}.password : ${passphrase}  `]
      const inline = (name) => readFileSync(file(name), 'utf8').trim().replaceAll('\n', ' \\\r\n   ')
      const jaas = [
        'sasl.jaas.config org.apache.kafka.common.security.scram.ScramLoginModule required \\',
        `   username="\\u0061dmin" password='${passwords.admin}';`,
      ]
      const cases = [
        [
          'SASL_SSL',
          [
            '\ufeffsecurity.protocol = sasl_ssl',
            '! a comment',
            'group.id=x',
            'sasl.mechanism:SCRAM-SHA-256',
            ...jaas,
            `ssl.truststore.location=${file('trust.jks')}`,
          ],
        ],
        ['MTLS', ['security.protocol=SSL', ...store('truststore', 'trust.jks'), ...store('keystore', 'client.jks')]],
        ['MTLS', ['security.protocol=SSL', ...store('truststore', 'trust.p12'), ...store('keystore', 'client.p12')]],
        [
          'MTLS',
          ['security.protocol=SSL', `ssl.truststore.location=${file('ca.pem')}`, ...store('keystore', 'client-ec.p12')],
        ],
        [
          'MTLS',
          [
            'security.protocol=SSL',
            'ssl.keystore.type=PEM',
            `ssl.truststore.certificates=${inline('ca.pem')}`,
            `ssl.keystore.key=${inline('client-encrypted.key')}`,
            `ssl.keystore.certificate.chain=${inline('client.pem')}`,
            `ssl.key.password=${passphrase}`,
          ],
        ],
        [
          'MTLS',
          [
            'security.protocol=ssl',
            `ssl.ca.location=${file('ca.pem')}`,
            `ssl.certificate.location=${file('client.pem')}`,
            `ssl.key.location=${file('client-encrypted.key')}`,
            `ssl.key.password=${passphrase}`,
          ],
        ],
        [
          'SASL_PLAINTEXT',
          [
            'security.protocol=SASL_PLAINTEXT',
            'sasl.mechanisms=PLAIN',
            'sasl.username=admin',
            `sasl.password=${passwords.admin}`,
          ],
        ],
        [
          'SASL_PLAINTEXT',
          ['security.protocol=SASL_PLAINTEXT', 'sasl.mechanism=AWS_MSK_IAM', 'sasl.client.callback.handler.class=x.Y'],
          '--token-command',
          `echo ${tokenFor('admin')}`,
        ],
      ]
      for (const args of cases) {
        const { status, stdout, stderr } = await withProperties(t, ...args)
        assert.deepEqual(
          [status, stderr, stdout.replace(/t-\d+/, 'T')],
          [0, '', 'Created topic T.\n'],
          args[1].join('\n'),
        )
      }
      const flags = ['list', '-b', cluster.addresses('SASL_SSL'), '--token-command', `echo ${tokenFor('admin')}`]
      assert.match((await cli(flags, { env: { NODE_EXTRA_CA_CERTS: file('ca.pem') } })).stdout, /^t-\d+$/m)
    })

    test('--command-config refuses by name what it cannot honour', async (t) => {
      const cases = [
        [['security.protocol=SASL_SSL', 'sasl.mechanism=NTLM'], /sasl.mechanism must be one of/],
        [
          [
            'security.protocol=SSL',
            `ssl.key.location=${file('client-encrypted.key')}`,
            `ssl.certificate.location=${file('client.pem')}`,
            'ssl.key.password=hunter2',
          ],
          /ssl.key.password is missing or wrong/,
        ],
        [['security.protocol=SSL', 'ssl.engine.factory.class=x.Y'], /ssl.engine.factory.class/],
        [
          ['security.protocol=SASL_SSL', 'sasl.mechanism=PLAIN', 'sasl.jaas.config=x.Y required password="hunter2";'],
          /x\.Y/,
        ],
        [
          ['security.protocol=SSL', `ssl.truststore.location=${file('trust.jks')}`, 'ssl.truststore.password=hunter2'],
          /password is wrong/,
        ],
      ]
      for (const [lines, message] of cases) {
        const { status, stdout, stderr } = await withProperties(t, 'SASL_SSL', lines)
        assert.deepEqual(
          [status, stdout, message.test(stderr), stderr.includes('hunter2')],
          [1, '', true, false],
          stderr,
        )
      }
    })

    describe('a missing ACL', () => acls(secure))

    describe('settings as people have them', () => settings(secure))

    // Most of these wait for something to expire, so they run side by side.
    describe('Kerberos and OAuth', { concurrency: 8 }, () => {
      oauth(secure)
      kerberos(secure)
    })
    if (release.startsWith('4')) return void describe('Amazon MSK IAM', () => msk(secure))

    describe('a ZooKeeper with Kerberos', () => {
      lockedZooKeeper(secure, (user) => withKeytab(secure.accounts[user]))
      aclsBesideZooKeeper(secure, () => ({
        zookeeper: portsOf(secure).plain,
        zookeeperSasl: withKeytab(secure.accounts.kafka),
      }))

      test('a missing ACL on a znode is named with its permission', async () => {
        const { name } = await via('PLAINTEXT').createTopic(unique(), 1, 1)
        const stranger = new Admin({ zookeeper: portsOf(secure).plain })
        const needs = (call, permission) => refused(call, 'NOT_AUTHORIZED', new RegExp(`permission ${permission}\\.`))
        await needs(stranger.createTopic(unique(), 1, 1), 'CREATE on /admin')
        await needs(stranger.deleteTopic(name), 'CREATE on /admin/delete_topics')
        await needs(stranger.increasePartitions(name, 2), `WRITE on /brokers/topics/${name}`)
        await needs(stranger.alterTopicConfig(name, { 'flush.ms': 1 }), `WRITE on /config/topics/${name}`)
      })

      test('ZooKeeper’s own certificate may be the one that is trusted, and ours may be in a pfx', async () => {
        const zookeeper = portsOf(secure).tls
        const zookeeperTls = { ca: readFileSync(file('broker.pem')), pfx: readFileSync(file('broker.p12')), passphrase }
        await canCreate(witness, { zookeeper: JSON.stringify([zookeeper]), zookeeperTls })
      })

      test('each mistake with SASL has its own message, at once', async () => {
        const fails = (zookeeperSasl, message) =>
          refusedAtOnce(create({ zookeeper: portsOf(secure).plain, zookeeperSasl }), 'AUTHENTICATION_FAILED', message)
        await fails({ mechanism: 'digest-md5', username: 'kafka', password: 'x' }, /does not offer DIGEST-MD5/)
        await fails({ ...withKeytab(secure.accounts.kafka), serviceName: 'kafka' }, /did not take the Kerberos ticket/)
        await fails({ mechanism: 'gssapi' }, /ticket for zookeeper\/localhost.*Run kinit/)
      })
    })
  })
}
