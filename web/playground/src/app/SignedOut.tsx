import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { useStore } from '../store';
import { Banner, Command, Message } from '../ui';

export function SignedOut(): ReactNode {
  const error = useStore(state => state.signInError);
  return (
    <main className="grid h-full place-items-center p-6">
      <div className="flex w-full max-w-sm flex-col gap-4 rounded-2xl border bg-surface p-8 shadow-sm">
        <img src="/assets/logo.svg" alt="" className="size-10" />
        <div>
          <h1 className="text-lg font-semibold tracking-tight">Sign in to onebrowser</h1>
          <p className="mt-1 text-muted">
            Run this in a terminal on the server’s machine. It opens a link that signs this browser in.
          </p>
        </div>
        <Command text="onebrowser open" />
        {error && (
          <Banner tone="danger" icon={CircleAlert} className="rounded-lg">
            <Message text={error} />
          </Banner>
        )}
      </div>
    </main>
  );
}
