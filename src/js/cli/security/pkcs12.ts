import { createPrivateKey, X509Certificate } from 'node:crypto'
import { asn1, pkcs12, pki } from 'node-forge'
import { type Store, toPem } from './store'

const der = (value: asn1.Asn1) => Buffer.from(asn1.toDer(value).getBytes(), 'binary')

/** The library only decodes RSA; it leaves other keys and certificates as they are, in `asn1`. */
export function readPkcs12(bytes: Buffer, password = ''): Store {
  let bags: pkcs12.Bag[]
  try {
    const parsed = pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString('binary')), password)
    bags = parsed.safeContents.flatMap((contents) => contents.safeBags)
  } catch {
    throw new Error('its password is wrong or missing, or it is not a JKS, PKCS12 or PEM file')
  }
  const certificates = bags
    .filter((bag) => bag.type === pki.oids.certBag)
    .map((bag) => toPem('CERTIFICATE', der(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1)))
  const keyBag = bags.find((bag) => bag.type === pki.oids.pkcs8ShroudedKeyBag || bag.type === pki.oids.keyBag)
  if (!keyBag) return { certificates }
  const identity = () => {
    const key = toPem(
      'PRIVATE KEY',
      der(keyBag.key ? pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(keyBag.key)) : keyBag.asn1),
    )
    const isOwn = (pem: string) => new X509Certificate(pem).checkPrivateKey(createPrivateKey(key))
    return { key, cert: [...certificates.filter(isOwn), ...certificates.filter((pem) => !isOwn(pem))].join('') }
  }
  return { certificates, identity }
}
