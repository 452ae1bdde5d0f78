import { fixed, fixNames, tagsOf } from '../support/tester';

const IMPORTS = `%%writefile job.py
import os, ray, torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler
from helpers import Net, cleanup, export`;

/** A script that imports Ray only where it uses it. */
function script(code: string): { notebook: string } {
  const imports = code.includes('ray.') ? IMPORTS : IMPORTS.replace(' ray,', '');
  return { notebook: `${imports}\n${code}` };
}

function block(head: string, ...lines: string[]): string {
  return [head, ...lines.join('\n').split('\n')].join('\n    ');
}

describe('torch-process-group-twice', () => {
  const init = 'dist.init_process_group("gloo", store=store, rank=0, world_size=1)';
  const end = 'dist.destroy_process_group()';
  const setup = block('def setup():', init);

  it.each([
    block('if wanted:', init, 'print("up")', init, end),
    block('def run():', init, init, end),
    `${setup}\n${block('def run():', 'setup()', init, end)}`,
    `${setup}\n${block('def run():', 'setup()', 'setup()', end)}`
  ])('finds two calls in one block: %s', code => {
    expect(tagsOf(script(code))).toEqual(['torch-process-group-twice']);
  });

  it.each([
    block('def run():', init, end, init),
    block('def run():', init, 'cleanup()', init),
    block('def run():', init, block('if done:', 'return'), init),
    block('def run():', init, block('if not dist.is_initialized():', init)),
    block('def run():', init, 'yield', init),
    block('def run():', block('if a:', init), block('else:', init)),
    block('def test():', block('with pytest.raises(ValueError):', init, init)),
    `${block('def once():', init, end)}\n${block('def run():', 'once()', 'once()')}`,
    `${block('def anew():', 'cleanup()', init)}\n${block('def run():', init, 'anew()')}`,
    `@functools.cache\n${setup}\n${block('def run():', 'setup()', 'setup()')}`
  ])('passes %s', code => {
    expect(tagsOf(script(code))).toEqual([]);
  });

  it('passes cells with a restart between them', () => {
    const cells = (note: string) => ({
      notebook: `import torch.distributed as dist\n${init}\n---\n# ${note}\n${init}\n${end}`
    });
    expect(tagsOf(cells('Go on.'))).toEqual(['torch-process-group-twice']);
    expect(tagsOf(cells('Restart the kernel first.'))).toEqual([]);
  });
});

describe('ray-init-twice', () => {
  it.each(['if local:', 'def start():', 'if not ray.is_initialized():'])(
    'finds two calls under `%s`',
    head => {
      expect(tagsOf(script(block(head, 'ray.init()', 'ray.init()')))).toEqual(['ray-init-twice']);
    }
  );

  it.each(['ray.shutdown()\nray.init()', 'ray.init(ignore_reinit_error=True)', 'ray.init(**more)'])(
    'passes %s',
    second => {
      expect(tagsOf(script(block('if local:', 'ray.init()', second)))).toEqual([]);
    }
  );
});

describe('torch-wrapper-attribute', () => {
  const trainer = (...lines: string[]) =>
    script(
      block(
        'class Trainer:',
        block('def __init__(self, net):', 'self.net = net', 'self.net = DDP(self.net)', ...lines)
      )
    );

  it('finds a look-up under the condition of the wrapping', () => {
    const scene = script(`net = Net()\n${block('if many:', 'net = DDP(net)', 'net.describe()')}`);
    expect(fixed(scene, 'unwrap')).toBe(scene.notebook.replace('.describe', '.module.describe'));
  });

  it('passes a look-up under a condition of its own', () => {
    const code = block('if many:', 'net = DDP(Net())', block('if bare:', 'net.describe()'));
    expect(tagsOf(script(code))).toEqual([]);
  });

  it('finds a wrapper that was just stored in an attribute', () => {
    expect(tagsOf(trainer('self.net.describe()'))).toEqual(['torch-wrapper-attribute']);
  });

  it.each([
    'self.unwrap()\nself.net.describe()',
    'export(self)\nself.net.describe()',
    'self.net, _ = export()\nself.net.describe()',
    `${block('if alone:', 'self.net = net')}\nself.net.describe()`
  ])('passes an attribute that may have been replaced: %s', code => {
    expect(tagsOf(trainer(code))).toEqual([]);
  });
});

describe('nccl-duplicate-gpu', () => {
  const local = 'local = int(os.environ["LOCAL_RANK"])';
  const start = 'dist.init_process_group("nccl")\ntorch.cuda.set_device(0)';

  it.each([
    `${local}\n${start}\nnet = DDP(Net().cuda())`,
    `parser.add_argument("--local_rank")\n${start}\nnet = Net().to(torch.device("cuda"))`,
    `${block('def run(rank):', start)}\ntorch.multiprocessing.spawn(run, nprocs=args.gpus)`
  ])('finds a fixed GPU in code for several ranks of a machine: %s', code => {
    expect(tagsOf(script(code))).toEqual(['nccl-duplicate-gpu']);
  });

  it('offers no fix where another fixed number would stay', () => {
    const job = (device: string) =>
      script(
        `${block('def run(rank):', start, `Net().cuda(${device})`)}\ntorch.multiprocessing.spawn(run, nprocs=2)`
      );
    expect(fixNames(job(''))).toEqual(['own-gpu']);
    expect(fixNames(job('0'))).toEqual([]);
  });

  it.each([
    `rank = int(os.environ["RANK"])\n${start}`,
    `${local}\n${start}\nnet = DDP(Net().to(local), device_ids=[local])`,
    `${local}\n${start}\ndist.all_reduce(torch.ones(1, device=f"cuda:{local}"))`,
    `os.environ["LOCAL_RANK"] = "0"\n${local}\n${start}`,
    `${local}\nos.environ["CUDA_VISIBLE_DEVICES"] = str(local)\n${start}`,
    `${local}\n${block('if alone:', start)}`,
    `${local}\nray.get_gpu_ids()\n${start}`,
    `${local}\n${start}\n---\n!torchrun --nproc_per_node=1 job.py`
  ])('passes %s', code => {
    expect(tagsOf(script(code))).toEqual([]);
  });
});

describe('torch-gradients-not-synced', () => {
  const job = (inLoop: string, after = '', optimizer = 'torch.optim.SGD') =>
    script(`dist.init_process_group("gloo")
loader = DataLoader(rows, sampler=DistributedSampler(rows, shuffle=False))
net = torch.nn.Linear(2, 1)
optimizer = ${optimizer}(net.parameters())
${block('for x in loader:', 'net(x).sum().backward()', 'optimizer.step()', inLoop)}
${after}`);

  it.each([
    ['a counter', job('seen = torch.zeros(1)\ndist.all_reduce(seen)')],
    ['a listed number', job('dist.all_reduce(torch.tensor([len(x)]))')],
    ['a test for a wrapper', job('print(isinstance(net, DDP))')],
    ['a pipeline', job('pass', 'import diffusers\ndiffusers.DDPMPipeline(unet=net)')],
    ['ZeRO', job('pass', '', 'torch.distributed.optim.ZeroRedundancyOptimizer')]
  ])('is not misled by %s', (_, scene) => {
    expect(tagsOf(scene)).toEqual(['torch-gradients-not-synced']);
  });

  it('finds `DataParallel` in place of DDP, and does not wrap it again', () => {
    const { notebook } = job('pass');
    const beside = `${block('if alone:', 'net = torch.nn.DataParallel(net)')}\noptimizer =`;
    expect(fixNames({ notebook: notebook.replace('optimizer =', beside) })).toEqual([]);
  });

  it.each([
    'flat = torch.zeros(size)\ndist.all_reduce(flat)',
    'dist.broadcast_object_list(states)\nnet.load_state_dict(states[0])',
    'export(net)'
  ])('passes what may keep the ranks together: %s', code => {
    expect(tagsOf(job(code))).toEqual([]);
  });
});

describe('torch-sampler-no-set-epoch', () => {
  it('follows a `BatchSampler` that the loop reads itself', () => {
    const loop = block('for picked in batches:', 'net(rows[picked]).backward()');
    const scene = script(
      `batches = BatchSampler(DistributedSampler(rows), 4, False)\n${block('for epoch in range(3):', loop)}`
    );
    expect(fixed(scene, 'set-epoch')).toBe(
      scene.notebook.replace('for picked', 'batches.sampler.set_epoch(epoch)\n    for picked')
    );
  });
});

describe('a use of the group that may not run, or is meant to fail', () => {
  const inKernel = (code: string) => ({ notebook: `import torch.distributed as dist\n${code}` });

  it.each([
    'if __name__ == "__main__":\n    pass\nelse:\n    dist.get_rank()',
    'with pytest.raises(ValueError):\n    dist.get_rank()',
    'first = not parallel or dist.get_rank() == 0',
    'rank = dist.get_rank() if parallel else 0'
  ])('is not reported: %s', code => {
    expect(tagsOf(inKernel(code))).toEqual([]);
  });

  it.each(['logs = dist.get_rank() == 0 and verbose', 'level = 0 if dist.get_rank() else 1'])(
    'is not %s',
    code => {
      expect(tagsOf(inKernel(code))).toEqual(['torch-process-group-missing']);
    }
  );
});
