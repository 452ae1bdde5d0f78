/** Reads files as people and tools save them. */

import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Environment, parseEnvironment } from '../core/environment/environment';
import { type Host, Refusal } from './host';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

const REASONS: Record<string, string> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
  Z_DATA_ERROR: 'its gzip data is damaged',
  Z_BUF_ERROR: 'its gzip data is cut short'
};

/** A failed read or write as one line for the user. */
export function fileRefusal(action: string, file: string, error: unknown): Refusal {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new Refusal(`cannot ${action} ${file}: ${REASONS[code] ?? message}`);
}

export function encodingOf(bytes: Uint8Array): Encoding {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) {
    return 'utf-16le';
  }
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** The text of a file, or of standard input for `-`, in chunks. It may be gzipped or UTF-16. */
export async function* readText(file: string, host: Host): AsyncGenerator<string> {
  try {
    const raw = await peek(
      file === '-' ? host.stdin : createReadStream(file, { highWaterMark: 1 << 20 })
    );
    const isGzip = raw.first[0] === 0x1f && raw.first[1] === 0x8b;
    const { first, all } = isGzip
      ? await peek(pipeline(raw.all, createGunzip(), () => undefined))
      : raw;
    const decoder = new TextDecoder(encodingOf(first));
    // Elsewhere a lone carriage return is a progress bar that overwrites its line.
    const endsLinesWithReturn = first.includes(0x0d) && !first.includes(0x0a);
    for await (const chunk of all) {
      const text = decoder.decode(chunk, { stream: true });
      yield endsLinesWithReturn ? text.replace(/\r\n?/g, '\n') : text;
    }
    yield decoder.decode();
  } catch (error) {
    throw fileRefusal('read', file, error);
  }
}

/** The first bytes of a stream, and the whole stream. */
async function peek(
  stream: AsyncIterable<Uint8Array>
): Promise<{ first: Uint8Array; all: AsyncIterable<Uint8Array> }> {
  const rest = stream[Symbol.asyncIterator]();
  const head = await rest.next();
  const first = head.done ? new Uint8Array() : head.value;
  async function* all(): AsyncGenerator<Uint8Array> {
    yield first;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { first, all: all() };
}

export async function readEnvironment(file: string | undefined, host: Host): Promise<Environment> {
  if (file === undefined) {
    return {};
  }
  let text = '';
  for await (const chunk of readText(file, host)) {
    text += chunk;
  }
  try {
    return parseEnvironment(JSON.parse(text));
  } catch (error) {
    throw new Refusal(`${file} is not an environment file: ${(error as Error).message}`);
  }
}
