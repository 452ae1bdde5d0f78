/** Finds the local modules that a notebook or script imports. The host does the reading. */

import { unique } from '../collections';
import type { Libraries } from '../python/libraries';
import { batchSpanOf } from '../python/magics';
import { writtenNames } from '../python/module-names';
import type { Cell } from './cell';
import { type Files, importedBy, INSTALLED, ModuleSearch, parentOf } from './search';

export type { Files };

/** What lies past these bounds is not read, and so counts as code that cannot be seen. */
export const [MODULE_LIMIT, CHARACTER_LIMIT] = [200, 2e6];

/** Most cells neither import, nor extend the search path, nor write a file. */
const MAY_NAME_FILES = /import|\.path\.|%%/;
const SCRIPT = /[\s"'=](?:\.\/)?(\w[\w/-]{0,200})\.py\b/g;

/**
 * The cells, followed by one for each local module that they import, directly or not. `path` is
 * that of the notebook or script: absolute, or from a root above which there is nothing to read.
 */
export async function withImports<C extends Cell>(
  cells: readonly C[],
  path: string,
  files: Files,
  libraries: Libraries,
  search = new ModuleSearch(files)
): Promise<(C | Cell)[]> {
  const code = cells.filter(
    ({ isPython, source, file }) => isPython && (file !== undefined || MAY_NAME_FILES.test(source))
  );
  const folder = parentOf(path);
  if (INSTALLED.test(folder)) {
    return cells.slice();
  }
  const roots = await search.rootsFor(folder, code);
  // In a copy of a library, relative imports are the library's too, and so are not read.
  const [inPackage = ''] = namesOf(path, [await search.outsidePackage(folder)]);
  const isLibrary = inPackage.includes('.') && libraries.isFramework(inPackage.split('.')[0] ?? '');
  const names = new Map([[path, isLibrary ? [inPackage] : namesOf(path, roots)]]);
  const written = new Set(code.flatMap(writtenNames));
  const sources = new Map<string, string>();
  let characters = 0;

  const wanted = new Set(
    code.flatMap(cell =>
      importedBy(cell.source, cell.file === undefined ? writtenNames(cell) : names.get(path))
    )
  );
  for (const name of wanted) {
    const isOwn = written.has(name) || written.has(`${name}.__init__`);
    const found =
      isOwn || libraries.isReserved(name.split('.')[0] ?? name)
        ? undefined
        : await search.find(name, roots);
    if (!found) {
      continue;
    }
    const known = names.get(found.path);
    const source = known || sources.size >= MODULE_LIMIT ? undefined : await files.read(found.path);
    if (known) {
      known.push(found.name);
    } else if (source !== undefined && characters + source.length <= CHARACTER_LIMIT) {
      characters += source.length;
      sources.set(found.path, source);
      names.set(found.path, [found.name]);
      search.importsOf(found, source).forEach(each => wanted.add(each));
    }
  }

  // A batch file's checks read the scripts that it starts, but not what those import.
  for (const name of unique(code.filter(batchSpanOf).flatMap(scriptsNamedIn))) {
    const found = written.has(name) ? undefined : await search.find(name, roots);
    const isNew = found && !names.has(found.path) && sources.size < MODULE_LIMIT;
    const source = isNew ? await files.read(found.path) : undefined;
    if (found && source !== undefined && characters + source.length <= CHARACTER_LIMIT) {
      characters += source.length;
      sources.set(found.path, source);
    }
  }

  const moduleNames = (file: string): string[] => unique(names.get(file) ?? []);
  return [
    ...cells.map(cell =>
      cell.file === undefined ? cell : { ...cell, moduleNames: moduleNames(path) }
    ),
    ...[...sources].map(([file, source]) => ({
      ...{ id: fileCellId(file), isPython: true, source, file },
      ...{ isImported: true, moduleNames: moduleNames(file) }
    }))
  ];
}

/** The id of a file's cell, by its path. */
export function fileCellId(path: string): string {
  return `file:${path}`;
}

/** The dotted names of the Python files that a shell script names by a relative path. */
function scriptsNamedIn({ source }: Cell): string[] {
  return [...source.matchAll(SCRIPT)].map(([, path = '']) => path.replaceAll('/', '.'));
}

/** A script's own dotted names, the longest first: that one serves its relative imports. */
function namesOf(path: string, roots: readonly string[]): string[] {
  return roots
    .map(root => root.replace(/(?<=[^/])$/, '/'))
    .filter(root => path.startsWith(root))
    .map(root => path.slice(root.length).replace(/\.py$/, '').replaceAll('/', '.'))
    .sort((a, b) => b.length - a.length);
}
