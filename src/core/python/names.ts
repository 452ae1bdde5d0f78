/** Indexes what one cell binds, reads and calls. */

import { addTo } from '../collections';
import type { FieldName } from './grammar';
import { Node, type NodeType, parameterName } from './syntax';

export interface Binding {
  name: string;
  kind: 'import' | 'assignment' | 'definition' | 'parameter' | 'other';
  /** The identifier; for an import, the clause that names it. */
  node: Node;
  /** The function, class or comprehension that owns the name; undefined for a global. */
  scope: Node | undefined;
  /** What is assigned, the definition itself, or a parameter's default. */
  value?: Node;
  /** The dotted name that an import binds. */
  imported?: string;
}

export interface Names {
  bindings: Binding[];
  /** The identifiers that are read. */
  reads: Node[];
  calls: Node[];
  /** Assignments to an attribute or an item. */
  stores: Node[];
  /** The `module` of each `from module import *`. */
  starImports: Node[];
  /** All nodes by their type, in source order. */
  byType: Map<NodeType, Node[]>;
}

const COMPREHENSIONS = [
  'list_comprehension',
  'set_comprehension',
  'dictionary_comprehension',
  'generator_expression'
];
/** The identifiers in these are not read. */
const NAMING = new Set<NodeType | undefined>([
  'keyword_pattern',
  'dotted_name',
  'aliased_import',
  'global_statement',
  'nonlocal_statement'
]);
const PATTERNS: NodeType[] = [
  'pattern_list',
  'tuple_pattern',
  'list_pattern',
  'list_splat_pattern',
  'dictionary_splat_pattern',
  'as_pattern_target',
  'tuple',
  'list'
];

export function indexNames(root: Node): Names {
  const byType = new Map<NodeType, Node[]>();
  const binders: Node[] = [];
  root.find().forEach(node => {
    addTo(byType, node.type, node);
    if (BINDERS.has(node.type)) {
      binders.push(node);
    }
  });
  const all = (type: NodeType): Node[] => byType.get(type) ?? [];

  const shared = new Map<Node | undefined, Node[]>();
  all('global_statement')
    .concat(all('nonlocal_statement'))
    .forEach(declaration => addTo(shared, scopeOf(declaration), declaration));
  const bindings: Binding[] = [];
  const notRead = new Set<Node>();
  for (const binder of binders) {
    for (const found of BINDERS.get(binder.type)?.(binder) ?? []) {
      const { name, kind, node, value, imported } = found;
      bindings.push({ name, kind, node, value, imported, scope: ownerOf(found, shared) });
      if (binder.type !== 'augmented_assignment') {
        notRead.add(node);
      }
    }
  }
  return {
    bindings,
    reads: all('identifier').filter(node => isRead(node) && !notRead.has(node)),
    calls: all('call'),
    stores: all('assignment').flatMap(storesIn),
    starImports: all('wildcard_import').map(node => node.parent?.child('module_name') ?? node),
    byType
  };
}

/** The innermost function, class or comprehension in whose namespace a node is evaluated. */
export function scopeOf(node: Node): Node | undefined {
  for (let child = node; child.parent; child = child.parent) {
    const { parent } = child;
    const isBody =
      child.field === 'body' && parent.is('function_definition', 'lambda', 'class_definition');
    if (isBody || isComprehension(parent)) {
      return parent;
    }
  }
  return undefined;
}

export function isComprehension(node: Node): boolean {
  return COMPREHENSIONS.includes(node.type);
}

function isRead({ field, parent }: Node): boolean {
  return field !== 'attribute' && field !== 'name' && !NAMING.has(parent?.type);
}

type Found = Omit<Binding, 'scope'>;

/** The scope that holds a name, after `global` and `nonlocal`. */
function ownerOf(
  binding: Found,
  declarations: ReadonlyMap<Node | undefined, Node[]>
): Node | undefined {
  if (binding.kind === 'parameter') {
    return binding.node.enclosing('function_definition', 'lambda');
  }
  const scope = scopeOf(binding.node);
  const declaration = declarations
    .get(scope)
    ?.find(each => each.children.some(name => name.text === binding.name));
  if (!declaration || !scope) {
    return scope;
  }
  return declaration.is('global_statement') ? undefined : scopeOf(scope);
}

/** What each kind of node binds. */
const BINDERS = new Map<NodeType, (node: Node) => Found[]>([
  ['import_statement', importsIn],
  ['import_from_statement', importsIn],
  ['assignment', assignedIn],
  ['named_expression', node => targets(node.child('name'), node.child('value'))],
  ['augmented_assignment', node => targets(node.child('left'))],
  ['for_statement', node => targets(node.child('left'))],
  ['for_in_clause', node => targets(node.child('left'))],
  ['as_pattern', node => targets(node.child('alias') ?? node.children[1])],
  ['case_pattern', capturesIn],
  ['keyword_pattern', capturesIn],
  ['union_pattern', capturesIn],
  ['splat_pattern', node => targets(node.children[0])],
  ['type_alias_statement', node => targets(node.find('identifier')[0])],
  ['function_definition', definedBy],
  ['class_definition', definedBy],
  ['parameters', parametersIn],
  ['lambda_parameters', parametersIn]
]);

function importsIn(statement: Node): Found[] {
  return statement.children.filter(child => child.field === 'name').map(importBinding);
}

function assignedIn(assignment: Node): Found[] {
  const value = assignedValue(assignment);
  return value ? targets(assignment.child('left'), value) : [];
}

function capturesIn(pattern: Node): Found[] {
  return pattern.children.filter(isCapture).flatMap(name => targets(name.children[0]));
}

function definedBy(definition: Node): Found[] {
  return targets(definition.child('name'), definition).map(found => ({
    ...found,
    kind: 'definition'
  }));
}

function parametersIn(list: Node): Found[] {
  return list.children.flatMap(parameter =>
    targets(parameterName(parameter), parameter.child('value')).map(found => ({
      ...found,
      kind: 'parameter' as const
    }))
  );
}

/** In a `case`, a bare name is bound and a dotted one is compared. */
function isCapture(pattern: Node): boolean {
  return pattern.is('dotted_name') && pattern.children.length === 1;
}

/** The value of an assignment, at the end of a chain such as `a = b = 1`. */
export function assignedValue(assignment: Node): Node | undefined {
  let value = assignment.child('right');
  while (value?.is('assignment')) {
    value = value.child('right');
  }
  return value;
}

/** What `from module import name` names. A module of dots alone needs no further one. */
export function nameFrom(module: string, name: string): string {
  return module.endsWith('.') ? module + name : `${module}.${name}`;
}

function importBinding(clause: Node): Found {
  const path = (clause.child('name') ?? clause).text;
  const alias = clause.child('alias')?.text;
  const from = clause.parent?.child('module_name')?.text;
  const name = alias ?? path.split('.')[0] ?? path;
  const imported = from ? nameFrom(from, path) : alias ? path : name;
  return { name, kind: 'import', node: clause, imported };
}

/** The `a.x = 1` in `a.x, a.y = 1, 2`. Where the value is not spelled out, it is the target itself. */
class PartialAssignment extends Node {
  constructor(whole: Node, target: Node, value: Node) {
    super(whole.cell, whole.type, whole.start, whole.end, whole.parent);
    this.children = [target, value];
  }

  override child(field: FieldName): Node | undefined {
    return this.children[['left', 'right'].indexOf(field)];
  }
}

function storesIn(assignment: Node): Node[] {
  const left = assignment.child('left');
  if (left?.is('attribute', 'subscript')) {
    return [assignment];
  }
  return left?.is(...PATTERNS)
    ? paired(left, assignedValue(assignment))
        .filter(({ target }) => target.is('attribute', 'subscript'))
        .map(({ target, value = target }) => new PartialAssignment(assignment, target, value))
    : [];
}

function targets(pattern: Node | undefined, whole?: Node): Found[] {
  return (pattern ? paired(pattern, whole) : [])
    .filter(({ target }) => target.is('identifier'))
    .map(({ target, value }) => ({
      name: target.text,
      kind: value ? 'assignment' : 'other',
      node: target,
      value
    }));
}

/** Each target within a pattern, with its value where the source spells that out. */
function paired(target: Node, value?: Node): { target: Node; value?: Node }[] {
  if (!target.is(...PATTERNS)) {
    return [{ target, value }];
  }
  const parts = value?.is('expression_list', 'tuple', 'list') ? value.children : [];
  const isPaired =
    parts.length === target.children.length && !parts.some(part => part.is('list_splat'));
  return target.children.flatMap((child, index) =>
    paired(child, isPaired && !child.is('list_splat_pattern') ? parts[index] : undefined)
  );
}
