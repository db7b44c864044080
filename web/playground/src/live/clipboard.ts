/** Call soon after a key press. The older way comes first, as it also works in a frame and without HTTPS. */
export async function copyText(text: string): Promise<void> {
  let isCopied = false;
  const supply = (event: ClipboardEvent): void => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
    isCopied = true;
  };
  document.addEventListener('copy', supply);
  document.execCommand('copy');
  document.removeEventListener('copy', supply);
  if (!isCopied) await navigator.clipboard.writeText(text);
}
