// Three brokers on a ZooKeeper that takes DIGEST-MD5 and TLS. security.test.mjs has one that takes Kerberos.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { Admin, close, configure, createTopic } from 'kafka-topic-admin'
import { Cluster } from '../tools/cluster/cluster.mjs'
import { startSecure } from '../tools/cluster/secure.mjs'
import { aclsOfMoves } from './suites/logins/acls.mjs'
import { lockedZooKeeper, portsOf } from './suites/logins/zookeeper.mjs'
import { readiness } from './suites/readiness.mjs'
import { routeTable } from './suites/table.mjs'
import { eventually, refused, unique, warnings } from './support/helpers.mjs'
import { canCreate, create, refusedAtOnce, tlsOf, withKeytab } from './support/logins.mjs'
import { interpose, listen, relayFor } from './support/proxy.mjs'
import { Stage } from './support/stage.mjs'

const secure = await startSecure({ release: '3.9.2', brokers: 3, zookeeperLogin: 'digest' })
const { cluster, passwords } = secure
const { plain, tls } = portsOf(secure)
const loginAs = (username) => ({ mechanism: 'digest-md5', username, password: passwords[username] })
const EVERYTHING = {
  zookeeper: tls,
  zookeeperTls: tlsOf(secure, 'client'),
  zookeeperSasl: loginAs('kafka'),
  tls: tlsOf(secure),
  sasl: { mechanism: 'plain', username: 'admin', password: passwords.admin },
}
Object.assign(process.env, secure.realm.env)

class LockedStage extends Stage {
  address(route) {
    return route === 'zookeeper' ? EVERYTHING : super.address(route)
  }
}

const stage = new LockedStage(cluster)
const { witness } = stage
stage.run([routeTable, readiness(10)], ['zookeeper'])

describe('a missing ACL', () => aclsOfMoves({ ...secure, witness }))

describe('a ZooKeeper with DIGEST-MD5', () => {
  lockedZooKeeper({ ...secure, witness }, loginAs)

  test('the main job runs', async (t) => {
    t.after(close)
    configure({ zookeeper: plain, zookeeperSasl: loginAs('kafka') })
    await createTopic('s3', 2, 2)
    await witness.firstWrites('s3', 2)
    assert.equal((await stage.stored('s3')).replicas.flat().length, 4)
  })

  test('each mistake with SASL has its own message, at once', async (t) => {
    const fails = (zookeeper, zookeeperSasl, message) =>
      refusedAtOnce(create({ zookeeper, zookeeperSasl }), 'AUTHENTICATION_FAILED', message)
    await fails(plain, { ...loginAs('kafka'), password: 'wrong' }, /refused the login .*password is wrong/)
    await fails(plain, withKeytab(secure.accounts.kafka), /wants DIGEST-MD5, not Kerberos/)
    const open = await Cluster.start({ release: cluster.release, brokers: 0 })
    t.after(() => open.stop())
    for (const login of [loginAs('kafka'), withKeytab(secure.accounts.kafka)])
      await fails(portsOf({ cluster: open }).plain, login, /does not use SASL/)
  })

  test('a create whose reply is lost logs in again, and knows its own write', async (t) => {
    const relay = await relayFor(t, cluster, 'zookeeper')
    const name = unique()
    const isAwaited = ({ isWrite, frame }) => isWrite && frame.includes(`/brokers/topics/${name}`)
    interpose(relay, async () => {}, { isAwaited, fate: 'lose-reply' })
    const created = await new Admin({ ...relay.address, zookeeperSasl: loginAs('kafka') }).createTopic(name, 2, 2)
    assert.equal(created.created, true)
    await witness.firstWrites(name, 2)
    assert.equal(relay.requests.filter(({ type }) => type === SASL).length, 4)
  })

  test('a connection that is lost during the login is not taken for a wrong password', async (t) => {
    const relay = await relayFor(t, cluster, 'zookeeper')
    const isAwaited = ({ type, frame }) => type === SASL && frame.includes('response=')
    interpose(relay, async () => {}, { isAwaited, fate: 'lose-reply' })
    await canCreate(witness, { ...relay.address, zookeeperSasl: loginAs('kafka') })
  })

  test('secured brokers behind a firewall are looked for once, and then cost only a warning', async (t) => {
    const [relay, firewall, seen] = [await relayFor(t, cluster, 'zookeeper'), await listen(() => {}), warnings(t)]
    t.after(() => firewall.close())
    // All these ports have five digits, so a reply keeps its length.
    relay.onReply = (frame) =>
      Buffer.from(frame.toString('latin1').replace(/(?<=SSL:\/\/\S+?:)\d{5}/g, firewall.address.slice(-5)), 'latin1')
    const admin = new Admin({ ...EVERYTHING, ...relay.address, zookeeperTls: false })
    // This protocol has two listeners. The look for them outlasts the first call, and serves the second.
    await refused(admin.createTopic(unique(), 1, 1, { timeoutMs: 2500 }), 'CONNECTION_FAILED')
    const { name } = await admin.createTopic(unique(), 1, 1, { timeoutMs: 3800 })
    assert.notEqual(await stage.stored(name), null)
    assert.match(seen.find(({ code }) => code === 'BROKERS_UNREACHABLE').message, /No answer from/)
  })

  test('a second local connection gets nothing, and no thread, port or session outlives close()', async () => {
    const { admin, port, isGone, session } = await openSession()
    const caller = connect(port, '127.0.0.1').on('error', () => {})
    // The length, and then zeros: a handshake for a new session.
    caller.write(Buffer.concat([Buffer.from([0, 0, 0, 45]), Buffer.alloc(45)]))
    await new Promise((resolve) => caller.resume().on('close', resolve))
    assert.equal(caller.bytesRead, 0)
    await canCreate(witness, admin)
    await admin.close()
    await eventually(isGone)
    // Left to itself, it would last for 6 s more.
    await eventually(async () => assert.doesNotMatch(await ask('dump'), new RegExp(session)), 3000)
  })

  // Last, since the witness cannot log in.
  test('after a restart of ZooKeeper the login is repeated, and one that is required is asked for', async () => {
    const { admin, isGone } = await openSession()
    await cluster.kill('zk1')
    await eventually(isGone)
    cluster.configure({ zookeeper: { sessionRequireClientSASLAuth: true } })
    await cluster.boot('zk1')
    await canCreate(witness, admin)
    for (const options of [{ zookeeper: plain }, { zookeeper: tls, zookeeperTls: tlsOf(secure, 'broker') }])
      await refusedAtOnce(create(options), 'AUTHENTICATION_FAILED', /requires a SASL login. Pass zookeeperSasl/)
  })
})

/** ZooKeeper's number for a request. */
const SASL = 102

/** Sends ZooKeeper one of its four-letter commands. */
async function ask(command) {
  const socket = connect(cluster.port('zk', 1), '127.0.0.1')
  await once(socket, 'connect')
  socket.write(command)
  return text(socket)
}

/** An Admin with a session, and what that session holds in this process and in ZooKeeper. */
async function openSession() {
  const holdings = async () => [sessionThreads(), listeningPorts(), (await ask('dump')).match(/0x[0-9a-f]{14,}/g)]
  const before = await holdings()
  const admin = new Admin(EVERYTHING)
  await admin.listTopics()
  const added = (await holdings()).map((all, kind) => [...new Set(all)].filter((one) => !before[kind].includes(one)))
  assert.deepEqual(
    added.map((list) => list.length),
    [1, 1, 1],
  )
  const [thread, port, session] = added.flat()
  const isGone = () => {
    assert.ok(!sessionThreads().includes(thread), 'its thread still runs')
    assert.ok(!listeningPorts().includes(port), 'its port is still bound')
  }
  return { admin, port, session, isGone }
}

/** For a list of /proc that changes while it is read. */
function each(folder, read) {
  return readdirSync(folder).map((name) => {
    try {
      return [name, read(`${folder}/${name}`)]
    } catch {
      return [name, '']
    }
  })
}

function sessionThreads() {
  const threads = each('/proc/self/task', (path) => readFileSync(`${path}/comm`, 'utf8'))
  return threads.filter(([, name]) => name.startsWith('kafka-topic-zk')).map(([id]) => id)
}

/** Of this process, on 127.0.0.1. */
function listeningPorts() {
  const own = each('/proc/self/fd', readlinkSync).map(([, target]) => target)
  const rows = readFileSync('/proc/net/tcp', 'utf8').matchAll(/ 0100007F:(\w{4}) \S+ 0A(?:\s+\S+){5}\s+(\d+)/g)
  return [...rows]
    .filter(([, , inode]) => own.includes(`socket:[${inode}]`))
    .map(([, port]) => Number.parseInt(port, 16))
}
