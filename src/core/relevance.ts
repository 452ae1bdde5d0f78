/** A test of the bare text, so that code which is not about machine learning is never parsed. */

const FRAMEWORK =
  /\b(?:tensorflow|tf|keras|tf_keras|torch|torchrun|ray|horovod|horovodrun|hvd|lightning|pytorch_lightning|accelerate|tensor2tensor|t2t)\b/;

export function mentionsFramework(source: string): boolean {
  return FRAMEWORK.test(source);
}

/** The Apache licence, which heads many files, has "distributed under" and "distributed on". */
const DISTRIBUTION =
  /\.distribute|\bdistribute(?:d\b(?! under | on )| as| import)|import distribute|Strategy|Distributed|DataParallel|SyncBatchNorm|multiprocess|multi_gpu|set_(?:memory_growth|visible_devices|\w+_device_configuration)|\b(?:ray|horovod|hvd|torchrun|lightning|pytorch_lightning|accelerate|deepspeed|cloudpickle|joblib|dask|pyspark|zoo|bigdl)\b/;

/** Every check needs one of these words somewhere in the code, as well as a framework. */
export function mayHavePitfalls(sources: readonly string[]): boolean {
  return sources.some(mentionsFramework) && sources.some(source => DISTRIBUTION.test(source));
}
