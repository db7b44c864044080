import { CircleAlert, TriangleAlert } from 'lucide-react';
import { useState, useTransition, type ComponentProps, type FormEvent, type ReactNode } from 'react';
import { messageOf } from '../lib/errors';
import { Banner, Button, DialogActions, Field, Input, Switch } from '../ui';
import { createProfile, updateProfile, type Profile } from './api';
import { CredentialList, draftOf, editOf, SecretInput } from './CredentialList';

const side = { type: 'number', min: 1, max: 10_000 };

/** Without a profile, it makes one. */
export function ProfileForm({ profile, onDone }: { profile?: Profile; onDone: () => void }): ReactNode {
  const { viewport, proxy } = profile?.config ?? {};
  const [texts, setTexts] = useState({
    name: profile?.name ?? '',
    displayName: profile?.displayName ?? '',
    icon: profile?.icon ?? '💼',
    width: String(viewport?.width ?? ''),
    height: String(viewport?.height ?? ''),
    server: proxy?.server ?? '',
    username: proxy?.username ?? '',
    password: '',
  });
  const [usesProxy, setUsesProxy] = useState(proxy?.active ?? false);
  const [credentials, setCredentials] = useState(() => profile?.credentials.map(draftOf) ?? []);
  const [error, setError] = useState<string>();
  const [isSaving, startSaving] = useTransition();
  const bind = (field: keyof typeof texts): ComponentProps<'input'> => ({
    value: texts[field],
    onChange: event => setTexts({ ...texts, [field]: event.target.value }),
    spellCheck: false,
    autoComplete: 'off',
  });

  function submit(event: FormEvent): void {
    event.preventDefault();
    const { name, displayName, icon, width, height, server, username, password } = texts;
    const config = {
      viewport: width ? { width: Number(width), height: Number(height) } : null,
      proxy: proxy || usesProxy ? { active: usesProxy, server, username, password: password || undefined } : null,
    };
    const edit = { name, displayName, icon, credentials: credentials.map(editOf), config };
    // The server knows a credential by its position.
    const named = (_: string, at: string, field: string): string =>
      `The ${field} of “${credentials[Number(at)]?.label}”`;
    setError(undefined);
    startSaving(() =>
      (profile ? updateProfile(profile.name, edit) : createProfile(edit)).then(onDone, (failure: unknown) =>
        setError(messageOf(failure).replace(/`credentials\[(\d+)\]\.(\w+)`/, named)),
      ),
    );
  }

  return (
    <form onSubmit={submit} className="flex flex-col gap-5">
      {profile?.unsaved.map(sentence => (
        <Banner key={sentence} tone="warning" icon={TriangleAlert} className="rounded-lg">
          {sentence}
        </Banner>
      ))}
      <div className="grid grid-cols-[1fr_1fr_4rem] gap-3">
        <Field label="Name" hint="For --profile and the API. It cannot change.">
          <Input {...bind('name')} required maxLength={100} placeholder="work" disabled={!!profile} />
        </Field>
        <Field label="Display name">
          <Input {...bind('displayName')} maxLength={100} placeholder={texts.name} />
        </Field>
        <Field label="Icon">
          <Input {...bind('icon')} maxLength={16} className="text-center" />
        </Field>
      </div>
      <CredentialList drafts={credentials} onChange={setCredentials} />
      <div className="grid grid-cols-3 gap-3 border-t pt-4">
        <Field label="Viewport width">
          <Input {...side} {...bind('width')} placeholder="1280" required={!!texts.height} />
        </Field>
        <Field label="Viewport height">
          <Input {...side} {...bind('height')} placeholder="720" required={!!texts.width} />
        </Field>
        <Field label="Use a proxy">
          <Switch checked={usesProxy} onCheckedChange={setUsesProxy} className="mt-1.5" />
        </Field>
        {usesProxy && (
          <>
            <Field label="Proxy server">
              <Input {...bind('server')} required={!proxy?.type} placeholder="http://host:8080" />
            </Field>
            <Field label="Proxy username">
              <Input {...bind('username')} />
            </Field>
            <Field label="Proxy password">
              <SecretInput {...bind('password')} isSaved={!!proxy?.username} />
            </Field>
          </>
        )}
      </div>
      {error && (
        <Banner tone="danger" icon={CircleAlert} className="rounded-lg">
          {error}
        </Banner>
      )}
      <DialogActions className="mt-0">
        <Button onClick={onDone}>Cancel</Button>
        <Button type="submit" variant="primary" busy={isSaving}>
          {profile ? 'Save' : 'Create profile'}
        </Button>
      </DialogActions>
    </form>
  );
}
