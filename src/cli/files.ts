/** Reads and writes a notebook so that the bytes which are not edited stay the same. */

import { access, constants, readFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';
import { Refusal } from './host';
import { encodingOf, fileRefusal } from './input';

/** A file's text, byte-order mark included, and the way back to the same bytes. */
export async function readExactly(
  file: string
): Promise<{ text: string; encode(text: string): Buffer }> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw fileRefusal('read', file, error);
  });
  const encoding = encodingOf(bytes);
  const encode = (text: string): Buffer => {
    const encoded = Buffer.from(text, encoding === 'utf-8' ? 'utf8' : 'utf16le');
    return encoding === 'utf-16be' ? encoded.swap16() : encoded;
  };
  try {
    return {
      text: new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes),
      encode
    };
  } catch {
    throw new Refusal(`${file} is not a notebook: it is not valid ${encoding.toUpperCase()}`);
  }
}

/** The file is replaced in one step, through any link to it, and keeps its permissions. */
export async function write(file: string, bytes: Buffer): Promise<void> {
  try {
    // Renaming over a read-only file would succeed.
    await access(file, constants.W_OK).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') {
        throw error;
      }
    });
    await writeFileAtomic(file, bytes);
  } catch (error) {
    throw fileRefusal('write', file, error);
  }
}
