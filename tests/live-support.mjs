// A person at the live view: a real Chromium, driven by Playwright.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after } from 'node:test';
import WebSocket from 'ws';
import { newPage } from './playground-support.mjs';
import { eventually, Home, siteFor } from './support.mjs';

let home;
after(async () => (await home)?.close());

/** The server that the tests of one file share. */
export const sharedHome = () => (home ??= (async (made = new Home()) => made.serve().then(() => made))());

/** The colour of a canvas, at fractions of its width and height: 'red', 'lime', 'blue', 'white' or 'black'. */
export async function colourOf(canvas, across = 0.9, down = 0.9) {
  const pixel = await canvas.evaluate((own, [x, y]) => [...own.getContext('2d').getImageData(own.width * x, own.height * y, 1, 1).data], [across, down]);
  return nameColour(pixel);
}

export const nameColour = pixel =>
  ({ 100: 'red', '010': 'lime', '001': 'blue', 111: 'white', '000': 'black' })[[...pixel].slice(0, 3).map(part => Number(part > 127)).join('')];

export class Viewer {
  /** `size` is that of the page it shows, in CSS pixels. */
  static async open(context, url, { size = [1280, 720], ...options } = {}) {
    const page = await newPage(context, { viewport: { width: 1100, height: 720 }, ...options });
    await page.goto(url);
    await page.locator('canvas').waitFor();
    return Object.assign(new Viewer(), { page, size, canvas: page.locator('canvas'), keyboard: page.keyboard, mouse: page.mouse });
  }

  /** Where a point of the page is in the viewer. */
  async at(x, y) {
    const box = await this.canvas.boundingBox();
    return [box.x + (x * box.width) / this.size[0], box.y + (y * box.height) / this.size[1]];
  }

  click = async (x, y, options) => this.mouse.click(...await this.at(x, y), options);
  button = name => this.page.getByRole('button', { name, exact: true });
  shows = (colour, ...place) => eventually(async () => assert.equal(await colourOf(this.canvas, ...place), colour));

  async drag(from, to, steps = 5) {
    await this.mouse.move(...await this.at(...from));
    await this.mouse.down();
    await this.mouse.move(...await this.at(...to), { steps });
    await this.mouse.up();
  }

  async visit(url) {
    await this.page.getByLabel('URL').fill(url);
    await this.keyboard.press('Enter');
  }
}

/** The stream itself. It says that it has drawn a picture only when told to. */
export async function stream(context, url) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/stream`);
  const [pictures, updates] = [[], []];
  socket.on('message', (data, isBinary) => (isBinary ? pictures.push(data) : updates.push(JSON.parse(data))));
  await once(socket, 'open');
  context.after(() => socket.terminate());
  return { socket, pictures, updates, send: message => socket.send(JSON.stringify(message)) };
}

/** An API session on the site's `/`, with the means to read its page and its log. */
export async function sessionOn(context, pages, { home, ...body } = {}) {
  const site = await siteFor(context, pages);
  home ??= await sharedHome();
  const session = await home.session({ initialUrl: site.url, ...body });
  context.after(() => home.rest('DELETE', `/sessions/${session.id}`).catch(() => {}));
  const reported = text => eventually(() => assert.ok(site.reports.includes(text), `${text} is not in ${JSON.stringify(site.reports)}`));
  const actions = async () => (await home.rest('GET', `/sessions/${session.id}/actions?limit=1000`)).actions;
  /** The person's finished entries must be these, each as `type target`. */
  const logged = lines => eventually(async () => {
    const own = (await actions()).filter(({ actor, status }) => actor === 'person' && status !== 'running');
    assert.deepEqual(own.map(({ type, target }) => `${type} ${target}`), lines);
    return own;
  });
  return { home, site, session, reported, actions, logged };
}
