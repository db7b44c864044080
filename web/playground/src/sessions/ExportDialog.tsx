import { Copy, Download } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { api, unwrap } from '../api/client';
import { messageOf } from '../lib/errors';
import { saveFile } from '../lib/save';
import { useStore } from '../store';
import { Button, copyText, Dialog, DialogActions, EmptyState, Field, Select, type Openable } from '../ui';

/** Of a long log, the lists offer only the newest actions. */
const MOST_OFFERED = 1000;

export function ExportDialog({ sessionId, ...dialog }: Openable & { sessionId: string }): ReactNode {
  const actions = useStore(state => state.actions);
  const [{ from, to }, setPart] = useState({ from: '', to: '' });
  const [{ code, error }, setResult] = useState<{ code?: string; error?: string }>({});

  useEffect(() => {
    const outdated = new AbortController();
    const params = { path: { id: sessionId }, query: { from: from || undefined, to: to || undefined } };
    unwrap(api.GET('/api/browser-automation/sessions/{id}/export', { params, signal: outdated.signal })).then(
      setResult,
      (failure: unknown) => outdated.signal.aborted || setResult({ error: messageOf(failure) }),
    );
    return () => outdated.abort();
  }, [sessionId, from, to]);

  const offered = actions
    .map(({ id, type, target }, at) => ({ value: id, label: `${at + 1}. ${type} ${target}`.slice(0, 80) }))
    .slice(-MOST_OFFERED);

  return (
    <Dialog
      {...dialog}
      title="Export as a test"
      description="What was done in this session, for Playwright. Failed actions are left out."
      className="max-w-3xl"
    >
      <div className="grid grid-cols-2 gap-3">
        <Field label="From">
          <Select
            value={from}
            onChange={id => setPart({ from: id, to })}
            options={[{ value: '', label: 'The start' }, ...offered]}
          />
        </Field>
        <Field label="To">
          <Select
            value={to}
            onChange={id => setPart({ from, to: id })}
            options={[{ value: '', label: 'The end' }, ...offered]}
          />
        </Field>
      </div>
      <div
        role="region"
        aria-label="The test"
        tabIndex={0}
        className="mt-4 flex h-80 overflow-auto rounded-lg border bg-canvas"
      >
        {code && <pre className="p-3 font-mono text-xs leading-5">{code}</pre>}
        {error && <p className="m-auto max-w-sm text-center text-muted">{error}</p>}
        {!code && !error && <EmptyState title="Writing the test…" />}
      </div>
      <DialogActions>
        <Button icon={Copy} disabled={!code} onClick={() => void copyText(code ?? '')}>
          Copy
        </Button>
        <Button
          icon={Download}
          variant="primary"
          disabled={!code}
          onClick={() => saveFile('session.spec.ts', new Blob([code ?? '']))}
        >
          Save
        </Button>
      </DialogActions>
    </Dialog>
  );
}
