import { unique } from '../../core/collections';
import { replace } from '../../core/edits/expressions';
import { hoist, removeLines } from '../../core/edits/moves';
import { freshName, insertBefore } from '../../core/edits/statements';
import { matchMessage } from '../../core/output/wording';
import { conditionsAround } from '../../core/python/context';
import { scopeOf } from '../../core/python/names';
import type { Program } from '../../core/python/program';
import { loopsAround } from '../../core/python/queries';
import { haveSameArguments } from '../../core/python/sameness';
import { type Node, receiverOf } from '../../core/python/syntax';
import { areSame } from '../../core/python/values';
import type { Pitfall } from '../../core/rules/pitfall';
import { fitCalls, kerasGeneration } from '../../frameworks/keras/models';
import { type Part } from '../../frameworks/tensorflow/parts';
import { fullySeenModels } from '../../frameworks/tensorflow/scopes';
import {
  kindOf,
  multiWorkerStrategies,
  strategiesOf
} from '../../frameworks/tensorflow/strategies';
import {
  moveIntoScope,
  nameParts,
  outOfScopeParts,
  SCOPE_STEPS,
  type ScopeFacts
} from './scope.fixes';

// `_wrong_strategy_scope` in `distribute/distribute_lib.py`, from TensorFlow 1.15 on.
const MESSAGE = /Mixing different tf\.distribute\.Strategy objects/;

interface Facts extends ScopeFacts {
  /** The calls that make the strategies which meet, in order. */
  makers: Node[];
}

export const mixedStrategies: Pitfall<Facts> = {
  id: 'tf-mixed-strategies',
  title: 'Two different strategies meet in one model',
  severity: 'error',
  versions: 'TensorFlow 1.15 and later.',
  explanation:
    'A model, an optimizer and a scope each belong to one strategy object, and each call of the constructor creates another. ' +
    'Outside any scope there is a default strategy too, so on Keras 3 an optimizer that is created outside the scope clashes with a model created inside. ' +
    'In a notebook, running the strategy cell again is enough: the model still holds the old one.',
  example: {
    wrong: `import tensorflow as tf

strategy = tf.distribute.MirroredStrategy()
with strategy.scope():
    model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1)])
# %%
strategy = tf.distribute.MirroredStrategy()
with strategy.scope():
    model.compile("adam", "mse")`,
    right: `import tensorflow as tf

strategy = tf.distribute.MirroredStrategy()
with strategy.scope():
    model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1)])
# %%
with strategy.scope():
    model.compile("adam", "mse")`
  },
  keywords: [['.scope(', 'compile']],
  anchors: ['Mixing different tf'],

  detect: {
    error(context) {
      if (!matchMessage(context, MESSAGE)) {
        return undefined;
      }
      const { program } = context;
      const makers = strategiesOf(program).filter(call => !isAlternative(program, call));
      const isDefault = matchMessage(context, /_DefaultDistributionStrategy/) !== undefined;
      const isRepeated = makers.length > 1 || makers.some(call => loopAround(call));
      const outOfScope = isRepeated && !isDefault ? [] : outOfScopeParts(context);
      const facts = factsOf(outOfScope, isDefault || !isRepeated ? [] : makers);
      return {
        ...facts,
        isAlreadyFixed: makers.length > 0 && !isRepeated && outOfScope.length === 0
      };
    },

    source({ program, environment }) {
      const isKeras3 = kerasGeneration(program, environment) === 3;
      return fullySeenModels(program).flatMap(parts => {
        const compiles = parts.filter(({ kind }) => kind === 'compile');
        const isModelInside = parts.every(({ kind, isInScope }) => isInScope || kind !== 'model');
        const isTrained = fitCalls(program).some(fit =>
          compiles.some(({ call }) => areSame(program, receiverOf(call), receiverOf(fit)))
        );
        if (
          isKeras3 &&
          isModelInside &&
          isTrained &&
          parts.every(({ kind, isInScope }) => !isInScope || kind === 'model' || kind === 'metric')
        ) {
          return [
            factsOf(
              parts.filter(part => !part.isInScope),
              []
            )
          ];
        }
        const choices = parts.map(({ scopes }) => unique(scopes.flatMap(scope => scope.makers)));
        const makers = program.inOrder(choices.filter(each => each.length === 1).flat());
        return makers.length > 1 && compiles.length === 1 ? [factsOf([], makers)] : [];
      });
    }
  },

  fixes: [
    moveIntoScope,
    {
      name: 'one-strategy',
      title: 'Use the first strategy throughout',
      isSafe: true,
      build({ makers: [first, ...others] }, { program }) {
        const isAlike = (call: Node): boolean =>
          first !== undefined &&
          kindOf(program, call) === kindOf(program, first) &&
          scopeOf(call) === scopeOf(first) &&
          program.inSameModule(call, first) &&
          haveSameArguments(program, first, call);
        const isConditional =
          first &&
          conditionsAround(first).some(
            test => !others.every(call => conditionsAround(call).includes(test))
          );
        if (
          !first ||
          isConditional ||
          !(loopAround(first) ? [first, ...others] : others).every(isAlike)
        ) {
          return undefined;
        }
        const loop = loopAround(first);
        const given = first.field === 'right' ? first.parent?.child('left')?.text : undefined;
        const name = given ?? freshName(program, 'strategy');
        const made = given
          ? loop
            ? hoist(program, [first.statement()], loop)
            : []
          : [
              insertBefore(loop ?? first, [`${name} = ${first.text}`]),
              ...replace(program, first, name)
            ];
        const reused = others.flatMap(call =>
          call.field === 'right' && call.parent?.child('left')?.text === name
            ? removeLines(program, call.statement())
            : replace(program, call, name)
        );
        return {
          edits: [...made, ...reused],
          effect: 'keeps-results',
          restart:
            multiWorkerStrategies(program).length > 0 ||
            !given ||
            loop !== undefined ||
            others.some(call => call.cell.id !== first.cell.id),
          cost: 'None: the strategies were created alike.'
        };
      }
    }
  ]
};

function factsOf(outOfScope: Part[], makers: Node[]): Facts {
  const cause =
    outOfScope.length > 0
      ? `${nameParts(outOfScope)} ran outside \`strategy.scope()\`, under the default strategy, and the rest of the model's work under yours.`
      : makers.length > 0
        ? 'The strategy is created more than once, and what was created under one is used under another.'
        : 'What was created under one strategy object is used under another, as after the cell that creates the strategy has run twice.';
  return {
    cause,
    at: outOfScope[0]?.place ?? makers[1] ?? makers[0],
    outOfScope,
    makers,
    steps: SCOPE_STEPS
  };
}

function loopAround(call: Node): Node | undefined {
  return loopsAround(call).at(-1);
}

/** Whether a strategy is made only in place of an earlier one, as in an `else` or an `except`. */
function isAlternative(program: Program, call: Node): boolean {
  const choice = call.enclosing('if_statement', 'try_statement', 'conditional_expression');
  return strategiesOf(program).some(
    other => choice?.contains(other) && program.precedes(other, call)
  );
}
