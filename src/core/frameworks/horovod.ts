/** What the source tells about Horovod. */

import { type Provided, provideModule } from '../edits/statements';
import { callsRunBy, conditionsAround, routesTo } from '../python/context';
import { aliasAt, callsOf, isCallOf, methodCalls, usesModule } from '../python/imports';
import { statementsBefore } from '../python/needs';
import type { Program } from '../python/program';
import { outermostStatement, receiverOf, type Node } from '../python/syntax';
import { ingredientsOf, makersOf } from '../python/values';
import { fitCalls } from './keras';
import { optimizerSteps } from './steps';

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

/** The calls that train, in a program that has called `hvd.init()`. */
export function horovodSteps(program: Program): Node[] {
  const inits = horovodCalls(program, 'init');
  const torchSteps = usesModule(program, /^horovod\.torch/)
    ? methodCalls(program, /^step$/).filter(call =>
        makersOf(program, receiverOf(call)).some(maker =>
          isCallOf(program, maker, /^torch\.optim\.[A-Z]|\.DistributedOptimizer$/)
        )
      )
    : [];
  const isAfterInit = (step: Node): boolean =>
    routesTo(program, step)
      .flat()
      .some(place =>
        statementsBefore(program, place).some(each =>
          callsRunBy(program, each).some(call => inits.includes(call))
        )
      );
  return [...fitCalls(program), ...optimizerSteps(program), ...torchSteps].filter(isAfterInit);
}

/** A name for one of Horovod's modules. That for Keras has a twin for Keras on its own. */
export function provideHorovod(program: Program, module: string, at: Node): Provided {
  const twin = module.endsWith('.keras') ? aliasAt(program, 'horovod.keras', at) : undefined;
  return twin
    ? { name: twin, edits: [] }
    : provideModule(program, module, 'hvd', outermostStatement(at));
}
