/** What the formats for CI share: a finding's place in a file, and its message. */

import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { SourceFinding } from '../../core/rules/check';
import { Seen } from '../../analysis/results';
import { fileOf } from './places';

/** With the line of the file on which it stands, which in a notebook is a line of the JSON, and slow to find. */
export type Placed = Seen<SourceFinding> & { fileLine: () => number };

/** The path from the working folder, with forward slashes; undefined for a file outside it. */
export function workspacePath(file: string): string | undefined {
  const parts = relative('.', resolve(file)).split(sep);
  return parts[0] === '..' || isAbsolute(parts.join(sep)) ? undefined : parts.join('/');
}

/** From the first column to the one after the last. Those of a cell are not those of its JSON. */
export function columnsOf({ code, location }: Placed): [number, number] | undefined {
  return fileOf(location, code).isScript
    ? [location.column, location.column + location.length]
    : undefined;
}

export function messageOf(hit: Placed): string {
  const { code, location, cause, notes, fixes, steps } = hit;
  const place = fileOf(location, code).isScript
    ? []
    : [`Cell ${location.cell}, line ${location.line}:`];
  const importer = location.file === undefined ? '' : (workspacePath(code.file) ?? code.file);
  const command = `pitstop fix ${importer}`.trim();
  const advice = fixes.map(({ id, title }) => `Fix: ${title} (${command} --fix ${id}).`);
  const account = [
    ...place,
    cause,
    ...notes,
    ...(importer ? [`Imported by ${importer}.`] : [])
  ].join(' ');
  return [account, ...(advice.length > 0 ? advice : steps)].join('\n');
}
