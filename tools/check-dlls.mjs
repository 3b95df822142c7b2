// Fails if the given Windows binary needs a DLL of Microsoft's Visual C++ Redistributable, which a clean Windows lacks.
import { readFileSync } from 'node:fs'

const REDISTRIBUTABLE = /^(vcruntime|msvcp|concrt|vcomp)\d/

const [file] = process.argv.slice(2)
// The import table holds each name as plain text that ends in a zero.
const text = readFileSync(file, 'latin1').toLowerCase()
const names = [...new Set(text.match(/[\w-]{1,100}\.dll(?=\0)/g))]
const unwanted = names.filter((name) => REDISTRIBUTABLE.test(name))

if (!names.includes('kernel32.dll')) {
  console.error(`${file} does not name kernel32.dll, so it is no Windows binary.`)
  process.exitCode = 1
} else if (unwanted.length > 0) {
  console.error(`${file} needs ${unwanted.join(' and ')}. Build it with tools/build.mjs --target, which links that in.`)
  process.exitCode = 1
} else console.log(`${file} names ${names.join(', ')}.`)
