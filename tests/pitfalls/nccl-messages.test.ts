import { findingOf, fixed, fixNames, tagsOf, traceback, verdictOf } from '../support/tester';

const TORCH = 'import torch\nimport torch.distributed as dist\n---\n';
const ranks = (...lines: string[]) =>
  `${TORCH}def work(rank):\n    dist.init_process_group("nccl", url, rank=rank, world_size=2)\n${lines.map(line => `    ${line}\n`).join('')}torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")`;

describe('nccl-not-built', () => {
  const output = "RuntimeError: Distributed package doesn't have NCCL built in";

  it('keeps NCCL where there is one', () => {
    expect(fixed({ notebook: ranks(), output }, 'gloo')).toBe(
      ranks().replace('"nccl"', '"nccl" if dist.is_nccl_available() else "gloo"')
    );
  });

  it('is found before the run only on a system without it', () => {
    expect(tagsOf({ notebook: ranks(), machine: { platform: 'macos' } })).toEqual([
      'nccl-not-built'
    ]);
    expect(tagsOf({ notebook: ranks() })).toEqual([]);
  });

  it('does not tag another backend', () => {
    expect(tagsOf({ output: output.replace('NCCL', 'MPI') })).toEqual([]);
  });
});

describe('nccl-duplicate-gpu', () => {
  const usage =
    'DistBackendError: NCCL error in: NCCLUtils.hpp:275, invalid usage\nncclInvalidUsage: This usually reflects invalid usage of NCCL library.';
  const output = `${usage}\nLast error:\nDuplicate GPU detected : rank 1 and rank 0 both on CUDA device 1a000`;

  it('needs the last line', () => {
    expect(findingOf({ output }).cause).toBe('Ranks 0 and 1 are on one GPU.');
    expect(tagsOf({ output: usage })).toEqual([]);
  });

  it('replaces a fixed device, before the run too', () => {
    expect(fixed({ notebook: ranks('torch.cuda.set_device(0)') }, 'own-gpu')).toBe(
      ranks('torch.cuda.set_device(rank)')
    );
  });

  it("takes a script's device from its launcher", () => {
    const notebook =
      '%%writefile job.py\nimport os, torch\ntorch.distributed.init_process_group("nccl")\n---\n!torchrun job.py';
    expect(fixed({ notebook, output }, 'own-gpu')).toBe(
      notebook.replace('torch\n', 'torch\ntorch.cuda.set_device(int(os.environ["LOCAL_RANK"]))\n')
    );
  });

  it('offers nothing with too few GPUs', () => {
    expect(fixNames({ notebook: ranks(), output, machine: { gpus: [{}] } })).toEqual([]);
  });

  it('passes ranks that each see one GPU', () => {
    expect(
      tagsOf({
        notebook: ranks(
          'os.environ["CUDA_VISIBLE_DEVICES"] = str(rank)',
          'torch.cuda.set_device(0)'
        )
      })
    ).toEqual([]);
  });
});

describe('nccl-shm-too-small', () => {
  const output =
    'NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a1B2c3 (size 5767520)';

  it.each([
    output,
    `${output}, error: No space left on device (28)`,
    'NCCL WARN Error: failed to extend /dev/shm/nccl-a1B2c3 to 5767524 bytes',
    'include/shm.h:28 NCCL WARN Call to posix_fallocate failed : No space left on device'
  ])('tags %s', message => expect(tagsOf({ output: message })).toEqual(['nccl-shm-too-small']));

  it.each([
    output.replace('creating', 'attaching to'),
    `${output}, error: Permission denied (13)`,
    'OSError: [Errno 28] No space left on device'
  ])('does not tag %s', message => expect(tagsOf({ output: message })).toEqual([]));

  it.each([
    ['!cd a; torchrun job.py', '!cd a; NCCL_SHM_DISABLE=1 torchrun job.py'],
    [
      'import os\nos.system("torchrun job.py")',
      'import os\nos.environ["NCCL_SHM_DISABLE"] = "1"\nos.system("torchrun job.py")'
    ]
  ])('turns shared memory off for %j', (notebook, result) => {
    expect(fixed({ notebook, output }, 'no-shared-memory')).toBe(result);
  });
});

describe('nccl-collective-timeout', () => {
  const output =
    '[rank0]:[E101 10:00:00.000 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=BROADCAST, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600007 milliseconds before timing out.';

  it('says what was waited for', () => {
    expect(findingOf({ output }).cause).toBe(
      'A rank waited 600 seconds for the others in `BROADCAST`.'
    );
  });

  it("gives way to another rank's exception", () => {
    const bug = traceback(['job.py:9:train'], 'ZeroDivisionError: division by zero').replace(
      /^/gm,
      '[rank1]: '
    );
    expect(verdictOf({ output: `${bug}\n${output}` })).toMatchObject({
      findings: [],
      unwrapped: { evidence: 'ZeroDivisionError: division by zero' }
    });
  });

  it('finds a collective that only rank 0 calls', () => {
    expect(
      findingOf({ notebook: ranks('if rank == 0:', '    dist.all_reduce(loss)') }).location?.code
    ).toContain('all_reduce');
  });

  it.each([
    ['if rank != 0:', '    dist.barrier()', 'load()', 'if rank == 0:', '    dist.barrier()'],
    ['if rank == 0:', '    dist.gather(x, parts)', 'else:', '    dist.gather(x)']
  ])('passes a call that the other ranks match', (...lines) =>
    expect(tagsOf({ notebook: ranks(...lines) })).toEqual([])
  );
});
