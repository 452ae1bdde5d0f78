import { type Edit, UnsafeEdit } from '../../core/edits/edit';
import { insertAfter } from '../../core/edits/statements';
import { callsOf } from '../../core/python/imports';
import { Program } from '../../core/python/program';
import { soleOrigin } from '../../core/python/queries';
import type { Node } from '../../core/python/syntax';
import { matchMessage } from '../../core/output/wording';
import { argumentValue } from '../../core/python/values';
import { isUnrun } from '../../core/rules/last-run';
import type { Diagnosis, Pitfall } from '../../core/rules/pitfall';
import { failedSends } from '../../frameworks/common/pickling';
import {
  describeRanks,
  type Ranks,
  ranksPassing,
  ranksRunning
} from '../../frameworks/common/ranks';
import { statedNumber } from '../../frameworks/common/stated';
import { rayKeywords, type RaySend } from '../../frameworks/ray/remotes';
import { reportsOf, sendsTo, TRAIN_REPORT } from '../../frameworks/ray/train';

// `checkpoint/sync_actor.py` of Train V2, and `backend_executor.py` of V1.
const MESSAGE =
  /report`? has not been called by all \d+ workers in the group|Some workers returned results while others didn't/;

interface Facts extends Diagnosis {
  calls: Node[];
}

export const reportNotOnAll: Pitfall<Facts> = {
  id: 'ray-report-not-on-all',
  title: 'Not every worker calls `ray.train.report`',
  severity: 'error',
  versions: 'All versions of Ray Train. V1 raises an error; V2 waits, and warns every minute.',
  explanation:
    "`ray.train.report` is a barrier: every worker must call it, and equally often. Only rank 0's metrics are kept, and a worker that has no checkpoint passes none.",
  anchors: ['has not been called by all', 'Some workers returned results while'],
  keywords: rayKeywords('Trainer', 'report', 'rank'),

  example: {
    wrong: `
      import ray.train
      from ray.train.torch import TorchTrainer

      def train():
          loss = fit()
          if ray.train.get_context().get_world_rank() == 0:
              ray.train.report({"loss": loss})

      TorchTrainer(train, scaling_config=ray.train.ScalingConfig(num_workers=2)).fit()`,
    right: `
      import ray.train
      from ray.train.torch import TorchTrainer

      def train():
          ray.train.report({"loss": fit()})

      TorchTrainer(train, scaling_config=ray.train.ScalingConfig(num_workers=2)).fit()`
  },

  detect: {
    error(context) {
      const { program } = context;
      if (!matchMessage(context, MESSAGE)) {
        return undefined;
      }
      const sends = sendsTo(program, 'train');
      const [lone] = sends.flatMap(send => loneReports(program, send));
      const reports = sends.flatMap(send => reportsOf(program, send));
      return (
        lone ?? {
          calls: [],
          at: reports[0],
          cause:
            'Some workers wait in `ray.train.report` for others, which have ended, are slow, or call it less often.',
          steps: [
            'Call it equally often on every worker: once an epoch, say, where they have different numbers of batches.',
            'If one worker only takes long, as in saving a large model, the wait ends by itself.'
          ],
          isAlreadyFixed: reports.some(call => isUnrun(program, call))
        }
      );
    },

    hang: context =>
      failedSends(context, sendsTo(context.program, 'train'))
        .filter(send => mayHaveSeveralWorkers(context.program, send))
        .flatMap(send => loneReports(context.program, send))[0],

    source: ({ program }) =>
      sendsTo(program, 'train')
        .filter(send => mayHaveSeveralWorkers(program, send))
        .flatMap(send => loneReports(program, send))
  },

  fixes: [
    {
      name: 'report-on-all',
      title: 'Report on the other workers too',
      isSafe: true,
      build: ({ calls }, { program }) => ({
        edits: calls.map(call => otherBranch(program, call)),
        effect: 'keeps-results',
        cost: "The other workers report no metrics, and wait there for rank 0's."
      })
    }
  ]
};

/** The calls of `report`, where one of the first two ranks makes none at all. */
function loneReports(program: Program, send: RaySend): Facts[] {
  const calls = reportsOf(program, send);
  const ranks = calls.map(call => ranksRunning(program, call));
  const absent = [0, 1].find(rank => ranks.every(each => each.runsOn(rank) === false));
  return (absent === undefined ? [] : calls).map((at, index) => ({
    at,
    calls,
    cause: `Only ${describeRanks(ranks[index] as Ranks)} calls \`ray.train.report\`, and waits there for rank ${absent}.`,
    steps: [
      'Call it on every worker. Keep only the saving of the checkpoint under the test, and pass `checkpoint=None` on the others.'
    ]
  }));
}

function mayHaveSeveralWorkers(program: Program, { call }: RaySend): boolean {
  const given = argumentValue(program, call, 'scaling_config');
  const scaling = soleOrigin(program, given);
  const count = scaling?.is('call') ? argumentValue(program, scaling, 'num_workers') : undefined;
  return !!count && (statedNumber(program, count) ?? 2) > 1;
}

/** An `else` for the test of the rank, where that alone decides whether the call runs. */
function otherBranch(program: Program, call: Node): Edit {
  const branch = call.enclosing(
    'if_statement',
    'for_statement',
    'while_statement',
    'try_statement',
    'match_statement',
    'function_definition'
  );
  const test = branch?.child('condition');
  const ranks = test && ranksPassing(program, test);
  const isSole = callsOf(program, TRAIN_REPORT).every(
    each => each === call || !branch?.contains(each)
  );
  const callee = call.child('function');
  if (
    !branch?.is('if_statement') ||
    branch.child('alternative') ||
    branch.find(
      'return_statement',
      'break_statement',
      'continue_statement',
      'import_statement',
      'import_from_statement'
    ).length > 0 ||
    ranks?.runsOn(0) !== true ||
    ranks.runsOn(1) !== false ||
    !isSole ||
    !call.parent?.is('expression_statement') ||
    !callee
  ) {
    throw new UnsafeEdit('more than the test of the rank decides', call);
  }
  return insertAfter(branch, ['else:', `    ${callee.text}({})`]);
}
