/** The libraries that run DDP themselves. They are only told of the ranks, and given the batch of one. */

import { type Edit, wrap } from '../../../core/edits/edit';
import { setArgument } from '../../../core/edits/expressions';
import { isAtLeast } from '../../../core/environment/environment';
import { callsOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { anyOf } from '../../../core/python/queries';
import { argument, type Node } from '../../../core/python/syntax';
import {
  argumentValue,
  constantOf,
  hasUnknownArguments,
  numberOf
} from '../../../core/python/values';
import { isLoggedByEpoch, loggedMetrics } from '../../../frameworks/lightning/logging';
import { isLossCall } from '../../../frameworks/torch/losses';
import { type Reason, refuse } from '../../convert/recipe';
import type { Settings } from '../../convert/settings';
import { checkKerasJobs, OPTIMIZER_STAYS, trainedModels } from '../../jobs/keras';
import { isInNotebook } from '../../model/names';
import { dataOf, lightningLoaders, trainingArguments } from '../../model/settings';
import { trainerCalls, type Training } from '../../model/training';
import { PADDED_LAST_BATCH } from './accelerate';
import { mayHaveUnusedParameters } from './forward';
import { CAUSAL, noiseNotes, perRankEdits, unevenLosses } from './own-batches';
import type { Way, WayStage } from './way';

/** Gives each rank of a Transformers trainer its share of the batch. */
export const TRAINER_STAGES: WayStage[] = [
  (program, training, settings) => {
    const made = trainingArguments(program, training);
    if (made.length === 0) {
      refuse(
        'the trainer must be given `TrainingArguments`, so that each rank can get its share of the batch',
        trainerCalls(program, training)[0] ?? training.step
      );
    }
    return settings.batch === 'same'
      ? made.flatMap(call => shareEdits(program, call, settings))
      : [];
  },
  // The trainer would multiply the loss by the number of ranks, for a model that does not divide it by the tokens.
  (program, training, { environment }) =>
    callsOf(program, anyOf(CAUSAL, /^trl\./)).length > 0 ||
    isAtLeast(environment, 'transformers', '4.46') === false
      ? []
      : trainingArguments(program, training).flatMap(call =>
          setArgument(program, call, 'average_tokens_across_devices', 'False')
        )
];

export const transformers: Way = {
  stages: [
    ...TRAINER_STAGES,
    // With reentrant checkpoints, the search for unused parameters marks an adapter's twice.
    (program, training) =>
      callsOf(program, /^peft\./).length === 0
        ? []
        : trainingArguments(program, training).flatMap(call =>
            setArgument(program, call, 'ddp_find_unused_parameters', 'False')
          )
  ],
  differences: ({ program }) => [PADDED_LAST_BATCH, ...noiseNotes(program)],
  // For a causal model, the trainer counts the tokens of all ranks.
  changes: program => unevenLosses(program, false)
};

/** A batch of 1 stays, and the steps over which gradients are accumulated are shared instead. */
function shareEdits(program: Program, call: Node, { alias }: Settings): Edit[] {
  const size = argumentValue(program, call, 'per_device_train_batch_size');
  if (!size) {
    return setArgument(program, call, 'per_device_train_batch_size', `${alias}.per_rank(8)`);
  }
  const steps = argumentValue(program, call, 'gradient_accumulation_steps');
  const shared = numberOf(program, size) === 1 ? steps : size;
  return shared && numberOf(program, shared) !== 1
    ? wrap(shared, `${alias}.per_rank(`, ')')
    : refuse('a batch of 1 cannot be split; the mode `scaled` gives each rank one', size);
}

/** Tells Lightning of the ranks, gives each its share of the batch, and joins what they log. */
export const LIGHTNING_STAGES: WayStage[] = [
  (program, training, settings) => {
    const loaders = lightningLoaders(program, training);
    if (loaders.length === 0 && settings.batch === 'same') {
      refuse(
        'Pitstop cannot see the `DataLoader` that this trains on, whose batch each rank must get a share of',
        training.step
      );
    }
    return loaders.flatMap(loader => perRankEdits(program, loader, settings, training));
  },
  (program, training, { alias }) =>
    orderedLoaders(program, training)
      .filter(loader => isInNotebook(program, loader))
      .flatMap(loader => wrap(loader, `${alias}.in_order(`, ')')),
  (program, training, { alias }) =>
    trainerCalls(program, training).flatMap(trainer => {
      const keyword = argumentValue(program, trainer, 'gpus') ? 'gpus' : 'devices';
      return setArgument(program, trainer, keyword, `${alias}.local_ranks()`);
    }),
  (program, training, { alias }) =>
    trainerCalls(program, training).flatMap(trainer =>
      setArgument(program, trainer, 'num_nodes', `${alias}.nodes()`)
    ),
  program =>
    loggedMetrics(program)
      .filter(({ call }) => !program.isImported(call) && !argument(call, 'sync_dist'))
      .flatMap(({ call }) => setArgument(program, call, 'sync_dist', 'True', 9))
];

export const lightning: Way = {
  stages: [
    ...LIGHTNING_STAGES,
    (program, training, { alias }) => {
      const strategy = `"ddp_find_unused_parameters_true" if ${alias}.size() > 1 else "auto"`;
      return (mayHaveUnusedParameters(program) ? trainerCalls(program, training) : []).flatMap(
        trainer => setArgument(program, trainer, 'strategy', strategy)
      );
    }
  ],
  differences: ({ program }) => [PADDED_LAST_BATCH, ...noiseNotes(program)],
  changes(program, training) {
    const shuffled = orderedLoaders(program, training).filter(each => !isInNotebook(program, each));
    const at = loggedMetrics(program).find(
      each =>
        program.isImported(each.call) &&
        !argument(each.call, 'sync_dist') &&
        (isLoggedByEpoch(program, each) || isLossCall(program, each.value))
    )?.call;
    const own: Reason[] = at
      ? [{ text: "Without `sync_dist=True`, this covers the first rank's samples only.", at }]
      : [];
    return [
      ...unevenLosses(program),
      ...own,
      ...shuffled.map(each => ({
        text: 'Lightning shuffles this loader on several ranks.',
        at: each
      }))
    ];
  }
};

/** Under DDP, Lightning shuffles these too, unless they have a `DistributedSampler` already. */
function orderedLoaders(program: Program, training: Training): Node[] {
  return lightningLoaders(program, training).filter(loader => {
    const shuffle = argumentValue(program, loader, 'shuffle', 2);
    const isOrdered = shuffle
      ? constantOf(program, shuffle) === false
      : !hasUnknownArguments(program, loader);
    return (
      isOrdered &&
      !argumentValue(program, loader, 'sampler') &&
      !argumentValue(program, loader, 'batch_sampler')
    );
  });
}

/** From 3.16 on, `fit` wraps the model in DDP, and averages the metrics. */
export const keras: Way = {
  stages: [
    (program, training, { alias, batch }) => {
      checkKerasJobs(program);
      trainedModels(program);
      const { kind, source, batchSizes } = dataOf(program, training);
      if (kind !== 'arrays') {
        refuse('on PyTorch, Pitstop converts `fit` on arrays only', source ?? training.step);
      }
      const [size] = batchSizes;
      if (batch === 'scaled') {
        return [];
      }
      return size
        ? wrap(size, `${alias}.per_rank(`, ')')
        : setArgument(program, training.step, 'batch_size', `${alias}.per_rank(32)`, 2);
    },
    (_, { step }, { alias }) =>
      [argument(step, 'x', 0), argument(step, 'y', 1), argument(step, 'sample_weight')].flatMap(
        samples => (samples ? wrap(samples, `${alias}.own_samples(`, ')') : [])
      )
  ],
  differences: (_, replicas) => [
    `Rows that are left over after dividing among the ranks are dropped: at most ${replicas - 1}.`,
    OPTIMIZER_STAYS
  ],
  changes: () => []
};
