import type { Pitfall } from '../../core/pitfall';
import { allreduceBypassed } from './allreduce-bypassed';
import { controllerNotBuilt } from './controller-not-built';
import { extensionNotBuilt } from './extension-not-built';
import { horovodKeras3 } from './keras-3';
import { notInitialized } from './not-initialized';
import { optimizerRefused } from './optimizer-refused';
import { rankExited } from './rank-exited';
import { savedOptimizer } from './saved-optimizer';
import { stalledRanks } from './stalled-ranks';
import { tooManyRanks } from './too-many-ranks';

export const horovod: Pitfall[] = [
  allreduceBypassed,
  controllerNotBuilt,
  extensionNotBuilt,
  horovodKeras3,
  notInitialized,
  optimizerRefused,
  rankExited,
  savedOptimizer,
  stalledRanks,
  tooManyRanks
];
