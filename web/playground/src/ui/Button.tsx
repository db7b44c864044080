import type { LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { cn } from './cn';
import { Spinner } from './Spinner';
import { Tooltip } from './Tooltip';

const variants = {
  primary: 'bg-accent-solid text-white shadow-xs enabled:hover:brightness-110',
  secondary: 'border border-line-strong bg-raised text-fg shadow-xs enabled:hover:bg-subtle',
  ghost: 'text-muted enabled:hover:bg-subtle enabled:hover:text-fg',
  danger: 'bg-danger-solid text-white shadow-xs enabled:hover:brightness-95',
};

const sizes = { sm: 'h-7 gap-1.5 px-2.5 text-xs', md: 'h-8 gap-2 px-3 text-sm' };

interface ButtonProps extends ComponentProps<'button'> {
  variant?: keyof typeof variants;
  size?: keyof typeof sizes;
  icon?: LucideIcon;
  /** Shows a spinner and ignores presses, but keeps the focus. */
  busy?: boolean;
}

export function Button(props: ButtonProps): ReactNode {
  const { variant = 'secondary', size = 'md', icon: Icon, busy, className, children, onClick, ...rest } = props;
  return (
    <button
      type="button"
      aria-disabled={busy || undefined}
      onClick={busy ? event => event.preventDefault() : onClick}
      className={cn(
        'inline-flex shrink-0 items-center justify-center rounded-md font-medium whitespace-nowrap disabled:opacity-45',
        variants[variant],
        sizes[size],
        className,
      )}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

interface IconButtonProps extends Omit<ButtonProps, 'children'> {
  icon: LucideIcon;
  /** Its accessible name and its tooltip. */
  label: string;
}

export function IconButton({ label, variant = 'ghost', className, ...rest }: IconButtonProps): ReactNode {
  return (
    <Tooltip text={label}>
      <Button aria-label={label} variant={variant} className={cn('aspect-square px-0', className)} {...rest} />
    </Tooltip>
  );
}
