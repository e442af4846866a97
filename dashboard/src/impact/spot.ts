/** The part of a file that the story is about. It lives in the URL, as `symbol` or as `lines`. */
import type { Result } from "../data/api";
import { change } from "../route";

export type Source = Result<"read_source">;
export type Range = [first: number, last: number];
export interface Spot {
  range: Range;
  symbol?: string;
}

export const spell = ([first, last]: Range) => (first === last ? `${first}` : `${first}-${last}`);
export const between = (a: number, b: number): Range => [Math.min(a, b), Math.max(a, b)];
export const nameOf = ({ symbol, range: [first, last] }: Spot) =>
  symbol?.split(".").at(-1) ?? (first === last ? `line ${first}` : `lines ${first}–${last}`);

/** The lines that a person means, or why they mean none. */
export function readRange(text: string, count: number): Range | string {
  const typed = /^\s*[#:]?L?(\d+)(?:\s*(?:[-–—,:\s]|\.\.|to)\s*L?(\d+))?\s*$/i.exec(text);
  if (!typed || !Number(typed[1]) || typed[2] === "0")
    return "Type a line, or a range such as 12-20.";
  const [first, last] = between(Number(typed[1]), Number(typed[2] ?? typed[1]));
  if (first <= count) return [first, Math.min(last, count)];
  return count ? `The file ends at line ${count}.` : "The file is empty.";
}

/** What the URL names in the file as it is now, or why that is not there any more. */
export function findSpot(source: Source, symbol?: string, lines?: string): Spot | string | null {
  if (symbol) {
    // Of overloads, the longest is the one with the body.
    const [found] = source.symbols
      .filter(({ name }) => name === symbol)
      .sort((a, b) => b.end_line - b.line - (a.end_line - a.line));
    return found
      ? { symbol, range: [found.line, found.end_line] }
      : `This file no longer defines ${symbol}.`;
  }
  const range = lines ? readRange(lines, source.lines.length) : null;
  return Array.isArray(range) ? { range } : range;
}

export const pickSymbol = (symbol: string) => change({ symbol, lines: null, more: null });
export const pickLines = (range: Range | null, replace = false) =>
  change({ lines: range && spell(range), symbol: null, more: null }, replace);
