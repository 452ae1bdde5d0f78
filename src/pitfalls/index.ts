import type { Catalog } from '../core/pitfall';
import { horovod } from './horovod';
import { keras } from './keras';
import { kernel } from './kernel';
import { nccl } from './nccl';
import provenOn from './proven.json';
import { ray } from './ray';
import { tensorflow } from './tensorflow';
import { torch } from './torch';

export const catalog: Catalog = {
  pitfalls: [...tensorflow, ...keras, ...horovod, ...ray, ...torch, ...nccl, ...kernel],
  provenOn
};
