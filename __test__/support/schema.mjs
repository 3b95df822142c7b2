import Ajv from 'ajv'
import { read } from './source.mjs'

/** The check of a topic file against `topics.schema.json`. */
export const compileSchema = () => new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read('topics.schema.json')))
