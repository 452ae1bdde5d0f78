/** Tests of the bare text. They spare work on code that no rule could find anything in, and decide nothing else. */

import { memoize } from '../memoize';
import type { Cell } from './cell';

/** Literal text, or several of which all must be there. */
export type Keyword = string | readonly string[];

export function hasKeyword(cells: readonly Cell[], keywords: readonly Keyword[]): boolean {
  const code = cells.flatMap(({ isPython, source }) => (isPython ? source : [])).join('\n');
  return keywords.some(keywordTest(text => code.includes(text)));
}

/** Tests many keywords against the same code, and searches for each text once. */
export function keywordTest(hasText: (text: string) => boolean): (keyword: Keyword) => boolean {
  const known = new Map<string, boolean>();
  const has = (text: string): boolean => memoize(known, text, () => hasText(text));
  return keyword => (typeof keyword === 'string' ? has(keyword) : keyword.every(has));
}

export function anyCodeHas(cells: readonly Cell[], pattern: RegExp): boolean {
  return cells.some(({ isPython, source }) => isPython && pattern.test(source));
}
