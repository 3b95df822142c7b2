// Reading the files that hold logins, and the options that they become. security.test.mjs logs in with them.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { inspect } from 'node:util'
import { Admin, readClientConfig } from 'kafka-topic-admin'
import { ClientFile } from '../dist/config/client.js'
import { zookeeperSasl, zookeeperTlsInFile, zookeeperTlsInProperties } from '../dist/config/zookeeper.js'
import { awsTokens } from '../dist/tokens/aws.js'
import { endpointTokens } from '../dist/tokens/endpoint.js'
import { Issuer } from '../tools/cluster/issuer.mjs'
import { freePort } from '../tools/cluster/ports.mjs'
import { ROOT } from '../tools/run.mjs'
import { AWS_KEYS, signedPart } from './support/aws.mjs'
import { cli, folderWith, refused, resultOf } from './support/helpers.mjs'
import { fileWith } from './support/logins.mjs'

const KAFKA = 'org.apache.kafka.common.security'
const PLAIN = `${KAFKA}.plain.PlainLoginModule required`
const OAUTH = `${KAFKA}.oauthbearer.OAuthBearerLoginModule required`
const KERBEROS = 'com.sun.security.auth.module.Krb5LoginModule required'
const DIGEST = 'org.apache.zookeeper.server.auth.DigestLoginModule required'
const AWS = 'software.amazon.msk.auth.iam'
const tokenEndpoint = 'https://issuer.invalid/token'
const WITH_ENDPOINT = ['sasl.mechanism=OAUTHBEARER', `sasl.oauthbearer.token.endpoint.url=${tokenEndpoint}`]

const read = (t, ...lines) => readClientConfig(fileWith(t, ...lines))
const saslIn = async (t, ...lines) => (await read(t, 'security.protocol=SASL_PLAINTEXT', ...lines)).sasl
const utf16 = (text) => Buffer.from(text, 'utf16le')

test('a properties file reads the same in UTF-8, in marked UTF-16 and in Java’s Latin-1', async (t) => {
  // Windows-1252, which web decoders use in place of Latin-1, would read the byte 0x80 as a euro sign.
  const clientId = 'caf\u00e9\u0080'
  const text = `client.id=${clientId}\r\n`
  const forms = {
    'UTF-8': text,
    'marked UTF-8': `\ufeff${text}`,
    'UTF-16LE': utf16(`\ufeff${text}`),
    'UTF-16BE': utf16(`\ufeff${text}`).swap16(),
    'Latin-1': Buffer.from(text, 'latin1'),
  }
  const folder = folderWith(t, forms)
  for (const name of Object.keys(forms))
    assert.deepEqual(await readClientConfig(join(folder, name)), { clientId }, name)
})

test('a file that is missing, too large, or UTF-16 without a mark is refused, and not read as empty', async (t) => {
  const folder = folderWith(t, { unmarked: utf16('security.protocol=SSL\n') })
  await refused(
    readClientConfig(join(folder, 'unmarked')),
    'INVALID_FILE',
    /unmarked: .*UTF-16 without a byte-order mark/,
  )
  await refused(readClientConfig(join(folder, 'none')), 'INVALID_FILE', /none: there is no such file or folder\.$/)
  await refused(readClientConfig(folder), 'INVALID_FILE', /: it is a folder\.$/)
  await refused(readClientConfig('/dev/zero'), 'INVALID_FILE', /larger than the limit of 4 MiB/)
  await refused(readClientConfig(undefined), 'INVALID_ARGUMENT')
})

test('librdkafka’s dialect has other keys, and no escapes', async (t) => {
  const lines = [
    'security.protocol=sasl_ssl',
    'sasl.mechanisms=PLAIN',
    'sasl.username=picker',
    'sasl.password=a\\n=b#c\\',
  ]
  const more = ['# a comment', 'metadata.broker.list=a:1', 'ssl.ca.location=probe', 'session.timeout.ms=45000']
  const lax = ['enable.ssl.certificate.verification=false', 'ssl.endpoint.identification.algorithm=none']
  assert.deepEqual(await read(t, ...lines, ...more, ...lax), {
    brokers: 'a:1',
    tls: { rejectUnauthorized: false, verifyHostname: false },
    sasl: { mechanism: 'plain', username: 'picker', password: 'a\\n=b#c\\' },
  })
})

test('JAAS has comments, two kinds of quotes, and escapes on top of those of the properties', async (t) => {
  const cases = [
    ['/* old: password="x" */ password = "a//b/*c*/"; // why', 'a//b/*c*/'],
    [String.raw`password="q\\"\\\\\\t\\101\\z";`, 'q"\\\tAz'],
    ["password='it;s'", 'it;s'],
    ['password=//bare user_other="theirs";', '//bare'],
    ['password="";', ''],
  ]
  for (const [text, password] of cases) {
    const sasl = await saslIn(t, 'sasl.mechanism=PLAIN', `sasl.jaas.config=${PLAIN} \\`, `  username="u" ${text}`)
    assert.deepEqual(sasl, { mechanism: 'plain', username: 'u', password })
  }
})

test('Kerberos, OAuth and Amazon MSK read as people write them', async (t) => {
  const keytab = { mechanism: 'gssapi', serviceName: 'kafka', principal: 'u@R', keytab: '/k' }
  const client = { mechanism: 'oauthbearer', tokenEndpoint, clientId: 'id', clientSecret: 's +' }
  const withAll = { ...client, scope: 'a b', extensions: { logicalCluster: 'c', identityPoolId: 'p' } }
  const inJaas = `sasl.jaas.config=${OAUTH} clientId='id' clientSecret='s +'`
  const iam = { mechanism: 'aws-msk-iam' }
  const cases = [
    [[], { mechanism: 'gssapi' }],
    [[`sasl.jaas.config=${KERBEROS} useTicketCache=true renewTicket=true keyTab="/unused";`], { mechanism: 'gssapi' }],
    [
      [`sasl.jaas.config=${KERBEROS} useKeyTab=true storeKey=true keyTab="/k" principal="u@R" serviceName=kafka;`],
      keytab,
    ],
    [['sasl.kerberos.service.name=kafka', 'sasl.kerberos.principal=u@R', 'sasl.kerberos.keytab=/k'], keytab],
    [[...WITH_ENDPOINT, `${inJaas} scope='a b' extension_logicalCluster=c extension_identityPoolId=p;`], withAll],
    [[...WITH_ENDPOINT, `${inJaas};`, 'sasl.oauthbearer.header.urlencode=true'], { ...client, clientSecret: 's+%2B' }],
    [
      [
        ...WITH_ENDPOINT,
        `sasl.login.callback.handler.class=${KAFKA}.oauthbearer.secured.OAuthBearerLoginCallbackHandler`,
        'sasl.oauthbearer.client.credentials.client.id=id',
        'sasl.oauthbearer.client.credentials.client.secret=s +',
        'sasl.login.connect.timeout.ms=15000',
      ],
      client,
    ],
    [
      [
        ...WITH_ENDPOINT,
        'sasl.oauthbearer.method=OIDC',
        'sasl.oauthbearer.client.id=id',
        'sasl.oauthbearer.client.secret=s +',
        'sasl.oauthbearer.scope=a b',
        'sasl.oauthbearer.extensions=logicalCluster=c, identityPoolId=p',
      ],
      withAll,
    ],
    [['sasl.mechanism=AWS_MSK_IAM', `sasl.jaas.config=${AWS}.IAMLoginModule required awsDebugCreds=true;`], iam],
    [
      [
        'sasl.mechanism=OAUTHBEARER',
        `sasl.jaas.config=${OAUTH};`,
        `sasl.login.callback.handler.class=${AWS}.IAMOAuthBearerLoginCallbackHandler`,
        `sasl.client.callback.handler.class=${AWS}.IAMOAuthBearerLoginCallbackHandler`,
      ],
      iam,
    ],
  ]
  for (const [lines, sasl] of cases) assert.deepEqual(await saslIn(t, ...lines), sasl)
})

test('a security key that cannot be honoured is refused by name, and no value is quoted', async (t) => {
  const plain = ['sasl.mechanism=PLAIN', `sasl.jaas.config=${PLAIN} username="u" password="hunter2";`]
  const oauth = [...WITH_ENDPOINT, 'sasl.oauthbearer.client.id=id', 'sasl.oauthbearer.client.secret=hunter2']
  const cases = [
    [[...plain, 'ssl.crl.location=/crl'], 'ssl.crl.location'],
    [[...plain, 'ssl.trustore.location=/t'], 'ssl.trustore.location'],
    [[...plain, 'ssl.cipher.suites=A'], 'ssl.cipher.suites'],
    [[...plain, 'ssl.enabled.protocols=TLSv1.3'], 'ssl.enabled.protocols'],
    [[...plain, 'ssl.key.location=-----BEGIN PRIVATE KEY-----hunter2'], 'ssl.key.location must be the path'],
    [[...plain, 'ssl.key.pem=hunter2'], 'ssl.key.pem cannot be used'],
    [[...plain, 'security.providers=x.Y'], 'security.providers'],
    [[...plain, 'config.providers=file'], 'config.providers'],
    [[...plain, 'sasl.login.class=x.Y'], 'sasl.login.class'],
    [[...plain, 'sasl.kerberos.keytab=/k'], 'sasl.kerberos.keytab'],
    [[...plain, 'sasl.password=hunter3'], 'password in sasl.jaas.config and sasl.password differ'],
    [[plain[0], `sasl.jaas.config=${PLAIN} username=u password=hunter2 tokenauth=true;`], 'tokenauth'],
    [[plain[0], `sasl.jaas.config=${PLAIN} username=u password="hunter2;`], 'sasl.jaas.config must be one entry'],
    [[plain[0], `sasl.jaas.config=${PLAIN} username=u password=my hunter2=x;`], 'What follows password'],
    [[`sasl.jaas.config=${KERBEROS} \\ `, 'useKeyTab=true keyTab="/k";'], 'stops before useKeyTab'],
    [[plain[0]], 'needs a username and a password'],
    [[plain[1]], 'the default of sasl.mechanism'],
    [['sasl.username=u', 'sasl.password=hunter2'], 'sasl.username'],
    [[`sasl.jaas.config=${KERBEROS} useTicketCache=true ticketCache="/other";`], 'ticketCache'],
    [[`sasl.jaas.config=${KERBEROS} useKeyTab=true;`], 'no keyTab'],
    [['sasl.kerberos.kinit.cmd=echo hunter2 | kinit u'], 'sasl.kerberos.kinit.cmd'],
    [['sasl.mechanism=AWS_MSK_IAM', `sasl.jaas.config=${AWS}.IAMLoginModule required awsRoleArn="r";`], 'awsRoleArn'],
    [['sasl.mechanism=AWS_MSK_IAM', 'sasl.client.callback.handler.class=x.Y'], 'sasl.client.callback.handler.class'],
    [['sasl.mechanism=OAUTHBEARER'], 'sasl.oauthbearer.token.endpoint.url'],
    [[...oauth, 'sasl.login.callback.handler.class=x.Y'], 'sasl.login.callback.handler.class'],
    [[...oauth, 'sasl.oauthbearer.assertion.file=/a'], 'sasl.oauthbearer.assertion.file'],
    [[...oauth, 'https.ca.location=/ca'], 'https.ca.location'],
    [[...oauth, `sasl.jaas.config=${OAUTH} ssl.truststore.location="/t";`], 'NODE_EXTRA_CA_CERTS'],
    [[...oauth, 'sasl.oauthbearer.token.endpoint.url=file:/token'], 'sasl.oauthbearer.token.endpoint.url'],
  ]
  for (const [lines, named] of cases) {
    const { message } = await refused(read(t, 'security.protocol=SASL_SSL', ...lines), 'INVALID_FILE')
    assert.ok(message.includes(named), `${named} is not in: ${message}`)
    assert.doesNotMatch(message, /hunter/)
  }
  await refused(
    read(t, ...plain),
    'INVALID_FILE',
    /sasl.jaas.config cannot be honoured. The file lacks security.protocol/,
  )
  assert.deepEqual(await read(t, 'security.protocol=PLAINTEXT', ...plain, 'ssl.crl.location=/crl'), { tls: false })
})

test('a file of another kind, or with a misspelt protocol, is not read as one without security', async (t) => {
  const others = [
    '{"security.protocol":"SSL"}',
    '-----BEGIN CERTIFICATE-----',
    `// A login\nKafkaClient {\n${PLAIN};\n};`,
  ]
  for (const text of others) await refused(read(t, text), 'INVALID_FILE', /not a properties file/)
  for (const key of ['securty.protocol', 'SECURITY_PROTOCOL', 'spring.kafka.security.protocol', 'protocol'])
    await refused(read(t, `${key}="sasl_ssl"`), 'INVALID_FILE', new RegExp(`: ${key} cannot be honoured`))
  const harmless = ['[default]', 'ssl.protocol=SSL', 'security.inter.broker.protocol=SSL', 'client.id=ssl']
  assert.deepEqual(await read(t, ...harmless), { clientId: 'ssl' })
})

test('a file’s own login outranks a JAAS file', (t) => {
  const file = fileWith(
    t,
    'security.protocol=SASL_PLAINTEXT',
    'sasl.mechanisms=PLAIN',
    'sasl.username=u',
    'sasl.password=p',
  )
  const jaasFile = { path: fileWith(t, `KafkaClient { ${KERBEROS}; };`), properties: new Map() }
  assert.equal(new ClientFile(file).options({ jaasFile }).sasl.username, 'u')
})

test('the options can be copied, and do not show their secrets when they are logged', async (t) => {
  const options = await read(
    t,
    'security.protocol=SASL_SSL',
    'sasl.mechanism=PLAIN',
    'sasl.username=u',
    'sasl.password=hunter2',
  )
  assert.match(inspect({ ...options }), /username: 'u', password: '\*\*\*'/)
  assert.equal({ ...options.sasl }.password, 'hunter2')
})

test('PKCS12 stores open in old and new ciphers, and with any password', async (t) => {
  const cwd = folderWith(t)
  const openssl = (line, ...more) => execFileSync('openssl', [...line.split(' '), ...more], { cwd, stdio: 'pipe' })
  openssl('req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=me -keyout me.key -out me.pem')
  const own = new X509Certificate(readFileSync(join(cwd, 'me.pem')))
  const open = (password) =>
    read(t, 'security.protocol=SSL', `ssl.keystore.location=${join(cwd, 'store')}`, `ssl.keystore.password=${password}`)
  const old = ' -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1'
  openssl(`pkcs12 -export -in me.pem -inkey me.key -out store${old}`, '-passout', 'pass:key\u{1f511}')
  await refused(open('key\u{1f511}'), 'INVALID_FILE', /such as an emoji, which works only with AES/)
  for (const [ciphers, password, storedAs = password] of [
    // OpenSSL before 1.1 took each byte for a character.
    [old, 'caf\u00e9', 'caf\u00c3\u00a9'],
    ['', 'secret'],
    ['', ''],
    ['', 'caf\u00e9'],
    [old, 'caf\u00e9'],
    [old, '\u043f\u0430\u0440\u043e\u043b\u044c'],
    ['', 'key\u{1f511}'],
    // RC2 with 40 bits for the certificates, as Java 8 wrote them.
    [' -legacy', 'secret'],
  ]) {
    openssl(`pkcs12 -export -in me.pem -inkey me.key -out store${ciphers}`, '-passout', `pass:${storedAs}`)
    const { tls } = await open(password)
    assert.equal(new X509Certificate(tls.cert).fingerprint, own.fingerprint)
    assert.ok(own.checkPrivateKey(createPrivateKey(tls.key)))
    await refused(open('other'), 'INVALID_FILE', /ssl.keystore.location .* its password is wrong/)
  }
  const withPem = (store, password) =>
    read(
      t,
      'security.protocol=SSL',
      `ssl.keystore.location=${store}`,
      `ssl.keystore.password=${password}`,
      `ssl.key.location=${cwd}/me.key`,
      `ssl.certificate.location=${cwd}/me.pem`,
    )
  assert.equal(new X509Certificate((await withPem(join(cwd, 'store'), 'secret')).tls.cert).fingerprint, own.fingerprint)
  await refused(withPem(join(ROOT, '__test__/fixtures/nss.p12'), 'secret1'), 'INVALID_FILE', /different keys/)
  const asFolder = await read(t, 'security.protocol=SSL', `ssl.ca.location=${cwd}`)
  assert.deepEqual(asFolder.tls.ca, [String(own).trim()])
  const junk = `ssl.truststore.location=${fileWith(t, 'junk')}`
  await refused(read(t, 'security.protocol=SSL', junk), 'INVALID_FILE', /not a JKS, PKCS12 or PEM file\.$/)
})

test('PKCS12 stores in BER open, as Bouncy Castle and NSS write them', async (t) => {
  // Both hold one self-signed key, which was made for this test.
  for (const name of ['bouncy-castle.p12', 'nss.p12']) {
    const location = `ssl.keystore.location=${join(ROOT, '__test__/fixtures', name)}`
    const open = (password) => read(t, 'security.protocol=SSL', location, `ssl.keystore.password=${password}`)
    const { tls } = await open('secret1')
    assert.ok(new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key)))
    await refused(open('other'), 'INVALID_FILE', /its password is wrong/)
  }
})

test('a JAAS file gives ZooKeeper the section Client, or the one that a system property names', (t) => {
  const path = fileWith(
    t,
    '// The broker’s own',
    '  # login',
    `KafkaServer { ${PLAIN} username="a" password="b"; ${KERBEROS}; };`,
    '/* Client { gone } */ Client {',
    `  ${DIGEST}`,
    '  username="kafka" // who',
    String.raw`  password="a\"b\\c";`,
    '};',
    `Other { ${KERBEROS} useKeyTab=true keyTab="\${home}/k" principal="k@R" serviceName="kafka"; };`,
  )
  const login = (properties) => zookeeperSasl({ path, properties: new Map(Object.entries(properties)) })
  assert.deepEqual(login({}), { mechanism: 'digest-md5', username: 'kafka', password: 'a"b\\c' })
  assert.equal(login({ 'zookeeper.sasl.client': 'false' }), undefined)
  const other = { 'zookeeper.sasl.clientconfig': 'Other', home: '/h' }
  assert.deepEqual(login(other), { mechanism: 'gssapi', principal: 'k@R', keytab: '/h/k' })
  assert.equal(login({ ...other, 'zookeeper.sasl.client.username': 'zk' }).serviceName, 'zk')
  assert.throws(() => login({ 'zookeeper.sasl.clientconfig': 'Other' }), /keyTab names a system property \(home\)/)
  assert.throws(() => login({ 'zookeeper.sasl.clientconfig': 'None' }), /lacks the section None/)
  const broken = { path: fileWith(t, 'Client {', `${DIGEST} password="hunter2"`, '};'), properties: new Map() }
  assert.throws(() => zookeeperSasl(broken), {
    code: 'INVALID_FILE',
    message: /^(?!.*hunter2).*line 3 breaks the form/,
  })
})

test('TLS to ZooKeeper has to be turned on or off in so many words', (t) => {
  const enable = 'zookeeper.ssl.client.enable'
  assert.equal(zookeeperTlsInFile(fileWith(t, `${enable}=false`)), false)
  const lax = fileWith(t, `${enable}=true`, 'zookeeper.ssl.endpoint.identification.algorithm=', 'ssl.other=x')
  assert.deepEqual(zookeeperTlsInFile(lax), { verifyHostname: false })
  assert.throws(
    () => zookeeperTlsInFile(fileWith(t, 'zookeeper.ssl.truststore.location=/t')),
    /lacks zookeeper.ssl.client.enable/,
  )
  assert.throws(() => zookeeperTlsInFile(fileWith(t, `${enable}=true`, 'zookeeper.ssl.crl.enable=true')), /crl.enable/)
  const flags = { 'zookeeper.client.secure': 'true', 'zookeeper.ssl.trustStore.location': '/none' }
  assert.throws(
    () => zookeeperTlsInProperties(new Map(Object.entries(flags))),
    /KAFKA_OPTS: .*truststore.location \/none/,
  )
})

test('the command line passes over no security flag in silence', async (t) => {
  const [address, file] = [`127.0.0.1:${await freePort()}`, fileWith(t, '')]
  const cases = [
    [['-b', address, '--zk-tls-config-file', file], /--zk-tls-config-file needs --zookeeper/],
    [['-b', address, '--jaas-file', file], /--jaas-file needs --zookeeper, or a --command-config/],
    [['-z', address, '--jaas-file', file], /has no section Client/],
    [['-z', address, '--command-config', file], /--command-config has no effect with --zookeeper/],
  ]
  for (const [flags, message] of cases) assert.match((await cli(['list', '--timeout', '1', ...flags])).stderr, message)
})

test('bad login options throw from the constructor', () => {
  const client = { mechanism: 'oauthbearer', tokenEndpoint, clientId: 'a', clientSecret: 'b' }
  const cases = [
    [{ sasl: { mechanism: 'gssapi', password: 'p' } }, /needs a principal/],
    [{ sasl: { mechanism: 'gssapi', keytab: 'k', password: 'p' } }, /not both/],
    [{ sasl: { mechanism: 'gssapi', keyTab: 'k' } }, /Did you mean 'keytab'/],
    [{ sasl: { mechanism: 'gssapi', keytab: undefined } }, /keytab is undefined/],
    [{ sasl: { mechanism: 'gssapi', username: 'u' } }, /Did you mean 'principal'/],
    [{ sasl: { mechanism: 'gssapi', keytab: '' } }, /keytab must not be empty/],
    [
      { sasl: { mechanism: 'gssapi', keytab: 'BQIAAABSAAE' } },
      /^keytab must be the path of a file, and not its contents.$/,
    ],
    [{ sasl: { mechanism: 'gssapi', serviceName: 'kafka/host' } }, /only the first part/],
    [{ sasl: { mechanism: 'digest-md5', username: 'u', password: 'p' } }, /must be one of/],
    [{ sasl: { ...client, clientSecret: undefined } }, /clientSecret is missing/],
    [{ sasl: { ...client, token: async () => 't' } }, /not both/],
    [{ sasl: { ...client, tokenEndpoint: 'issuer/token' } }, /https or http URL/],
    [{ sasl: { ...client, extensions: { 'a-b': 'c' } } }, /name of letters/],
    [{ sasl: { mechanism: 'aws-msk-iam', region: 'eu-west-1.example' } }, /such as 'eu-west-1'/],
    [{ sasl: { mechanism: 'aws-msk-iam', credentials: { accessKeyId: 'a' } } }, /secretAccessKey is missing/],
    [{ zookeeperTls: true }, /apply to zookeeper/],
    [{ zookeeperTls: { ca: '/etc/ca.pem', key: 'k' } }, /zookeeperTls.key holds no/],
    [{ zookeeperSasl: { mechanism: 'plain', username: 'u', password: 'p' } }, /'digest-md5', 'gssapi'/],
  ]
  for (const [options, message] of cases)
    assert.throws(() => new Admin({ brokers: 'a.invalid', ...options }), { code: 'INVALID_ARGUMENT', message })
})

test('an MSK token has the signature that AWS’s signers give, for the region in the brokers’ names', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.UTC(2026, 0, 1) })
  for (const brokers of [
    'b-1.a.b.c2.kafka.eu-west-1.amazonaws.com:9098',
    'boot-a.c1.kafka-serverless.eu-west-1.amazonaws.com',
  ]) {
    const { token, reuseMs } = await awsTokens({ credentials: AWS_KEYS }, brokers)()
    const signature = signedPart(token).searchParams.get('X-Amz-Signature')
    assert.equal(signature, '0b8f53750db8ae4777cd36e35f87f7903b3fbe9897b1a0071d71aff17816d684')
    assert.equal(reuseMs, 840_000)
  }
  const job = async ({ Admin }) => new Admin({ brokers: 'a.invalid', sasl: { mechanism: 'aws-msk-iam' } })
  assert.match((await resultOf(job, [], { env: { AWS_REGION: '' } })).message, /Pass sasl.region, or set AWS_REGION/)
})

test('an issuer’s token is kept until shortly before the sooner of its two ends', async (t) => {
  const client = (await Issuer.start()).addClient()
  // Neither side's socket keeps a process alive.
  const alive = setInterval(() => {}, 1000)
  t.after(() => clearInterval(alive))
  t.mock.timers.enable({ apis: ['Date'], now: 1_000_000 })
  const endingIn = (seconds) => `a.${Buffer.from(JSON.stringify({ exp: 1000 + seconds })).toString('base64url')}.c`
  const cases = [
    ['opaque', 3600, 3_540_000],
    ['opaque', '100', 80_000],
    ['opaque', undefined, 48_000],
    [endingIn(10), 3600, 8000],
    [endingIn(3600), 10, 8000],
    [endingIn(600), undefined, 540_000],
    // Our clock is ahead of the issuer's.
    [endingIn(-5), 10, 8000],
  ]
  for (const [access_token, expires_in, reuseMs] of cases) {
    client.replies.push({ status: 200, body: { access_token, expires_in } })
    assert.equal((await endpointTokens(client.login)()).reuseMs, reuseMs)
  }
})

test('a plain call loads nothing of this', async () => {
  const job = async ({ Admin }, brokers) => {
    await new Admin({ brokers }).listTopics(undefined, { timeoutMs: 100 }).catch(() => {})
    const libraries = require('node:fs').readFileSync('/proc/self/maps', 'utf8').split('\n')
    return [...Object.keys(require.cache), ...libraries].filter((name) =>
      /dist\/(config|tokens|tls|pem|roots)|gssapi|krb5/.test(name),
    )
  }
  assert.deepEqual(await resultOf(job, [`127.0.0.1:${await freePort()}`]), [])
})
