/** What the source tells about Horovod. */

import { conditionsAround } from '../python/context';
import { callsOf, isCallOf } from '../python/imports';
import type { Program } from '../python/program';
import type { Node } from '../python/syntax';
import { ingredientsOf } from '../python/values';

/** The calls of Horovod's functions with such names, from any of its modules. */
export function horovodCalls(program: Program, names: string): Node[] {
  return callsOf(program, new RegExp(`^horovod\\.(?:\\w+\\.)*(?:${names})$`));
}

const RANK = /^horovod\.(?:\w+\.)*(?:local_)?rank$/;

/** Whether a value is computed from the rank of the process. */
export function dependsOnRank(program: Program, node: Node): boolean {
  return ingredientsOf(program, node).some(part => isCallOf(program, part, RANK));
}

/** The `if` that lets only some ranks reach a node. */
export function rankTestAround(program: Program, node: Node): Node | undefined {
  return conditionsAround(node).find(
    test => test.parent?.is('if_statement') && dependsOnRank(program, test)
  )?.parent;
}
