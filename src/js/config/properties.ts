import { parseLines } from 'dot-properties'
import { readText } from './file'
import { Settings } from './settings'

const ONLY_IN_LIBRDKAFKA =
  /^(sasl\.(mechanisms|username|password|kerberos\.(keytab|principal)|oauthbearer\.(method|client\.(id|secret)))|ssl\.(ca|key|certificate)\.location)$/
const ONLY_IN_JAVA = /^(sasl\.jaas\.config|ssl\.truststore\..*|ssl\.keystore\.(key|certificate\.chain))$/
const OTHER_FORMAT = /^\s*(\{|-----BEGIN )|(^|\n)(KafkaClient|KafkaServer|Client)\s*\{/

/** The two dialects differ in the backslash: Java's has escapes, and librdkafka's takes a password as it stands. */
export function readProperties(file: string): Settings {
  const text = readText(file)
  // No key would match, and the connection would go elsewhere, or without its TLS or its login.
  if (OTHER_FORMAT.test(text)) throw new Error('it is JSON, PEM or JAAS, and not a properties file of key=value lines.')
  const inJava = parseLines(text).filter((line) => Array.isArray(line))
  const has = (pattern: RegExp) => inJava.some(([key = '']) => pattern.test(key))
  const pairs = has(ONLY_IN_LIBRDKAFKA) && !has(ONLY_IN_JAVA) ? literalPairs(text) : inJava
  return new Settings(pairs.map(([key = '', value = '']) => [key, value.trim()]))
}

/** Java's separators and comments are taken here too. */
function literalPairs(text: string): string[][] {
  const lines = text.split('\n').map((line) => line.trim())
  return lines.flatMap((line) => {
    const pair = /^([^#!=:\s][^=:\s]*)\s*[=:]?(.*)$/s.exec(line)
    return pair ? [pair.slice(1)] : []
  })
}
