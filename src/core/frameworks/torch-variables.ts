/** The places where code sets and reads the environment variables by which PyTorch's ranks meet. */

import { isDefined } from '../collections';
import { callsOf, isCallOf, refersTo } from '../python/imports';
import { literalOf } from '../python/literals';
import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import { calleeName, hasSplat, type Node, valuesOf } from '../python/syntax';
import { storesTo, stringOf } from '../python/values';
import { isForeign, mentions } from './source';
import { groupSettings, usesRankManager } from './torch';

/** The values that `os.environ[name] = …`, `setdefault` and `putenv` give a variable. */
export function settingsOf(program: Program, name: string): Node[] {
  const stored = storesTo(program, name).map(assignedValue);
  const passed = callsOf(program, /^os\.(?:environ\.setdefault|putenv)$/)
    .map(valuesOf)
    .map(([key, value]) => (literalOf(key) === name ? value : undefined));
  return program.inOrder([...stored, ...passed].filter(isDefined));
}

/** The reads of `os.environ[name]`, which fail where it is not set. */
export function lookUpsOf(program: Program, name: string): Node[] {
  return program
    .find('subscript')
    .filter(node => node.field !== 'left' && literalOf(node.child('subscript')) === name)
    .filter(node => refersTo(program, node.child('value'), /^os\.environ$/));
}

/** The variables that a call of `init_process_group` reads, as far as the source tells. */
export function variablesFor(program: Program, init: Node): string[] {
  const { method, store, rank, size } = groupSettings(init);
  const isByEnvironment = !method || stringOf(program, method) === 'env://';
  const isMpi = stringOf(program, groupSettings(init).backend) === 'mpi';
  if (!init.is('call') || store || !isByEnvironment || isMpi || hasSplat(init)) {
    return [];
  }
  return [...(rank ? [] : ['RANK']), ...(size ? [] : ['WORLD_SIZE']), 'MASTER_ADDR', 'MASTER_PORT'];
}

/** Whether the code may set variables without naming them. */
export function maySetAnyVariable(program: Program): boolean {
  const isComputed = (store: Node): boolean =>
    /^(?:os\.)?environ\[(?!["']\w+["']\])/.test(store.text);
  return (
    usesRankManager(program) ||
    program.stores.some(isComputed) ||
    mentions(program, /environ\.update|dotenv|^%(?:run|set_env) /m) ||
    program.calls.some(
      call =>
        /set_?up|env|init_dist/i.test(calleeName(call)) &&
        isForeign(program, call) &&
        !isCallOf(program, call, /^os\./)
    )
  );
}
