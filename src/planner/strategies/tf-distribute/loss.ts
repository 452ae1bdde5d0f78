/** Makes a hand-written step's gradients add up to those of one device. */

import { unique } from '../../../core/collections';
import { type Edit, wrap } from '../../../core/edits/edit';
import { setArgument } from '../../../core/edits/expressions';
import { flowOf } from '../../../core/python/flow';
import { isCallOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { argument, type Node } from '../../../core/python/syntax';
import { LOSS_OBJECT } from '../../../frameworks/keras/models';
import { dividedLoss, isMean, isShared, termsOf } from '../../../frameworks/tensorflow/losses';
import { gradientCallsOf, optimizerSteps } from '../../../frameworks/tensorflow/steps';
import { provideHelper, python, refuse } from '../../convert/recipe';

/** A call of `tape.gradient`, and how its loss is reduced over the batch. */
export interface Gradient {
  call: Node;
  loss: Node;
  /** `mean` over the samples that it sees; `shared` if it divides by the number of replicas too. */
  reduction: 'mean' | 'shared';
  /** The Keras loss objects that take the mean. */
  objects: Node[];
}

export function gradientsOf(program: Program): Gradient[] {
  const flow = flowOf(program);
  return optimizerSteps(program).flatMap((step): Gradient[] => {
    const calls = gradientCallsOf(program, step);
    const [call] = calls;
    const loss = call && argument(call, 'target', 0);
    if (!loss || calls.length > 1) {
      refuse('the gradients do not come from one `tape.gradient` of one loss', step);
    }
    const terms = termsOf(program, loss);
    const objects = terms
      .flatMap(term => flow.originsOf(term.child('function') ?? term))
      .filter(origin => isCallOf(program, origin, LOSS_OBJECT) && !argument(origin, 'reduction'));
    if (terms.some(term => isShared(program, term))) {
      return [{ call, loss, reduction: 'shared', objects: [] }];
    }
    if (objects.length === 0 && !terms.some(term => isMean(program, term))) {
      refuse(
        'it is not clear that this loss is a mean over the batch, so it cannot be scaled',
        loss
      );
    }
    return [{ call, loss, reduction: 'mean', objects }];
  });
}

/** A strategy adds the replicas' gradients up, so each divides its mean loss by their number. */
export function lossScalingEdits(program: Program, tf: string): Edit[] {
  const means = gradientsOf(program).filter(({ reduction }) => reduction === 'mean');
  const objects = unique(means.flatMap(gradient => gradient.objects));

  const edits = means.flatMap(({ call, loss }) => dividedLoss(program, call, loss, tf));
  if (objects.length === 0) {
    return edits;
  }
  const helper = provideHelper(
    program,
    'batch_mean',
    python`
      (loss):
          """Take a plain mean: under a strategy, Keras refuses its own or rescales it."""
          return lambda *args, **kwargs: ${tf}.reduce_mean(loss(*args, **kwargs))
      `.concat(''),
    objects
  );
  return [
    ...edits,
    ...helper.edits,
    ...objects.flatMap(each => [
      ...wrap(each, `${helper.name}(`, ')'),
      ...setArgument(program, each, 'reduction', '"none"')
    ])
  ];
}
