/** What FSDP adds to each of DDP's ways. The libraries shard the model themselves. */

import { type Edit, wrap } from '../../../core/edits/edit';
import { replace, setArgument } from '../../../core/edits/expressions';
import { isAtLeast } from '../../../core/environment/environment';
import { callsOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import type { Node } from '../../../core/python/syntax';
import { argumentValue, constantOf } from '../../../core/python/values';
import { ACCELERATOR } from '../../../frameworks/accelerate/accelerator';
import { refuse } from '../../convert/recipe';
import type { Settings } from '../../convert/settings';
import { trainingArguments } from '../../model/settings';
import { trainerCalls, type Training, trainingsRunBy } from '../../model/training';
import { accelerate } from '../ddp/accelerate';
import { forwardCallsOf, forwardEdits } from '../ddp/forward';
import { batchStage, split } from '../ddp/split';
import { lightning, LIGHTNING_STAGES, TRAINER_STAGES, transformers } from '../ddp/trainers';
import { turns } from '../ddp/turns';
import type { Way, WayStage } from '../ddp/way';
import { checkLightning, checkLoop, checkPrepared } from './limits';
import { lossesOnOwnRows } from './outputs';

type CallsOf = (program: Program, training: Training) => Node[];

const accelerators: CallsOf = program => callsOf(program, ACCELERATOR);

const checking =
  (check: (...given: Parameters<WayStage>) => void): WayStage =>
  (...given) => {
    check(...given);
    return [];
  };

const passing =
  (calls: CallsOf, keyword: string, text: (alias: string) => string): WayStage =>
  (program, training, { alias }) =>
    calls(program, training).flatMap(call => {
      const given = argumentValue(program, call, keyword);
      return given && call.contains(given)
        ? replace(program, given, text(alias))
        : setArgument(program, call, keyword, text(alias), 99);
    });

/** A library would move the kernel's whole model to a GPU. What the user gave holds in the ranks. */
const cpuInKernel =
  (calls: CallsOf, keyword: string, onCpu: string, byDefault: string): WayStage =>
  (program, training, { alias }) =>
    calls(program, training).flatMap(call => {
      const given = argumentValue(program, call, keyword);
      const choice = `${onCpu} if ${alias}.in_kernel() else `;
      return given
        ? wrap(given, choice, '')
        : setArgument(
            program,
            call,
            keyword,
            onCpu === 'True' ? `${alias}.in_kernel()` : choice + byDefault,
            99
          );
    });

function splitEdits(program: Program, training: Training, { alias }: Settings): Edit[] {
  const losses = forwardCallsOf(program, training).flatMap(
    call => lossesOnOwnRows(program, call) ?? []
  );
  return [
    ...forwardEdits(program, training, `${alias}.parallel`, `${alias}.Parallel`, call =>
      lossesOnOwnRows(program, call) ? ', joins=False' : ''
    ),
    ...losses.flatMap(loss => wrap(loss.child('function') ?? loss, `${alias}.on_all_samples(`, ')'))
  ];
}

const shardedSplit: Way = {
  ...split,
  stages: [checking(checkLoop), batchStage, splitEdits],
  differences(context, replicas) {
    const { program } = context;
    const isJoined = trainingsRunBy(program)
      .flatMap(training => (training.kind === 'torch' ? forwardCallsOf(program, training) : []))
      .some(call => !lossesOnOwnRows(program, call));
    const joined =
      "The model's outputs go into more than a standard loss, so each GPU holds those of the whole batch.";
    return [...split.differences(context, replicas), ...(isJoined ? [joined] : [])];
  }
};

const shardedAccelerate: Way = {
  ...accelerate,
  differences: (context, replicas) => [
    ...accelerate.differences(context, replicas),
    ...precisionNotes(context.program)
  ],
  stages: [
    checking((program, training, settings) => {
      checkVersion(settings, 'accelerate', 'Accelerate', '1.10', training);
      checkPrepared(program, training);
    }),
    ...accelerate.stages,
    passing(accelerators, 'fsdp_plugin', alias => `${alias}.fsdp_plugin()`),
    cpuInKernel(accelerators, 'cpu', 'True', 'False')
  ]
};

const shardedTrainer: Way = {
  ...transformers,
  differences: (context, replicas) => [
    ...transformers.differences(context, replicas),
    ...precisionNotes(context.program)
  ],
  stages: [
    checking((program, training, settings) => {
      checkVersion(settings, 'accelerate', 'Accelerate', '1.10', training);
      checkVersion(settings, 'transformers', 'Transformers', '5', training);
      const [own] = trainerCalls(program, training).flatMap(
        call => argumentValue(program, call, 'optimizers') ?? []
      );
      if (own) {
        refuse('under FSDP the trainer must make the optimizer; name it in `optim`', own);
      }
    }),
    ...TRAINER_STAGES,
    passing(trainingArguments, 'fsdp', alias => `not ${alias}.in_kernel()`),
    passing(
      trainingArguments,
      'fsdp_config',
      () => '{"version": 2, "reshard_after_forward": True}'
    ),
    cpuInKernel(trainingArguments, 'use_cpu', 'True', 'False')
  ]
};

const shardedLightning: Way = {
  ...lightning,
  stages: [
    checking((program, training, settings) => {
      checkVersion(settings, 'lightning', 'Lightning', '2.3', training);
      checkLightning(program, training);
    }),
    ...LIGHTNING_STAGES,
    passing(trainerCalls, 'strategy', alias => `${alias}.fsdp_strategy()`),
    cpuInKernel(trainerCalls, 'accelerator', '"cpu"', '"auto"')
  ]
};

export const WAYS = new Map<Way, Way>([
  [split, shardedSplit],
  [turns, { ...turns, stages: [checking(checkLoop), ...turns.stages] }],
  [accelerate, shardedAccelerate],
  [transformers, shardedTrainer],
  [lightning, shardedLightning]
]);

function precisionNotes(program: Program): string[] {
  const isMixed = program.calls
    .flatMap(call =>
      ['bf16', 'fp16', 'mixed_precision'].flatMap(each => argumentValue(program, call, each) ?? [])
    )
    .some(value => !/^(?:false|no)$/.test(String(constantOf(program, value))));
  return isMixed
    ? [
        'Mixed precision: FSDP keeps the trained weights in 32 bits and runs all layers in 16, so the rounding differs.'
      ]
    : [];
}

function checkVersion(
  { environment }: Settings,
  name: string,
  title: string,
  release: string,
  { step }: Training
): void {
  if (isAtLeast(environment, name, release) === false) {
    refuse(`the conversion uses FSDP2, and needs ${title} ${release} or later for that`, step);
  }
}
