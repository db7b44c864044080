import { useCallback, useState, type ReactNode } from 'react';
import { Dialog, EmptyState, Failure, type Openable } from '../ui';
import { readProfile } from './api';
import { ProfileForm } from './ProfileForm';
import { ProfileList } from './ProfileList';
import { useLoaded } from './useLoaded';

export function ProfilesDialog(dialog: Openable): ReactNode {
  // Without a name, a new one.
  const [editing, setEditing] = useState<{ name?: string }>();
  const showList = (): void => setEditing(undefined);
  if (editing) {
    const { name } = editing;
    return (
      <Dialog
        key="form"
        open
        onOpenChange={showList}
        title={name ? `Edit ${name}` : 'New Profile'}
        className="max-w-2xl"
      >
        {name ? <Editor name={name} onDone={showList} /> : <ProfileForm onDone={showList} />}
      </Dialog>
    );
  }
  return (
    <Dialog
      key="list"
      {...dialog}
      title="Profiles"
      description="A profile keeps logins between sessions, and credentials that agents can type but never see."
      className="max-w-xl"
    >
      <ProfileList onEdit={name => setEditing({ name })} />
    </Dialog>
  );
}

function Editor({ name, onDone }: { name: string; onDone: () => void }): ReactNode {
  const { data: profile, error, reload } = useLoaded(useCallback(() => readProfile(name), [name]));
  if (error) return <Failure title="The profile could not be opened" error={error} retry={reload} />;
  return profile ? <ProfileForm profile={profile} onDone={onDone} /> : <EmptyState title="Opening…" />;
}
