import runtime from 'web-tree-sitter/web-tree-sitter.wasm';
import grammar from 'tree-sitter-python/tree-sitter-python.wasm';
import { PythonParser } from '../core/python/parser';
import { catalog } from '../pitfalls';
import { run } from './commands';

// A reader such as `head` may leave before all is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') {
    throw error;
  }
});

process.exitCode = await run(process.argv.slice(2), {
  version: PITSTOP_VERSION,
  catalog,
  loadParser: () => PythonParser.load(runtime, grammar),
  stdin: process.stdin,
  print: text => process.stdout.write(text),
  warn: text => process.stderr.write(text),
  hasColours: process.stdout.isTTY && process.stdout.hasColors()
});
