import { LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';
import { cn } from './cn';

/** Give it a `label` unless text beside it says what is going on. */
export function Spinner({ label, className }: { label?: string; className?: string }): ReactNode {
  const name = label ? { role: 'img', 'aria-label': label } : { 'aria-hidden': true };
  return <LoaderCircle className={cn('animate-spin', className)} {...name} />;
}
