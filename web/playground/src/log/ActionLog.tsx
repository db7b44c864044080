import { ListChecks, ListFilter } from 'lucide-react';
import { memo, useMemo, type ReactNode } from 'react';
import type { Action } from '../api/types';
import { plural } from '../lib/format';
import { commands, useStore } from '../store';
import { filterActions, type LogFilter } from '../store/log';
import { Button, EmptyState, Failure, Select } from '../ui';
import { ActionList } from './ActionList';

export const ActionLog = memo(function ActionLog(): ReactNode {
  const actions = useStore(state => state.actions);
  const load = useStore(state => state.logLoad);
  const filter = useStore(state => state.logFilter);
  const shown = useMemo(() => filterActions(actions, filter), [actions, filter]);

  if (load.status === 'loading') return <EmptyState title="Loading the log…" />;
  if (load.status === 'failed') {
    return <Failure title="The log could not be loaded" error={load.error} retry={commands.loadLog} />;
  }
  if (actions.length === 0) {
    return (
      <EmptyState icon={ListChecks} title="No actions">
        Each step of an agent, a test or a person appears here as it starts.
      </EmptyState>
    );
  }
  const clear = <Button onClick={() => commands.filterLog({ type: '', actor: '' })}>Clear filters</Button>;
  return (
    <>
      <div className="grid shrink-0 grid-cols-2 gap-2 border-b px-3 py-2">
        <Filter by="type" value={filter.type} actions={actions} />
        <Filter by="actor" value={filter.actor} actions={actions} />
      </div>
      {shown.length > 0 ? (
        <ActionList key={JSON.stringify(filter)} actions={shown} />
      ) : (
        <EmptyState icon={ListFilter} title="No action matches" action={clear} />
      )}
      <p className="shrink-0 border-t px-3 py-2 text-xs text-muted tabular-nums">
        {shown.length < actions.length && `${shown.length.toLocaleString()} of `}
        {plural(actions.length, 'action')}
      </p>
    </>
  );
});

function Filter({ by, value, actions }: { by: keyof LogFilter; value: string; actions: Action[] }): ReactNode {
  const values = new Set([value, '']);
  actions.forEach(action => values.add(action[by]));
  return (
    <Select
      aria-label={`Filter by ${by}`}
      className="h-7"
      value={value}
      onChange={chosen => commands.filterLog({ [by]: chosen })}
      options={[...values].sort().map(one => ({ value: one, label: one || `All ${by}s` }))}
    />
  );
}
