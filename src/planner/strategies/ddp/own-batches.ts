/** What holds where each rank has batches of its own, and so computes its own loss and figures. */

import { reachable } from '../../../core/collections';
import { type Edit, wrap } from '../../../core/edits/edit';
import { setArgument } from '../../../core/edits/expressions';
import { insertAfter } from '../../../core/edits/statements';
import { callsRunBy, conditionsAround } from '../../../core/python/context';
import { flowOf, unpackedFrom } from '../../../core/python/flow';
import { callsOf, isCallOf } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import { anyOf, libraryName, loopOf, loopsAlong } from '../../../core/python/queries';
import {
  argument,
  functionAround,
  type Node,
  receiverOf,
  valuesOf
} from '../../../core/python/syntax';
import {
  argumentValue,
  constantOf,
  dependencies,
  hasUnknownArguments,
  originCalls
} from '../../../core/python/values';
import { ownClassesOf } from '../../../frameworks/torch/distributed';
import { isLossCall } from '../../../frameworks/torch/losses';
import { python, type Reason, refuse } from '../../convert/recipe';
import type { Settings } from '../../convert/settings';
import { isInNotebook } from '../../model/names';
import type { Training } from '../../model/training';

const LOSS =
  /^torch\.nn\.(?:\w+Loss|functional\.(?:cross_entropy|\w+_loss|binary_cross_entropy\w*|kl_div))$/;
const BY_CLASS = /^torch\.nn\.(?:CrossEntropyLoss|NLLLoss|functional\.(?:cross_entropy|nll_loss))$/;
const BY_TOKEN =
  /^transformers\.\w+For(?:TokenClassification|MaskedLM|Seq2SeqLM|ConditionalGeneration|Vision2Seq)\b/;
export const CAUSAL = /^transformers\.\w+(?:ForCausalLM|LMHeadModel)\b/;
const KEEPS =
  /^(?:print|append|extend|update|add_batch|add_scalar|log|info|write|set_postfix|set_description)$/;

/** Reseeding would move `initial_seed`, by which Transformers shuffles. */
export const OWN_NOISE = python`
  if rank != 0:  # Each rank augments its samples in its own way.
      random.seed(random.getrandbits(32) + rank)
      numpy.random.seed(random.getrandbits(32))
      torch.cuda.manual_seed(random.getrandbits(32))
      torch.rand(10007 * rank)
  `;

/** Whether a function may split the data at random while the job runs, which all ranks must do alike. */
export function maySplitInJob(program: Program): boolean {
  return program.calls.some(
    call =>
      functionAround(call) &&
      /^(?:random_split|train_test_split|randperm|permutation|shuffle|sample)$/.test(
        libraryName(program, call)
      ) &&
      !['generator', 'random_state', 'seed'].some(keyword => argumentValue(program, call, keyword))
  );
}

export function noiseNotes(program: Program): string[] {
  return maySplitInJob(program)
    ? [
        'Random augmentation: the ranks must split the data alike, so they also draw the same noise.'
      ]
    : [];
}

/** Gives each rank its share of a loader's batch. */
export function perRankEdits(
  program: Program,
  loader: Node,
  { alias, batch }: Settings,
  training: Training
): Edit[] {
  const size = argument(
    loader,
    'batch_size',
    isCallOf(program, loader, /\.DataLoader$/) ? 1 : undefined
  );
  if (batch === 'scaled') {
    return [];
  }
  if (!size && (hasUnknownArguments(program, loader) || argument(loader, 'batch_sampler'))) {
    refuse('to be split, the batch size must be stated in this call', loader);
  }
  if (!size || constantOf(program, size) === 1) {
    refuse('a batch of 1 cannot be split; the mode `scaled` gives each rank one', loader);
  }
  return isInNotebook(program, size)
    ? wrap(size, `${alias}.per_rank(`, ')')
    : (dataModuleEdits(program, size, training, alias) ?? wrap(size, `${alias}.per_rank(`, ')'));
}

/** The batch size of an imported data module is changed where the notebook makes that. */
function dataModuleEdits(
  program: Program,
  size: Node,
  { step }: Training,
  alias: string
): Edit[] | undefined {
  const flow = flowOf(program);
  const origins = flow.originsOf(size);
  const [maker] = valuesOf(step)
    .flatMap(value => originCalls(program, value))
    .filter(call => isInNotebook(program, call))
    .filter(call => ownClassesOf(program, call).some(owner => owner.contains(size)));
  const given = (maker ? valuesOf(maker) : []).find(value =>
    flow.originsOf(value).some(origin => origins.includes(origin))
  );
  if (given) {
    return wrap(given, `${alias}.per_rank(`, ')');
  }
  const byDefault = origins.find(({ parent }) =>
    parent?.is('default_parameter', 'typed_default_parameter')
  );
  const name = byDefault?.parent?.child('name')?.text;
  return maker && name && byDefault.is('integer')
    ? setArgument(program, maker, name, `${alias}.per_rank(${byDefault.text})`)
    : undefined;
}

/** The losses whose mean over the ranks is not the loss of the whole batch. */
export function unevenLosses(program: Program, withCausal = true): Reason[] {
  const has = (call: Node, keyword: string): boolean => !!argumentValue(program, call, keyword);
  const weighted = callsOf(program, BY_CLASS).find(
    call => has(call, 'weight') || has(call, 'ignore_index')
  );
  const summed = callsOf(program, LOSS).find(
    call => constantOf(program, argumentValue(program, call, 'reduction')) === 'sum'
  );
  const contrastive = program.calls
    .filter(call => isLossCall(program, call))
    .find(call =>
      dependencies(program, call).some(part =>
        isCallOf(program, part, /^torch\.(?:arange|eye|cdist|pdist)$/)
      )
    );
  const reasons: [Node | undefined, string][] = [
    [
      weighted,
      'This loss has class weights or padding, and each rank normalises it by its own samples.'
    ],
    [
      callsOf(program, withCausal ? anyOf(BY_TOKEN, CAUSAL) : BY_TOKEN)[0],
      "This model's loss is a mean over tokens, which each rank takes over its own samples."
    ],
    [
      summed,
      "This loss is a sum, and the ranks' gradients are averaged, so the steps are smaller."
    ],
    [contrastive, 'This loss compares the samples of a batch, and each rank has only its own.']
  ];
  return reasons.flatMap(([at, text]) => (at ? [{ text, at }] : []));
}

/** The loss of `loss.backward()` and of `accelerator.backward(loss)`, where it has a name. */
function lossOf({ step }: Training): Node | undefined {
  const loss = valuesOf(step)[0] ?? receiverOf(step);
  return loss?.is('identifier') ? loss : undefined;
}

/** After the backward pass, the loss's name stands for its mean over the ranks. */
export function meanLossEdits(program: Program, training: Training, { alias }: Settings): Edit[] {
  const loss = lossOf(training);
  const isShown = program.reads.some(
    read => read.text === loss?.text && program.precedes(training.step, read)
  );
  return loss && isShown
    ? [insertAfter(training.step, [`${loss.text} = ${alias}.mean(${loss.text})`])]
    : [];
}

/** Whether a value comes from the batch of one of these loops, other than through the mean loss. */
function isOwn(program: Program, training: Training, loops: readonly Node[], value: Node): boolean {
  const loss = lossOf(training);
  const isJoined = (name: Node): boolean =>
    (name.text === loss?.text &&
      training.step.statement().parent?.contains(name) === true &&
      name.start > training.step.end) ||
    name.ancestors().some(each => /^(?:gather\w*|reduce)$/.test(libraryName(program, each)));
  const namesIn = (node?: Node): Node[] =>
    node ? program.readsIn(node).filter(name => !isJoined(name)) : [];
  const bindings = reachable(namesIn(value), name =>
    program.bindingsOf(name).flatMap(each => namesIn(each.value ?? unpackedFrom(each)))
  ).flatMap(name => program.bindingsOf(name));
  return bindings.some(binding => {
    const loop = loopOf(binding);
    const isCounter =
      binding.node.parent?.children[0] === binding.node &&
      isCallOf(program, loop?.child('right') ?? binding.node, /^enumerate$/);
    return loop !== undefined && loops.includes(loop) && !isCounter;
  });
}

/** The first figure that such loops keep or print, and that covers one rank's samples. */
export function ownFigures(program: Program, training: Training, loops: readonly Node[]): Reason[] {
  const figures = loops.flatMap(loop => [
    ...loop.find('augmented_assignment').flatMap(each => each.child('right') ?? []),
    ...loop
      .find('call')
      .flatMap(call => (KEEPS.test(libraryName(program, call)) ? valuesOf(call) : []))
  ]);
  const at = figures.find(value => isOwn(program, training, loops, value));
  return at ? [{ text: "This figure covers the first rank's samples only.", at }] : [];
}

/** Ranks that decide by their own samples part ways, and then wait for each other. */
export function checkDecisions(program: Program, training: Training, loops: readonly Node[]): void {
  const around = loopsAlong(training.paths[0] ?? []);
  const calls = around.slice(-1).flatMap(loop => callsRunBy(program, loop));
  const flow = flowOf(program);
  const decisive = [
    ...around.flatMap(loop =>
      loop.find('break_statement', 'continue_statement', 'return_statement')
    ),
    ...calls.filter(call => isCallOf(program, call, /^torch\.save$/))
  ];
  const metrics = calls
    .filter(call => libraryName(program, call) === 'step')
    .flatMap(valuesOf)
    .filter(
      value =>
        !flow
          .originsOf(value)
          .some(
            each =>
              each.is('call') && !functionAround(each) && !around.some(loop => loop.contains(each))
          )
    );
  const own = [...decisive.flatMap(conditionsAround), ...metrics].find(value =>
    isOwn(program, training, loops, value)
  );
  if (own) {
    refuse("this decides by one rank's samples, so the ranks could part ways", own);
  }
}
