import { Switch as Radix } from 'radix-ui';
import { createContext, use, useId, type ComponentProps, type ReactNode } from 'react';
import { cn } from './cn';

interface ControlProps {
  id?: string;
  'aria-describedby'?: string;
  'aria-invalid'?: boolean;
}

const ControlContext = createContext<ControlProps>({});

/** The attributes that tie a control to the `Field` around it. */
export const useFieldControl = (): ControlProps => use(ControlContext);

export const controlClasses =
  'w-full min-w-0 rounded-md border border-line-strong bg-surface px-2.5 text-sm text-fg placeholder:text-muted ' +
  'focus-visible:-outline-offset-1 disabled:opacity-50 aria-invalid:border-danger';

interface FieldProps {
  label: string;
  hint?: string;
  error?: string;
  className?: string;
  children: ReactNode;
}

/** Labels the one `Input`, `Textarea`, `Select` or `Switch` inside it. */
export function Field({ label, hint, error, className, children }: FieldProps): ReactNode {
  const id = useId();
  const note = error ?? hint;
  return (
    <div className={cn('flex min-w-0 flex-col gap-1.5', className)}>
      <label htmlFor={id} className="font-medium">
        {label}
      </label>
      <ControlContext value={{ id, 'aria-describedby': note && `${id}-note`, 'aria-invalid': !!error || undefined }}>
        {children}
      </ControlContext>
      {note && (
        <p
          id={`${id}-note`}
          role={error && 'alert'}
          className={cn('text-xs wrap-anywhere', error ? 'text-danger' : 'text-muted')}
        >
          {note}
        </p>
      )}
    </div>
  );
}

export function Input({ className, ...rest }: ComponentProps<'input'>): ReactNode {
  return <input {...useFieldControl()} className={cn(controlClasses, 'h-8', className)} {...rest} />;
}

export function Textarea({ className, ...rest }: ComponentProps<'textarea'>): ReactNode {
  return <textarea {...useFieldControl()} className={cn(controlClasses, 'py-1.5', className)} {...rest} />;
}

export function Switch({ className, ...rest }: Radix.SwitchProps): ReactNode {
  return (
    <Radix.Root
      {...useFieldControl()}
      className={cn('h-5 w-9 shrink-0 rounded-full bg-muted p-0.5 data-[state=checked]:bg-accent-solid', className)}
      {...rest}
    >
      <Radix.Thumb className="block size-4 rounded-full bg-white transition-transform data-[state=checked]:translate-x-4" />
    </Radix.Root>
  );
}
