const ENTRY = /^\s*([\w.$]+)\s+(?:required|requisite|sufficient|optional)\b([\s\S]*?);?\s*$/i
const OPTION = /\s*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))/y
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' }

/** One login module and its options. An error never quotes the text, which holds a password. */
export function parseJaas(text: string): { module: string; options: Map<string, string> } {
  const [, module, rest = ''] = ENTRY.exec(text) ?? []
  const options = new Map<string, string>()
  let end = 0
  for (const match of rest.matchAll(new RegExp(OPTION, 'gy'))) {
    const [whole, key = '', double, single, bare] = match
    options.set(key, bare ?? (double ?? single ?? '').replace(/\\(.)/g, (_, char: string) => ESCAPES[char] ?? char))
    end += whole.length
  }
  if (!module || rest.slice(end).trim() !== '') {
    throw new Error('sasl.jaas.config must be one entry of the form: Module required username="..." password="...";')
  }
  return { module, options }
}
