// macOS, for which Linux can link the addon and read the result, but cannot run it.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { compile, STAND_INS } from './compile.mjs'

// From <mach-o/loader.h>, <mach-o/nlist.h> and <mach/machine.h>.
const MH_MAGIC_64 = 0xfeedfacf
const MH_DYLIB = 6
const HEADER_BYTES = 32
const LC_SYMTAB = 0x2
const LC_LOAD_DYLIB = 0xc
const LC_CODE_SIGNATURE = 0x1d
const SYMBOL_BYTES = 16
const DEFINED_AND_EXTERNAL = 0x0f
const CPU_TYPES = { x86_64: 0x01000007, aarch64: 0x0100000c }

/** @typedef {keyof typeof CPU_TYPES} Cpu */

/** @param {Cpu} cpu */
export function buildForMacOs(cpu) {
  return compile(`${cpu}-apple-darwin`, {
    [`CFLAGS_${cpu}_apple_darwin`]: `-I${STAND_INS}`,
    // The other platforms set RUSTC_BOOTSTRAP. In one folder with them, each run would rebuild nearly everything.
    CARGO_TARGET_DIR: 'target/platforms/macos',
  })
}

/**
 * Throws unless the file has what macOS and Node need to load it.
 * @param {string} file
 * @param {Cpu} cpu
 */
export function inspectMachO(file, cpu) {
  const image = readFileSync(file)
  assert.equal(image.readUInt32LE(0), MH_MAGIC_64, 'It is no 64-bit Mach-O file.')
  assert.equal(image.readUInt32LE(4), CPU_TYPES[cpu], `It is not for ${cpu}.`)
  assert.equal(image.readUInt32LE(12), MH_DYLIB, 'It is no dynamic library.')
  console.log(`  ok: it is a dynamic library for ${cpu}`)

  const commands = loadCommands(image)
  const ofKind = (/** @type {number} */ kind) => commands.filter((command) => command.readUInt32LE(0) === kind)
  assert.ok(
    exportedNames(image, ofKind(LC_SYMTAB)[0]).includes('_napi_register_module_v1'),
    'Node would find no addon.',
  )
  console.log('  ok: it exports the function that Node calls')

  const libraries = ofKind(LC_LOAD_DYLIB).map((command) => stringAt(command, command.readUInt32LE(8)))
  for (const library of libraries) assert.match(library, /^\/(usr\/lib|System\/Library)\//)
  console.log(`  ok: it needs only libraries of the system: ${libraries.join(', ')}`)

  if (cpu === 'aarch64') {
    assert.equal(ofKind(LC_CODE_SIGNATURE).length, 1, 'macOS on arm64 loads no code without a signature.')
    console.log('  ok: it has a signature')
  }
}

/** @param {Buffer} image */
function loadCommands(image) {
  const count = image.readUInt32LE(16)
  const commands = []
  let start = HEADER_BYTES
  while (commands.length < count) {
    const end = start + image.readUInt32LE(start + 4)
    commands.push(image.subarray(start, end))
    start = end
  }
  return commands
}

/** @type {(image: Buffer, table: Buffer) => string[]} */
function exportedNames(image, table) {
  const [symbols, count, strings] = [8, 12, 16].map((field) => table.readUInt32LE(field))
  return Array.from({ length: count }, (_, index) => symbols + index * SYMBOL_BYTES)
    .filter((symbol) => image[symbol + 4] === DEFINED_AND_EXTERNAL)
    .map((symbol) => stringAt(image, strings + image.readUInt32LE(symbol)))
}

/** @type {(bytes: Buffer, start: number) => string} */
function stringAt(bytes, start) {
  return bytes.toString('utf8', start, bytes.indexOf(0, start))
}
