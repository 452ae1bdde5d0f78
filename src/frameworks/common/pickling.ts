/** Which of a notebook's functions are pickled and sent to other processes. */

import { reachable, unique } from '../../core/collections';
import { lineageOf } from '../../core/python/classes';
import { callsIn, capturesOf, functionsPickledWith } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { isCallOf, ownName, refersTo } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import { libraryName } from '../../core/python/queries';
import {
  argument,
  classOf,
  decoratorsOf,
  definedName,
  functionAround,
  methodsOf,
  type Node,
  type NodeType,
  receiverOf,
  valuesOf
} from '../../core/python/syntax';
import type { RunContext } from '../../core/rules/evidence';
import { failedCode } from '../../core/rules/last-run';
import { overlaps } from '../../core/workspace/cell';
import { rayTarget } from '../ray/calls';

const SENDER = /^(?:ray|horovod|cloudpickle|joblib|dask|distributed|pyspark|zoo|bigdl)\./;
const SENDING_METHOD =
  /^(?:run|run_remote|execute|execute_single|submit|map|map_batches|flat_map)$/;
const WRAPPER = /^(?:functools\.partial|ray\.(?:remote|tune\.with_\w+))$/;
const DEFINITIONS: NodeType[] = ['function_definition', 'class_definition', 'lambda'];

export interface Send {
  call: Node;
  definitions: Node[];
}

/** Each call that sends some of the notebook's functions and classes to workers. */
export function sendsOf(program: Program): Send[] {
  return program.calls
    .map(call => ({ call, definitions: sentBy(program, call) }))
    .filter(({ definitions }) => definitions.length > 0);
}

/** The functions and classes that the failed code sent to workers. */
export function pickledIn(context: RunContext): Node[] {
  return unique(failedSends(context, sendsOf(context.program)).flatMap(each => each.definitions));
}

/** Those of the sends that the failed code made. */
export function failedSends<T extends Send>(context: RunContext, sends: readonly T[]): T[] {
  const { program, userFrames } = context;
  const code = failedCode(context);
  const used = reachable(code ? [code] : [], node => usedBy(program, node));
  // The traceback is the best witness; without its frames, whatever the failed cell leads to.
  const candidates = [
    sends.filter(({ call }) => userFrames.some(line => overlaps(line, call))),
    sends.filter(({ call }) => used.some(node => node.contains(call)))
  ];
  return candidates.find(each => each.length > 0) ?? [];
}

/** The code that made the values which a piece of code uses. */
function usedBy(program: Program, node: Node): Node[] {
  const reads = node.is('function_definition')
    ? capturesOf(program, node).map(({ read }) => read)
    : program.cellOf(node).reads.filter(read => node.contains(read));
  return reads.flatMap(read => program.bindingsOf(read).flatMap(({ value }) => value ?? []));
}

/** The notebook's functions and classes that a call sends to workers. */
export function sentBy(program: Program, call: Node): Node[] {
  const remote = rayTarget(call);
  const isExecutor =
    receiverOf(call) !== undefined &&
    SENDING_METHOD.test(ownName(program, call)) &&
    libraryName(program, call) !== '';
  if (!remote && !isExecutor && !refersTo(program, call.child('function'), SENDER)) {
    return [];
  }
  const passed = valuesOf(call);
  const methods = remote?.is('attribute') ? flowOf(program).targetsOf(call) : [];
  const actors = methods.flatMap(method => method.enclosing('class_definition') ?? []);
  return [
    ...actors,
    ...[...(remote ? [remote] : []), ...passed].flatMap(node => definitionsIn(program, node))
  ];
}

/** The notebook's functions and classes in a value, through `partial(f)`, `ray.remote(f)` and lists. */
export function definitionsIn(program: Program, value: Node): Node[] {
  const flow = flowOf(program);
  return reachable([value], node => {
    if (node.is('list', 'tuple')) {
      return node.children;
    }
    const wrapped = wrappedBy(program, node);
    return wrapped ? [wrapped] : flow.originsOf(node);
  }).filter(
    node =>
      node.is(...DEFINITIONS) &&
      (!node.is('class_definition') || lineageOf(program, node).flatMap(methodsOf).length > 0)
  );
}

/**
 * The functions whose code and globals are in the pickle of these functions and classes. What an
 * imported module defines travels as its name instead, and the worker imports it.
 */
export function pickledByValue(program: Program, definitions: readonly Node[]): Node[] {
  const isCopied = (definition: Node): boolean => !isPickledByName(program, definition);
  return functionsPickledWith(program, definitions.filter(isCopied)).filter(isCopied);
}

/** Whether a function or class is in an imported module, under a name that still stands for it. */
export function isPickledByName(program: Program, definition: Node): boolean {
  const outer = classOf(definition) ?? definition;
  const { module, bindings } = program.cellOf(outer);
  if (
    outer.is('lambda') ||
    functionAround(outer) ||
    !program.localImports.some(each => each.module === module)
  ) {
    return false;
  }
  // `ray.remote` puts another object under the name.
  const isRemote = (node: Node): boolean =>
    refersTo(program, node, /^ray\.remote$/) ||
    (node.is('call') && isRemote(node.child('function') ?? outer));
  const values = bindings.flatMap(({ name, scope, value }) =>
    name === definedName(outer) && !scope && value ? value : []
  );
  return ![...decoratorsOf(outer), ...values].some(isRemote);
}

/** The functions that a worker may run for these functions and classes, in whichever module. */
export function functionsRunFor(program: Program, definitions: readonly Node[]): Node[] {
  const flow = flowOf(program);
  return reachable(functionsPickledWith(program, definitions), definition =>
    callsIn(program, definition).flatMap(call => flow.targetsOf(call))
  );
}

/** The `f` of `partial(f)`, `ray.remote(f)`, `ray.remote(…)(f)`, `f.options(…)` and their kin. */
export function wrappedBy(program: Program, node: Node): Node | undefined {
  const callee = node.is('call') ? node.child('function') : undefined;
  if (!callee) {
    return undefined;
  }
  if (isCallOf(program, node, WRAPPER) || isCallOf(program, callee, WRAPPER)) {
    return argument(node, 'trainable', 0);
  }
  return libraryName(program, node) === 'options' ? receiverOf(node) : undefined;
}
