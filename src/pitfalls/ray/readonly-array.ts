import { isDefined } from '../../core/collections';
import { type Edit, insertAt, wrap } from '../../core/edits/edit';
import { insertAtTop, provideModule } from '../../core/edits/statements';
import { isUserFrame } from '../../core/output/failure';
import { matchMessage } from '../../core/output/wording';
import { isCaught } from '../../core/python/certainty';
import { conditionsAround } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { isCallOf, methodCalls } from '../../core/python/imports';
import { assignedValue } from '../../core/python/names';
import type { Program } from '../../core/python/program';
import { attributeStores, libraryName, loopedOver } from '../../core/python/queries';
import { argument, type Node, receiverOf, rootName, valuesOf } from '../../core/python/syntax';
import { areSame, argumentValue, constantOf, dependencies } from '../../core/python/values';
import { failingCode } from '../../core/rules/error-context';
import type { ErrorEvidence } from '../../core/rules/evidence';
import { failedCode, functionsOfFrame } from '../../core/rules/last-run';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { quoted } from '../../core/text';
import { overlaps } from '../../core/workspace/cell';
import { functionsRunFor, pickledIn } from '../../frameworks/common/pickling';
import { arraysOf, isNewArray } from '../../frameworks/ray/arrays';
import { rayTarget } from '../../frameworks/ray/calls';
import { isOnRayWorker, RAY_KEYWORDS, usesRay } from '../../frameworks/ray/remotes';
import { holdsArray, type Source, sourcesOf, writtenIn } from './readonly-array.sources';

// NumPy's `PyArray_FailUnlessWriteable` and `setflags`, and Cython's memory views. From runs and reports.
const MESSAGE =
  /(?:assignment destination|array|WRITEBACKIFCOPY base) is read-only|cannot set WRITEABLE flag to True/;
/** The calls that give read-only arrays with or without Ray. */
const READ_ONLY_MAKERS =
  'frombuffer|memmap|broadcast_to|imread|diag|diagonal|sliding_window_view|as_strided|to_numpy';

interface Facts extends Diagnosis {
  written?: Node;
  sources: Source[];
}

export const readonlyArray: Pitfall<Facts> = {
  id: 'ray-readonly-array',
  title: "An array from Ray's object store is read-only",
  severity: 'error',
  versions: 'All versions of Ray.',
  explanation:
    "A NumPy array that arrives as a task's argument or from `ray.get` is a view of memory that all workers share, so nothing may write to it. " +
    "A copy is the process's own.",
  doesNotHelp: ['`setflags(write=True)`, which NumPy refuses for such an array.'],
  links: [report('ray-project/ray', 369), report('ray-project/ray', 13360)],
  anchors: ['is read-only', 'cannot set WRITEABLE'],
  keywords: RAY_KEYWORDS,
  example: {
    wrong: `
      import numpy as np
      import ray

      @ray.remote
      def clip(x):
          x[x > 1] = 1
          return x

      ray.get(clip.remote(np.arange(5)))`,
    right: `
      import numpy as np
      import ray

      @ray.remote
      def clip(x):
          x = x.copy()
          x[x > 1] = 1
          return x

      ray.get(clip.remote(np.arange(5)))`
  },

  detect: {
    error(context) {
      if (!matchMessage(context, MESSAGE)) {
        return undefined;
      }
      const { program } = context;
      const candidates = candidatesOf(context);
      const facts = candidates.map(written =>
        factsOf(written, sourcesOf(program, written).filter(isDefined))
      );
      const shared = facts.find(({ sources }) => sources.length > 0);
      if (shared) {
        return shared;
      }
      const lists = candidates
        .flatMap(rootName)
        .flatMap(name => program.bindingsOf(name))
        .flatMap(each => loopedOver(each) ?? []);
      const made = [...candidates, ...lists].flatMap(each => dependencies(program, each));
      // Without the source, the line that the traceback quotes is all there is.
      const quote = candidates.length === 0 ? (failingCode(context) ?? '') : '';
      const hasOtherCause =
        made.some(node => isReadOnlyAnyway(program, node)) ||
        new RegExp(`^[^#]*\\.(?:(?:${READ_ONLY_MAKERS})\\(|values\\[)`).test(quote) ||
        locksArrays(program, candidates);
      if (!isOnRayWorker(context) || hasOtherCause) {
        return undefined;
      }
      const isAlreadyFixed = made.some(node => /^(?:deep)?copy$/.test(libraryName(program, node)));
      return { ...factsOf(undefined, []), isAlreadyFixed };
    },

    source({ program }) {
      if (!usesRay(program) || !arraysOf(program).some(each => isNewArray(program, each))) {
        return [];
      }
      const writes = program.parsedCells
        .flatMap(({ root }) => writtenIn(program, root))
        .filter(each => program.isUsed(each));
      return writes.flatMap(written => {
        // `a[0] += 1` writes to `a`, where that is an array.
        const sources = sourcesOf(program, written.child('value') ?? written);
        const isSure = (source?: Source): source is Source =>
          !!source?.isWhole && holdsArray(program, source);
        const isAboutFlag = [written.statement(), ...conditionsAround(written)]
          .flatMap(code => code.find('attribute', 'subscript', 'call'))
          .some(
            node =>
              node.child('attribute')?.text === 'flags' || libraryName(program, node) === 'setflags'
          );
        const isFound = sources.length > 0 && !isCaught(written) && !isAboutFlag;
        return isFound && sources.every(isSure) ? [factsOf(written, sources)] : [];
      });
    }
  },

  fixes: [
    {
      name: 'copy',
      title: 'Write to a copy',
      isSafe: true,
      build({ written, sources }, { program }) {
        const isKept = sources.every(
          ({ node }) => node.is('call') || (written && keeps(program, node, written))
        );
        return {
          edits: sources.flatMap(source => copy(program, source)),
          effect: isKept ? 'keeps-results' : 'changes-results',
          cost: 'The copy takes memory, and no other process sees what is written to it: a task must return what it has changed.'
        };
      }
    }
  ]
};

/** What the failed line writes to or, where a library does the writing, what the line passes to it. */
function candidatesOf(context: ErrorEvidence): Node[] {
  const { program, message, userFrames } = context;
  const line = userFrames.at(-1);
  const functions = functionsOfFrame(context);
  if (functions.length > 0 && !functions.some(each => line && each.contains(line))) {
    return functions.flatMap(each => writtenIn(program, each));
  }
  if (!line || (functions.length === 0 && isOnRayWorker(context))) {
    // Where no frame tells the place, it is in the failed cell or in what that has sent.
    const isElsewhere = !isOnRayWorker(context) && message.frames.length > 0;
    const cells = [failedCode(context)].filter(isDefined);
    const shipped = functionsRunFor(program, pickledIn(context));
    return isElsewhere
      ? []
      : [...shipped, ...(isOnRayWorker(context) ? [] : cells)].flatMap(each =>
          writtenIn(program, each)
        );
  }
  const writes = writtenIn(program, program.cellOf(line).root);
  const own = writes.filter(node => overlaps(node, line));
  const passed = program.calls
    .filter(call => overlaps(call, line) && !rayTarget(call))
    .flatMap(valuesOf);
  const isInLibrary = !message.frames.slice(-1).every(isUserFrame);
  return isInLibrary || own.length === 0 ? [...own, ...passed] : own;
}

function isReadOnlyAnyway(program: Program, node: Node): boolean {
  const isFrameValues = node.child('attribute')?.text === 'values' && node.field !== 'function';
  return (
    isFrameValues ||
    new RegExp(`^(?:${READ_ONLY_MAKERS})$`).test(libraryName(program, node)) ||
    isCallOf(program, node, /\bImage\.open$/) ||
    (node.is('call') && argumentValue(program, node, 'mmap_mode') !== undefined)
  );
}

/** Whether the code itself makes one of these arrays read-only. */
function locksArrays(program: Program, arrays: readonly Node[]): boolean {
  const isOff = (value?: Node): boolean =>
    [false, 0].includes(constantOf(program, value) as number);
  const locked = [
    ...methodCalls(program, /^setflags$/)
      .filter(call => isOff(argument(call, 'write', 0)))
      .map(receiverOf),
    ...attributeStores(program, 'writeable')
      .filter(store => isOff(assignedValue(store)))
      .map(store => store.child('left')?.child('object')?.child('object'))
  ];
  return locked.some(each => arrays.some(array => areSame(program, each, array)));
}

function factsOf(written: Node | undefined, sources: Source[]): Facts {
  const from = sources[0]?.node;
  const origin = from?.is('call') ? quoted(from.text) : `the argument ${quoted(from?.text ?? '')}`;
  return {
    cause: written
      ? `${quoted(written.text)} comes from ${origin}, which is a read-only view of the object store.`
      : 'A worker writes to a read-only array, as are all that come from the object store.',
    at: written,
    written,
    sources,
    steps: [
      'Copy the array before writing to it, as in `x = x.copy()`, and return it if others need the change.'
    ]
  };
}

/** Whether a function keeps or returns what it has written to its parameter. */
function keeps(program: Program, parameter: Node, written: Node): boolean {
  const owner = parameter.enclosing('function_definition');
  const returned = owner?.find('return_statement').flatMap(each => each.find('identifier')) ?? [];
  // A caller in the same process sees what is written to its argument.
  const isCalledHere = owner && !flowOf(program).callersOf(owner).every(rayTarget);
  return (
    !isCalledHere &&
    (rootName(written)[0]?.text === 'self' ||
      returned.some(name => sourcesOf(program, name).some(source => source?.node === parameter)))
  );
}

/** `.copy()` is shallow on a list or a dict, and fails on a default of `None`. */
function copy(program: Program, { node, isWhole }: Source): Edit[] {
  const isArray = isWhole && !node.parent?.is('default_parameter', 'typed_default_parameter');
  const owner = node.is('call') ? undefined : node.enclosing('function_definition', 'lambda');
  if (isArray) {
    return [
      owner
        ? insertAtTop(owner, [`${node.text} = ${node.text}.copy()`])
        : insertAt(node.cell, node.end, '.copy()')
    ];
  }
  const module = provideModule(program, 'copy', 'copy', node.topStatement());
  const opening = `${module.name}.deepcopy(`;
  const edits = owner
    ? [insertAtTop(owner, [`${node.text} = ${opening}${node.text})`])]
    : wrap(node, opening, ')');
  return [...module.edits, ...edits];
}
