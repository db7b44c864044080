// Extracted data as rows of text.

const textOf = (value: unknown): string =>
  typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '');

/** A page parts a table's cells with tabs, and its rows with line breaks. */
export function rowsOf(data: unknown): string[][] {
  const values = (Array.isArray(data) ? data : [data]).map(textOf);
  return values.flatMap(text => (text.includes('\t') ? text.split('\n').map(line => line.split('\t')) : [[text]]));
}

/** A spreadsheet would run a cell that starts like a formula, even in quotes. */
const inert = (cell: string): string => (/^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(cell) ? `'${cell}` : cell);
const quoted = (cell: string): string => `"${cell.replaceAll('"', '""')}"`;

/** The byte order mark tells Excel that it is UTF-8. */
export const toCsv = (rows: string[][]): string =>
  `\uFEFF${rows.map(row => `${row.map(inert).map(quoted).join(',')}\r\n`).join('')}`;

/** As spreadsheets take it from the clipboard. */
export const toTsv = (rows: string[][]): string =>
  rows
    .map(row =>
      row
        .map(inert)
        .map(cell => (/["\t\r\n]/.test(cell) ? quoted(cell) : cell))
        .join('\t'),
    )
    .join('\n');
