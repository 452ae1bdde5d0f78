/** What is looked up in one parsed cell. A module is indexed once, for all programs that import it. */

import { addTo, countWhile } from '../collections';
import { memoize } from '../memoize';
import type { Binding } from './names';
import type { ParsedCell } from './parser';
import type { Node, NodeType } from './syntax';

type Scopes = Map<Node | undefined, Map<string, Binding[]>>;

const scopes = new WeakMap<Node, Scopes>();
const imports = new WeakMap<Node, Binding[]>();
const typed = new WeakMap<Node, Map<string, Node[]>>();
const holders = new WeakMap<Node, Map<string, Node[]>>();

/** The bindings of a function, class or comprehension by their names, or without one the globals. */
export function namesIn(
  { root, bindings }: ParsedCell,
  scope?: Node
): ReadonlyMap<string, Binding[]> | undefined {
  return memoize(scopes, root, () => {
    const all: Scopes = new Map();
    for (const binding of bindings) {
      const names = memoize(all, binding.scope, () => new Map<string, Binding[]>());
      addTo(names, binding.name, binding);
    }
    return all;
  }).get(scope);
}

export function importsIn({ root, bindings }: ParsedCell): readonly Binding[] {
  return memoize(imports, root, () => bindings.filter(each => each.imported));
}

/** In source order. */
export function nodesIn({ root, byType }: ParsedCell, types: readonly NodeType[]): readonly Node[] {
  const present = types.filter(type => byType.has(type));
  if (types.length > 0 && present.length < 2) {
    return (present[0] && byType.get(present[0])) ?? [];
  }
  const byTypes = memoize(typed, root, () => new Map<string, Node[]>());
  return memoize(byTypes, types.join(), () => root.find(...types));
}

/** The top-level statements in which a text occurs. */
export function statementsWith({ root }: ParsedCell, text: string): readonly Node[] {
  const byText = memoize(holders, root, () => new Map<string, Node[]>());
  return memoize(byText, text, () =>
    root.text.includes(text) ? root.children.filter(each => each.text.includes(text)) : []
  );
}

/** Those of a cell's nodes, in source order, that start within a range. */
export function within(nodes: readonly Node[], range: { start: number; end: number }): Node[] {
  return nodes.slice(
    countWhile(nodes, ({ start }) => start < range.start),
    countWhile(nodes, ({ start }) => start < range.end)
  );
}
