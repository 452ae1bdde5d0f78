/**
 * A PyTorch loop whose ranks all read the whole batch, and run the model on their own samples. The
 * outputs are joined, so the loss and all that the loop prints or decides are those of one device.
 */

import { scale } from '../../../core/edits/expressions';
import { lineageOf, methodIn } from '../../../core/python/classes';
import { callsIn } from '../../../core/python/context';
import { callsOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { functionAround, type Node, receiverOf, valuesOf } from '../../../core/python/syntax';
import { argumentValue, constantOf, dependencies } from '../../../core/python/values';
import { modelCalledBy, ownClassesOf } from '../../../frameworks/torch/distributed';
import { isLossCall } from '../../../frameworks/torch/losses';
import { type Reason, refuse } from '../../convert/recipe';
import { servesJob } from '../../jobs/trainings';
import { dataOf } from '../../model/settings';
import type { Training } from '../../model/training';
import { batchLoopOf, checkForward, forwardCallsOf, forwardEdits } from './forward';
import type { Way, WayStage } from './way';

const SEQUENCE_FIRST =
  /^torch\.nn\.(?:LSTM|GRU|RNN|MultiheadAttention|Transformer(?:(?:En|De)coderLayer)?)$/;
const NO_ROWS = /^torch\.nn\.EmbeddingBag$|^torchtext\..*Iterator|^(?:torch_geometric|dgl)\./;

/** Whether nothing speaks against the first axis of the model's inputs being the batch's. */
export function hasRowsFirst(program: Program): boolean {
  const seen = callsOf(program, SEQUENCE_FIRST).filter(
    layer => constantOf(program, argumentValue(program, layer, 'batch_first')) !== true
  );
  return ![...callsOf(program, NO_ROWS), ...seen].some(call => servesJob(program, call));
}

/** Checks that the batch can be split by samples, and scales it where that is asked for. */
export const batchStage: WayStage = (program, training, { alias, batch }) => {
  checkForward(program, training);
  checkNoState(program, training);
  const { batch: samples, batchSizes, source = training.step } = dataOf(program, training);
  if (batch === 'same' && samples === 1) {
    refuse('a batch of 1 cannot be split; the mode `scaled` gives each rank one', source);
  }
  if (batch === 'scaled' && batchSizes.length === 0) {
    refuse('to be scaled, the batch size must be stated', source);
  }
  return batch === 'scaled' ? batchSizes.flatMap(size => scale(size, '*', `${alias}.ranks()`)) : [];
};

export const split: Way = {
  stages: [
    batchStage,
    (program, training, { alias }) =>
      forwardEdits(program, training, `${alias}.parallel`, `${alias}.Parallel`)
  ],
  differences: () => [
    'Every rank reads the whole batch, and runs the model on its own samples. So the model gets faster, but loading the data does not.'
  ],
  changes: (program, training) =>
    forwardCallsOf(program, training).flatMap(call => insideModel(program, call))
};

/** A state that the model returns and is given again has the batch on an axis of its own. */
export function checkNoState(program: Program, training: Training): void {
  const loop = batchLoopOf(training);
  for (const call of forwardCallsOf(program, training)) {
    const targets = call.parent?.is('assignment') ? call.parent.child('left') : undefined;
    const results = targets?.is('pattern_list', 'tuple_pattern') ? targets.children : [];
    const state = valuesOf(call).find(value => results.some(({ text }) => text === value.text));
    if (state && loop.contains(call)) {
      refuse(
        `\`${state.text}\` is carried from one call of the model to the next, and Pitstop cannot tell which of its axes is the batch`,
        state
      );
    }
  }
}

/** What a model's own `forward` computes across samples, it computes across one rank's. */
function insideModel(program: Program, call: Node): Reason[] {
  const methods = ownClassesOf(program, modelCalledBy(call)).flatMap(owner =>
    methodIn(lineageOf(program, owner), 'forward')
  );
  const loss = methods
    .flatMap(method => callsIn(program, method))
    .find(each => isLossCall(program, each));
  const kept = program.stores.find(
    store =>
      methods.includes(functionAround(store) ?? store) &&
      store.child('left')?.is('attribute') &&
      dependencies(program, store.child('right') ?? store).some(part => receiverOf(part))
  );
  return [
    ...(loss
      ? [
          {
            text: "A loss inside the model covers one rank's samples, and the ranks' are averaged.",
            at: loss
          }
        ]
      : []),
    ...(kept
      ? [{ text: "What the model keeps of a call covers one rank's samples.", at: kept }]
      : [])
  ];
}
