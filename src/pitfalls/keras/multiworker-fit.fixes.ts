import { type Edit, insertAt, UnsafeEdit } from '../../core/edits/edit';
import { replace } from '../../core/edits/expressions';
import {
  insertAtTop,
  insertBefore,
  provideFunction,
  provideModule,
  tensorflowInHelper
} from '../../core/edits/statements';
import { versionOf } from '../../core/environment/environment';

import { scalesWithReplicas } from '../../core/frameworks/strategies';
import type { Diagnosis, Plan, Remedy } from '../../core/pitfall';
import { callsOf, importedNames, refersTo } from '../../core/python/imports';

import type { Program } from '../../core/python/program';
import {
  argument,
  functionAround,
  isDottedName,
  type Node,
  receiverOf
} from '../../core/python/syntax';
import { storesTo } from '../../core/python/values';

export interface Facts extends Diagnosis {
  /** The `fit` or `evaluate` that failed. */
  call?: Node;
  /** The calls that make a MultiWorkerMirroredStrategy. */
  makers: Node[];
  /** What several replicas do to the results on this Keras; undefined if they cannot train. */
  replication?: Pick<Plan, 'effect' | 'cost'>;
}

export const reduceAdapter: Remedy<Facts> = {
  name: 'reduce-adapter',
  title: 'Keep Keras 3, and adapt `strategy.reduce`',
  givesUpNothing: true,
  plan({ call, replication }, { program }) {
    const model = call && receiverOf(call);
    if (!model || !isDottedName(model) || !replication) {
      return undefined;
    }
    const { tf, imports } = tensorflowInHelper(program, call);
    const helper = provideFunction(
      program,
      'adapt_reduce',
      [
        '(strategy):',
        '    """Let a multi-worker strategy reduce the batches and scalars that Keras 3 hands it."""',
        ...imports,
        '    def reduce(op, values, axis=None):',
        '        def reduce_leaf(leaf):',
        '            part = strategy.experimental_local_results(leaf)[0]',
        `            if part.dtype not in (${tf}.float16, ${tf}.float32, ${tf}.float64, ${tf}.int32, ${tf}.int64):`,
        '                return part  # No all-reduce exists for it, and Keras needs only its shape.',
        '            return type(strategy).reduce(strategy, op, leaf, None if part.shape.rank == 0 else axis)',
        `        return ${tf}.nest.map_structure(reduce_leaf, values)`,
        `    if isinstance(strategy, ${tf}.distribute.MultiWorkerMirroredStrategy):`,
        '        strategy.reduce = reduce',
        ''
      ],
      [call]
    );
    const { effect, cost } = replication;
    const hasBatchNorm = callsOf(program, /\.BatchNormalization$/).length > 0;
    const statistics = hasBatchNorm
      ? " BatchNormalization's moving statistics differ between the workers."
      : '';
    return {
      edits: [
        ...helper.edits,
        insertBefore(call, [`${helper.name}(${model.text}.distribute_strategy)`])
      ],
      effect,
      cost: `It replaces a method on the strategy object.${cost}${statistics}`
    };
  }
};

export function isAdapted(program: Program): boolean {
  return program.stores.some(store => store.child('left')?.child('attribute')?.text === 'reduce');
}

/** What Keras 2 does not have. */
const KERAS_3_ONLY =
  /^keras\.(?:ops|random|distribution|config|tree|device|src|quantizers|Operation|Variable|KerasTensor|StatelessScope|layers\.(?:TorchModuleWrapper|JaxLayer|FlaxLayer|TFSMLayer|Pipeline|RMSNormalization))\b|^keras_(?:hub|nlp|cv|rs)\b/;

export const tfKeras: Remedy<Facts> = {
  name: 'tf-keras',
  title: 'Use Keras 2, from tf-keras',
  givesUpNothing: false,
  plan({ makers }, { program, environment, message }) {
    const installed = versionOf(environment, 'tf-keras');
    const names = program.parsedCells.flatMap(cell => cell.root.find('attribute', 'identifier'));
    const hasLoaderOptions = program.calls.some(
      call => argument(call, 'use_multiprocessing') ?? argument(call, 'workers')
    );
    if (
      installed === null ||
      hasLoaderOptions ||
      [...program.reads, ...names.filter(node => node.is('attribute'))].some(node =>
        refersTo(program, node, KERAS_3_ONLY)
      )
    ) {
      return undefined;
    }
    const { standalone, usesTfKeras } = keras3Imports(program);
    const workerFunction =
      message.wrappers.length > 0 && makers[0] ? functionAround(makers[0]) : undefined;
    const edits = [
      ...(usesTfKeras ? setLegacyVariable(program, workerFunction) : []),
      ...standalone.flatMap(clause => importTfKeras(program, clause)),
      ...names
        .filter(node => node.field === 'attribute' && node.text === 'PyDataset')
        .flatMap(node => replace(program, node, 'Sequence')),
      ...program.imports
        .filter(({ imported }) => imported?.endsWith('.PyDataset'))
        .flatMap(({ node, name }) => replace(program, node, `Sequence as ${name}`))
    ];
    const needs = installed ? '' : ' It needs `pip install tf-keras` on every worker.';
    return {
      edits,
      effect: 'keeps-results',
      restart: true,
      cost: `You give up the Keras 3 API and its saved models.${needs}`
    };
  }
};

/** How a notebook comes by Keras. The variable redirects `tf.keras`, and never `import keras`. */
export function keras3Imports(program: Program): {
  /** The clauses that import Keras 3 by its own name. */
  standalone: Node[];
  usesTfKeras: boolean;
  areAllLegacy: boolean;
} {
  const isKeras = (name = ''): boolean => /^keras(?:\.|$)/.test(name);
  const standalone = [
    ...program.imports.filter(({ imported }) => isKeras(imported)).map(({ node }) => node),
    ...program.starImports.filter(module => isKeras(module.text))
  ];
  const usesTfKeras = program.calls.some(call =>
    importedNames(program, call.child('function') ?? call).some(name =>
      name.startsWith('tensorflow.keras.')
    )
  );
  const isRedirected = storesTo(program, 'TF_USE_LEGACY_KERAS').length > 0;
  const hasTfKeras = program.imports.some(({ imported }) => imported?.startsWith('tf_keras'));
  return {
    standalone,
    usesTfKeras,
    areAllLegacy: standalone.length === 0 && (usesTfKeras ? isRedirected : hasTfKeras)
  };
}

function importTfKeras(program: Program, node: Node): Edit[] {
  const from = node.parent?.child('module_name');
  if (from || node.is('aliased_import')) {
    return [insertAt(node.cell, (from ?? node).start, 'tf_')];
  }
  if (node.text !== 'keras') {
    throw new UnsafeEdit('`import keras.x` has no counterpart that binds `keras`');
  }
  return replace(program, node, 'tf_keras as keras');
}

/** It must be set before TensorFlow is imported; a worker does not inherit it from the kernel. */
function setLegacyVariable(program: Program, workerFunction?: Node): Edit[] {
  const line = (os: string): string => `${os}.environ["TF_USE_LEGACY_KERAS"] = "1"`;
  const imports = program.imports
    .filter(({ imported, scope }) => !scope && imported?.startsWith('tensorflow'))
    .map(({ node }) => node.topStatement());
  // A file that the notebook writes is a program of its own.
  const firsts = imports.filter(
    each => imports.find(other => program.inSameModule(each, other)) === each
  );
  return [
    ...firsts.flatMap(first => {
      const os = provideModule(program, 'os', 'os', first);
      return [...os.edits, insertBefore(first, [line(os.name)])];
    }),
    ...(workerFunction ? [insertAtTop(workerFunction, ['import os', line('os')])] : [])
  ];
}

export const mirrored: Remedy<Facts> = {
  name: 'mirrored',
  title: 'Train on one machine, with MirroredStrategy',
  givesUpNothing: false,
  plan({ makers, replication }, { program }) {
    // MirroredStrategy has no cluster resolver to ask for the task.
    if (
      !replication ||
      program.parsedCells.some(cell => /\.cluster_resolver\.task_/.test(cell.root.text))
    ) {
      return undefined;
    }
    const edits = makers.flatMap(maker => {
      const tf = provideModule(program, 'tensorflow', 'tf', maker);
      return [...tf.edits, ...replace(program, maker, `${tf.name}.distribute.MirroredStrategy()`)];
    });
    const { effect, cost } = replication;
    const isScaled = scalesWithReplicas(program);
    const shrinks = isScaled ? ' What you multiply by the number of replicas shrinks.' : '';
    return {
      edits,
      effect: isScaled ? 'changes-results' : effect,
      restart: true,
      cost: `Only one machine's GPUs train, so start it on one node.${cost}${shrinks}`
    };
  }
};
