import { KeyRound, Sparkles } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Setup } from './store';

const TASKS = [
  'Summarise this page',
  'Extract the headings on this page as a table',
  'Go to news.ycombinator.com and list the top five stories',
  'Take a screenshot and point out any layout problems',
];
const COMMANDS = ['/navigate example.com', '/extract a --multiple', '/screenshot', '/help'];
const SETTINGS = {
  Anthropic: 'export ANTHROPIC_API_KEY=…\nonebrowser open',
  'OpenAI, Ollama or llama.cpp':
    'export OPENAI_BASE_URL=http://localhost:11434/v1\nexport OPENAI_API_KEY=…  # if it needs one\nexport ONEBROWSER_MODEL=…\nonebrowser open',
};

/** An empty thread. */
export function Welcome({ setup, onPick }: { setup: Setup; onPick: (message: string) => void }): ReactNode {
  const Icon = setup.model ? Sparkles : KeyRound;
  return (
    <div className="my-auto space-y-4">
      <div className="text-center">
        <div className="mx-auto mb-3 grid size-10 place-items-center rounded-xl bg-accent-soft text-accent">
          <Icon aria-hidden className="size-5" />
        </div>
        <p className="font-semibold">{setup.model ? 'What should the browser do?' : 'No model is set up'}</p>
        <p className="mt-1 text-muted">
          {setup.model
            ? 'Say it in your own words, and watch it happen.'
            : (setup.problem ?? 'Run one of these in a terminal.')}
        </p>
      </div>
      {!setup.model && (
        <>
          {Object.entries(SETTINGS).map(([provider, lines]) => (
            <div key={provider}>
              <p className="mb-1 text-xs font-medium">{provider}</p>
              <pre className="rounded-lg bg-subtle p-2.5 font-mono text-[0.6875rem] leading-4.5 break-all whitespace-pre-wrap">
                {lines}
              </pre>
            </div>
          ))}
          <p className="mb-1.5 text-xs font-medium">Commands work without a model</p>
        </>
      )}
      <ul aria-label="Suggestions" className={setup.model ? 'space-y-1.5' : 'flex flex-wrap gap-1.5 font-mono text-xs'}>
        {(setup.model ? TASKS : COMMANDS).map(message => (
          <li key={message}>
            <button
              type="button"
              onClick={() => onPick(message)}
              className="w-full rounded-lg border px-3 py-2 text-left hover:bg-subtle"
            >
              {message}
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
