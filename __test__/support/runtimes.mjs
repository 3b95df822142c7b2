// Other runtimes and tools, from npm, kept in the cache beside Kafka's jars.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CACHE } from '../../tools/cluster/toolchain.mjs'

/** The folder of an installed package. */
export function cached(name, version) {
  const folder = join(CACHE, 'npm', `${name.replace('/', '-')}-${version}`)
  if (!existsSync(join(folder, 'package-lock.json'))) {
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, 'package.json'), '{}')
    execFileSync('npm', ['install', '--prefix', folder, '--ignore-scripts', '--loglevel=error', `${name}@${version}`], {
      cwd: folder,
      stdio: ['ignore', 'ignore', 2],
    })
  }
  return join(folder, 'node_modules', name)
}

export function nodeOfRelease(major) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath
  const platform = `${process.platform}-${process.arch}`.replace('darwin-arm64', 'bin-darwin-arm64')
  return join(cached(`node-${platform}`, major), 'bin/node')
}
