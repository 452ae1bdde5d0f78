/** A test of the bare text, so that code which is not about machine learning is never parsed. */

const FRAMEWORK =
  /\b(?:tensorflow|tf|keras|tf_keras|torch|torchrun|ray|horovod|horovodrun|hvd|lightning|pytorch_lightning|accelerate|tensor2tensor|t2t)\b/;

export function mentionsFramework(source: string): boolean {
  return FRAMEWORK.test(source);
}
