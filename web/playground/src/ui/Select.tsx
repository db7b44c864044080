import { ChevronDown } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { cn } from './cn';
import { controlClasses, useFieldControl } from './Field';

export interface Option {
  value: string;
  label: string;
}

interface SelectProps extends Omit<ComponentProps<'select'>, 'onChange' | 'children'> {
  value: string;
  onChange: (value: string) => void;
  options: Option[];
}

/** The browser's own list, which every keyboard and screen reader knows. Outside a `Field` it needs an `aria-label`. */
export function Select({ options, onChange, className, ...rest }: SelectProps): ReactNode {
  return (
    <div className={cn('relative h-8 min-w-0', className)}>
      <select
        {...useFieldControl()}
        onChange={event => onChange(event.target.value)}
        className={cn(controlClasses, 'h-full appearance-none truncate pr-7')}
        {...rest}
      >
        {options.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown aria-hidden className="pointer-events-none absolute top-1/2 right-2 -translate-y-1/2 text-muted" />
    </div>
  );
}
