/** The recipe for MultiWorker, whose workers each build the model and run the whole training. */

import { type Edit, wrap } from '../../../core/edits/edit';
import { freshName, insertBefore, provideModule } from '../../../core/edits/statements';
import type { Program } from '../../../core/python/program';
import { memoryGrowthEdits, ownFilesEdits, seededShuffleEdits } from '../../convert/ranks';
import { inStages, python, type Recipe } from '../../convert/recipe';
import { checkKerasJobs, OPTIMIZER_STAYS, staleObjects, trainedModels } from '../../jobs/keras';
import { rayTrain } from '../../launchers/ray';
import { slurm } from '../../launchers/slurm';
import { dataOf } from '../../model/settings';
import { trainingsRunBy } from '../../model/training';
import {
  changes,
  differences,
  firstReplicaLogs,
  STEPS,
  underStrategy
} from '../tf-distribute/recipe';
import { runtimeFor } from './runtime';

export const recipe: Recipe = {
  launchers: [
    rayTrain,
    slurm({
      // One task drives all of a node's GPUs.
      tasks: (replicas, gpus) => (gpus > 0 ? 1 : replicas),
      command: (script, srun) => [`${srun} "$python" ${script}`]
    })
  ],
  runtime: (_, job) => runtimeFor(job),
  restart: true,
  differences: (context, replicas) => [...differences(context, replicas), OPTIMIZER_STAYS],
  changes: context => [...changes(context), ...firstReplicaLogs(context), ...staleObjects(context)],
  steps: [
    ...STEPS,
    'Seed every shuffle, so that all workers read the same batches, and let every worker save, each to its own folder.'
  ],
  convert(program, settings) {
    const { alias } = settings;
    checkKerasJobs(program);
    trainedModels(program);
    const scoped = underStrategy(program, settings, (tf, strategy) => [
      `${strategy} = ${tf}.distribute.MultiWorkerMirroredStrategy() if ${alias}.is_worker() else ${tf}.distribute.get_strategy()`
    ]);
    return inStages(scoped, [
      notebook => [...seededShuffleEdits(notebook), ...ownFilesEdits(notebook, alias)],
      ...trainingsRunBy(scoped).map(
        (_, index) => (notebook: Program) => shardByRowsEdits(notebook, index)
      ),
      memoryGrowthEdits
    ]);
  }
};

function shardByRowsEdits(program: Program, index: number): Edit[] {
  const training = trainingsRunBy(program)[index];
  const { kind, source } = training?.kind === 'fit' ? dataOf(program, training) : {};
  if (kind !== 'tf.data' || !source) {
    return [];
  }
  const { name: tf, edits } = provideModule(program, 'tensorflow', 'tf', source);
  const options = freshName(program, 'shard_by_samples');
  const lines = python`
      # Every worker reads the same batches, and keeps its own samples of each.
      ${options} = ${tf}.data.Options()
      ${options}.experimental_distribute.auto_shard_policy = ${tf}.data.experimental.AutoShardPolicy.DATA
      `;
  return [...edits, insertBefore(source, lines), ...wrap(source, '', `.with_options(${options})`)];
}
