import { toFailure } from '../core/failure/failure';
import { FailureReader } from '../core/failure/reader';
import { anchorsOf } from '../core/pitfall';
import { Analyser, type Analysis } from './analysis';
import { complain, type Host, type Options, printJson, Refusal, Status } from './host';
import { readEnvironment, readText } from './input';
import { findingJson, unwrappedJson } from './json';
import { parseNotebook } from './notebook';
import { painter } from './terminal';
import { analysisText } from './text';

/** The longest string that Node holds is about twice this. */
const NOTEBOOK_LIMIT = 250e6;
const NOTEBOOK_START =
  /^\s*\{\s*"(?:cells"|nbformat|metadata"\s*:\s*\{\s*(?:\}|"(?:kernelspec|language_info|colab|kaggle)"))/;

/** `pitstop explain`. A file that cannot be read does not stop the others. */
export async function explain(
  files: readonly string[],
  options: Options,
  host: Host
): Promise<number> {
  const analyser = new Analyser(host, await readEnvironment(options.environment, host));
  const results: (Analysis & { file: string })[] = [];
  for (const file of files) {
    try {
      const analysis = await analyseFile(file, analyser, host);
      results.push({ ...analysis, file });
      if (options.format === 'text') {
        host.print(analysisText(file, analysis, painter(host.hasColours)));
      }
    } catch (error) {
      if (!(error instanceof Refusal)) {
        throw error;
      }
      complain(host, error.message);
    }
  }
  if (options.format === 'json' && results.length > 0) {
    printJson(host, {
      findings: results.flatMap(({ file, findings }) =>
        findings.map(each => findingJson(file, each))
      ),
      unwrapped: results.flatMap(({ file, unwrapped }) =>
        unwrapped.map(each => unwrappedJson(file, each))
      )
    });
  }
  if (results.length < files.length) {
    return Status.refused;
  }
  const isClean = results.every(({ findings }) =>
    findings.every(each => each.severity === 'notice')
  );
  return isClean ? Status.clean : Status.findings;
}

async function analyseFile(file: string, analyser: Analyser, host: Host): Promise<Analysis> {
  const reader = new FailureReader(anchorsOf(host.catalog));
  let isNotebook: boolean | undefined = /\.ipynb(?:\.gz)?$/i.test(file) || undefined;
  let text = '';
  for await (const chunk of readText(file, host)) {
    text += chunk;
    if (text.length > NOTEBOOK_LIMIT) {
      throw new Refusal(
        `${file} is larger than ${NOTEBOOK_LIMIT / 1e6} MB, the limit for a notebook`
      );
    }
    isNotebook ??= text.length > 100 ? NOTEBOOK_START.test(text) : undefined;
    if (isNotebook === false) {
      reader.push(text);
      text = '';
    }
  }
  if (isNotebook ?? NOTEBOOK_START.test(text)) {
    return analyser.notebook(parseNotebook(text, file));
  }
  reader.push(text);
  return analyser.log(toFailure(reader.end()));
}
