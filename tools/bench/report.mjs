/** The value that a share of the samples lies at or below. */
export function percentile(samples, share) {
  const sorted = [...samples].sort((a, b) => a - b);
  return sorted[Math.max(Math.ceil(share * sorted.length) - 1, 0)];
}

export function median(samples) {
  return percentile(samples, 0.5);
}

/** Prints one row of the table. */
export function row(work, own, baseline, holds) {
  console.log(`| ${work} | ${own} | ${baseline} | ${holds ? 'holds' : 'MISSED'} |`);
}
