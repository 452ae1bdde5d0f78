import { addTo, countWhile, reachable, unique } from '../collections';
import { memoize } from '../memoize';
import { ownCells, type Cell, type Span } from '../workspace/cell';
import { importsIn, namesIn, nodesIn, statementsWith, within } from './indexes';
import { Libraries } from './libraries';
import { Linker, LocalImport, Target } from './linker';
import { MAIN } from './magics';
import { type Binding, isComprehension, scopeOf } from './names';
import type { CellParser, ParsedCell } from './parser';
import { functionAround, isMainGuard, type Node, type NodeType } from './syntax';
import { usedCode } from './used-code';

/** A use is followed to so many of a name's bindings above it, and as many below. */
const NEAREST = 50;

/** A notebook or script with the modules that it imports, and which binding each name refers to. */
export class Program {
  /** The program of a log, which needs no parser. */
  static readonly EMPTY = new Program([], {
    libraries: new Libraries([]),
    parse: () => {
      throw new RangeError('an empty program has no cell to parse');
    }
  });

  /** `earlier` is a former state of the notebook, whose unchanged cells are not parsed again. */
  constructor(
    readonly cells: readonly Cell[],
    readonly parser: CellParser,
    earlier?: Program
  ) {
    this._parse(earlier);
    this.libraries = parser.libraries;
    const parsed = cells.flatMap(cell => {
      const own = this._parsed.get(cell.id);
      return own ? [[cell, own] as const] : [];
    });
    this._linker = new Linker(parsed, {
      libraries: this.libraries,
      moduleAt: node => this.cellOf(node).module,
      globalsOf: (module, name) => lastOf(this._globals.get(module)?.get(name) ?? [])
    });
    const own = parsed.flatMap(([cell, each]) => (cell.isImported ? [] : [each]));
    const files = parsed.flatMap(([cell, each]) => (cell.isImported ? [each] : [])).reverse();
    const { statements, imports } = this._linker.isEmpty
      ? { statements: new Set<Node>(), imports: [] }
      : usedCode(own, files, this._linker, read => this.modulesOf(read));
    this.localImports = imports;
    this._files = new Set(files);
    this._used = statements;
    const loaded = new Set(imports.map(({ module }) => module));
    this.parsedCells = [...files.filter(({ module }) => loaded.has(module)), ...own];

    imports.forEach(({ importer, module }) => addTo(this._directImporters, module, importer));

    this.calls = this._gather(cell => cell.calls);
    this.reads = this._gather(cell => cell.reads);
    this.starImports = this._gather(cell => cell.starImports);
    this.stores = this._gather(cell => cell.stores);
    this.imports = this.parsedCells.flatMap(importsIn).filter(({ node }) => this.isUsed(node));
  }

  readonly libraries: Libraries;
  /** Imported modules first. The lists below hold only the code of theirs that is used. */
  readonly parsedCells: readonly ParsedCell[];
  readonly calls: readonly Node[];
  readonly reads: readonly Node[];
  readonly stores: readonly Node[];
  readonly imports: readonly Binding[];
  readonly starImports: readonly Node[];

  readonly localImports: readonly LocalImport[];

  /** The same notebook or script, where its imported files are code that cannot be seen. */
  withoutImports(): Program {
    this._alone ??=
      this._files.size > 0 ? new Program(ownCells(this.cells), this.parser, this) : this;
    return this._alone;
  }

  /** Whether a span is in an imported file, rather than in the notebook or script. */
  isImported(span: Span): boolean {
    return this._files.has(this.cellOf(span));
  }

  /** False for an imported file's main guard, and for its definitions that nothing refers to. */
  isUsed(node: Node): boolean {
    let statement = node;
    while (statement.parent?.parent) {
      statement = statement.parent;
    }
    return this._used.has(statement) || !this.isImported(node);
  }

  /** The parsed cell that holds a span. */
  cellOf(span: Span): ParsedCell {
    const parsed = this._parsed.get(span.cell.id);
    if (!parsed) {
      throw new RangeError(`cell ${span.cell.id} is not part of this program`);
    }
    return parsed;
  }

  /** Whether two spans share their global names. */
  inSameModule(a: Span, b: Span): boolean {
    return this.cellOf(a).module === this.cellOf(b).module;
  }

  /** Whether two spans can run in one process: a notebook or script, and all that it imports. */
  inSameProgram(a: Span, b: Span): boolean {
    const [first, second] = [this.cellOf(a).module, this.cellOf(b).module];
    const others = this._importersOf(second);
    return others.has(first) || [...this._importersOf(first)].some(each => others.has(each));
  }

  /** A module, and those that import it, directly or not. */
  importersOf(module: string): readonly string[] {
    return [...this._importersOf(module)];
  }

  /** Whether a span runs in the notebook's own kernel, rather than in a script or on engines. */
  isInteractive(span: Span): boolean {
    return this.cellOf(span).module === MAIN && this.cells[0]?.file === undefined;
  }

  /** Whether `a` ends before `b` starts, in the notebook's order. */
  precedes(a: Span, b: Span): boolean {
    const cells = (this._order.get(a.cell.id) ?? 0) - (this._order.get(b.cell.id) ?? 0);
    return cells === 0 ? a.end <= b.start : cells < 0;
  }

  /** Spans in the notebook's order, without repeats. */
  inOrder<T extends Span>(spans: Iterable<T>): T[] {
    const place = (span: Span): number => this._order.get(span.cell.id) ?? 0;
    return unique(spans).sort((a, b) => place(a) - place(b) || a.start - b.start || b.end - a.end);
  }

  /** All nodes of these types, in the notebook's order. */
  find(...types: readonly NodeType[]): Node[] {
    const search = (): Node[] => this._gather(cell => nodesIn(cell, types));
    return memoize(this._found, types.join(), search).slice();
  }

  /** The names that are read within a node, in order. */
  readsIn(node: Node): Node[] {
    return within(this.cellOf(node).reads, node);
  }

  /** Whether a text occurs in the own cells, or in what is used of the imported files. */
  hasText(text: string): boolean {
    this._ownText ??= this.parsedCells
      .flatMap(cell => (this._files.has(cell) ? [] : cell.root.text))
      .join('\n');
    return (
      this._ownText.includes(text) ||
      [...this._files].some(cell => statementsWith(cell, text).some(each => this._used.has(each)))
    );
  }

  /** Whether any scope binds or reads this name. */
  usesName(name: string): boolean {
    this._names ??= new Set([
      ...this.parsedCells.flatMap(cell => cell.bindings.map(each => each.name)),
      ...this.parsedCells.flatMap(cell => cell.reads.map(read => read.text))
    ]);
    return this._names.has(name);
  }

  /**
   * The bindings whose value a name, or a local module's attribute, can have; none for built-ins
   * and unknown names. An import of local code gives way to what it imports. With `name`, they are
   * the bindings of that name at the node, in its own module.
   */
  bindingsOf(at: Node, name?: string): Binding[] {
    if (name !== undefined) {
      return this._resolve(at, name);
    }
    if (at.type === 'attribute' && this._linker.isEmpty) {
      return [];
    }
    return memoize(this._resolved, at, () => {
      const own = at.is('attribute') ? [] : this._resolve(at, at.text);
      if (this._linker.isEmpty || (own.length > 0 && !own.some(each => each.imported))) {
        return own;
      }
      const targets = this._targetsOf(at);
      const bindings = targets.filter(target => typeof target !== 'string');
      return bindings.length < targets.length ? unique([...own, ...bindings]) : bindings;
    }).slice();
  }

  /** The local modules that a name or dotted name stands for. */
  modulesOf(node: Node): string[] {
    return this._targetsOf(node).flatMap(target =>
      typeof target === 'string' ? (this._linker.moduleNamed(target) ?? []) : []
    );
  }

  /** The `*` imports of modules that are not local, from which a name at a node may come. */
  starImportsAt(node: Node): readonly Node[] {
    return this._linker.externalStars(this.cellOf(node).module);
  }

  /** The binding that an identifier makes, if it makes one. */
  bindingAt(name: Node): Binding | undefined {
    this._made ??= new Map(
      this.parsedCells.flatMap(cell => cell.bindings.map(each => [each.node, each] as const))
    );
    return this._made.get(name);
  }

  /** In the constructor, whose closures live on, this would keep every earlier state in memory. */
  private _parse(earlier?: Program): void {
    this.cells.forEach((cell, index) => {
      if (!cell.isPython) {
        return;
      }
      const known = earlier?._parsed.get(cell.id);
      const parsed = known?.root.cell.source === cell.source ? known : this.parser.parse(cell);
      this._parsed.set(cell.id, parsed);
      // A module has run before the code that imports it.
      this._order.set(cell.id, cell.isImported ? -index : index);
      const globals = memoize(this._globals, parsed.module, () => new Map<string, Binding[]>());
      namesIn(parsed)?.forEach((bindings, name) =>
        bindings.forEach(binding => addTo(globals, name, binding))
      );
    });
  }

  /** The nodes of each cell's list that are used, in the notebook's order. */
  private _gather(listOf: (cell: ParsedCell) => readonly Node[]): Node[] {
    const gathered: Node[] = [];
    for (const cell of this.parsedCells) {
      const nodes = listOf(cell);
      const parts =
        nodes.length > 0 && this._files.has(cell)
          ? cell.root.children.filter(each => this._used.has(each)).map(each => within(nodes, each))
          : [nodes];
      parts.forEach(part => part.forEach(node => gathered.push(node)));
    }
    return gathered;
  }

  private _importersOf(module: string): ReadonlySet<string> {
    return memoize(
      this._importers,
      module,
      () => new Set(reachable([module], each => this._directImporters.get(each) ?? []))
    );
  }

  private _targetsOf(node: Node): Target[] {
    return memoize(this._targets, node, () => {
      const [object, name] = [node.child('object'), node.child('attribute')?.text];
      if (object && name) {
        return this._targetsOf(object).flatMap(owner =>
          typeof owner === 'string' ? this._linker.member(owner, name) : []
        );
      }
      if (!node.is('identifier')) {
        return [];
      }
      const own = this._resolve(node, node.text);
      return own.length > 0
        ? unique(own.flatMap(binding => this._linker.follow(binding)))
        : this._linker.starred(this.cellOf(node).module, node.text);
    });
  }

  private _resolve(at: Node, name: string): Binding[] {
    const cell = this.cellOf(at);
    let use = at;
    let isDeferred = false;
    for (let scope = scopeOf(at); ; scope = scopeOf(scope)) {
      // A method does not see the names in its class's body.
      const isHidden = isDeferred && scope?.is('class_definition');
      const names = scope ? namesIn(cell, scope) : this._globals.get(cell.module);
      const owned = (!isHidden && names?.get(name)) || [];
      if (owned.length > 0 || !scope) {
        return this._reaching(owned, use, isDeferred);
      }
      if (!isComprehension(scope) && !scope.is('class_definition')) {
        isDeferred = true;
        use = scope;
      }
    }
  }

  /**
   * The latest binding that surely ran before a use, and those that may have run after it. A use
   * in a function is deferred: it also sees what is bound below the function, as a use in a loop
   * sees what is bound further down in the loop.
   */
  private _reaching(bindings: Binding[], use: Node, isDeferred: boolean): Binding[] {
    if (bindings.length === 1) {
      return bindings.slice();
    }
    // Bindings are in source order. A notebook may bind one name in every cell, so none is scanned whole.
    const count = countWhile(bindings, each => this.precedes(each.node, use));
    const visible: Binding[] = [];
    let sure: Binding | undefined;
    for (let index = count - 1; index >= 0 && !sure && visible.length < NEAREST; index--) {
      const binding = bindings[index];
      if (binding && this.precedes(effectOf(binding), use)) {
        visible.push(binding);
        sure = isSureAt(binding, use) ? binding : undefined;
      }
    }
    const isUnordered = isDeferred || visible.length === 0;
    const loop = use
      .ancestors()
      .filter(each => each.is('for_statement', 'while_statement'))
      .at(-1);
    const repeats = loop && !(sure && loop.contains(sure.node));
    const latest = visible[0] ? bindings.lastIndexOf(visible[0], count) : -1;
    const later =
      isUnordered || repeats
        ? bindings
            .slice(latest + 1, count + NEAREST)
            .filter(({ node }) => isUnordered || loop?.contains(node))
        : [];
    return [...visible.reverse(), ...later];
  }

  private readonly _linker: Linker;
  private readonly _files: ReadonlySet<ParsedCell>;
  private readonly _used: ReadonlySet<Node>;
  private _alone: Program | undefined;
  private readonly _directImporters = new Map<string, string[]>();
  private readonly _importers = new Map<string, Set<string>>();
  private readonly _targets = new Map<Node, Target[]>();
  private readonly _resolved = new Map<Node, Binding[]>();
  private readonly _found = new Map<string, Node[]>();
  private _made: Map<Node, Binding> | undefined;
  private _ownText: string | undefined;
  private _names: Set<string> | undefined;
  private readonly _parsed = new Map<string, ParsedCell>();
  private readonly _order = new Map<string, number>();
  /** By module and name. */
  private readonly _globals = new Map<string, Map<string, Binding[]>>();
}

/** The last of a global's bindings that is sure to run, and those after it, as an importer sees them. */
function lastOf(bindings: readonly Binding[]): Binding[] {
  const imported = bindings.filter(
    ({ node }) =>
      !node
        .ancestors()
        .some(
          block => block.field === 'consequence' && isMainGuard(block.parent?.child('condition'))
        )
  );
  const sure = imported.findLastIndex(({ node }) => !node.enclosing('block'));
  return imported.filter(({ node }, index) => index >= sure || functionAround(node));
}

/** In `x = f(x)` the name is bound only once the whole assignment has run. */
function effectOf({ node, kind }: Binding): Node {
  const isAssigned = kind !== 'parameter' && node.statement().is('expression_statement');
  return (isAssigned && node.enclosing('assignment', 'augmented_assignment')) || node;
}

/** Whether every path to a use leads through a binding. */
function isSureAt({ node, kind }: Binding, use: Node): boolean {
  let block = kind === 'parameter' ? undefined : node.enclosing('block');
  while (block && !block.contains(use) && block.parent?.is('with_statement')) {
    block = block.enclosing('block');
  }
  return block?.contains(use) ?? true;
}
