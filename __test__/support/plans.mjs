// What several suites need for plans.

export const ALL_RISKS = ['data-loss', 'key-remap', 'data-movement', 'topic-deletion']

/** The topics that a plan would delete. */
export const deletions = ({ steps }) => steps.filter(({ action }) => action === 'delete').map(({ topic }) => topic)
