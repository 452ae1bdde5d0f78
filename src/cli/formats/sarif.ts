/** The findings of `check` as a SARIF 2.1.0 log. */

import { pathToFileURL } from 'node:url';
import type { Pitfall } from '../../core/rules/pitfall';
import type { Host } from '../host';
import { columnsOf, messageOf, type Placed, workspacePath } from './ci';
import { fileOf } from './places';

const LEVELS = { error: 'error', warning: 'warning', notice: 'note' } as const;

export function sarifOf(hits: readonly Placed[], problems: readonly string[], host: Host): object {
  const rules = host.catalog.pitfalls.filter(({ id }) => hits.some(hit => hit.pitfall === id));
  const invocation = {
    executionSuccessful: problems.length === 0,
    toolExecutionNotifications: problems.map(text => ({ level: 'error', message: message(text) }))
  };
  const run = {
    tool: { driver: { name: 'Pitstop', version: host.version, rules: rules.map(ruleOf) } },
    invocations: [invocation],
    columnKind: 'utf16CodeUnits',
    results: hits.map(hit => ({
      ruleId: hit.pitfall,
      ruleIndex: rules.findIndex(({ id }) => id === hit.pitfall),
      level: LEVELS[hit.severity],
      message: message(messageOf(hit)),
      locations: [locationOf(hit)]
    }))
  };
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [run]
  };
}

function ruleOf({ id, title, severity, explanation, versions, links }: Pitfall): object {
  return {
    id,
    shortDescription: { text: title },
    fullDescription: { text: explanation },
    help: { text: `${explanation}\nVersions: ${versions}\nMore: pitstop show ${id}` },
    helpUri: links?.[0]?.url,
    defaultConfiguration: { level: LEVELS[severity] }
  };
}

function locationOf(hit: Placed): object {
  const { location, fileLine } = hit;
  const code = fileOf(location, hit.code);
  const [startColumn, endColumn] = columnsOf(hit) ?? [];
  const path = workspacePath(code.file)?.split('/').map(encodeURIComponent).join('/');
  const physicalLocation = {
    artifactLocation: { uri: path ?? pathToFileURL(code.file).href },
    region: { startLine: fileLine(), startColumn, endColumn }
  };
  const inCell = {
    logicalLocations: [{ name: `cell ${location.cell}` }],
    properties: { cell: location.cell, line: location.line }
  };
  return { physicalLocation, ...(code.isScript ? {} : inCell) };
}

/** In a message, `[text](target)` is a link and `{0}` a placeholder. */
function message(text: string): object {
  const plain = text.replace(/\]\(/g, '] (').replace(/\{(\d+)\}/g, '{{$1}}');
  return { text: plain };
}
