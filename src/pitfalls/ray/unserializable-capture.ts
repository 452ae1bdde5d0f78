import { reachable, unique } from '../../core/collections';
import { UnsafeEdit } from '../../core/edits/edit';
import { isAtLeast } from '../../core/environment/environment';
import { isUserFrame, passesThrough } from '../../core/failure/failure';
import { said, saidAnywhere, squeezed } from '../../core/failure/wording';
import { isCaught, isOnRayWorker, rayCalls, raySends } from '../../core/frameworks/ray';
import {
  accountOf,
  bindInside,
  type CapturedValue,
  valuesCapturedBy
} from '../../core/frameworks/ray-captures';
import { failedSends, type Send, sendsOf } from '../../core/frameworks/shipping';
import { suspects } from '../../core/incident';
import { type Diagnosis, type Incident, type Pitfall, report } from '../../core/pitfall';
import { functionsPickledWith, isReached, routesTo } from '../../core/python/context';
import { callsOf } from '../../core/python/imports';
import { scopeOf } from '../../core/python/names';
import type { Program } from '../../core/python/program';
import { functionAround, type Node, valuesOf } from '../../core/python/syntax';
import { escapeRegExp, quoted } from '../../core/text';
import { kindOf } from './unserializable-capture.objects';

// Ray's own words: `_raylet.pyx`, `function_manager.py`, `remote_function.py` and
// `util/check_serialize.py`. From source and runs.
const RAY_SAYS =
  /Could not serialize the (?:function|argument|actor class|put value) |!!! FAIL serialization:/;
// Python's, cloudpickle's and multiprocessing's, and TensorFlow's for a dataset.
const PICKLER_SAYS =
  /[Cc]an(?:'t|not) pickle |cannot (?:be pickled|serialize '\S+' object)|only be shared between processes through inheritance|Cannot convert a Tensor of dtype (?:variant|resource) to a NumPy array/;
/** That is ray-lazy-module-capture. */
const LAZY_MODULE = /pickle '?\w*LazyLoader/;

interface Facts extends Diagnosis {
  captured: CapturedValue[];
}

export const unserializableCapture: Pitfall<Facts> = {
  id: 'ray-unserializable-capture',
  title: "A worker's function takes along something that cannot be pickled",
  severity: 'error',
  versions: 'All versions of Ray, and `horovod.run`.',
  explanation:
    'A function or class reaches its worker as a pickle, with its arguments and every global that it uses. ' +
    'Locks, connections, open files and `tf.data` datasets belong to one process and cannot be pickled. What the worker makes itself does not travel.',
  doesNotHelp: ['Passing the object as an argument, or through `ray.put`: those are pickled too.'],
  links: [report('ray-project/ray', 30972)],
  anchors: [
    'Could not serialize the',
    ' serialization: ',
    "an't pickle",
    'annot pickle',
    'cannot be pickled',
    "cannot serialize '",
    'through inheritance',
    'Cannot convert a Tensor of dtype'
  ],

  diagnose(incident) {
    const { program, message } = incident;
    const isRays = said(incident, RAY_SAYS) !== undefined;
    if ((!isRays && !said(incident, PICKLER_SAYS)) || saidAnywhere(incident, LAZY_MODULE)) {
      return undefined;
    }
    const isSure = isRays || isUnderSender(incident);
    const sends = failedSends(incident, isSure ? sendsOf(program) : raySends(program));
    const definitions = sends.flatMap(each => each.definitions);
    // An error on a worker is about a task's result, or about what the task sends on.
    const isAboutResult = isOnRayWorker(incident) && !message.frames.some(isUserFrame);
    const facts = isAboutResult
      ? undefined
      : (blameCapture(incident, definitions) ?? blameArgument(incident, sends));
    if (!isSure) {
      const isBare = message.exception !== undefined && message.frames.every(isUserFrame);
      return isBare && !picklesByItself(incident) ? facts : undefined;
    }
    const what = isAboutResult ? 'A task returns' : 'What is sent to a worker holds';
    const unknown = factsOf(`${what} an object that cannot be pickled.`);
    return facts ?? { ...unknown, isMended: makesOwnCopy(program, definitions) };
  },

  check({ program, environment }) {
    const sends = raySends(program).filter(
      ({ call }) => isReached(program, call) && !routesTo(program, call).flat().some(isCaught)
    );
    if (
      sends.length === 0 ||
      callsOf(program, /\.register_(?:custom_)?serializer$|^copyreg\./).length > 0
    ) {
      return [];
    }
    // In graph mode a dataset fails in other ways, or not at all.
    const isEager = isAtLeast(environment, 'tensorflow', '2.0') !== false;
    return valuesCapturedBy(
      program,
      sends.flatMap(each => each.definitions)
    ).flatMap(captured => {
      const kind = kindOf(program, captured.read);
      const isFound = kind && (isEager || !kind.noun.includes('tf.data'));
      return isFound ? [captureFacts(program, [captured])] : [];
    });
  },

  remedies: [
    {
      name: 'make-inside',
      title: 'Make it inside the function',
      givesUpNothing: false,
      plan({ captured }, { program }) {
        const kinds = captured.map(({ read }) => kindOf(program, read));
        if (kinds.some(kind => kind?.ownCopy === 'wrong')) {
          return undefined;
        }
        const edits = captured.map(each => {
          const lines = recipeOf(program, each).flatMap(({ text }) => text.split(/\r?\n/));
          return bindInside(each, lines);
        });
        const isSame = kinds.every(kind => kind?.ownCopy === 'same');
        return {
          edits,
          effect: isSame ? 'keeps-results' : 'changes-results',
          cost: isSame
            ? 'Each call makes its own, from the start. Files that it reads must be on every machine.'
            : "Each call makes its own, which shares nothing with the notebook's or with another call's. A lock then keeps nobody out: put what it guards into an actor."
        };
      }
    }
  ]
};

function factsOf(cause: string, at?: Node, captured: CapturedValue[] = []): Facts {
  return {
    cause,
    at,
    captured,
    steps: [
      "Make the object inside the task, or in the actor's `__init__`, from plain values such as a path.",
      'For what workers must share, use an actor or `ray.util.queue.Queue`.',
      '`ray.util.inspect_serializability(f)` searches a function for what cannot be pickled.'
    ]
  };
}

function captureFacts(program: Program, captured: [CapturedValue, ...CapturedValue[]]): Facts {
  const [first] = captured;
  const noun = kindOf(program, first.read)?.noun;
  const cause = `${accountOf(program, first)}. ${noun ? `That is ${noun}, and` : 'That'} cannot be pickled.`;
  return factsOf(cause, first.read, captured);
}

/** Whether Ray or Horovod was pickling, and not the user's own code or another library. */
function isUnderSender(incident: Incident): boolean {
  const { frames } = incident.message;
  const own = frames.filter(isUserFrame).at(-1);
  const below = frames.slice(own ? frames.lastIndexOf(own) + 1 : 0);
  const isDataset = said(incident, /Tensor of dtype/) !== undefined;
  return (
    passesThrough(frames, /\bray\/cloudpickle\//) ||
    (passesThrough(below, /cloudpickle/) &&
      (isDataset || passesThrough(below, /\/(?:ray|horovod)\//)))
  );
}

function picklesByItself(incident: Incident): boolean {
  const pickles = callsOf(
    incident.program,
    /^(?:_?pickle|copy|dill|joblib|multiprocessing)\.|^torch\.save$/
  );
  return pickles.some(({ cell }) => cell.id === incident.failedCell?.id);
}

/** The globals that Ray's report names, or that are of a kind which gives this error. */
function blameCapture(incident: Incident, definitions: Node[]): Facts | undefined {
  const { program } = incident;
  const all = valuesCapturedBy(program, definitions);
  const isNamed = ({ read }: CapturedValue): boolean =>
    saidAnywhere(
      incident,
      new RegExp(`FailTuple\\(${escapeRegExp(read.text)} \\[(?:obj|path)=`)
    ) !== undefined;
  const known = all.filter(({ read }) => kindOf(program, read));
  const fitting = known.filter(({ read }) => fits(incident, read));
  const [first, ...others] = unique([...all.filter(isNamed), ...fitting]);
  // The pickler stops at the first, and would stop at each of the others next.
  return (
    first &&
    captureFacts(program, [first, ...unique([...others, ...known]).filter(each => each !== first)])
  );
}

function blameArgument(incident: Incident, sends: readonly Send[]): Facts | undefined {
  const { program } = incident;
  const calls = [...sends.map(({ call }) => call), ...suspects(incident, rayCalls(program, 'put'))];
  const at = calls.flatMap(valuesOf).find(value => fits(incident, value));
  const noun = at && kindOf(program, at)?.noun;
  return (
    at &&
    factsOf(`${quoted(at.text)} is passed to Ray. That is ${noun}, and cannot be pickled.`, at)
  );
}

function fits(incident: Incident, value: Node): boolean {
  const error = kindOf(incident.program, value)?.error;
  return error !== undefined && incident.chain.some(message => said({ message }, error));
}

/** Whether a shipped function repeats one of the notebook's own assignments. */
function makesOwnCopy(program: Program, definitions: Node[]): boolean {
  const outer = program
    .find('assignment')
    .filter(each => !functionAround(each) && each.child('right')?.is('call'));
  return functionsPickledWith(program, definitions)
    .flatMap(each => each.find('assignment'))
    .some(inner => outer.some(({ text }) => squeezed(text) === squeezed(inner.text)));
}

/** The assignments that make a captured value, if they would do the same inside its function. */
function recipeOf(program: Program, { definition, read }: CapturedValue): Node[] {
  const body = definition.child('body')?.children[0] ?? definition;
  const makingOfName = (name: Node): Node => {
    const [binding, ...others] = program.bindingsOf(name);
    const statement = binding?.node.statement();
    const isSimple = binding?.value?.is('call') && binding.value.parent?.parent === statement;
    if (
      !statement?.parent?.is('module') ||
      !isSimple ||
      others.length > 0 ||
      /"""|'''/.test(statement.text)
    ) {
      throw new UnsafeEdit('the object is not made by one plain assignment', name);
    }
    return statement;
  };
  const readsIn = (statement: Node): Node[] =>
    program.cellOf(statement).reads.filter(each => statement.contains(each));
  const recipe = reachable([makingOfName(read)], statement =>
    readsIn(statement)
      .filter(name => kindOf(program, name))
      .map(makingOfName)
  );
  for (const name of recipe.flatMap(statement => statement.find('identifier'))) {
    const isMade = name.field === 'left';
    const isInput =
      recipe.some(each => readsIn(each).includes(name)) && !kindOf(program, name) && !scopeOf(name);
    const inside = program.bindingsOf(body, name.text);
    const isChanged = inside.some(
      each => !each.imported && !program.bindingsOf(name).includes(each)
    );
    if ((isMade && inside.some(({ scope }) => scope)) || (isInput && isChanged)) {
      throw new UnsafeEdit('a name means something else in the function', name);
    }
  }
  return program.inOrder(recipe);
}
