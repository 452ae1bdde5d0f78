/** The analysis and the catalog. This module is loaded when a cell first prints or fails. */

import type { PythonParser } from '../core/python/parser';

export { diagnose } from '../core/diagnose';
export { parseEnvironment } from '../core/environment/environment';
export { OutputReader, toOutputs } from '../core/failure/outputs';
export { anchorsOf } from '../core/pitfall';
export { Program } from '../core/python/program';
export { catalog } from '../pitfalls';

let parser: Promise<PythonParser> | undefined;

/** The parser, which is fetched when an output first holds an anchor, and again if that failed. */
export function loadParser(): Promise<PythonParser> {
  parser ??= import('./wasm')
    .then(wasm => wasm.fetchParser())
    .catch((error: unknown) => {
      parser = undefined;
      throw error;
    });
  return parser;
}
