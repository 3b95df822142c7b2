import type * as Api from '../../index'

const RETRIABLE: readonly Api.ErrorCode[] = ['CONNECTION_FAILED', 'TIMEOUT', 'REASSIGNMENT_IN_PROGRESS']

/** Plain words for the error codes of the system and of Node. */
const SYSTEM_REASONS: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'a part of its path is not a folder',
  EISDIR: 'it is a folder',
  EACCES: 'this user has no permission for it',
  EPERM: 'this user has no permission for it',
  ENAMETOOLONG: 'its path is too long',
  ELOOP: 'its links lead in a circle',
  EROFS: 'its disk is read-only',
  ENOSPC: 'its disk is full',
  EDQUOT: 'this user has used up the quota of its disk',
  EFBIG: 'it has reached the limit on the size of a file',
  EMFILE: 'too many files are open',
  ERR_INVALID_ARG_VALUE: 'its path holds a NUL character',
  ECONNREFUSED: 'it refused the connection',
  ECONNRESET: 'it closed the connection',
  ENOTFOUND: 'its host name is not known',
  EAI_AGAIN: 'its host name cannot be looked up',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
  ETIMEDOUT: 'it has not answered',
  ABORT_ERR: 'it has not answered',
}

export class AdminError extends Error implements Api.AdminError {
  readonly code: Api.ErrorCode
  readonly outcome: Api.AdminError['outcome']
  readonly retriable: boolean
  declare readonly topic?: string
  declare readonly kafkaCode?: number
  declare readonly results?: Api.BatchResult[]

  constructor(code: Api.ErrorCode, message: string, { cause, outcome, ...details }: Api.ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause })
    this.code = code
    this.outcome = outcome ?? 'not-applied'
    this.retriable =
      code === 'BATCH_FAILED'
        ? (details.results ?? []).every(({ error }) => !error || error.retriable)
        : RETRIABLE.includes(code)
    Object.assign(this, details)
  }

  override get name(): string {
    return 'AdminError'
  }

  toJSON(): object {
    return { ...this, name: this.name, message: this.message }
  }
}

/** An error as the addon sends it. */
export interface Failure extends Pick<Api.AdminError, 'code' | 'message' | 'outcome' | 'topic' | 'kafkaCode'> {
  field?: string[]
  results?: ({ name: string; value: unknown } | { name: string; error: Failure })[]
}

export function toAdminError({ code, message, field: _, results, ...details }: Failure, cause?: unknown): AdminError {
  const listed = results?.map((item) => ('error' in item ? { name: item.name, error: toAdminError(item.error) } : item))
  return new AdminError(code, message, { ...details, ...(listed && { results: listed }), cause })
}

export function invalidArgument(message: string): AdminError {
  return new AdminError('INVALID_ARGUMENT', message)
}

/** For what was thrown while a caller's objects were read, as by one of their getters. */
export function unreadableArguments(error: unknown): AdminError {
  return error instanceof AdminError ? error : invalidArgument(`The arguments cannot be read: ${messageOf(error)}.`)
}

/** Anything can be thrown, even a value that cannot be printed. */
export function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Error | undefined)?.message ?? thrown)
  } catch {
    return 'an unprintable value'
  }
}

/** Why a file or a socket failed, as a clause. Errors of our own have no foreign code, and keep their words. */
export function reasonOf(error: unknown): string {
  const { code, syscall } = error as NodeJS.ErrnoException
  if (error instanceof AdminError || code === undefined) return messageOf(error)
  return SYSTEM_REASONS[code] ?? (syscall ? `the system reports ${code}` : 'it is damaged')
}

export interface Place {
  file: string
  line?: number
}

/** As compilers write it, so that an editor can go to the line. */
export function placeText({ file, line }: Place): string {
  return line ? `${file}:${line}` : file
}

/** As `file:line: field: message`, without the parts that it lacks. */
export function problemText({ file, line, field, message }: Api.Problem): string {
  return [file && placeText({ file, line }), field, message].filter(Boolean).join(': ')
}
