// KAFKA_OPTS holds the flags that Kafka's scripts give to the JVM, and with them where its logins are.
import type { JaasFile } from '../config/jaas'

export interface JavaSettings {
  /** The system properties. */
  properties: Map<string, string>
  jaasFile?: JaasFile
  krb5Config?: string
}

/** `jaasFlag` outranks the variable. */
export function javaSettings(jaasFlag: string | undefined): JavaSettings {
  const properties = systemProperties()
  // Java also takes a URL, and a second `=` before the path.
  const path = jaasFlag ?? properties.get('java.security.auth.login.config')?.replace(/^=?(file:(\/\/)?)?/, '')
  const jaasFile = path === undefined ? undefined : { path, properties }
  return { properties, jaasFile, krb5Config: properties.get('java.security.krb5.conf') }
}

/** The `-Dname=value` flags. The scripts split the variable at spaces; quotes are what people add all the same. */
function systemProperties(): Map<string, string> {
  // Those of the JVM's own that JAAS files use. Windows has other names for the variables.
  const properties = new Map([
    ['user.home', process.env.HOME ?? process.env.USERPROFILE ?? ''],
    ['user.name', process.env.USER ?? process.env.USERNAME ?? ''],
    ['user.dir', '.'],
    ['/', '/'],
  ])
  for (const word of process.env.KAFKA_OPTS?.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []) {
    const [, name, value] = /^-D([^=]+)=(.*)$/s.exec(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2')) ?? []
    if (name && value !== undefined) properties.set(name, value)
  }
  return properties
}
