import { findingOf, tagsOf } from '../support/tester';

it.each([
  [
    'OutOfMemoryError: Task was killed due to the node running low on memory.\nMemory on the node where the task (name=Loader.read, pid=7) was running was 15.30GB / 16.00GB (0.956)',
    'A machine was using 15.30 of its 16.00 GB, and Ray stopped `Loader`.'
  ],
  [
    'OutOfMemoryError: 1 worker(s) were killed due to the node running low on memory. Memory on the node was 7.70GB used / 8.00GB limit',
    'A machine was using 7.70 of its 8.00 GB, and Ray stopped a worker.'
  ],
  [
    'RayOutOfMemoryError: More than 95% of the memory on node a1 is used (3.9 / 4.0 GB).',
    'A machine was using 3.9 of its 4.0 GB, and Ray stopped a worker.'
  ],
  [
    '(raylet) node_manager.cc:1: 2 Workers (tasks / actors) killed due to memory pressure (OOM), 0 Workers crashed',
    'A machine was using more of its memory than Ray allows, and Ray stopped a worker.'
  ]
])('reads %j', (output, cause) => {
  expect(findingOf({ output })).toMatchObject({ pitfall: 'ray-worker-out-of-memory', cause });
});

it.each([
  'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB',
  'ObjectStoreFullError: Failed to put object in object store because it is full.',
  'ActorDiedError: The actor died unexpectedly. (1) The process is killed by SIGKILL by OOM killer due to high memory usage.',
  '(raylet) node_manager.cc:1: 0 Workers (tasks / actors) killed due to memory pressure (OOM), 1 Workers crashed'
])('leaves %j alone', output => expect(tagsOf({ output })).toEqual([]));
