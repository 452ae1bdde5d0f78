import { reachable } from '../../core/collections';
import { isUnconditional } from '../../core/python/certainty';
import { flowOf } from '../../core/python/flow';
import { isCallOf, methodCalls } from '../../core/python/imports';
import { Program } from '../../core/python/program';
import { argumentsOf, functionAround, type Node, receiverOf } from '../../core/python/syntax';
import { matchMessage } from '../../core/output/wording';
import { originCalls } from '../../core/python/values';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { usesApi } from '../../frameworks/common/usage';
import { sentToRay, rayKeywords } from '../../frameworks/ray/remotes';
import { TUNE_KEYWORDS } from '../../frameworks/ray/train';

// `argparse`, under the name of Ray's `_private/workers/default_worker.py`. From a run.
const MESSAGE =
  /default_worker\.py: error: (?:unrecognized arguments|the following arguments are required)/;

export const argparseInWorker: Pitfall = {
  id: 'ray-argparse-in-worker',
  title: "A worker parses Ray's own command line",
  severity: 'error',
  versions: 'All versions of Ray.',
  explanation:
    "Ray starts its workers with options of its own, and not with your script's. `parse_args()` and Hydra refuse those and exit, which Ray reports as the death of a worker.",
  doesNotHelp: [
    '`parse_known_args()` or `parse_args([])`: the worker then runs, but with the defaults in place of the options that you gave.'
  ],
  links: [report('ray-project/ray', 16878)],
  anchors: ['default_worker.py: error: '],
  keywords: [
    ...rayKeywords('parse_args()', '.remote'),
    ...rayKeywords('parse_args()', 'Trainer'),
    ...TUNE_KEYWORDS.map(words => [...words, 'parse_args()'])
  ],
  fixes: [],

  example: {
    wrong: `
      import argparse
      from ray import tune

      def trial(config):
          options = argparse.ArgumentParser().parse_args()
          fit(options, config)

      tune.Tuner(trial).fit()`,
    right: `
      import argparse
      from ray import tune

      def trial(config, options):
          fit(options, config)

      options = argparse.ArgumentParser().parse_args()
      tune.Tuner(tune.with_parameters(trial, options=options)).fit()`
  },

  detect: {
    error: context => matchMessage(context, MESSAGE) && diagnosisOf(parsesOf(context.program)[0]),
    source: ({ program }) => parsesOf(program).map(diagnosisOf)
  }
};

/** The calls of `parse_args()` that a function which is sent to Ray is sure to make. */
function parsesOf(program: Program): Node[] {
  const calls = methodCalls(program, /^parse_args$/).filter(
    call =>
      argumentsOf(call).length === 0 &&
      originCalls(program, receiverOf(call)).some(made =>
        isCallOf(program, made, /^argparse\.ArgumentParser$/)
      )
  );
  if (calls.length === 0 || usesApi(program, /^sys\.argv$/)) {
    return [];
  }
  const sureCallsIn = (definition: Node): Node[] =>
    definition
      .find('call')
      .filter(call => functionAround(call) === definition && isUnconditional(call));
  const functions = reachable(
    sentToRay(program).filter(each => each.is('function_definition')),
    each => sureCallsIn(each).flatMap(call => flowOf(program).targetsOf(call))
  );
  return functions.flatMap(sureCallsIn).filter(call => calls.includes(call));
}

function diagnosisOf(at: Node | undefined): Diagnosis {
  return {
    at,
    cause:
      "The command line is parsed on one of Ray's workers, where it holds Ray's options and none of yours.",
    steps: [
      'Parse it once on the driver, under `if __name__ == "__main__":`, and pass the result as an argument or in the config.'
    ]
  };
}
