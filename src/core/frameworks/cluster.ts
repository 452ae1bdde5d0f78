/** The clusters that a notebook states in `TF_CONFIG`. */

import { unique } from '../collections';
import { flowOf, itemOf } from '../python/flow';
import { methodCalls } from '../python/imports';
import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import type { Node } from '../python/syntax';
import { ingredientsOf, storesTo, stringOf } from '../python/values';

export interface Cluster {
  jobs: { key: Node; name?: string; tasks?: Node[] }[];
  /** The `type` and `index` of this task. */
  type?: Node;
  index?: Node;
}

/** Whether the notebook's own code has set `TF_CONFIG` above a node, and has not taken it away again. */
export function isConfiguredAt(program: Program, node: Node): boolean {
  const removals = [...program.find('delete_statement'), ...methodCalls(program, /^pop$/)].filter(({ text }) => text.includes('TF_CONFIG'));
  const last = program
    .inOrder([...storesTo(program, 'TF_CONFIG'), ...removals])
    .filter(each => program.inSameModule(each, node) && program.precedes(each, node))
    .at(-1);
  return last?.is('assignment') === true;
}

export function clustersOf(program: Program): Cluster[] {
  const only = (node: Node | undefined, ...types: string[]): Node | undefined => {
    const [origin, ...others] = node ? flowOf(program).originsOf(node) : [];
    return others.length === 0 && origin?.is(...types) ? origin : undefined;
  };
  const configs = storesTo(program, 'TF_CONFIG')
    .flatMap(store => ingredientsOf(program, assignedValue(store) ?? store))
    .filter(node => node.is('dictionary') && itemOf(node, 'cluster'));
  return unique(configs).map(config => {
    const task = only(itemOf(config, 'task'), 'dictionary');
    const pairs = only(itemOf(config, 'cluster'), 'dictionary')?.children ?? [];
    return {
      jobs: pairs.map(pair => {
        const tasks = only(pair.child('value'), 'list', 'tuple')?.children;
        return {
          key: pair.child('key') ?? pair,
          name: stringOf(program, pair.child('key')),
          tasks: tasks?.some(each => each.is('list_splat')) ? undefined : tasks
        };
      }),
      type: task && itemOf(task, 'type'),
      index: task && itemOf(task, 'index')
    };
  });
}
