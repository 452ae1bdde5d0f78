import type { Pitfall } from '../../core/pitfall';
import { kernelDied } from './died';

export const kernel: Pitfall[] = [kernelDied];
