import type { Catalog } from '../core/pitfall';
import { multiworkerFit } from './keras/multiworker-fit';
import { pydatasetViews } from './keras/pydataset-views';
import { summedGradients } from './keras/summed-gradients';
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
    lazyModuleCapture,
    summedGradients,
    pydatasetViews
  ],
  provenOn
};
