import type { ReactNode } from 'react';
import { Select } from '../ui';
import { listProfiles, type ProfileSummary } from './api';
import { useLoaded } from './useLoaded';

function labelOf({ icon, name, displayName }: ProfileSummary): string {
  return `${icon} ${displayName}${displayName === name ? '' : ` (${name})`}`;
}

/** The New Session dialog puts it in a `Field`, which labels the `Select`. */
export function ProfilePicker(props: { value?: string; onChange: (name: string | undefined) => void }): ReactNode {
  const { data: profiles = [], error } = useLoaded(listProfiles);
  const options = profiles.map(profile => ({ value: profile.name, label: labelOf(profile) }));
  return (
    <>
      <Select
        value={props.value ?? ''}
        onChange={name => props.onChange(name || undefined)}
        options={[{ value: '', label: 'No profile' }, ...options]}
      />
      {error && (
        <p role="alert" className="text-xs text-danger">
          {error}
        </p>
      )}
    </>
  );
}
