import { agreed } from '../../core/collections';
import { insertBefore } from '../../core/edits/statements';
import { matchMessage } from '../../core/output/wording';
import { blocksAround, callsRunBy, localCallPaths, managersOf } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { callsOf, methodCalls } from '../../core/python/imports';
import { literalOf } from '../../core/python/literals';
import { Program } from '../../core/python/program';
import { isExternal, libraryName } from '../../core/python/queries';
import { functionAround, type Node, receiverOf, wordsOf } from '../../core/python/syntax';
import { argumentValue } from '../../core/python/values';
import { inTraceback } from '../../core/rules/error-context';
import type { Diagnosis, Pitfall } from '../../core/rules/pitfall';
import { quoted } from '../../core/text';
import { apiPaths } from '../../frameworks/common/api-paths';
import { areExclusive, branchesAround } from '../../frameworks/common/branches';
import {
  dependsOnRank,
  describeRanks,
  ranksAlong,
  ranksRunning
} from '../../frameworks/common/ranks';
import { runsUnseenCode } from '../../frameworks/common/usage';
import { usesHorovod } from '../../frameworks/horovod/calls';
import { exchangesOf } from '../../frameworks/torch/collectives';
import { provideDistributed, DISTRIBUTED_KEYWORDS } from '../../frameworks/torch/distributed';
import { hasStaleStore } from '../../frameworks/torch/failures';
import { inGroup } from '../../frameworks/torch/group-edits';
import { runsInKernelAlone } from '../../frameworks/torch/launchers';
import { fixedSinceRun } from '../../frameworks/torch/lost-peers';
import { isOneProcess } from '../../frameworks/torch/ranks';

// Python's `open`, `serialization.py` for an empty file, and `caffe2/serialize/inline_container.cc` for half a file.
const UNREADABLE =
  /^(?:FileNotFoundError|EOFError|OSError|SafetensorError|UnpicklingError)\b|PytorchStreamReader failed|unexpected EOF/;

/** What libraries do on all ranks together, beside their collectives. */
const MAY_WAIT =
  /^(?:init_process_group|new_group|monitored_barrier|backward|sleep|fit|test|validate|prepare|i?recv\w*)$/;

/** The classes of Transformers that save and load no weights. */
const BESIDE_WEIGHTS = /^transformers\.[\w.]*?(Tokenizer|Processor|FeatureExtractor|Config)/;

interface Facts extends Diagnosis {
  /** The call that leads to the load, in the function that also leads to the save. */
  place: Node;
  load: Node;
}

interface Access {
  call: Node;
  file: Node;
}

export const loadBeforeSaveDone: Pitfall<Facts> = {
  id: 'torch-load-before-save-done',
  title: 'A rank loads a file that another is still saving',
  severity: 'error',
  versions: 'All versions of PyTorch, and the libraries on it.',
  explanation:
    'While one rank saves, the others run on. Without a barrier they may find no file, half of one, or the one from an earlier epoch or run. The last case raises nothing, and leaves the ranks with different weights.',
  doesNotHelp: ['A `barrier` inside `if rank == 0`: all ranks must call it.'],
  keywords: [
    ...DISTRIBUTED_KEYWORDS.map(module => ['save', 'load', module]),
    ['save', 'load', 'main_process'],
    ['save', 'load', 'process_zero'],
    ['save', 'load', 'is_global_zero'],
    ...DISTRIBUTED_KEYWORDS.map(module => ['save', 'from_pretrained', module]),
    ['save', 'from_pretrained', 'main_process'],
    ['save', 'from_pretrained', 'process_zero']
  ],

  example: {
    wrong: `
      %%writefile train.py
      import torch
      import torch.distributed as dist

      dist.init_process_group("gloo")
      if dist.get_rank() == 0:
          torch.save(model.state_dict(), "best.pt")
      model.load_state_dict(torch.load("best.pt"))`,
    right: `
      %%writefile train.py
      import torch
      import torch.distributed as dist

      dist.init_process_group("gloo")
      if dist.get_rank() == 0:
          torch.save(model.state_dict(), "best.pt")
      dist.barrier()
      model.load_state_dict(torch.load("best.pt"))`
  },

  detect: {
    source: ({ program }) => findRaces(program),

    firstFault(fault) {
      if (!matchMessage(fault, UNREADABLE)) {
        return undefined;
      }
      const races = findRaces(fault.program);
      return races.length > 0
        ? races.find(({ load }) => inTraceback(fault, [load]).length > 0)
        : fixedSinceRun(fault.program, findRaces);
    }
  },

  fixes: [
    {
      name: 'barrier',
      title: 'Wait for the save at a barrier',
      isSafe: true,
      build({ place }, context) {
        const { program } = context;
        // All ranks must get to the barrier, also where the file decides who loads it.
        const outer = [place.statement(), ...place.ancestors()]
          .filter(node => node.parent?.is('block', 'module'))
          .find(node => branchesAround(node).every(({ test }) => isSameOnAll(program, test)));
        if (!outer || ranksRunning(program, outer).kind !== 'all') {
          return undefined;
        }
        const dist = provideDistributed(program, outer);
        return {
          edits: [
            ...dist.edits,
            insertBefore(outer, inGroup(program, dist.name, [`${dist.name}.barrier()`]))
          ],
          effect: 'keeps-results',
          restart: hasStaleStore(context),
          cost: 'The ranks wait until the file is written. On several machines it must be on a file system that all share.'
        };
      }
    }
  ]
};

function findRaces(program: Program): Facts[] {
  const saves = [
    ...accesses(program, callsOf(program, /^torch\.save$|^safetensors\.torch\.save_file$/), 1),
    ...accesses(program, methodCalls(program, /^save_pretrained$/), 0)
  ];
  const loads = [
    ...callsOf(program, /^torch\.load$|^safetensors\.torch\.load_file$/),
    ...methodCalls(program, /^from_pretrained$/)
  ];
  const written = (loads.length > 0 && !isOneProcess(program) ? saves : []).flatMap(save =>
    localCallPaths(program, save.call)
      .map(path => ({ ...save, path, ranks: ranksAlong(program, path) }))
      .filter(({ ranks }) => ranks.kind === 'one')
  );
  return written.flatMap(save =>
    accesses(program, loads, 0).flatMap(({ call: load, file }) =>
      localCallPaths(program, load).flatMap(path => {
        const [[from = save.call], [place = load]] = [save.path, path];
        const reader = save.ranks.runsOn(0) === false ? 0 : 1;
        const isRace =
          follows(program, from, place) &&
          readsSamePart(program, save.call, load) &&
          areSameFile(program, [save.file, save.path], [file, path]) &&
          ranksAlong(program, path).runsOn(reader) === true &&
          ranksRunning(program, place).runsOn(reader) === true &&
          !runsInKernelAlone(program, place) &&
          !callsBetween(program, save.path, path).some(call => mayWait(program, call));
        return isRace
          ? {
              cause: `Only ${describeRanks(save.ranks)} saves ${quoted(save.file.text)}, and the other ranks load it without waiting for that.`,
              at: load,
              load,
              place,
              steps: [
                `Call \`${usesHorovod(program) ? 'hvd' : 'dist'}.barrier()\` on all ranks between the save and the load.`
              ]
            }
          : [];
      })
    )
  );
}

function accesses(program: Program, calls: readonly Node[], position: number): Access[] {
  return calls.flatMap(call => {
    const file = argumentValue(program, call, 'f', position);
    return file && isExternal(program, call) ? [{ call, file }] : [];
  });
}

function follows(program: Program, first: Node, second: Node): boolean {
  return (
    functionAround(first) === functionAround(second) &&
    program.inSameModule(first, second) &&
    program.precedes(first, second) &&
    !areExclusive(first, second)
  );
}

/** A model, its tokenizer and its processor share a folder, but each has files of its own in it. */
function readsSamePart(program: Program, save: Node, load: Node): boolean {
  const [saved, loaded] = [save, load].map(call =>
    agreed(apiPaths(program, receiverOf(call)).map(path => BESIDE_WEIGHTS.exec(path)?.[1]))
  );
  return saved === loaded;
}

/** Each file comes with the calls that lead to it, which may pass its name. */
function areSameFile(program: Program, ...files: [Node, Node[]][]): boolean {
  const spell = (node: Node, via: Node[]): string | undefined => {
    const origin = agreed(flowOf(program).originsOf(node, via));
    if (!origin || literalOf(origin) !== undefined) {
      return origin && JSON.stringify(literalOf(origin));
    }
    const names = program
      .readsIn(origin)
      .flatMap(read => flowOf(program).originsOf(read, via))
      .flatMap(each => (each.is('identifier') ? program.bindingsOf(each) : [{ node: each }]))
      .map(({ node: { cell, start } }) => `${cell.id}:${start}`);
    return [wordsOf(origin), ...names].join(' ');
  };
  return agreed(files.map(([file, via]) => spell(file, via))) !== undefined;
}

/** The calls that may run after the end of one path, and before the end of another that starts below it. */
function callsBetween(program: Program, first: readonly Node[], second: readonly Node[]): Node[] {
  const beside = (place: Node): Node[] =>
    program.calls.filter(
      call => functionAround(call) === functionAround(place) && program.inSameModule(call, place)
    );
  const [[from, ...inSave], [to, ...inLoad]] = [first, second];
  if (!from || !to) {
    return [];
  }
  return [
    ...beside(from).filter(call => program.precedes(from, call) && program.precedes(call, to)),
    ...inSave.flatMap(place => beside(place).filter(call => program.precedes(place, call))),
    ...inLoad.flatMap(place => beside(place).filter(call => program.precedes(call, place))),
    // A context manager may end with a barrier.
    ...[...first, ...second]
      .flatMap(place => blocksAround(place, 'with_statement'))
      .flatMap(managersOf)
  ].flatMap(call => callsRunBy(program, call));
}

function mayWait(program: Program, call: Node): boolean {
  return (
    exchangesOf(program).includes(call) ||
    MAY_WAIT.test(libraryName(program, call)) ||
    runsUnseenCode(program, call)
  );
}

/** A test that calls nothing, and does not ask for the rank. */
function isSameOnAll(program: Program, test: Node): boolean {
  return test.find('call').length === 0 && !dependsOnRank(program, test);
}
