import { ShieldQuestion } from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import { onNotification } from '../api/events';
import { Banner, Button, toast } from '../ui';
import { answerApproval, listApprovals } from './api';
import { useLoaded } from './useLoaded';

const MOST_SHOWN = 3;

/** What agents have asked for that only a person can allow. The oldest stay on top, so no button moves under the pointer. */
export function Approvals(): ReactNode {
  const { data: approvals = [], reload } = useLoaded(listApprovals);
  const isShown = approvals.length > 0;
  useEffect(() => {
    const names = [
      'approvals.changed',
      'connected',
      'lagged',
      ...(isShown ? (['session.closed'] as const) : []),
    ] as const;
    const stops = names.map(name => onNotification(name, reload));
    return () => stops.forEach(stop => stop());
  }, [reload, isShown]);

  if (!isShown) return null;
  return (
    <section aria-label="Requests from agents">
      {approvals.slice(0, MOST_SHOWN).map(({ id, request }) => {
        const answer = (allow: boolean): void => void answerApproval(id, allow).catch(toast.error).finally(reload);
        const action = (
          <>
            <Button size="sm" onClick={() => answer(false)}>
              Deny
            </Button>
            <Button size="sm" variant="primary" onClick={() => answer(true)}>
              Allow
            </Button>
          </>
        );
        return (
          <Banner key={id} tone="warning" icon={ShieldQuestion} action={action} className="border-b">
            {request}
          </Banner>
        );
      })}
    </section>
  );
}
