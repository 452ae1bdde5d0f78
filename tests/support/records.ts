import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PROOFS = join(__dirname, '../../proofs');

function readAll(folder: string): [string, any][] {
  return readdirSync(join(PROOFS, folder)).map(file => [
    file.replace(/\.\w+$/, ''),
    JSON.parse(readFileSync(join(PROOFS, folder, file), 'utf8'))
  ]);
}

/** The broken notebooks, and what the real frameworks did with them, by name. */
export const cases = new Map(readAll('cases'));
export const conversions = new Map(readAll('conversions'));
const all = readAll('records');
export const records = new Map(all.filter(([, record]) => record.fixes));
export const conversionRecords = new Map(all.filter(([, record]) => record.conversion));

/** All that a record's broken run printed, as a job's log would hold it. */
export function logOf(name: string): string {
  const outputs = records.get(name).cells.flatMap((cell: any) => cell.outputs);
  return outputs.map((output: any) => output.text ?? `${output.traceback.join('\n')}\n`).join('');
}

/** A record's broken run as the text of an `.ipynb`. */
export function notebookOf(name: string): string {
  const cells = records.get(name).cells.map((cell: any) => ({
    cell_type: 'code',
    ...cell,
    source: cell.source.split(/(?<=\n)/)
  }));
  return `${JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4 }, null, 1)}\n`;
}
