import type { ReactNode } from 'react';

/** A message of the server's, which puts names and commands in backticks. It stays text. */
export function Message({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
