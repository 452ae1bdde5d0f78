/** Reads whole files, and replaces them so that nothing is lost. */

import * as fs from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { Refusal } from './host';
import { fileRefusal } from './input';

/** The longest string that Node holds is about twice this. */
export const FILE_LIMIT = 250e6;

export function tooLarge(file: string): Refusal {
  return new Refusal(
    `${file} is larger than ${FILE_LIMIT / 1e6} MB, the limit for a notebook or script`
  );
}

export function readBytes(file: string): Buffer {
  let bytes: Buffer | undefined;
  try {
    bytes = fs.statSync(file).size > FILE_LIMIT ? undefined : fs.readFileSync(file);
  } catch (error) {
    throw fileRefusal('read', file, error);
  }
  if (!bytes) {
    throw tooLarge(file);
  }
  return bytes;
}

/** The file is replaced in one step, through any link to it, and keeps its permissions. */
export async function write(file: string, bytes: Buffer): Promise<void> {
  try {
    const old = fs.statSync(file, { throwIfNoEntry: false });
    if (old) {
      // Renaming over a read-only file would succeed.
      fs.accessSync(file, fs.constants.W_OK);
    }
    if (old && old.nlink > 1) {
      overwrite(file, bytes, old.mode);
    } else {
      await writeFileAtomic(file, bytes);
    }
  } catch (error) {
    throw fileRefusal('write', file, error);
  }
}

/**
 * Renaming would part a file from its other names, so it gets one write in place. Until that has
 * reached the disk, a copy of the old bytes stands beside it.
 */
function overwrite(file: string, bytes: Buffer, mode: number): void {
  const old = fs.readFileSync(file);
  const copy = `${file}.${process.pid}.bak`;
  const put = (content: Buffer): void => {
    // Blank lines cover the old end until it is cut off.
    const padding = Buffer.alloc(Math.max(old.length - content.length, 0), '\n');
    fs.writeFileSync(file, Buffer.concat([content, padding]), { flag: 'r+', flush: true });
    fs.truncateSync(file, content.length);
  };
  writeFileAtomic.sync(copy, old, { mode });
  try {
    put(bytes);
  } catch (error) {
    put(old);
    fs.rmSync(copy);
    throw error;
  }
  fs.rmSync(copy);
}
