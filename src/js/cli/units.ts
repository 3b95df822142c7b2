// The units in which config values are shown. A test checks that the addon reads each of them as the same amount.

/** By name, largest first. */
type Units = Record<string, bigint>

const DURATIONS: Units = { d: 86_400_000n, h: 3_600_000n, m: 60_000n, s: 1000n, ms: 1n }
const SIZES: Units = {
  TiB: 1n << 40n,
  TB: 10n ** 12n,
  GiB: 1n << 30n,
  GB: 10n ** 9n,
  MiB: 1n << 20n,
  MB: 10n ** 6n,
  KiB: 1024n,
}

/** The units of a config key that holds a duration or a size. */
export function unitsOf(key: string): Units | undefined {
  if (key.endsWith('.ms')) return DURATIONS
  if (key.endsWith('.bytes')) return SIZES
  return undefined
}

/** Reads a whole number with a unit, such as `7d`. Anything else gives `undefined`. */
export function millisecondsOf(duration: string): number | undefined {
  const [, number = '', unit = ''] = /^(\d{1,9})(ms|[smhd])$/.exec(duration.trim()) ?? []
  const factor = DURATIONS[unit]
  return factor === undefined ? undefined : Number(BigInt(number) * factor)
}

/** Such as `3d` for anything from three days to four, and never in less than seconds. */
export function roughly(milliseconds: number): string {
  const [unit, factor] =
    Object.entries(DURATIONS).find(([unit, factor]) => unit === 's' || milliseconds >= factor) ?? []
  return `${Math.floor(milliseconds / Number(factor))}${unit}`
}

/** In its two largest units, such as `3h 20m`, and at least a second. */
export function timeSpan(seconds: number): string {
  const milliseconds = Math.max(1, Math.round(seconds)) * 1000
  const first = roughly(milliseconds)
  const rest = milliseconds - (millisecondsOf(first) ?? milliseconds)
  const units = Object.keys(DURATIONS)
  const second = roughly(rest)
  const isNextUnit = units.indexOf(second.slice(-1)) === units.indexOf(first.slice(-1)) + 1
  return rest > 0 && isNextUnit ? `${first} ${second}` : first
}

/** Such as `7d`, if a unit holds the value exactly. */
export function inLargestUnit(key: string, value: string): string | undefined {
  if (!/^[1-9]\d*$/.test(value)) return undefined
  const unit = Object.entries(unitsOf(key) ?? {}).find(([, factor]) => BigInt(value) % factor === 0n)
  return unit && `${BigInt(value) / unit[1]}${unit[0]}`
}
