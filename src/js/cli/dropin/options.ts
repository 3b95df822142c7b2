export interface Option {
  name: string
  /** Empty for a flag that takes none, and `undefined` where the arguments end before it. */
  value: string | undefined
}

/**
 * Splits arguments as jopt-simple does for Kafka's tools: one dash is as good as two, a value may start with a dash, and
 * stray words are ignored.
 */
export function splitOptions(args: string[], takesValue: (name: string) => boolean): Option[] {
  const options: Option[] = []
  const rest = [...args]
  for (let arg = rest.shift(); arg !== undefined && arg !== '--'; arg = rest.shift()) {
    const [, name, attached] = /^--?([^=]+)(?:=(.*))?$/s.exec(arg) ?? []
    if (name !== undefined) options.push({ name, value: takesValue(name) ? (attached ?? rest.shift()) : '' })
  }
  return options
}
