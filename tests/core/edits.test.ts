import { type Edit, toChange, UnsafeEdit } from '../../src/core/edits/edit';
import { removeArgument, setArgument } from '../../src/core/edits/expressions';
import { insertBefore } from '../../src/core/edits/statements';
import type { Program } from '../../src/core/python/program';
import { calleeName, type Node } from '../../src/core/python/syntax';
import { programOf } from '../support/python';

function edited(source: string, edit: (program: Program, call: Node) => Edit[]) {
  const program = programOf(source);
  const call = program.calls.find(each => calleeName(each) === 'f')!;
  return toChange(call.cell, 1, edit(program, call)).after;
}

it.each([
  ['f(k=1)', 'f()'],
  ['f(a, k=1)', 'f(a)'],
  ['f(a, k=1, b=2)', 'f(a, b=2)'],
  ['f(k=1, b=2)', 'f(b=2)'],
  ['f(a, k=1,\n  b=2)', 'f(a,\n  b=2)'],
  ['f(a,\n  k=1)', 'f(a)'],
  ['f(\n  a,\n  k=1,\n)', 'f(\n  a,\n)'],
  ['f(a,  # one\n  k=1)', 'f(a,  # one\n  )'],
  ['f(a,\n  k=1,  # why\n  b=2)', 'f(a,\n  # why\n  b=2)'],
  ['f(k=1  # why\n  , b=2)', '# why\nf(b=2)'],
  ['f(a, k=(1  # why\n))', '# why\nf(a)']
])('removes k from %j', (source, expected) => {
  expect(edited(source, (program, call) => removeArgument(program, call, 'k'))).toBe(expected);
});

it.each([
  ['f()', 'f(k=2)'],
  ['f(a)  # é😀', 'f(a, k=2)  # é😀'],
  ['f("😀", k=1)', 'f("😀", k=2)'],
  ['f(\n  a,  # one\n)', 'f(\n  a,  # one\n  k=2,\n)']
])('sets k in %j', (source, expected) => {
  expect(edited(source, (program, call) => setArgument(program, call, 'k', '2'))).toBe(expected);
});

it.each([
  ['if a:\n\t# why\n\tf()', 'if a:\n\tif b:\n\t\tc\n\t# why\n\tf()'],
  ['#@title Train\nf()', '#@title Train\nif b:\n    c\nf()'],
  ['s = """\n# text"""\nf()', 's = """\n# text"""\nif b:\n    c\nf()'],
  ['%time f()', 'if b:\n    c\n%time f()']
])('inserts before the call in %j', (source, expected) => {
  expect(edited(source, (_, call) => [insertBefore(call, ['if b:', '    c'])])).toBe(expected);
});

it('refuses what it cannot do safely', () => {
  expect(() => edited('if a: f()', (_, call) => [insertBefore(call, ['b'])])).toThrow(UnsafeEdit);
  expect(() => edited('m = make(); f(m)', (_, call) => [insertBefore(call, ['m.b'])])).toThrow(
    UnsafeEdit
  );
  expect(() =>
    edited('f(**options)', (program, call) => setArgument(program, call, 'k', '2'))
  ).toThrow(UnsafeEdit);
  expect(() =>
    edited('f()', (_, { cell, start, end }) => ['a', 'b'].map(text => ({ cell, start, end, text })))
  ).toThrow(UnsafeEdit);
});
