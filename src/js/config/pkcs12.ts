import { createPrivateKey, X509Certificate } from 'node:crypto'
import { offline } from '../offline'
import { type Store, toPem } from './store'

/** DER, in Base64. */
interface Contents {
  keys: string[]
  certificates: string[]
}

export function readPkcs12(bytes: Buffer, password = ''): Store {
  const contents = offline<Contents>('readPkcs12', { password }, { bytes })
  const certificates = contents.certificates.map((der) => toPem('CERTIFICATE', Buffer.from(der, 'base64')))
  const [first] = contents.keys
  if (!first) return { certificates }
  const identity = () => {
    const key = toPem('PRIVATE KEY', Buffer.from(first, 'base64'))
    const isOwn = (pem: string) => new X509Certificate(pem).checkPrivateKey(createPrivateKey(key))
    return { key, cert: [...certificates.filter(isOwn), ...certificates.filter((pem) => !isOwn(pem))].join('') }
  }
  return { certificates, identity }
}
