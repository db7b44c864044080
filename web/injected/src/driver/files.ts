// Files for a browser that cannot see our disk. They arrive in parts, and stay in memory.
import { elementAt, encloses } from './dom';
import { elementFor } from './identity';
import { nextFrame } from './motion';

let parts: Blob[] = [];
let files: File[] = [];

function takeFiles(): DataTransfer {
  const transfer = new DataTransfer();
  for (const file of files.splice(0)) transfer.items.add(file);
  return transfer;
}

function choose(input: HTMLInputElement, chosen: FileList): void {
  input.files = chosen;
  input.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  input.dispatchEvent(new Event('change', { bubbles: true }));
}

export const fileMethods = {
  forgetFiles(): void {
    [parts, files] = [[], []];
  },

  addFilePart(base64: string): void {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    parts.push(new Blob([bytes]));
  },

  endFile(name: string, type: string, lastModified: number): void {
    files.push(new File(parts.splice(0), name, { type, lastModified }));
  },

  /** With no files, it is cancelled. */
  answerChooser(input: HTMLInputElement): void {
    if (files.length) choose(input, takeFiles().files);
    else input.dispatchEvent(new Event('cancel', { bubbles: true }));
  },

  /** False if nothing there takes a drop. */
  async dropFiles(id: number, texts: Record<string, string>): Promise<boolean> {
    const element = elementFor(id);
    const dataTransfer = takeFiles();
    for (const [type, text] of Object.entries(texts)) dataTransfer.setData(type, text);
    const { x, y, width, height } = element.getBoundingClientRect();
    const [clientX, clientY] = [x + width / 2, y + height / 2];
    const init = { dataTransfer, clientX, clientY, bubbles: true, cancelable: true, composed: true };
    // A zone often lays an element over itself when a drag enters, and that one gets the drop.
    const isInSight = encloses(element, elementAt(clientX, clientY) ?? element);
    const under = (): Element => (isInSight && elementAt(clientX, clientY)) || element;
    const isHandled = (type: string): boolean => !under().dispatchEvent(new DragEvent(type, init));
    isHandled('dragenter');
    await nextFrame().then(nextFrame);
    const input = under();
    const isInput = input instanceof HTMLInputElement && input.type === 'file' && !input.disabled;
    if (!isHandled('dragover') && !isInput) {
      isHandled('dragleave');
      return false;
    }
    if (!isHandled('drop') && isInput) choose(input, dataTransfer.files);
    return true;
  },
};
