import type { ReactNode } from 'react';
import { Dialog } from '../ui';

export function ProfilesDialog(props: { open: boolean; onOpenChange: (open: boolean) => void }): ReactNode {
  return (
    <Dialog title="Profiles" {...props}>
      {null}
    </Dialog>
  );
}
