import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { Toast } from 'radix-ui';
import type { ReactNode } from 'react';
import { create } from 'zustand';
import { messageOf } from '../lib/errors';
import { Button } from './Button';
import { Message } from './Message';

const MOST_SHOWN = 3;

interface Notice {
  text: string;
  failed: boolean;
}

const useNotices = create<Notice[]>(() => []);
const without = (text: string): Notice[] => useNotices.getState().filter(notice => notice.text !== text);
const show = (notice: Notice): void => useNotices.setState([...without(notice.text), notice].slice(-MOST_SHOWN), true);

export const toast = {
  success: (text: string): void => show({ text, failed: false }),
  /** Takes whatever was thrown: `promise.catch(toast.error)`. */
  error: (error: unknown): void => show({ text: messageOf(error), failed: true }),
};

export function Toaster(): ReactNode {
  return (
    <Toast.Provider>
      {useNotices().map(({ text, failed }) => (
        <Toast.Root
          key={text}
          asChild
          duration={failed ? 10_000 : 4000}
          onOpenChange={() => useNotices.setState(without(text), true)}
        >
          <div className="flex animate-appear items-center gap-2.5 rounded-lg border bg-raised py-2 pr-2 pl-3 shadow-popup">
            {failed ? <CircleAlert className="text-danger" /> : <CircleCheck className="text-success" />}
            <Toast.Description className="line-clamp-6 flex-1 wrap-anywhere">
              <Message text={text} />
            </Toast.Description>
            <Toast.Close asChild>
              <Button aria-label="Dismiss" icon={X} variant="ghost" size="sm" className="px-1.5" />
            </Toast.Close>
          </div>
        </Toast.Root>
      ))}
      <Toast.Viewport asChild>
        <div className="fixed bottom-4 left-1/2 z-50 flex w-96 max-w-[90vw] -translate-x-1/2 flex-col gap-2 outline-none" />
      </Toast.Viewport>
    </Toast.Provider>
  );
}
