/** Turns bytes into text, in pieces. */

import { StringDecoder } from 'node:string_decoder';

/** Longer strings get memory of their own from the system, which costs more than decoding them. */
const PIECE = 1 << 15;
/** Other characters than ASCII are decoded in runs of at least so many bytes. */
const RUN = 128;

export async function* decoded(
  bytes: AsyncIterable<Uint8Array>,
  encoding: string
): AsyncGenerator<string> {
  if (encoding === 'utf-8') {
    yield* fromUtf8(bytes);
    return;
  }
  const decoder = new TextDecoder(encoding);
  for await (const chunk of bytes) {
    yield decoder.decode(chunk, { stream: true });
  }
  yield decoder.decode();
}

async function* fromUtf8(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new StringDecoder('utf8');
  let isFirst = true;
  for await (const chunk of bytes) {
    for (let start = 0; start < chunk.length; start += PIECE) {
      const length = Math.min(PIECE, chunk.length - start);
      const piece = Buffer.from(chunk.buffer, chunk.byteOffset + start, length);
      const text = decodeInRuns(piece, decoder);
      // PowerShell appends UTF-16 to a file of any encoding, and a crash can leave a hole of zeros.
      const whole = piece.includes(0) ? text.replace(/\0+/g, '') : text;
      yield isFirst ? whole.replace(/^\ufeff/, '') : whole;
      isFirst = false;
    }
  }
  yield decoder.end();
}

/**
 * Node decodes all of a piece slowly if it has one progress bar in it. So the ASCII between such
 * characters is copied, and the decoder gets the rest, with the ends, where it may hold a part of one.
 */
function decodeInRuns(piece: Buffer, decoder: StringDecoder): string {
  const words = new DataView(piece.buffer, piece.byteOffset, piece.length);
  const parts: string[] = [];
  for (let start = 0; start < piece.length;) {
    let ascii = Math.min(start + RUN, piece.length);
    while (ascii < piece.length && (piece[ascii - 1] ?? 0) > 0x7f) {
      ascii++;
    }
    const end = endOfAscii(words, ascii);
    parts.push(decoder.write(piece.subarray(start, ascii)), piece.toString('latin1', ascii, end));
    start = end;
  }
  return parts.join('');
}

/** Up to where the bytes are ASCII, to within eight. */
function endOfAscii(words: DataView, from: number): number {
  const last = words.byteLength - 8;
  let at = from;
  while (
    at <= last &&
    ((words.getInt32(at, true) | words.getInt32(at + 4, true)) & 0x80808080) === 0
  ) {
    at += 8;
  }
  return at;
}
