import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { catalog } from '../src/pitfalls';
import { catalogPage } from '../tools/catalog-page';

test('docs/pitfalls.md is what scripts/docs writes', () => {
  expect(readFileSync(join(__dirname, '../docs/pitfalls.md'), 'utf8')).toBe(catalogPage(catalog));
});

test('every pitfall has an id of its own, and a section in the docs', () => {
  const sections = [...catalogPage(catalog).matchAll(/^### (.*)/gm)].map(([, id]) => id);
  expect(catalog.pitfalls.map(({ id }) => id).sort()).toEqual([...new Set(sections)].sort());
});
