/** What the source tells about `tf.distribute` strategies. */

import { agreed, unique } from '../collections';
import type { Environment } from '../environment/environment';
import { contextsOf } from '../python/context';
import { flowOf, itemOf } from '../python/flow';
import { callsOf, canonicalName, importedNames, isCallOf } from '../python/imports';
import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import { argument, calleeName, type Node, receiverOf } from '../python/syntax';
import { ingredientsOf, lengthOf, storesTo } from '../python/values';

const STRATEGY = /^tensorflow\.(?:contrib\.)?distribute\.(?:experimental\.)?\w+Strategy$/;
const DEFAULT_STRATEGY = /^tensorflow\.distribute\.get_strategy$/;

/** The calls that make a strategy; of one kind only, where `kind` names its class. */
export function strategiesOf(program: Program, kind?: string): Node[] {
  return callsOf(program, STRATEGY).filter(call => !kind || kindOf(program, call) === kind);
}

/** The calls that make a strategy for several workers, under either of its names. */
export function multiWorkerStrategies(program: Program): Node[] {
  return strategiesOf(program).filter(call =>
    /^(?:MultiWorkerMirrored|CollectiveAllReduce)Strategy$/.test(kindOf(program, call))
  );
}

/** The class that such a call makes, as in `MirroredStrategy`. */
export function kindOf(program: Program, strategy: Node): string {
  const callee = strategy.child('function');
  const names = callee ? importedNames(program, callee).map(canonicalName) : [];
  return (
    names
      .find(name => STRATEGY.test(name))
      ?.split('.')
      .at(-1) ?? ''
  );
}

/** A `with strategy.scope():` under which a node runs. */
export interface StrategyScope {
  /** The expression on which `scope()` is called. */
  strategy: Node;
  /** The calls that can have made the strategy. It is empty if that happens out of sight. */
  makers: Node[];
  /** Whether it is sure to be the default strategy, which distributes nothing. */
  isDefault: boolean;
  /** The calls that lead from the `with` to the node. */
  via: Node[];
}

export function scopesAround(program: Program, node: Node): StrategyScope[] {
  const flow = flowOf(program);
  return contextsOf(program, node).flatMap(({ manager, via }) =>
    flow.originsOf(manager).flatMap(entry => {
      const strategy = entry.is('call') && calleeName(entry) === 'scope' && receiverOf(entry);
      if (!strategy) {
        return [];
      }
      const origins = flow.originsOf(strategy);
      const makers = origins.filter(origin => isCallOf(program, origin, STRATEGY));
      const isDefault = origins.every(origin => isCallOf(program, origin, DEFAULT_STRATEGY));
      return [{ strategy, makers, isDefault, via }];
    })
  );
}

/** Whether a node runs in the scope of a strategy that is not surely the default one. */
export function isInScope(program: Program, node: Node): boolean {
  return scopesAround(program, node).some(({ isDefault }) => !isDefault);
}

/** Whether a node runs in one of these scopes. */
export function sharesScope(
  program: Program,
  node: Node,
  scopes: readonly StrategyScope[]
): boolean {
  return scopesAround(program, node).some(own =>
    scopes.some(scope => scope.strategy === own.strategy)
  );
}

/** How many replicas these strategies have, where all have the same known number. */
export function replicasOf(
  program: Program,
  makers: readonly Node[],
  environment: Environment
): number | undefined {
  const gpus = environment.gpus?.length || undefined;
  return agreed(
    makers.map(maker => {
      switch (kindOf(program, maker)) {
        case 'OneDeviceStrategy':
          return 1;
        case 'MirroredStrategy': {
          const devices = argument(maker, 'devices', 0);
          return devices ? lengthOf(program, devices) : gpus;
        }
        case 'MultiWorkerMirroredStrategy': {
          const workers = workersOf(program);
          return workers && environment.gpus ? workers * (gpus ?? 1) : undefined;
        }
        default:
          return undefined;
      }
    })
  );
}

/** The number of training tasks in the `TF_CONFIG` that the notebook sets. */
export function workersOf(program: Program): number | undefined {
  const clusters = storesTo(program, 'TF_CONFIG')
    .flatMap(store => ingredientsOf(program, assignedValue(store) ?? store))
    .filter(node => node.is('dictionary') && itemOf(node, 'worker'));
  return agreed(
    unique(clusters).map(cluster => {
      const chief = itemOf(cluster, 'chief') ? 1 : 0;
      const workers = lengthOf(program, itemOf(cluster, 'worker'));
      return workers && workers + chief;
    })
  );
}

/** Whether an expression reads a strategy's number of replicas. */
export function isReplicaCount(node: Node): boolean {
  return node.child('attribute')?.text === 'num_replicas_in_sync';
}

/** Whether a value is computed by applying this operator to the number of replicas. */
export function dependsOnReplicas(
  program: Program,
  node: Node,
  operator: '*' | '/',
  via: readonly Node[] = []
): boolean {
  return ingredientsOf(program, node, via).some(each => scales(program, each, operator));
}

/** Whether the notebook multiplies anything, such as a batch or a rate, by the number of replicas. */
export function scalesWithReplicas(program: Program): boolean {
  return program.parsedCells.some(cell =>
    cell.root
      .find('binary_operator', 'augmented_assignment')
      .some(each => scales(program, each, '*'))
  );
}

function scales(program: Program, node: Node, operator: '*' | '/'): boolean {
  return (
    (node.child('operator')?.text.startsWith(operator) ?? false) &&
    node.children.some(operand => flowOf(program).originsOf(operand).some(isReplicaCount))
  );
}
