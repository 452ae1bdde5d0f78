import type { Pitfall } from '../../core/pitfall';
import { lazyModuleCapture } from './lazy-module-capture';

export const ray: Pitfall[] = [lazyModuleCapture];
