import type { ReactNode } from 'react';
import { Select } from '../ui';

/** The New Session dialog puts it in a `Field`, which labels the `Select`. */
export function ProfilePicker(props: { value?: string; onChange: (name: string | undefined) => void }): ReactNode {
  return (
    <Select
      value={props.value ?? ''}
      onChange={name => props.onChange(name || undefined)}
      options={[{ value: '', label: 'No profile' }]}
    />
  );
}
