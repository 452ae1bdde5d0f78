import { type Cell, locate, type Span } from './cell';
import { isDefined } from './collections';
import type { Environment } from './environment/environment';
import { spansOf } from './failure/cell-frames';
import { type Failure, type Frame, isUserFrame, type Message } from './failure/failure';
import { UNFETCHED, WRAPPER } from './failure/grammar';
import { bySeverity, type Finding, type Sighting, type Verdict } from './finding';
import { buildFixes } from './fixes';
import type { Catalog, Incident, Pitfall } from './pitfall';
import type { Program } from './python/program';
import { elide } from './text';

export interface Case {
  failure: Failure;
  program: Program;
  environment: Environment;
  /** The one of the program's cells whose outputs these are; undefined for a log. */
  failedCell?: Cell;
}

/**
 * Names the pitfalls in a failure, each once, however many workers repeat it. A pitfall that
 * throws is reported to `onFault` and does not stop the others.
 */
export function diagnose(
  given: Case,
  catalog: Catalog,
  onFault: (pitfall: string, error: unknown) => void
): Verdict {
  const incidents = given.failure.flatMap(({ messages }) =>
    messages.map(message => incidentOf(message, messages, given))
  );
  const found = catalog.pitfalls.map(pitfall => {
    try {
      return findPitfall(pitfall, incidents, catalog);
    } catch (error) {
      onFault(pitfall.id, error);
      return undefined;
    }
  });
  const findings = found
    .filter(isDefined)
    .sort((a, b) => bySeverity(a, b) || a.outputLine - b.outputLine);
  const isExplained = findings.some(finding => finding.severity === 'error');
  return { findings, unwrapped: isExplained ? undefined : unwrap(incidents) };
}

function incidentOf(message: Message, chain: readonly Message[], given: Case): Incident {
  let trail: Span[] | undefined;
  return {
    ...given,
    message,
    chain,
    get trail() {
      return (trail ??= spansOf(framesTo(message, chain), given.program.cells, given.failedCell));
    }
  };
}

/** A cause is printed first, and the frames that led to it are those of the exceptions after it. */
function framesTo(message: Message, chain: readonly Message[]): Frame[] {
  const outer = chain
    .slice(chain.indexOf(message) + 1)
    .reverse()
    .flatMap(each => each.frames);
  const own = new Set(message.frames);
  return [...new Set(outer.filter(frame => !own.has(frame))), ...own];
}

function findPitfall(
  pitfall: Pitfall,
  incidents: Incident[],
  catalog: Catalog
): Finding | undefined {
  const anchored = incidents.filter(({ message }) =>
    pitfall.anchors.some(anchor => message.text.includes(anchor))
  );
  // An exception, with its frames, tells more than the log line that announced it.
  anchored.sort((a, b) => Number(!a.message.exception) - Number(!b.message.exception));
  for (const incident of anchored) {
    const diagnosis = pitfall.diagnose(incident);
    if (diagnosis) {
      const { id, title, severity, explanation, doesNotHelp, links } = pitfall;
      const { cause, steps, notes = [], isMended = false, alternative } = diagnosis;
      return {
        ...sightingOf(incident, diagnosis.at),
        ...{ pitfall: id, title, severity, cause, notes, steps, isMended, alternative },
        ...{ explanation, doesNotHelp, links },
        fixes: buildFixes(pitfall, diagnosis, incident, catalog)
      };
    }
  }
  return undefined;
}

/** The last exception that a worker raised, in the first report that has one. */
function unwrap(incidents: readonly Incident[]): Sighting | undefined {
  const isReal = ({ wrappers, exception = '' }: Message): boolean =>
    wrappers.some(name => !name.endsWith('RemoteTraceback')) && !WRAPPER.test(exception);
  const incident = incidents.find(({ message, chain }) => message === chain.filter(isReal).at(-1));
  if (!incident) {
    return undefined;
  }
  const lines = incident.message.text.split('\n').filter(line => line.trim());
  // Keras starts with the layer that it was in, and says what happened on the next line.
  const count = /Exception encountered when calling/.test(lines[0] ?? '') ? 2 : 1;
  return { ...sightingOf(incident), evidence: elide(lines.slice(0, count).join(' '), 300) };
}

function sightingOf(incident: Incident, at = incident.trail.at(-1)): Sighting {
  const { message, chain, program } = incident;
  const lines = message.text.trimEnd().split('\n');
  const kept = lines.length > 9 ? [...lines.slice(0, 6), '…', ...lines.slice(-2)] : lines;
  return {
    location: at && locate(at, program.cells),
    frame: framesTo(message, chain).filter(isUserFrame).at(-1),
    evidence: kept.map(line => elide(line, 400)).join('\n'),
    wrappers: message.wrappers,
    outputLine: message.outputLine,
    isLate: UNFETCHED.test(chain[0]?.text ?? '')
  };
}
