/** The recipe for Horovod, which averages the gradients of ranks that each run the whole script. */

import { isDefined } from '../../../core/collections';
import { type Edit, insertAt, wrap } from '../../../core/edits/edit';
import { replace, scale, setArgument } from '../../../core/edits/expressions';
import { insertBefore, provideModule } from '../../../core/edits/statements';
import { isCallOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { loopsAlong } from '../../../core/python/queries';
import { argument, receiverOf } from '../../../core/python/syntax';
import { areSame } from '../../../core/python/values';
import { batchDeclarations, compileCalls } from '../../../frameworks/keras/models';
import { optimizerSteps } from '../../../frameworks/tensorflow/steps';
import { scaledEdits } from '../../convert/batch';
import { UNEVEN_LAST_BATCH, unevenBatch } from '../../convert/disclosures';
import {
  checkVisibleDevices,
  memoryGrowthEdits,
  ownFilesEdits,
  seededShuffleEdits
} from '../../convert/ranks';
import {
  firstUseOf,
  inStages,
  provideHelper,
  python,
  type Reason,
  type Recipe,
  refuse,
  type Stage,
  TENSORFLOW
} from '../../convert/recipe';
import { checkKerasJobs, OPTIMIZER_STAYS, staleObjects, trainedModels } from '../../jobs/keras';
import { callsForJobs } from '../../jobs/trainings';
import { horovodRun } from '../../launchers/horovod';
import { slurm } from '../../launchers/slurm';
import { dataOf } from '../../model/settings';
import { type Training, trainingsRunBy } from '../../model/training';
import { gradientsOf } from '../tf-distribute/loss';
import { runtimeFor } from './runtime';

export const recipe: Recipe = {
  launchers: [
    horovodRun,
    slurm({
      tasks: replicas => replicas,
      command: (script, _, processes) => [
        `mpirun -np "$((nodes * ${processes}))" "$python" ${script}`
      ]
    })
  ],
  runtime: (_, job) => runtimeFor(job),
  restart: true,
  steps: [
    'Call `hvd.init()`, and give each rank the GPU of its `hvd.local_rank()`.',
    'Give each rank its own samples, and the same number of steps.',
    'Wrap the optimizer in `hvd.DistributedOptimizer`, or the tape in `hvd.DistributedGradientTape`.',
    'Broadcast the variables from rank 0 before the first step, and save on rank 0 only.'
  ],
  differences(context, replicas) {
    const isArrays = context.model.data?.kind === 'arrays';
    return [
      isArrays
        ? `Rows that are left over after dividing among the ranks are dropped: at most ${replicas - 1}.`
        : UNEVEN_LAST_BATCH,
      ...unevenBatch(context, replicas, isArrays ? 'rounded-down' : 'split-unevenly'),
      OPTIMIZER_STAYS
    ];
  },

  changes: context => [...firstRankLosses(context.program), ...staleObjects(context)],

  convert(original, settings) {
    const { alias } = settings;
    const trainings = trainingsRunBy(original);
    const other = trainings.find(({ kind }) => kind !== 'fit' && kind !== 'tape');
    if (other || !trainings[0]) {
      refuse('for Horovod, Pitstop converts `fit` and `GradientTape` loops only', other?.step);
    }
    checkKerasJobs(original);
    checkVisibleDevices(original);
    trainedModels(original);
    const first = firstUseOf(original, TENSORFLOW);
    const { name: tf, edits: imports } = provideModule(original, 'tensorflow', 'tf', first);
    const size = `${alias}.size()`;
    const forEach = (stage: (program: Program, training: Training) => Edit[]): Stage[] =>
      trainings.map(
        (training, index) => program => stage(program, trainingsRunBy(program)[index] ?? training)
      );
    return inStages(original, [
      () => [...imports, insertBefore(first, ['import horovod.tensorflow.keras as hvd', ''])],
      program => scaledEdits(program, settings, size),
      program => [...seededShuffleEdits(program), ...ownFilesEdits(program, alias)],
      program => [
        ...averagingEdits(program, alias),
        ...batchDeclarations(program).flatMap(each => scale(each.size, '//', size))
      ],
      ...forEach((program, training) => shardingEdits(program, training, tf)),
      ...forEach(callbackEdits),
      memoryGrowthEdits
    ]);
  }
};

/** A wrapped optimizer averages only the gradients that it takes itself, so a tape is wrapped instead. */
function averagingEdits(program: Program, alias: string): Edit[] {
  if (optimizerSteps(program).length > 0) {
    return gradientsOf(program).flatMap(({ call }) =>
      wrap(receiverOf(call) ?? call, `${alias}.hvd.DistributedGradientTape(`, ')')
    );
  }
  const needed = callsForJobs(program);
  return compileCalls(program)
    .filter(call => needed.has(call))
    .flatMap(call => {
      const optimizer = argument(call, 'optimizer', 0);
      return optimizer
        ? wrap(optimizer, `${alias}.distributed(`, ')')
        : setArgument(program, call, 'optimizer', `${alias}.distributed("rmsprop")`);
    });
}

/** Each rank of a custom training loop has the loss of its own samples. */
function firstRankLosses(program: Program): Reason[] {
  const isCustom = trainingsRunBy(program).some(({ kind }) => kind === 'tape');
  const losses = isCustom ? gradientsOf(program).map(({ loss }) => loss) : [];
  const shown = program.reads.find(
    read => !losses.includes(read) && losses.some(loss => areSame(program, loss, read))
  );
  const text =
    "Losses and metrics that the loop keeps or prints cover the first rank's samples only.";
  return shown ? [{ text, at: shown }] : [];
}

function shardingEdits(program: Program, training: Training, tf: string): Edit[] {
  const { step, kind, paths } = training;
  const data = dataOf(program, training);
  const [loop] = loopsAlong(paths[0] ?? []);
  const iterated =
    data.source && isCallOf(program, data.source, /^enumerate$/)
      ? argument(data.source, 'iterable', 0)
      : data.source;
  const inputs =
    kind === 'fit'
      ? [data.source, argument(step, 'y', 1), argument(step, 'sample_weight')]
      : [data.kind === 'tf.data' ? iterated : undefined];
  const parts = inputs.filter(isDefined);
  if (parts.length === 0 || data.kind === 'unknown') {
    refuse(
      'the data must be arrays with their targets, a `tf.data` dataset or a `Sequence`',
      data.source ?? loop ?? step
    );
  }
  const samples = `${tf}.nest.map_structure(lambda part: part[hvd.rank()::hvd.size()], batch)`;
  const bodies = {
    arrays: python`
          """Every rank takes its turn of the samples, and as many as the others."""
          return ${tf}.nest.map_structure(lambda part: part[hvd.rank():len(part) - len(part) % hvd.size():hvd.size()], data)
      `,
    'tf.data': python`
          """Every rank reads the same batches, and keeps its own samples of each."""
          return data.map(lambda *batch: ${samples.replace(/batch\)$/, 'batch if len(batch) > 1 else batch[0])')})
      `,
    Sequence: python`
          """Every rank reads the same batches, and keeps its own samples of each."""
          class OwnRows(${tf}.keras.utils.Sequence):
              def __len__(self):
                  return len(data)

              def __getitem__(self, index):
                  batch = data[index]
                  return ${samples}

              def on_epoch_end(self):
                  data.on_epoch_end()

          return OwnRows()
      `
  };
  const body =
    data.kind === 'DataLoader'
      ? refuse('Horovod cannot shard a PyTorch loader here', data.source)
      : bodies[data.kind];
  const helper = provideHelper(
    program,
    'own_samples',
    ['(data):', ...body.map(line => line && `    ${line}`), ''],
    parts
  );
  const [size] = data.batchSizes;
  const batch =
    data.kind !== 'arrays'
      ? []
      : size
        ? scale(size, '//', 'hvd.size()')
        : setArgument(program, step, 'batch_size', '32 // hvd.size()', 2);
  return [...helper.edits, ...parts.flatMap(part => wrap(part, `${helper.name}(`, ')')), ...batch];
}

/** The ranks get the kernel's weights. A model that is not built yet gets the first rank's. */
function callbackEdits(program: Program, training: Training): Edit[] {
  const { step, kind } = training;
  if (kind === 'tape') {
    return [];
  }
  const own =
    '[hvd.callbacks.BroadcastGlobalVariablesCallback(0), hvd.callbacks.MetricAverageCallback()]';
  const callbacks = argument(step, 'callbacks', 5);
  if (!callbacks) {
    return setArgument(program, step, 'callbacks', own, 5);
  }
  // The averaging must come before the callbacks that act on metrics.
  return callbacks.is('list')
    ? [insertAt(callbacks.cell, callbacks.start, `${own} + `)]
    : replace(program, callbacks, `${own} + list(${callbacks.text} or [])`);
}
