// Which topics a subcommand is about.
import type * as Api from '../../../../index'

export interface Picking {
  match?: RegExp
  internal?: boolean
}

export function selectorOf(names: string[], { match, internal }: Picking): Api.Selector {
  return match || names.length === 0 ? { include: match && [...names, match], internal } : names
}
