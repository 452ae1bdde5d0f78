/** What a strategy is told about a notebook and its machine. */

import type { Environment } from '../core/environment/environment';
import type { Program } from '../core/python/program';
import type { Node } from '../core/python/syntax';
import type { Catalog } from '../core/rules/pitfall';
import type { PARALLEL_NAMES } from './choices';
import type { Hardware } from './hardware/hardware';
import type { Trace } from './measure/trace';
import type { Profile } from './memory/profile';
import type { Model } from './model/features';

/** The strategies that a notebook can be converted to. */
export type ParallelName = (typeof PARALLEL_NAMES)[number];
export type StrategyName = 'single' | ParallelName;

/** A way to distribute that the code has already. */
export interface InUse {
  /** Undefined where it is none of the planner's. */
  strategy?: StrategyName;
  name: string;
  at: Node;
}

export interface PlanContext {
  program: Program;
  environment: Environment;
  model: Model;
  hardware: Hardware;
  catalog: Catalog;
  inUse?: InUse;
  trace?: Trace;
  /** Undefined where the model's size is unknown. */
  profile?: Profile;
}
