/** The most memory that this process has had, in kB. Linux's getrusage would count the parent's from before the exec too. */
module.exports = function peakKilobytes() {
  const status = process.platform === 'linux' ? require('node:fs').readFileSync('/proc/self/status', 'utf8') : ''
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS)
}
