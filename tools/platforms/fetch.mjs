// Programs from conda-forge, PyPI and Debian, unpacked once into the cache. Nothing is installed on the machine.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CACHE } from '../cluster/toolchain.mjs'
import { run } from '../run.mjs'

export const HOME = join(CACHE, 'platforms')
const DEBIAN_KEYS = '/usr/share/keyrings/debian-archive-keyring.gpg'

/**
 * A folder in the cache. It is filled again if the last try was interrupted, or was for other contents.
 * @param {string} name
 * @param {string[]} contents
 * @param {(folder: string) => void} fill
 */
export function cachedFolder(name, contents, fill) {
  const folder = join(HOME, name)
  const receipt = join(folder, '.contents')
  const wanted = contents.join(', ')
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === wanted) return folder
  console.error(`Putting ${wanted} into ${folder}...`)
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(HOME, { recursive: true })
  fill(folder)
  writeFileSync(receipt, wanted)
  return folder
}

/** @type {(name: string, specs: string[], platform?: string) => string} */
export function fromConda(name, specs, platform = 'linux-64') {
  return cachedFolder(name, specs, (folder) => {
    const source = ['--channel', 'conda-forge', '--platform', platform]
    run('micromamba', ['create', '--yes', '--quiet', '--prefix', folder, ...source, ...specs])
  })
}

/** @type {(name: string, spec: string, platform?: string) => string} */
export function fromPyPi(name, spec, platform = 'manylinux1_x86_64') {
  return cachedFolder(name, [spec], (folder) => {
    const wheelOnly = ['--no-deps', '--only-binary', ':all:', '--platform', platform]
    run('python3', ['-m', 'pip', 'install', '--quiet', '--target', folder, ...wheelOnly, spec])
  })
}

/** The one from which this machine takes its own release, and not its updates. */
function debianMirror() {
  const indexes = execFileSync('apt-get', ['update', '--print-uris'], { encoding: 'utf8' })
  const mirror = /^'(\S+\/debian)\/dists\/[a-z]+\/InRelease'/m.exec(indexes)?.[1]
  if (!mirror) throw new Error("apt's sources name no mirror of Debian.")
  return mirror
}

/**
 * Packages of one Debian release, without their dependencies. apt keeps its lists in the folder, and needs no root.
 * @type {(name: string, release: string, packages: string[]) => string}
 */
export function fromDebian(name, release, packages) {
  return cachedFolder(name, [`${packages.join(', ')} of Debian ${release}`], (folder) => {
    const work = join(folder, 'apt')
    mkdirSync(join(work, 'lists/partial'), { recursive: true })
    writeFileSync(join(work, 'sources.list'), `deb [signed-by=${DEBIAN_KEYS}] ${debianMirror()} ${release} main\n`)
    const settings = [
      `Dir::Etc::SourceList=${join(work, 'sources.list')}`,
      'Dir::Etc::SourceParts=-',
      `Dir::State::Lists=${join(work, 'lists')}`,
      'Dir::State::Status=/dev/null',
      `Dir::Cache=${work}`,
    ].flatMap((setting) => ['--option', setting])
    run('apt-get', ['-qq', ...settings, 'update'])
    run('apt-get', ['-qq', ...settings, 'download', ...packages], { cwd: work })
    for (const file of readdirSync(work).filter((file) => file.endsWith('.deb'))) {
      run('dpkg-deb', ['--extract', join(work, file), folder])
    }
    rmSync(work, { recursive: true })
  })
}
