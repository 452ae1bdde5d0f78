import { callsOf, isCallOf } from '../../core/python/imports';
import { Program } from '../../core/python/program';
import { soleOrigin } from '../../core/python/queries';
import type { Node } from '../../core/python/syntax';
import { matchMessage } from '../../core/output/wording';
import { argumentValue } from '../../core/python/values';
import { likeliest } from '../../core/rules/error-context';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { hasTrainV2, runBy, sendsTo, V2_TRAINER } from '../../frameworks/ray/train';
import { withTrialFunction } from './trainer-in-tuner.fixes';
import { rayKeywords } from '../../frameworks/ray/remotes';

// `tune/experiment/experiment.py`, for anything that cannot be called. From a run.
const MESSAGE = /Improper 'run' - not string nor trainable/;

interface Facts extends Diagnosis {
  tuner?: Node;
}

export const trainerInTuner: Pitfall<Facts> = {
  id: 'ray-trainer-in-tuner',
  title: 'Tune no longer takes a trainer of Ray Train',
  severity: 'error',
  versions: 'Ray Train V2, the default from Ray 2.51 on.',
  explanation:
    "In Train V2 a trainer is no trainable. Each trial runs a function that creates the trainer and calls `fit`, and `TuneReportCallback` passes the workers' metrics on to Tune.",
  links: [report('ray-project/ray', 49454)],
  anchors: ['not string nor trainable'],
  keywords: rayKeywords('Tuner', 'Trainer'),

  example: {
    wrong: `
      from ray import tune
      from ray.train.torch import TorchTrainer

      trainer = TorchTrainer(train)
      tune.Tuner(trainer, param_space={"train_loop_config": space}).fit()`,
    right: `
      from ray import tune
      from ray.train import RunConfig
      from ray.train.torch import TorchTrainer
      from ray.tune.integration.ray_train import TuneReportCallback

      def run_trial(config):
          name = tune.get_context().get_trial_id()
          run_config = RunConfig(name=name, callbacks=[TuneReportCallback()])
          TorchTrainer(train, train_loop_config=config, run_config=run_config).fit()

      limit = tune.TuneConfig(max_concurrent_trials=1)
      tune.Tuner(run_trial, param_space=space, tune_config=limit).fit()`,
    environment: { packages: { ray: '2.61.0' } }
  },

  detect: {
    error(context) {
      const { program } = context;
      if (!matchMessage(context, MESSAGE)) {
        return undefined;
      }
      const [tuner] = likeliest(context, tunersOfTrainers(program));
      if (tuner) {
        return factsOf(program, tuner);
      }
      const trainers = callsOf(program, V2_TRAINER);
      if (runBy(program, sendsTo(program, 'tune'), trainers).length > 0) {
        return { ...factsOf(program), isAlreadyFixed: true };
      }
      // Without the source, a trainer is only the usual one of the things that Tune refuses.
      const cause =
        'Tune was given something that is neither a function nor a class, likely a trainer of Ray Train.';
      return program.cells.length === 0 ? { ...factsOf(program), cause } : undefined;
    },

    source(context) {
      const { program } = context;
      const tuners = context.isEnabled || hasTrainV2(context) ? tunersOfTrainers(program) : [];
      return tuners.map(tuner => factsOf(program, tuner));
    }
  },

  fixes: [
    {
      name: 'trial-function',
      title: 'Create the trainer in a function for each trial',
      isSafe: false,
      build: ({ tuner }, { program }) =>
        tuner && {
          edits: withTrialFunction(program, tuner),
          effect: 'changes-results',
          cost: "Each trial takes one more CPU, and one runs at a time unless `max_concurrent_trials` is set. A result's checkpoint is under `checkpoint_path` in its metrics."
        }
    }
  ]
};

function tunersOfTrainers(program: Program): Node[] {
  return callsOf(program, /^ray\.tune\.(?:\w+\.)?Tuner$/).filter(tuner => {
    const trainer = soleOrigin(program, argumentValue(program, tuner, 'trainable', 0));
    return trainer && isCallOf(program, trainer, V2_TRAINER);
  });
}

function factsOf(program: Program, tuner?: Node): Facts {
  return {
    tuner,
    at: tuner && argumentValue(program, tuner, 'trainable', 0),
    cause: '`Tuner` is given a trainer, which in Train V2 it cannot run.',
    steps: [
      'Give `Tuner` a function of `config` that creates the trainer and calls `fit`. Its `RunConfig` needs a `name` for each trial, and `TuneReportCallback` among its `callbacks`.',
      'Set `max_concurrent_trials`, so that the trials leave CPUs for their workers.',
      'To keep the code as it is for now, set `RAY_TRAIN_V2_ENABLED=0` before Ray is imported.'
    ]
  };
}
