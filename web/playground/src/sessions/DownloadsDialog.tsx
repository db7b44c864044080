import { Download as DownloadIcon, File, Inbox } from 'lucide-react';
import { useEffect, useTransition, type ReactNode } from 'react';
import { backend } from '../api/backend';
import type { Download } from '../api/types';
import { formatBytes, formatDate } from '../lib/format';
import { saveFile } from '../lib/save';
import { commands, useStore } from '../store';
import { Button, Dialog, EmptyState, Failure, toast, type Openable } from '../ui';

export function DownloadsDialog(dialog: Openable): ReactNode {
  useEffect(() => void commands.loadDownloads(), []);
  return (
    <Dialog {...dialog} title="Downloads" description="The files that this session’s pages downloaded.">
      <Downloads />
    </Dialog>
  );
}

function Downloads(): ReactNode {
  const sessionId = useStore(state => state.selectedId);
  const downloads = useStore(state => state.downloads);
  const load = useStore(state => state.downloadsLoad);
  if (load.status === 'loading') return <EmptyState title="Loading…" />;
  if (load.status === 'failed') {
    return <Failure title="The downloads could not be loaded" error={load.error} retry={commands.loadDownloads} />;
  }
  if (!sessionId || downloads.length === 0) return <EmptyState icon={Inbox} title="No downloads" />;
  return (
    <ul className="max-h-80 divide-y overflow-y-auto rounded-lg border">
      {downloads.map(download => (
        <Row key={download.timestamp + download.filename} sessionId={sessionId} download={download} />
      ))}
    </ul>
  );
}

function Row({ sessionId, download }: { sessionId: string; download: Download }): ReactNode {
  const { filename, size, timestamp } = download;
  const [isSaving, startSaving] = useTransition();
  const save = (): void =>
    startSaving(() => backend.download(sessionId, filename).then(data => saveFile(filename, data), toast.error));
  return (
    <li className="flex items-center gap-3 px-3 py-2">
      <File aria-hidden className="text-muted" />
      <div className="min-w-0 flex-1">
        <p className="font-medium wrap-anywhere">{filename}</p>
        <p className="text-xs text-muted">
          {formatBytes(size)} · {formatDate(timestamp)}
        </p>
      </div>
      <Button size="sm" icon={DownloadIcon} aria-label={`Save ${filename}`} busy={isSaving} onClick={save}>
        Save
      </Button>
    </li>
  );
}
