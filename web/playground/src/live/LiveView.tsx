import { AppWindow, CircleAlert, CircleStop, Hand, RotateCw, WifiOff } from 'lucide-react';
import { useEffect, useMemo, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { plural } from '../lib/format';
import { Banner, Button, EmptyState } from '../ui';
import { AddressBar } from './AddressBar';
import { Connection } from './Connection';
import type { View } from './messages';
import { Screen } from './Screen';
import { TabStrip } from './TabStrip';

/** `url` is a session's `liveViewUrl` or `viewOnlyUrl`. */
export function LiveView({ url }: { url: string }): ReactNode {
  const connection = useMemo(() => new Connection(url), [url]);
  useEffect(() => connection.open(), [connection]);
  const { status, view, size, endReason } = useStore(connection.store);

  if (status === 'ended') {
    return (
      <EmptyState icon={CircleStop} title="This session has ended">
        {endReason}
      </EmptyState>
    );
  }
  if (status === 'failed') {
    const retry = <Button onClick={() => connection.retry()}>Retry</Button>;
    return (
      <EmptyState icon={CircleAlert} tone="danger" title="The live view cannot connect" action={retry}>
        The server is not running, or it no longer knows this link.
      </EmptyState>
    );
  }
  if (!view) return <EmptyState title="Connecting…" />;

  const cover = coverFor(view, connection) ?? (!size && <EmptyState title="Waiting for the page…" />);
  return (
    <div key={url} className="flex min-h-0 flex-1 flex-col">
      <div inert={status !== 'live'} className="inert:opacity-60">
        <TabStrip connection={connection} view={view} />
        <AddressBar connection={connection} view={view} />
      </div>
      {status !== 'live' ? (
        <Banner tone="warning" icon={WifiOff}>
          The live view has lost its connection. Reconnecting…
        </Banner>
      ) : (
        view.control !== 'nobody' && (
          <Banner tone="accent" icon={Hand}>
            <strong className="font-semibold">
              {view.control === 'you' ? 'You have' : 'Another viewer has'} control.
            </strong>{' '}
            {view.waiting > 0 ? `${plural(view.waiting, 'action')} waiting.` : 'Agents wait until it is handed back.'}
          </Banner>
        )
      )}
      <div className="relative min-h-0 flex-1 bg-canvas">
        <Screen connection={connection} view={view} />
        {cover && !view.prompt && <div className="absolute inset-0 bg-canvas">{cover}</div>}
      </div>
    </div>
  );
}

function coverFor({ tab, crashed, barrier }: View, connection: Connection): ReactNode {
  if (!tab) {
    const open = <Button onClick={() => connection.do({ type: 'newTab' })}>Open a tab</Button>;
    return <EmptyState icon={AppWindow} title="No tab is open" action={!barrier && open} />;
  }
  const reload = (
    <Button icon={RotateCw} onClick={() => connection.do({ type: 'go', step: 'reload' })}>
      Load it again
    </Button>
  );
  return crashed ? (
    <EmptyState icon={CircleAlert} tone="danger" title="The page has crashed" action={!barrier && reload} />
  ) : undefined;
}
