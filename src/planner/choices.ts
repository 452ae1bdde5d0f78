/** What a user can choose from. The command lists it without loading the planner. */

import type { CompatibilityContext } from '../core/rules/pitfall';

export const PARALLEL_NAMES = [
  'mirrored',
  'multiworker',
  'horovod',
  'ddp',
  'fsdp',
  'keras-data-parallel'
] as const satisfies readonly CompatibilityContext['strategy'][];

/** The ways out that Pitstop edits in itself. Sharding is a conversion. */
export const EDITED_WAYS = ['accumulation', 'mixed-precision', 'checkpointing'] as const;
