import { styleText } from 'node:util';

export type Paint = (style: Parameters<typeof styleText>[0], text: string) => string;

export function painter(hasColours: boolean): Paint {
  return (style, text) => (hasColours ? styleText(style, text, { validateStream: false }) : text);
}

/** Text from a file without the characters that would command a terminal. */
export function printable(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, '\ufffd');
}

/** Prose, wrapped at 100 columns, with `lead` before its first line and as many blanks before the rest. */
export function paragraph(lead: string, text: string): string {
  const width = 100 - lead.length;
  const lines =
    printable(text)
      .replace(/\s+/g, ' ')
      .match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  return lead + lines.join(`\n${' '.repeat(lead.length)}`);
}
