import { agreed, unique } from '../../core/collections';
import { isAtLeast, versionOf } from '../../core/environment/environment';
import { isRelay, type Message, passesThrough } from '../../core/output/failure';
import { matchAnyMessage, matchMessage } from '../../core/output/wording';
import { capturesOf, isReached } from '../../core/python/context';
import { executionPaths, mayRunBefore } from '../../core/python/order';
import type { Program } from '../../core/python/program';
import { type Node, valuesOf, wordsOf } from '../../core/python/syntax';
import type { ErrorEvidence } from '../../core/rules/evidence';
import { messagesOf } from '../../core/rules/last-run';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { quoted } from '../../core/text';
import { isPickledByName, pickledByValue } from '../../frameworks/common/pickling';
import { isOnRayWorker, RAY_KEYWORDS, raySends } from '../../frameworks/ray/remotes';
import {
  holdsModule,
  mayReachWorkers,
  pathEditsIn,
  sendFolder,
  workingDirs
} from './module-missing-on-worker.folders';

// `_private/function_manager.py`; the last two are from before Ray 1.7. They wrap any failure to unpickle.
const NOT_IMPORTED =
  /The (?:remote function|actor with name \S{1,200}) failed to (?:import on the worker|be imported)|This function was not imported properly/;
const NO_MODULE = /No module named '?([\w.]*\w)/;
const UNPICKLING =
  /ray\/.{0,200}:(?:_?deserialize_\w+|fetch_and_register_\w+|_load_actor_class\w*)$/;

interface Facts extends Diagnosis {
  /** The call that puts the module's folder on the notebook's `sys.path`. */
  pathEdit?: Node;
}

export const moduleMissingOnWorker: Pitfall<Facts> = {
  id: 'ray-module-missing-on-worker',
  title: 'A worker cannot import a module',
  severity: 'error',
  versions: 'All versions of Ray. `runtime_env` needs 1.6 or later.',
  explanation:
    "What comes from a module travels as its name, and the worker imports it again. A worker is another process, often on another machine: it has neither the notebook's `sys.path` nor what was installed only here.",
  doesNotHelp: [
    'Changing `sys.path` in the notebook.',
    '`working_dir: "."`, unless the module is in that same folder.'
  ],
  links: [report('ray-project/ray', 23151)],
  anchors: [
    'No module named',
    'failed to import on the',
    'failed to be imported',
    'not imported properly'
  ],
  keywords: RAY_KEYWORDS,
  example: {
    wrong: `
      %%writefile lib/features.py
      def scale(x):
          return x / 255
      # %%
      import sys
      import ray

      sys.path.append("lib")
      import features

      ray.init()

      @ray.remote
      def prepare(x):
          return features.scale(x)

      ray.get(prepare.remote(51))`,
    right: `
      %%writefile lib/features.py
      def scale(x):
          return x / 255
      # %%
      import sys
      import ray

      sys.path.append("lib")
      import features

      ray.init(runtime_env={"working_dir": "lib"})

      @ray.remote
      def prepare(x):
          return features.scale(x)

      ray.get(prepare.remote(51))`
  },

  detect: {
    error(context) {
      const { program, environment } = context;
      const isWrapper = matchMessage(context, NOT_IMPORTED) !== undefined;
      const name = (isWrapper ? matchAnyMessage : matchMessage)(context, NO_MODULE)?.[1];
      const isFound = isWrapper
        ? name !== undefined || !hasOtherCause(context)
        : isRaisedByWorker(context);
      const root = name?.split('.')[0];
      // What the notebook's own kernel lacks too is an ordinary missing package.
      if (!isFound || (!isWrapper && !root) || (root && versionOf(environment, root) === null)) {
        return undefined;
      }
      const facts = factsOf(program, root);
      const isPackage = root !== undefined && typeof versionOf(environment, root) === 'string';
      const folder = facts.pathEdit && valuesOf(facts.pathEdit).at(-1);
      const isAlreadyFixed =
        folder !== undefined &&
        workingDirs(program).some(each => wordsOf(each) === wordsOf(folder));
      return { ...facts, pathEdit: isPackage ? undefined : facts.pathEdit, isAlreadyFixed };
    },

    // Only a file that Pitstop has read is known to lie in a folder that workers do not search.
    source({ program, environment }) {
      if (pathEditsIn(program).length === 0) {
        return [];
      }
      const shipped = raySends(program).filter(
        ({ call }) =>
          isReached(program, call) &&
          executionPaths(program, call).some(([first = call]) => program.isInteractive(first))
      );
      if (shipped.length === 0 || mayReachWorkers(program, environment)) {
        return [];
      }
      return rootsNeededBy(
        program,
        shipped.flatMap(each => each.definitions)
      )
        .filter(root => typeof versionOf(environment, root) !== 'string')
        .filter(root => pathEditsIn(program).some(edit => holdsModule(program, edit, root)))
        .map(root => factsOf(program, root));
    }
  },

  fixes: [
    {
      name: 'working-dir',
      title: 'Send its folder to the workers',
      isSafe: false,
      build({ pathEdit }, { program, environment }) {
        const folder = pathEdit && valuesOf(pathEdit).at(-1);
        if (!pathEdit || !folder || isAtLeast(environment, 'ray', '1.6') === false) {
          return undefined;
        }
        return {
          edits: sendFolder(program, pathEdit, folder),
          effect: 'keeps-results',
          restart: true,
          cost: 'The whole folder is uploaded when Ray starts, and must be small. Workers run in their copy of it, so relative paths start there.'
        };
      }
    }
  ]
};

/** The top-level names of the local modules that a worker must import to unpickle these. */
function rootsNeededBy(program: Program, definitions: readonly Node[]): string[] {
  const reads = pickledByValue(program, definitions).flatMap(each => capturesOf(program, each));
  const named = [
    ...definitions,
    ...reads.flatMap(({ bindings }) =>
      bindings.flatMap(({ kind, value }) => (kind === 'definition' && value) || [])
    )
  ].filter(each => isPickledByName(program, each));
  const modules = [
    ...named.map(each => program.cellOf(each).module),
    ...reads.flatMap(({ read }) => program.modulesOf(read))
  ];
  const clauses = program.localImports.filter(({ module }) => modules.includes(module));
  return unique(
    clauses.flatMap(
      ({ node }) => (program.bindingAt(node)?.imported ?? node.text).split('.')[0] ?? []
    )
  );
}

function isRaisedByWorker(context: ErrorEvidence): boolean {
  const { message, chain } = context;
  const { exception, frames } = message;
  const isImportError = /^(?:ModuleNotFound|Import|RaySystem|RayTask)Error/.test(exception ?? '');
  // A driver, too, can lack a module that a worker's result needs.
  const isInTask = chain.some(each => isOnRayWorker({ message: each }));
  const isUnpickling =
    passesThrough(frames, /function_manager/) && passesThrough(frames, UNPICKLING);
  const isBare = exception === 'RaySystemError' && frames.length === 0 && chain.length === 1;
  // Code that tries an optional import may go on, and fail for another reason.
  const isHandled = chain
    .slice(chain.indexOf(message) + 1)
    .some(
      later =>
        isOnRayWorker({ message: later }) &&
        !isRelay(later) &&
        !matchMessage({ message: later }, NO_MODULE)
    );
  return isImportError && !isHandled && (isInTask || isUnpickling || isBare);
}

/** Whether the error inside Ray's is there, and is not about a module. */
function hasOtherCause(context: ErrorEvidence): boolean {
  const isOther = (message: Message): boolean =>
    message.exception !== undefined &&
    !isRelay(message) &&
    !matchMessage({ message }, NOT_IMPORTED);
  return messagesOf(context).some(isOther) || /\n[^\S\n]*[\w.]*Error: /.test(context.message.text);
}

function factsOf(program: Program, root?: string): Facts {
  const imports = program.imports
    .filter(({ imported }) => imported?.split('.')[0] === root)
    .map(({ node }) => node);
  const all = [
    ...imports,
    ...program.starImports.filter(({ text }) => text.split('.')[0] === root)
  ];
  const at = all.find(node => !program.isImported(node)) ?? all[0];
  const edits = pathEditsIn(program).filter(edit => at && mayRunBefore(program, edit, at));
  const written = edits.find(edit => root && holdsModule(program, edit, root));
  const pathEdit = written ?? agreed(edits);
  const reason = pathEdit
    ? ` ${quoted(pathEdit.text)} changes the path of this process alone.`
    : '';
  return {
    cause: `A worker cannot import ${root ? quoted(root) : 'a module that its code needs'}.${reason}`,
    at: at?.statement(),
    pathEdit,
    steps: [
      'For your own code, pass `runtime_env={"working_dir": folder}` to `ray.init`, with the folder that it is imported from. Or define it in the notebook.',
      'For a package, install it on every machine, or pass `runtime_env={"pip": [name]}`. Its name for pip may not be the one that is imported.',
      'Either takes effect only after `ray.shutdown()`.'
    ]
  };
}
