// AWS's own signer of tokens for Amazon MSK. It is only ever given made-up keys, and never looks for any.
import { createRequire } from 'node:module'
import { cached } from './runtimes.mjs'

export const AWS_KEYS = { accessKeyId: 'MADEUPKEYID', secretAccessKey: 'made/up+secret' }

/** The URL that a token holds, without the name of its signer, which is not signed. */
export function signedPart(token) {
  const url = new URL(Buffer.from(token, 'base64url').toString())
  url.searchParams.delete('User-Agent')
  url.searchParams.sort()
  return url
}

export async function signedByAws(region, credentials) {
  const signer = createRequire(import.meta.url)(cached('aws-msk-iam-sasl-signer-js', '1.0.3'))
  const awsCredentialsProvider = async () => credentials
  return signedPart((await signer.generateAuthTokenFromCredentialsProvider({ region, awsCredentialsProvider })).token)
}
