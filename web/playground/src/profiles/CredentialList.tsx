import { Plus, Trash2 } from 'lucide-react';
import { useState, type ComponentProps, type ReactNode } from 'react';
import type { Schemas } from '../api/types';
import { Button, Field, IconButton, Input } from '../ui';

/** An import may bring thousands, and the rest are found by searching. */
const MOST_SHOWN = 5;

type Texts = Record<'label' | 'username' | 'password' | 'domain' | 'totpSecret', string>;

interface Draft extends Texts {
  key: number;
  saved?: Schemas['CredentialInfo'];
}

let lastKey = 0;

export function draftOf(saved?: Schemas['CredentialInfo']): Draft {
  const { label = '', username = '', domain } = saved ?? {};
  return { key: ++lastKey, saved, label, username, domain: domain ?? '', password: '', totpSecret: '' };
}

/** A secret that was left empty is not sent, and so stays. */
export function editOf({ saved, label, username, password, domain, totpSecret }: Draft): Schemas['CredentialEdit'] {
  // One that a person has bound in the meantime keeps its domain.
  const changedDomain = domain === (saved?.domain ?? '') && saved ? undefined : domain;
  return {
    label,
    previousLabel: saved?.label ?? '',
    username,
    password: password || undefined,
    domain: changedDomain,
    totpSecret: totpSecret || undefined,
  };
}

/** The server never sends a secret back, so a saved one is only a placeholder. */
export function SecretInput({ isSaved, ...rest }: ComponentProps<'input'> & { isSaved?: boolean }): ReactNode {
  return (
    <Input {...rest} type="password" autoComplete="new-password" placeholder={isSaved ? '•••••••• (saved)' : ''} />
  );
}

export function CredentialList({
  drafts,
  onChange,
}: {
  drafts: Draft[];
  onChange: (drafts: Draft[]) => void;
}): ReactNode {
  const [query, setQuery] = useState('');
  const saved = drafts.filter(draft => draft.saved);
  const found = saved.filter(({ saved: info }) =>
    [info?.label, info?.username, info?.domain].join('\n').toLowerCase().includes(query.trim().toLowerCase()),
  );
  const shown = [...found.slice(0, MOST_SHOWN), ...drafts.filter(draft => !draft.saved)];
  return (
    <section aria-label="Credentials" className="flex flex-col gap-3 border-t pt-4">
      <div className="flex items-center gap-3">
        <div className="min-w-0 flex-1">
          <h3 className="font-semibold">Credentials</h3>
          <p className="text-xs text-muted">Agents know each by its label, and can type it only on its domain.</p>
        </div>
        <Button size="sm" icon={Plus} onClick={() => onChange([...drafts, draftOf()])}>
          Add credential
        </Button>
      </div>
      {(saved.length > MOST_SHOWN || query) && (
        <Field label="Search" hint={`Showing ${Math.min(found.length, MOST_SHOWN)} of ${saved.length}.`}>
          <Input
            type="search"
            value={query}
            onChange={event => setQuery(event.target.value)}
            onKeyDown={event => event.key === 'Enter' && event.preventDefault()}
          />
        </Field>
      )}
      {shown.map(draft => (
        <Credential
          key={draft.key}
          draft={draft}
          onChange={changed => onChange(drafts.flatMap(one => (one === draft ? (changed ?? []) : one)))}
        />
      ))}
    </section>
  );
}

/** `onChange` gets nothing when it is removed. */
function Credential({ draft, onChange }: { draft: Draft; onChange: (draft?: Draft) => void }): ReactNode {
  const { saved } = draft;
  const name = saved?.label ?? 'the new credential';
  const bind = (field: keyof Texts): ComponentProps<'input'> => ({
    value: draft[field],
    onChange: event => onChange({ ...draft, [field]: event.target.value }),
    spellCheck: false,
    autoComplete: 'off',
  });
  return (
    <div
      role="group"
      aria-label={saved?.label ?? 'New credential'}
      className="flex items-start gap-1 rounded-lg border p-3 pr-1.5"
    >
      <div className="grid flex-1 grid-cols-6 gap-3">
        <Field label="Label" className="col-span-3">
          <Input {...bind('label')} required placeholder="github" autoFocus={!saved} />
        </Field>
        <Field label="Domain" className="col-span-3">
          <Input {...bind('domain')} placeholder="Ask me on first use" />
        </Field>
        <Field label="Username" className="col-span-2">
          <Input {...bind('username')} />
        </Field>
        <Field label="Password" className="col-span-2">
          <SecretInput {...bind('password')} isSaved={!!saved} required={!saved && !draft.totpSecret} />
        </Field>
        <Field label="TOTP secret" className="col-span-2">
          <SecretInput {...bind('totpSecret')} isSaved={saved?.hasTotp} />
        </Field>
      </div>
      <IconButton icon={Trash2} size="sm" label={`Remove ${name}`} className="-mt-1" onClick={() => onChange()} />
    </div>
  );
}
