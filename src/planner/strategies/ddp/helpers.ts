/** The functions of a DDP job's module that the notebook calls. In the kernel they change nothing. */

import { fragment, python } from '../../convert/recipe';
import { apart } from '../../jobs/module';

export interface Traits {
  strategy: 'ddp' | 'fsdp';
  hasUnusedParameters: boolean;
  /** Whether the model may be on the CPU although the ranks have GPUs. */
  mustMove: boolean;
  /** How many labels at the start of each sample a Transformers model leaves out of its loss. */
  skippedLabels?: number;
}

/** What `parallel` and `wrapped` call the model with. */
export function ddpCall(traits: Traits): string[] {
  const { hasUnusedParameters, mustMove } = traits;
  const wrapping = fragment`
            wrappers[model] = torch.nn.parallel.DistributedDataParallel(model${hasUnusedParameters ? ', find_unused_parameters=True' : ''})
            wrappers[model].broadcast_buffers = False
    `;
  return apart(modelCall(traits, [...(mustMove ? MOVE : []), ...wrapping]), mustMove ? MOVES : []);
}

/** `wrapping` puts the model into `wrappers` at its first call. */
export function modelCall({ strategy }: Traits, wrapping: readonly string[]): string[] {
  return [
    ...python`
      wrappers = {}


      def ${strategy}_call(model, *args, **kwargs):
          if model not in wrappers:
      `,
    ...wrapping,
    ...fragment`
          # All ranks shuffle and augment alike, and each drops its own units.
          with torch.random.fork_rng([torch.cuda.current_device()] if torch.cuda.is_available() else []):
              torch.manual_seed(torch.initial_seed() % 2**32 + next(seeds) * dist.get_world_size() + dist.get_rank())
              outputs = wrappers[model](*args, **kwargs)
          for buffer in model.buffers():  # Such as batch norm's statistics, by which all must judge alike.
              dist.broadcast(buffer.data, 0)
          return outputs


      def trains(model):
          return dist.is_initialized() and torch.is_grad_enabled() and any(each.requires_grad for each in model.parameters())


      def on_tensors(change, value):
          return tree_map(lambda each: change(each) if torch.is_tensor(each) else each, value)


      seeds = itertools.count(1)
      `
  ];
}

const MOVE = fragment`
          if torch.cuda.is_available() and not next(model.parameters()).is_cuda:
              model.cuda()
              model.register_forward_pre_hook(inputs_to_gpu, with_kwargs=True)
              model.register_forward_hook(outputs_to_cpu)
  `;

const MOVES = python`
  def inputs_to_gpu(model, args, kwargs):
      return on_tensors(lambda each: each.to(next(model.parameters()).device), (args, kwargs))


  def outputs_to_cpu(model, args, outputs):
      return on_tensors(torch.Tensor.cpu, outputs)
  `;

export function parallel({ strategy, skippedLabels }: Traits): string[] {
  // Under FSDP memory is short, and outputs that only a loss reads stay on their ranks.
  const isSharded = strategy === 'fsdp';
  const byTokens = fragment`
            labels = kwargs.get("labels")
            if torch.is_tensor(labels) and labels.ndim == 2 and not labels.is_floating_point():
                counted = labels[:, ${skippedLabels}:] != -100  # The model's loss is a mean over these.
                share = counted[first:last].sum() / counted.sum()
    `;
  return [
    ...python`
      def parallel(model${isSharded ? ', joins=True' : ''}):
          """The model as each rank trains it: on its own samples of the batch, with the outputs of all samples."""
          def call(*args, **kwargs):
              if not trains(model):
                  return model(*args, **kwargs)
              samples = next((len(each) for each in tree_flatten((args, kwargs))[0] if torch.is_tensor(each) and each.ndim), 0)
              rank, size = dist.get_rank(), dist.get_world_size()
              if samples < size:
                  if model not in wrappers:
                      print(f"A batch of {samples} cannot be split among {size} ranks, so each runs all of it.")
                  return ${strategy}_call(model, *args, **kwargs)
              first, last = samples * rank // size, samples * (rank + 1) // size
              share = (last - first) / samples
      `,
    ...(skippedLabels === undefined ? [] : byTokens),
    ...fragment`

              def join(part):
                  if part.ndim == 0:
                      return Join.apply(part * share)
      `,
    ...(isSharded ? ['            if not joins:', '                return part'] : []),
    ...fragment`
                  each = len(part) // (last - first)
                  above, below = (part.new_zeros(count * each, *part.shape[1:]) for count in (first, samples - last))
                  return Join.apply(torch.cat([above, part, below]))

              args, kwargs = on_tensors(lambda each: Share.apply(each) if each.requires_grad else each, (args, kwargs))
              args, kwargs = on_tensors(lambda each: each[first:last] if each.ndim and len(each) == samples else each, (args, kwargs))
              return on_tensors(join, ${strategy}_call(model, *args, **kwargs))

          return call


      def summed(tensor):
          total = tensor.clone(memory_format=torch.contiguous_format)
          dist.all_reduce(total)
          return total


      class Join(torch.autograd.Function):
          """Adds the ranks' outputs up. ${strategy.toUpperCase()} averages the gradients, which must add up too."""
          forward = staticmethod(lambda _, part: summed(part))
          backward = staticmethod(lambda _, gradient: gradient * dist.get_world_size())


      class Share(torch.autograd.Function):
          """Gives an input, such as another model's output, the gradient of all samples."""
          forward = staticmethod(lambda _, whole: whole.clone())
          backward = staticmethod(lambda _, gradient: summed(gradient) / dist.get_world_size())
      `
  ];
}

const standIn = ({ strategy }: Traits): string[] => python`
  class Parallel:
      """Stands for a model in imported code, which calls it as parallel(model). Copies are of the model itself."""
      def __init__(self, model):
          self._model = model

      def __getattr__(self, name):
          return getattr(self._model, name)

      def __call__(self, *args, **kwargs):
          return parallel(self._model)(*args, **kwargs)

      forward = __call__

      def to(self, *args, **kwargs):
          return Parallel(${strategy === 'fsdp' ? 'keep_on_cpu(self._model, ' : 'self._model.to('}*args, **kwargs))

      def __reduce_ex__(self, protocol):
          return next, (iter([self._model]),)
  `;

export function helpersFor(traits: Traits, hasStandIn: boolean): Record<string, string[]> {
  return {
    ...(hasStandIn
      ? { Parallel: apart(standIn(traits), parallel(traits)) }
      : { parallel: parallel(traits) }),
    wrapped: python`
      def wrapped(model):
          """The model as each rank trains it, on a batch of its own."""
          return lambda *args, **kwargs: ${traits.strategy}_call(model, *args, **kwargs) if trains(model) else model(*args, **kwargs)
      `,
    in_turns: python`
      def in_turns(batches):
          """Every rank reads the same batches, and takes its turn. A round that is not full is dropped."""
          if not dist.is_initialized():
              return batches
          return (turn[dist.get_rank()] for turn in zip(*[iter(batches)] * dist.get_world_size()))
      `,
    in_order: python`
      def in_order(loader):
          """The loader of this rank's samples, which keeps their order."""
          if not dist.is_initialized() or isinstance(loader.dataset, torch.utils.data.IterableDataset):
              return loader
          sampler = torch.utils.data.DistributedSampler(loader.dataset, shuffle=False)
          options = {name: getattr(loader, name) for name in ("batch_size", "num_workers", "collate_fn", "pin_memory", "drop_last", "worker_init_fn")}
          return torch.utils.data.DataLoader(loader.dataset, sampler=sampler, **options)
      `,
    own_samples: python`
      def own_samples(data):
          """Every rank takes its turn of the samples, and as many as the others."""
          return keras.tree.map_structure(lambda part: part[dist.get_rank():len(part) - len(part) % size():size()], data)
      `,
    per_rank: python`
      def per_rank(total):
          """A rank's share of a global batch."""
          if total % size():
              raise ValueError(f"A global batch of {total} does not divide among {size()} ranks.")
          return total // size()
      `,
    mean: python`
      def mean(loss):
          """The mean over the ranks, for showing."""
          total = loss.detach().clone()
          if dist.is_initialized():
              dist.all_reduce(total)
          return total / size()
      `,
    local_ranks: python`
      def local_ranks():
          return int(os.environ["LOCAL_WORLD_SIZE"]) if dist.is_initialized() else 1


      def nodes():
          return size() // local_ranks()
      `,
    device_map: python`
      def device_map(given):
          """A rank has the whole model on its own device."""
          if not dist.is_initialized():
              return given
          return {"": torch.cuda.current_device() if torch.cuda.is_available() else "cpu"}
      `,
    once: python`
      def once(write):
          """Only the first rank writes, and the others wait until they can read it."""
          def call(*args, **kwargs):
              if not dist.is_initialized():
                  return write(*args, **kwargs)
              result = write(*args, **kwargs) if dist.get_rank() == 0 else None
              dist.barrier()
              return result

          return call
      `,
    own_path: python`
      def own_path(path):
          """What the other ranks write goes nowhere."""
          return type(path)(os.devnull) if dist.is_initialized() and dist.get_rank() != 0 else path
      `
  };
}
