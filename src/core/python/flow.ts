import { addTo, isDefined, reachable, unique } from '../collections';
import { memoize } from '../memoize';
import { fieldsOf, lineageOf, methodIn, relativesOf } from './classes';
import { initialValue, classValues } from './fields';
import { literalOf } from './literals';
import { assignedValue, type Binding } from './names';
import { optionNames } from './options';
import type { Program } from './program';
import {
  argument,
  argumentsOf,
  calleeName,
  classOf,
  definedName,
  functionAround,
  hasSplat,
  type Node,
  parametersOf,
  receiverOf,
  rootName,
  valuesOf
} from './syntax';

/** So many questions may wait on one another, and so many may be answered in part for one. */
const [DEPTH, PARTIAL] = [50, 100];
/** After so many gaps, code is so tangled that answers in part are kept for good. */
const GAPS = 100e3;

const returns = new WeakMap<Node, Node[]>();
const flows = new WeakMap<Program, Flow>();

/** How values and calls flow through a program. It is worked out once, when first asked for. */
export function flowOf(program: Program): Flow {
  return memoize(flows, program, () => new Flow(program));
}

/** Follows values through assignments, parameters and returns, and calls to their definitions. */
class Flow {
  constructor(private readonly _program: Program) {
    for (const store of _program.stores) {
      const left = store.child('left');
      addTo(this._stores, left?.child('attribute')?.text ?? left?.text, store);
      const owner = left?.child('object')?.text === 'self' && store.enclosing('class_definition');
      if (owner) {
        this._owners.set(store, owner);
      }
      const key = literalOf(left?.child('subscript'));
      if (key !== undefined) {
        addTo(this._storesByKey, key, store);
      }
    }
    for (const method of _program.find('function_definition').filter(classOf)) {
      addTo(this._methods, definedName(method), method);
    }
    const globals = _program.parsedCells
      .flatMap(({ bindings }) => bindings)
      .filter(({ scope }) => !scope || scope.is('class_definition'));
    this._attributes = new Set([
      ...globals.map(({ name }) => name),
      ...this._stores.keys(),
      ..._program
        .find('class_definition')
        .flatMap(fieldsOf)
        .map(({ name }) => name),
      ...optionNames(_program),
      ..._program.find('keyword_argument').map(each => each.child('name')?.text)
    ]);
    const calls = _program.calls.filter(call => this._ownCallee(call));
    // A function that is passed as an argument is found only once its receiver's callers are.
    const linked = new Map<Node, Node[]>();
    for (let isGrowing = true; isGrowing;) {
      isGrowing = false;
      this._settled.clear();
      for (const call of calls) {
        for (const definition of this.targetsOf(call)) {
          if (!linked.get(call)?.includes(definition)) {
            addTo(linked, call, definition);
            addTo(this._callers, definition, call);
            isGrowing = true;
          }
        }
      }
    }
    this._isComplete = true;
  }

  /** The calls of a function that the program shows, remote ones among them. */
  callersOf(definition: Node): readonly Node[] {
    return this._callers.get(definition) ?? [];
  }

  /**
   * The expressions and definitions that a node can evaluate to. Where nothing more is known, that
   * is the node itself. A parameter takes its value from the calls in `via`, if any is its caller.
   */
  originsOf(node: Node, via: readonly Node[] = []): Node[] {
    return via.length === 0 && this._isComplete && this._pending.size === 0
      ? memoize(this._origins, node, () => this._follow(node, via)).slice()
      : this._follow(node, via);
  }

  private _follow(node: Node, via: readonly Node[]): Node[] {
    const first = this._sourcesOf(node, via);
    if (first.length === 0) {
      return [node];
    }
    const origins: Node[] = [];
    reachable([node], each => {
      const sources = each === node ? first : this._sourcesOf(each, via);
      if (sources.length === 0 || sources.includes(each)) {
        origins.push(each);
      }
      return sources;
    });
    return origins;
  }

  /** The program's own functions that a call can run. */
  targetsOf(call: Node): Node[] {
    const callee = this._ownCallee(call);
    return callee ? (this._ask(call, [], () => this._targets(callee, call))?.slice() ?? []) : [];
  }

  /** What a call calls, unless that is an attribute which nothing in the program defines. */
  private _ownCallee(call: Node): Node | undefined {
    const callee = this._program.libraries.remoteTarget(call) ?? call.child('function');
    const name = callee?.child('attribute')?.text;
    return name === undefined || this._attributes.has(name) ? callee : undefined;
  }

  private _targets(callee: Node, call: Node): Node[] {
    const targets = [...this.originsOf(callee), ...this._methodsFor(callee, call)];
    return unique(targets).flatMap(target => {
      if (target.is('class_definition')) {
        return methodIn(lineageOf(this._program, target), '__init__');
      }
      return target.is('function_definition', 'lambda') ? [target] : [];
    });
  }

  /**
   * Answers a question about a node that may lead to others. One that depends on itself, as in
   * `f = f()`, has no answer, and what is found without it holds only until the first is answered.
   */
  private _ask(node: Node, via: readonly Node[], answer: () => Node[]): Node[] | undefined {
    const settled = via.length === 0 ? this._settled.get(node) : undefined;
    if (settled) {
      return settled;
    }
    const isSpent = this._pending.size > DEPTH || this._partial.size > PARTIAL;
    if (isSpent || this._pending.has(node) || this._partial.has(node)) {
      this._gaps++;
      return this._partial.get(node);
    }
    const gaps = this._gaps;
    this._pending.add(node);
    const nodes = answer();
    this._pending.delete(node);
    const isSettled = (gaps === this._gaps || this._gaps > GAPS) && via.length === 0;
    (isSettled ? this._settled : this._partial).set(node, nodes);
    if (this._pending.size === 0 && this._partial.size > 0) {
      this._partial.clear();
    }
    return nodes;
  }

  private _methodsFor(callee: Node, call: Node): Node[] {
    const object = callee.child('object');
    const named = this._methods.get(callee.child('attribute')?.text) ?? [];
    // Only an actor's method is called with `.remote`, however the handle was come by.
    if (!object || named.length === 0 || this._program.libraries.remoteTarget(call)) {
      return named;
    }
    const name = callee.child('attribute')?.text;
    const owner = call.enclosing('class_definition');
    if (owner && object.is('call') && calleeName(object) === 'super') {
      return methodIn(lineageOf(this._program, owner).slice(1), name);
    }
    if (owner && object.text === 'self') {
      const lineage = lineageOf(this._program, owner);
      const derived = relativesOf(this._program, owner).filter(each => !lineage.includes(each));
      return [...methodIn(lineage, name), ...derived.flatMap(each => methodIn([each], name))];
    }
    return this.originsOf(object)
      .flatMap(origin => this._classesOf(origin))
      .flatMap(each => methodIn(lineageOf(this._program, each), name));
  }

  /** The program's own classes that an origin is, or is an instance of. */
  private _classesOf(origin: Node): Node[] {
    const made = origin.is('call') ? origin.child('function') : undefined;
    return (made ? this.originsOf(made) : [origin]).filter(each => each.is('class_definition'));
  }

  /** One step back. A node among its own sources also has a value that cannot be followed. */
  private _sourcesOf(node: Node, via: readonly Node[]): Node[] {
    switch (node.type) {
      case 'parenthesized_expression':
        return node.children;
      case 'conditional_expression':
        return [node.children[0], node.children[2]].filter(isDefined);
      case 'identifier':
        return this._program
          .bindingsOf(node)
          .flatMap(binding => this._valuesOf(binding, node, via));
      case 'attribute':
        return this._attributeOf(node, via);
      case 'subscript':
        return [
          ...this._storedIn(node),
          ...this._itemsOf(node, node.child('value'), node.child('subscript'), via)
        ];
      case 'call':
        if (calleeName(node) === 'get' && this.targetsOf(node).length === 0) {
          return this._itemsOf(node, receiverOf(node), valuesOf(node)[0], via);
        }
        return this._program.libraries.remoteTarget(node)
          ? []
          : this.targetsOf(node).flatMap(each => memoize(returns, each, () => returnedBy(each)));
      default:
        return [];
    }
  }

  private _valuesOf(binding: Binding, read: Node, via: readonly Node[]): Node[] {
    const { kind, scope, value, name } = binding;
    const { parent } = binding.node;
    if (parent?.is('augmented_assignment')) {
      return [read, ...parent.children.filter(operand => operand.field !== 'operator')];
    }
    const unpacked = unpackedFrom(binding);
    const items =
      unpacked &&
      this._ask(binding.node, via, () =>
        this.originsOf(unpacked, via).map(
          origin => itemOf(origin, parent?.children.indexOf(binding.node)) ?? binding.node
        )
      );
    if (items) {
      return items.map(item => (item === binding.node ? read : item));
    }
    if (kind !== 'parameter' || !scope) {
      return [value ?? read];
    }
    const callers = this.callersOf(scope);
    const chosen = callers.filter(call => via.includes(call));
    const names = parametersOf(scope);
    const position = names.indexOf(name) - Number(/^(?:self|cls)$/.test(names[0] ?? ''));
    const values = (chosen.length > 0 ? chosen : callers).map(
      call =>
        argument(call, name, position < 0 ? undefined : position) ?? (hasSplat(call) ? read : value)
    );
    if (chosen.length === 0) {
      values.push(...this._launchesOf(scope).map(given => given[position]));
    }
    return (values.length > 0 ? values : [this._passedAlong(scope, name) ?? value]).map(
      each => each ?? read
    );
  }

  /** The arguments with which launchers start a function in new processes. */
  private _launchesOf(definition: Node): (Node | undefined)[][] {
    if (!this._launches) {
      this._launches = new Map();
      for (const call of this._program.calls) {
        const launch = this._program.libraries.startedBy(call);
        for (const { value } of launch ? this._program.bindingsOf(launch.target) : []) {
          addTo(this._launches, value, launch?.values ?? []);
        }
      }
    }
    return this._launches.get(definition) ?? [];
  }

  /** A library that is given a function and `config=…` calls the function with that `config`. */
  private _passedAlong(definition: Node, parameter: string): Node | undefined {
    if (!this._receivers) {
      this._receivers = new Map();
      for (const call of this._program.calls) {
        if (argumentsOf(call).some(each => each.is('keyword_argument'))) {
          for (const value of valuesOf(call).filter(each => each.is('identifier'))) {
            addTo(this._receivers, value.text, call);
          }
        }
      }
    }
    return (this._receivers.get(definedName(definition)) ?? [])
      .map(call => argument(call, parameter))
      .filter(isDefined)
      .at(-1);
  }

  /** What a module, a class, a constructor or a store gives an attribute. */
  private _attributeOf(node: Node, via: readonly Node[]): Node[] {
    const object = node.child('object');
    const name = node.child('attribute')?.text ?? '';
    const members = this._program.bindingsOf(node);
    if (!object || (members.length === 0 && !this._attributes.has(name))) {
      return [];
    }
    const stores = this._stores.get(name) ?? [];
    const owner = object.text === 'self' ? node.enclosing('class_definition') : undefined;
    const find = (): Node[] => {
      const objects = owner || members.length > 0 ? [] : this.originsOf(object, via);
      const lineages = objects.map(origin =>
        this._classesOf(origin).flatMap(each => lineageOf(this._program, each))
      );
      const classes = owner ? relativesOf(this._program, owner) : lineages.flat();
      const stored = stores
        .filter(store => this._mayStoreIn(store, node, objects, classes))
        .map(assignedValue)
        .filter(isDefined);
      const initial = objects.map((origin, index) =>
        initialValue(this._program, origin, lineages[index] ?? [], name)
      );
      const isPartial = initial.includes(undefined) && initial.some(isDefined);
      return [
        ...members.flatMap(binding => this._valuesOf(binding, node, via)),
        ...initial.filter(isDefined),
        ...(isPartial ? [node] : []),
        ...(owner ? classValues(classes, name) : []),
        ...stored
      ];
    };
    return this._ask(node, via, find) ?? [];
  }

  /** Whether a store is to the object of an attribute, which has these origins and classes. */
  private _mayStoreIn(
    store: Node,
    node: Node,
    objects: readonly Node[],
    classes: readonly Node[]
  ): boolean {
    const selfClass = this._owners.get(store);
    if (selfClass) {
      return classes.includes(selfClass);
    }
    const left = store.child('left');
    const target = left?.child('object');
    if (!left || !target) {
      return false;
    }
    const owner = rootName(left)[0]?.text === 'self' && store.enclosing('class_definition');
    if (left.text === node.text) {
      return owner ? owner.contains(node) : this._program.inSameProgram(store, node);
    }
    const made = objects.filter(origin => origin.is('call', 'class_definition'));
    return made.length > 0 && this.originsOf(target).some(origin => made.includes(origin));
  }

  private _storedIn(node: Node): Node[] {
    const stores = this._stores.get(node.text);
    if (!stores) {
      return [];
    }
    const owner = node.text.startsWith('self.') ? node.enclosing('class_definition') : undefined;
    return stores
      .filter(store => (owner ? owner.contains(store) : this._program.inSameProgram(store, node)))
      .map(assignedValue)
      .filter(isDefined);
  }

  /** The item that a literal key picks from a literal list, tuple or dict. */
  private _itemsOf(
    node: Node,
    container: Node | undefined,
    index: Node | undefined,
    via: readonly Node[]
  ): Node[] {
    const key = literalOf(index);
    if (!container || !index) {
      return [];
    }
    if (key === undefined) {
      return this._isCalled(node) ? this._registered(node, container, index, via) : [];
    }
    const pick = (): Node[] => {
      const origins = this.originsOf(container, via);
      const items = origins.map(origin => itemOf(origin, key));
      if (!items.some(isDefined)) {
        return [];
      }
      const stored = (this._storesByKey.get(key) ?? []).filter(store => {
        const target = store.child('left')?.child('value');
        return target && this.originsOf(target).some(origin => origins.includes(origin));
      });
      return [...items.map(item => item ?? node), ...stored.map(assignedValue).filter(isDefined)];
    };
    return this._ask(index, via, pick) ?? [];
  }

  /** Whether a look-up is called, at once or after further ones. */
  private _isCalled({ field, parent }: Node): boolean {
    const isLookedUp = field === 'value' && parent?.is('subscript') === true;
    return field === 'function' || (isLookedUp && this._isCalled(parent));
  }

  /** Any entry of a dict, as in `BUILDERS[name]()`. Other code may have added more. */
  private _registered(node: Node, container: Node, index: Node, via: readonly Node[]): Node[] {
    const pick = (): Node[] => {
      const dicts = this.originsOf(container, via).filter(origin => origin.is('dictionary'));
      if (dicts.length === 0) {
        return [];
      }
      const stored = this._program.stores.filter(store => {
        const target = store.child('left')?.child('value');
        return target && this.originsOf(target).some(origin => dicts.includes(origin));
      });
      const listed = dicts.flatMap(({ children }) => children.map(pair => pair.child('value')));
      return [node, ...listed, ...stored.map(assignedValue)].filter(isDefined);
    };
    return this._ask(index, via, pick) ?? [];
  }

  /** The names that the program's modules, classes, stores, keywords and options can give an attribute. */
  private readonly _attributes: ReadonlySet<string | undefined>;
  private readonly _callers = new Map<Node, Node[]>();
  private readonly _stores = new Map<string | undefined, Node[]>();
  /** The class in which each `self.name = …` is. */
  private readonly _owners = new Map<Node, Node>();
  /** The assignments to an item whose key is a literal. */
  private readonly _storesByKey = new Map<unknown, Node[]>();
  private readonly _methods = new Map<string | undefined, Node[]>();
  /** The calls with keywords, by the names that they are given. */
  private _receivers: Map<string, Node[]> | undefined;
  private _launches: Map<Node | undefined, (Node | undefined)[][]> | undefined;
  private readonly _origins = new Map<Node, Node[]>();
  private readonly _settled = new Map<Node, Node[]>();
  private readonly _partial = new Map<Node, Node[]>();
  private readonly _pending = new Set<Node>();
  /** How often a question has gone without its whole answer. */
  private _gaps = 0;
  private _isComplete = false;
}

/** The `f()` of `a, b = f()`. */
export function unpackedFrom({ node: { parent }, value }: Binding): Node | undefined {
  const isPlain =
    parent?.is('pattern_list', 'tuple_pattern') &&
    !parent.children.some(each => each.is('list_splat_pattern'));
  return !value && isPlain && parent?.parent?.is('assignment')
    ? assignedValue(parent.parent)
    : undefined;
}

/** The expressions that a function returns. */
export function returnedBy(definition: Node): Node[] {
  if (definition.is('lambda')) {
    return [definition.child('body')].filter(isDefined);
  }
  return definition
    .find('return_statement')
    .filter(statement => functionAround(statement) === definition)
    .flatMap(statement => statement.children);
}

/** The item under a key in a literal container, or in `dict(key=…)`. */
export function itemOf(container: Node, key: unknown): Node | undefined {
  if (container.is('dictionary')) {
    return container.children.find(pair => literalOf(pair.child('key')) === key)?.child('value');
  }
  if (container.is('call') && calleeName(container) === 'dict' && typeof key === 'string') {
    return argument(container, key);
  }
  const isSequence = container.is('list', 'tuple', 'expression_list');
  return isSequence && typeof key === 'number' ? container.children.at(key) : undefined;
}
