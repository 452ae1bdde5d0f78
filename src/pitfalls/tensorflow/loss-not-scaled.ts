import { isDefined, reachable } from '../../core/collections';
import { provideModule } from '../../core/edits/statements';
import { flowOf } from '../../core/python/flow';
import type { Program } from '../../core/python/program';
import { libraryName } from '../../core/python/queries';
import { type Node, outermostStatement, receiverOf, valuesOf } from '../../core/python/syntax';
import { isUnseenCall } from '../../core/python/unseen';
import { argumentValue, dependencies, numberOf } from '../../core/python/values';
import type { Diagnosis, Pitfall } from '../../core/rules/pitfall';
import { quoted } from '../../core/text';
import { dividedLoss, isMean, isShared, termsOf } from '../../frameworks/tensorflow/losses';
import {
  gradientCallsOf,
  isInScopedModel,
  optimizerSteps,
  replicaCalls,
  trainStepCalls
} from '../../frameworks/tensorflow/steps';
import {
  isReplicaCount,
  kindOf,
  replicasOf,
  strategiesOf
} from '../../frameworks/tensorflow/strategies';

/** The options of `apply_gradients` that leave it to the code to add the gradients up. */
const SKIPS_AGGREGATION = ['experimental_aggregate_gradients', 'skip_gradients_aggregation'];

interface Facts extends Diagnosis {
  gradient: Node;
  loss: Node;
}

export const lossNotScaled: Pitfall<Facts> = {
  id: 'tf-loss-not-scaled',
  title: 'A mean loss makes each update too large',
  severity: 'warning',
  versions: 'TensorFlow 2, in a custom training step on two or more replicas.',
  explanation:
    "A strategy adds the replicas' gradients up. If each is the gradient of a mean over one replica's samples, N replicas step N times as far as one device would. " +
    'Nothing is printed. Adam hides most of it; SGD and gradient clipping do not.',
  example: {
    wrong: `import tensorflow as tf

strategy = tf.distribute.MirroredStrategy()

def step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.keras.losses.mse(y, model(x)))
    grads = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(grads, model.trainable_variables))

for batch in strategy.experimental_distribute_dataset(dataset):
    strategy.run(step, args=batch)`,
    right: `import tensorflow as tf

strategy = tf.distribute.MirroredStrategy()

def step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.nn.compute_average_loss(tf.keras.losses.mse(y, model(x)))
    grads = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(grads, model.trainable_variables))

for batch in strategy.experimental_distribute_dataset(dataset):
    strategy.run(step, args=batch)`
  },
  keywords: ['MirroredStrategy', 'TPUStrategy'].map(strategy => [strategy, 'gradient']),

  detect: {
    source({ program, environment }) {
      const makers = strategiesOf(program).filter(call =>
        /Mirrored|TPU/.test(kindOf(program, call))
      );
      if (makers.length === 0 || replicasOf(program, makers, environment) === 1) {
        return [];
      }
      const onReplicas = [
        ...replicaCalls(program),
        ...trainStepCalls(program).filter(call => isInScopedModel(program, call))
      ];
      return optimizerSteps(program)
        .filter(step => onReplicas.includes(step))
        .flatMap(step => {
          const [gradient, ...others] = gradientCallsOf(program, step);
          const loss = gradient && argumentValue(program, gradient, 'target', 0);
          const terms = loss ? termsOf(program, loss) : [];
          const mean = terms.find(term => isMean(program, term));
          if (
            !gradient ||
            !loss ||
            !mean ||
            others.length > 0 ||
            terms.some(term => isShared(program, term)) ||
            mayBeScaled(program, step, loss, mean)
          ) {
            return [];
          }
          return [
            {
              cause: `${quoted(mean.text)} is a mean over one replica's samples, and the replicas' gradients are added up.`,
              at: mean,
              gradient,
              loss,
              steps: [
                'Use `tf.nn.compute_average_loss` on the losses of the samples, or divide the mean by `strategy.num_replicas_in_sync`.'
              ]
            }
          ];
        });
    }
  },

  fixes: [
    {
      name: 'divide',
      title: 'Divide by the number of replicas',
      isSafe: true,
      build({ gradient, loss }, { program }) {
        // The division stands under the tape, above the gradient.
        const [first = gradient] = program
          .bindingsOf(receiverOf(gradient) ?? gradient)
          .map(({ node }) => node);
        const tf = provideModule(program, 'tensorflow', 'tf', outermostStatement(first));
        return {
          edits: [...tf.edits, ...dividedLoss(program, gradient, loss, tf.name)],
          effect: 'changes-results',
          cost: 'Updates become those of one device. A learning rate that was tuned on the replicas is then too small.'
        };
      }
    }
  ]
};

/**
 * Any division of the loss, a factor of the mean that is not known, any use of the replicas' number
 * in the update, or an all-reduce of its own.
 */
function mayBeScaled(program: Program, step: Node, loss: Node, mean: Node): boolean {
  const operations = reachable([loss], node => {
    const changes = node.is('identifier')
      ? program
          .bindingsOf(node)
          .flatMap(({ node: name }) => (name.parent?.is('augmented_assignment') ? name.parent : []))
      : [];
    return node.is('binary_operator')
      ? node.children
      : [...flowOf(program).originsOf(node), ...changes];
  });
  const scales = (node: Node): boolean => {
    const operator = node.child('operator')?.text ?? '';
    const operands = [node.child('left'), node.child('right')].filter(isDefined);
    const isOfMean =
      operands.some(each => termsOf(program, each).includes(mean)) ||
      node.is('augmented_assignment');
    return (
      operator.startsWith('/') ||
      (operator.startsWith('*') &&
        isOfMean &&
        operands.every(each => numberOf(program, each) === undefined))
    );
  };
  const isChangedUnseen = (part: Node): boolean =>
    isUnseenCall(program, part) &&
    valuesOf(part).some(value => dependencies(program, value).includes(mean));
  return (
    operations.some(scales) ||
    dependencies(program, step).some(
      part =>
        isReplicaCount(part) ||
        isChangedUnseen(part) ||
        /all_reduce|aggregate_gradients/.test(libraryName(program, part))
    ) ||
    SKIPS_AGGREGATION.some(keyword => argumentValue(program, step, keyword))
  );
}
