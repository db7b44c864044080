import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { IconButton } from './Button';
import { toast } from './toast';

export async function copyText(text: string, confirmation = 'Copied.'): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast.success(confirmation);
  } catch {
    toast.error('This browser does not allow copying here.');
  }
}

/** A shell command, with a button that copies it. */
export function Command({ text }: { text: string }): ReactNode {
  return (
    <div className="flex items-center gap-2 rounded-lg border bg-canvas py-1 pr-1 pl-3 text-left font-mono text-xs">
      <span aria-hidden className="text-muted select-none">
        $
      </span>
      <code className="min-w-0 flex-1 wrap-anywhere text-fg">{text}</code>
      <IconButton icon={Copy} label={`Copy “${text}”`} size="sm" onClick={() => void copyText(text)} />
    </div>
  );
}
