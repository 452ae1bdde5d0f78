/** Whether Ray is up by the time a call of `ray.init` runs. */

import { unique } from '../../core/collections';
import { isCaught, isUnconditional, testJustAround } from '../../core/python/certainty';
import { callsRunBy, conditionsAround } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { isCallOf } from '../../core/python/imports';
import { statementsBefore, statementsOf } from '../../core/python/needs';
import type { Program } from '../../core/python/program';
import { isExternal, libraryName } from '../../core/python/queries';
import { haveSameArguments } from '../../core/python/sameness';
import { isRestartAsked, repeatedStarts } from '../../core/python/sequence';
import { decoratorsOf, functionAround, isMainGuard, type Node } from '../../core/python/syntax';
import { isUnseenCall } from '../../core/python/unseen';
import {
  argumentValue,
  constantOf,
  dependencies,
  hasUnknownArguments
} from '../../core/python/values';
import { rayTarget } from '../../frameworks/ray/calls';
import { rayCalls, startsRay } from '../../frameworks/ray/remotes';

/** So many calls are followed through the notebook's functions. */
const CALLS_FOLLOWED = 5000;
/** A notebook may also restart its own kernel. */
const STOPS_RAY = /^(?:ray\.shutdown|os\.(?:_exit|kill)|exit|quit)$/;

const IS_UP = /^ray\.is_initialized$/;

/** Each `init` that is sure to run after something has started Ray, with no shutdown between. */
export function clashesIn(program: Program): { init: Node; starter: Node }[] {
  const inits = rayCalls(program, 'init');
  if (inits.every(init => allowsRepeat(program, init))) {
    return [];
  }
  const sure = mayFollowStart(program, inits) ? clashesFromTop(program) : [];
  const inBlocks = repeatedStarts(program, {
    starts: inits.filter(init => !argumentValue(program, init, 'allow_multiple')),
    interrupts: call => mayStopRay(program, call) || isCallOf(program, call, IS_UP)
  })
    .filter(({ second, place }) => !isCaught(place) && !hasUnknownArguments(program, second))
    .filter(({ second }) => !allowsRepeat(program, second))
    .filter(({ second }) => !sure.some(({ init }) => init === second));
  return [
    ...sure,
    ...inBlocks.map(({ first, second }) => ({ init: second, starter: first }))
  ].filter(({ init, starter }) => !mayConnectBeside(program, init, starter));
}

/** One `init` in a module's own statements comes first, unless a start or the program's own code is above it. */
function mayFollowStart(program: Program, [init, ...others]: readonly Node[]): boolean {
  if (!init || others.length > 0 || functionAround(init) || program.localImports.length > 0) {
    return true;
  }
  return program.calls.some(
    call =>
      program.precedes(call, init) &&
      !functionAround(call) &&
      (startsRay(program, call) || !isExternal(program, call))
  );
}

/** The client refuses only a second client. It connects although the process is a driver already. */
function mayConnectBeside(program: Program, init: Node, starter: Node): boolean {
  const addressOf = (call: Node): Node | undefined =>
    isCallOf(program, call, /^ray\.init$/) ? argumentValue(program, call, 'address', 0) : undefined;
  const isClient = (address: Node | undefined): boolean | undefined => {
    const value = address ? constantOf(program, address) : null;
    return value === undefined ? undefined : String(value).includes('://');
  };
  const [first, second] = [addressOf(starter), addressOf(init)];
  return (
    isClient(second) !== false &&
    isClient(first) !== true &&
    !(first && (first === second || haveSameArguments(program, starter, init)))
  );
}

/** Code that cannot be seen may do so too. */
function mayStopRay(program: Program, call: Node): boolean {
  return (
    isCallOf(program, call, STOPS_RAY) ||
    isUnseenCall(program, call) ||
    /^(?:disconnect|do_shutdown)$/.test(libraryName(program, call))
  );
}

/** Those that every run of a module meets. */
function clashesFromTop(program: Program): { init: Node; starter: Node }[] {
  const modules = unique(
    program.parsedCells.flatMap(({ root, module }) => (program.isImported(root) ? [] : module))
  );
  return modules.flatMap(module => {
    let starter: Node | undefined;
    return runOf(program, module).flatMap(({ call, isSure }) => {
      const isInit = isCallOf(program, call, /^ray\.init$/);
      const isLasting =
        !call.enclosing('with_item') && !argumentValue(program, call, 'allow_multiple');
      if (starter && isRestartAsked(program, starter, call)) {
        starter = undefined;
      }
      if (mayStopRay(program, call)) {
        starter = undefined;
      } else if (
        isInit &&
        isSure &&
        starter &&
        !hasUnknownArguments(program, call) &&
        !isRepeatable(program, call)
      ) {
        return [{ init: call, starter }];
      } else if (
        (isSure || startsIfDown(program, call)) &&
        isLasting &&
        (isInit || startsRay(program, call))
      ) {
        starter ??= call;
      }
      return [];
    });
  });
}

/** Whether a call of `init` can run any number of times. */
export function isRepeatable(program: Program, init: Node): boolean {
  const previous = statementsBefore(program, init).filter(({ cell }) => cell.id === init.cell.id);
  const last = previous
    .flatMap(each => callsRunBy(program, each))
    .filter(call => isCallOf(program, call, /^ray\.(?:init|shutdown)$/))
    .at(-1);
  return (
    allowsRepeat(program, init) ||
    init.enclosing('with_item') !== undefined ||
    conditionsAround(init).some(test =>
      dependencies(program, test).some(part => isCallOf(program, part, IS_UP))
    ) ||
    (last !== undefined && isCallOf(program, last, /^ray\.shutdown$/))
  );
}

function allowsRepeat(program: Program, init: Node): boolean {
  return ['ignore_reinit_error', 'allow_multiple'].some(keyword => {
    const value = argumentValue(program, init, keyword);
    return value !== undefined && constantOf(program, value) !== false;
  });
}

/** Whether a call stands under a top-level `if not ray.is_initialized():`. */
function startsIfDown(program: Program, call: Node): boolean {
  const test = testJustAround(call);
  const negated = test?.is('not_operator') ? test.child('argument') : undefined;
  return test?.parent === call.topStatement() && !!negated && isCallOf(program, negated, IS_UP);
}

/** The calls that a module makes in its own process, in order, through its functions and imports. */
function runOf(program: Program, module: string): { call: Node; isSure: boolean }[] {
  const run: { call: Node; isSure: boolean }[] = [];
  const loaded = new Set([module]);
  const load = (name: string, isReached: boolean): void => {
    if (!loaded.has(name)) {
      loaded.add(name);
      statementsOf(program, name)
        .filter(statement => !isMainGuard(statement.child('condition')))
        .forEach(statement => follow(statement, [], isReached));
    }
  };
  const follow = (code: Node, stack: Node[], isReached: boolean): void => {
    const imports = program.localImports.filter(({ node }) => code.contains(node));
    const steps = program.inOrder([...code.find('call'), ...imports.map(({ node }) => node)]);
    for (const step of steps.filter(each => functionAround(each) === stack.at(-1))) {
      const isSure = isReached && isUnconditional(step) && run.length < CALLS_FOLLOWED;
      if (!step.is('call')) {
        imports.filter(({ node }) => node === step).forEach(each => load(each.module, isSure));
        continue;
      }
      const targets = rayTarget(step) ? [] : flowOf(program).targetsOf(step);
      run.push({ call: step, isSure });
      for (const target of targets.filter(
        each => !stack.includes(each) && run.length < CALLS_FOLLOWED
      )) {
        const isPlain = targets.length === 1 && decoratorsOf(target).length === 0;
        follow(target, [...stack, target], isSure && isPlain);
      }
    }
  };
  statementsOf(program, module).forEach(statement => follow(statement, [], true));
  return run;
}
