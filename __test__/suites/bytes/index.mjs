// Moves by bytes. They need four brokers in the racks a, a, b, b.
import { balancing } from './balancing.mjs'
import { moveFiles } from './files.mjs'
import { steering } from './steering.mjs'

export const BY_BYTES = [balancing, moveFiles, steering]
