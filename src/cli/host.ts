import type { Catalog } from '../core/pitfall';
import type { PythonParser } from '../core/python/parser';
import { printable } from './terminal';

/** What a command needs from the process around it. */
export interface Host {
  version: string;
  catalog: Catalog;
  loadParser(): Promise<PythonParser>;
  stdin: AsyncIterable<Uint8Array>;
  print(text: string): void;
  warn(text: string): void;
  hasColours: boolean;
}

/** The options that every command takes. */
export interface Options {
  format: 'text' | 'json';
  environment?: string;
}

export const Status = { clean: 0, findings: 1, refused: 2 } as const;

/** Bad input or a refusal. The message is one line for the user. */
export class Refusal extends Error {}

export function printJson(host: Host, value: unknown): void {
  host.print(`${JSON.stringify(value, null, 2)}\n`);
}

export function complain(host: Host, message: string): void {
  host.warn(`pitstop: ${printable(message).replace(/\s+/g, ' ')}\n`);
}
