import { elide } from '../text';

/** A line of output with what launchers, loggers and terminals added to it taken off. */
export interface CleanLine {
  text: string;
  /** The rank or process that the prefixes name; empty where there is none. */
  worker: string;
}

/** Lines are cut to this length before any pattern sees them. */
export const LINE_LIMIT = 3000;

// Colour codes and terminal hyperlinks; then colour codes that lost their escape in a paste.
// eslint-disable-next-line no-control-regex
const TERMINAL_CODE = /\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00\x08\ufeff]/g;
const PASTED_COLOUR = /(?:\^\[|\ufffd|\u241b)\[[0-9;]{1,20}m/g;

const WORKER_PREFIXES = [
  // Ray: `(pid=7)`, `(Runner pid=7, ip=…)`, `(MapBatches(f) pid=7)`.
  /^\((?:\S{1,200} )?pid=\w+(?:, ip=[^)]{1,50})?\) ?/,
  // PyTorch: `[rank0]: `. Open MPI and Horovod: `[1,3]<stderr>:`, `[1]<stdout>:`. MPICH: `[0] `.
  /^\[rank\d+\]: ?|^\[\d+(?:,\d+)?\]<std(?:err|out)>:|^\[\d+\] /,
  // PyTorch's elastic agent, which logs a child's traceback line by line.
  /^E\d{4} [\d:.]{8,15} \d+ \S{0,200}elastic\/multiprocessing\/api\.py:\d+\] /,
  // `srun --label`. TensorFlow numbers the parts of a PerReplica value in the same way.
  /^ {0,3}\d{1,5}: (?!<tf\.|tf\.Tensor|Tensor\()/,
  // `kubectl logs --prefix` and Docker Compose.
  /^\[pod\/[^\]]{1,200}\] |^[\w.-]{1,60}[-_]\d+ {1,30}\| /
];

const STAMP =
  /^\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?:?\s|^\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}(?=\[)/;

const REPEATED = / \[repeated \d+x across cluster\].*/;

/** Takes colours, overwritten progress bars, time stamps and worker prefixes off a line. */
export function cleanLine(raw: string): CleanLine {
  const visible = elide(raw, LINE_LIMIT)
    .replace(TERMINAL_CODE, '')
    .replace(PASTED_COLOUR, '')
    .trimEnd();
  const line = { text: visible, worker: '' };
  takePrefixes(line);
  const lastReturn = line.text.lastIndexOf('\r');
  if (lastReturn >= 0) {
    const first = line.worker;
    line.text = line.text.slice(lastReturn + 1);
    line.worker = '';
    takePrefixes(line);
    line.worker ||= first;
  }
  line.text = line.text.replace(REPEATED, '');
  return line;
}

function takePrefixes(line: CleanLine): void {
  for (let depth = 0; depth < 4; depth++) {
    // The blank stands in for the one that trimming took from an otherwise empty line.
    const text = `${line.text} `.replace(STAMP, '');
    const prefix = WORKER_PREFIXES.map(pattern => pattern.exec(text)?.[0]).find(Boolean) ?? '';
    line.worker += prefix.startsWith('E') ? 'child' : prefix.trim();
    line.text = text.slice(prefix.length).trimEnd();
    if (!prefix) {
      return;
    }
  }
}
