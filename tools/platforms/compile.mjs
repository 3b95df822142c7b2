// One Rust and one Zig for all the platforms.
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildWithZig } from '../cargo.mjs'
import { ROOT } from '../run.mjs'
import { fromConda, fromPyPi, HOME } from './fetch.mjs'

/** A release for which conda-forge has the standard library of both macOS targets. */
const RUST = '1.94.0'
const RUST_PACKAGES = ['rust', 'rust-src', 'rust-std-x86_64-apple-darwin', 'rust-std-aarch64-apple-darwin']

/** C files that stand in for what only the real system has. */
export const STAND_INS = fileURLToPath(new URL('stand-ins', import.meta.url))

/** conda-forge has no standard library for musl or for Windows with MinGW, so Cargo builds it from source. */
export const BUILD_STD = { RUSTC_BOOTSTRAP: '1', CARGO_UNSTABLE_BUILD_STD: 'std,panic_unwind' }

/** An environment with `cargo`, `cargo-zigbuild` and `zig` on its PATH. */
export function compilers() {
  const rust = fromConda('rust', [...RUST_PACKAGES.map((name) => `${name}=${RUST}`), 'zig=0.14'])
  const zigbuild = fromPyPi('cargo-zigbuild', 'cargo-zigbuild==0.24.1')
  return {
    ...process.env,
    PATH: [join(rust, 'bin'), join(zigbuild, 'bin'), process.env.PATH].join(delimiter),
    // Another Rust in the usual folder would have the next usual build start from nothing.
    CARGO_TARGET_DIR: join(ROOT, 'target/platforms'),
    CARGO_ZIGBUILD_CACHE_DIR: join(HOME, 'zig-cache'),
    ZIG_GLOBAL_CACHE_DIR: join(HOME, 'zig-cache'),
  }
}

/**
 * A release build of the addon. Returns its path.
 * @param {string} target
 * @param {NodeJS.ProcessEnv} variables What this target needs beside the compilers.
 */
export function compile(target, variables) {
  return buildWithZig(target, { ...compilers(), ...variables })
}
