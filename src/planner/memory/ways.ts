/** The ways out where a training does not fit, cheapest first, each with the memory after it alone. */

import type { Effect } from '../../core/rules/finding';
import { EDITED_WAYS } from '../choices';
import type { PlanContext } from '../context';
import type { Peak } from '../measure/trace';
import { canTrace } from '../model/training';
import { unevenLosses } from '../strategies/ddp/own-batches';
import type { Fit } from './fit';
import { exceeds, gpusNeeded, type Memory, memoryOf } from './memory';
import type { Profile } from './profile';

export type EditedWay = (typeof EDITED_WAYS)[number];

export interface Way {
  id: EditedWay | 'sharding' | 'lora' | 'more-gpus';
  title: string;
  /** What it costs, and what can differ. */
  note: string;
  effect: Effect;
  memory: Memory;
  fits: boolean;
  /** Whether one click makes the change. */
  canApply: boolean;
  /** For accumulation: the new batch, and how many of them make a step. */
  batch?: { size: number; passes: number };
}

type Draft = Omit<Way, 'fits' | 'canApply'>;

/** The share of a model's weights that is usual for LoRA's adapters. */
const ADAPTERS = 0.005;

export function waysOut(context: PlanContext, fit: Fit): Way[] {
  const kind = context.model.trainings.at(-1)?.kind;
  const isEditable = (kind === 'trainer' || kind === 'lightning') && !context.inUse;
  return [accumulation, mixedPrecision, checkpointing, sharding, lora, moreGpus]
    .flatMap(way => way(context, fit) ?? [])
    .filter(({ memory }) => memory.total < fit.memory.total)
    .map(way => ({
      ...way,
      fits: !exceeds(way.memory, fit.card),
      canApply:
        way.id === 'sharding'
          ? kind !== undefined && !context.inUse
          : isEditable && EDITED_WAYS.some(id => id === way.id)
    }));
}

function hasBatchNorm({ trace, model }: PlanContext): boolean {
  return trace?.hasBatchNorm ?? model.has.batchNorm !== undefined;
}

/** Why a step over parts of the batch is not the step over all of it, if it is not. */
function splitChanges(context: PlanContext): string | undefined {
  const isTrainer = context.model.trainings.at(-1)?.kind === 'trainer';
  if (hasBatchNorm(context)) {
    return 'Batch norm then normalises fewer samples at a time.';
  }
  return unevenLosses(context.program, !isTrainer).length > 0
    ? "This loss over a batch's parts is not its loss over the whole batch."
    : undefined;
}

function accumulation(context: PlanContext, { profile, layout, card }: Fit): Draft | undefined {
  const { batch = 1 } = profile;
  const unit = batch % layout.replicas === 0 ? layout.replicas : 1;
  const after = (size: number): Memory =>
    memoryOf(profile, { ...layout, batch: size, accumulates: true });
  const sizes = Array.from(
    { length: Math.min(batch, 2 ** 16) - 1 },
    (_, index) => index + 1
  ).filter(size => batch % size === 0 && size % unit === 0);
  const size = sizes.findLast(each => !exceeds(after(each), card)) ?? sizes[0];
  const change = splitChanges(context);
  const isLightning = context.model.trainings.at(-1)?.kind === 'lightning';
  return size && profile.method !== 'bound'
    ? {
        id: 'accumulation',
        title: `A batch of ${size}, accumulated over ${batch / size} passes`,
        note:
          change ??
          `Each step sees the same samples. Dropout draws other masks, and a short last batch may weigh differently.${isLightning ? ' What is logged for a step is that of its last pass.' : ''}`,
        effect: change ? 'changes-results' : 'keeps-results',
        memory: after(size),
        batch: { size, passes: batch / size }
      }
    : undefined;
}

function mixedPrecision(
  { trace, model }: PlanContext,
  { profile, layout }: Fit
): Draft | undefined {
  const halved = profile.peaks.map(peak => ({ ...peak, scaled: peak.scaled / 2 }));
  const peaks = trace ? trace.mixedPeaks : model.has.mixedPrecision ? undefined : halved;
  return (
    peaks && {
      id: 'mixed-precision',
      title: 'Mixed precision',
      note: 'Most products are computed in 16 bits, so the figures differ slightly.',
      effect: 'changes-results',
      memory: memoryOf({ ...profile, peaks }, layout)
    }
  );
}

function checkpointing(context: PlanContext, { profile, layout }: Fit): Draft | undefined {
  const peaks = context.trace?.checkpointedPeaks;
  const isChanging = hasBatchNorm(context);
  return (
    peaks && {
      id: 'checkpointing',
      title: 'Gradient checkpointing',
      note: `Each block's forward pass runs twice${isChanging ? ', so batch norm updates its statistics twice' : ', which takes time'}.`,
      effect: isChanging ? 'changes-results' : 'keeps-results',
      memory: memoryOf({ ...profile, peaks }, layout)
    }
  );
}

function canShard({ model: { framework, trainings, has } }: PlanContext): boolean {
  return canTrace(framework, trainings) && !has.sparse && !has.quantized;
}

function spreadEffect(context: PlanContext): Pick<Way, 'effect' | 'note'> {
  const change = splitChanges(context);
  return {
    effect: change ? 'changes-results' : 'keeps-results',
    note: change ?? 'The batch is split between them. Shuffling and dropout can differ.'
  };
}

function sharding(context: PlanContext, { profile, layout }: Fit): Draft | undefined {
  const { gpus = [], nodes } = context.hardware;
  const replicas = gpus.length * nodes;
  return replicas > 1 && !layout.isSharded && canShard(context)
    ? {
        id: 'sharding',
        title: `Sharding over ${replicas} GPUs with FSDP`,
        ...spreadEffect(context),
        memory: memoryOf(profile, { replicas, isSharded: true })
      }
    : undefined;
}

function lora({ model }: PlanContext, { profile, layout }: Fit): Draft | undefined {
  const adapted = (peak: Peak): Peak => ({
    ...peak,
    gradients: peak.gradients * ADAPTERS,
    optimizer: peak.optimizer * ADAPTERS
  });
  const after: Profile = {
    ...profile,
    peaks: profile.peaks.map(adapted),
    method: profile.method === 'bound' ? 'bound' : 'estimate'
  };
  return model.pretrained && !model.has.lora
    ? {
        id: 'lora',
        title: 'LoRA, with PEFT',
        note: "Only small adapters are trained, and the model's own weights stay as they are.",
        effect: 'changes-results',
        memory: memoryOf(after, layout)
      }
    : undefined;
}

function moreGpus(context: PlanContext, { profile, layout, card }: Fit): Draft | undefined {
  const { gpus = [], nodes } = context.hardware;
  const isSharded = canShard(context);
  const wider = { ...layout, replicas: Math.max(gpus.length * nodes, 1) };
  const spread = isSharded ? { ...wider, isSharded, hasBuckets: false } : wider;
  const isEnough = !exceeds(memoryOf(profile, spread), card);
  const replicas = card && !isEnough && gpusNeeded(profile, spread, card);
  return replicas
    ? {
        id: 'more-gpus',
        title: `${profile.method === 'bound' ? 'At least ' : ''}${replicas} of these GPUs${isSharded ? ', with FSDP' : ''}`,
        ...spreadEffect(context),
        memory: memoryOf(profile, { ...spread, replicas })
      }
    : undefined;
}
