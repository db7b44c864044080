import { CircleAlert, CircleCheck, KeyRound, Pencil, Plus, Trash2, Upload } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { messageOf } from '../lib/errors';
import { formatDate, plural } from '../lib/format';
import { Banner, Button, ConfirmDialog, DialogActions, EmptyState, Failure, IconButton } from '../ui';
import { deleteProfile, importFile, listProfiles, type ProfileSummary } from './api';
import { useLoaded } from './useLoaded';

/** `onEdit` gets no name for a new profile. */
export function ProfileList({ onEdit }: { onEdit: (name?: string) => void }): ReactNode {
  const { data: profiles, error, reload } = useLoaded(listProfiles);
  const [outcome, setOutcome] = useState<{ text: string; failed?: boolean }>();
  const report = (work: Promise<string>): void => {
    setOutcome(undefined);
    void work
      .then(
        text => setOutcome({ text }),
        (failure: unknown) => setOutcome({ text: messageOf(failure), failed: true }),
      )
      .then(reload);
  };

  if (error) return <Failure title="The profiles could not be loaded" error={error} retry={reload} />;
  return (
    <>
      {!profiles ? (
        <EmptyState title="Loading…" />
      ) : profiles.length === 0 ? (
        <EmptyState icon={KeyRound} title="No profiles yet">
          Create one, start a session with it and sign in. Later sessions start signed in.
        </EmptyState>
      ) : (
        <ul aria-label="Profiles" className="max-h-[50vh] divide-y overflow-y-auto rounded-lg border">
          {profiles.map(profile => (
            <Row key={profile.name} profile={profile} onEdit={onEdit} report={report} />
          ))}
        </ul>
      )}
      {outcome && (
        <Banner
          tone={outcome.failed ? 'danger' : 'success'}
          icon={outcome.failed ? CircleAlert : CircleCheck}
          className="mt-3 rounded-lg"
        >
          {outcome.text}
        </Banner>
      )}
      <DialogActions>
        <Button variant="primary" icon={Plus} onClick={() => onEdit()}>
          New profile
        </Button>
      </DialogActions>
    </>
  );
}

interface RowProps {
  profile: ProfileSummary;
  onEdit: (name: string) => void;
  report: (work: Promise<string>) => void;
}

function Row({ profile, onEdit, report }: RowProps): ReactNode {
  const { name, displayName, icon, credentialCount, hasCookies, lastUsed } = profile;
  const [isConfirming, setConfirming] = useState(false);
  const chooser = useRef<HTMLInputElement>(null);
  const facts = [
    plural(credentialCount, 'credential'),
    hasCookies ? 'has cookies' : 'no cookies',
    lastUsed ? `used ${formatDate(lastUsed)}` : 'never used',
  ];
  return (
    <li className="flex items-center gap-1 py-2 pr-2 pl-3">
      <span
        aria-hidden
        className="mr-2 grid size-9 shrink-0 place-items-center overflow-hidden rounded-lg bg-subtle text-lg"
      >
        {icon}
      </span>
      <div className="min-w-0 flex-1">
        <p className="truncate font-medium">
          <bdi>{displayName}</bdi>{' '}
          {displayName !== name && <code className="ml-1 text-xs font-normal text-muted">{name}</code>}
        </p>
        <p className="truncate text-xs text-muted">{facts.join(' · ')}</p>
      </div>
      <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => onEdit(name)} />
      <IconButton
        icon={Upload}
        label={`Import a password CSV or a storageState into ${name}`}
        onClick={() => chooser.current?.click()}
      />
      <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => setConfirming(true)} />
      <input
        ref={chooser}
        hidden
        type="file"
        accept=".csv,.tsv,.txt,.json"
        onChange={({ target }) => {
          const [file] = target.files ?? [];
          if (file) report(importFile(name, file));
          target.value = '';
        }}
      />
      <ConfirmDialog
        open={isConfirming}
        onOpenChange={setConfirming}
        title={`Delete ${name}?`}
        description="Its logins and credentials go with it. This cannot be undone."
        verb="Delete profile"
        onConfirm={() => report(deleteProfile(name).then(() => `Deleted ${name}.`))}
      />
    </li>
  );
}
