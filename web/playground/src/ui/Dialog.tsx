import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import { useRef, type ReactNode } from 'react';
import { Button } from './Button';
import { cn } from './cn';

export interface Openable {
  open: boolean;
  onOpenChange: (open: boolean) => void;
}

interface DialogProps extends Openable {
  title: string;
  description?: ReactNode;
  /** A `max-w-` here sets the width. */
  className?: string;
  children: ReactNode;
}

export function Dialog({ open, onOpenChange, title, description, className, children }: DialogProps): ReactNode {
  // Radix hands the focus back only to a trigger of its own.
  const opener = useRef<Element>(null);
  return (
    <Radix.Root open={open} onOpenChange={onOpenChange}>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-40 grid place-items-center overflow-y-auto bg-black/50 p-6">
          <Radix.Content
            {...(description ? {} : { 'aria-describedby': undefined })}
            onOpenAutoFocus={() => (opener.current = document.activeElement)}
            onCloseAutoFocus={() => opener.current instanceof HTMLElement && opener.current.focus()}
            className={cn(
              'relative w-full max-w-md min-w-0 animate-appear rounded-xl border bg-raised p-5 shadow-popup outline-none',
              className,
            )}
          >
            <Radix.Title className="pr-8 text-base font-semibold wrap-anywhere">{title}</Radix.Title>
            {description && (
              <Radix.Description className="mt-1 wrap-anywhere text-muted">{description}</Radix.Description>
            )}
            <div className="mt-4">{children}</div>
            <Radix.Close asChild>
              <Button aria-label="Close" icon={X} variant="ghost" size="sm" className="absolute top-4 right-4 px-1.5" />
            </Radix.Close>
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** The row of buttons that ends a dialog. */
export function DialogActions({ className, children }: { className?: string; children: ReactNode }): ReactNode {
  return <div className={cn('mt-5 flex justify-end gap-2', className)}>{children}</div>;
}

interface ConfirmDialogProps extends Omit<DialogProps, 'children'> {
  /** The label of the button that goes ahead. */
  verb: string;
  onConfirm: () => void;
}

/** Asks before something that cannot be undone. */
export function ConfirmDialog({ verb, onConfirm, ...dialog }: ConfirmDialogProps): ReactNode {
  const confirm = (): void => {
    dialog.onOpenChange(false);
    onConfirm();
  };
  return (
    <Dialog {...dialog}>
      <DialogActions>
        <Button onClick={() => dialog.onOpenChange(false)}>Cancel</Button>
        <Button variant="danger" onClick={confirm}>
          {verb}
        </Button>
      </DialogActions>
    </Dialog>
  );
}
