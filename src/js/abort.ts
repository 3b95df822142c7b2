import { invalidArgument } from './error'

const listeners = new WeakMap<AbortSignal, { calls: Set<() => void>; fire: () => void }>()

export function readSignal(value: unknown): AbortSignal | undefined {
  const signal = value as AbortSignal | undefined
  if (value === undefined || (typeof signal?.aborted === 'boolean' && typeof signal.addEventListener === 'function')) {
    return signal
  }
  throw invalidArgument('signal must be an AbortSignal.')
}

/**
 * Calls `abort` when the signal fires, and returns a function that stops listening. All calls share one listener, since
 * Node prints a warning from the eleventh on.
 */
export function onAbort(signal: AbortSignal, abort: () => void): () => void {
  const calls = listeners.get(signal)?.calls ?? new Set()
  const fire =
    listeners.get(signal)?.fire ??
    (() => {
      for (const call of calls) call()
    })
  listeners.set(signal, { calls, fire })
  if (calls.size === 0) signal.addEventListener('abort', fire)
  calls.add(abort)
  return () => {
    calls.delete(abort)
    if (calls.size === 0) signal.removeEventListener('abort', fire)
  }
}
