/** A key or trust store's contents, as PEM. */
export interface Store {
  certificates: string[]
  /** The first private key and its chain, unlocked only when asked for. */
  identity?: () => { key: string; cert: string }
}

export function toPem(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString('base64').replace(/.{64}(?!$)/g, '$&\n')}\n-----END ${label}-----\n`
}

export function readPem(text: string): Store {
  const blocks = text.match(/-----BEGIN [A-Z0-9 ]+-----[\s\S]*?-----END [A-Z0-9 ]+-----/g) ?? []
  const certificates = blocks.filter((block) => block.startsWith('-----BEGIN CERTIFICATE'))
  const key = blocks.find((block) => block.includes('PRIVATE KEY'))
  return { certificates, identity: key ? () => ({ key, cert: certificates.join('\n') }) : undefined }
}
