/** A finding as a workflow command, which GitHub Actions shows beside the line. */

import { columnsOf, messageOf, type Placed, workspacePath } from './ci';
import { fileOf } from './places';
import { inert, printable } from './terminal';

export function annotationOf(hit: Placed): string {
  const [col, endColumn] = columnsOf(hit) ?? [];
  const { file } = fileOf(hit.location, hit.code);
  const properties = {
    file: workspacePath(file) ?? file,
    line: hit.fileLine(),
    col,
    endColumn,
    title: `${hit.title} (${hit.pitfall})`
  };
  const list = Object.entries(properties)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${escaped(String(value), /[%\n:,]/g)}`);
  return `::${hit.severity} ${list.join(',')}::${escaped(messageOf(hit), /[%\n]/g)}\n`;
}

function escaped(text: string, special: RegExp): string {
  return inert(printable(text)).replace(special, encodeURIComponent);
}
