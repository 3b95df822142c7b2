// Runs Generate.java on the newest Kafka's jars, for planner.rs.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { classPath, jdkProgram } from '../tools/cluster/toolchain.mjs'

const RELEASE = '4.4.0'
const source = fileURLToPath(new URL('Generate.java', import.meta.url))
execFileSync(jdkProgram(RELEASE), ['-cp', classPath(RELEASE), source], { stdio: 'inherit' })
