// A Kerberos realm, with MIT's KDC on loopback. Its files and its process belong to a cluster, and go with it.
import { execFileSync, spawn } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { secret } from './keys.mjs'
import { freePort } from './ports.mjs'
import { HOST } from './properties.mjs'
import { kerberosPath } from './toolchain.mjs'

/** @typedef {{ principal: string, password: string, keytab: string }} Account */

const REALM = 'LOOPBACK.TEST'
const START_LIMIT_MS = 30_000

/**
 * A client's krb5.conf, which asks DNS nothing and uses only TCP.
 * @param {string} kdc
 */
export function clientConfig(kdc) {
  return `[libdefaults]
  default_realm = ${REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
[realms]
  ${REALM} = {
    kdc = ${kdc}
  }
[domain_realm]
  localhost = ${REALM}
`
}

export class Realm {
  /**
   * @param {string} folder
   * @param {number} port The KDC's.
   */
  constructor(folder, port) {
    this.folder = folder
    this.port = port
    /** Points a Kerberos library at this realm, and away from the machine's own tickets. */
    this.env = {
      KRB5_CONFIG: join(folder, 'krb5.conf'),
      KRB5CCNAME: `FILE:${join(folder, 'no.cache')}`,
      KRB5_CLIENT_KTNAME: `FILE:${join(folder, 'no.keytab')}`,
    }
    this.toolEnv = { ...this.env, KRB5_KDC_PROFILE: join(folder, 'kdc.conf'), PATH: kerberosPath() }
  }

  /** @param {import('./cluster.mjs').Cluster} cluster */
  static async start(cluster) {
    const realm = new Realm(cluster.folder, await freePort())
    const address = `${HOST}:${realm.port}`
    writeFileSync(realm.env.KRB5_CONFIG, clientConfig(address))
    writeFileSync(realm.toolEnv.KRB5_KDC_PROFILE, realm.#serverConfig(address))
    realm.#run('kdb5_util', ['create', '-s'], `${secret()}\n`.repeat(2))
    const kdc = spawn('krb5kdc', ['-n'], { env: realm.toolEnv, stdio: 'ignore', detached: true })
    cluster.adopt('kdc', kdc)
    for (const deadline = Date.now() + START_LIMIT_MS; !realm.log().includes('commencing operation'); await sleep(50)) {
      if (kdc.exitCode !== null || Date.now() > deadline) throw new Error(`The KDC did not start:\n${realm.log()}`)
    }
    return realm
  }

  /** @param {string} address */
  #serverConfig(address) {
    return `[kdcdefaults]
  kdc_listen = ${address}
  kdc_tcp_listen = ${address}
[realms]
  ${REALM} = {
    database_name = ${join(this.folder, 'principals')}
    key_stash_file = ${join(this.folder, 'stash')}
    default_principal_flags = +preauth
  }
[logging]
  default = FILE:${join(this.folder, 'kdc.log')}
`
  }

  /** @type {(program: string, args: string[], input?: string) => unknown} */
  #run(program, args, input) {
    return execFileSync(program, args, { env: this.toolEnv, input, stdio: 'pipe' })
  }

  /** A line for each ticket that was asked for. */
  log() {
    return readFileSync(join(this.folder, 'kdc.log'), 'utf8')
  }

  /** @type {(name: string, ticketSeconds?: number) => Account} */
  addAccount(name, ticketSeconds = 36_000) {
    const [principal, password] = [`${name}@${REALM}`, secret()]
    const keytab = join(this.folder, `${name.replace('/', '-')}.keytab`)
    const commands = [
      `addprinc -pw ${password} -maxlife ${ticketSeconds}s ${principal}`,
      // Without -norandkey, writing a keytab would end the password.
      `ktadd -norandkey -k ${keytab} ${principal}`,
    ]
    this.#run('kadmin.local', [], `${commands.join('\n')}\n`)
    return { principal, password, keytab }
  }

  /**
   * Fills a ticket cache, and returns its name.
   * @param {Account} account
   */
  kinit({ principal, keytab }) {
    const cache = `FILE:${join(this.folder, `${secret()}.cache`)}`
    this.#run('kinit', ['-k', '-t', keytab, '-c', cache, principal])
    return cache
  }
}

/** @param {Account} account */
export function keytabModule({ principal, keytab }) {
  return `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="${keytab}" principal="${principal}";`
}
