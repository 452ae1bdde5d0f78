/** Questions about Python that come up with every framework. */

import { addTo, agreed, reachable } from '../collections';
import { memoize } from '../memoize';
import { blocksAround, callsRunBy } from './context';
import { flowOf } from './flow';
import { apisOf, refersTo } from './imports';
import type { Binding } from './names';
import { statementsBefore } from './needs';
import type { Program } from './program';
import { argument, calleeName, type Node, parametersOf, receiverOf } from './syntax';
import { dependencies } from './values';

/** Matches what any of these APIs' patterns matches. */
export function anyOf(...apis: RegExp[]): RegExp {
  return new RegExp(apis.map(({ source }) => source).join('|'));
}

/** Whether a call runs code that the source does not show. */
export function isExternal(program: Program, call: Node): boolean {
  return flowOf(program).targetsOf(call).length === 0;
}

/**
 * The name of the library's function or method that a call calls, under whichever alias. It is
 * empty where the call runs the user's own code, or an object that the user has named.
 */
export function libraryName(program: Program, call: Node): string {
  const callee = call.is('call') ? call.child('function') : undefined;
  if (!callee || !isExternal(program, call)) {
    return '';
  }
  const isMethod =
    receiverOf(call) !== undefined && flowOf(program).originsOf(callee).includes(callee);
  const method = isMethod ? callee.child('attribute')?.text : undefined;
  return apisOf(program, call)[0]?.split('.').at(-1) ?? method ?? '';
}

/** Whether a call makes an object of one of these classes, or of the notebook's own subclass. */
export function instantiates(program: Program, call: Node, api: RegExp): boolean {
  const callee = call.is('call') ? call.child('function') : undefined;
  const classes = reachable(callee ? [callee] : [], node =>
    node.is('class_definition')
      ? (node.child('superclasses')?.children ?? [])
      : flowOf(program)
          .originsOf(node)
          .filter(origin => origin.is('class_definition'))
  );
  return classes.some(node => refersTo(program, node, api));
}

/** The one expression that a value comes from on every path. */
export function soleOrigin(program: Program, node: Node | undefined): Node | undefined {
  return node && agreed(flowOf(program).originsOf(node));
}

/** The calls among the ingredients of a value whose last name matches. */
export function callsBehind(program: Program, value: Node, name: RegExp): Node[] {
  return dependencies(program, value).filter(
    part => part.is('call') && name.test(calleeName(part))
  );
}

const storesByName = new WeakMap<Program, Map<string | undefined, Node[]>>();

/** The assignments to an attribute of this name, on any object. */
export function attributeStores(program: Program, name: string): Node[] {
  const index = memoize(storesByName, program, () => {
    const byName = new Map<string | undefined, Node[]>();
    program.stores.forEach(store =>
      addTo(byName, store.child('left')?.child('attribute')?.text, store)
    );
    return byName;
  });
  return index.get(name)?.slice() ?? [];
}

/** What a call of a function, or of a bound method, passes for one of its parameters. */
export function passedFor(definition: Node, parameter: string, call: Node): Node | undefined {
  const position = parametersOf(definition)
    .filter(each => each !== 'self')
    .indexOf(parameter);
  return argument(call, parameter, position);
}

/** The loops around a node, within its function, innermost first. */
export function loopsAround(node: Node): Node[] {
  return blocksAround(node, 'for_statement', 'while_statement');
}

/** The loops around the end of a chain of calls, through all of them, innermost first. */
export function loopsAlong(path: readonly Node[]): Node[] {
  return [...path].reverse().flatMap(loopsAround);
}

/** The `for` that binds a name. */
export function loopOf({ node }: Binding): Node | undefined {
  const loop = node.enclosing('for_statement', 'for_in_clause');
  return loop?.child('left')?.contains(node) ? loop : undefined;
}

/** The `items` of `for name in items`, where the name is a whole item. */
export function loopedOver({ node }: Binding): Node | undefined {
  return node.parent?.is('for_statement', 'for_in_clause') ? node.parent.child('right') : undefined;
}

/** The calls that have run, in the same process, by the end of a chain of calls. */
export function callsBefore(program: Program, path: readonly Node[]): Node[] {
  return path
    .flatMap(place => statementsBefore(program, place))
    .flatMap(statement => callsRunBy(program, statement));
}
