import { Language, Parser, type TreeCursor } from 'web-tree-sitter';
import type { Span } from '../cell';
import { MAIN, maskCell } from './magics';
import { indexNames, type Names } from './names';
import { Node } from './syntax';

/** One cell, parsed and indexed. */
export interface ParsedCell extends Names {
  root: Node;
  /** The program that the cell is part of: the notebook's own, or a file that it writes. */
  module: string;
  hasError: boolean;
  comments: Node[];
  shell: Span[];
}

/** Turns cells into plain syntax trees. It alone touches tree-sitter and its memory. */
export class PythonParser {
  private constructor(private readonly _parser: Parser) {}

  /** Starts the parser from the bytes of tree-sitter's runtime and of its Python grammar. */
  static async load(runtime: Uint8Array, grammar: Uint8Array): Promise<PythonParser> {
    const wasmBinary = new Uint8Array(runtime).buffer;
    await Parser.init({ wasmBinary, locateFile: (name: string) => name });
    return new PythonParser(new Parser().setLanguage(await Language.load(new Uint8Array(grammar))));
  }

  parse({ id, source }: Span['cell']): ParsedCell {
    const cell = { id, source };
    const { code, module, shell } = maskCell(source);
    const root = new Node(cell, 'module', 0, source.length);
    const tree = this._parser.parse(code);
    if (!tree) {
      return { ...indexNames(root), root, module: MAIN, hasError: true, comments: [], shell: [] };
    }
    const cursor = tree.walk();
    try {
      const comments = copyTree(cursor, root);
      return {
        ...indexNames(root),
        root,
        module,
        hasError: tree.rootNode.hasError,
        comments,
        shell: shell.map(range => ({ cell, ...range }))
      };
    } finally {
      cursor.delete();
      tree.delete();
    }
  }
}

/** Copies what is under the cursor to `root`, without recursion, and returns the comments. */
function copyTree(cursor: TreeCursor, root: Node): Node[] {
  const comments: Node[] = [];
  let parent = root;
  if (!cursor.gotoFirstChild()) {
    return comments;
  }
  for (;;) {
    const field = cursor.currentFieldName ?? undefined;
    if (cursor.nodeIsNamed || field === 'operator') {
      const { nodeType, startIndex, endIndex } = cursor;
      const node = new Node(root.cell, nodeType, startIndex, endIndex, parent, field);
      if (node.is('comment')) {
        comments.push(node);
      } else if (!node.is('line_continuation')) {
        parent.children.push(node);
      }
      if (cursor.gotoFirstChild()) {
        parent = node;
        continue;
      }
    }
    while (!cursor.gotoNextSibling()) {
      if (!parent.parent) {
        return comments;
      }
      cursor.gotoParent();
      parent = parent.parent;
    }
  }
}
