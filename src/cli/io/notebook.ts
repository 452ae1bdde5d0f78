/** Reads the cells of an `.ipynb` file. */

import * as v from 'valibot';
import { type Output, toOutputs } from '../../core/output/outputs';
import type { Cell } from '../../core/workspace/cell';
import { parseJson, withFiniteNumbers } from './json-text';
import { Code } from '../../analysis/input';
import { Refusal } from '../../analysis/refusal';

export interface StoredCell extends Cell {
  outputs: Output[];
}

export interface StoredCode extends Code {
  cells: readonly StoredCell[];
}

const JSON_DEPTH = 500;

const schema = v.object({
  cells: v.array(
    v.object({
      cell_type: v.string(),
      source: v.nullish(v.custom<string | string[]>(isText), ''),
      execution_count: v.fallback(v.nullish(v.number()), null),
      outputs: v.nullish(v.custom<unknown[]>(Array.isArray), [])
    })
  ),
  metadata: v.fallback(
    v.object({
      kernelspec: v.nullish(v.object({ language: v.nullish(v.string()) })),
      language_info: v.nullish(v.object({ name: v.nullish(v.string()) }))
    }),
    {}
  )
});

/** A notebook's cells. Their ids are their positions, since stored ids may be missing or repeat. */
export function parseNotebook(text: string, file: string): StoredCell[] {
  const json = jsonOf(text, file);
  if (isDeeperThan(JSON_DEPTH, json)) {
    throw new Refusal(`${file} nests its JSON more than ${JSON_DEPTH} levels deep`);
  }
  if (v.is(v.object({ worksheets: v.array(v.unknown()) }), json)) {
    throw new Refusal(
      `${file} is a notebook in the old nbformat 3. Upgrade it with \`jupyter nbconvert --to notebook --inplace\`, or open and save it in JupyterLab`
    );
  }
  const result = v.safeParse(schema, json);
  if (!result.success) {
    const path = v.getDotPath(result.issues[0]) ?? 'cells';
    const reason =
      path === 'cells' ? 'it has no list of cells, as nbformat 4 has' : `${path} is malformed`;
    throw new Refusal(`${file} is not a notebook: ${reason}`);
  }
  const { cells, metadata } = result.output;
  const language = metadata.language_info?.name || metadata.kernelspec?.language || 'python';
  return cells.map((cell, index) => ({
    id: String(index),
    isPython: cell.cell_type === 'code' && /python|pyspark/i.test(language),
    source: typeof cell.source === 'string' ? cell.source : cell.source.join(''),
    executionCount: cell.execution_count,
    outputs: toOutputs(cell.outputs)
  }));
}

/** One text, or its lines. */
function isText(value: unknown): boolean {
  return (Array.isArray(value) ? value : [value]).every(each => typeof each === 'string');
}

/** Jupyter opens a notebook whose outputs or metadata hold `NaN`, and so does this. */
function jsonOf(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    try {
      return parseJson(withFiniteNumbers(text.replace(/^\ufeff/, '')));
    } catch (error) {
      throw new Refusal(`${file} is not a notebook: ${(error as Error).message}`);
    }
  }
}

function isDeeperThan(levels: number, value: unknown): boolean {
  const isNested = typeof value === 'object' && value !== null;
  return (
    isNested && (levels === 0 || Object.values(value).some(each => isDeeperThan(levels - 1, each)))
  );
}
