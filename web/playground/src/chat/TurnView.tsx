import { Check, CircleAlert, CircleMinus, FileDown, Hand, RotateCcw, X } from 'lucide-react';
import { memo, useState, type ReactNode } from 'react';
import { api, unwrap } from '../api/client';
import { formatDuration } from '../lib/format';
import { saveFile } from '../lib/save';
import { Banner, Button, Dialog, Spinner, toast } from '../ui';
import { Extraction } from './Extraction';
import { Markdown } from './Markdown';
import { resume, send } from './store';
import type { Item, Step, Turn } from './transcript';

const isOpen = (step: Step): boolean => step.duration === undefined && step.error === undefined;

function Status({ step, running }: { step: Step; running: boolean }): ReactNode {
  if (step.error !== undefined) return <X role="img" aria-label="Failed" className="size-3.5 text-danger" />;
  if (!isOpen(step)) return <Check role="img" aria-label="Done" className="size-3.5 text-success" />;
  if (running) return <Spinner label="Running" className="size-3.5 text-accent" />;
  return <CircleMinus role="img" aria-label="Cut short" className="size-3.5 text-muted" />;
}

function StepView({ step, running }: { step: Step; running: boolean }): ReactNode {
  if (step.type === 'ask_person' && running && isOpen(step)) {
    const action = (
      <Button size="sm" onClick={resume}>
        Continue
      </Button>
    );
    return (
      <Banner tone="warning" icon={Hand} action={action} className="rounded-lg py-2.5">
        <p className="font-medium">{step.target}</p>
        <p className="text-xs">Take control in the live view. The agent goes on when you hand back.</p>
      </Banner>
    );
  }
  return (
    <div className="rounded-md bg-canvas px-2.5 py-1.5 text-xs">
      <div className="flex items-center gap-2">
        <Status step={step} running={running} />
        <span className="font-medium whitespace-nowrap first-letter:uppercase">{step.type.replaceAll('_', ' ')}</span>
        <span title={step.target} className="min-w-0 flex-1 truncate font-mono text-muted">
          {step.target}
        </span>
        {step.duration !== undefined && (
          <span className="whitespace-nowrap text-muted tabular-nums">{formatDuration(step.duration)}</span>
        )}
      </div>
      {step.error && (
        <p title={step.error} className="mt-1 line-clamp-4 pl-5.5 wrap-anywhere whitespace-pre-wrap text-danger">
          {step.error}
        </p>
      )}
    </div>
  );
}

function Screenshot({ source }: { source: string }): ReactNode {
  const [enlarged, setEnlarged] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setEnlarged(true)} className="block overflow-hidden rounded-lg border">
        <img src={source} alt="Screenshot" className="max-h-64 max-w-full" />
      </button>
      <Dialog title="Screenshot" open={enlarged} onOpenChange={setEnlarged} className="w-fit max-w-[90vw]">
        <img src={source} alt="The page as the agent saw it" className="rounded-lg border" />
      </Dialog>
    </>
  );
}

async function saveDownload(id: string, name: string): Promise<void> {
  const route = '/api/browser-automation/sessions/{id}/downloads/{name}';
  saveFile(name, await unwrap(api.GET(route, { params: { path: { id, name } }, parseAs: 'blob' })));
}

const ItemView = memo(function ItemView({ item, running }: { item: Item; running: boolean }): ReactNode {
  switch (item.kind) {
    case 'text':
      return (
        <div className="py-1.5">
          <Markdown text={item.text} />
        </div>
      );
    case 'action':
      return <StepView step={item} running={running} />;
    case 'screenshot':
      return <Screenshot source={item.source} />;
    case 'extraction':
      return <Extraction data={item.data} />;
    case 'download':
      return (
        <Button
          icon={FileDown}
          className="max-w-full"
          onClick={() => void saveDownload(item.sessionId, item.filename).catch(toast.error)}
        >
          <span className="truncate">{item.filename}</span>
        </Button>
      );
  }
});

interface TurnProps {
  turn: Turn;
  running: boolean;
  canRetry: boolean;
}

function Ending({ turn, running, canRetry }: TurnProps): ReactNode {
  const last = turn.items.at(-1);
  if (running) {
    if (last?.kind === 'action' && isOpen(last)) return null;
    return (
      <p className="flex gap-2 py-1 text-xs wrap-anywhere text-muted">
        <Spinner className="mt-px size-3.5" />
        {turn.delay ? `${turn.delay} Trying again…` : 'Working…'}
      </p>
    );
  }
  const retry = canRetry && (
    <Button size="sm" icon={RotateCcw} onClick={() => send(turn.message)}>
      Retry
    </Button>
  );
  const error = turn.error ?? (turn.ending ? undefined : 'The turn was cut short.');
  if (error) {
    return (
      <Banner tone="danger" icon={CircleAlert} action={retry} className="rounded-lg py-2 whitespace-pre-wrap">
        {error}
      </Banner>
    );
  }
  return (
    turn.ending === 'stopped' && (
      <p className="flex min-h-7 items-center justify-between text-xs text-muted">Stopped. {retry}</p>
    )
  );
}

export const TurnView = memo(function TurnView(props: TurnProps): ReactNode {
  const { turn, running } = props;
  return (
    <div className="space-y-1.5">
      <p className="mb-3 ml-auto w-fit max-w-[88%] rounded-xl rounded-br-sm bg-accent-soft px-3 py-2 wrap-anywhere whitespace-pre-wrap">
        <span className="sr-only">You: </span>
        {turn.message}
      </p>
      {turn.items.map((item, index) => (
        <ItemView key={index} item={item} running={running} />
      ))}
      <Ending {...props} />
    </div>
  );
});
