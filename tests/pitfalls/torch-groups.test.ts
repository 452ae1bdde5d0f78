import { text } from '../support/python';
import { findingOf, fixed, fixNames, fixOf, inCell, tagsOf, traceback } from '../support/tester';

const DIST =
  'import os, torch\nimport torch.distributed as dist\nimport torch.multiprocessing as mp\n---\n';
const ONE = 'dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)';

describe('torch-process-group-missing', () => {
  const output =
    'ValueError: Default process group has not been initialized, please make sure to call init_process_group.';

  it.each([output, 'AssertionError: Default process group is not initialized'])(
    'tags %s',
    message => {
      expect(tagsOf({ output: message })).toEqual(['torch-process-group-missing']);
    }
  );

  it('makes a group where a layer needs it, and says that this is not parallel', () => {
    const scene = {
      notebook: 'import torch\n---\nout = net(x)',
      output: inCell(2, 1, 'out = net(x)', output)
    };
    expect(fixed(scene, 'one-process')).toBe(text`
      import torch
      ---
      if not torch.distributed.is_initialized():
          torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
      out = net(x)
    `);
    expect(fixOf(scene, 'one-process')).toMatchObject({
      automatic: false,
      cost: expect.stringContaining('not run in parallel')
    });
  });

  it.each([
    ['Lightning makes one later', 'import lightning\ndist.get_rank()'],
    [
      'forked ranks would inherit it',
      'dist.get_rank()\nmp.start_processes(work, start_method="fork")'
    ]
  ])('makes no group where %s', (_, code) => {
    expect(fixNames({ notebook: DIST + code, output })).toEqual([]);
  });

  it('moves a late group up, with its variables', () => {
    const notebook = `${DIST}rank = dist.get_rank()\nos.environ["MASTER_PORT"] = "1234"\n${ONE}`;
    expect(fixed({ notebook }, 'init-first')).toBe(
      `${DIST}os.environ["MASTER_PORT"] = "1234"\n${ONE}\nrank = dist.get_rank()`
    );
  });

  it.each([
    'if dist.is_initialized():\n    dist.get_rank()',
    'rank = dist.get_rank() if dist.is_initialized() else 0',
    'def rank():\n    if not dist.is_initialized():\n        return 0\n    return dist.get_rank()\nrank()',
    'torch.utils.data.DistributedSampler(rows, num_replicas=2, rank=0)',
    'utils.init_distributed_mode(args)\ndist.get_rank()',
    'def unused():\n    dist.barrier()',
    '%%px\nimport torch\ntorch.distributed.barrier()',
    '%%writefile helpers.py\nimport torch\nRANK = torch.distributed.get_rank()',
    `${ONE}\ndist.get_rank()`
  ])('passes %j', code => expect(tagsOf({ notebook: DIST + code })).toEqual([]));
});

describe('torch-process-group-twice', () => {
  const output = 'RuntimeError: trying to initialize the default process group twice!';

  it('guards a call of several lines', () => {
    const notebook = `${DIST}dist.init_process_group(\n    "gloo",  # no GPU\n    init_method=url,\n)`;
    expect(fixed({ notebook, output }, 'guard')).toBe(
      `${DIST}if not dist.is_initialized():\n    dist.init_process_group(\n        "gloo",  # no GPU\n        init_method=url,\n    )`
    );
  });

  it('finds the second call, whose settings a guard would ignore', () => {
    const notebook = `${DIST}${ONE}\n---\n${ONE.replace('gloo', 'nccl')}`;
    expect(findingOf({ notebook }).location?.cell).toBe(3);
    expect(fixOf({ notebook }, 'guard').effect).toBe('changes-results');
    expect(fixNames({ notebook })).toEqual(['guard', 'destroy-first']);
  });

  it('never guards a forked rank, which would keep the group of the kernel', () => {
    const work = `def work(rank):\n    ${ONE}\n    dist.destroy_process_group()\n`;
    const scene = {
      notebook: `${DIST}${work}mp.start_processes(work, start_method="fork")`,
      output
    };
    expect(fixNames(scene)).toEqual(['destroy-first']);
    expect(fixed(scene, 'destroy-first')).toContain(
      'if dist.is_initialized():\n    dist.destroy_process_group()\nmp.start'
    );
  });

  it('reports a single call only when asked to', () => {
    expect(tagsOf({ notebook: DIST + ONE })).toEqual([]);
    expect(tagsOf({ notebook: DIST + ONE, enable: ['torch-process-group-twice'] })).toEqual([
      'torch-process-group-twice'
    ]);
  });

  it.each([`${ONE}\ndist.destroy_process_group()\n${ONE}`, `if a:\n    ${ONE}\nelse:\n    ${ONE}`])(
    'passes %j',
    code => expect(tagsOf({ notebook: DIST + code })).toEqual([])
  );
});

describe('torch-rendezvous-env-missing', () => {
  const missing = (name: string) =>
    `ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable ${name} expected, but not set`;

  it("sets all variables ahead of the user's own look-up", () => {
    const code = 'rank = int(os.environ["LOCAL_RANK"])';
    const notebook = `${DIST}${code}\ndist.init_process_group("gloo")`;
    const output = inCell(2, 1, code, "KeyError: 'LOCAL_RANK'", ['lib/os.py:679:__getitem__']);
    expect(fixed({ notebook, output }, 'one-process')).toBe(
      DIST +
        text`
          os.environ.setdefault("RANK", "0")
          os.environ.setdefault("LOCAL_RANK", "0")
          os.environ.setdefault("WORLD_SIZE", "1")
          os.environ.setdefault("MASTER_ADDR", "127.0.0.1")
          os.environ.setdefault("MASTER_PORT", "29500")
          ${code}
          dist.init_process_group("gloo")
        `
    );
  });

  it('leaves the key of a table alone', () => {
    expect(
      tagsOf({
        notebook: 'table["RANK"]',
        output: inCell(1, 1, 'table["RANK"]', "KeyError: 'RANK'")
      })
    ).toEqual([]);
    expect(tagsOf({ output: traceback(['job.py:3:<module>'], "KeyError: 'RANK'") })).toEqual([]);
  });

  it('offers nothing that would wait for ranks which nobody starts', () => {
    const notebook = `${DIST}dist.init_process_group("gloo", rank=0, world_size=4)`;
    expect(fixNames({ notebook, output: missing('MASTER_ADDR') })).toEqual([]);
  });

  it('starts a script with a rank for each GPU', () => {
    const notebook = 'import subprocess, sys\nsubprocess.run([sys.executable, "job.py", "--fast"])';
    expect(
      fixed({ notebook, output: missing('RANK'), machine: { gpus: [{}, {}] } }, 'torchrun')
    ).toContain(
      '[sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc_per_node=2", "job.py", "--fast"]'
    );
  });

  it('is found before the run', () => {
    expect(findingOf({ notebook: `${DIST}dist.init_process_group("gloo")` }).cause).toContain(
      '`RANK`'
    );
  });

  it.each([
    'dist.init_process_group("gloo", init_method="tcp://127.0.0.1:1234", rank=0, world_size=1)',
    '%env MASTER_ADDR=localhost\n%env MASTER_PORT=1234\ndist.init_process_group("gloo", rank=0, world_size=1)',
    'os.environ.update(settings)\ndist.init_process_group("gloo")',
    '%%writefile job.py\nimport torch\ntorch.distributed.init_process_group("gloo")',
    'def work():\n    dist.init_process_group("gloo")\nTorchDistributor().run(work)'
  ])('passes %j', code => expect(tagsOf({ notebook: DIST + code })).toEqual([]));
});

describe('torch-port-in-use', () => {
  const output =
    'torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. port: 29500, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in use';

  it.each([
    output,
    'RuntimeError: The server socket has failed to listen on any local network address. The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).',
    '[W socket.cpp:426] [c10d] The server socket has failed to bind to 0.0.0.0:1234 (errno: 48 - Address already in use).',
    traceback(
      ['lib/torch/distributed/rendezvous.py:190:_env_rendezvous_handler'],
      'RuntimeError: Address already in use'
    )
  ])('tags %s', message => expect(tagsOf({ output: message })).toEqual(['torch-port-in-use']));

  it.each([
    'OSError: [Errno 98] Address already in use',
    traceback(['lib/server/run.py:9:serve'], 'RuntimeError: Address already in use'),
    'RuntimeError: The server socket has failed to listen on any local network address. port: 80, useIpv6: 0, code: -13, name: EACCES, message: permission denied',
    '[W socket.cpp:601] [c10d] The client socket has failed to connect to [pc]:29500 (system error: 10049 - unknown error).'
  ])('does not tag %s', message => expect(tagsOf({ output: message })).toEqual([]));

  it.each([
    [
      '!torchrun --nproc_per_node 2 job.py --master_port 7',
      '!torchrun --master_port=29501 --nproc_per_node 2 job.py --master_port 7'
    ],
    [
      '!cd a && accelerate launch job.py',
      '!cd a && accelerate launch --main_process_port=29501 job.py'
    ],
    [
      '%%bash\ndeepspeed \\\n  --master_port=29500 job.py',
      '%%bash\ndeepspeed \\\n  --master_port=29501 job.py'
    ],
    [
      'os.system(f"torchrun --nproc_per_node={n} job.py")',
      'os.system(f"torchrun --master_port=29501 --nproc_per_node={n} job.py")'
    ],
    [
      'subprocess.run(["torchrun", "--master-port", "29500", "job.py"])',
      'subprocess.run(["torchrun", "--master-port", "29501", "job.py"])'
    ],
    ['accelerate.notebook_launcher(work)', 'accelerate.notebook_launcher(work, use_port="29501")'],
    ['%env MASTER_PORT=29500', '%env MASTER_PORT=29501'],
    [
      'port = 29500\nos.environ["MASTER_PORT"] = str(port)',
      'port = 29501\nos.environ["MASTER_PORT"] = str(port)'
    ],
    [
      'dist.init_process_group(init_method="tcp://localhost:29500")',
      'dist.init_process_group(init_method="tcp://localhost:29501")'
    ]
  ])('changes the port of %j', (before, after) => {
    expect(fixed({ notebook: DIST + before, output }, 'another-port')).toBe(DIST + after);
  });

  it('restarts a kernel in which a default has been set', () => {
    const notebook = `${DIST}os.environ.setdefault("MASTER_PORT", "29500")`;
    expect(fixOf({ notebook, output }, 'another-port').restart).toBe(true);
  });

  it('leaves a port that other machines share', () => {
    expect(fixNames({ notebook: '!torchrun --nnodes=2 job.py', output })).toEqual([]);
  });
});
