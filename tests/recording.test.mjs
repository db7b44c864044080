// Recordings: their frames, the video, and the replay in a real browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { colourOf, nameColour, sessionOn } from './live-support.mjs';
import { assertAccessible, openPlayground } from './playground-support.mjs';
import { eventually, Home } from './support.mjs';

const palette = ['red', 'lime', 'blue'].map(colour => `<button onclick="document.body.style.background = '${colour}'">${colour}</button>`).join('');
const route = ({ id }, rest = '') => `/api/browser-automation/sessions/${id}/recording${rest}`;
const indexOf = async (home, session) => (await home.api(route(session))).json();
const bytesOf = async response => Buffer.from(await (await response).arrayBuffer());

/** The colour in the middle of each frame of a picture or a video. */
function coloursIn(input) {
  const pixels = execFileSync('ffmpeg', ['-v', 'error', '-i', '-', '-vf', 'crop=2:2,scale=1:1', '-fps_mode', 'passthrough', '-f', 'rawvideo', '-pix_fmt', 'rgb24', '-'], { input });
  return Array.from({ length: pixels.length / 3 }, (_, at) => nameColour(pixels.subarray(at * 3)));
}

const colourAt = async (home, session, at) => coloursIn(await bytesOf(home.api(route(session, `/frames/${at}`))))[0];

/** Returns the time of the frame that shows it. */
async function paint(home, session, colour) {
  await session.act('click', { target: colour });
  return eventually(async () => {
    const at = (await indexOf(home, session)).frames.at(-1) ?? assert.fail('no frame yet');
    assert.equal(await colourAt(home, session, at), colour);
    return at;
  });
}

test('the last change is recorded, however soon the session stops', async context => {
  const { home, session } = await sessionOn(context, palette);
  for (const target of ['red', 'lime', 'blue']) await session.act('click', { target });
  await home.rest('DELETE', `/sessions/${session.id}`);
  assert.equal(await colourAt(home, session, (await indexOf(home, session)).frames.at(-1)), 'blue');
});

test('a still page adds no frames, even with a blinking caret, and a busy one at most five a second', async context => {
  const { home, session } = await sessionOn(context, '<input autofocus>');
  const count = async () => (await indexOf(home, session)).frames.length;
  const settled = await eventually(async () => {
    const before = await count();
    await sleep(2500);
    assert.equal(await count(), before);
    return before;
  });
  await session.act('evaluate', { function: '() => void setInterval(() => { document.body.innerText = performance.now() }, 10)' });
  await eventually(async () => assert.ok(await count() > settled + 5));
  const { frames } = await indexOf(home, session);
  assert.ok(frames.every((at, index) => index === 0 || at - frames[index - 1] >= 199), String(frames));
});

test('it needs the token, and can be turned off', async context => {
  const { home, session } = await sessionOn(context, palette, { config: { recording: false } });
  for (const rest of ['', '/frames/0', '/video']) {
    assert.equal((await fetch(home.server.url + route(session, rest))).status, 401);
    assert.equal((await home.api(route(session, rest))).status, 404);
    assert.equal((await home.api(route({ id: '..%2F..' }, rest))).status, 404);
  }
  assert.ok(!fs.existsSync(`${home.state}/sessions/${session.id}`));
});

test('it outlasts a crash, and its video has each change at the right time', async context => {
  const home = Home.for(context);
  const server = await home.serve();
  const { site, session } = await sessionOn(context, palette, { home });
  const times = { red: await paint(home, session, 'red') };
  await sleep(1500);
  await session.act('tabs', { action: 'new', url: site.url });
  await session.act('resize', { width: 501, height: 901 });
  times.blue = await paint(home, session, 'blue');
  server.kill('SIGKILL');
  await once(server, 'exit');
  await home.serve();

  const response = await home.api(route(session, '/video'));
  assert.equal(response.headers.get('content-type'), 'video/mp4');
  const video = await bytesOf(response);
  fs.writeFileSync(`${home.path}/video.mp4`, video);
  const probed = JSON.parse(execFileSync('ffprobe', ['-v', 'error', '-of', 'json', '-show_streams', '-show_format', '-show_packets', `${home.path}/video.mp4`]));
  const [{ codec_name, pix_fmt, width, height }] = probed.streams;
  assert.deepEqual([codec_name, pix_fmt, width, height], ['h264', 'yuv420p', 1280, 720]);
  const [colours, { duration, frames }] = [coloursIn(video), await indexOf(home, session)];
  assert.ok(Math.abs(probed.format.duration * 1000 - duration) < 150, `${probed.format.duration} s for ${duration} ms`);
  for (const [colour, at] of Object.entries(times)) {
    const shown = probed.packets.findIndex(({ pts_time }) => Math.round(pts_time * 1000) === (at === frames[0] ? 0 : at));
    assert.equal(colours[shown], colour);
  }
});

test('the replay plays, seeks by keyboard and by the log, and saves a video that a browser plays', async context => {
  const { home, session } = await sessionOn(context, palette);
  for (const colour of ['red', 'lime', 'blue']) await paint(home, session, colour).then(() => sleep(500));
  await home.rest('DELETE', `/sessions/${session.id}`);
  const page = await openPlayground(context, home, { session: session.id });
  const replay = page.getByRole('region', { name: 'Replay' });
  const shows = colour => eventually(async () => assert.equal(await colourOf(replay.locator('canvas')), colour));
  const timeline = replay.getByRole('slider', { name: 'Timeline' });
  await shows('blue');
  await eventually(async () => assert.equal(await replay.getByTestId('mark').count(), 4));

  await page.getByRole('tab', { name: 'Action Log' }).click();
  for (const colour of ['red', 'lime']) {
    await page.getByRole('tabpanel').getByText(colour, { exact: true }).first().click();
    await shows(colour);
  }
  await assertAccessible(page, 'replay');
  await timeline.press('Home');
  await timeline.press('ArrowRight');
  assert.equal(await timeline.getAttribute('aria-valuenow'), '1000');
  await replay.getByLabel('Speed').selectOption('4');
  await timeline.press('Space');
  await shows('blue');
  await replay.getByRole('button', { name: 'Play' }).waitFor();

  const [download] = await Promise.all([page.waitForEvent('download'), replay.getByRole('button', { name: 'Download video' }).click()]);
  assert.equal(download.suggestedFilename(), `${session.id}.mp4`);
  await download.saveAs(`${home.path}/saved.mp4`);
  fs.writeFileSync(`${home.path}/player.html`, '<video src=saved.mp4 muted autoplay></video>');
  await page.goto(`file://${home.path}/player.html`);
  await page.waitForFunction('document.querySelector("video").currentTime > 0.2');
});
