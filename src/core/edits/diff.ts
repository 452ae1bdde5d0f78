import { structuredPatch } from 'diff';
import type { CellChange } from './edit';

/** A run of changed lines with their context. Each line starts with `+`, `-` or a blank. */
export interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

export function hunksOf({ before, after }: CellChange, context: number): Hunk[] {
  const lines = (text: string): string => `${text.replace(/\r\n/g, '\n').replace(/\n$/, '')}\n`;
  return structuredPatch('', '', lines(before), lines(after), '', '', { context }).hunks;
}
