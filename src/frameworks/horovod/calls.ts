/** What the source tells about Horovod. */

import { type Provided, provideModule } from '../../core/edits/statements';
import { callPaths } from '../../core/python/context';
import { aliasAt, apisOf, callsOf, methodCalls, refersTo } from '../../core/python/imports';
import { mayRunBefore } from '../../core/python/order';
import type { Program } from '../../core/python/program';
import { isExternal } from '../../core/python/queries';
import {
  functionAround,
  type Node,
  outermostStatement,
  receiverOf,
  valuesOf
} from '../../core/python/syntax';
import { dependsOnRank } from '../common/ranks';
import { fitCalls } from '../keras/models';
import { isOptimizer, optimizerSteps } from '../tensorflow/steps';
import { strategiesOf } from '../tensorflow/strategies';

/** Code that calls Horovod holds one of these, even where its import is out of sight. */
export const HOROVOD_KEYWORDS = ['horovod', 'hvd.'];

/** What pickles a function, and runs it in new processes. `hvd.elastic.run` only wraps one. */
export const HOROVOD_RUN = /^horovod\.(?:runner\.|spark\.)?run(?:_elastic)?$/;
const TORCH_OPTIMIZER =
  /^(?:torch\.optim|transformers(?:\.optimization)?)\.[A-Z]|^horovod\.torch\.DistributedOptimizer$/;

/** The calls of Horovod's functions with such names, from any of its modules. */
export function horovodCalls(program: Program, names: string): Node[] {
  return callsOf(program, new RegExp(`^horovod\\.(?:\\w+\\.)*(?:${names})$`));
}

/** Whether the code calls such a function of Horovod's, or takes it to pass it on or derive from it. */
export function usesHorovod(program: Program, names = '\\w+'): boolean {
  const api = new RegExp(`^horovod\\.(?:\\w+\\.)*(?:${names})$`);
  return (
    ['horovod', 'hvd'].some(name => program.hasText(name)) &&
    [...program.reads, ...program.find('attribute')].some(node => refersTo(program, node, api))
  );
}

/** The calls of `shard` that give each rank a part of its own. */
export function shardsByRank(program: Program): Node[] {
  return methodCalls(program, /^shard$/).filter(
    call => isExternal(program, call) && valuesOf(call).some(value => dependsOnRank(program, value))
  );
}

/** The calls that train, in a program that has called `hvd.init()`. */
export function horovodSteps(program: Program): Node[] {
  // Beside a `tf.distribute` strategy, Horovod may serve only to number the processes.
  const inits = strategiesOf(program).length > 0 ? [] : horovodCalls(program, 'init');
  const torchSteps = methodCalls(program, /^step$/).filter(
    call =>
      callsOf(program, /^horovod\.torch\./).length > 0 &&
      isOptimizer(program, receiverOf(call), TORCH_OPTIMIZER)
  );
  // SciPy's `minimize` is a function of a module, and no method.
  const minimizations = methodCalls(program, /^minimize$/).filter(
    call => isExternal(program, call) && apisOf(program, call).length === 0
  );
  // A notebook may first train alone, and a function that is sent to workers trains by itself.
  const follows = (step: Node, init: Node): boolean => {
    const owner = functionAround(init);
    const trainsItself = owner !== undefined && steps.some(each => owner.contains(each));
    const starts = callPaths(program, step).flatMap(([first]) => first ?? []);
    return trainsItself
      ? starts.some(start => owner.contains(start))
      : mayRunBefore(program, init, step);
  };
  const steps = [...fitCalls(program), ...optimizerSteps(program), ...minimizations, ...torchSteps];
  return steps.filter(step => inits.some(init => follows(step, init)));
}

/** A name for one of Horovod's modules. That for Keras has a twin for Keras on its own. */
export function provideHorovod(program: Program, module: string, at: Node): Provided {
  const twin = module.endsWith('.keras') ? aliasAt(program, 'horovod.keras', at) : undefined;
  return twin
    ? { name: twin, edits: [] }
    : provideModule(program, module, 'hvd', outermostStatement(at));
}
