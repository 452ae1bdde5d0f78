import { findingOf, tagsOf } from '../support/tester';

const mismatch = (start: string, ray: string, python: string) =>
  `${start} mismatch: The cluster was started with:\n    Ray: 2.9.0\n    Python: 3.10.4\nThis process on node 10.0.0.2 was started with:\n    Ray: ${ray}\n    Python: ${python}\n`;

it.each([
  [
    mismatch('RuntimeError: Version', '2.9.0', '3.10.12'),
    'The cluster has Python 3.10.4, and this process has Python 3.10.12.'
  ],
  [
    mismatch('Exception: Version', '3.0.0.dev0', '3.10.4'),
    'The cluster has Ray 2.9.0, and this process has Ray 3.0.0.dev0.'
  ],
  [
    'RuntimeError: Python minor versions differ between client and server: client is 3.9.1, server is 3.8.5',
    'The cluster has Python 3.8.5, and this process has Python 3.9.1.'
  ]
])('tells what differs in %j', (output, cause) => {
  expect(findingOf({ output })).toMatchObject({
    pitfall: 'ray-version-mismatch',
    severity: 'error',
    cause
  });
});

it('is a notice where Ray only warns', () => {
  expect(
    findingOf({ output: mismatch('WARNING utils.py:1 -- Version', '2.8.0', '3.10.4') }).severity
  ).toBe('notice');
});

it.each([
  'Failed to initialize NVML: Driver/library version mismatch',
  'VersionMismatchWarning: Mismatched versions found',
  mismatch('WARNING utils.py:1 -- Python patch version', '2.9.0', '3.10.12')
])('leaves %j alone', output => expect(tagsOf({ output })).toEqual([]));
