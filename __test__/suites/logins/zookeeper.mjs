import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Admin } from 'kafka-topic-admin'
import { cli, range, settle, unique, warnings } from '../../support/helpers.mjs'
import { canCreate, create, fileWith, refusedAtOnce, tlsOf, withKeytab } from '../../support/logins.mjs'
import { withZooKeeper } from '../../support/witness.mjs'

/** The two ports of a secured cluster's ZooKeeper. */
export const portsOf = ({ cluster }) => ({
  plain: cluster.addresses('zk', [1], 'localhost'),
  tls: cluster.addresses('zk-tls', [1], 'localhost'),
})

/** For a ZooKeeper with either kind of SASL. `loginAs` gives `zookeeperSasl` for a user. */
export function lockedZooKeeper(secure, loginAs) {
  const asKafka = () => ({ zookeeper: portsOf(secure).plain, zookeeperSasl: loginAs('kafka') })
  const overTls = (holder) => ({ zookeeper: portsOf(secure).tls, zookeeperTls: tlsOf(secure, holder) })
  const zk = (work) => withZooKeeper(secure.cluster.zookeeper, work)
  const onBrokers = (sasl) => ({ ...asKafka(), tls: tlsOf(secure), sasl })
  const plainLogin = (password = secure.passwords.admin) => ({ mechanism: 'plain', username: 'admin', password })

  test('SASL, a certificate, and both together each write, and new znodes carry Kafka’s ACLs', async () => {
    const theirs = unique()
    const { status } = await secure.cluster.topics(['--create', '--topic', theirs])
    assert.equal(status, 0)
    // This certificate has no rights of its own.
    for (const options of [asKafka(), overTls('broker'), { ...overTls('client'), zookeeperSasl: loginAs('kafka') }]) {
      const { name } = await new Admin(options).createTopic(unique(), 2, 1)
      await secure.witness.firstWrites(name, 2)
      for (const parent of ['/brokers/topics', '/config/topics']) {
        const [ours, kafkas] = await zk((zk) =>
          Promise.all([name, theirs].map((topic) => zk.acl(`${parent}/${topic}`))),
        )
        const entries = (acl) => acl.map(({ id, permission }) => `${id.scheme}:${id.id} ${permission}`).sort()
        assert.deepEqual(entries(ours), entries(kafkas))
        assert.deepEqual(entries(ours), ['sasl:kafka 31', 'world:anyone 1', 'x509:CN=broker 31'])
      }
    }
  })

  test('of clients with different logins that create one topic, one wins', async () => {
    const name = unique()
    const racing = [asKafka(), overTls('broker')].map((options) => settle(new Admin(options).createTopic(name, 1, 1)))
    const codes = (await Promise.all(racing)).map(({ error }) => error?.code ?? 'created')
    assert.deepEqual(codes.sort(), ['TOPIC_EXISTS', 'created'])
  })

  test('whoever lacks a login or its rights can read, and is told what a write needs', async () => {
    const { plain } = portsOf(secure)
    assert.equal((await new Admin({ zookeeper: plain }).describeCluster()).route, 'zookeeper')
    await refusedAtOnce(create({ zookeeper: plain }), 'NOT_AUTHORIZED', /Log in as the brokers do: with zookeeperSasl/)
    for (const options of [{ zookeeper: plain, zookeeperSasl: loginAs('nobody') }, overTls('client')])
      await refusedAtOnce(create(options), 'NOT_AUTHORIZED', /accepted the login, but that identity has no rights/)
  })

  test('each mistake with TLS has its own message, at once', async () => {
    const { plain, tls } = portsOf(secure)
    await refusedAtOnce(create(overTls()), 'AUTHENTICATION_FAILED', /client certificate.*zookeeperTls.cert/)
    await refusedAtOnce(create({ zookeeper: tls, zookeeperTls: true }), 'AUTHENTICATION_FAILED', /as zookeeperTls.ca/)
    const otherName = { zookeeper: tls, zookeeperTls: { ...tlsOf(secure, 'broker'), servername: 'other' } }
    await refusedAtOnce(create(otherName), 'AUTHENTICATION_FAILED', /another host name/)
    await refusedAtOnce(create({ ...overTls('broker'), zookeeper: plain }), 'CONNECTION_FAILED', /does not speak TLS/)
  })

  test('with tls and sasl the route uses the listener that takes them', async (t) => {
    const { cluster, accounts, witness } = secure
    const seen = warnings(t)
    // Kerberos is on the second listener of its protocol.
    for (const sasl of [plainLogin(), withKeytab(accounts.admin)]) {
      const admin = new Admin(onBrokers(sasl))
      const { name } = await admin.createTopic(unique(), 1, 1)
      await witness.firstWrites(name, 1)
      assert.equal((await admin.describeTopic(name, { offsets: true })).partitions[0].offsets.latest, 1)
      assert.equal((await admin.describeCluster()).brokers[0].port, cluster.port('SASL_SSL', 1))
    }
    await canCreate(witness, { ...asKafka(), zookeeperTls: false, tls: tlsOf(secure) })
    assert.deepEqual(seen, [])
  })

  test('a login that the brokers refuse fails before anything is written', async () => {
    const cases = [
      [onBrokers(plainLogin('wrong')), /refused the login/],
      [onBrokers({ mechanism: 'gssapi', keytab: secure.file('none') }), /keytab .* cannot be read/],
      [{ ...onBrokers(plainLogin()), tls: true }, /unknown certificate authority/],
    ]
    for (const [options, message] of cases) {
      const name = unique()
      await refusedAtOnce(new Admin(options).createTopic(name, 1, 1), 'AUTHENTICATION_FAILED', message)
      assert.equal(await zk((zk) => zk.text(`/config/topics/${name}`)), null)
    }
  })

  test('calls that run together share a refused login', async () => {
    const { realm } = secure
    const { principal } = realm.addAccount('together')
    const admin = new Admin(onBrokers({ mechanism: 'gssapi', principal, password: 'wrong' }))
    await admin.listTopics()
    const calls = range(10).map(() => admin.createTopic(unique(), 1, 1))
    await Promise.all(calls.map((call) => refusedAtOnce(call, 'AUTHENTICATION_FAILED', /Preauthentication failed/)))
    assert.equal(realm.log().match(/PREAUTH_FAILED: together@/g).length, 1)
  })

  test('both forms of the command line take the files that the brokers use', async (t) => {
    const { file, passwords, witness } = secure
    const { plain, tls } = portsOf(secure)
    const KAFKA_OPTS = `-Djava.security.auth.login.config=${file('zookeeper.jaas')}`
    const forBrokers = (password) =>
      fileWith(
        t,
        'security.protocol=SASL_PLAINTEXT',
        'sasl.mechanism=PLAIN',
        'sasl.username=admin',
        `sasl.password=${password}`,
      )
    const cases = [
      { flags: ['--zookeeper', plain], env: { KAFKA_OPTS } },
      { flags: [], env: { KAFKA_OPTS, KAFKA_ZOOKEEPER_CONNECT: plain } },
      { flags: ['--zookeeper', tls, '--zk-tls-config-file', file('zookeeper-tls.properties')] },
      { flags: ['-z', plain, '--jaas-file', file('zookeeper.jaas'), '--command-config', forBrokers(passwords.admin)] },
    ]
    for (const [index, { flags, env }] of cases.entries()) {
      const name = unique()
      const action = index % 2 ? ['create', name] : ['--create', '--topic', name]
      const { status, stdout, stderr } = await cli(
        [...action, '--partitions', '1', '--replication-factor', '1', ...flags],
        { env },
      )
      assert.equal(status, 0, stdout + stderr)
      assert.equal(stderr, '')
      await witness.firstWrites(name, 1)
    }
    const anonymous = await cli(['create', unique(), '-p', '1', '-r', '1', '-z', plain])
    assert.match(anonymous.stderr, /Log in as the brokers do: with --jaas-file/)
    const wrong = ['create', unique(), '-p', '1', '-r', '1', '-z', plain, '--command-config', forBrokers('wrong')]
    assert.match((await cli(wrong, { env: { KAFKA_OPTS } })).stderr, /refused the login/)
  })
}
