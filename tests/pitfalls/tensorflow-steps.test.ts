import { text } from '../support/python';
import { findingOf, fixed, fixNames, fixOf, inCell, tagsOf } from '../support/tester';

const HEAD =
  'import json, os\nimport tensorflow as tf\nstrategy = tf.distribute.MirroredStrategy()';
const step = (loss: string, before = '', gradient = 'loss') => text`
  ${HEAD.replace(/\n/g, '\n  ')}
  ${before}
  def step(x, y):
      with tf.GradientTape() as tape:
          loss = ${loss}
      opt.apply_gradients(zip(tape.gradient(${gradient}, net.trainable_variables), net.trainable_variables))
      return loss
  out = strategy.run(step, args=batch)`;

describe('a default loss object', () => {
  const output =
    'ValueError: Please use `tf.keras.losses.Reduction.SUM` or `tf.keras.losses.Reduction.NONE` for';
  const made = 'mse = tf.keras.losses.MeanSquaredError()';

  it('needs only its reduction where the step scales already', () => {
    const notebook = step('tf.nn.compute_average_loss(mse(y, net(x)))', made);
    expect(fixed({ notebook, output }, 'scale')).toBe(
      notebook.replace('Error()', 'Error(reduction="none")')
    );
  });

  it('changes results where a penalty is added', () => {
    expect(
      fixOf({ notebook: step('mse(y, net(x)) + penalty', made), output }, 'scale').effect
    ).toBe('changes-results');
  });

  it('is left alone where the step divides in its own way, or `compile` has it too', () => {
    expect(fixNames({ notebook: step('mse(y, net(x)) / batch_size', made), output })).toEqual([]);
    expect(
      fixNames({ notebook: step('mse(y, net(x))', `${made}; net.compile(loss=mse)`), output })
    ).toEqual([]);
  });

  it('is underlined on Keras 2 only', () => {
    const notebook = step('mse(y, net(x))', made);
    expect(tagsOf({ notebook, packages: { tensorflow: '2.15.0' } })).toEqual(['tf-loss-reduction']);
    expect(tagsOf({ notebook, packages: { tensorflow: '2.19.0' } })).toEqual([]);
  });
});

describe('a mean loss', () => {
  it('is divided for the gradient, and still returned as a mean', () => {
    const mean = 'tf.reduce_mean(errors) + 0.1 * penalty(net)';
    const share =
      '\n          replica_loss = loss / tf.distribute.get_strategy().num_replicas_in_sync';
    expect(fixed({ notebook: step(mean) }, 'divide')).toBe(step(mean + share, '', 'replica_loss'));
  });

  it.each([
    'tf.nn.compute_average_loss(errors)',
    'tf.reduce_mean(errors) / strategy.num_replicas_in_sync',
    'tf.reduce_mean(errors) * (1.0 / n_gpus)',
    'tf.reduce_sum(tf.reduce_mean(errors, axis=1)) / 64',
    'library_loss(errors)'
  ])('is not seen in %s', loss => {
    expect(tagsOf({ notebook: step(loss) })).toEqual([]);
  });

  it('is right on one replica, and outside the replicas', () => {
    const notebook = step('tf.reduce_mean(errors)');
    expect(tagsOf({ notebook, machine: { gpus: [{}] } })).toEqual([]);
    expect(
      tagsOf({ notebook: notebook.replace('strategy.run(step, args=batch)', 'step(*batch)') })
    ).toEqual([]);
  });
});

describe('a per-replica value', () => {
  const use = 'print(out.numpy(), other.numpy())';
  const notebook = `${step('tf.nn.compute_average_loss(errors)')}\n---\n${use}`;
  const output = inCell(2, 1, use, "AttributeError: 'PerReplica' object has no attribute 'numpy'");

  it('is summed or averaged, as the user chooses', () => {
    expect(fixNames({ notebook, output })).toEqual(['sum', 'mean']);
    expect(findingOf({ notebook, output }).fixes.some(fix => fix.automatic)).toBe(false);
    expect(fixed({ notebook, output }, 'mean')).toBe(
      notebook.replace('out.numpy', 'strategy.reduce("MEAN", out, axis=None).numpy')
    );
  });

  it('is underlined only where there are known to be several replicas', () => {
    expect(tagsOf({ notebook })).toEqual([]);
    expect(tagsOf({ notebook, machine: { gpus: [{}, {}] } })).toEqual([
      'tf-perreplica-not-reduced'
    ]);
  });
});

describe('TF_CONFIG', () => {
  const WORKERS = '{"worker": ["a:1", "b:1"]}';
  const config = (cluster: string, task = '"worker", "index": 0') =>
    `os.environ["TF_CONFIG"] = json.dumps({"cluster": ${cluster}, "task": {"type": ${task}}})`;
  const IMPORTS = 'import json, os\nimport tensorflow as tf';
  const STRATEGY = 'strategy = tf.distribute.MultiWorkerMirroredStrategy()';
  const FIT = 'with strategy.scope():\n    model = tf.keras.Sequential()\nmodel.fit(data)';
  const cells = (...lines: string[]) => [IMPORTS, ...lines].join('\n');

  it.each([
    [config(WORKERS, '"worker", "index": 2'), 'tf-config-invalid'],
    [config(WORKERS, '"chief", "index": 0'), 'tf-config-invalid'],
    [config('{"worker": ["a:1"], "chief": ["b:1", "c:1"]}'), 'tf-config-invalid'],
    [config('{"worker": ["a:1", "a:1"]}'), 'tf-grpc-port-in-use']
  ])('is wrong in %s', (line, id) => {
    expect(tagsOf({ notebook: cells(line, STRATEGY) })).toEqual([id]);
  });

  it('has a misnamed job corrected, in its own quotes', () => {
    const notebook = cells(config(`{'Workers': ["a:1"]}`), STRATEGY);
    expect(fixed({ notebook }, 'rename-job')).toBe(notebook.replace('Workers', 'worker'));
  });

  it('is set before the strategy', () => {
    const notebook = cells(STRATEGY, config(WORKERS), FIT);
    expect(fixed({ notebook }, 'set-first')).toBe(cells(config(WORKERS), STRATEGY, FIT));
  });

  it('may be set later, for the processes that the notebook starts', () => {
    expect(tagsOf({ notebook: cells(STRATEGY, FIT, config(WORKERS), '!python main.py') })).toEqual(
      []
    );
  });

  it('makes a shuffle need a seed, unless the data is sharded by file or a seed is set', () => {
    const notebook = (data: string) =>
      cells(config(WORKERS), STRATEGY, `data = ${data}.batch(8)`, FIT);
    const rows = 'tf.data.Dataset.from_tensor_slices(x).shuffle(99)';
    expect(fixed({ notebook: notebook(rows) }, 'seed')).toBe(
      notebook(rows.replace('99', '99, seed=0'))
    );
    expect(tagsOf({ notebook: notebook('tf.data.TFRecordDataset(files).shuffle(99)') })).toEqual(
      []
    );
    expect(tagsOf({ notebook: `${notebook(rows)}\ntf.random.set_seed(1)` })).toEqual([]);
  });
});

it('takes a `TF_CONFIG` that was removed again for none', () => {
  const [set, remove] = ['os.environ["TF_CONFIG"] = text', 'os.environ.pop("TF_CONFIG")'];
  const strategy = 'strategy = tf.distribute.MultiWorkerMirroredStrategy()';
  const tags = (...lines: string[]) =>
    tagsOf({ notebook: ['import os, tensorflow as tf', ...lines].join('\n') });
  expect(tags(set, 'tf.constant(1)', strategy)).toEqual(['tf-collective-ops-startup']);
  expect(tags(set, 'tf.constant(1)', remove, strategy)).toEqual([]);
  expect(tags(strategy, set, '!python main.py', remove, 'model.fit(data)')).toEqual([]);
});
