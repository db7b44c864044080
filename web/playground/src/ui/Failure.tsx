import { RotateCw, TriangleAlert } from 'lucide-react';
import { Component, useTransition, type ReactNode } from 'react';
import { messageOf } from '../lib/errors';
import { Button } from './Button';
import { EmptyState } from './EmptyState';
import { Message } from './Message';

interface FailureProps {
  title: string;
  error: string;
  retry: () => Promise<void> | void;
}

/** Fills a pane that could not be loaded. */
export function Failure({ title, error, retry }: FailureProps): ReactNode {
  const [isRetrying, startRetry] = useTransition();
  const action = (
    <Button icon={RotateCw} busy={isRetrying} onClick={() => startRetry(retry)}>
      Retry
    </Button>
  );
  return (
    <EmptyState icon={TriangleAlert} tone="danger" title={title} action={action}>
      <Message text={error} />
    </EmptyState>
  );
}

/** Keeps a fault in one pane from blanking the whole page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: string }> {
  state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown): { error: string } {
    return { error: messageOf(error) };
  }

  render(): ReactNode {
    const { error } = this.state;
    if (error === undefined) return this.props.children;
    return <Failure title="This could not be shown" error={error} retry={() => this.setState({ error: undefined })} />;
  }
}
