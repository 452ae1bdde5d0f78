/** Runs the step of a `GradientTape` loop on the replicas of a `tf.distribute` strategy. */

import { unique } from '../../../core/collections';
import { type Edit, insertAt } from '../../../core/edits/edit';
import { freshName, nest } from '../../../core/edits/statements';
import { callsRunBy } from '../../../core/python/context';
import { flowOf } from '../../../core/python/flow';
import { isCallOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { loopsAlong, loopsAround } from '../../../core/python/queries';
import {
  classOf,
  decoratorsOf,
  functionAround,
  type Node,
  valuesOf
} from '../../../core/python/syntax';
import { argumentValue } from '../../../core/python/values';
import { lineStart } from '../../../core/workspace/cell';
import { optimizerSteps, tracerOf } from '../../../frameworks/tensorflow/steps';
import { checkInNotebook, provideHelper, python, refuse } from '../../convert/recipe';
import { type Training, trainingsRunBy } from '../../model/training';
import { gradientsOf } from './loss';

/** Where the step stands in the loop itself, it becomes a function there. */
export function stepFunctionEdits(program: Program): Edit[] {
  const inline = tapeLoops(program).filter(({ step }) => loopsAround(step).length > 0);
  checkInNotebook(
    program,
    inline.map(({ step }) => step)
  );
  const name = freshName(program, 'train_step');
  return unique(inline.map(({ step }) => loopsAround(step)[0] ?? step)).flatMap(loop => {
    const body = loop.child('body')?.children ?? [];
    const first = body.findIndex(statement =>
      statement.find('call').some(call => isCallOf(program, call, /\.GradientTape$/))
    );
    const last = body
      .map(statement => inline.some(({ step }) => statement.contains(step)))
      .lastIndexOf(true);
    const statements = body.slice(first, last + 1);
    const isInside = (node: Node): boolean =>
      statements.some(statement => statement.contains(node));
    const jump = statements.flatMap(statement =>
      statement.find('break_statement', 'continue_statement', 'return_statement', 'yield')
    )[0];
    if (first < 0 || jump) {
      refuse('the step cannot become a function of its own', jump ?? loop);
    }
    const { reads } = program.cellOf(loop);
    const bindings = (read: Node): Node[] => program.bindingsOf(read).map(({ node }) => node);
    const carried = reads.find(
      read =>
        isInside(read) &&
        bindings(read).some(isInside) &&
        bindings(read).some(node => !isInside(node))
    );
    if (carried) {
      refuse(
        `\`${carried.text}\` is carried from one step to the next, which replicas cannot do`,
        carried
      );
    }
    const inputs = unique(
      reads
        .filter(
          read =>
            isInside(read) && bindings(read).some(node => loop.contains(node) && !isInside(node))
        )
        .map(read => read.text)
    ).join(', ');
    const outputs = unique(
      program.reads
        .filter(read => !isInside(read) && bindings(read).some(isInside))
        .map(read => read.text)
    ).join(', ');
    const call = `${name}(${inputs})`;
    return nest(
      statements,
      [`def ${call}:`],
      outputs ? [`    return ${outputs}`, `${outputs} = ${call}`] : [call]
    );
  });
}

/** Decorates each step, below any `tf.function`, so that every replica runs it on its own samples. */
export function onReplicasEdits(program: Program, tf: string, strategy: string): Edit[] {
  const loops = tapeLoops(program);
  const steps = unique(
    loops.map(({ step }) => functionAround(step) ?? refuse('the step is in no function', step))
  );
  if (steps.length === 0) {
    return [];
  }
  steps.forEach(step => checkInputs(program, step));
  const isShared = gradientsOf(program).some(({ reduction }) => reduction === 'shared');
  const helper = provideHelper(
    program,
    'on_replicas',
    python`
      (step):
          """Run a step on all replicas, each on its own samples of the batch, and join what they return."""
          def own_samples(value, replica):
              if len(getattr(value, "shape", ())) == 0:
                  return value
              samples, parts = value.shape[0] or ${tf}.shape(value)[0], replica.num_replicas_in_sync
              index = replica.replica_id_in_sync_group
              return ${tf}.convert_to_tensor(value[samples * index // parts:samples * (index + 1) // parts])

          def join(value):
              part = ${strategy}.experimental_local_results(value)[0]
              if not ${tf}.is_tensor(part):
                  return part
              if part.shape.rank == 0:
                  return ${strategy}.reduce("${isShared ? 'SUM' : 'MEAN'}", value, axis=None)
              return ${strategy}.gather(value, axis=0)

          def run(*args, **kwargs):
              args, kwargs = ${strategy}.experimental_distribute_values_from_function(
                  lambda replica: ${tf}.nest.map_structure(lambda value: own_samples(value, replica), (args, kwargs))
              )
              return ${tf}.nest.map_structure(join, ${strategy}.run(step, args, kwargs))

          return run
      `.concat(''),
    steps
  );
  return [
    ...helper.edits,
    ...steps.map(({ cell, start }) =>
      insertAt(
        cell,
        start,
        `@${helper.name}\n${cell.source.slice(lineStart(cell.source, start), start)}`
      )
    )
  ];
}

/** The training loops of a program, each with one step. */
function tapeLoops(program: Program): Training[] {
  const loops = trainingsRunBy(program).filter(({ kind }) => kind === 'tape');
  for (const { step, paths } of loops) {
    if (paths.every(path => loopsAlong(path).length === 0)) {
      refuse('this step is in no loop over batches', step);
    }
  }
  // Where a helper applies the gradients, the step is the code that also takes them.
  const takesGradients = (place: Node): boolean =>
    callsRunBy(program, functionAround(place)?.child('body') ?? place.topStatement()).some(call =>
      isCallOf(program, call, /\.GradientTape$/)
    );
  return loops.map(training => ({
    ...training,
    step: training.paths[0]?.findLast(takesGradients) ?? training.step
  }));
}

/** Every array that a step is given is split, so all of them must be parts of the batch. */
function checkInputs(program: Program, step: Node): void {
  const flow = flowOf(program);
  if (
    classOf(step) ||
    step.is('lambda') ||
    decoratorsOf(step).some(each => argumentValue(program, each, 'input_signature'))
  ) {
    refuse('only a plain function, without an `input_signature`, can be run on the replicas', step);
  }
  const nested = callsRunBy(program, step.child('body') ?? step)
    .flatMap(call => flow.targetsOf(call))
    .find(
      target =>
        tracerOf(program, target) && optimizerSteps(program).some(each => target.contains(each))
    );
  if (nested) {
    refuse('gradients are applied in a nested `tf.function`', nested);
  }
  for (const call of flow.callersOf(step)) {
    const [loop] = loopsAround(call);
    const values = valuesOf(call);
    const isOfBatch = (value: Node): boolean =>
      value
        .find('identifier')
        .some(name => program.bindingsOf(name).some(({ node }) => loop?.contains(node)));
    const isObject = (value: Node): boolean =>
      flow
        .originsOf(value)
        .every(
          origin =>
            !origin.is('call', 'subscript', 'identifier', 'attribute') ||
            (origin.is('call') &&
              !isCallOf(program, origin, /^(?:numpy|tensorflow)\.[a-z_]+(?:\.[a-z_]+)?$/))
        );
    const other = loop && values.find(value => !isOfBatch(value) && !isObject(value));
    if (other) {
      refuse(
        'this argument may be an array that is no part of the batch, and must not be split',
        other
      );
    }
    if (loop && !values.some(isOfBatch)) {
      refuse('the step is not given its batch as an argument, so there is nothing to split', call);
    }
  }
}
