/** Pieces from which property tests put together output, and cells, that come close to the real. */

export const OUTPUT_PIECES = [
  ...['\n', '\n', '\n', '\n\n', '\r', '\r\n', ' ', '  ', '    ', '\t', ':', '\0', '\ud83d', 'é'],
  ...['[rank0]: ', '[rank1]: ', '[1,1]<stderr>:', '[1,1]<stdout>:', '(f pid=7) ', ' 3: ', '[0]:\n'],
  ...['2025-01-02 03:04:05 ', '\x1b[31m', '\x1b[', '\x1b]', ' [repeated 2x across cluster]'],
  ...['step 1\n', 'INFO ', ' 10%|# | 1/9 [00:01]', '{"log":"', '\\n"}', '<a href="x">', '</a>'],
  ...[`${'-'.repeat(60)}\n`, `${'='.repeat(60)}\n`, `${'-'.repeat(75)}\n`, 'x'.repeat(70)],
  'y'.repeat(2500),
  'Traceback (most recent call last):\n',
  '╭─ Traceback (most recent call last) ─╮\n',
  ...['│ /a.py:1 │\n', '│ in f │\n', '│ ❱ 1 │ f() │\n'],
  '  File "a.py", line 1, in f\n',
  'Cell In[1], line 1\n',
  'a.ipynb Cell 1 line 1\n',
  '----> 1 f()\n',
  'During handling of the above exception, another exception occurred:\n',
  'ray::f() (pid=7, ip=::1)\n',
  ...['RayTaskError(KeyError): ', 'ChildFailedError: \n', 'ProcessRaisedException: \n'],
  ...['WorkerGroupError: a\n', '[Rank 0 Error Snippet]:\n', 'Root Cause\n', 'Exception: \n'],
  ...[
    'ValueError: ',
    'ValueError: in user code:\n',
    "KeyError: 'a'\n",
    'Horovod has been shut down'
  ],
  'Collective ops must be configured at program startup'
];

export const CELL_PIECES = [
  ...['\n', '\n', '\r\n', '\r', ' ', '    ', '\t', '\\', '\\\n', '\\\r\n', '#', 'é', '😀', '\f'],
  ...['"', "'", '"""', "'''", '(', ')', '[', ']', '{', '}', '=', '!=', '?', '??', '!', '%', '%%'],
  ...['%time ', '%%time\n', '%%bash\n', '%%writefile a.py\n', '%%px\n', '%run a', 'pip install a'],
  ...['x', 'x = ', 'if x:', 'f(x)', 'cd /', 'x'.repeat(310)]
];
