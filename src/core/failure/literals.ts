/** Finds many literal strings in one pass, at a cost that hardly grows with their number. */

import { addTo, unique } from '../collections';
import { escapeRegExp } from '../text';

/** One run of `GRAM` characters is looked at in every `STRIDE`. A long literal spans one of them. */
const GRAM = 3;
const STRIDE = 8;
const LONG = GRAM + STRIDE - 1;
const HASHES = 1 << 15;

export class LiteralSearch {
  /** `also` is searched for along with the short literals. */
  constructor(literals: readonly string[], also?: RegExp) {
    const all = unique(literals).filter(literal => literal !== '');
    this._short = all.filter(({ length }) => length < LONG);
    const choices = [...this._short.map(escapeRegExp), ...(also ? [also.source] : [])];
    this._anyShort = new RegExp(choices.join('|') || '(?!)', 'g');
    for (const literal of all.filter(({ length }) => length >= LONG)) {
      const start = rarestPart(literal);
      for (let offset = start; offset < start + STRIDE; offset++) {
        const hash = hashAt(literal, offset);
        this._isKnown[hash] = 1;
        addTo(this._candidates, hash, { literal, offset });
      }
    }
  }

  /** A place within each match, in ascending order. Of matches that overlap, one may stand for all. */
  placesIn(text: string): Uint32Array {
    const places: number[] = [];
    this._anyShort.lastIndex = 0;
    while (this._anyShort.test(text)) {
      places.push(this._anyShort.lastIndex - 1);
    }
    this._findLong(text, places, []);
    return new Uint32Array(places).sort();
  }

  /** The literals that a text holds. */
  literalsIn(text: string): string[] {
    const found = this._short.filter(literal => text.includes(literal));
    this._findLong(text, [], found);
    return found;
  }

  private _findLong(text: string, places: number[], found: string[]): void {
    const isKnown = this._isKnown;
    const last = text.length - GRAM;
    for (let at = 0; at <= last; at += STRIDE) {
      const hash = hashAt(text, at);
      if (isKnown[hash] === 0) {
        continue;
      }
      for (const { literal, offset } of this._candidates.get(hash) ?? []) {
        const start = at - offset;
        const isLikely = start >= 0 && text.charCodeAt(start) === literal.charCodeAt(0);
        if (isLikely && text.startsWith(literal, start)) {
          places.push(start);
          found.push(...(found.includes(literal) ? [] : [literal]));
        }
      }
    }
  }

  private readonly _short: string[];
  private readonly _anyShort: RegExp;
  private readonly _isKnown = new Uint8Array(HASHES);
  private readonly _candidates = new Map<number, { literal: string; offset: number }[]>();
}

function hashAt(text: string, at: number): number {
  const gram = (text.charCodeAt(at) << 10) ^ (text.charCodeAt(at + 1) << 5);
  return (gram ^ text.charCodeAt(at + 2)) & (HASHES - 1);
}

/** Where the stretch of a literal starts that has the fewest of the words of which logs are made. */
function rarestPart(literal: string): number {
  const marked = literal.replace(COMMON, word => '\0'.repeat(word.length));
  const costs = Array.from(
    { length: literal.length - LONG + 1 },
    (_, start) => marked.slice(start, start + LONG).split('\0').length
  );
  return costs.indexOf(Math.min(...costs));
}

const COMMON = /rank|step|loss|train|epoch|batch|grad|norm|sample|time|ing|ion|\d+/g;
