import { CircleAlert } from 'lucide-react';
import { useState, useTransition, type FormEvent, type ReactNode } from 'react';
import { messageOf } from '../lib/errors';
import { ProfilePicker } from '../profiles/ProfilePicker';
import { commands, useStore } from '../store';
import {
  Banner,
  Button,
  Dialog,
  DialogActions,
  Field,
  Input,
  Message,
  Select,
  Switch,
  toast,
  type Openable,
} from '../ui';
import { providerNames, type Provider } from './providers';

const minutes = { type: 'number', required: true, min: 0, step: 'any' };

const providers = [
  { value: '', label: 'The server’s default' },
  ...Object.entries(providerNames).map(([value, label]) => ({ value, label })),
];

interface Refusal {
  field?: string;
  reason: string;
}

/** The server begins with the name of the field that it refuses. */
function readRefusal(message: string): Refusal {
  const [, field, reason = message] =
    /^`[\w.]*(initialUrl|maxDuration|idleTimeout|provider|cdpUrl)`: (.*)/s.exec(message) ?? [];
  return { field, reason };
}

export function NewSessionDialog(dialog: Openable): ReactNode {
  const [url, setUrl] = useState('');
  const [profileName, setProfileName] = useState<string>();
  const [maxDuration, setMaxDuration] = useState('20');
  const [idleTimeout, setIdleTimeout] = useState('5');
  const [recording, setRecording] = useState(true);
  const [provider, setProvider] = useState<Provider | ''>('');
  const [cdpUrl, setCdpUrl] = useState('');
  const [refusal, setRefusal] = useState<Refusal>();
  const [isStarting, start] = useTransition();

  const errorOf = (field: string): string | undefined => (refusal?.field === field ? refusal.reason : undefined);

  function submit(event: FormEvent): void {
    event.preventDefault();
    if (isStarting) return;
    setRefusal(undefined);
    const timeout = { maxDuration: Number(maxDuration), idleTimeout: Number(idleTimeout) };
    // A slow page may load after this dialog was closed, and another opened.
    const opened = useStore.getState().dialog;
    const isStillOpen = (): boolean => useStore.getState().dialog === opened;
    start(async () => {
      try {
        await commands.createSession({
          initialUrl: url.trim() || undefined,
          profileName,
          provider: provider || undefined,
          config: { timeout, recording, cdpUrl: (provider === 'cdp' && cdpUrl.trim()) || undefined },
        });
        if (isStillOpen()) dialog.onOpenChange(false);
      } catch (failure) {
        if (isStillOpen()) setRefusal(readRefusal(messageOf(failure)));
        else toast.error(failure);
      }
    });
  }

  return (
    <Dialog {...dialog} title="New Session" description="A browser of its own, for you or the chat agent to drive.">
      <form onSubmit={submit} className="flex flex-col gap-4">
        <Field label="Start URL" error={errorOf('initialUrl')} hint="Leave it empty for a blank page.">
          <Input
            value={url}
            onChange={event => setUrl(event.target.value)}
            placeholder="example.com"
            inputMode="url"
            spellCheck={false}
          />
        </Field>
        <Field label="Profile">
          <ProfilePicker value={profileName} onChange={setProfileName} />
        </Field>
        <Field label="Runs on" error={errorOf('provider')}>
          <Select value={provider} onChange={value => setProvider(value as Provider | '')} options={providers} />
        </Field>
        {provider === 'cdp' && (
          <Field
            label="CDP URL"
            error={errorOf('cdpUrl')}
            hint="Such as http://127.0.0.1:9222. It may hold a key, so it is never shown."
          >
            <Input
              type="password"
              autoComplete="off"
              value={cdpUrl}
              onChange={event => setCdpUrl(event.target.value)}
            />
          </Field>
        )}
        <div className="grid grid-cols-2 gap-3">
          <Field label="Max duration (minutes)" error={errorOf('maxDuration')}>
            <Input {...minutes} value={maxDuration} onChange={event => setMaxDuration(event.target.value)} />
          </Field>
          <Field label="Idle timeout (minutes)" error={errorOf('idleTimeout')}>
            <Input {...minutes} value={idleTimeout} onChange={event => setIdleTimeout(event.target.value)} />
          </Field>
        </div>
        <Field label="Record for replay" className="flex-row items-center justify-between">
          <Switch checked={recording} onCheckedChange={setRecording} />
        </Field>
        {refusal && !refusal.field && (
          <Banner tone="danger" icon={CircleAlert} className="rounded-lg">
            <Message text={refusal.reason} />
          </Banner>
        )}
        <DialogActions className="mt-1">
          <Button onClick={() => dialog.onOpenChange(false)}>Cancel</Button>
          <Button type="submit" variant="primary" busy={isStarting}>
            Create session
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
