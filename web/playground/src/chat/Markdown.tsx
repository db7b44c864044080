import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { cn } from '../ui';

/** A relative link would lead into the playground itself. */
const onlyWeb = (url: string): string | undefined => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined);

const heading: Components['h1'] = ({ children }) => <p className="font-semibold">{children}</p>;

const components: Components = {
  // Loading an image would send whatever its URL holds, and a page may have talked the model into writing it.
  img: ({ alt }) => <span className="text-muted">[image{alt && `: ${alt}`}]</span>,
  a: ({ href, children }) =>
    href ? (
      <a href={href} title={href} target="_blank" rel="noreferrer" className="text-accent underline">
        {children}
      </a>
    ) : (
      children
    ),
  pre: ({ children }) => (
    <pre tabIndex={0} className="max-h-72 overflow-auto rounded-lg bg-subtle p-2.5 whitespace-pre-wrap [&>code]:p-0">
      {children}
    </pre>
  ),
  table: ({ children }) => (
    <div tabIndex={0} className="overflow-x-auto">
      <table>{children}</table>
    </div>
  ),
  input: ({ checked }) => (checked ? '☑' : '☐'),
  ...Object.fromEntries(['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map(tag => [tag, heading])),
};

/** A model's words. HTML in them stays text. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return (
    <div
      className={cn(
        'space-y-2 wrap-anywhere [&_blockquote]:border-l-2 [&_blockquote]:pl-3 [&_blockquote]:text-muted',
        '[&_li]:my-0.5 [&_ol]:list-decimal [&_ol]:pl-5 [&_ul]:list-disc [&_ul]:pl-5',
        '[&_code]:rounded [&_code]:bg-subtle [&_code]:font-mono [&_code]:text-xs [&_:not(pre)>code]:px-1',
        '[&_:is(td,th)]:border [&_:is(td,th)]:px-2 [&_:is(td,th)]:py-1 [&_table]:wrap-normal [&_th]:text-left',
      )}
    >
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components} urlTransform={onlyWeb}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
