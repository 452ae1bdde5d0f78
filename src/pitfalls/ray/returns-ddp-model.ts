import { unique } from '../../core/collections';
import { insertAt, UnsafeEdit } from '../../core/edits/edit';
import { flowOf, returnedBy } from '../../core/python/flow';
import { callsOf, isCallOf } from '../../core/python/imports';
import { Program } from '../../core/python/program';
import { anyOf } from '../../core/python/queries';
import { definedName, functionAround, methodsOf, type Node } from '../../core/python/syntax';
import { matchMessage } from '../../core/output/wording';
import { dependencies, originCalls } from '../../core/python/values';
import { type Diagnosis, type Pitfall, report } from '../../core/rules/pitfall';
import { rayTarget } from '../../frameworks/ray/calls';
import {
  failsInUnpickling,
  rayCalls,
  type RaySend,
  raySends,
  runsOnWorker,
  rayKeywords
} from '../../frameworks/ray/remotes';
import { DDP, groupInits } from '../../frameworks/torch/distributed';

interface Facts extends Diagnosis {
  models: Node[];
}

export const returnsDdpModel: Pitfall<Facts> = {
  id: 'ray-returns-ddp-model',
  title: 'A worker returns its `DistributedDataParallel` wrapper',
  severity: 'error',
  versions: 'All versions of Ray and PyTorch.',
  explanation:
    "What a task returns is pickled. A wrapper that is unpickled joins the default process group, and the driver has none. The model itself is the wrapper's `module`.",
  doesNotHelp: [
    'Calling `init_process_group` on the driver: the workers have theirs already, and the driver is no rank.'
  ],
  links: [report('ray-project/ray', 20278)],
  anchors: ['Default process group has not been initialized'],
  keywords: rayKeywords('.remote', 'DistributedDataParallel'),

  example: {
    wrong: `
      import ray
      import torch

      @ray.remote
      def train(rank):
          torch.distributed.init_process_group("gloo", "tcp://head:29500", rank=rank, world_size=2)
          model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
          return model

      ray.get([train.remote(rank) for rank in range(2)])`,
    right: `
      import ray
      import torch

      @ray.remote
      def train(rank):
          torch.distributed.init_process_group("gloo", "tcp://head:29500", rank=rank, world_size=2)
          model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
          return model.module

      ray.get([train.remote(rank) for rank in range(2)])`
  },

  detect: {
    error(context) {
      const { program } = context;
      if (
        !matchMessage(context, /Default process group has not been initialized/) ||
        !failsInUnpickling(context)
      ) {
        return undefined;
      }
      const results = raySends(program).flatMap(send => resultsOf(send));
      const models = unique(results.filter(each => isWrapper(program, each)));
      const isUnwrapped = (each: Node): boolean =>
        each.child('attribute')?.text === 'module' && isWrapper(program, each.child('object'));
      return {
        ...factsOf(models),
        isAlreadyFixed: models.length === 0 && results.some(isUnwrapped)
      };
    },

    source({ program }) {
      const isOnDriver = (call: Node): boolean => !runsOnWorker(program, call);
      if (callsOf(program, DDP).length === 0 || groupInits(program).some(isOnDriver)) {
        return [];
      }
      const fetched = rayCalls(program, 'get')
        .filter(isOnDriver)
        .flatMap(call => dependencies(program, call));
      return raySends(program)
        .filter(({ call }) => fetched.includes(call))
        .flatMap(send => resultsOf(send))
        .filter(each => isWrapper(program, each))
        .map(model => factsOf([model]));
    }
  },

  fixes: [
    {
      name: 'return-module',
      title: 'Return the model without its wrapper',
      isSafe: true,
      build: ({ models }, { program }) => ({
        edits: models.map(model => {
          if (!originCalls(program, model).every(call => isCallOf(program, call, DDP))) {
            throw new UnsafeEdit('`prepare_model` wraps the model only on several workers', model);
          }
          const users = program.calls.filter(call =>
            flowOf(program)
              .targetsOf(call)
              .includes(functionAround(model) as Node)
          );
          if (users.some(call => !rayTarget(call))) {
            throw new UnsafeEdit('the worker uses the returned wrapper itself', model);
          }
          return insertAt(model.cell, model.end, '.module');
        }),
        effect: 'keeps-results',
        cost: 'The driver gets the model itself, whose `state_dict` has no `module.` in its keys.'
      })
    }
  ]
};

/** What the function or method returns, and the items of a tuple, list or dict that it returns. */
function resultsOf({ definitions, target }: RaySend): Node[] {
  const method = target.child('attribute')?.text;
  return definitions
    .flatMap(each =>
      each.is('class_definition')
        ? methodsOf(each).filter(one => definedName(one) === method)
        : each
    )
    .flatMap(returnedBy)
    .flatMap(value =>
      value.is('tuple', 'list', 'expression_list', 'dictionary') ? value.children : value
    )
    .map(item => (item.is('pair') && item.child('value')) || item);
}

function isWrapper(program: Program, value: Node | undefined): boolean {
  const origins = value?.is('identifier', 'attribute', 'call')
    ? flowOf(program).originsOf(value)
    : [];
  const wrappers = anyOf(DDP, /^ray\.train\.torch\.prepare_model$/);
  return origins.length > 0 && origins.every(origin => isCallOf(program, origin, wrappers));
}

function factsOf(models: Node[]): Facts {
  return {
    models,
    at: models[0],
    cause:
      'A `DistributedDataParallel` wrapper is sent to a process that has no process group, and cannot be unpickled there.',
    steps: ['Send `model.module`, or its `state_dict()`, in place of the wrapper.']
  };
}
