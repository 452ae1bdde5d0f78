import { isDefined } from '../../core/collections';
import { type Edit, UnsafeEdit } from '../../core/edits/edit';
import { setValue } from '../../core/edits/expressions';
import { type Environment, isAtLeast } from '../../core/environment/environment';
import { matchAnyMessage, matchMessage } from '../../core/output/wording';
import { surelyRuns } from '../../core/python/certainty';
import type { Program } from '../../core/python/program';
import { definedName, type Node } from '../../core/python/syntax';
import { argumentValue, constantOf, dependencies, numberOf } from '../../core/python/values';
import { isEdited } from '../../core/rules/last-run';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { counted, quoted } from '../../core/text';
import { failedSends } from '../../frameworks/common/pickling';
import { RAY_KEYWORDS, type RaySend, raySends } from '../../frameworks/ray/remotes';
import {
  type Amounts,
  demandsOf,
  localSizeOf,
  optionCallsOf,
  type Resource,
  showsAllDemands,
  tableOf
} from '../../frameworks/ray/resources';

// The autoscaler (`resource_demand_scheduler.py`, `v2/event_logger.py`) and the raylet. From source and runs.
const NO_NODE_TYPE = /No available node types can fulfill (?:resource|placement group) request/;
const INFEASIBLE =
  /The autoscaler could not find a node type to satisfy the request(?!.*_group_)|There are tasks with infeasible resource requests|is infeasible and cannot (?:currently )?be scheduled|the cluster currently cannot provide the requested resources/;
// Tune and Train v1 (`insufficient_resources_manager.py`). From source and reports.
const SHORTFALL =
  /You asked for ([\d.]+) cpus? and ([\d.]+) gpus?(?: per trial)?, but the cluster only has ([\d.]+) cpus? and ([\d.]+) gpu/i;
// Train v2 (`train/v2/_internal/exceptions.py`). From a run.
const TIMEOUT = /The worker group startup timed out after/;
export const SCALING_UP = /Adding \d+ node(?:s|\(s\))? of type/;

/** A request for more of a resource than Ray has. */
interface Excess {
  send: RaySend;
  resource: Resource;
  /** What each worker asks for, and what all of them need at once. */
  each: number;
  total: number;
  /** What Ray has. */
  size: number;
  /** The expressions for `each`, and for the number of workers. */
  value?: Node;
  workers?: Node;
}

interface Facts extends Diagnosis {
  excesses: Excess[];
}

export const infeasibleResources: Pitfall<Facts> = {
  id: 'ray-infeasible-resources',
  title: 'The job asks for more than Ray has, and waits for ever',
  severity: 'error',
  versions: 'All versions of Ray.',
  explanation:
    'Ray does not refuse a request that no machine can meet: it waits for a larger machine to join. ' +
    "A task, an actor or a trial must fit on one machine, and Ray Train's workers must all fit at once.",
  links: [report('real-stanford/scalingup', 6)],
  anchors: [
    'No available node types',
    'could not find a node type',
    'infeasible resource requests',
    'is infeasible and',
    'currently cannot provide',
    'but the cluster only has',
    'group startup timed out',
    'node(s) of type',
    'nodes of type'
  ],
  keywords: RAY_KEYWORDS,
  example: {
    wrong: `
      import ray

      ray.init(num_cpus=2)

      @ray.remote(num_cpus=8)
      def train():
          return "done"

      ray.get(train.remote())`,
    right: `
      import ray

      ray.init(num_cpus=2)

      @ray.remote(num_cpus=2)
      def train():
          return "done"

      ray.get(train.remote())`
  },

  detect: {
    error(context) {
      const { program, environment } = context;
      const [, cpus, gpus, ownCpus, ownGpus] = (matchAnyMessage(context, SHORTFALL) ?? []).map(
        Number
      );
      const isShort = (cpus ?? 0) > (ownCpus ?? 0) || (gpus ?? 0) > (ownGpus ?? 0);
      const waits = [INFEASIBLE, TIMEOUT, ...(isShort ? [SHORTFALL] : [])];
      // Only the autoscaler knows that no machine will come.
      const isStuck =
        waits.some(each => matchMessage(context, each)) && !matchAnyMessage(context, SCALING_UP);
      if (!isStuck && !matchMessage(context, NO_NODE_TYPE)) {
        return undefined;
      }
      const size = isShort ? { CPU: ownCpus, GPU: ownGpus } : localSizeOf(program, environment);
      const sends = failedSends(context, raySends(program));
      const excesses = sends.flatMap(send => excessesOf(program, send, size));
      if (excesses.length > 0) {
        return factsOf(excesses);
      }
      const request = matchMessage(context, /\{'[\w:.-]+': [\d.]+(?:, '[\w:.-]+': [\d.]+)*\}/)?.[0];
      const told = request
        ? `No machine of the cluster has ${quoted(request)}.`
        : 'Ray cannot find the resources that the job asks for.';
      const demands = sends
        .flatMap(send => demandsOf(program, send))
        .filter(({ amount }) => amount !== 0);
      const [demand] = [...demands.filter(({ resource }) => resource === 'GPU'), ...demands];
      const options = sends
        .flatMap(send => optionCallsOf(program, send))
        .flatMap(call => dependencies(program, call));
      const isChanged = program.cells
        .filter(isEdited)
        .some(({ id }) => options.some(({ cell }) => cell.id === id));
      const both = (cpu = 0, gpu = 0): string =>
        `${counted(cpu, 'CPU')} and ${counted(gpu, 'GPU')}`;
      return {
        ...factsOf([]),
        cause: isShort
          ? `The job asks for ${both(cpus, gpus)}, and Ray has ${both(ownCpus, ownGpus)}.`
          : told,
        at: demand?.value.parent ?? sends[0]?.call,
        isAlreadyFixed: isChanged && (size.CPU ?? size.GPU) !== undefined
      };
    },

    source({ program, environment }) {
      if (!Object.values(localSizeOf(program, environment)).some(isDefined)) {
        return [];
      }
      const sends = raySends(program).filter(({ call }) => surelyRuns(program, call));
      return shortagesOf(program, environment, sends);
    }
  },

  fixes: [
    {
      name: 'ask-for-less',
      title: 'Ask for what Ray has',
      isSafe: false,
      build({ excesses }, { program, environment }) {
        const isCpuOnly = excesses.every(
          ({ resource, each, size }) => resource === 'CPU' && each > size
        );
        const isGpuLost = excesses.some(({ resource, size }) => resource === 'GPU' && size === 0);
        return {
          edits: excesses.flatMap(excess => lower(program, environment, excess)),
          effect: isCpuOnly ? 'keeps-results' : 'changes-results',
          cost: isGpuLost
            ? 'The workers get no GPU, and code that needs CUDA fails.'
            : 'The job gets less than it asked for, and is slower. Fewer workers also make a smaller batch.'
        };
      }
    }
  ]
};

/** An account of each of these sends that asks for more than a Ray on this machine has. */
export function shortagesOf(
  program: Program,
  environment: Environment,
  sends: readonly RaySend[]
): Facts[] {
  const size = sends.length > 0 ? localSizeOf(program, environment) : {};
  return sends
    .filter(send => showsAllDemands(program, send))
    .map(send => excessesOf(program, send, size))
    .filter(excesses => excesses.length > 0)
    .map(factsOf);
}

function factsOf(excesses: Excess[]): Facts {
  const [first] = excesses;
  const name = quoted(first?.send.definitions.map(definedName)[0] ?? '');
  const blamed = first && first.each > first.size ? (first.value ?? first.workers) : first?.workers;
  return {
    cause: first
      ? `${name} needs ${counted(first.total, first.resource)}, and Ray has ${first.size}.`
      : '',
    at: blamed?.parent ?? first?.send.call,
    excesses,
    steps: [
      'Interrupt the cell, and compare the request with `ray.cluster_resources()`. Ask for less, or add a machine that has it.',
      'If the machine has a GPU that Ray has missed, declare it: `ray.shutdown()`, then `ray.init(num_gpus=1)`.'
    ]
  };
}

function excessesOf(program: Program, send: RaySend, sizes: Amounts): Excess[] {
  const demands = demandsOf(program, send);
  const [scaling] = send.kind === 'train' ? optionCallsOf(program, send) : [];
  const workers = scaling && argumentValue(program, scaling, 'num_workers');
  const count = numberOf(program, workers) ?? 1;
  // A worker of Ray Train takes one CPU unless it takes a GPU.
  const isPlain =
    scaling !== undefined &&
    !tableOf(program, scaling) &&
    demands.every(({ amount }) => amount === 0);
  const all = isPlain ? [{ resource: 'CPU' as const, amount: 1, value: undefined }] : demands;
  return all.flatMap(({ resource, amount: each = 0, value }) => {
    const [size, total] = [sizes[resource], each * count];
    return size !== undefined && total > size
      ? [{ send, resource, each, total, size, value, workers }]
      : [];
  });
}

/** Fewer workers where one of them fits, and else less for each. */
function lower(program: Program, environment: Environment, excess: Excess): Edit[] {
  const { send, resource, each, total, value, workers } = excess;
  // Before 2.51, Ray Train may take one more CPU for itself.
  const isOneTaken =
    send.kind === 'train' && resource === 'CPU' && !isAtLeast(environment, 'ray', '2.51');
  const size = Math.max(0, excess.size - Number(isOneTaken));
  if (workers && each <= size) {
    return setValue(program, workers, String(Math.floor(size / each)));
  }
  if (!value) {
    throw new UnsafeEdit('the request is not in the source');
  }
  const isSwitch = constantOf(program, value) === true;
  return setValue(program, value, isSwitch ? 'False' : String(Math.floor(size / (total / each))));
}
