// Finding nothing must not read as a pass for what could not be judged.

import { EARLY_FIXED, file, folder, json, notebook, pitstop } from '../support/command';

async function said(...args: string[]) {
  const { status, out } = await pitstop(args);
  expect(status).toBe(0);
  return out.replace(/\s+/g, ' ').trim();
}

describe('check', () => {
  it('says no more where it has judged everything', async () => {
    file('setup_ranks.py', EARLY_FIXED);
    file('train.py', 'import numpy\nimport setup_ranks\nprint(1)');
    expect(await said('check', folder)).toBe('no known pitfall in 2 files');
  });

  it('names its libraries where no check applies', async () => {
    const text = await said('check', file('a.py', 'import paddle\npaddle.distributed.spawn(f)'));
    expect(text).toMatch(/^no check applies to the code in 1 file .* PyTorch, /);
  });

  it('counts the files that it has not judged, and names the modules that it has not read', async () => {
    file('a.py', `import acme.amp\nfrom zoo import *\n${EARLY_FIXED}`);
    file('b.py', 'print(1)');
    file('c.ipynb', notebook(EARLY_FIXED, 'def f(:'));
    const text = await said('check', folder);
    expect(text).toContain('no known pitfall in what could be checked of 3 files');
    expect(text).toContain('No check applies to the code in 1 of them.');
    expect(text).toContain('Code in 1 file does not parse');
    expect(text).toContain('has not read `acme` and `zoo`,');
    expect(await json('check', folder)).toEqual({
      findings: [],
      checked: 3,
      judged: 2,
      unparsed: 1,
      unreadModules: ['acme', 'zoo'],
      problems: []
    });
  });
});

it.each([
  ['a.log', 'epoch 1\n', 'no failure of a distributed job is seen'],
  [
    'a.log',
    'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 1\n',
    'does not judge other errors'
  ],
  ['a.ipynb', notebook(EARLY_FIXED), 'there is no stored output']
])('explain says why it has nothing to tell of %s', async (name, content, expected) => {
  const text = await said('explain', file(name, content));
  expect(text).toContain(expected);
  expect(text).not.toContain('pitfall');
});
