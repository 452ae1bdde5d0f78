/** The GPUs that a notebook's training can really use. */

import { type Environment, isAtLeast } from '../core/environment/environment';
import { variableSeenBy } from '../core/frameworks/variables';
import type { Program } from '../core/python/program';
import type { Node } from '../core/python/syntax';
import type { Framework } from './model/training';

type Gpu = NonNullable<Environment['gpus']>[number];

export interface Hardware {
  /** On each node; undefined where that is unknown, which is not the same as none. */
  gpus?: Gpu[];
  nodes: number;
  /** Why fewer can be used than the machine has, or why they are unknown. */
  limit?: string;
  limitAt?: Node;
  /** The memory of the smallest one. */
  memoryMiB?: number;
}

export function usableHardware(
  program: Program,
  environment: Environment,
  framework: Framework
): Hardware {
  const nodes = environment.nodes || 1;
  const all = environment.gpus;
  if (!all) {
    return { nodes, limit: environment.gpuProblem ?? undefined };
  }
  let hardware: Hardware = { gpus: all, nodes };
  const isAmd = all.some(gpu => /AMD|Radeon|Instinct/i.test(gpu.name ?? ''));
  const hip = variableSeenBy(program, environment, 'HIP_VISIBLE_DEVICES')
    ? 'HIP_VISIBLE_DEVICES'
    : 'CUDA_VISIBLE_DEVICES';
  for (const name of isAmd ? ['ROCR_VISIBLE_DEVICES', hip] : ['CUDA_VISIBLE_DEVICES']) {
    const { value, at } = variableSeenBy(program, environment, name) ?? {};
    const before = hardware.gpus ?? [];
    const gpus = value === undefined ? before : visibleGpus(before, value);
    if (gpus.length < before.length) {
      hardware = {
        gpus,
        nodes,
        limit: `\`${name}\` leaves ${gpus.length} of the ${all.length} GPUs`,
        limitAt: at
      };
    }
  }
  const slices = hardware.gpus?.filter(gpu => /\bMIG\b/.test(gpu.name ?? '')) ?? [];
  if (slices.length > 0 && (hardware.gpus?.length ?? 0) > 1) {
    hardware = {
      gpus: slices.slice(0, 1),
      nodes: 1,
      limit: 'MIG slices count as one GPU, since NCCL does not support them'
    };
  }
  if (
    all.length > 0 &&
    framework.name === 'tensorflow' &&
    environment.platform === 'windows' &&
    isAtLeast(environment, 'tensorflow', '2.11')
  ) {
    hardware = {
      gpus: [],
      nodes,
      limit: 'TensorFlow 2.11 and later use GPUs on Windows only in WSL2'
    };
  }
  const sizes = hardware.gpus?.flatMap(gpu => gpu.memoryMiB ?? []) ?? [];
  return { ...hardware, memoryMiB: sizes.length > 0 ? Math.min(...sizes) : undefined };
}

/** As CUDA reads the list: an invalid entry ends it, and a repeated one voids it. */
export function visibleGpus(gpus: readonly Gpu[], list: string): Gpu[] {
  const visible: Gpu[] = [];
  for (const entry of list.split(',').map(each => each.trim())) {
    const isId = /^(?:GPU|MIG)-/.test(entry);
    const matches = gpus.filter((gpu, index) =>
      isId ? gpu.uuid?.startsWith(entry) : String(index) === entry
    );
    const [gpu] = matches;
    if (isId && gpus.every(each => !each.uuid)) {
      // An environment file need not give the ids, and the list still tells how many.
      return gpus.slice(0, list.split(',').length);
    }
    if (!gpu || matches.length > 1) {
      break;
    }
    if (visible.includes(gpu)) {
      return [];
    }
    visible.push(gpu);
  }
  return visible;
}
