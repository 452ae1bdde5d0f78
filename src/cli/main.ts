import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import runtime from 'web-tree-sitter/web-tree-sitter.wasm';
import shellGrammar from 'tree-sitter-bash/tree-sitter-bash.wasm';
import grammar from 'tree-sitter-python/tree-sitter-python.wasm';
import { PythonParser } from '../core/python/parser';
import { ShellParser } from '../core/shell/parser';
import { catalog } from '../pitfalls';
import { Status } from './host';
import { fileRefusal } from './io/files';
import { run } from './run';
import { libraries } from '../frameworks';

function onOutputError(error: NodeJS.ErrnoException): void {
  // A reader such as `head` may leave before all is written.
  if (error.code !== 'EPIPE') {
    process.stderr.write(`pitstop: ${fileRefusal('write', 'the output', error).message}\n`);
    process.exit(Status.refused);
  }
}

/** Node reports a failed write as an event, and Deno throws. */
function print(text: string): void {
  try {
    process.stdout.write(text);
  } catch (error) {
    onOutputError(error as NodeJS.ErrnoException);
  }
}

process.stdout.on('error', onOutputError);

// A write past the limit on a file's size must fail, and not end the process.
process.on('SIGXFSZ', () => undefined);

/** Cut to the terminal's width, since a line that wraps cannot be taken back. */
function showProgress(text: string): void {
  process.stderr.write(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
}

function loadParser(): Promise<PythonParser> {
  // The analysis has many functions that are only warm, and that do not repay being optimized.
  // Later versions of Node lack the first flag, which saves more.
  const isNode20 = process.versions.node.startsWith('20.');
  setFlagsFromString(isNode20 ? '--interrupt-budget=700000' : '--no-turbo-inlining');
  return PythonParser.load(bytesOf(runtime), bytesOf(grammar), libraries);
}

function loadShellParser(): Promise<ShellParser> {
  return ShellParser.load(bytesOf(shellGrammar));
}

function bytesOf(path: string): Buffer {
  return readFileSync(new URL(path, import.meta.url));
}

let parser: Promise<PythonParser> | undefined;
let shellParser: Promise<ShellParser> | undefined;

process.exitCode = await run(process.argv.slice(2), {
  version: PITSTOP_VERSION,
  catalog,
  loadParser: () => (parser ??= loadParser()),
  loadShellParser: () => (shellParser ??= loadShellParser()),
  stdin: process.stdin,
  print,
  warn: text => process.stderr.write(text),
  hasColours: process.stdout.isTTY && process.stdout.hasColors(),
  showProgress: process.stderr.isTTY ? showProgress : undefined
});
