/** What a user can choose from. The command lists it without loading the planner. */

import type { ParallelName } from './context';

export const PARALLEL_NAMES: readonly ParallelName[] = [
  'mirrored',
  'multiworker',
  'horovod',
  'ddp',
  'fsdp',
  'keras-data-parallel'
];

/** The ways out that Pitstop edits in itself. Sharding is a conversion. */
export const EDITED_WAYS = ['accumulation', 'mixed-precision', 'checkpointing'] as const;
