import { type Edit, UnsafeEdit } from '../../core/edits/edit';
import { setArgument } from '../../core/edits/expressions';
import { freshName, nest, provideMembers, provideModule } from '../../core/edits/statements';
import { mayBeCaught } from '../../core/python/certainty';
import { conditionsAround } from '../../core/python/context';
import { callsOf, isCallOf } from '../../core/python/imports';
import { Program } from '../../core/python/program';
import { soleOrigin } from '../../core/python/queries';
import { calleeName, isMainGuard, type Node, receiverOf } from '../../core/python/syntax';
import { matchMessage } from '../../core/output/wording';
import { unseenCode } from '../../core/python/unseen';
import { argumentValue, hasUnknownArguments } from '../../core/python/values';
import { inTraceback } from '../../core/rules/error-context';
import { framesBelowUser, isUnrun } from '../../core/rules/last-run';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { isOnRayWorker, type RaySend, rayKeywords } from '../../frameworks/ray/remotes';
import { hasTrainV2, reportsOf, runBy, sendsTo, V2_TRAINER } from '../../frameworks/ray/train';

const MESSAGE = /'NoneType' object (?:is not subscriptable|has no attribute)/;

interface Facts extends Diagnosis {
  reports: Node[];
}

/** A look into the metrics of a run's result, and that run's calls of `report`. */
interface Use {
  at: Node;
  reports: Node[];
}

export const metricsWithoutCheckpoint: Pitfall<Facts> = {
  id: 'ray-metrics-without-checkpoint',
  title: 'The result has no metrics, because no checkpoint was reported',
  severity: 'error',
  versions: 'Ray Train V2, the default from Ray 2.51 on.',
  explanation:
    'Train V2 keeps metrics only as part of a checkpoint. Those that are reported without one go to the log and to callbacks, and `result.metrics` and `result.metrics_dataframe` stay `None`.',
  links: [report('ray-project/ray', 49454)],
  anchors: ["'NoneType' object is not subscriptable", "'NoneType' object has no attribute"],
  keywords: rayKeywords('Trainer', 'report', '.metrics'),

  example: {
    wrong: `
      import ray.train
      from ray.train.torch import TorchTrainer

      def train():
          ray.train.report({"loss": fit()})

      TorchTrainer(train).fit().metrics["loss"]`,
    right: `
      import ray.train
      from ray.train.torch import TorchTrainer

      def train():
          loss = fit(save_to="model")
          ray.train.report({"loss": loss}, ray.train.Checkpoint.from_directory("model"))

      TorchTrainer(train).fit().metrics["loss"]`,
    environment: { packages: { ray: '2.61.0' } }
  },

  detect: {
    error(context) {
      const { program, message } = context;
      const isInUserCode = framesBelowUser(message).length === 0 && !isOnRayWorker(context);
      const uses = isInUserCode && matchMessage(context, MESSAGE) ? usesOf(program) : [];
      const failed = inTraceback(
        context,
        uses.map(({ at }) => at)
      );
      const use = uses.find(({ at }) => failed.includes(at));
      if (!use) {
        return undefined;
      }
      const isAlreadyFixed = !lacksCheckpoint(program, use);
      const isNew = use.reports.some(call => isUnrun(program, call));
      return isAlreadyFixed && !isNew ? undefined : { ...factsOf(use), isAlreadyFixed };
    },

    source(context) {
      const { program } = context;
      return (context.isEnabled || hasTrainV2(context) ? usesOf(program) : [])
        .filter(use => lacksCheckpoint(program, use) && conditionsAround(use.at).every(isMainGuard))
        .filter(
          ({ at }) =>
            !mayBeCaught(program, at) && !at.enclosing('boolean_operator', 'conditional_expression')
        )
        .map(factsOf);
    }
  },

  fixes: [
    {
      name: 'report-checkpoint',
      title: 'Report a checkpoint with the metrics',
      isSafe: false,
      build({ reports }, { program }) {
        // Code that resumes would find the checkpoint empty.
        if (callsOf(program, /^ray\.train\.get_checkpoint$/).length > 0) {
          return undefined;
        }
        return {
          edits: reports.flatMap(call => withCheckpoint(program, call)),
          effect: 'keeps-results',
          cost: 'Each report leaves an empty checkpoint. To keep the model too, save it into that folder.'
        };
      }
    }
  ]
};

function usesOf(program: Program): Use[] {
  const sends = sendsTo(program, 'train').filter(({ call }) => isCallOf(program, call, V2_TRAINER));
  return (sends.length > 0 ? program.find('attribute', 'subscript') : []).flatMap(at => {
    const metrics = soleOrigin(program, at.child('value') ?? at.child('object'));
    if (!/^metrics(?:_dataframe)?$/.test(metrics?.child('attribute')?.text ?? '')) {
      return [];
    }
    const fit = soleOrigin(program, metrics?.child('object'));
    const trainer =
      fit && calleeName(fit) === 'fit' ? soleOrigin(program, receiverOf(fit)) : undefined;
    const send = sends.find(({ call }) => call === trainer);
    return send && !mayReportElsewhere(program, send)
      ? { at, reports: reportsOf(program, send) }
      : [];
  });
}

/** The callbacks for Lightning, Transformers and the like report checkpoints of their own. */
function mayReportElsewhere(program: Program, send: RaySend): boolean {
  const others = [...callsOf(program, /^ray\..*(?:Callback|Checkpoint)$/), ...unseenCode(program)];
  return runBy(program, [send], others).length > 0;
}

function lacksCheckpoint(program: Program, { reports }: Use): boolean {
  return (
    reports.length > 0 &&
    reports.every(
      call => !argumentValue(program, call, 'checkpoint', 1) && !hasUnknownArguments(program, call)
    )
  );
}

function factsOf({ at, reports }: Use): Facts {
  return {
    at,
    reports,
    cause: 'The training function reports metrics without a checkpoint, so the result holds none.',
    steps: [
      'Save the model into a folder, and pass `checkpoint=ray.train.Checkpoint.from_directory(folder)` to `ray.train.report`.',
      'Or collect the metrics in the `after_report` of a `ray.train.UserCallback`.'
    ]
  };
}

function withCheckpoint(program: Program, call: Node): Edit[] {
  if (!call.parent?.is('expression_statement')) {
    throw new UnsafeEdit('the call is part of a larger statement', call);
  }
  const tempfile = provideModule(program, 'tempfile', 'tempfile', call);
  const { names, edits } = provideMembers(program, 'ray.train', ['Checkpoint'], call);
  const folder = freshName(program, 'folder');
  return [
    ...tempfile.edits,
    ...edits,
    ...nest([call.parent], [`with ${tempfile.name}.TemporaryDirectory() as ${folder}:`]),
    ...setArgument(program, call, 'checkpoint', `${names[0]}.from_directory(${folder})`, 1)
  ];
}
