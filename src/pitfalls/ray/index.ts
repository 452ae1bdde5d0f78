import type { Pitfall } from '../../core/pitfall';
import { ray } from './index';
import { lazyModuleCapture } from './lazy-module-capture';

export const ray: Pitfall[] = [ray, lazyModuleCapture];
