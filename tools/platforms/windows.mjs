// Windows x64 under Wine. The build is for MinGW, since the one that is published needs Microsoft's linker and SDK.
import { spawnSync } from 'node:child_process'
import { closeSync, cpSync, mkdirSync, openSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { run } from '../run.mjs'
import { BUILD_STD, compile, compilers, STAND_INS } from './compile.mjs'
import { cachedFolder, fromConda, fromDebian } from './fetch.mjs'

export function buildForWindows() {
  // napi's build script insists on Node as a library. The addon takes nothing from it: it finds Node's functions when
  // it is loaded.
  const libnode = cachedFolder('libnode', ['an empty libnode'], (folder) => {
    mkdirSync(folder)
    writeFileSync(join(folder, 'libnode.dll'), '')
    writeFileSync(join(folder, 'libnode.a'), '!<arch>\n')
  })
  return compile('x86_64-pc-windows-gnullvm', {
    ...BUILD_STD,
    LIBNODE_PATH: libnode,
    // mimalloc hooks into the start and end of threads with Microsoft's pragmas, and Zig refuses its __DATE__.
    CFLAGS_x86_64_pc_windows_gnullvm: '-fms-extensions -Wno-error=date-time',
  })
}

/** @returns {import('./trial.mjs').Runtime} */
export function windowsNode() {
  const node = join(fromConda('node-windows', ['nodejs=22'], 'win-64'), 'node.exe')
  const { wine, variables } = setUpWine()
  return {
    // The only name under which the package looks for an addon on Windows.
    platform: 'win32-x64-msvc',
    run: (args, options) => runIntoFiles(wine, [node, ...args], { ...options, env: { ...options.env, ...variables } }),
  }
}

function setUpWine() {
  const usr = join(fromDebian('wine', 'bookworm', ['wine64', 'libwine', 'libz-mingw-w64', 'libunwind8']), 'usr')
  const wine = join(usr, 'lib/wine/wine64')
  // Debian's script of this name looks for the server in /usr.
  const server = join(usr, 'lib/wine/wineserver')
  rmSync(server, { force: true })
  symlinkSync('wineserver64', server)
  const settings = {
    LD_LIBRARY_PATH: join(usr, 'lib/x86_64-linux-gnu'),
    WINEDEBUG: '-all',
    // Otherwise Wine offers to download .NET and a browser, and adds to the desktop's menus.
    WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=',
  }
  const prefix = cachedFolder('wine-prefix', ['Windows 10'], (folder) => {
    const system = join(folder, 'drive_c/windows/system32')
    mkdirSync(system, { recursive: true })
    cpSync(join(usr, 'x86_64-w64-mingw32/lib/zlib1.dll'), join(system, 'zlib1.dll'))
    const source = join(STAND_INS, 'bcryptprimitives.c')
    const library = ['-shared', '-o', 'bcryptprimitives.dll', source, '-ladvapi32']
    run('zig', ['cc', '-target', 'x86_64-windows-gnu', '-O2', ...library], { cwd: system, env: compilers() })
    // Node refuses to start on Wine's default, which is Windows 7.
    run(wine, ['winecfg', '-v', 'win10'], { env: { ...process.env, ...settings, WINEPREFIX: folder } })
  })
  return { wine, variables: { ...settings, WINEPREFIX: prefix } }
}

/**
 * Under Wine, Node cannot write to a pipe of Linux.
 * @param {string} program
 * @param {string[]} args
 * @param {import('./trial.mjs').RunOptions} options
 */
function runIntoFiles(program, args, options) {
  const files = ['stdout.txt', 'stderr.txt'].map((name) => join(options.cwd, name))
  const descriptors = files.map((file) => openSync(file, 'w'))
  const { status } = spawnSync(program, args, { ...options, stdio: ['ignore', ...descriptors] })
  for (const descriptor of descriptors) closeSync(descriptor)
  const [stdout, stderr] = files.map((file) => readFileSync(file, 'utf8'))
  return { status, stdout, stderr }
}
