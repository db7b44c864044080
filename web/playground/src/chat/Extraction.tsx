import { Copy, Download } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { plural } from '../lib/format';
import { saveFile } from '../lib/save';
import { Button, toast } from '../ui';
import { rowsOf, toCsv, toTsv } from './table';

/** Copy and CSV give them all. */
const MOST_SHOWN = 200;

export function Extraction({ data }: { data: unknown }): ReactNode {
  const rows = useMemo(() => rowsOf(data), [data]);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(toTsv(rows));
    toast.success(`Copied ${plural(rows.length, 'row')}.`);
  };
  return (
    <div className="overflow-hidden rounded-lg border">
      <div className="flex items-center gap-1 border-b bg-canvas py-1 pr-1 pl-2.5">
        <span className="flex-1 text-xs text-muted">
          {rows.length > MOST_SHOWN && `First ${MOST_SHOWN} of `}
          {plural(rows.length, 'row')}
        </span>
        <Button variant="ghost" size="sm" icon={Copy} onClick={() => void copy().catch(toast.error)}>
          Copy
        </Button>
        <Button
          variant="ghost"
          size="sm"
          icon={Download}
          aria-label="Download CSV"
          onClick={() => saveFile('extraction.csv', new Blob([toCsv(rows)]))}
        >
          CSV
        </Button>
      </div>
      <div tabIndex={0} className="max-h-64 overflow-auto -outline-offset-2">
        <table aria-label="Extracted data" className="w-full text-xs">
          <tbody className="divide-y">
            {rows.slice(0, MOST_SHOWN).map((row, index) => (
              <tr key={index}>
                {row.map((cell, column) => (
                  <td key={column} className="px-2.5 py-1.5 align-top whitespace-pre-wrap">
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}
