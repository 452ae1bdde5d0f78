/** Where a piece of code runs: under which `with`, and which outer names it takes along. */

import { reachable } from '../collections';
import { memoize } from '../memoize';
import { flowOf } from './flow';
import type { Binding } from './names';
import type { Program } from './program';
import {
  classOf,
  definedName,
  functionAround,
  isMainGuard,
  methodsOf,
  type Node,
  type NodeType
} from './syntax';

/** A `with` under which a node runs. */
export interface Entered {
  /** The context manager, as in `with manager:`. */
  manager: Node;
  /** The calls that lead from the `with` to the node; none if it stands there itself. */
  via: Node[];
}

/** Every `with` under which a node can run, through the calls of the functions around it. */
export function contextsOf(program: Program, node: Node): Entered[] {
  return callPaths(program, node).flatMap(([place = node, ...inner]) =>
    blocksAround(place, 'with_statement')
      .flatMap(managersOf)
      .map(manager => ({ manager, via: [place, ...inner].slice(0, -1) }))
  );
}

/** For a node, and for each call that can lead to it, the chain of calls from there to the node. */
export function callPaths(program: Program, node: Node): Node[][] {
  const paths = new Map<Node, Node[]>([[node, [node]]]);
  for (const [place, path] of paths) {
    const owner = functionAround(place);
    for (const call of owner ? entriesTo(program, owner) : []) {
      if (!paths.has(call)) {
        paths.set(call, [call, ...path]);
      }
    }
  }
  return [...paths.values()];
}

/** Those of the routes that stay in the node's own process. */
export function localCallPaths(program: Program, node: Node): Node[][] {
  return callPaths(program, node).filter(
    path => !path.slice(0, -1).some(call => program.libraries.remoteTarget(call))
  );
}

/** The statements of these types whose bodies hold a node, within its function, innermost first. */
export function blocksAround(node: Node, ...types: readonly NodeType[]): Node[] {
  return chainWithin(node)
    .slice(1)
    .filter(({ field, parent }) => field === 'body' && parent?.is(...types))
    .map(({ parent }) => parent as Node);
}

/** A node and those around it, innermost first, that lie within the body of its function. */
function chainWithin(node: Node): Node[] {
  const body = functionAround(node)?.child('body');
  const chain = [];
  for (let each: Node | undefined = node; each && each !== body; each = each.parent) {
    chain.push(each);
  }
  return chain;
}

const callsRun = new WeakMap<Program, Map<Node, Node[]>>();

/** The calls that run when a statement does, in its process and through the program's own functions and imports. */
export function callsRunBy(program: Program, statement: Node): Node[] {
  const known = memoize(callsRun, program, () => new Map<Node, Node[]>());
  return memoize(known, statement, () => searchCalls(program, statement)).slice();
}

function searchCalls(program: Program, statement: Node): Node[] {
  const flow = flowOf(program);
  const own = (code: Node, owner?: Node): Node[] =>
    code.find('call').filter(call => functionAround(call) === owner);
  const modules = reachable(modulesImportedBy(program, statement), module =>
    program.localImports.flatMap(({ node, importer, module: next }) =>
      importer === module && !functionAround(node) ? [next] : []
    )
  );
  const onImport =
    modules.length === 0
      ? []
      : program.calls.filter(
          call =>
            modules.includes(program.cellOf(call).module) &&
            !functionAround(call) &&
            !conditionsAround(call).some(isMainGuard)
        );
  return reachable([...onImport, ...own(statement, functionAround(statement))], call =>
    program.libraries.remoteTarget(call)
      ? []
      : flow.targetsOf(call).flatMap(target => own(target, target))
  );
}

function modulesImportedBy(program: Program, statement: Node): string[] {
  return program.localImports
    .filter(
      ({ node }) => statement.contains(node) && functionAround(node) === functionAround(statement)
    )
    .map(({ module }) => module);
}

/** The calls that run when a function does. */
export function callsIn(program: Program, definition: Node): Node[] {
  return callsRunBy(program, definition.child('body') ?? definition);
}

/** The tests of the `if` and `while` statements under which a node runs, within its function. */
export function conditionsAround(node: Node): Node[] {
  return chainWithin(node).flatMap(({ field, parent }) =>
    field !== 'condition' && parent?.is('if_statement', 'elif_clause', 'while_statement')
      ? (parent.child('condition') ?? [])
      : []
  );
}

/** Whether a node can run at all: at the top level, or in a function that the code calls. */
export function isReached(program: Program, node: Node): boolean {
  return callPaths(program, node).some(([first = node]) => !functionAround(first));
}

/** Whether a node stands in a `try` that handles errors, within its function. */
export function isGuarded(node: Node): boolean {
  return blocksAround(node, 'try_statement').some(statement =>
    statement.children.some(clause => clause.is('except_clause'))
  );
}

/** What a `with` statement enters. */
export function managersOf(statement: Node): Node[] {
  const items = statement.children.find(child => child.is('with_clause'))?.children ?? [];
  return items.flatMap(item => {
    const value = item.child('value');
    return (value?.is('as_pattern') ? value.children[0] : value) ?? [];
  });
}

/** A method that only a framework calls, such as `build`, counts as run where its object is made. */
function entriesTo(program: Program, definition: Node): readonly Node[] {
  const flow = flowOf(program);
  const callers = flow.callersOf(definition);
  const owner = classOf(definition);
  if (callers.length > 0 || !owner) {
    return callers;
  }
  return methodsOf(owner)
    .filter(method => definedName(method) === '__init__')
    .flatMap(method => flow.callersOf(method));
}

/** A name that a function reads from outside itself. */
export interface Capture {
  read: Node;
  bindings: Binding[];
}

/** The free names of a function's body, nested functions included. */
export function capturesOf(program: Program, definition: Node): Capture[] {
  const body = definition.child('body');
  return (body ? program.readsIn(body) : [])
    .map(read => ({ read, bindings: program.bindingsOf(read) }))
    .filter(({ bindings }) => bindings.every(({ scope }) => !scope || !definition.contains(scope)));
}

/**
 * The functions that are pickled along with these functions and classes, themselves included. Those
 * that they have from another module are pickled by name, and take nothing along.
 */
export function functionsPickledWith(program: Program, definitions: readonly Node[]): Node[] {
  const flow = flowOf(program);
  const used = (node: Node): Node[] =>
    flow.originsOf(node).flatMap(origin => {
      const made = origin.is('call') ? origin.child('function') : undefined;
      // An instance takes its class along.
      return made ? flow.originsOf(made).filter(each => each.is('class_definition')) : [origin];
    });
  const next = (each: Node): Node[] => {
    if (each.is('class_definition')) {
      return [...methodsOf(each), ...(each.child('superclasses')?.children.flatMap(used) ?? [])];
    }
    return each.is('function_definition', 'lambda')
      ? capturesOf(program, each).flatMap(({ read }) => used(read))
      : [];
  };
  return reachable(definitions, each =>
    next(each).filter(other => program.inSameModule(each, other))
  ).filter(each => each.is('function_definition', 'lambda'));
}
