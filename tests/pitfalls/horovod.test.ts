import { text } from '../support/python';
import { findingOf, fixed, fixNames, tagsOf } from '../support/tester';

const IMPORTS = 'import tensorflow as tf\nimport horovod.tensorflow.keras as hvd';
const BROADCAST = 'hvd.callbacks.BroadcastGlobalVariablesCallback(0)';
const JOB = text`
  ${IMPORTS.replace('\n', '\n  ')}
  hvd.init()
  data = tf.data.Dataset.from_tensor_slices(x).shard(hvd.size(), hvd.rank()).shuffle(9).batch(4)
  model = tf.keras.Sequential()
  opt = tf.keras.optimizers.SGD()
  model.compile(hvd.DistributedOptimizer(opt), "mse")
  model.fit(data, callbacks=[${BROADCAST}])`;

it('finds nothing in a right job, also on engines or in a script that a launcher starts', () => {
  expect(tagsOf({ notebook: JOB })).toEqual([]);
  expect(tagsOf({ notebook: `%%px\n${JOB}` })).toEqual([]);
  expect(
    tagsOf({ notebook: `%%writefile job.py\n${JOB}\n---\n!horovodrun -np 2 python job.py` })
  ).toEqual([]);
});

it('adds a broadcast before the callbacks that there are', () => {
  const notebook = JOB.replace(`[${BROADCAST}]`, 'logs').replace(
    'model.fit',
    'logs = [tf.keras.callbacks.History()]\nmodel.fit'
  );
  expect(fixed({ notebook }, 'broadcast')).toBe(
    notebook.replace('=logs', `=[${BROADCAST}, *logs]`)
  );
});

it.each([
  ['[log] if first else []', '*(([log] if first else []) or [])'],
  ['[log] if first else None', '*(([log] if first else None) or [])'],
  ['nothing', '*(nothing or [])']
])('adds a broadcast before callbacks=%s', (given, rest) => {
  const job = (callbacks: string) =>
    JOB.replace(`[${BROADCAST}]`, callbacks).replace(
      'model.fit',
      'nothing = None\nlog = tf.keras.callbacks.History()\nmodel.fit'
    );
  expect(fixed({ notebook: job(given) }, 'broadcast')).toBe(job(`[${BROADCAST}, ${rest}]`));
});

it.each([
  'os.environ["TF_USE_LEGACY_KERAS"] = "1"',
  'os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")',
  'os.environ.update({"TF_USE_LEGACY_KERAS": "1"})',
  'os.environ.update(TF_USE_LEGACY_KERAS="1")'
])('takes the model for a Keras 2 one after %s', setting => {
  const packages = { tensorflow: '2.19.0', keras: '3.12.0' };
  expect(tagsOf({ notebook: JOB, packages })).toEqual(['horovod-keras-3']);
  expect(tagsOf({ notebook: `import os\n${setting}\n${JOB}`, packages })).toEqual([]);
});

it.each([
  ['callbacks from elsewhere', JOB.replace(`[${BROADCAST}]`, 'standard_callbacks()')],
  ['a seed', `${JOB.replace(BROADCAST, '')}\ntf.random.set_seed(0)`]
])('misses no broadcast with %s', (_, notebook) => {
  expect(tagsOf({ notebook })).toEqual([]);
});

it('wraps a plain optimizer', () => {
  const notebook = JOB.replace('hvd.DistributedOptimizer(opt)', 'opt');
  expect(fixed({ notebook }, 'average')).toBe(JOB);
});

it('sees a shuffle before the shard', () => {
  const notebook = JOB.replace('.shuffle(9)', '').replace('.shard', '.shuffle(9).shard');
  expect(fixed({ notebook }, 'seed')).toBe(notebook.replace('(9)', '(9, seed=0)'));
});

it('initialises before the first use, through the function that makes it', () => {
  const cells = (init: string) =>
    `${IMPORTS}\ndef rate():\n    return 0.1 * hvd.size()\n---\n${init}lr = rate()\nhvd.init()`;
  const output = 'ValueError: Horovod has not been initialized; use hvd.init().';
  expect(fixed({ notebook: cells(''), output }, 'init')).toBe(cells('hvd.init()\n'));
  expect(tagsOf({ notebook: cells('') })).toEqual(['horovod-not-initialized']);
  expect(tagsOf({ notebook: `${IMPORTS}\ndef rate():\n    return hvd.size()` })).toEqual([]);
});

it('asks for an `init` of its own in a function for new processes, and not in an elastic one', () => {
  const job = (launch: string) => ({
    notebook: `import horovod\n${IMPORTS}\nhvd.init()\ndef train(state):\n    return hvd.size()\n${launch}`
  });
  expect(tagsOf(job('horovod.run(train, np=2)'))).toEqual(['horovod-not-initialized']);
  expect(tagsOf(job('hvd.elastic.run(train)(state)'))).toEqual([]);
});

describe('a collective under a test of the rank', () => {
  const cells = (code: string) => `${IMPORTS}\nhvd.init()\n${code}`;

  it('moves out with what it needs', () => {
    const notebook = cells(
      'if hvd.rank() == 0:\n    own = score()\n    mean = hvd.allreduce(own)  # all\n    print(mean)'
    );
    expect(fixed({ notebook }, 'every-rank')).toBe(
      cells('own = score()\nmean = hvd.allreduce(own)  # all\nif hvd.rank() == 0:\n    print(mean)')
    );
  });

  it('takes the empty test away', () => {
    const notebook = cells('first = hvd.rank() == 0\nif first:\n    hvd.broadcast(w, 0)\ngo()');
    expect(fixed({ notebook }, 'every-rank')).toBe(
      cells('first = hvd.rank() == 0\nhvd.broadcast(w, 0)\ngo()')
    );
  });

  it('stays where every rank would then print', () => {
    expect(
      fixNames({ notebook: cells('if hvd.rank() == 0:\n    print(hvd.allreduce(x))') })
    ).toEqual([]);
  });

  it.each([
    'if hvd.rank() == 0:\n    hvd.broadcast(a, 0)\nif hvd.rank() != 0:\n    hvd.broadcast(b, 0)',
    'loss = hvd.allreduce(score(x[hvd.rank()::2]))\nif loss < best:\n    hvd.broadcast(w, 0)',
    'if hvd.rank() > 0:\n    hvd.allreduce(extra)\nhvd.join()',
    'seed = hvd.broadcast_object(hvd.rank())\nif seed == 0:\n    hvd.barrier()',
    'result = fit(verbose=hvd.rank() == 0)\nif result.epochs > 1:\n    hvd.barrier()',
    'result = fit(verbose=hvd.rank() == 0)\nif result:\n    hvd.barrier()'
  ])('is not %s', code => {
    expect(tagsOf({ notebook: cells(code) })).toEqual([]);
  });

  it.each([
    'if hvd.rank() == 0:\n    hvd.barrier()\nif hvd.rank() == 0:\n    hvd.barrier()',
    'def is_first():\n    return not int(hvd.rank())\nif ready and is_first():\n    hvd.barrier()',
    'rank, size = hvd.rank(), hvd.size()\nif rank % 2 in (0,):\n    hvd.barrier()'
  ])('is %s', code => {
    expect(tagsOf({ notebook: cells(code) })).toContain('horovod-stalled-ranks');
  });

  it('is right where both branches have one', () => {
    expect(
      tagsOf({
        notebook: cells(
          'if hvd.rank() == 0:\n    hvd.broadcast(a, 0)\nelse:\n    hvd.broadcast(b, 0)'
        )
      })
    ).toEqual([]);
  });
});

it('warns of early stopping when a rank has exited', () => {
  const notebook = JOB.replace(BROADCAST, `${BROADCAST}, tf.keras.callbacks.EarlyStopping()`);
  expect(
    findingOf({ notebook, output: 'UnknownError: Horovod has been shut down.' }).notes[0]
  ).toContain('stop alone');
});

describe('a plain optimizer', () => {
  const plain = JOB.replace('hvd.DistributedOptimizer(opt)', 'opt');

  it.each([
    ['a strategy trains the model', `${plain}\nstrategy = tf.distribute.MirroredStrategy()`],
    [
      'the weights are averaged by hand',
      `${plain}\nfor each in model.variables:\n    each.assign(hvd.allreduce(each))`
    ]
  ])('is right where %s', (_, notebook) => {
    expect(tagsOf({ notebook })).toEqual([]);
  });

  it('is wrong although a score is averaged', () => {
    const notebook = `${plain}\nscore = hvd.allreduce(model.evaluate(data))`;
    expect(tagsOf({ notebook })).toEqual(['horovod-gradients-not-averaged']);
  });
});
