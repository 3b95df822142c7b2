// A certificate authority, and keys and stores in each format, in a cluster's folder.
import { execFileSync, spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { jdkProgram } from './toolchain.mjs'

/** ZooKeeper checks a client's certificate against the client's address too. */
const ON_LOOPBACK = 'subjectAltName=IP:127.0.0.1,DNS:localhost'
/** The name of the files, the certificate's common name, and the kind of key. */
const HOLDERS = [
  ['broker', 'broker', 'rsa:2048'],
  ['client', 'admin', 'rsa:2048'],
  ['client-ec', 'admin', 'ec -pkeyopt ec_paramgen_curve:P-256'],
  ['broker-p521', 'broker', 'ec -pkeyopt ec_paramgen_curve:P-521'],
  // These are X.509 version 1, which has no other name than the common one.
  ['broker-v1', 'localhost', 'ec -pkeyopt ec_paramgen_curve:P-256'],
  ['client-v1', 'admin', 'ec -pkeyopt ec_paramgen_curve:P-256'],
]

/** A new password. */
export const secret = () => randomBytes(12).toString('hex')

/** The flags with which `openssl req -x509` makes a certificate of version 1. From OpenSSL 3.2 on that takes asking. */
export function version1Flags() {
  const { stdout, stderr } = spawnSync('openssl', ['req', '-help'], { encoding: 'utf8' })
  return `-config /dev/null${(stdout + stderr).includes('-x509v1') ? ' -x509v1' : ''}`
}

/** @type {(cluster: import('./cluster.mjs').Cluster, passphrase: string) => void} */
export function makeKeys(cluster, passphrase) {
  /** @type {(program: string, line: string) => unknown} */
  const run = (program, line) =>
    execFileSync(program, line.split(' '), {
      cwd: cluster.folder,
      stdio: 'pipe',
      env: { ...process.env, SECRET: passphrase },
    })
  const keytool = jdkProgram(cluster.release, 'keytool')
  run('openssl', 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test-ca -keyout ca.key -out ca.pem')
  for (const [name, subject, algorithm] of HOLDERS) {
    const form = name.endsWith('-v1') ? version1Flags() : `-addext basicConstraints=CA:FALSE -addext ${ON_LOOPBACK}`
    const signed = `-CA ca.pem -CAkey ca.key ${form}`
    run(
      'openssl',
      `req -x509 -newkey ${algorithm} -nodes -days 2 -subj /CN=${subject} ${signed} -keyout ${name}.key -out ${name}.pem`,
    )
    run(
      'openssl',
      `pkcs12 -export -in ${name}.pem -inkey ${name}.key -certfile ca.pem -name ${name} -passout env:SECRET -out ${name}.p12`,
    )
  }
  run('openssl', 'pkcs8 -topk8 -in client.key -passout env:SECRET -out client-encrypted.key')
  run(
    keytool,
    '-importkeystore -srckeystore client.p12 -srcstorepass:env SECRET -destkeystore client.jks -deststoretype JKS -deststorepass:env SECRET',
  )
  run(keytool, '-importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass:env SECRET')
  run(keytool, '-importcert -noprompt -file ca.pem -keystore trust.p12 -storetype PKCS12 -storepass:env SECRET')
}
