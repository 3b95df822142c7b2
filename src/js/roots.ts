// The authorities that Node itself trusts. Slim images have no system store, so the addon looks for none.
import { readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import nodeTls from 'node:tls'

/** Where the OpenSSL in Node's own builds looks. */
const [OPENSSL_FILE, OPENSSL_FOLDER] = ['/etc/ssl/cert.pem', '/etc/ssl/certs']
/** In a folder, OpenSSL finds a certificate only under the hash of its subject. */
const HASHED_NAME = /^[\da-f]{8}\.\d+$/

/** The certificates of those authorities, as PEM. */
export function nodeRoots(): readonly string[] {
  // From Node 22.15 on.
  const { getCACertificates } = nodeTls as { getCACertificates?: (kind: string) => string[] }
  if (!getCACertificates) {
    const roots = usesOpenSslStore() ? openSslRoots() : nodeTls.rootCertificates
    return [...roots, ...contentsOf(process.env.NODE_EXTRA_CA_CERTS)]
  }
  // Node does not list OpenSSL's store. If it lists more than the extra ones, the program has set its own.
  const listed = getCACertificates('default')
  const lacksStore = usesOpenSslStore() && listed.length <= getCACertificates('extra').length
  return lacksStore ? [...openSslRoots(), ...listed] : listed
}

/** By a flag, or as the default of a distribution's build. */
function usesOpenSslStore(): boolean {
  if (hasFlag('--use-bundled-ca')) return false
  const defines: string[] = process.config.target_defaults?.defines ?? []
  return hasFlag('--use-openssl-ca') || defines.includes('NODE_OPENSSL_CERT_STORE')
}

function hasFlag(flag: string): boolean {
  return [process.env.NODE_OPTIONS, ...process.execArgv].join(' ').replaceAll('_', '-').includes(flag)
}

function openSslRoots(): readonly string[] {
  const { SSL_CERT_FILE: file = OPENSSL_FILE, SSL_CERT_DIR: folders = OPENSSL_FOLDER } = process.env
  const roots = [file, ...folders.split(delimiter).flatMap(hashedFilesIn)].flatMap(contentsOf)
  // A distribution's build may keep its store where we do not look, and its user has asked for nothing special.
  return roots.length > 0 || hasFlag('--use-openssl-ca') ? roots : nodeTls.rootCertificates
}

function hashedFilesIn(folder: string): string[] {
  try {
    return readdirSync(folder).flatMap((name) => (HASHED_NAME.test(name) ? [join(folder, name)] : []))
  } catch {
    return []
  }
}

/** Node too goes on without a file that it cannot read. */
function contentsOf(file: string | undefined): string[] {
  try {
    return file ? [readFileSync(file, 'utf8')].filter((text) => text.includes('-----BEGIN CERTIFICATE')) : []
  } catch {
    return []
  }
}
