import type { Catalog } from '../core/pitfall';
import { multiworkerFit } from './keras/multiworker-fit';
import provenOn from './proven.json';
import { lazyModuleCapture } from './ray/lazy-module-capture';
import { collectiveUnknownShape } from './tensorflow/collective-unknown-shape';
import { daisyChainWhileLoop } from './tensorflow/daisy-chain-while-loop';
import { statefulRnn } from './tensorflow/stateful-rnn';

export const catalog: Catalog = {
  pitfalls: [
    statefulRnn,
    collectiveUnknownShape,
    daisyChainWhileLoop,
    multiworkerFit,
    lazyModuleCapture
  ],
  provenOn
};
