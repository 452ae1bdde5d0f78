import type { Pitfall } from '../../core/pitfall';
import { nccl } from './index';

export const nccl: Pitfall[] = [nccl];
