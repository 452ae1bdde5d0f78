import { agreed, unique } from '../../core/collections';
import { insertBefore } from '../../core/edits/statements';
import { lineageOf, methodIn } from '../../core/python/classes';
import { callsRunBy } from '../../core/python/context';
import { callsOf, isCallOf } from '../../core/python/imports';
import { literalOf } from '../../core/python/literals';
import type { Program } from '../../core/python/program';
import { attributeStores, loopOf, soleOrigin } from '../../core/python/queries';
import {
  calleeName,
  definedName,
  functionAround,
  isDottedName,
  type Node,
  valuesOf
} from '../../core/python/syntax';
import {
  argumentValue,
  constantOf,
  dependencies,
  hasUnknownArguments,
  stringOf
} from '../../core/python/values';
import type { Diagnosis, Pitfall } from '../../core/rules/pitfall';
import { quoted } from '../../core/text';
import { branchesAround } from '../../frameworks/common/branches';
import { type Origin, originsInRound } from '../../frameworks/common/items';
import { runsUnseenCode } from '../../frameworks/common/usage';
import { DISTRIBUTED_SAMPLER, torchOptimizers } from '../../frameworks/torch/distributed';
import {
  epochCounterOf,
  type Reading,
  samplersIn,
  trainingReadings
} from '../../frameworks/torch/loaders';

const DRAWS = /^(?:numpy\.)?random\.|^torch\.(?:rand|utils\.data\.random_split)|^next$/;

interface Facts extends Diagnosis, Reading {
  /** The attributes that lead from the loader to the sampler. */
  path?: string;
  /** Whether the loader may also have another kind of sampler. */
  isOptional: boolean;
}

export const samplerNoSetEpoch: Pitfall<Facts> = {
  id: 'torch-sampler-no-set-epoch',
  title: 'Every epoch has the same order',
  severity: 'warning',
  versions: 'All versions of PyTorch.',
  explanation:
    'A `DistributedSampler` shuffles by its seed and its epoch, so that the ranks agree without talking. The epoch stays 0 until `set_epoch` changes it. Without that call, each rank sees the same samples in the same batches in every epoch, and nothing is raised.',
  keywords: ['DistributedSampler', 'set_epoch'],

  example: {
    wrong: `
      from torch.utils.data import DataLoader, DistributedSampler

      sampler = DistributedSampler(dataset, num_replicas=size, rank=rank)
      loader = DataLoader(dataset, sampler=sampler)
      for epoch in range(10):
          for x, y in loader:
              criterion(model(x), y).backward()`,
    right: `
      from torch.utils.data import DataLoader, DistributedSampler

      sampler = DistributedSampler(dataset, num_replicas=size, rank=rank)
      loader = DataLoader(dataset, sampler=sampler)
      for epoch in range(10):
          sampler.set_epoch(epoch)
          for x, y in loader:
              criterion(model(x), y).backward()`
  },

  detect: {
    source: ({ program }) => findUnset(program)
  },

  fixes: [
    {
      name: 'set-epoch',
      title: 'Call `set_epoch` in each epoch',
      isSafe: true,
      build(facts, { program }) {
        if (!linesFor(program, facts)) {
          return undefined;
        }
        // One call of `set_epoch` ends all findings, so the program's other loops get theirs now.
        const all = findUnset(program).filter(({ loader }) =>
          program.inSameProgram(loader, facts.loader)
        );
        return {
          edits: unique(all.map(({ loader }) => loader.statement())).flatMap(statement => {
            const calls = all
              .filter(({ loader }) => loader.statement() === statement)
              .flatMap(each => linesFor(program, each)?.join('\n') ?? []);
            const lines = unique(calls).flatMap(call => call.split('\n'));
            return lines.length > 0 ? insertBefore(statement, lines) : [];
          }),
          effect: 'changes-results',
          cost: 'Epochs get orders of their own, so the weights differ from earlier runs.'
        };
      }
    }
  ]
};

function findUnset(program: Program): Facts[] {
  const mayHaveOwn = program.find('function_definition').map(definedName).includes('set_epoch');
  const samplers = program.calls.filter(
    call =>
      (isCallOf(program, call, DISTRIBUTED_SAMPLER) ||
        (mayHaveOwn && isOwnEpochSampler(program, call))) &&
      !maySetEpoch(program, call)
  );
  return (samplers.length > 0 ? trainingReadings(program) : []).flatMap(reading =>
    factsOf(program, reading, samplers)
  );
}

/** What sets the epoch before a loop, if anything can. */
function linesFor(program: Program, facts: Facts): string[] | undefined {
  const { loader, epochs, path, isOptional, isIndirect } = facts;
  const isInEpoch = epochs.contains(loader) || functionAround(loader) !== functionAround(epochs);
  if (
    !isDottedName(loader) ||
    !isInEpoch ||
    !path ||
    isIndirect ||
    (isOptional && path !== '.sampler')
  ) {
    return undefined;
  }
  const sampler = loader.text + path;
  const call = `${sampler}.set_epoch(${epochCounterOf(program, facts) ?? `${sampler}.epoch + 1`})`;
  return isOptional ? [`if hasattr(${sampler}, "set_epoch"):`, `    ${call}`] : [call];
}

function shuffles(program: Program, { node, round }: Origin): boolean {
  const shuffle = argumentValue(program, node, 'shuffle', 3);
  if (!isCallOf(program, node, DISTRIBUTED_SAMPLER)) {
    return true;
  }
  return shuffle
    ? originsInRound(program, shuffle, round).every(each => literalOf(each.node) === true)
    : !hasUnknownArguments(program, node);
}

/** A sampler of the code's own whose `__iter__` seeds with an attribute that only `set_epoch` changes and that shuffles here. */
function isOwnEpochSampler(program: Program, call: Node): boolean {
  const definition = soleOrigin(program, call.child('function'));
  const lineage = definition?.is('class_definition') ? lineageOf(program, definition) : [];
  const [[setter], [iterator], [constructor]] = [
    methodIn(lineage, 'set_epoch'),
    methodIn(lineage, '__iter__'),
    methodIn(lineage, '__init__')
  ];
  const stored = setter?.find('assignment').map(store => store.child('left')?.text) ?? [];
  const isChanged = lineage
    .flatMap(each => each.find('assignment', 'augmented_assignment'))
    .some(
      store =>
        stored.includes(store.child('left')?.text) &&
        !setter?.contains(store) &&
        !constructor?.contains(store)
    );
  const seeds = (iterator?.find('call') ?? []).filter(
    each =>
      /^(?:manual_)?seed$/.test(calleeName(each)) &&
      each.find('attribute').some(({ text }) => stored.includes(text))
  );
  return (
    !isChanged &&
    seeds.some(seed =>
      branchesAround(seed).every(({ test, holds }) => constantOf(program, test, [call]) === holds)
    )
  );
}

/** Whether the sampler's program sets an epoch in any way, or hands the sampler to code that may. */
function maySetEpoch(program: Program, sampler: Node): boolean {
  const holds = (node: Node | undefined): boolean =>
    !!node &&
    (node.child('attribute')?.text === 'sampler' ||
      samplersIn(program, { node }).some(each => each.node === sampler));
  const setters = [
    ...program.find('attribute').filter(node => node.child('attribute')?.text === 'set_epoch'),
    ...callsOf(program, /^getattr$/).filter(
      call => stringOf(program, valuesOf(call)[1]) === 'set_epoch'
    ),
    ...['epoch', 'seed']
      .flatMap(name => attributeStores(program, name))
      .filter(store => holds(store.child('left')?.child('object')))
  ];
  const isBeside = (node: Node): boolean => program.inSameProgram(node, sampler);
  return (
    setters.some(isBeside) ||
    program.calls.some(
      call => runsUnseenCode(program, call) && valuesOf(call).some(holds) && isBeside(call)
    )
  );
}

function factsOf(program: Program, reading: Reading, samplers: Node[]): Facts[] {
  const { loader, epochs } = reading;
  const choices = samplersIn(program, { node: loader });
  const sampler = choices.find(
    each => samplers.includes(each.node) && shuffles(program, each)
  )?.node;
  if (!sampler || isMadeAnew(program, sampler, epochs) || onlyReadsGradients(program, reading)) {
    return [];
  }
  return [
    {
      cause: `${quoted(loader.text)} shuffles with a \`DistributedSampler\` whose \`set_epoch\` is never called.`,
      at: sampler,
      ...reading,
      path: agreed(choices.map(({ path }) => path).filter(path => path !== '')),
      isOptional: choices.some(
        each => !samplers.includes(each.node) && !isCallOf(program, each.node, DISTRIBUTED_SAMPLER)
      ),
      steps: [
        'Call `sampler.set_epoch(epoch)` at the start of each epoch, before the loop over the loader.'
      ]
    }
  ];
}

/** Whether a loop looks at gradients and steps no optimizer, as in attribution and pruning. */
function onlyReadsGradients(program: Program, { batches, epochs }: Reading): boolean {
  return (
    batches.find('attribute').some(each => each.child('attribute')?.text === 'grad') &&
    ![batches, epochs].some(loop =>
      callsRunBy(program, loop).some(call => calleeName(call) === 'step')
    )
  );
}

/** Whether each round has a sampler of its own, and with it another seed, other samples or another model. */
function isMadeAnew(program: Program, sampler: Node, epochs: Node): boolean {
  const run = callsRunBy(program, epochs);
  const isDrawn = (call: Node): boolean =>
    isCallOf(program, call, DRAWS) ||
    calleeName(call) === 'sample' ||
    runsUnseenCode(program, call);
  const changes = (part: Node): boolean =>
    part.is('identifier')
      ? program
          .bindingsOf(part)
          .some(
            binding =>
              loopOf(binding) === epochs ||
              (binding.node.parent?.is('augmented_assignment') && epochs.contains(binding.node))
          )
      : run.includes(part) && isDrawn(part);
  const dataset = argumentValue(program, sampler, 'dataset', 0);
  return (
    run.includes(sampler) &&
    (!!argumentValue(program, sampler, 'seed', 4) ||
      torchOptimizers(program).some(call => run.includes(call)) ||
      (!!dataset && dependencies(program, dataset).some(changes)) ||
      run.some(call =>
        isCallOf(program, call, /^(?:numpy\.)?random\.(?:shuffle|choices?|sample|permutation)$/)
      ))
  );
}
