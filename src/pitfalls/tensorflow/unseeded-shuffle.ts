import { unique } from '../../core/collections';
import { setArgument } from '../../core/edits/expressions';
import { assignedValue } from '../../core/python/names';
import type { Program } from '../../core/python/program';
import { attributeStores } from '../../core/python/queries';
import { type Node, receiverOf } from '../../core/python/syntax';
import { unseenBefore } from '../../core/python/unseen';
import { argumentValue } from '../../core/python/values';
import type { Diagnosis, Pitfall } from '../../core/rules/pitfall';
import { HOROVOD_KEYWORDS, shardsByRank } from '../../frameworks/horovod/calls';
import { fitCalls } from '../../frameworks/keras/models';
import { workersOf } from '../../frameworks/tensorflow/cluster';
import { stepsOf, trainingDatasets, unseededShuffles } from '../../frameworks/tensorflow/datasets';
import { optionName } from '../../frameworks/tensorflow/options';
import { fitCallsUnder } from '../../frameworks/tensorflow/scopes';
import { MULTI_WORKER, multiWorkerStrategies } from '../../frameworks/tensorflow/strategies';

interface Facts extends Diagnosis {
  shuffle: Node;
}

export const unseededShuffle: Pitfall<Facts> = {
  id: 'tf-unseeded-shuffle',
  title: 'The workers shuffle differently before the data is sharded',
  severity: 'warning',
  versions: 'TensorFlow 2, under MultiWorkerMirroredStrategy or Horovod.',
  explanation:
    'Each worker runs the whole pipeline, and keeps every Nth sample or batch. Their parts make up the data only if all draw the same order. ' +
    'Without a seed they do not: with two workers, about a quarter of the samples go unseen in each epoch, and as many are seen twice.',
  example: {
    wrong: `import tensorflow as tf
import horovod.tensorflow as hvd

hvd.init()
dataset = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(1000)
dataset = dataset.shard(hvd.size(), hvd.rank()).batch(32)`,
    right: `import tensorflow as tf
import horovod.tensorflow as hvd

hvd.init()
dataset = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(1000, seed=0)
dataset = dataset.shard(hvd.size(), hvd.rank()).batch(32)`
  },
  keywords: [...MULTI_WORKER, ...HOROVOD_KEYWORDS].map(library => [library, 'shuffle']),

  detect: {
    source: ({ program }) =>
      unique([...shardedByHand(program), ...shardedByStrategy(program)])
        // Unseen code may have set a seed for all shuffles.
        .filter(shuffle => !unseenBefore(program, shuffle))
        .map(shuffle => ({
          cause:
            'This `shuffle` has no seed, so each worker takes its share from another order, and some samples are in none.',
          at: shuffle.child('function')?.child('attribute'),
          shuffle,
          steps: ['Give `shuffle` the same `seed` on every worker, or shard before shuffling.']
        }))
  },

  fixes: [
    {
      name: 'seed',
      title: 'Seed the shuffle',
      isSafe: true,
      build: ({ shuffle }, { program }) => ({
        edits: setArgument(program, shuffle, 'seed', '0', 1),
        effect: 'changes-results',
        cost: 'Every sample is seen once an epoch. The order still differs from epoch to epoch, but no longer from run to run.'
      })
    }
  ]
};

function shardedByHand(program: Program): Node[] {
  return shardsByRank(program).flatMap(call => unseededShuffles(program, receiverOf(call) ?? call));
}

/** Data from files is sharded by file, before any shuffle, unless a policy says otherwise. */
function shardedByStrategy(program: Program): Node[] {
  const makers = multiWorkerStrategies(program);
  const policies = ['auto_shard', 'auto_shard_policy'].flatMap(name =>
    attributeStores(program, name)
  );
  if (
    makers.length === 0 ||
    workersOf(program) === 1 ||
    policies.some(store => !/^(?:DATA|AUTO)$/.test(optionName(program, assignedValue(store)) ?? ''))
  ) {
    return [];
  }
  const isInMemory = (dataset: Node): boolean =>
    stepsOf(program, dataset, /^(?:from_tensor_slices|from_generator|range)$/).length > 0 &&
    stepsOf(program, dataset, /^(?:shard|interleave|flat_map)$/).length === 0;
  const isDistributed = (dataset: Node): boolean => {
    const fit = fitCalls(program).find(call => argumentValue(program, call, 'x', 0) === dataset);
    return !fit || fitCallsUnder(program, makers).includes(fit);
  };
  return trainingDatasets(program)
    .filter(dataset => makers.some(maker => program.inSameProgram(maker, dataset)))
    .filter(dataset => (isInMemory(dataset) || policies.length > 0) && isDistributed(dataset))
    .flatMap(dataset => unseededShuffles(program, dataset));
}
