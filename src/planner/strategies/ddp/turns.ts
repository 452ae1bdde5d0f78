/** A PyTorch loop whose batches cannot be split by samples. The ranks take turns at smaller ones. */

import { wrap } from '../../../core/edits/edit';
import { callsRunBy } from '../../../core/python/context';
import { flowOf } from '../../../core/python/flow';
import { isCallOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { libraryName } from '../../../core/python/queries';
import { argument, argumentsOf, type Node, valuesOf } from '../../../core/python/syntax';
import { dependencies } from '../../../core/python/values';
import { torchOptimizers } from '../../../frameworks/torch/distributed';
import { refuse } from '../../convert/recipe';
import { dataOf, loadersIn } from '../../model/settings';
import type { Training } from '../../model/training';
import { batchLoopOf, checkForward, forwardEdits } from './forward';
import {
  checkDecisions,
  meanLossEdits,
  ownFigures,
  perRankEdits,
  unevenLosses
} from './own-batches';
import { checkNoState } from './split';
import type { Way } from './way';

const LOADER = /^torchtext\..*Iterator(?:\.splits)?$|^(?:torch_geometric|dgl)\..*DataLoader$/;

export const turns: Way = {
  stages: [
    (program, training, settings) => {
      checkForward(program, training);
      checkNoState(program, training);
      checkAllInModels(program);
      checkDecisions(program, training, [batchLoopOf(training)]);
      const { name, loader } = loaderOf(program, training);
      if (settings.batch === 'same') {
        checkShapes(program, training, argument(loader, 'batch_size', 1));
      }
      return [
        ...perRankEdits(program, loader, settings, training),
        ...wrap(name, `${settings.alias}.in_turns(`, ')'),
        ...forwardEdits(program, training, `${settings.alias}.wrapped`),
        ...meanLossEdits(program, training, settings)
      ];
    }
  ],
  differences: () => [
    'The ranks take turns at smaller batches, which are padded on their own. A last round that is not full is dropped.'
  ],
  changes: (program, training) => [
    ...unevenLosses(program),
    ...ownFigures(program, training, [batchLoopOf(training)])
  ]
};

function loaderOf(program: Program, training: Training): { name: Node; loader: Node } {
  const [path = []] = training.paths;
  const { source } = dataOf(program, training);
  const { name, loaders = [] } = source ? loadersIn(program, source, path) : {};
  const others = name
    ? dependencies(program, name, path).filter(part => isCallOf(program, part, LOADER))
    : [];
  const [loader, second] = [...loaders, ...others];
  return loader && name && !second
    ? { name, loader }
    : refuse(
        "the model's inputs may not have the batch as their first axis, so the loop must run over one `DataLoader`, whose batches can be made smaller",
        source ?? training.step
      );
}

export function checkAllInModels(program: Program): void {
  const [weight] = torchOptimizers(program)
    .flatMap(call => valuesOf(call).slice(0, 1))
    .flatMap(given => (given.is('list') ? given.children : []))
    .filter(item => item.is('identifier'));
  if (weight) {
    refuse('this is trained outside a model, so the ranks would not average its gradient', weight);
  }
}

function checkShapes(program: Program, training: Training, size?: Node): void {
  const flow = flowOf(program);
  const origins = size?.is('identifier', 'attribute') ? flow.originsOf(size) : [];
  const shaped = callsRunBy(program, batchLoopOf(training))
    .filter(call => !/^(?:print|format)$/.test(libraryName(program, call)))
    .flatMap(call => argumentsOf(call).flatMap(each => (each.is('tuple') ? each.children : [each])))
    .find(
      value =>
        value !== size &&
        value.is('identifier', 'attribute') &&
        flow.originsOf(value).some(origin => origins.includes(origin))
    );
  if (shaped) {
    refuse('this counts on the whole batch, of which a rank gets only a part', shaped);
  }
}
