// Overhears a test worker as it tells its runner of each step, for the session's action log.
import { stripVTControlCharacters } from 'node:util';

/** The part of the worker's `stepBegin` and `stepEnd` that we read. */
interface Payload {
  readonly stepId: string;
  readonly category?: string;
  readonly title?: string;
  readonly subtitle?: string;
  readonly params?: { url?: string };
  readonly location?: { file: string; line: number };
  readonly error?: { message?: string };
}

/** Matches `Step` in crates/proxy/src/steps.rs. */
export type Step =
  { began: { id: string; type: string; target: string; details: object } } | { ended: { id: string; error?: string } };

const PLUMBING = /^(Launch|Create (context|page)|Close (context|browser))/;
/** As in `Fill "text" getByLabel('Name')`. */
const TITLE = /^(.*?)(?: "(.*)")?(?: ((?:getBy\w+|locator|frameLocator)\(.*))?$/s;
/** The names that the same actions have in our own tools. */
const TYPES: [RegExp, string][] = [
  [/^(Navigate|Reload|Go )/, 'navigate'],
  [/^(Click|Double click|Tap|Check|Uncheck)/, 'click'],
  [/^(Fill|Type|Insert)/, 'type'],
  [/^(Press|Key)/, 'press_key'],
  [/^Wait/, 'wait'],
  [/^Get /, 'extract'],
];

function describe({ stepId, category, title = '', subtitle, params, location }: Payload): Step {
  const [, verb = '', quoted, locator] = TITLE.exec(title) ?? [];
  const isCheck = category === 'expect';
  const type = isCheck ? 'expect' : TYPES.find(([pattern]) => pattern.test(verb))?.[1];
  // What is typed may be a password.
  const said = type === 'type' || (type === 'press_key' && quoted?.length === 1) ? undefined : quoted;
  return {
    began: {
      id: stepId,
      type: type ?? verb.toLowerCase().replace(/\W+/g, '_').slice(0, 40),
      target: params?.url ?? subtitle ?? locator ?? said ?? (isCheck ? verb : ''),
      details: { step: said ? `${verb} "${said}"` : verb, at: location && `${location.file}:${location.line}` },
    },
  };
}

export function watchSteps(tell: (step: Step) => void): void {
  const send = process.send?.bind(process) as ((...all: unknown[]) => boolean) | undefined;
  if (!send) return;
  const running = new Set<string>();
  process.send = (message: { params?: { method?: string; params?: Payload } } | undefined, ...rest: unknown[]) => {
    const { method, params: step } = message?.params ?? {};
    const isAction = step?.category === 'pw:api' || step?.category === 'expect';
    if (method === 'stepBegin' && isAction && !PLUMBING.test(step.title ?? '')) {
      running.add(step.stepId);
      tell(describe(step));
    } else if (method === 'stepEnd' && step && running.delete(step.stepId)) {
      // The lines after the first repeat what was typed.
      const error = step.error && stripVTControlCharacters(step.error.message ?? 'It failed.').split('\n', 1)[0];
      tell({ ended: { id: step.stepId, error } });
    }
    return send(message, ...rest);
  };
}
