import * as fs from 'node:fs';
import { EARLY, EARLY_FIXED, file, json, notebook, pitstop } from '../support/command';

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');

describe.each(['check', 'fix'])('%s refuses', command => {
  const deep = 'is nested more than 500 levels deep';
  it.each([
    ['deep brackets', 'a.py', `${EARLY}${'('.repeat(9e3)}1${')'.repeat(9e3)}`, ` ${deep}`],
    ['a long chain', 'a.ipynb', notebook(EARLY, `x${'.f()'.repeat(9e3)}`), `: cell 3 ${deep}`],
    ['a huge script', 'a.py', EARLY + '\n'.repeat(2e6), ' is longer than 2 million characters'],
    [
      'huge cells',
      'a.ipynb',
      notebook(EARLY, ' '.repeat(1e6), ' '.repeat(1e6)),
      ' has more than 2 million characters of code'
    ],
    [
      'too many cells',
      'a.ipynb',
      notebook(EARLY, ...Array<string>(1e4).fill('')),
      ' has more than 10000 code cells'
    ],
    [
      'brackets without end',
      'a.ipynb',
      '['.repeat(1e5),
      ' is not a notebook: it is not valid JSON'
    ],
    [
      'deep JSON',
      'a.ipynb',
      `{"cells": [], "metadata": ${'['.repeat(1e5)}${']'.repeat(1e5)}}`,
      ' nests its JSON more than 500 levels deep'
    ]
  ])('%s', async (_, name, content, reason) => {
    expect(await pitstop([command, file(name, content)])).toEqual({
      status: 2,
      out: '',
      err: `pitstop: ${name}${reason}\n`
    });
  });
});

it.each([
  ['brackets as deep as Python allows', `${'f('.repeat(199)}1${')'.repeat(199)}`],
  ['a chain of 200 calls', `x${'.f()'.repeat(200)}`],
  ['thousands of comments in a row', lines(2e4, () => '# old = code()')],
  ['a long line of aliases', lines(3000, index => `a${index + 1} = a${index}`) + 'a3000()'],
  ['a name that branches again and again', lines(200, index => `if c: x = x.a${index}`) + 'x()'],
  [
    'results that depend on themselves',
    `def f(): return f\nwhile c:\n${' if c: f = f()\n'.repeat(60)}`
  ],
  [
    'functions that each call the last twice',
    lines(60, index => `def f${index + 1}(): return f${index}()() if c else f${index}()()`)
  ]
])('still finds a pitfall beside %s', async (_, code) => {
  expect(await pitstop(['check', file('a.py', EARLY + code)])).toMatchObject({
    out: expect.stringContaining('--> a.py:2:8'),
    err: ''
  });
});

it('goes on after a long cell that does not parse', async () => {
  const path = file('a.ipynb', notebook('(] x $ :\n'.repeat(2e4), EARLY));
  expect((await json('check', path)).findings).toMatchObject([{ cell: 3, line: 2 }]);
});

it.each([
  ['mentions no framework', 'import numpy'],
  [
    'is distributed only in its licence',
    '# distributed under the License is distributed on an "AS IS" BASIS\nimport torch'
  ]
])('loads no parser for code that %s', async (_, code) => {
  const loadParser = () => Promise.reject(new Error('loaded'));
  expect(await pitstop(['check', file('a.py', code)], '', { loadParser })).toMatchObject({
    status: 0,
    err: ''
  });
});

it('offers fixes for the first findings, and fixes all, also on lines that read the same', async () => {
  const unit = `model = tf.keras.applications.VGG16()\nwith strategy.scope():\n    model.compile()`;
  const head = 'import tensorflow as tf\nstrategy = tf.distribute.MirroredStrategy()\n';
  const path = file('a.py', head + lines(22, () => unit));
  const { findings } = await json('check', path);
  expect(findings.map(({ fixes }: any) => fixes.length > 0)).toEqual([
    ...Array(20).fill(true),
    false,
    false
  ]);
  await pitstop(['fix', path, '--fix', findings[0].fixes[0].id]);
  expect(fs.readFileSync(path, 'utf8').match(/^ {4}model = /gm)).toHaveLength(22);
});

describe('notebooks as editors save them', () => {
  const code = (source: unknown, more = {}) => ({ cell_type: 'code', source, ...more });
  const python = { kernelspec: { name: 'python3', display_name: 'Python 3' } };
  it.each([
    ['Colab', { colab: {}, ...python }, code(EARLY.split(/(?<=\n)/), { metadata: { id: 'a' } })],
    ['Kaggle', { kaggle: {}, language_info: { name: 'python' } }, code(EARLY, { outputs: null })],
    ['papermill', { papermill: { exception: null } }, code(EARLY, { id: 'same' })],
    ['VS Code, before a kernel is chosen', { language_info: { name: '' } }, code(EARLY)],
    ['Databricks', { language_info: { name: null } }, code(EARLY, { execution_count: 0 })]
  ])('reads one from %s, with other languages and a broken cell', async (_, metadata, cell) => {
    const cells = [
      code('%%sql\nSELECT hvd.rank()', { id: 'same' }),
      code('def broken(:'),
      code('%%bash\nhvd.rank()'),
      { cell_type: 'raw', source: EARLY },
      cell
    ];
    const path = file('a.ipynb', JSON.stringify({ metadata, nbformat: 4, cells }));
    expect((await json('check', path)).findings).toMatchObject([{ cell: 5, line: 2 }]);
  });

  it('reads and fixes one in which Python has written NaN and Infinity', async () => {
    const plot = '"metadata": {"a": [NaN, -Infinity, "NaN"], "b": {"c": Infinity}, "d": NaN}';
    const saved = (source: string) =>
      notebook(`${source}x = "NaN"`).replaceAll('"metadata": {}', plot);
    const path = file('a.ipynb', saved(EARLY));
    expect((await json('check', path)).findings).toMatchObject([{ cell: 2, line: 2 }]);
    await pitstop(['fix', path]);
    expect(fs.readFileSync(path, 'utf8')).toBe(saved(EARLY_FIXED));
  });

  it('passes over one in R', async () => {
    const metadata = { kernelspec: { language: 'R' } };
    const path = file('a.ipynb', JSON.stringify({ metadata, cells: [code(EARLY)] }));
    expect(await json('check', path)).toMatchObject({ findings: [], checked: 1, problems: [] });
  });
});
