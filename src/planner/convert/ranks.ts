/** Edits that code needs once several processes run it. */

import { type Edit, wrap } from '../../core/edits/edit';
import { setArgument } from '../../core/edits/expressions';
import { setVariable } from '../../core/environment/variables';
import { callsOf, refersTo } from '../../core/python/imports';
import { executionPaths } from '../../core/python/order';
import type { Program } from '../../core/python/program';
import { libraryName } from '../../core/python/queries';
import { receiverOf } from '../../core/python/syntax';
import { argumentValue } from '../../core/python/values';
import { fileWrites } from '../../frameworks/common/file-writes';
import { callsForJobs, callsInJobs } from '../jobs/trainings';
import { isInNotebook } from '../model/names';
import { refuse } from './recipe';

/** Workers that shuffle differently would each keep their samples of different batches. */
export function seededShuffleEdits(program: Program): Edit[] {
  return [...callsForJobs(program)]
    .filter(
      call =>
        libraryName(program, call) === 'shuffle' &&
        !refersTo(program, receiverOf(call), /^(?:random|numpy|sklearn|tensorflow\.random)/)
    )
    .filter(
      call =>
        receiverOf(call) &&
        !call.parent?.is('expression_statement') &&
        !argumentValue(program, call, 'seed', 1)
    )
    .flatMap(call => setArgument(program, call, 'seed', '0', 1));
}

/** Saving can need all replicas, so every rank saves, and only the first where the user meant. */
export function ownFilesEdits(program: Program, alias: string): Edit[] {
  const prepared = callsForJobs(program);
  const inJobs = callsInJobs(program);
  return fileWrites(program)
    .filter(({ call, kind }) => (kind === 'sets-up' ? prepared.has(call) : inJobs.includes(call)))
    .flatMap(({ paths }) => paths.flatMap(path => wrap(path, `${alias}.own_path(`, ')')));
}

/** The kernel still builds the model, and TensorFlow would take all of the GPUs' memory for it. */
export function memoryGrowthEdits(notebook: Program): Edit[] {
  const importers = notebook.imports
    .filter(
      ({ imported = '', scope }) => !scope && /^(?:tensorflow|keras|tf_keras)\b/.test(imported)
    )
    .flatMap(({ node }) => executionPaths(notebook, node).flatMap(path => path.slice(0, 1)));
  const first = notebook
    .inOrder(importers)
    .find(node => isInNotebook(notebook, node))
    ?.topStatement();
  return first
    ? setVariable(
        notebook,
        'TF_FORCE_GPU_ALLOW_GROWTH',
        'true',
        first,
        "leaves the GPUs' memory to the job"
      )
    : [];
}

/** Code that keeps TensorFlow to some GPUs would do so in every rank. */
export function checkVisibleDevices(program: Program): void {
  const [chosen] = callsOf(program, /^tensorflow\.config\.(?:\w+\.)?set_visible_devices$/);
  if (chosen) {
    refuse(
      'this hides GPUs from TensorFlow, so the replicas would not get theirs; remove it',
      chosen
    );
  }
}
