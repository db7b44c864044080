// The questions that Chromium would ask in a window of its own.

import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { Button, DialogActions, Field, Input, toast } from '../ui';
import type { Connection } from './Connection';
import { LARGEST_UPLOAD_MB, type Prompt } from './messages';

interface PromptCardProps {
  connection: Connection;
  prompt: Prompt;
  disabled: boolean;
  /** Whether the person is using the page. If not, the question is an agent's, and must not take the focus. */
  isAwaited: () => boolean;
  onAnswered: () => void;
}

interface Wording {
  title: string;
  text: string;
  yes: string;
  no?: string;
}

function wordingOf(prompt: Prompt): Wording {
  if (prompt.kind === 'files') {
    const files = prompt.multiple ? 'files' : 'a file';
    const text = `Choose from this computer, up to ${LARGEST_UPLOAD_MB} MB.`;
    return { title: `The page asks for ${files}`, text, yes: `Choose ${files}`, no: 'Cancel' };
  }
  if (prompt.kind === 'signIn') {
    const text = prompt.wasRefused
      ? 'That was not accepted. Try again.'
      : prompt.realm && `The site says: ${prompt.realm}`;
    return { title: `Sign in to ${prompt.origin}`, text, yes: 'Sign in', no: 'Cancel' };
  }
  if (prompt.type === 'beforeunload')
    return { title: 'Leave this page?', text: 'Changes that you made may not be saved.', yes: 'Leave', no: 'Stay' };
  return {
    title: 'The page says',
    text: prompt.message,
    yes: 'OK',
    no: prompt.type === 'alert' ? undefined : 'Cancel',
  };
}

/** It covers only the page: the tabs and the address bar go on working. */
export function PromptCard({ connection, prompt, disabled, isAwaited, onAnswered }: PromptCardProps): ReactNode {
  const [form, picker, id] = [useRef<HTMLFormElement>(null), useRef<HTMLInputElement>(null), useId()];
  const [takesFocus] = useState(isAwaited);
  const [isSending, setSending] = useState(false);
  const { title, text, yes, no } = wordingOf(prompt);

  useEffect(() => {
    if (!takesFocus) return;
    const first = form.current?.querySelector<HTMLElement>('input:not([hidden]), [type=submit]');
    first?.focus();
    if (first instanceof HTMLInputElement) first.select();
    if (navigator.userActivation.isActive) picker.current?.click();
  }, [takesFocus, form, picker]);

  const upload = (files: File[]): void => {
    setSending(true);
    connection
      .upload(files)
      .then(onAnswered, toast.error)
      .finally(() => setSending(false));
  };
  const answer = (accept: boolean): void => {
    if (prompt.kind === 'files') return accept ? picker.current?.click() : upload([]);
    const fields = new FormData(form.current!);
    const field = (name: string): string => (fields.get(name) as string | null) ?? '';
    connection.do(
      prompt.kind === 'dialog'
        ? { type: 'dialog', accept, text: field('answer') }
        : { type: 'signIn', credentials: accept ? [field('username'), field('password')] : null },
    );
    onAnswered();
  };

  return (
    <div
      role={prompt.kind === 'dialog' ? 'alertdialog' : 'dialog'}
      aria-labelledby={`${id}-title`}
      aria-describedby={`${id}-text`}
      onKeyDown={event => event.key === 'Escape' && answer(false)}
      className="absolute inset-x-4 top-6 mx-auto max-h-[calc(100%-3rem)] max-w-md animate-appear overflow-y-auto rounded-xl border bg-raised p-5 shadow-popup"
    >
      <form
        ref={form}
        onSubmit={event => {
          event.preventDefault();
          answer(true);
        }}
      >
        <fieldset disabled={disabled} className="min-w-0">
          <p id={`${id}-title`} className="text-base font-semibold wrap-anywhere">
            {title}
          </p>
          <p id={`${id}-text`} className="mt-1 wrap-anywhere whitespace-pre-wrap text-muted">
            {text}
          </p>
          {prompt.kind === 'dialog' && prompt.type === 'prompt' && (
            <Input
              name="answer"
              aria-label="Answer"
              autoComplete="off"
              defaultValue={prompt.suggestion}
              className="mt-4"
            />
          )}
          {prompt.kind === 'signIn' && (
            <>
              <Field label="Username" className="mt-4">
                <Input name="username" autoComplete="off" autoCapitalize="off" />
              </Field>
              <Field label="Password" className="mt-3">
                <Input name="password" type="password" autoComplete="off" />
              </Field>
            </>
          )}
          {prompt.kind === 'files' && (
            <input
              ref={picker}
              hidden
              type="file"
              multiple={prompt.multiple}
              onChange={({ target }) => {
                if (target.files?.length) upload([...target.files]);
                target.value = '';
              }}
            />
          )}
          <DialogActions>
            {no && <Button onClick={() => answer(false)}>{no}</Button>}
            <Button type="submit" variant="primary" busy={isSending}>
              {yes}
            </Button>
          </DialogActions>
        </fieldset>
      </form>
    </div>
  );
}
