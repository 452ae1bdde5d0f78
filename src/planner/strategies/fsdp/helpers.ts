/** The functions of an FSDP job's module that the notebook calls, beyond those of DDP. */

import { python } from '../../convert/recipe';

/** `lightning` is the package under which the notebook imports it. */
export function helpersFor(lightning: string): Record<string, string[]> {
  return {
    in_kernel: python`
      def in_kernel():
          return not dist.is_initialized()
      `,
    on_all_samples: python`
      def on_all_samples(loss):
          """The loss of the whole batch, from the outputs of this rank's samples."""
          def call(outputs, targets, **options):
              if not dist.is_initialized() or len(outputs) == len(targets):
                  return loss(outputs, targets, **options)
              lengths = summed(torch.tensor([len(outputs) * (rank == dist.get_rank()) for rank in range(size())])).tolist()
              if sum(lengths) != len(targets):
                  raise ValueError(f"The outputs have {sum(lengths)} samples, and the targets {len(targets)}.")
              own = slice(sum(lengths[:dist.get_rank()]), sum(lengths[:dist.get_rank() + 1]))
              option = lambda name, default: options.get(name, getattr(loss, name, default))
              counts = torch.ones(len(targets))
              if not targets.is_floating_point():  # A mean over classes leaves out padding, and weighs the rest.
                  counts, weight = targets != option("ignore_index", -100), option("weight", None)
                  counts = counts if weight is None else weight[targets * counts] * counts
              share = 1 if option("reduction", "mean") == "sum" else (counts[own].sum() / counts.sum()).item()
              targets = Share.apply(targets) if targets.requires_grad else targets
              return Join.apply(loss(outputs, targets[own], **options) * share if share else outputs.sum() * 0)

          return call
      `,
    once: python`
      def once(write):
          """All ranks gather what is written. The first writes, and the others wait until they can read it."""
          def call(*args, **kwargs):
              if not dist.is_initialized():
                  return write(*args, **kwargs)
              function, args, kwargs = whole((write, args, kwargs), keeps=dist.get_rank() == 0)
              result = function(*args, **kwargs) if dist.get_rank() == 0 else None
              dist.barrier()
              return result

          return call
      `,
    fsdp_plugin: python`
      def fsdp_plugin():
          from accelerate import FullyShardedDataParallelPlugin
          return FullyShardedDataParallelPlugin(fsdp_version=2) if dist.is_initialized() else None
      `,
    fsdp_strategy: python`
      def fsdp_strategy():
          """Lightning's strategy for FSDP2. It calls steps and not the module, so the module's layers are sharded."""
          from unittest import mock
          from ${lightning}.strategies import ModelParallelStrategy

          def layers_of(module):
              return [each for part in module.children() if list(part.parameters()) for each in ([part] if is_callable(part) else layers_of(part))]

          class Sharding(ModelParallelStrategy):
              def setup(self, trainer):
                  model = self.lightning_module
                  if not is_sharded(model):
                      layers = layers_of(model)
                      if sorted(id(each) for layer in layers for each in layer.parameters()) != sorted(map(id, model.parameters())):
                          raise ValueError("To be sharded, each weight of the LightningModule must be in exactly one of its layers.")
                      shard(model, [*blocks_of(model), *layers])
                  model._device_mesh = None  # It could not be pickled.
                  with mock.patch.object(model, "configure_model", lambda: None):
                      super().setup(trainer)

          return Sharding(size(), tensor_parallel_size=1, save_distributed_checkpoint=False) if dist.is_initialized() else "auto"
      `
  };
}

/** Transformers' trainers shard through Accelerate too. */
export const SET_UP_ACCELERATE = python`
  def set_up_accelerate():
      """Tell Accelerate what its launcher would, and which blocks a model has."""
      from unittest import mock
      from accelerate import Accelerator, DistributedType
      from accelerate.state import AcceleratorState, PartialState
      os.environ.update(FSDP_AUTO_WRAP_POLICY="TRANSFORMER_BASED_WRAP", FSDP_STATE_DICT_TYPE="FULL_STATE_DICT")
      prepare, make_state = Accelerator.prepare, AcceleratorState.__init__

      def with_blocks(accelerator, *args, **kwargs):
          model = next((each for each in args if isinstance(each, torch.nn.Module)), None)
          if model is None or accelerator.distributed_type != DistributedType.FSDP:
              return prepare(accelerator, *args, **kwargs)
          named = getattr(model, "_no_split_modules", None) or ()
          blocks = [each for each in model.modules() if type(each).__name__ in named] or blocks_of(model)
          blocks = [each for each in blocks if list(each.children())] or blocks
          # Accelerate shards the embeddings apart. That fails where a block has them too, and for many tied ones.
          words = getattr(model, "get_input_embeddings", lambda: None)()
          accelerator.state.fsdp_plugin.transformer_cls_names_to_wrap = sorted({type(each).__name__ for each in blocks if words not in each.modules()})
          is_tied = words is not None and len(dict(model.named_parameters(remove_duplicate=False))) > len(list(model.parameters()))
          with mock.patch.multiple(model, get_input_embeddings=lambda: None, get_output_embeddings=lambda: None) if is_tied else contextlib.nullcontext():
              prepared = prepare(accelerator, *args, **kwargs)
          finish_sharding(model)
          return prepared

      def on_cpus(state, *args, fsdp_plugin=None, **kwargs):
          make_state(state, *args, fsdp_plugin=fsdp_plugin, **kwargs)
          if fsdp_plugin is not None:
              state.distributed_type = PartialState().distributed_type = DistributedType.FSDP
              state.fsdp_plugin = fsdp_plugin
              if state.mixed_precision != "no":
                  fsdp_plugin.set_mixed_precision(state.mixed_precision)

      Accelerator.prepare = with_blocks
      if not torch.cuda.is_available():  # There it would pass over the plugin, and use DDP.
          AcceleratorState.__init__ = on_cpus
  `;
