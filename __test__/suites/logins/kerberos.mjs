import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Admin } from 'kafka-topic-admin'
import { freePort } from '../../../tools/cluster/ports.mjs'
import { clientConfig } from '../../../tools/cluster/realm.mjs'
import { LOGIN_MS } from '../../../tools/cluster/secure.mjs'
import { jemalloc } from '../../../tools/cluster/toolchain.mjs'
import { cli, folderWith, resultOf, unique } from '../../support/helpers.mjs'
import { canCreate, create, fileWith, refusedAtOnce, tlsOf, withKeytab } from '../../support/logins.mjs'
import { listen } from '../../support/proxy.mjs'

const TICKET_SECONDS = 4
const withPassword = ({ principal, password }) => ({ mechanism: 'gssapi', principal, password })

/** This process has the realm's variables. A test that needs others runs its calls in a process of its own. */
export function kerberos(secure) {
  const via = (sasl) => ({ brokers: secure.cluster.addresses('KERBEROS'), sasl })
  const asked = (kind, { principal }) =>
    secure.realm
      .log()
      .split('\n')
      .filter((line) => line.includes(kind) && line.includes('ISSUE') && line.includes(` ${principal} for `)).length

  async function createsElsewhere(sasl, env) {
    const name = unique()
    const job = async ({ Admin }, options, name) => (await new Admin(options).createTopic(name, 1, 1)).created
    assert.equal(await resultOf(job, [via(sasl), name], { env }), true)
    await secure.witness.firstWrites(name, 1)
  }

  test('a keytab, a password and a ticket cache each log in', async () => {
    const { cluster, witness, realm } = secure
    const { admin } = secure.accounts
    await canCreate(witness, via(withKeytab(admin)))
    await canCreate(witness, via({ mechanism: 'gssapi', keytab: `FILE:${admin.keytab}` }))
    await canCreate(witness, via({ ...withPassword(admin), principal: 'admin', serviceName: 'kafka' }))
    await canCreate(witness, {
      brokers: cluster.addresses('KERBEROS_SSL'),
      tls: tlsOf(secure),
      sasl: withKeytab(admin),
    })
    assert.equal(existsSync(realm.env.KRB5CCNAME.replace('FILE:', '')), false, 'the user’s cache was written')
    await createsElsewhere({ mechanism: 'gssapi' }, { KRB5CCNAME: realm.kinit(admin) })
  })

  test('connections share their tickets', async () => {
    const account = secure.realm.addAccount('sharing')
    const admin = new Admin(via(withKeytab(account)))
    await Promise.all([admin.listTopics(), admin.describeCluster(), admin.topicExists('none').catch(() => {})])
    await sleep(LOGIN_MS)
    await admin.listTopics()
    assert.equal(asked('AS_REQ', account), 1)
    assert.equal(asked('TGS_REQ', account), 1)
  })

  for (const login of [withKeytab, withPassword]) {
    test(`${login.name}: tickets that expire while a service runs are replaced`, async () => {
      const account = secure.realm.addAccount(login.name, TICKET_SECONDS)
      const admin = new Admin(via(login(account)))
      for (const end = Date.now() + 30_000; asked('AS_REQ', account) < 2; await sleep(200)) {
        assert.ok(Date.now() < end, 'no new ticket was asked for')
        await admin.listTopics()
      }
      // Then once more after a pause, in which nothing could renew it.
      await sleep(TICKET_SECONDS * 1000 + 1500)
      const before = asked('AS_REQ', account)
      await admin.listTopics()
      assert.equal(asked('AS_REQ', account), before + 1)
    })
  }

  test('an expired ticket in the cache says so, and the same Admin works again after kinit', async () => {
    const { realm } = secure
    const account = realm.addAccount('cached', TICKET_SECONDS)
    const job = async ({ Admin }, options, { principal, keytab }, seconds) => {
      const kinit = () => require('node:child_process').execFileSync('kinit', ['-k', '-t', keytab, principal])
      const admin = new Admin(options)
      kinit()
      await admin.listTopics()
      await require('node:timers/promises').setTimeout(seconds * 1000 + 1500)
      const { code, message } = await admin.listTopics().catch((error) => error)
      kinit()
      return { code, message, after: await admin.listTopics() }
    }
    const env = { KRB5CCNAME: realm.kinit(account), PATH: realm.toolEnv.PATH }
    const result = await resultOf(job, [via({ mechanism: 'gssapi' }), account, TICKET_SECONDS], { env })
    assert.equal(result.code, 'AUTHENTICATION_FAILED')
    assert.match(result.message, /^Cannot get a Kerberos ticket.*expired.*Run kinit/)
    assert.deepEqual(result.after, [])
  })

  test('each mistake has its own message, at once', async () => {
    const { admin, nobody } = secure.accounts
    const cases = [
      [{ ...withPassword(admin), password: 'wrong' }, /Preauthentication failed. Check the principal and the password/],
      [{ ...withPassword(admin), principal: 'stranger' }, /'stranger@.*' not found in Kerberos database/],
      [{ ...withPassword(admin), principal: admin.principal.toLowerCase() }, /krb5.conf exists and has the realm/],
      [{ mechanism: 'gssapi' }, /No Kerberos credentials available.*Run kinit/],
      [{ ...withKeytab(admin), keytab: secure.file('none') }, /The keytab .*none cannot be read: No such file/],
      [{ ...withKeytab(admin), keytab: secure.file('ca.pem') }, /ca.pem is not a keytab/],
      [{ ...withKeytab(admin), keytab: nobody.keytab }, /nobody.keytab has no key for admin@/],
      [{ ...withKeytab(admin), serviceName: 'other' }, /other\/localhost@.* not found.*Check serviceName/],
      [{ ...withKeytab(admin), serviceName: 'zookeeper' }, /refused the login/],
    ]
    for (const [sasl, message] of cases) await refusedAtOnce(create(via(sasl)), 'AUTHENTICATION_FAILED', message)
    await refusedAtOnce(create(via(withKeytab(nobody))), 'NOT_AUTHORIZED', /needs the ACL Create/)
    const brokers = secure.cluster.addresses('SASL_PLAINTEXT')
    await refusedAtOnce(create({ brokers, sasl: withKeytab(admin) }), 'AUTHENTICATION_FAILED', /does not offer GSSAPI/)
  })

  test('a silent KDC ends by the deadline, on one thread, and holds up no other call and no exit', async (t) => {
    const kdc = await listen(() => {})
    t.after(() => kdc.close())
    const job = async ({ Admin }, options, brokers) => {
      const { readdirSync, readFileSync } = require('node:fs')
      const [admin, order] = [new Admin(options), []]
      const stuck = Array.from({ length: 20 }, () => admin.listTopics(undefined, { timeoutMs: 4000 }).catch((e) => e))
      stuck[0].then(() => order.push('stuck'))
      await require('node:timers/promises').setTimeout(500)
      await new Admin({ brokers }).listTopics().then(() => order.push('other'))
      const errors = new Set((await Promise.all(stuck)).map(({ code, message }) => `${code} ${message}`))
      const names = readdirSync('/proc/self/task').map((id) => readFileSync(`/proc/self/task/${id}/comm`, 'utf8'))
      return { order, errors: [...errors], threads: names.filter((name) => name.includes('krb')).length }
    }
    const env = { KRB5_CONFIG: fileWith(t, clientConfig(kdc.address)) }
    // The library itself gives up after 27 s.
    const result = await resultOf(job, [via(withKeytab(secure.accounts.admin)), secure.cluster.brokers], {
      env,
      timeout: 25_000,
    })
    assert.deepEqual(result.order, ['other', 'stuck'])
    assert.equal(result.threads, 1)
    assert.equal(result.errors.length, 1)
    assert.match(result.errors[0], /^CONNECTION_FAILED .* 4000 ms. The Kerberos KDC has not answered/)
  })

  test('a slow KDC’s refusal is heard, and the wrong password is not sent again', async (t) => {
    const { realm } = secure
    const account = realm.addAccount('slow')
    // With its two requests, each login takes longer than the 5 s that the connection has.
    const slow = await listen(async (client) => {
      await sleep(2800)
      const kdc = connect(realm.port, '127.0.0.1').on('error', () => {})
      client.pipe(kdc).pipe(client)
    })
    t.after(() => slow.close())
    const job = ({ Admin }, options) => new Admin(options).listTopics(undefined, { timeoutMs: 30_000 })
    const options = { ...via({ ...withPassword(account), password: 'wrong' }), timeoutMs: 1000 }
    const { error } = await resultOf(job, [options], { env: { KRB5_CONFIG: fileWith(t, clientConfig(slow.address)) } })
    assert.equal(error, 'AUTHENTICATION_FAILED')
    assert.equal(realm.log().match(/PREAUTH_FAILED: slow@/g).length, 1)
  })

  test('a KDC that is down is tried until the deadline, and is named', async (t) => {
    const job = ({ Admin }, options) => new Admin(options).listTopics(undefined, { timeoutMs: 2000 })
    const env = { KRB5_CONFIG: fileWith(t, clientConfig(`127.0.0.1:${await freePort()}`)) }
    const { error, message } = await resultOf(job, [via(withKeytab(secure.accounts.admin))], { env })
    assert.equal(error, 'CONNECTION_FAILED')
    assert.match(message, /2000 ms.*Cannot contact any KDC/)
  })

  test('it logs in with jemalloc preloaded', async () => {
    for (const login of [withKeytab, withPassword])
      await createsElsewhere(login(secure.accounts.admin), { LD_PRELOAD: jemalloc() })
  })

  test('without the library other logins work, and Kerberos says what to install', async (t) => {
    // The loader stops at the first file with that name.
    const env = { LD_LIBRARY_PATH: folderWith(t, { 'libgssapi_krb5.so.2': '' }) }
    const job = async ({ Admin }, options, brokers) => {
      await new Admin({ brokers }).listTopics()
      return new Admin(options).listTopics()
    }
    const { error, message } = await resultOf(job, [via({ mechanism: 'gssapi' }), secure.cluster.brokers], { env })
    assert.equal(error, 'UNSUPPORTED')
    assert.match(message, /libgssapi_krb5.so.2.*Install libgssapi-krb5-2/)
  })

  test('both forms of the command line take Kerberos from a properties file or a JAAS file', async (t) => {
    const { cluster, realm, witness } = secure
    const { admin } = secure.accounts
    const module = `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="${admin.keytab}" principal="${admin.principal}";`
    const base = ['security.protocol=SASL_PLAINTEXT', 'sasl.kerberos.service.name=kafka']
    const jaas = join(folderWith(t, { 'a.jaas': `/* For the tools */\nKafkaClient {\n  ${module}\n};` }), 'a.jaas')
    const KAFKA_OPTS = `-Xmx1g -Djava.security.auth.login.config=${jaas} -Djava.security.krb5.conf=${realm.env.KRB5_CONFIG}`
    const cases = [
      { lines: [`sasl.jaas.config=${module}`] },
      { lines: [`sasl.kerberos.keytab=${admin.keytab}`, 'sasl.mechanisms=GSSAPI'] },
      { env: { KRB5CCNAME: realm.kinit(admin) } },
      { flags: ['--jaas-file', jaas] },
      { env: { KAFKA_OPTS, KRB5_CONFIG: fileWith(t, '') } },
    ]
    for (const [index, { lines = [], flags = [], env }] of cases.entries()) {
      const name = unique()
      const action = index % 2 ? ['create', name, '-p', '1', '-r', '1'] : ['--create', '--topic', name]
      const connecting = ['--bootstrap-server', cluster.addresses('KERBEROS'), '--command-config']
      const { status, stdout, stderr } = await cli(
        [...action, ...connecting, fileWith(t, ...base, ...lines), ...flags],
        { env },
      )
      assert.equal(status, 0, stdout + stderr)
      await witness.firstWrites(name, 1)
    }
  })
}
