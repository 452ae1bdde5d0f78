/** The one way into the analysis, for the command and for JupyterLab. */

import type { Program } from '../core/python/program';
import { unparsedPlaces } from '../core/python/unparsed';
import { check } from '../core/rules/check';
import type { FixDetail } from '../core/rules/fixes';
import { anchorsOf } from '../core/rules/pitfall';
import type { StrategyName } from '../planner/context';
import type { Conversion, ConvertOptions, Refused } from '../planner/convert/convert';
import type { Measurement } from '../planner/measure/measure';
import type { EditedWay } from '../planner/memory/ways';
import type { Ranking, Remark, Request } from '../planner/plan';
import type { Rehearsal } from '../planner/rehearsal/rehearse';
import { withErrorFiles } from './error-files';
import { explain } from './explain';
import { fix, type FixRequest } from './fix';
import type { AnalysisHost, Code, Context, Run } from './input';
import { Programs } from './programs';
import type { CheckResult, Explanation, FixResult } from './results';

export type PlanContext = Omit<Request, 'program'>;

/** Serves one notebook or script. It takes and returns plain data. */
export class Analyser {
  constructor(private readonly _host: AnalysisHost) {
    this._programs = new Programs(_host);
  }

  /** What the code shows without having run. */
  async check(code: Code, context: Context, detail?: FixDetail): Promise<CheckResult> {
    const { environment, policy, catalog } = context;
    const program = await this.programOf(code);
    const findings = check({ program, environment }, policy, catalog, this._host.onFault, detail);
    const { file, isScript } = code;
    const seen = { code: { file, isScript }, failedCell: null, log: null };
    return {
      findings: findings.map(finding => ({ ...finding, ...seen })),
      unparsed: unparsedPlaces(program)
    };
  }

  /** What runs of the code have shown. The policy has no say in a failure that has happened. */
  explain(code: Code, runs: readonly Run[], context: Context): Promise<Explanation> {
    const { catalog } = context;
    const whole = runs.map(run => ({
      ...run,
      failure: withErrorFiles(
        run.failure,
        anchorsOf(catalog),
        catalog.grammar,
        this._host.readErrorFile
      )
    }));
    return explain(code, whole, context, this._programs, this._host.onFault);
  }

  /** The changes that fix what the runs and the source show. */
  async fix(code: Code, request: FixRequest, context: Context): Promise<FixResult> {
    return fix(await this.link(code), request, context, {
      programOf: each => this.programOf(each),
      explain: each => this.explain(each, request.runs, context),
      check: each => this.check(each, context, 'draft')
    });
  }

  async plan(code: Code, context: PlanContext): Promise<Ranking> {
    const { rankWithRefusals } = await import('../planner');
    return rankWithRefusals(await this._request(code, context));
  }

  async convert(
    code: Code,
    options: ConvertOptions,
    context: PlanContext
  ): Promise<Conversion | Refused> {
    const { convert } = await import('../planner');
    return convert(await this._request(code, context), options);
  }

  /** The edits of a way out, for a training that does not fit under a strategy. */
  async applyWay(
    code: Code,
    way: EditedWay,
    strategy: StrategyName,
    context: PlanContext
  ): Promise<Conversion | Refused> {
    const { applyWay } = await import('../planner');
    return applyWay(await this._request(code, context), way, strategy);
  }

  async measurement(code: Code, context: PlanContext): Promise<Measurement | Refused> {
    const { measurementOf } = await import('../planner');
    return measurementOf(await this._request(code, context));
  }

  /** The names and folders whose `config.json` a plan can use. */
  async configNames(code: Code): Promise<string[]> {
    const program = await this.programOf(code);
    const { pretrainedNames, readModel } = await import('../planner');
    return pretrainedNames(program, readModel(program, {}).modelAt);
  }

  async rehearse(
    code: Code,
    options: ConvertOptions,
    context: PlanContext
  ): Promise<Rehearsal | Refused> {
    const { rehearse } = await import('../planner');
    return rehearse(await this._request(code, context), options);
  }

  async diagnoseRehearsal(
    code: Code,
    rehearsal: Rehearsal,
    output: string,
    context: PlanContext
  ): Promise<Remark | undefined> {
    const { diagnoseRehearsal } = await import('../planner');
    return diagnoseRehearsal(await this._request(code, context), rehearsal, output);
  }

  /** The code with the local modules that it imports, as they are now. The other methods do this too. */
  link(code: Code): Promise<Code> {
    return this._programs.link(code);
  }

  programOf(code: Code): Promise<Program> {
    return this._programs.of(code);
  }

  private async _request(code: Code, context: PlanContext): Promise<Request> {
    return { ...context, program: await this.programOf(code) };
  }

  private readonly _programs: Programs;
}
