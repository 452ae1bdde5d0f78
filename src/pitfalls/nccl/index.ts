import type { Pitfall } from '../../core/pitfall';

export const nccl: Pitfall[] = [];
