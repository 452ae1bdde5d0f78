import type { Pitfall } from '../../core/pitfall';

export const torch: Pitfall[] = [];
