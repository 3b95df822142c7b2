// The progress bar, with the rate of a copy and the time that it has left.
import type * as Api from '../../../../index'
import { timeSpan } from '../units'
import { bar, size } from './format'

/** Kafka lets a throttled copy through in bursts, up to 11 seconds apart. */
const RATE_WINDOW_MS = 24_000
const SHORTEST_WINDOW_MS = 900
const WIDEST_BAR = 40
const NARROWEST_BAR = 5

export class Pace {
  #looks: (Api.Bytes & { time: number })[] = []

  /** Such as `1.0 GiB of 4.0 GiB, 50.0 MiB/s, 1m 2s left`. */
  describe({ done, total }: Api.Bytes): string {
    const time = performance.now()
    // Less is done when a plan's next reassignment begins.
    this.#looks = this.#looks.filter((look) => time - look.time < RATE_WINDOW_MS && look.done <= done)
    const [first] = this.#looks
    this.#looks.push({ done, total, time })
    const parts = [`${size(done)} of ${size(total)}`]
    if (first && time - first.time >= SHORTEST_WINDOW_MS && done < total) {
      const seconds = (time - first.time) / 1000
      // What producers add meanwhile has to be copied too.
      const gained = first.total - first.done - (total - done)
      parts.push(`${size(Math.round((done - first.done) / seconds))}/s`)
      if (gained > 0) parts.push(`${timeSpan(((total - done) / gained) * seconds)} left`)
    }
    return parts.join(', ')
  }
}

/** It stays short of `columns`, since a line that wraps cannot be drawn over. */
export function progressLine({ done, total, unit, bytes }: Api.Progress, pace: Pace, columns: number): string {
  const hasBytes = bytes !== undefined && bytes.total > 0
  const text = `${done}/${total} ${unit}${hasBytes ? `, ${pace.describe(bytes)}` : ''}`
  const width = Math.min(WIDEST_BAR, columns - text.length - 2)
  if (width < NARROWEST_BAR) return text.slice(0, columns - 1)
  return `${hasBytes ? bar(bytes.done, bytes.total, width) : bar(done, total, width)} ${text}`
}
