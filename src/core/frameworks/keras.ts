/** What the source and the environment tell about Keras models. */

import { type Environment, isAtLeast, versionOf } from '../environment/environment';
import type { Incident, Plan } from '../pitfall';
import { overlaps } from '../cell';
import { flowOf } from '../python/flow';
import { callsOf, isCallOf } from '../python/imports';
import { literalOf } from '../python/literals';
import type { Program } from '../python/program';
import { argument, calleeName, type Node } from '../python/syntax';

const RUNS_MODEL = /^(?:fit|evaluate|predict)$/;

/** The call of `fit`, `evaluate` or `predict` that an incident happened in, as far as can be told. */
export function failedModelCall({ program, trail, failedCell }: Incident): Node | undefined {
  // A notebook's own `fit`, as an actor has, is not the one of Keras.
  const calls = program.calls.filter(
    call =>
      RUNS_MODEL.test(calleeName(call)) &&
      call.child('function')?.is('attribute') &&
      flowOf(program).targetsOf(call).length === 0
  );
  const onTrail = trail.flatMap(line => calls.filter(call => overlaps(line, call))).at(-1);
  const fits = calls.filter(call => calleeName(call) === 'fit');
  const inFailedCell = fits.find(call => call.cell.id === failedCell?.id);
  return onTrail ?? inFailedCell ?? (fits.length === 1 ? fits[0] : undefined);
}

/** The place where a model's input fixes the size of a batch. */
export interface BatchDeclaration {
  size: Node;
  call: Node;
  /** Whether it is `Input(batch_size=…)`, which Keras 2 itself divides among the replicas. */
  isInputBatchSize: boolean;
}

export function batchDeclarations(program: Program): BatchDeclaration[] {
  return callsOf(program, /^keras\.(?:layers\.[\w.]+|Input)$/).flatMap(call => {
    const shape = argument(call, 'batch_input_shape') ?? argument(call, 'batch_shape');
    const isInput = isCallOf(program, call, /\.Input(?:Layer)?$/);
    const sizes = shape
      ? flowOf(program)
          .originsOf(shape)
          .map(origin => (origin.is('tuple', 'list') ? origin.children[0] : undefined))
      : [argument(call, 'batch_size', isInput ? 1 : undefined)];
    return sizes.flatMap(size =>
      size && literalOf(size) !== null ? [{ size, call, isInputBatchSize: isInput && !shape }] : []
    );
  });
}

/** The sizes of the batches in which data is fed: `dataset.batch(…)` and `fit(batch_size=…)`. */
export function dataBatches(program: Program): Node[] {
  return program.calls.flatMap(call => {
    const name = calleeName(call);
    const position = /^(?:padded_)?batch$/.test(name) ? 0 : name === 'fit' ? 2 : undefined;
    return (position !== undefined && argument(call, 'batch_size', position)) || [];
  });
}

/**
 * What training on several replicas does to a Keras 3 model; undefined where it goes wrong. Before
 * 3.5 the replicas' weights drift apart. Before 3.8, Keras did not divide the loss by the number of
 * replicas (`scale_loss_for_distribution` in `losses/loss.py`).
 */
export function keras3Replication(
  environment: Environment,
  isRecent = isAtLeast(environment, 'keras', '3.8')
): Pick<Plan, 'effect' | 'cost'> | undefined {
  if (isAtLeast(environment, 'keras', '3.5') === false) {
    return undefined;
  }
  if (isRecent) {
    return { effect: 'keeps-results', cost: '' };
  }
  const which =
    isRecent === false ? `Keras ${versionOf(environment, 'keras')}` : 'Keras before 3.8';
  const doubt = isRecent === false ? 'Keras 3.8 mends that.' : 'Your version is not known.';
  return {
    effect: 'changes-results',
    cost: ` ${which} sums the replicas' gradients, so that with N replicas SGD steps N times as far. ${doubt}`
  };
}
