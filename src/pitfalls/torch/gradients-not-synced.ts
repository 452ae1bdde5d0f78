import { unique } from '../../core/collections';
import { type Edit, UnsafeEdit } from '../../core/edits/edit';
import { replace } from '../../core/edits/expressions';
import { freshName, insertBefore, provideModule } from '../../core/edits/statements';
import {
  DDP,
  groupInits,
  modelOrigins,
  partsOfLosses,
  usesRankManager
} from '../../core/frameworks/torch';
import type { Diagnosis, Pitfall } from '../../core/pitfall';
import { blocksAround, callsRunBy, routesTo } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { callsOf, methodCalls } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import {
  argument,
  calleeName,
  functionAround,
  type Node,
  receiverOf,
  valuesOf
} from '../../core/python/syntax';
import { areSame } from '../../core/python/values';
import { quoted } from '../../core/text';
import {
  isFreshModel,
  isHandedOut,
  isOneProcess,
  isWithoutGradients,
  maySyncOtherwise,
  sharesData
} from './gradients-not-synced.innocents';
import { isWrapperMember } from './module-members';

interface Facts extends Diagnosis {
  /** The training calls that no wrapper sees. */
  forwards: Node[];
  /** The wrapper that they go round, if the model has one. */
  wrapper?: Node;
}

export const gradientsNotSynced: Pitfall<Facts> = {
  id: 'torch-gradients-not-synced',
  title: 'The ranks do not average their gradients',
  severity: 'warning',
  versions: 'All versions of PyTorch.',
  explanation:
    'A process group alone averages nothing. `DistributedDataParallel` does, and only after a forward call that went through it. Otherwise each rank trains a model of its own on its part of the data, and nothing is raised.',

  check({ program }) {
    const hasRanks = groupInits(program).length + callsOf(program, DDP).length > 0;
    if (
      !hasRanks ||
      usesRankManager(program) ||
      isOneProcess(program) ||
      maySyncOtherwise(program)
    ) {
      return [];
    }
    const calls = partsOfLosses(program).filter(
      part => part.is('call') && !isWithoutGradients(program, part)
    );
    return [...bypassed(program, calls), ...neverWrapped(program, calls)];
  },

  remedies: [
    {
      name: 'call-wrapper',
      title: 'Call the wrapper',
      givesUpNothing: true,
      plan: ({ forwards, wrapper }, { program }) =>
        wrapper && {
          edits: forwards.flatMap(call =>
            replace(program, call.child('function') ?? call, nameOfWrapper(program, call, wrapper))
          ),
          effect: 'changes-results',
          cost: 'The ranks now train one model. Every rank must take the same number of steps.'
        }
    },
    {
      name: 'wrap',
      title: 'Wrap the model in DDP',
      givesUpNothing: true,
      plan: ({ forwards, wrapper }, { program }) =>
        wrapper
          ? undefined
          : {
              edits: wrappingEdits(program, forwards),
              effect: 'changes-results',
              cost: "The ranks now start from rank 0's weights, and train one model. Every rank must take the same number of steps."
            }
    }
  ]
};

/** The training calls of a wrapped model, where none goes through its wrapper. */
function bypassed(program: Program, calls: Node[]): Facts[] {
  return callsOf(program, DDP).flatMap(wrapper => {
    const isIt = (node: Node | undefined): boolean => modelOrigins(program, node).includes(wrapper);
    const inner = modelOrigins(program, argument(wrapper, 'module', 0));
    const isNamed = wrapper.parent?.child('left')?.is('identifier') === true;
    const isInside = (node: Node | undefined): boolean => {
      const origins = modelOrigins(program, node);
      const isBare = (each: Node): boolean =>
        isNamed &&
        inner.includes(each) &&
        functionAround(node ?? each) === functionAround(wrapper) &&
        program.precedes(wrapper, node ?? each);
      const isUnwrapped = (each: Node): boolean =>
        each.child('attribute')?.text === 'module' && isIt(each.child('object'));
      return origins.length > 0 && origins.every(each => isBare(each) || isUnwrapped(each));
    };
    const isUsed =
      program.calls.some(call => isIt(modelCalledBy(call)) && !isWithoutGradients(program, call)) ||
      calls.some(call => flowOf(program).targetsOf(call).length === 0 && valuesOf(call).some(isIt));
    const forwards = calls.filter(
      call =>
        isInside(modelCalledBy(call)) ||
        (!isWrapperMember(calleeName(call)) && isInside(receiverOf(call)))
    );
    const [at] = program.inOrder(forwards);
    if (!at || isUsed) {
      return [];
    }
    const cause = `${quoted(at.text)} goes round the \`DistributedDataParallel\` wrapper, so its gradients are never averaged.`;
    const steps = [
      "Compute the training loss by calling the wrapper. Move other methods' work into the model's `forward`."
    ];
    return [{ cause, at, forwards, wrapper, steps }];
  });
}

/** The training calls of a model that the ranks share data for, in a module without any wrapper. */
function neverWrapped(program: Program, calls: Node[]): Facts[] {
  const optimized = callsOf(program, /^torch\.optim\.[A-Z]/)
    .flatMap(call => argument(call, 'params', 0)?.find('call') ?? [])
    .filter(call => calleeName(call) === 'parameters')
    .flatMap(call => modelOrigins(program, receiverOf(call)));
  return unique(optimized).flatMap(model => {
    const isIt = (node: Node | undefined): boolean => modelOrigins(program, node).includes(model);
    const forwards = program.inOrder(calls.filter(call => isIt(modelCalledBy(call))));
    const [at] = forwards;
    if (
      !at ||
      !isFreshModel(program, model) ||
      !sharesData(program, at) ||
      isHandedOut(program, isIt)
    ) {
      return [];
    }
    const cause = `Each rank trains ${quoted(modelCalledBy(at)?.text ?? '')} on its own part of the data, and nothing averages the gradients.`;
    const steps = [
      'Wrap the model in `DistributedDataParallel` once it is on its device, and call the wrapper.'
    ];
    return [{ cause, at, forwards, steps }];
  });
}

/** The `model` of `model(x)` and `model.forward(x)`. */
function modelCalledBy(call: Node): Node | undefined {
  return calleeName(call) === 'forward' ? receiverOf(call) : call.child('function');
}

function nameOfWrapper(program: Program, call: Node, wrapper: Node): string {
  const model = modelCalledBy(call);
  if (model?.child('attribute')?.text === 'module') {
    return model.child('object')?.text ?? '';
  }
  const name = wrapper.parent?.child('left')?.text ?? '';
  const bindings = program.bindingsOf(call, name);
  const isForward =
    model?.is('identifier') &&
    bindings.length > 0 &&
    bindings.every(({ value }) => value === wrapper);
  if (!isForward) {
    throw new UnsafeEdit('the wrapper cannot take the place of this call', call);
  }
  return name;
}

/** The model keeps its name, and with it its own methods and the keys of its `state_dict`. */
function wrappingEdits(program: Program, forwards: Node[]): Edit[] {
  const [first] = forwards;
  const model = first && modelCalledBy(first);
  const places = first ? routesTo(program, first).flatMap(route => route.slice(0, 1)) : [];
  const place = places
    .filter(each => blocksAround(each, 'for_statement', 'while_statement').length > 0)
    .at(-1);
  const loop = place && blocksAround(place, 'for_statement', 'while_statement').at(-1);
  if (!model || !place || !loop) {
    throw new UnsafeEdit('the model is not trained in a loop');
  }
  const uses =
    place === first
      ? forwards.flatMap(call => modelCalledBy(call) ?? [])
      : valuesOf(place).filter(each => areSame(program, each, model));
  const [use] = uses;
  const isSettled = (each: Node): boolean =>
    each.is('identifier') &&
    loop.contains(each) &&
    program.bindingsOf(each).every(({ node }) => !loop.contains(node));
  const callee = place === first ? undefined : functionAround(model);
  const needsBareModel = callee
    ?.find('attribute')
    .some(
      each =>
        each.child('object')?.text === model.text &&
        !/^(?:train|eval|parameters|zero_grad|forward)$/.test(each.child('attribute')?.text ?? '')
    );
  const isMovedLater = methodCalls(program, /^(?:to|cuda)$/).some(
    call => areSame(program, receiverOf(call), model) && callsRunBy(program, loop).includes(call)
  );
  if (!use || !uses.every(isSettled) || needsBareModel || isMovedLater) {
    throw new UnsafeEdit('the wrapper cannot take the place of the model', model);
  }
  const torch = provideModule(program, 'torch', 'torch', loop);
  const name = freshName(program, `ddp_${use.text}`);
  return [
    ...torch.edits,
    insertBefore(loop, [
      `${name} = ${torch.name}.nn.parallel.DistributedDataParallel(${use.text})`
    ]),
    ...uses.flatMap(each =>
      replace(program, each.parent?.is('attribute') ? each.parent : each, name)
    )
  ];
}
