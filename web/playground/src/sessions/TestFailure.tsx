import { ChevronDown, CircleX } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Session } from '../api/types';

export function TestFailure({ session }: { session: Session }): ReactNode {
  const error = session.test?.error;
  if (!error) return null;
  return (
    <details open className="group shrink-0 border-b bg-danger-soft">
      <summary className="flex h-10 items-center gap-2.5 px-4 text-danger -outline-offset-2">
        <CircleX aria-hidden />
        <span className="flex-1 truncate">
          <strong className="font-semibold">The test failed.</strong> This is its page as it left it.
        </span>
        <ChevronDown aria-hidden className="group-open:rotate-180" />
      </summary>
      <pre
        tabIndex={0}
        className="max-h-36 overflow-y-auto pr-4 pb-3 pl-10.5 text-xs wrap-anywhere whitespace-pre-wrap -outline-offset-2"
      >
        {error}
      </pre>
    </details>
  );
}
