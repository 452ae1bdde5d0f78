/** IPython's syntax, masked at equal length so that offsets in the Python hold for the cell. */

import type { Cell, Span } from '../workspace/cell';

/** The module that a notebook's ordinary cells make up. */
export const MAIN = '__main__';

export interface CellMagic {
  name: string;
  /** The cell's text up to the body. */
  header: string;
  /** The file that the cell writes, if it writes one. */
  file?: string;
}

export interface MaskedCell {
  /** Plain Python, as long as the source. */
  code: string;
  /** `MAIN`, or a name for the other program that the cell belongs to. */
  module: string;
  /** The ranges that a shell runs. */
  shell: { start: number; end: number }[];
  magics: { start: number; end: number }[];
}

export const BATCH_NAME = /\.(?:sbatch|slurm)$/i;

const RUNS_HERE = new Set(['time', 'timeit', 'capture', 'prun']);
const SHELLS = new Set(['bash', 'sh', 'shell', 'script', 'system', 'sx']);

export function readCellMagic(source: string): CellMagic | undefined {
  const [header, name, rest = ''] = /^\s*%%(\w+)([^\n]*)\n?/.exec(source) ?? [];
  if (header === undefined || name === undefined) {
    return undefined;
  }
  const writes = name === 'writefile' || name === 'file';
  const file = rest.replace(/\s(?:-a|--append)(?=\s|$)|["']/g, '').trim();
  return { name, header, file: writes ? file : undefined };
}

/** Whether a file of this name and text is a script for Slurm's `sbatch`. */
export function isBatchFile(name: string, source: string): boolean {
  const isNamed = BATCH_NAME.test(name) || (name.endsWith('.sh') && /^#SBATCH\s/m.test(source));
  return isNamed && !/^#!.*python/.test(source);
}

/** The batch file that a cell is, or writes. */
export function batchSpanOf(cell: Cell): Span | undefined {
  const { isPython, source, file } = cell;
  const magic = file === undefined && isPython ? readCellMagic(source) : undefined;
  const [name, start] = [file ?? magic?.file, magic?.header.length ?? 0];
  return name !== undefined && isBatchFile(name, source.slice(start))
    ? { cell, start, end: source.length }
    : undefined;
}

/** `path` is that of a script. A batch file is read as the cell that would write it. */
export function maskCell(source: string, path = ''): MaskedCell {
  if (isBatchFile(path, source)) {
    return {
      code: blank(source),
      module: MAIN,
      shell: [{ start: 0, end: source.length }],
      magics: []
    };
  }
  const magic = readCellMagic(source);
  if (!magic) {
    return { ...maskLines(source), module: MAIN };
  }
  const { name, header, file } = magic;
  if (RUNS_HERE.has(name) || name === 'px' || file?.endsWith('.py')) {
    const body = maskLines(blank(header) + source.slice(header.length));
    return { ...body, module: RUNS_HERE.has(name) ? MAIN : (file ?? '%%px') };
  }
  const isShell = SHELLS.has(name) || /\.(?:sh|sbatch|slurm)$/.test(file ?? '');
  const shell = isShell ? [{ start: header.length, end: source.length }] : [];
  return { code: blank(source), module: MAIN, shell, magics: [] };
}

const TIMED = /^[ \t]*([\w., ]{1,200}=[ \t]*)?%time (?=[^-\s])/;
const ESCAPE = /^([ \t]*(?:[\w., ]{1,200}=[ \t]*)?)(?:[%!](?!=)|\?)/;
const HELP_OR_COMMAND = /^([ \t]*)(?:[\w.*]+\?{1,2}\s*$|(?:pip|conda|cd|ls) +[-\w./~"'])/;
/** Each of those three needs one of these, which most cells lack. */
const ANY_MAGIC = /(?:^|=)[ \t]*[%!?]|\?\s*$|(?:pip|conda|cd|ls) /m;

function maskLines(source: string): Omit<MaskedCell, 'module'> {
  const shell: MaskedCell['shell'] = [];
  const magics: MaskedCell['magics'] = [];
  if (!ANY_MAGIC.test(source)) {
    return { code: source, shell, magics };
  }
  let code = '';
  while (code.length < source.length) {
    const start = code.length;
    const head = source.slice(start, start + 300).split('\n', 1)[0] ?? '';
    const timed = TIMED.exec(head);
    const kept = timed ? undefined : (ESCAPE.exec(head) ?? HELP_OR_COMMAND.exec(head))?.[1];
    if (kept === undefined) {
      const statement = source.slice(start, endOfPython(source, start));
      code += timed ? statement.replace('%time ', timed[1] ? '      ' : 'pass; ') : statement;
      continue;
    }
    const from = start + kept.length;
    const end = endOfEscape(source, from);
    if (/^(?:!|%run )/.test(head.slice(kept.length))) {
      shell.push({ start: from + 1, end });
    }
    if (source[from] === '%') {
      magics.push({ start: from + 1, end });
    }
    // A name stays, so that a block or an assignment is not left empty.
    code += `${kept}_${blank(source.slice(from + 1, end + 1))}`;
  }
  return { code, shell, magics };
}

function blank(text: string): string {
  return text.replace(/[^\r\n]/g, ' ');
}

/** Where a magic or shell line ends, after the lines that backslashes join to it. */
export function endOfEscape(source: string, from: number): number {
  const lineBreak = /(?<!\\\r?)\n/g;
  lineBreak.lastIndex = from;
  return lineBreak.exec(source)?.index ?? source.length;
}

/** Where the logical line that starts at `from` ends, its line break included. */
function endOfPython(source: string, from: number): number {
  const token = /"""|'''|\\\r?[^]|[#"'\n()[\]{}]/g;
  token.lastIndex = from;
  let depth = 0;
  let quote = '';
  for (let match = token.exec(source); match; match = token.exec(source)) {
    const [text] = match;
    if (text === '\n' && quote.length < 3) {
      quote = '';
      if (depth <= 0) {
        return token.lastIndex;
      }
    } else if (quote) {
      if (text.startsWith(quote)) {
        token.lastIndex = match.index + quote.length;
        quote = '';
      }
    } else if (text === '#') {
      const end = source.indexOf('\n', match.index);
      token.lastIndex = end < 0 ? source.length : end;
    } else if (/^["']/.test(text)) {
      quote = text;
    } else {
      depth += Number('([{'.includes(text)) - Number(')]}'.includes(text));
    }
  }
  return source.length;
}
