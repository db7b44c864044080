/** Draws JPEG pictures on a canvas. One that is ready after a later one is dropped. */
export class Painter {
  #canvas: HTMLCanvasElement | null = null;
  #picture?: ImageBitmap;
  #begun = 0;
  #shown = 0;

  /** For the canvas's `ref`. */
  readonly attach = (canvas: HTMLCanvasElement | null): void => {
    this.#canvas = canvas;
    this.#draw();
  };

  /** Resolves to the picture, unless it was dropped or cannot be read. */
  async paint(jpeg: Blob): Promise<ImageBitmap | undefined> {
    const number = ++this.#begun;
    const picture = await createImageBitmap(jpeg).catch(() => undefined);
    if (!picture || number < this.#shown) return void picture?.close();
    this.#picture?.close();
    [this.#picture, this.#shown] = [picture, number];
    this.#draw();
    return picture;
  }

  #draw(): void {
    const [canvas, picture] = [this.#canvas, this.#picture];
    if (!canvas || !picture) return;
    if (canvas.width !== picture.width || canvas.height !== picture.height)
      [canvas.width, canvas.height] = [picture.width, picture.height];
    canvas.getContext('2d', { alpha: false })?.drawImage(picture, 0, 0);
  }
}
