import type { Pitfall } from '../../core/pitfall';
import { torch } from './index';

export const torch: Pitfall[] = [torch];
