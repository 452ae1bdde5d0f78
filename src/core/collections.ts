/** The items without repeats, in the order in which they first appear. */
export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** The one value on which all items agree; undefined when there are none, or they differ. */
export function agreed<T>(items: Iterable<T>): T | undefined {
  const values = unique(items);
  return values.length === 1 ? values[0] : undefined;
}

/** Adds an item to the list that a map keeps under a key. */
export function addTo<K, V>(map: Map<K, V[]>, key: K, item: V): void {
  const list = map.get(key);
  if (list) {
    list.push(item);
  } else {
    map.set(key, [item]);
  }
}

/** Everything that `next` leads to from `start`, `start` included, nearest first. */
export function reachable<T>(start: Iterable<T>, next: (item: T) => Iterable<T>): T[] {
  const seen = new Set(start);
  for (const item of seen) {
    for (const following of next(item)) {
      seen.add(following);
    }
  }
  return [...seen];
}

export function isDefined<T>(item: T | undefined | null): item is T {
  return item !== undefined && item !== null;
}

/** How many items at the start pass a test that no later item passes, by bisection. */
export function countWhile<T>(items: readonly T[], passes: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
