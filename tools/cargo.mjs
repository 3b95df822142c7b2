// How the addon is compiled for a platform that is published.
import { join, resolve } from 'node:path'
import { ROOT, run } from './run.mjs'

const GLIBC_FLOOR = '2.17'
/** What separates the flags in CARGO_ENCODED_RUSTFLAGS. */
const UNIT_SEPARATOR = '\x1f'

/**
 * The environment in which Cargo links a target's C runtime as the addon needs it. Rust links musl statically, with
 * which it cannot make a shared library. It links MSVC's runtime dynamically, and a clean Windows lacks that DLL.
 *
 * Cargo takes its flags from the first of CARGO_ENCODED_RUSTFLAGS, RUSTFLAGS and its config files that has any. So a
 * `.cargo/config.toml` would be ignored wherever one of the variables is set, and ours go last in the first of them.
 * @param {string} target
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {NodeJS.ProcessEnv}
 */
export function environmentFor(target, env = process.env) {
  const feature = target.endsWith('musl') ? '-crt-static' : target.endsWith('msvc') ? '+crt-static' : undefined
  if (!feature) return env
  const given = env.CARGO_ENCODED_RUSTFLAGS?.split(UNIT_SEPARATOR) ?? env.RUSTFLAGS?.split(/\s+/) ?? []
  const flags = [...given.filter(Boolean), `-Ctarget-feature=${feature}`]
  return { ...env, CARGO_ENCODED_RUSTFLAGS: flags.join(UNIT_SEPARATOR) }
}

/**
 * A release build with cargo-zigbuild, which links against an old glibc whatever this machine has, and for other
 * systems too. Returns the library's path.
 * @param {string} target
 * @param {NodeJS.ProcessEnv} [env]
 */
export function buildWithZig(target, env = process.env) {
  const versioned = target.endsWith('linux-gnu') ? `${target}.${GLIBC_FLOOR}` : target
  run('cargo', ['zigbuild', '--release', '--lib', '--target', versioned], { env: environmentFor(target, env) })
  return resolve(ROOT, env.CARGO_TARGET_DIR ?? 'target', join(target, 'release', libraryName(target)))
}

/** @param {string} target */
function libraryName(target) {
  if (target.includes('windows')) return 'kafka_topic_admin.dll'
  return target.includes('apple') ? 'libkafka_topic_admin.dylib' : 'libkafka_topic_admin.so'
}
