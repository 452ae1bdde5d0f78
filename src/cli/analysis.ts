/** Hands notebooks and logs to the core. */

import { check, type Hit, NO_POLICY } from '../core/check';
import { diagnose, type OnFault } from '../core/diagnose';
import type { Environment } from '../core/environment/environment';
import type { Failure } from '../core/failure/failure';
import { OutputReader } from '../core/failure/outputs';
import { bySeverity, type Finding, type Sighting } from '../core/finding';
import { anchorsOf } from '../core/pitfall';
import type { PythonParser } from '../core/python/parser';
import { Program } from '../core/python/program';
import { complain, type Host } from './host';
import type { StoredCell } from './notebook';

/** With the number of the cell whose output showed it; null for a log. */
export type Seen<T> = T & { failedCell: number | null };

export interface Analysis {
  /** The root cause first. */
  findings: Seen<Finding>[];
  unwrapped: Seen<Sighting>[];
}

export class Analyser {
  constructor(
    private readonly _host: Host,
    private readonly _environment: Environment
  ) {}

  notebook(cells: readonly StoredCell[]): Promise<Analysis> {
    const anchors = anchorsOf(this._host.catalog);
    const failures = cells.map(cell =>
      cell.isPython ? new OutputReader(anchors).read(cell.outputs, 'finished') : []
    );
    return this._analyse(cells, failures);
  }

  /** What the code shows without having run. */
  async source(cells: readonly StoredCell[], policy = NO_POLICY): Promise<Seen<Hit>[]> {
    const subject = { program: await this._programOf(cells), environment: this._environment };
    return check(subject, policy, this._host.catalog, this._onFault).map(hit => ({
      ...hit,
      failedCell: null
    }));
  }

  log(failure: Failure): Promise<Analysis> {
    return this._analyse([], [failure]);
  }

  private async _analyse(cells: readonly StoredCell[], failures: Failure[]): Promise<Analysis> {
    const analysis: Analysis = { findings: [], unwrapped: [] };
    let program: Program | undefined;
    for (const [index, failure] of failures.entries()) {
      if (failure.length === 0) {
        continue;
      }
      program ??= await this._programOf(cells);
      const { findings, unwrapped } = diagnose(
        { failure, program, environment: this._environment, failedCell: cells[index] },
        this._host.catalog,
        this._onFault
      );
      const failedCell = cells.length > 0 ? index + 1 : null;
      const fresh = findings.filter(
        finding => !analysis.findings.some(known => isSameCause(known, finding))
      );
      analysis.findings.push(...fresh.map(finding => ({ ...finding, failedCell })));
      analysis.unwrapped.push(...(unwrapped ? [{ ...unwrapped, failedCell }] : []));
    }
    analysis.findings.sort(bySeverity);
    return analysis;
  }

  private async _programOf(cells: readonly StoredCell[]): Promise<Program> {
    const parser = await (this._parser ??= this._host.loadParser());
    return (this._program = new Program(cells, parser, this._program));
  }

  private readonly _onFault: OnFault = (pitfall, error) =>
    complain(this._host, `the check for ${pitfall} failed: ${String(error)}`);
  private _program: Program | undefined;
  private _parser: Promise<PythonParser> | undefined;
}

function isSameCause(a: Finding, b: Finding): boolean {
  return (
    a.pitfall === b.pitfall &&
    a.location?.cell === b.location?.cell &&
    a.location?.line === b.location?.line
  );
}
