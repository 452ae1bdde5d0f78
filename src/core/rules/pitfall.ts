/** What a pitfall file declares. Prose may set code in `backquotes`. */

import type { Edit } from '../edits/edit';
import type { Conventions } from '../effects/calls';
import type { Environment } from '../environment/environment';
import type { Grammar } from '../output/grammar';
import type { Program } from '../python/program';
import type { Node } from '../python/syntax';
import type { Span } from '../workspace/cell';
import type { Keyword } from '../workspace/relevance';
import type {
  CodeContext,
  DeathEvidence,
  ErrorEvidence,
  FirstFaultEvidence,
  HangEvidence,
  RunContext,
  SourceEvidence
} from './evidence';
import type { Effect, Link, Severity } from './finding';
import type { Proofs } from './proofs';

/** A pitfall's account of its evidence. A pitfall extends it with what its fixes need. */
export interface Diagnosis {
  /** The cause in a sentence or two, with this notebook's names and numbers. */
  cause: string;
  /** The offending code. Without it, the innermost of the user's frames stands in. */
  at?: Span;
  /** Where this case weighs less than the pitfall does, as when the code caught the error. */
  severity?: Severity;
  /** What to do by hand. */
  steps: string[];
  /** What to know even where there is a fix. */
  notes?: string[];
  /** A strategy that does not have this pitfall, on which the card opens the planner. */
  alternative?: CompatibilityContext['strategy'];
  /** True where the source shows the fix already, so that only the output is out of date. */
  isAlreadyFixed?: boolean;
  /** The id and place that an earlier release gave this finding. What ignores that one ignores this. */
  formerly?: { id: string; at: Span };
}

/** A rewrite, worked out for one notebook. */
export interface FixEdits {
  edits: Edit[];
  /** What the user gives up, in a sentence or two. */
  cost: string;
  /** Where this depends on a version that is unknown, it is `changes-results`. */
  effect: Effect;
  restart?: boolean;
  /** False where this code would give something up, although the fix as a rule does not. */
  isSafe?: boolean;
  /** What sets this case apart from all of the fix's proofs, as in "on TPUs". */
  untried?: string;
}

export interface FixProvider<D extends Diagnosis> {
  /** The fix's id is `pitfall/name`. */
  name: string;
  title: string;
  /** False where it gives something up that the user must choose to give up. */
  isSafe: boolean;
  /** Whether it changes which framework the code gets, so that other fixes must come after it. */
  goesFirst?: boolean;
  /** Why no proof can run on CPUs, as in "without a GPU". Such a fix is never automatic. */
  unproven?: string;
  /** Undefined, or an `UnsafeEdit`, where it does not work or cannot be built for this code. */
  build(diagnosis: D, context: RunContext): FixEdits | undefined;
}

/** A notebook that is about to train under a strategy. */
export interface CompatibilityContext extends CodeContext {
  strategy: 'mirrored' | 'multiworker' | 'horovod' | 'ddp' | 'fsdp' | 'keras-data-parallel';
}

/** A pitfall that it would meet. An error blocks the strategy, and a warning is disclosed. */
export interface Incompatibility<D extends Diagnosis = Diagnosis> {
  cause: string;
  at?: Span;
  /** The names of the fixes with which the strategy works, best first. */
  fixes: string[];
  /** Whether the first of them is simply a part of converting, so that nothing is blocked. */
  isRoutine?: boolean;
  /** What those fixes need, read from the notebook once it has the strategy. */
  diagnose?(converted: RunContext): D | undefined;
}

/** By the kind of evidence. Each gives nothing where that is something else, or too little to tell. */
export interface Detectors<D extends Diagnosis> {
  /** Each place, as `at`, where the source alone is positive evidence. */
  source?(evidence: SourceEvidence): D[];
  error?(evidence: ErrorEvidence): D | undefined;
  firstFault?(evidence: FirstFaultEvidence): D | undefined;
  hang?(evidence: HangEvidence): D | undefined;
  death?(evidence: DeathEvidence): D | undefined;
}

/** A few lines that show a pitfall. They run as tests, and appear in the docs. */
export interface Example {
  /** Cells of a notebook, with a line `# %%` between two of them. */
  wrong: string;
  right: string;
  /** What the wrong code prints, where the source alone does not show the pitfall. */
  output?: string;
  /** Where the pitfall shows as neither a finding in the source nor a message. */
  symptom?: 'hang' | 'death';
  /** The machine and versions, where they matter. */
  environment?: Environment;
}

export interface Pitfall<D extends Diagnosis = Diagnosis> {
  id: string;
  title: string;
  severity: Severity;
  /** A symptom is also what the other ranks report of one rank's fault, and is then folded under it. A `stop` ends all ranks at once, so that none failed first. */
  role?: 'symptom' | 'stop';
  /** The versions that it holds for, in words. */
  versions: string;
  explanation: string;
  /** What people try in vain. */
  doesNotHelp?: string[];
  links?: Link[];
  example?: Example;
  /** Literal text. Only messages that hold some of it are kept, and shown to `detect.error`. */
  anchors?: string[];
  /**
   * Literal text, some of which any code must hold for `detect.source` to find something in it.
   * Other code is not shown to it, and code that no rule asks for is not parsed.
   */
  keywords?: readonly Keyword[];
  /** Further keywords, for the platforms on which ordinary code can meet it. */
  keywordsOn?: Partial<Record<NonNullable<Environment['platform']>, readonly Keyword[]>>;
  detect: Detectors<D>;
  /** The calls that would meet this pitfall if their cell ran a second time. */
  failsWhenRepeated?(program: Program): Node[];
  /** For the planner: whether a notebook would meet this under a strategy. */
  checkCompatibility?(context: CompatibilityContext): Incompatibility<D> | undefined;
  /** Best first. */
  fixes: FixProvider<D>[];
}

export interface Catalog {
  pitfalls: readonly Pitfall[];
  /** By the ids of the fixes that have any. */
  proofs: Readonly<Record<string, Proofs>>;
  /** The names of the frameworks, by their packages. */
  packages: Readonly<Record<string, string>>;
  conventions: Conventions;
  /** How the libraries print their output. */
  grammar: Grammar;
}

/** A bug report on GitHub. */
export function report(repository: string, number: number): Link {
  return {
    title: `${repository.split('/')[1]}#${number}`,
    url: `https://github.com/${repository}/issues/${number}`
  };
}

export function anchorsOf(catalog: Catalog): string[] {
  return catalog.pitfalls.flatMap(pitfall => pitfall.anchors ?? []);
}

/** Without an environment, those of every platform count. */
export function keywordsFor(pitfall: Pitfall, environment?: Environment): readonly Keyword[] {
  if (!pitfall.keywordsOn) {
    return pitfall.keywords ?? [];
  }
  const further = Object.entries(pitfall.keywordsOn).flatMap(([platform, keywords]) =>
    !environment || environment.platform === platform ? keywords : []
  );
  return [...(pitfall.keywords ?? []), ...further];
}

export function keywordsOf(catalog: Catalog, environment?: Environment): readonly Keyword[] {
  const all = catalog.pitfalls.flatMap(pitfall => keywordsFor(pitfall, environment));
  return [...new Map(all.map(keyword => [String(keyword), keyword])).values()];
}

export function fixId(pitfall: Pitfall, provider: FixProvider<Diagnosis>): string {
  return `${pitfall.id}/${provider.name}`;
}
