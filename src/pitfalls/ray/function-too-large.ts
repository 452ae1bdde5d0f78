import { agreed, unique } from '../../core/collections';
import { freshName, insertBefore, provideModule } from '../../core/edits/statements';
import { effectsOfCall } from '../../core/effects/effects';
import { matchMessage } from '../../core/output/wording';
import { isCaught } from '../../core/python/certainty';
import { callPaths, callsRunBy, isReached, localCallPaths } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { isCallOf } from '../../core/python/imports';
import { runsBefore } from '../../core/python/order';
import type { Program } from '../../core/python/program';
import {
  definedName,
  functionAround,
  type Node,
  outermostStatement,
  rootName
} from '../../core/python/syntax';
import { constantOf, dependencies, originCalls } from '../../core/python/values';
import { isUnrun } from '../../core/rules/last-run';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { listOf, quoted } from '../../core/text';
import { failedSends, type Send, sendsOf } from '../../frameworks/common/pickling';
import { conventions } from '../../frameworks/conventions';
import { arraysOf, bytesOf } from '../../frameworks/ray/arrays';
import { rayTarget } from '../../frameworks/ray/calls';
import {
  accountOf,
  bindInside,
  type CapturedValue,
  valuesCapturedBy
} from '../../frameworks/ray/captures';
import { RAY_KEYWORDS, rayCalls, raySends } from '../../frameworks/ray/remotes';
import { writtenIn } from './readonly-array.sources';

// `check_oversized_function` in `_private/utils.py`, and `tune/experiment/experiment.py`. From source and runs.
const MESSAGE = /The (?:remote function|actor) (\S{1,300}) is (too|very) large \((\d+)( MiB)?/;
const TUNE = /The Trainable\/training function is too large for grpc resource limit/;
const MAKES_LITTLE =
  /^(?:ray\.(?!get$)|os\.|pathlib\.|logging\.|(?:len|int|float|str|torch\.device)$)/;
const MIB = 2 ** 20;
/** Ray warns above the first, and refuses above the second (`ray_constants.py`). */
const [LARGE, TOO_LARGE] = [10 ** 7, 10 ** 8];

interface Facts extends Diagnosis {
  captured: CapturedValue[];
  /** The calls that send the functions. */
  sends: Node[];
}

export const functionTooLarge: Pitfall<Facts> = {
  id: 'ray-function-too-large',
  title: "A worker's function captures a large global",
  severity: 'error',
  versions: 'Releases of Ray since July 2021.',
  explanation:
    'Every global that a function uses is pickled into the function itself, and Ray refuses a function above 95 MiB. ' +
    'Data belongs in the object store, which keeps one copy for all the workers of a machine.',
  links: [report('ray-project/ray', 17133)],
  anchors: ['is too large (', 'is very large (', 'too large for grpc'],
  keywords: RAY_KEYWORDS,
  example: {
    wrong: `
      import numpy as np
      import ray

      data = np.zeros((20_000, 1_000))

      @ray.remote
      def total():
          return data.sum()

      ray.get(total.remote())`,
    right: `
      import numpy as np
      import ray

      data = np.zeros((20_000, 1_000))

      @ray.remote
      def total(rows):
          return rows.sum()

      ray.get(total.remote(ray.put(data)))`
  },

  detect: {
    error(context) {
      const [isFound, name = '', degree, amount, isMib] = matchMessage(context, MESSAGE) ?? [];
      if (!isFound && !matchMessage(context, TUNE)) {
        return undefined;
      }
      const { program } = context;
      const failed = failedSends(context, sendsOf(program));
      const named = failed.filter(({ definitions }) =>
        definitions.some(each => definedName(each) === name.split('.').at(-1))
      );
      const sends = named.length > 0 ? named : failed;
      const all = valuesCapturedBy(
        program,
        sends.flatMap(({ definitions }) => definitions)
      );
      const bytes = amount === undefined ? undefined : Number(amount) * (isMib ? MIB : 1);
      const captured = likelyLarge(program, all, bytes ?? TOO_LARGE);

      const isReference = ({ read }: CapturedValue): boolean =>
        originCalls(program, read).some(call => isCallOf(program, call, /^ray\.put$/));
      return {
        ...factsOf(program, captured, sends, bytes),
        isAlreadyFixed: all.some(
          each => isReference(each) && (captured.length === 0 || isUnrun(program, each.read))
        ),
        severity: degree === 'very' ? 'notice' : undefined
      };
    },

    source({ program }) {
      if (!arraysOf(program).some(array => (bytesOf(program, array) ?? 0) > TOO_LARGE)) {
        return [];
      }
      const sends = raySends(program).filter(
        ({ call, kind }) => kind === 'core' && isReached(program, call) && !isCaught(call)
      );
      return sends.flatMap(send =>
        valuesCapturedBy(program, send.definitions).flatMap(captured => {
          const bytes = sizeOf(program, captured) ?? 0;
          return bytes > TOO_LARGE ? [factsOf(program, [captured], [send], bytes)] : [];
        })
      );
    }
  },

  fixes: [
    {
      name: 'object-store',
      title: 'Put it in the object store',
      isSafe: true,
      build({ captured, sends }, { program }) {
        const [place] = program.inOrder(sends.map(outermostStatement));
        if (!place || captured.some(each => !canBeStored(program, each, place))) {
          return undefined;
        }
        const ray = provideModule(program, 'ray', 'ray', place);
        const edits = captured.flatMap(each => {
          const name = each.read.text;
          const reference = freshName(program, `${name}_ref`);
          return [
            insertBefore(place, [`${reference} = ${ray.name}.put(${name})`]),
            bindInside(each.definition, [name], [`${name} = ${ray.name}.get(${reference})`])
          ];
        });
        const isData = captured.every(({ read }) =>
          dependencies(program, read).some(node =>
            isCallOf(program, node, /^(?:numpy|pandas|sklearn\.datasets)\./)
          )
        );
        // Where the notebook calls the function itself, that would go on seeing the stored copy.
        const isCalledHere = captured.some(({ definition }) =>
          localCallPaths(program, definition.child('body') ?? definition).some(
            ([first]) => first?.is('call') && !functionAround(first)
          )
        );
        return {
          edits: [...ray.edits, ...edits],
          effect: isData && !isCalledHere ? 'keeps-results' : 'changes-results',
          cost: 'It stays in the object store until Ray shuts down. Each call fetches it afresh, and its arrays are read-only.'
        };
      }
    }
  ]
};

function factsOf(
  program: Program,
  captured: CapturedValue[],
  sends: readonly Send[],
  bytes?: number
): Facts {
  const [first] = captured;
  const names = unique(captured.map(({ read }) => quoted(read.text)));
  const size =
    bytes === undefined ? 'is too large for Ray' : `comes to ${Math.round(bytes / MIB)} MiB`;
  const others = names.length > 1 ? ` It also captures ${listOf(names.slice(1))}.` : '';
  return {
    cause: first
      ? `${accountOf(program, first)}.${others} With that, the function ${size}.`
      : `With the globals that it uses, a function for the workers ${size}.`,
    at: first?.read,
    captured,
    sends: sends.map(({ call }) => call),
    steps: [
      'Pass the data as an argument: `f.remote(ray.put(data))`, or `tune.with_parameters(f, data=data)` in Tune.',
      'Or load it inside the function.'
    ]
  };
}

function sizeOf(program: Program, { read }: CapturedValue): number | undefined {
  return agreed(
    flowOf(program)
      .originsOf(read)
      .map(origin => bytesOf(program, origin))
  );
}

/** The arrays whose shapes account for the size or, failing those, all that may be large. */
function likelyLarge(program: Program, all: CapturedValue[], bytes: number): CapturedValue[] {
  const measured = all.filter(each => (sizeOf(program, each) ?? 0) > LARGE);
  const total = measured.reduce((sum, each) => sum + (sizeOf(program, each) ?? 0), 0);
  const isSmall = (node: Node): boolean =>
    node.is('call')
      ? rayTarget(node) !== undefined || isCallOf(program, node, MAKES_LITTLE)
      : node.find('identifier', 'binary_operator').length === 0;
  const unknown = all.filter(
    each =>
      sizeOf(program, each) === undefined &&
      constantOf(program, each.read) === undefined &&
      !flowOf(program).originsOf(each.read).every(isSmall)
  );
  return total > 0.9 * bytes ? measured : [...measured, ...unknown];
}

/** Whether a value can be put just before a statement, and its function can do with a fetched copy. */
function canBeStored(program: Program, { definition, read }: CapturedValue, place: Node): boolean {
  const atPlace = program.bindingsOf(place, read.text);
  const isThere =
    program.inSameModule(definition, place) &&
    program
      .bindingsOf(read, read.text)
      .every(binding => atPlace.includes(binding) && program.precedes(binding.node, place));
  const isWritten =
    writtenIn(program, definition).some(node => rootName(node)[0]?.text === read.text) ||
    effectsOfCall(program, definition, conventions).shown.has(read.text);
  const runsEarlier = callPaths(program, definition.child('body') ?? definition).some(
    ([first]) => first?.is('call') && !functionAround(first) && program.precedes(first, place)
  );
  const isRayLater = rayCalls(program, 'init').some(
    call =>
      program.inSameProgram(call, place) &&
      isReached(program, call) &&
      (callsRunBy(program, place).includes(call) || !runsBefore(program, call, place))
  );
  const isVisible = functionAround(place)?.contains(definition) ?? true;
  return isThere && isVisible && !isWritten && !runsEarlier && !isRayLater;
}
