import { callsRunBy, localCallPaths } from '../../core/python/context';
import { callsOf } from '../../core/python/imports';
import { literalOf } from '../../core/python/literals';
import { Program } from '../../core/python/program';
import { libraryName, loopsAround } from '../../core/python/queries';
import { calleeName, functionAround, type Node, valuesOf } from '../../core/python/syntax';
import type { Pitfall } from '../../core/rules/pitfall';
import { branchesAround, exitsBefore } from '../../frameworks/common/branches';
import { ranksAlong, ranksRunning, splitsRanks } from '../../frameworks/common/ranks';
import { whoRuns } from '../../frameworks/common/stack-calls';
import {
  exchangesOf,
  isSwitchedOff,
  loneCollectives,
  plainCollectives
} from '../../frameworks/torch/collectives';
import { type LocalValue, localValueOf } from '../../frameworks/torch/local-values';
import { blameForDeadlock, blameForLostPeer } from '../../frameworks/torch/lost-peers';
import { isOneProcess } from '../../frameworks/torch/ranks';
import { isJoined, sharedSteps } from '../../frameworks/torch/steps';
import { type LoneExit, stopTogether } from './stop-on-one-rank.fixes';

const TRANSFER = /^i?(?:send|recv)(?:_object_list)?$/;

export const stopOnOneRank: Pitfall<LoneExit> = {
  id: 'torch-stop-on-one-rank',
  title: 'Only some ranks leave the training loop',
  severity: 'error',
  versions: 'All versions of PyTorch, and the libraries on it.',
  explanation:
    'Every `backward` waits for the gradients of all ranks. When one rank leaves by a `break` or a `return`, as in early stopping under `if rank == 0`, the others go on to the next step and wait there until a timeout ends the job.',
  doesNotHelp: ['A `barrier` after the loop: only the rank that has left gets there.'],
  keywords: [
    ['backward', 'DataParallel'],
    ['backward', 'fully_shard'],
    ['backward', 'prepare', 'Accelerator'],
    ['backward', 'prepare_model'],
    ['backward', 'Fabric'],
    ['backward', 'deepspeed'],
    ['break', 'init_process_group']
  ],

  example: {
    wrong: `
      %%writefile train.py
      import torch.distributed as dist
      from torch.nn.parallel import DistributedDataParallel

      dist.init_process_group("gloo")
      model = DistributedDataParallel(Net())
      for epoch in range(10):
          criterion(model(x), y).backward()
          if dist.get_rank() == 0 and validate(model.module) < 0.1:
              break`,
    right: `
      %%writefile train.py
      import torch.distributed as dist
      from torch.nn.parallel import DistributedDataParallel

      dist.init_process_group("gloo")
      model = DistributedDataParallel(Net())
      for epoch in range(10):
          criterion(model(x), y).backward()
          stop = [dist.get_rank() == 0 and validate(model.module) < 0.1]
          dist.broadcast_object_list(stop, src=0)
          if stop[0]:
              break`
  },

  detect: {
    source: ({ program }) => findLoneExits(program),
    firstFault: fault => blameForLostPeer(fault, findLoneExits),
    hang: context => blameForDeadlock(context, findLoneExits)
  },

  fixes: [stopTogether]
};

function findLoneExits(program: Program): LoneExit[] {
  const waits = [...sharedSteps(program), ...plainCollectives(program)];
  if (waits.length === 0 || isOneProcess(program)) {
    return [];
  }
  const paths = waits.flatMap(wait => localCallPaths(program, wait));
  const owners = new Set(paths.map(([first]) => first && functionAround(first)));
  const exits = [
    ...program.find('break_statement', 'continue_statement', 'return_statement'),
    // Any other status makes the launcher end the job.
    ...callsOf(program, /^(?:sys\.exit|exit|quit)$/).filter(call =>
      valuesOf(call).every(status => literalOf(status) === 0)
    )
  ];
  return exits
    .filter(exit => owners.has(functionAround(exit)) && branchesAround(exit).length > 0)
    .flatMap(exit => {
      const skipped = paths.filter(
        path => skips(program, exit, path) && !isSwitchedOff(program, path)
      );
      return skipped.length > 0 && !isJoined(program, exit)
        ? (byRank(program, exit, skipped, exits) ?? byOwnData(program, exit, skipped) ?? [])
        : [];
    });
}

/** Whether a rank that takes an exit misses the first call of a path. */
function skips(program: Program, exit: Node, [place]: readonly Node[]): boolean {
  if (!place || functionAround(place) !== functionAround(exit)) {
    return false;
  }
  const loops = loopsAround(exit);
  const isLeft = exit.is('break_statement') ? loops.slice(0, 1) : loops;
  return (
    (!exit.is('continue_statement') && isLeft.some(loop => loop.contains(place))) ||
    exitsBefore(program, place).some(({ at }) => at === exit)
  );
}

function byRank(
  program: Program,
  exit: Node,
  skipped: Node[][],
  exits: Node[]
): LoneExit | undefined {
  const ranks = ranksAlong(program, [exit]);
  if (!splitsRanks(ranks)) {
    return undefined;
  }
  const staying = ranks.runsOn(0) === false ? 0 : 1;
  const steps = sharedSteps(program);
  // Outside a loop, a collective that a rank has skipped is `torch-collective-on-one-rank`.
  const [wait] = skipped
    .filter(path => ranksAlong(program, path).runsOn(staying) !== false)
    .filter(path => !ranksAlong(program, path).tests.some(test => isApart(test, exit, path)))
    .flatMap(path => path.slice(-1))
    .filter(call => steps.includes(call) || loopsAround(exit).length > 0);
  const isTold = ranks.tests.some(test =>
    callsRunBy(program, test.statement()).some(
      call => exchangesOf(program).includes(call) || TRANSFER.test(libraryName(program, call))
    )
  );
  const isFollowed = exits.some(other => {
    const isAlike = other.type === exit.type && functionAround(other) === functionAround(exit);
    const others = isAlike && ranksAlong(program, [other]);
    return others && splitsRanks(others) && others.runsOn(staying) !== false;
  });
  if (
    !wait ||
    isTold ||
    isFollowed ||
    loneCollectives(program).some(lone => lone.ranks.exits.includes(exit))
  ) {
    return undefined;
  }
  return {
    cause: `This \`${wordOf(exit)}\` is one that ${whoRuns(ranks)}. The other ranks go on to \`${calleeName(wait)}\`, and wait there.`,
    at: exit,
    exit,
    ranks,
    steps: [
      'Let that rank only set a flag. Broadcast the flag from it, and let every rank leave when it is set.'
    ]
  };
}

/** Whether a test of the rank, other than the exit's own, decides who makes the calls of a path. */
function isApart(test: Node, exit: Node, path: readonly Node[]): boolean {
  return (
    !test.statement().contains(exit) &&
    path.some(place => branchesAround(place).some(branch => branch.test === test))
  );
}

/** Early stopping by a number that each rank has computed from its own batches. */
function byOwnData(program: Program, exit: Node, skipped: Node[][]): LoneExit | undefined {
  const [loop] = loopsAround(exit);
  const [wait] = skipped.flatMap(path => path.slice(-1));
  const isAccumulated = ({ shares }: LocalValue): boolean =>
    shares.every(share => !share.loop.contains(exit));
  const test =
    loop && exit.is('break_statement') && ranksRunning(program, exit).kind === 'all'
      ? branchesAround(exit, loop).find(each => {
          const local = localValueOf(program, each.test);
          return each.test !== loop.child('condition') && local && isAccumulated(local);
        })
      : undefined;
  return (
    test &&
    wait && {
      cause: `Each rank decides on this \`break\` by a value from its own batches. When they disagree, those that go on wait in \`${calleeName(wait)}\`.`,
      severity: 'warning',
      at: exit,
      exit,
      steps: ['Average the value over the ranks with `all_reduce` before it is compared.']
    }
  );
}

function wordOf(exit: Node): string {
  return exit.is('call') ? calleeName(exit) : exit.type.replace('_statement', '');
}
