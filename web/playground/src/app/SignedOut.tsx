import { CircleAlert } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { commands, useStore } from '../store';
import { Banner, Button, Command, Field, Input, Message } from '../ui';

function TokenForm(): ReactNode {
  const [token, setToken] = useState('');
  return (
    <form
      className="flex flex-col gap-3 border-t pt-4"
      onSubmit={event => {
        event.preventDefault();
        void commands.signIn(token.trim());
      }}
    >
      <Field label="Token" hint="If the server is somebody else’s, paste the token that they gave you.">
        <Input type="password" required value={token} onChange={event => setToken(event.target.value)} />
      </Field>
      <Button type="submit">Sign in</Button>
    </form>
  );
}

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
        <TokenForm />
        {error && (
          <Banner tone="danger" icon={CircleAlert} className="rounded-lg">
            <Message text={error} />
          </Banner>
        )}
      </div>
    </main>
  );
}
