// How the `yaml` package is set up, so that it does no work whose result we would not use.
import type { ParseOptions, SchemaOptions, Tags } from 'yaml'

const BOOLEAN_OR_NUMBER = /:(bool|int|float)$/

export const COMPOSER_OPTIONS: ParseOptions & SchemaOptions = {
  // The library's own check for repeated keys takes quadratic time.
  uniqueKeys: false,
  customTags: withoutBooleansAndNumbers,
}

/** We keep these as they are written, so trying each pattern on each scalar would be for nothing. */
function withoutBooleansAndNumbers(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === 'string' || !BOOLEAN_OR_NUMBER.test(tag.tag))
}
